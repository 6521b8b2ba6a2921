#include <algorithm>
#include <bit>

#include "frontend/host_data.h"
#include "frontend/io/file.h"
#include "frontend/io/npy_header.h"
#include "frontend/ops/check.h"
#include "tarry/creation.h"
#include "tarry/eval.h"
#include "tarry/io.h"
#include "tarry/manipulation.h"

namespace tarry {

static_assert(std::endian::native == std::endian::little);

Array load(const std::string& path) {
  frontend::InputFile file(path);
  frontend::NpyHeader header = frontend::ReadNpyHeader(file, path);
  const int step = itemsize(header.dtype);
  const int64_t bytes = ir::ElementCount(header.shape) * step;
  const auto data = frontend::AllocateHost(bytes);
  const int64_t found = file.Read(data.get(), bytes);
  if (found < bytes) frontend::FailCutNpy(path, header, found);
  if (header.big_endian) {
    for (int64_t i = 0; i < bytes; i += step) {
      std::reverse(&data[i], &data[i] + step);
    }
  }
  if (header.fortran_order) std::ranges::reverse(header.shape);
  const Array x =
      from_host(data.get(), frontend::PublicShape(header.shape), header.dtype);
  return header.fortran_order ? transpose(x) : x;
}

void save(const std::string& path, const Array& x) {
  wait(x);
  const auto data = frontend::AllocateHost(x.nbytes());
  x.to_host(data.get(), x.dtype());
  frontend::ReplaceFile(
      path, {frontend::NpyHeaderBytes(x.dtype(), frontend::ShapeOf(x)),
             {data.get(), static_cast<size_t>(x.nbytes())}});
}

}  // namespace tarry
