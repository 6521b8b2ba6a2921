#include "frontend/ops/random_draw.h"

#include "frontend/ops/check.h"
#include "frontend/ops/random_key.h"
#include "tarry/operators.h"

namespace tarry::frontend {

Draw::Draw(std::string_view op, random::Key key, const Shape& shape,
           std::initializer_list<Operand> parameters)
    : op_(op), device_(DeviceOf(absl::Span<const Operand>(parameters))) {
  CheckShape(op, shape);
  for (const Operand& parameter : parameters) {
    const Array* x = parameter.array();
    if (ir::IsComplex(x ? x->dtype() : parameter.scalar().held_as())) {
      Fail<DTypeError>(op, "its parameters must be real");
    }
    if (x == nullptr) continue;
    CheckDevice(op, device_, *x);
    if (!BroadcastsTo(ShapeOf(*x), shape)) {
      Fail<ShapeError>(op, "a parameter of shape ", ShapeText(ShapeOf(*x)),
                       " does not broadcast to ", ShapeText(shape));
    }
  }
  key_ = KeyTrace::OperandFor(key, device_);
  position_ = astype(Iota(shape, device_), u64);
  first_ = Constant(0, u64, {}, device_);
}

Array Draw::Half(ir::Op half, const Array& position,
                 const Array& attempt) const {
  return Elementwise(op_, half, u64, {key_, position, attempt});
}

void Draw::CheckRange(std::string_view name, const Operand& value, double least,
                      double most) const {
  if (value.array() != nullptr) return;
  const double number = value.scalar().as_double();
  if (!(number >= least && number <= most)) {
    Fail<ValueError>(op_, name, ", ", ScalarText(value.scalar()),
                     ", must be from ", least, " to ", most);
  }
}

Array UnitInterval(const Array& bits, DType dtype) {
  runtime::Device& device = DeviceOf(bits);
  // Signed integers convert the most quickly.
  if (dtype == f64) {
    return astype(astype(bits >> Constant(11, u64, {}, device), i64), f64) *
           0x1p-53;
  }
  const Array top = astype(bits, u32) >> Constant(8, u32, {}, device);
  return astype(astype(top, i32), f32) * 0x1p-24;
}

}  // namespace tarry::frontend
