#ifndef TARRY_EXPORT_H_
#define TARRY_EXPORT_H_

// Marks what the shared library exports; everything else stays hidden.
#define TARRY_API __attribute__((visibility("default")))

#endif  // TARRY_EXPORT_H_
