#ifndef TARRY_FRONTEND_OPS_RANK_H_
#define TARRY_FRONTEND_OPS_RANK_H_

#include "tarry/array.h"

namespace tarry::frontend {

// Elements of each row of `lines` by their place in sorted order, without
// sorting. `ranks` is an i64 vector, and the results are [ranks, rows].
struct Neighbours {
  Array at;
  Array next;  // At one more, or the same at the end.
};
Neighbours ElementsAtRanks(const Array& lines, const Array& ranks);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_RANK_H_
