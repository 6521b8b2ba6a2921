// Files and text.

#ifndef TARRY_IO_H_
#define TARRY_IO_H_

#include <iosfwd>
#include <string>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// Reads a .npy file onto the default device. Throws IoError with the cause.
TARRY_API Array load(const std::string& path);

// Writes a .npy file at exactly `path`. If that fails, a file that was there
// stays whole. bf16 is written as ml_dtypes writes it, with the type '<V2'.
TARRY_API void save(const std::string& path, const Array& x);

// The values as NumPy's `print` shows them.
TARRY_API std::string to_string(const Array& x);
TARRY_API std::ostream& operator<<(std::ostream& out, const Array& x);

}  // namespace tarry

#endif  // TARRY_IO_H_
