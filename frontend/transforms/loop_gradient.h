// Reverse mode through a loop. The forward pass saves nothing: the gradient
// runs the loop again to keep its states, and then backwards through them.
// Where those would be large it runs as a loop of loops, each of which is
// differentiated in that way, so that only their first states are kept.

#ifndef TARRY_FRONTEND_TRANSFORMS_LOOP_GRADIENT_H_
#define TARRY_FRONTEND_TRANSFORMS_LOOP_GRADIENT_H_

#include <utility>
#include <vector>

#include "frontend/transforms/loop.h"

namespace tarry::frontend {

// The results of `function`, and its pullback.
std::pair<Arrays, ArraysFunction> WithPullback(const ArraysFunction& function,
                                               Arrays arguments);

// The cotangents of the `wanted` arguments of `function`, and Array() for the
// others.
Arrays Cotangents(const ArraysFunction& function, const Arrays& arguments,
                  const std::vector<bool>& wanted, const Arrays& cotangents);

// The results of `function`, and then their tangents. An argument whose tangent
// is Array() has none.
Arrays WithTangents(const ArraysFunction& function, const Arrays& arguments,
                    const Arrays& tangents);

// The function that a pullback is the transpose of.
ArraysFunction Transposed(const ArraysFunction& pullback,
                          const Arrays& results);

// Cotangents, for a loop's operands. Its own transpose is a loop that carries
// tangents forwards.
Arrays LoopGradient(const std::shared_ptr<const LoopSpec>& spec,
                    const Arrays& operands, const std::vector<bool>& wanted,
                    const Arrays& cotangents);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_TRANSFORMS_LOOP_GRADIENT_H_
