#include "tarry/initializer.h"

#include <algorithm>
#include <cmath>

#include "frontend/nn/support.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/solvers.h"

namespace tarry::nn {
namespace {

void CheckWeight(std::string_view op, const Shape& shape, DType dtype) {
  frontend::CheckShape(op, shape);
  if (shape.size() < 2) {
    frontend::Fail<ShapeError>(
        op, "a weight has at least two axes, but the shape is ",
        frontend::ShapeText(shape));
  }
  if (!ir::IsFloat(dtype))
    frontend::Fail<DTypeError>(op, "gives floats, but got ", name(dtype));
}

struct Fans {
  Fans(std::string_view op, const Shape& shape, DType dtype, Layout layout) {
    CheckWeight(op, shape, dtype);
    const auto size = static_cast<double>(ir::ElementCount(shape));
    if (size == 0) return;
    in = size / static_cast<double>(shape[0]);
    out = size /
          static_cast<double>(
              shape[layout == Layout::channels_first ? 1 : shape.size() - 1]);
  }

  double Xavier(double gain) const {
    return std::abs(gain) * std::sqrt(2 / (in + out));
  }
  double He(double slope, Fan mode) const {
    return std::sqrt(2 /
                     ((1 + slope * slope) * (mode == Fan::fan_in ? in : out)));
  }

  double in = 1;
  double out = 1;
};

Array Uniform(random::Key key, const Shape& shape, DType dtype,
              double deviation) {
  const double bound = std::sqrt(3.0) * deviation;
  return deviation == 0 ? random::normal(key, shape, dtype, 0, 0)
                        : random::uniform(key, shape, dtype, -bound, bound);
}

}  // namespace

Array xavier_uniform(random::Key key, const Shape& shape, DType dtype,
                     double gain, Layout layout) {
  return Uniform(key, shape, dtype,
                 Fans("xavier_uniform", shape, dtype, layout).Xavier(gain));
}

Array xavier_normal(random::Key key, const Shape& shape, DType dtype,
                    double gain, Layout layout) {
  return random::normal(
      key, shape, dtype, 0,
      Fans("xavier_normal", shape, dtype, layout).Xavier(gain));
}

Array he_uniform(random::Key key, const Shape& shape, DType dtype,
                 double negative_slope, Fan mode, Layout layout) {
  return Uniform(
      key, shape, dtype,
      Fans("he_uniform", shape, dtype, layout).He(negative_slope, mode));
}

Array he_normal(random::Key key, const Shape& shape, DType dtype,
                double negative_slope, Fan mode, Layout layout) {
  return random::normal(
      key, shape, dtype, 0,
      Fans("he_normal", shape, dtype, layout).He(negative_slope, mode));
}

// Without R's signs, Q would not be evenly distributed.
Array orthogonal(random::Key key, const Shape& shape, DType dtype,
                 double gain) {
  CheckWeight("orthogonal", shape, dtype);
  const int64_t rows = shape[0];
  const int64_t columns = ir::ElementCount(ir::ShapeSpan(shape).subspan(1));
  const auto [q, r] = linalg::qr(
      random::normal(key, {std::max(rows, columns), std::min(rows, columns)},
                     ir::ComputeType(dtype)));
  const Array tall = where(linalg::diagonal(r) < 0, -q, q) * gain;
  return astype(reshape(rows < columns ? matrix_transpose(tall) : tall, shape),
                dtype);
}

}  // namespace tarry::nn
