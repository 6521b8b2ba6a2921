// Facts about dtypes.

#ifndef TARRY_DTYPE_INFO_H_
#define TARRY_DTYPE_INFO_H_

#include <cstdint>
#include <string_view>

#include "tarry/dtype.h"
#include "tarry/export.h"

namespace tarry {

// The dtype to which arrays of `a` and `b` are converted when they meet.
TARRY_API DType result_type(DType a, DType b);

// Whether `from` is converted to `to` when the two meet.
TARRY_API bool can_cast(DType from, DType to);

// `kind` is "bool", "signed integer", "unsigned integer", "integral",
// "real floating", "complex floating" or "numeric".
TARRY_API bool isdtype(DType dtype, std::string_view kind);

struct FloatInfo {
  int bits;
  double eps;  // The gap between 1 and the next value.
  double max;
  double min;
  double smallest_normal;
  DType dtype;
};

// The limits of a float dtype, or of a complex one's parts.
TARRY_API FloatInfo finfo(DType dtype);

struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
  DType dtype;
};

// The limits of an integer dtype.
TARRY_API IntegerInfo iinfo(DType dtype);

}  // namespace tarry

#endif  // TARRY_DTYPE_INFO_H_
