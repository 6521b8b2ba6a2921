// What operations tell the gradients that are being taken.

#ifndef TARRY_FRONTEND_GRAD_RECORD_H_
#define TARRY_FRONTEND_GRAD_RECORD_H_

#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::frontend {

// Whether this thread is inside a function that is being differentiated.
bool IsRecording();

// Whether a gradient is being taken through any of these.
bool IsRecorded(absl::Span<const Array> arrays);

// Notes that the new array `result` has the gradient of `operation`.
void Record(const ir::Operation& operation, absl::Span<const Array> operands,
            const Array& result);

// A new node with the values of `x`, which no gradient reaches. The compiler
// removes it.
Array Alias(const Array& x);

// `result`, with the gradient of an elementwise primitive of `operands`.
Array WithGradientOf(const Array& result, ir::Op primitive,
                     absl::Span<const Array> operands);

// `result`, with the gradient of another expression for the same values, which
// is built only if the result is recorded.
Array WithGradientOf(const Array& result, absl::FunctionRef<Array()> other);

// Gives the cotangent of operand `i`, in its type, or Array() for none. It must
// capture no array that is being differentiated.
using GradientRule =
    std::function<Array(const Array& cotangent, const Array& result,
                        absl::Span<const Array> operands, int i)>;

// `result`, with `rule` as its gradient in place of that of the nodes that
// compute it from `operands`. Higher derivatives are those of the rule.
Array WithGradient(const Array& result, absl::Span<const Array> operands,
                   GradientRule rule);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_RECORD_H_
