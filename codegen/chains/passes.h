#ifndef TARRY_CODEGEN_CHAINS_PASSES_H_
#define TARRY_CODEGEN_CHAINS_PASSES_H_

#include <optional>
#include <vector>

#include "codegen/chains/chain.h"

namespace tarry::codegen {

// For each sink, its value from other sinks' results, if it needs no pass:
// [batch..., kept side, 1].
using Shortcuts = std::vector<std::optional<ir::Expression>>;

// A sum of (a b^T) * w along b's side is the sum of a * (w b) along the depth.
// Where the chain has w b already, as a softmax's gradient does, that saves a
// pass.
Shortcuts FindShortcuts(const Chain& chain);

struct Passes {
  std::vector<Pass> list;
  double seconds = 0;
};

// Puts each sink that has no shortcut in the pass where it adds least.
// `seconds` gives a pass's time, or nothing if it cannot run. Its sinks may
// then use each other as kSink terms, but in no other way.
std::optional<Passes> GroupSinks(
    const Chain& chain, const Shortcuts& shortcuts,
    absl::FunctionRef<std::optional<double>(const Pass&)> seconds);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_PASSES_H_
