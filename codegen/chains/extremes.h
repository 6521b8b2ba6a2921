// A mask that fills with a large finite number, such as -1e9, makes terms zero
// only beside far greater ones: a row that is all masked keeps them all. To
// tell these apart before the products are computed, they are bounded.

#ifndef TARRY_CODEGEN_CHAINS_EXTREMES_H_
#define TARRY_CODEGEN_CHAINS_EXTREMES_H_

#include <optional>

#include "codegen/chains/chain.h"

namespace tarry::codegen {

struct Bounds {
  ir::Expression least;
  ir::Expression most;
};

// Whether a term has such a number, or an input that may be a mask of them.
bool MayHaveLargeFill(const Chain& chain, TermId id);

// Bounds in f32 on each element of a term that is monotone in one product. They
// cost a pass over that product's factors, and are NaN if those have one.
std::optional<Bounds> ExtremesOf(const Chain& chain, TermId id);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_EXTREMES_H_
