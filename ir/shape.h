#ifndef TARRY_IR_SHAPE_H_
#define TARRY_IR_SHAPE_H_

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "tarry/dtype.h"

namespace tarry::ir {

inline constexpr int kMaxRank = 32;

// No array, stored or lazy, has more elements, so that byte counts and index
// arithmetic stay far from overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 56;

using Shape = absl::InlinedVector<int64_t, 4>;
using ShapeSpan = absl::Span<const int64_t>;

int64_t ElementCount(ShapeSpan shape);
Shape RowMajorStrides(ShapeSpan shape);

// "f32[3, 4]".
std::string TypeText(DType dtype, ShapeSpan shape);

// For a >= 0 and b > 0.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

}  // namespace tarry::ir

#endif  // TARRY_IR_SHAPE_H_
