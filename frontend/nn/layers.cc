#include "tarry/layers.h"

#include "frontend/grad/record.h"
#include "frontend/nn/support.h"
#include "frontend/ops/build.h"
#include "frontend/ops/promotion.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/indexing.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry::nn {

using frontend::Fail;
using frontend::ShapeOf;
using frontend::ShapeText;

namespace {

Array Drop(std::string_view op, random::Key key, const Array& x, double p,
           const Shape& draws) {
  frontend::CheckBetween(op, "p", p, 0, 1);
  const frontend::Precision precision(op, {x});
  if (p == 0) return precision.Round(x);
  const Scope beside_x{x.device()};
  const Array scaled = precision.Widen(x) * (p == 1 ? 0 : 1 / (1 - p));
  return precision.Round(where(random::bernoulli(key, draws, p), 0, scaled));
}

}  // namespace

Array linear(const Array& x, const Array& weight,
             const std::optional<Array>& bias) {
  if (x.ndim() == 0 || weight.ndim() != 2 || x.shape(-1) != weight.shape(1)) {
    Fail<ShapeError>("linear", "input ", ShapeText(ShapeOf(x)), " and weight ",
                     ShapeText(ShapeOf(weight)),
                     " do not match: they must be [..., in] and [out, in]");
  }
  const auto product = [&] { return matmul(x, matrix_transpose(weight)); };
  if (!bias) return product();
  frontend::CheckHasShape("linear", "the bias", *bias, {weight.shape(0)});
  const DType dtype = frontend::Promote("linear", {x, weight, *bias});
  if (!ir::IsNarrow(dtype)) return product() + *bias;
  // The bias is added before the one rounding. TF32 holds every half, so the
  // compiler may multiply the halves themselves.
  const auto wide = [&](const Array& part) {
    return frontend::Cast(frontend::Cast(part, dtype), f32);
  };
  const Array rows = wide(x);
  const Array columns = wide(matrix_transpose(weight));
  const Array sums = [&] {
    const Scope exact_anyway{Math::fast};
    return matmul(rows, columns);
  }();
  return frontend::WithGradientOf(frontend::Cast(sums + wide(*bias), dtype),
                                  [&] { return product() + *bias; });
}

Array embedding(const Array& indices, const Array& weight) {
  if (weight.ndim() != 2) {
    Fail<ShapeError>("embedding", "the weight must be [count, width], but has ",
                     "shape ", ShapeText(ShapeOf(weight)));
  }
  return take(weight, frontend::NonNegative("embedding", indices), 0);
}

Array one_hot(const Array& indices, Int num_classes, DType dtype) {
  frontend::CheckBetween("one_hot", "num_classes",
                         static_cast<double>(num_classes), 1);
  frontend::CheckShape("one_hot", {num_classes});
  const Array classes =
      frontend::Iota({num_classes}, frontend::DeviceOf(indices));
  // Taking the class is what checks its range.
  const Array checked =
      take(classes, frontend::NonNegative("one_hot", indices), 0);
  return astype(expand_dims(checked, -1) == classes, dtype);
}

Array dropout(random::Key key, const Array& x, double p) {
  return Drop("dropout", key, x, p, x.shape());
}

Array channel_dropout(random::Key key, const Array& x, double p,
                      Layout layout) {
  constexpr std::string_view kOp = "channel_dropout";
  const int channel = frontend::ChannelAxis(kOp, x, layout);
  std::vector<int64_t> draws(x.ndim(), 1);
  draws[0] = x.shape(0);
  draws[channel] = x.shape(channel);
  return Drop(kOp, key, x, p, draws);
}

}  // namespace tarry::nn
