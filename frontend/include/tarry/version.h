// Tarry's version, for C and C++.

#ifndef TARRY_VERSION_H_
#define TARRY_VERSION_H_

#define TARRY_VERSION "0.2.0"
#define TARRY_VERSION_MAJOR 0
#define TARRY_VERSION_MINOR 2
#define TARRY_VERSION_PATCH 0

#endif  // TARRY_VERSION_H_
