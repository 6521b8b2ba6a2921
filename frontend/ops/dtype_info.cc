#include "tarry/dtype_info.h"

#include <cmath>

#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"

namespace tarry {

using frontend::Fail;

DType result_type(DType a, DType b) {
  return frontend::Promote("result_type", a, b);
}

bool can_cast(DType from, DType to) {
  const bool never_meet =
      (from == u64 && ir::IsSigned(to)) || (to == u64 && ir::IsSigned(from));
  return !never_meet && result_type(from, to) == to;
}

bool isdtype(DType dtype, std::string_view kind) {
  if (kind == "bool") return dtype == bool_;
  if (kind == "signed integer") return ir::IsSigned(dtype);
  if (kind == "unsigned integer") return ir::IsUnsigned(dtype);
  if (kind == "integral") return ir::IsInteger(dtype);
  if (kind == "real floating") return ir::IsFloat(dtype);
  if (kind == "complex floating") return ir::IsComplex(dtype);
  if (kind == "numeric") return dtype != bool_;
  Fail<ValueError>(
      "isdtype", "unknown kind '", kind, "'; there are bool, ",
      "signed integer, unsigned integer, integral, real floating, ",
      "complex floating and numeric");
}

FloatInfo finfo(DType dtype) {
  dtype = frontend::RealType(dtype);
  if (!ir::IsFloat(dtype)) {
    Fail<DTypeError>("finfo", "takes a float dtype, but got ", name(dtype));
  }
  const int bits = 8 * itemsize(dtype);
  const int exponent_bits = ir::ExponentBits(dtype);
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double eps = std::ldexp(1, exponent_bits + 1 - bits);
  const double max = ir::LargestFinite(dtype);
  return {bits, eps, max, -max, std::ldexp(1, 1 - bias), dtype};
}

IntegerInfo iinfo(DType dtype) {
  if (!ir::IsInteger(dtype)) {
    Fail<DTypeError>("iinfo", "takes an integer dtype, but got ", name(dtype));
  }
  return {8 * itemsize(dtype), ir::Literal::Highest(dtype).bits,
          ir::Literal::Lowest(dtype).as_int(), dtype};
}

}  // namespace tarry
