// An array's elements on their way from a file, or to one.

#ifndef TARRY_FRONTEND_IO_STORED_ARRAY_H_
#define TARRY_FRONTEND_IO_STORED_ARRAY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "frontend/io/file.h"
#include "ir/shape.h"
#include "tarry/array.h"

namespace tarry::frontend {

struct Layout {
  DType dtype = f32;
  ir::Shape shape;
  bool big_endian = false;
  bool fortran_order = false;

  int64_t bytes() const { return ir::ElementCount(shape) * itemsize(dtype); }
};

// Its header has been read and checked, and nothing has been allocated.
struct StoredArray {
  std::string label;  // For Refuse.
  Layout layout;
  std::shared_ptr<Reader> elements;

  // Onto the thread's device. It can be called once.
  Array Load() const;
};

// Throws the IoError for a file that ends before its last element.
[[noreturn]] void FailCut(std::string_view label, const Layout& layout,
                          int64_t found);

// A row-major, little-endian copy of an array.
class HostElements {
 public:
  explicit HostElements(const Array& x);

  std::string_view bytes() const { return {data_.get(), size_}; }

 private:
  size_t size_;
  std::unique_ptr<char[]> data_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_IO_STORED_ARRAY_H_
