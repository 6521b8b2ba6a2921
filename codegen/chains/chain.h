// A chain is the results of some products, all that is computed from them
// element by element, and the sinks that consume that: reductions, selections,
// further products and stores. Nothing in between needs to be in memory.
//
// It is held apart from the graph, as terms of one standard shape, so that it
// is the same however the program reshapes and transposes.

#ifndef TARRY_CODEGEN_CHAINS_CHAIN_H_
#define TARRY_CODEGEN_CHAINS_CHAIN_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/chains/axes.h"
#include "codegen/chains/editor.h"

namespace tarry::codegen {

using TermId = int;

// One of the two axes of a chain's matrices.
enum Side : uint8_t { kRows, kColumns };
constexpr Side Opposite(Side side) { return side == kRows ? kColumns : kRows; }
constexpr int AxisOf(Side side) { return side == kRows ? -2 : -1; }

struct Term {
  enum Kind : uint8_t {
    kLeaf,     // `arrays[0]`.
    kProduct,  // Of `arrays`, [batch..., side, depth] for each Side.
    kApply,    // `operation` of the operands.
    kSink,     // The result of sink `index`, which is `arrays[0]` too.
    // These arise when a pass is factored; see codegen/chains/factor.h.
    kTotal,   // The value of total `index` at the end.
    kWeight,  // exp(operand - the maximum so far, which is total `index`).
  };

  Kind kind = kLeaf;
  ir::Operation operation = {};  // Its shape is unused.
  std::vector<TermId> operands = {};
  std::array<ir::Expression, 2> arrays = {};
  int index = 0;

  // Derived by Chain::Add.
  std::array<bool, 2> varies = {};  // Along each Side.
  bool of_products = false;  // It has a kProduct, not counting through sinks.
  uint64_t sinks = 0;        // Its kSink terms, likewise.

  DType dtype() const { return operation.dtype; }
  bool Is(ir::Op op) const { return kind == kApply && operation.op == op; }
  bool is_wide() const { return varies[kRows] && varies[kColumns]; }
  bool is_uniform() const { return !varies[kRows] && !varies[kColumns]; }
};

struct Sink {
  enum Kind : uint8_t { kStore, kReduce, kProduct, kSelect };

  Kind kind = kStore;
  ir::NodeId node = 0;  // What it replaces. For a selection, the kSort.
  Labels labels = {};   // Of the node's result.
  TermId term = 0;
  Side kept = kRows;  // It runs along the opposite one.
  // kMax or kMin for a selection.
  ir::Combiner combiner = ir::Combiner::kSum;
  ir::Expression factor = {};  // [batch..., the opposite side, width].
  // If it picks one element of each line: the terms for those lines, and for
  // the place.
  std::optional<std::array<TermId, 2>> picks = {};
  // Its node also combines other axes, and that remains to be done.
  bool is_partial = false;
};

// Sinks that are computed together, going along the same side.
struct Pass {
  Side kept = kRows;
  std::vector<int> sinks = {};

  uint64_t bits() const {
    uint64_t all = 0;
    for (const int sink : sinks) all |= uint64_t{1} << sink;
    return all;
  }
};

struct Chain {
  // Appends a term, or returns an equal one.
  TermId Add(Term term);
  TermId Leaf(const ir::Expression& placed);
  TermId Apply(ir::Op op, std::vector<TermId> operands);
  TermId Cast(TermId term, DType dtype);
  TermId Constant(double value, DType dtype);
  const Term& operator[](TermId id) const { return terms[id]; }

  // The terms that `roots` need, in order.
  std::vector<TermId> Needed(absl::Span<const TermId> roots) const;
  // Writes a term as nodes. `given` gets every term that is no kApply.
  ir::Expression Evaluate(
      TermId id, absl::FunctionRef<ir::Expression(const Term&)> given) const;
  // The same in the editor's graph, for a term of leaves and sinks.
  ir::Expression Evaluate(TermId id) const;

  // `result` is [batch..., kept side, x], where x is 1 for a reduction, and the
  // other side for a store. A selection has two, by `which`.
  void Replace(const Sink& sink, const ir::Expression& result,
               int which = 0) const;
  // Marks its nodes as fused.
  void Take() const;

  int64_t size(Side side) const { return shape.end()[AxisOf(side)]; }

  Editor& editor;
  Axes axes;
  ir::Shape shape = {};
  std::vector<ir::NodeId> nodes = {};  // Of the graph, but for the sinks.
  std::vector<Term> terms = {};
  std::vector<Sink> sinks = {};  // At most 32, in the graph's order.
};

// The chain that starts at a product and stores nothing, if there is one. If it
// `joins`, other products whose results meet this one's are part of it.
std::optional<Chain> FindClosedChain(Editor& editor, ir::NodeId product,
                                     bool joins);

// The chain of just these nodes, which stores those that others use. The first
// is a product.
std::optional<Chain> FindStoringChain(Editor& editor,
                                      absl::Span<const ir::NodeId> nodes);

// Whether a node is a product that can start a chain.
bool StartsChain(const Editor& editor, ir::NodeId id);

// For [batch..., rows, columns]: with the `kept` side before the other; and
// back.
inline ir::Expression Facing(Side kept, const ir::Expression& x) {
  return kept == kRows ? x : x.Swap(-1, -2);
}

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_CHAIN_H_
