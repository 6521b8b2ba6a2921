// The header of NumPy's .npy format.

#ifndef TARRY_FRONTEND_IO_NPY_HEADER_H_
#define TARRY_FRONTEND_IO_NPY_HEADER_H_

#include <string>
#include <string_view>

#include "frontend/io/file.h"
#include "frontend/io/stored_array.h"
#include "ir/shape.h"

namespace tarry::frontend {

// Reads versions 1 to 3, and leaves `file` at the first element. Throws IoError
// if the header is malformed, or claims more than the file has.
Layout ReadNpyHeader(Reader& file, std::string_view label);

// What precedes row-major, little-endian elements in a file.
std::string NpyHeaderBytes(DType dtype, ir::ShapeSpan shape);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_NPY_HEADER_H_
