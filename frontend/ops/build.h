// Building primitive nodes. `op` is the public name that an error begins with.

#ifndef TARRY_FRONTEND_OPS_BUILD_H_
#define TARRY_FRONTEND_OPS_BUILD_H_

#include <initializer_list>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "frontend/access.h"
#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::frontend {

// A node in the thread's math mode, on the device of its operands, of which
// there is at least one. Checks the devices and the result's size.
Array Make(std::string_view op, ir::Operation operation,
           absl::Span<const Array> operands);

// The same for an operation with several results, to which no gradient is
// given.
std::vector<Array> MakeResults(std::string_view op, ir::Operation operation,
                               absl::Span<const Array> operands);

// Builds the outputs of a graph that has no scalars, from arrays for its
// inputs.
std::vector<Array> Replay(std::string_view op, const ir::Graph& graph,
                          absl::Span<const Array> inputs);

// A value that is part of the program's structure, and so compiled in.
Array Constant(int64_t value, DType dtype, ir::ShapeSpan shape,
               runtime::Device& device);

// The same for any number, with no axes, in the float dtype of `like`.
Array Fixed(double value, const Array& like);

// Each element's row-major position.
Array Iota(ir::ShapeSpan shape, runtime::Device& device);

// The conversion that an operation makes by itself. Unlike `astype`, it leaves
// a default type one, and throws rather than widen values that it has rounded.
// A weak array is treated as its number.
Array Cast(std::string_view op, const Array& x, DType dtype);
inline Array Cast(const Array& x, DType dtype) {
  return Cast("conversion", x, dtype);
}

// The operand in `dtype`. A host number is put on `device`.
Array ToArray(std::string_view op, const Operand& x, DType dtype,
              runtime::Device& device);

// The device of the first array, else the thread's.
runtime::Device& DeviceOf(absl::Span<const Operand> operands);

// Converts the operands to `dtype` and applies an elementwise primitive.
Array Elementwise(std::string_view op, ir::Op primitive, DType dtype,
                  absl::Span<const Operand> operands);

// These give `x` itself if they would change nothing.
Array Reshape(std::string_view op, const Array& x, ir::ShapeSpan shape);
Array View(std::string_view op, const Array& x, ir::ShapeSpan shape,
           const ir::ViewMap& map);
Array BroadcastTo(std::string_view op, const Array& x, ir::ShapeSpan shape);
Array Permute(const Array& x, ir::ShapeSpan axes);

// Applies an index to one axis.
Array SliceAxis(const Array& x, int axis, const Index& index);

// The values that `x` has now, in Tarry's own memory. It waits, so that the
// owner of any memory that `x` shares may then change it from any stream.
Array CopyNow(const Array& x);

// Integer indices as i64. Throws for any other dtype.
Array ToPositions(std::string_view op, const Array& indices);

inline ir::Shape CopyShape(ir::ShapeSpan shape) {
  return {shape.begin(), shape.end()};
}

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_BUILD_H_
