// The header of NumPy's .npy format.

#ifndef TARRY_FRONTEND_IO_NPY_HEADER_H_
#define TARRY_FRONTEND_IO_NPY_HEADER_H_

#include <string>
#include <string_view>

#include "frontend/io/file.h"
#include "ir/shape.h"

namespace tarry::frontend {

struct NpyHeader {
  DType dtype = f32;
  ir::Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
};

// Reads versions 1 to 3 from the start of a file, which `path` names in errors.
// Throws IoError if the header is malformed, or claims more than the file has.
NpyHeader ReadNpyHeader(InputFile& file, std::string_view path);

// What precedes row-major, little-endian elements in a file.
std::string NpyHeaderBytes(DType dtype, ir::ShapeSpan shape);

// Throws the IoError for a file that ends before its last element.
[[noreturn]] void FailCutNpy(std::string_view path, const NpyHeader& header,
                             int64_t found);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_NPY_HEADER_H_
