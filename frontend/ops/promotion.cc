#include "frontend/ops/promotion.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "frontend/host_data.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/weak.h"
#include "runtime/lazy/live_node.h"
#include "tarry/dtype_info.h"

namespace tarry::frontend {
namespace {

DType DefaultDType(DType held) {
  if (default_float() == f64) return held;
  return held == c128 ? c64 : held == f64 ? f32 : held;
}

DType HeldAs(const Operand& weak) {
  return weak.array() != nullptr ? weak.array()->dtype()
                                 : weak.scalar().held_as();
}

}  // namespace

DType Promote(std::string_view op, DType a, DType b) {
  if (a == b) return a;
  if (ir::IsComplex(a) || ir::IsComplex(b)) {
    return RealType(a) == f64 || RealType(b) == f64 ? c128 : c64;
  }
  if (KindRank(a) != KindRank(b)) return KindRank(a) > KindRank(b) ? a : b;
  if (ir::IsNarrow(a) && itemsize(a) == itemsize(b))
    return ir::IsHalf(a) ? f32 : f16;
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
  if (ir::IsFloat(dtype)) return dtype == f64 ? c128 : c64;
  return DefaultDType(weak);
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

DType DTypeAlone(const Operand& x) {
  return x.array() != nullptr && !IsWeak(*x.array())
             ? x.array()->dtype()
             : PromoteWeak(bool_, HeldAs(x));
}

DType PromoteToCompare(std::string_view op,
                       absl::Span<const Operand> operands) {
  const DType dtype = Promote(op, operands);
  int integer_bytes = 0;
  bool has_floats = false;
  for (const Operand& x : operands) {
    if (x.array() == nullptr || IsWeak(*x.array())) continue;
    if (KindRank(x.array()->dtype()) < KindRank(f32)) {
      integer_bytes = std::max(integer_bytes, itemsize(x.array()->dtype()));
    } else {
      has_floats = true;
    }
  }
  if (integer_bytes == 0 || KindRank(dtype) < KindRank(f32)) return dtype;
  // f32 holds a short integer, but must not round a number to one.
  const auto becomes_whole = [](const Operand& x) {
    return (x.array() == nullptr || IsWeak(*x.array())) &&
           Holds(x, [](Scalar number) {
             const double rounded =
                 ir::Literal::FromDouble(number.as_double(), f32).as_double();
             return rounded != number.as_double() &&
                    rounded == std::trunc(rounded);
           });
  };
  const bool doubles =
      integer_bytes > 2 ||
      (!has_floats && std::ranges::any_of(operands, becomes_whole));
  return doubles ? Doubled(ir::ComputeType(dtype)) : ir::ComputeType(dtype);
}

Array ToCompared(std::string_view op, absl::Span<const Operand> operands,
                 size_t i, DType dtype) {
  const Array* x = operands[i].array();
  if (x != nullptr && IsSingle(x->dtype()) &&
      !IsDouble(Promote(op, operands))) {
    if (IsDouble(dtype)) return Cast(op, Widen(op, *x, false), dtype);
  }
  return ToArray(op, operands[i], dtype, DeviceOf(operands));
}

DType StatisticType(const Array& x) {
  if (ir::IsInteger(x.dtype()) && itemsize(x.dtype()) > 2) return f64;
  return ir::ComputeType(PromoteToFloat({x}));
}

}  // namespace tarry::frontend
