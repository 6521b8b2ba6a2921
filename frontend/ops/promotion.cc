#include "frontend/ops/promotion.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "frontend/host_data.h"
#include "frontend/ops/check.h"
#include "runtime/live_node.h"
#include "tarry/dtype_info.h"

namespace tarry::frontend {
namespace {

DType DefaultDType(DType held) {
  return held == c128 ? c64 : held == f64 ? f32 : held;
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

DType HeldAs(const Operand& weak) {
  return weak.array() != nullptr ? weak.array()->dtype()
                                 : weak.scalar().held_as();
}

}  // namespace

bool GivesWeak(absl::Span<const Operand> operands) {
  bool has_array = false;
  for (const Operand& operand : operands) {
    if (operand.array() == nullptr) continue;
    if (!IsWeak(*operand.array())) return false;
    has_array = true;
  }
  return has_array;
}

DType Promote(std::string_view op, DType a, DType b) {
  if (a == b) return a;
  if (ir::IsComplex(a) || ir::IsComplex(b)) {
    return RealType(a) == f64 || RealType(b) == f64 ? c128 : c64;
  }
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
    if (const Array* x = operand.array(); x != nullptr && !NodeOf(*x).weak()) {
      const DType dtype = NodeOf(*x).operation().dtype;
      strong =
          strong.value_or(dtype) == dtype ? dtype : Promote(op, *strong, dtype);
    } else {
      // DType's order puts u64 above i64, and the higher kinds above both.
      weak = std::max(weak, HeldAs(operand));
    }
  }
  if (!strong && GivesWeak(operands)) return weak;
  return PromoteWeak(strong.value_or(bool_), weak);
}

DType PromoteWeak(DType dtype, DType weak) {
  if (KindRank(dtype) >= KindRank(weak)) return dtype;
  return dtype == f64 ? c128 : DefaultDType(weak);
}

DType PromoteToFloat(absl::Span<const Operand> operands) {
  DType dtype = bool_;
  DType weak = f64;
  for (const Operand& operand : operands) {
    if (const Array* x = operand.array(); x == nullptr || IsWeak(*x)) {
      weak = std::max(weak, HeldAs(operand));
    } else if (!ir::IsInteger(x->dtype())) {
      dtype = result_type(dtype, x->dtype());
    }
  }
  return GivesWeak(operands) ? weak : PromoteWeak(dtype, weak);
}

void CheckConversion(std::string_view op, DType from, DType to) {
  if (ir::IsComplex(from) && !ir::IsComplex(to) && to != bool_) {
    Fail<DTypeError>(op, "a complex number does not convert to ", name(to),
                     "; take real() or abs()");
  }
}

ir::Literal ToLiteral(std::string_view op, Scalar value, DType dtype) {
  if (value.held_as() == c128) {
    CheckConversion(op, c128, dtype);
    return {value.as_double() != 0 || value.imaginary() != 0 ? 1U : 0U};
  }
  if (ir::IsInteger(dtype) && !Fits(value, dtype)) {
    Fail<DTypeError>(op, "the scalar ", ScalarText(value), " does not fit in ",
                     name(dtype));
  }
  return value.held_as() == f64
             ? ir::Literal::FromDouble(value.as_double(), dtype)
             : Convert({value.bits()}, value.held_as(), dtype);
}

}  // namespace tarry::frontend
