#ifndef TARRY_ERROR_H_
#define TARRY_ERROR_H_

#include <stdexcept>

#include "tarry/export.h"

namespace tarry {

// The base of everything that Tarry throws. `what()` names the cause.
class TARRY_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Shapes or axes that do not fit the operation.
class TARRY_API ShapeError : public Error {
 public:
  using Error::Error;
};

// An element type that the operation does not take, or a scalar that does not
// fit the array's type.
class TARRY_API DTypeError : public Error {
 public:
  using Error::Error;
};

// An index out of range, whether written in the program or read from data.
class TARRY_API IndexError : public Error {
 public:
  using Error::Error;
};

// An argument with the right type and a wrong value.
class TARRY_API ValueError : public Error {
 public:
  using Error::Error;
};

// A matrix that is singular or not positive definite, or whose decomposition
// did not converge. It is thrown when a result that depends on it is read.
class TARRY_API LinAlgError : public ValueError {
 public:
  using ValueError::ValueError;
};

// A device, driver, library or compiler that is missing or has failed.
class TARRY_API DeviceError : public Error {
 public:
  using Error::Error;
};

// An allocation that the device or the host cannot satisfy.
class TARRY_API OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

// A file that cannot be read or written, or whose contents are malformed.
class TARRY_API IoError : public Error {
 public:
  using Error::Error;
};

// A fault in Tarry itself, not in the caller's program.
class TARRY_API InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace tarry

#endif  // TARRY_ERROR_H_
