// Inputs are drawn on their device, since a host generator and a copy would
// take longer than most programs. They are drawn flat, so that a few kernels
// serve every shape.

#include "frontend/access.h"
#include "frontend/ops/check.h"
#include "frontend/program/inputs.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/random.h"

namespace tarry::frontend {
namespace {

random::Key KeyOf(std::string_view name) {
  random::Key key = random::key(name.size());
  for (const char c : name) key = fold_in(key, static_cast<uint8_t>(c));
  return key;
}

Array DrawReal(random::Key key, int64_t count, DType dtype,
               const Distribution& distribution) {
  const auto [kind, a, b] = distribution;
  if (kind == Distribution::kIntegers) {
    return astype(
        integers(key, count, a, b, ir::IsInteger(dtype) ? dtype : i64), dtype);
  }
  const bool is_normal = kind == Distribution::kNormal;
  if (!ir::IsFloat(dtype)) {
    Fail<DTypeError>(is_normal ? "normal" : "uniform",
                     "gives floats, but the input is ", name(dtype),
                     "; use randint()");
  }
  return is_normal ? normal(key, count, dtype, a, b)
                   : uniform(key, count, dtype, a, b);
}

}  // namespace

Array SeededData(std::string_view name, const ArrayType& type,
                 Distribution distribution) {
  const bool is_complex = ir::IsComplex(type.dtype);
  const DType dtype = is_complex ? ir::PartType(type.dtype) : type.dtype;
  if (distribution.kind == Distribution::kDefault) {
    distribution = ir::IsFloat(dtype) ? Distribution{Distribution::kNormal}
                                      : Distribution{Distribution::kIntegers, 0,
                                                     dtype == bool_ ? 2 : 100};
  }
  const auto draw = [&](random::Key key) {
    return reshape(
        DrawReal(key, ir::ElementCount(type.shape), dtype, distribution),
        type.shape);
  };
  const random::Key key = KeyOf(name);
  return is_complex ? complex(draw(key), draw(split(key)[0])) : draw(key);
}

}  // namespace tarry::frontend
