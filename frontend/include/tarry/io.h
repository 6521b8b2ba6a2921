// Files and text.

#ifndef TARRY_IO_H_
#define TARRY_IO_H_

#include <iosfwd>
#include <map>
#include <string>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// These read .npy, .npz and .safetensors files onto the default device. They
// tell the format by the contents, and throw IoError with the cause.

// The array of a .npy file, or of an archive that has only one.
TARRY_API Array load(const std::string& path);
// One array of an archive. The others are not read.
TARRY_API Array load(const std::string& path, const std::string& name);
// Every array of an archive, by name.
TARRY_API std::map<std::string, Array> load_all(const std::string& path);
// The text that a .safetensors file keeps beside its arrays.
TARRY_API std::map<std::string, std::string> load_metadata(
    const std::string& path);

// Writes a .npy file at exactly `path`. If that fails, a file that was there
// stays whole. bf16 is written as ml_dtypes writes it, with the type '<V2'.
TARRY_API void save(const std::string& path, const Array& x);

// The same for a .npz archive, as NumPy's functions of these names write it.
TARRY_API void savez(const std::string& path,
                     const std::map<std::string, Array>& arrays);
TARRY_API void savez_compressed(const std::string& path,
                                const std::map<std::string, Array>& arrays);

// The same for a .safetensors file. The format has no type for c128.
TARRY_API void save_safetensors(
    const std::string& path, const std::map<std::string, Array>& arrays,
    const std::map<std::string, std::string>& metadata = {});

// The values as NumPy's `print` shows them.
TARRY_API std::string to_string(const Array& x);
TARRY_API std::ostream& operator<<(std::ostream& out, const Array& x);

}  // namespace tarry

#endif  // TARRY_IO_H_
