// Lets the sinks of a pass use each other's results, which are known only at
// its end. A sum is linear, so a factor that is the same along the row can wait
// until then. And exp(x - c) is exp(x - m) * exp(m - c), where m is the
// greatest x so far: when that rises, the sum so far is repaired.

#ifndef TARRY_CODEGEN_CHAINS_FACTOR_H_
#define TARRY_CODEGEN_CHAINS_FACTOR_H_

#include <optional>
#include <vector>

#include "codegen/chains/chain.h"

namespace tarry::codegen {

// What a pass gathers for each line of its kept side.
struct Total {
  Sink::Kind kind = Sink::kReduce;
  ir::Combiner combiner = ir::Combiner::kSum;
  TermId term = 0;  // It has none of the pass's own sinks.
  std::optional<int> sink = {};
  std::optional<int> shifted_by = {};  // The maximum that its kWeight has.
  std::optional<TermId> scale =
      {};  // Its sink's result is the total times this.
};

// Nothing if some sink needs another in a way that cannot wait.
std::optional<std::vector<Total>> FactorPass(Chain& chain, const Pass& pass);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_FACTOR_H_
