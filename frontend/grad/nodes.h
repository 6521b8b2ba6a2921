// The nodes that gradient rules are made of, beyond the public operations.

#ifndef TARRY_FRONTEND_GRAD_NODES_H_
#define TARRY_FRONTEND_GRAD_NODES_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::frontend {

// The name that an error in a backward pass begins with.
inline constexpr std::string_view kGrad = "grad";

inline constexpr auto kScatterSum = static_cast<int64_t>(ir::Combiner::kSum);

// A compiled-in number of rank 0, with the dtype and device of `like`.
Array Number(int64_t value, const Array& like);
Array Zeros(const Array& like);

// The transpose of broadcasting from `shape`.
Array SumTo(const Array& x, ir::ShapeSpan shape);

// These pad with zeros.
Array PadTo(const Array& x, ir::ShapeSpan starts, ir::ShapeSpan shape);
Array PadAxis(const Array& x, int axis, int64_t before, int64_t after);

// The block of `x` with this shape.
Array Block(const Array& x, ir::ShapeSpan starts, ir::ShapeSpan shape);

// A kGather and a kScatter.
Array GatherFrom(const Array& x, absl::Span<const Array> indices);
Array ScatterInto(const Array& x, const Array& values,
                  absl::Span<const Array> indices, int64_t combiner);

// The positions along an axis of `x`, shaped to broadcast with it.
Array Positions(const Array& x, int axis);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_NODES_H_
