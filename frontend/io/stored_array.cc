#include "frontend/io/stored_array.h"

#include <algorithm>
#include <bit>

#include "frontend/host_data.h"
#include "frontend/ops/check.h"
#include "tarry/creation.h"
#include "tarry/manipulation.h"

namespace tarry::frontend {

static_assert(std::endian::native == std::endian::little);

Array StoredArray::Load() const {
  const int64_t bytes = layout.bytes();
  const auto data = AllocateHost(bytes);
  const int64_t found = elements->ReadInto(data.get(), bytes);
  if (found < bytes) FailCut(label, layout, found);
  elements->Finish();
  if (layout.big_endian) {
    const int step =
        itemsize(layout.dtype) / (ir::IsComplex(layout.dtype) ? 2 : 1);
    for (int64_t i = 0; i < bytes; i += step) {
      std::reverse(&data[i], &data[i] + step);
    }
  }
  ir::Shape shape = layout.shape;
  if (layout.fortran_order) std::ranges::reverse(shape);
  const Array x = from_host(data.get(), PublicShape(shape), layout.dtype);
  return layout.fortran_order ? transpose(x) : x;
}

void FailCut(std::string_view label, const Layout& layout, int64_t found) {
  Refuse(label, "it is cut off: ", ir::TypeText(layout.dtype, layout.shape),
         " takes ", layout.bytes(), " bytes, and it has ", found);
}

HostElements::HostElements(const Array& x)
    : size_(x.nbytes()), data_(AllocateHost(x.nbytes())) {
  x.to_host(data_.get(), x.dtype());
}

}  // namespace tarry::frontend
