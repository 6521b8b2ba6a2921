#include "frontend/ops/promotion.h"

#include <cmath>
#include <optional>

#include "frontend/host_data.h"
#include "frontend/ops/check.h"
#include "tarry/elementwise.h"

namespace tarry::frontend {
namespace {

DType DefaultDType(Scalar value) {
  return value.held_as() == f64 ? f32 : value.held_as();
}

bool Fits(Scalar value, DType dtype) {
  const ir::Literal lowest = ir::Literal::Lowest(dtype);
  const ir::Literal highest = ir::Literal::Highest(dtype);
  if (value.held_as() == f64) {
    const double whole = std::trunc(value.as_double());
    return whole >= static_cast<double>(lowest.as_int()) &&
           whole < static_cast<double>(highest.bits) + 1;
  }
  return value.as_double() < 0
             ? static_cast<int64_t>(value.bits()) >= lowest.as_int()
             : value.bits() <= highest.bits;
}

}  // namespace

DType Promote(std::string_view op, DType a, DType b) {
  if (a == b) return a;
  if (KindRank(a) != KindRank(b)) return KindRank(a) > KindRank(b) ? a : b;
  if (ir::IsHalf(a) && ir::IsHalf(b)) return f32;
  if (ir::IsSigned(a) == ir::IsSigned(b)) {
    return itemsize(a) > itemsize(b) ? a : b;
  }
  const DType with_sign = ir::IsSigned(a) ? a : b;
  const DType without = ir::IsSigned(a) ? b : a;
  if (itemsize(with_sign) > itemsize(without)) return with_sign;
  if (without == u64) {
    Fail<DTypeError>(op, "no integer type holds both ", name(a), " and ",
                     name(b), "; convert one with astype()");
  }
  return without == u8 ? i16 : without == u16 ? i32 : i64;
}

DType Promote(std::string_view op, absl::Span<const Operand> operands) {
  std::optional<DType> strong;
  DType weak = bool_;
  for (const Operand& operand : operands) {
    if (const Array* x = operand.array()) {
      strong = Promote(op, strong.value_or(bool_), x->dtype());
    } else {
      // DType's order puts u64 above i64, and floats above both.
      weak = std::max(weak, DefaultDType(operand.scalar()));
    }
  }
  return strong && KindRank(*strong) >= KindRank(weak) ? *strong : weak;
}

DType PromoteToFloat(absl::Span<const Operand> operands) {
  DType dtype = bool_;
  for (const Operand& operand : operands) {
    const Array* x = operand.array();
    if (x != nullptr && ir::IsFloat(x->dtype())) {
      dtype = result_type(dtype, x->dtype());
    }
  }
  return dtype == bool_ ? f32 : dtype;
}

ir::Literal ToLiteral(std::string_view op, Scalar value, DType dtype) {
  if (ir::IsInteger(dtype) && !Fits(value, dtype)) {
    Fail<DTypeError>(op, "the scalar ", ScalarText(value), " does not fit in ",
                     name(dtype));
  }
  return value.held_as() == f64
             ? ir::Literal::FromDouble(value.as_double(), dtype)
             : Convert({value.bits()}, value.held_as(), dtype);
}

}  // namespace tarry::frontend

tarry::DType tarry::result_type(DType a, DType b) {
  return frontend::Promote("result_type", a, b);
}
