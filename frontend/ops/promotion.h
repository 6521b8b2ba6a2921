// The dtype in which operands meet.

#ifndef TARRY_FRONTEND_OPS_PROMOTION_H_
#define TARRY_FRONTEND_OPS_PROMOTION_H_

#include <string_view>

#include "absl/types/span.h"
#include "ir/dtype.h"
#include "tarry/array.h"

namespace tarry::frontend {

DType Promote(std::string_view op, DType a, DType b);

// Host numbers are weak: they count only where they are of a higher kind than
// every array, and then give the kind's default dtype.
DType Promote(std::string_view op, absl::Span<const Operand> operands);

// The same, for an operation that gives floats: f32 if no array is a float.
DType PromoteToFloat(absl::Span<const Operand> operands);

// Orders the kinds: bool, then integers, then floats.
constexpr int KindRank(DType dtype) {
  return ir::IsFloat(dtype) ? 2 : ir::IsInteger(dtype) ? 1 : 0;
}

// A host number in `dtype`. Throws if that is an integer type that cannot hold
// its whole part.
ir::Literal ToLiteral(std::string_view op, Scalar value, DType dtype);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_PROMOTION_H_
