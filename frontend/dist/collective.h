#ifndef TARRY_FRONTEND_DIST_COLLECTIVE_H_
#define TARRY_FRONTEND_DIST_COLLECTIVE_H_

#include <string_view>

#include "frontend/transforms/ordering.h"
#include "ir/collective.h"
#include "tarry/array.h"

namespace tarry::frontend {

inline constexpr TokenPlaces kOfCollective = {0, 1};

// The node of one item, with its gradient. The library must take `x` as it is.
Array MakeCollective(const ir::Collective& collective, const Array& x);

// The same for an array of any dtype and size, in a group of any size.
Array Communicate(ir::Collective::Item item, int64_t group, const Array& x);

// Has the ranks compare this text, in order with their collectives. It lists
// the keys of a nest, whose arrays would else be matched by position alone.
void CompareKeys(std::string_view keys, int64_t group);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_DIST_COLLECTIVE_H_
