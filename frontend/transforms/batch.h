// The interpreter behind vmap. It runs a procedure on arrays of which some have
// one more axis, the first.

#ifndef TARRY_FRONTEND_TRANSFORMS_BATCH_H_
#define TARRY_FRONTEND_TRANSFORMS_BATCH_H_

#include <cstdint>
#include <vector>

#include "frontend/transforms/procedure.h"

namespace tarry::frontend {

struct Batched {
  Array array;
  bool mapped = false;
};
using BatchedArrays = std::vector<Batched>;

// Items that are not `live`, if that is given, raise no error and end any loop
// at once.
BatchedArrays RunBatched(const Procedure& procedure,
                         const BatchedArrays& inputs, int64_t size,
                         const Array& live = {});

// The array with the axis, which repeats it if it has none.
Array Mapped(const Batched& x, int64_t size);

// The results of a primitive with a mapped operand. All are mapped.
Arrays BatchOperation(const ir::Operation& operation,
                      const BatchedArrays& operands, int64_t size);

// Puts unit axes after the first, up to this rank.
Array Aligned(const Array& x, int rank);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_TRANSFORMS_BATCH_H_
