// The kAttention and kAttentionGradient nodes.

#ifndef TARRY_IR_ATTENTION_H_
#define TARRY_IR_ATTENTION_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "ir/graph.h"

namespace tarry::ir {

// softmax(scale * q k^T + bias) v, for q [B, H, Q, D], k [B, G, K, D] and
// v [B, G, K, E], where G divides H and K is not 0. A query that sees no key
// gives zeros. After q, k and v come those of these operands that are present:
//
//   bias     Floats with four axes, which broadcast to [B, H, Q, K].
//   lengths  i32 [B], from 0 to K: the keys after that many are hidden.
//   seed     u64 [1], if there is dropout.
//
// The results of a kAttention are its output [B, H, Q, E], and statistics
// [B, H, Q, 1] that only a kAttentionGradient may use. That takes three more
// operands: those results, and the output's cotangent. Its own results are the
// cotangents of q, k, v and any bias.
struct Attention {
  double scale = 1;
  // Query i sees the keys up to i + K - Q, and with a window only that many of
  // the last of those.
  bool causal = false;
  int64_t window = 0;
  double dropout = 0;  // Below 1.
  bool has_bias = false;
  bool has_lengths = false;
  // Weights must be dropped as ExpandAttention does, and not as a library
  // chooses.
  bool own_draws = false;
  // Bit i says that result i has its axes 1 and 2 exchanged. Only the compiler
  // sets it.
  int64_t heads_inside = 0;

  static Attention Of(const Operation& node);
  Attrs ToAttrs() const;

  // Positions among the operands.
  static constexpr int kBias = 3;
  int lengths() const { return kBias + int{has_bias}; }
  int seed() const { return lengths() + int{has_lengths}; }
  int output() const { return seed() + int{dropout > 0}; }
  int statistics() const { return output() + 1; }
  int cotangent() const { return output() + 2; }

  // A weight is kept if the low 32 bits of philox_low(seed, its row-major
  // position, 0) are at least this.
  int64_t least_kept() const { return static_cast<int64_t>(dropout * 0x1p32); }
};

bool IsValidAttention(const Graph& graph, const Node& node);

// Their dtypes and shapes.
std::vector<Operation> AttentionResults(
    const Operation& operation, absl::Span<const Operation* const> operands);

// Appends products and softmaxes that give the node's results. It takes a block
// of queries or keys at a time, with about `most_scores` scores if the block is
// not then too thin. A gradient reads neither result of the kAttention.
std::vector<NodeId> ExpandAttention(Graph& graph, const Node& node,
                                    int64_t most_scores);

}  // namespace tarry::ir

#endif  // TARRY_IR_ATTENTION_H_
