#include "codegen/chains/fuse.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "codegen/chains/blocks.h"
#include "codegen/chains/draft.h"
#include "codegen/chains/passes.h"
#include "codegen/chains/prologue.h"
#include "codegen/chains/tiled_pass.h"
#include "codegen/fusion/roots.h"
#include "codegen/kernel/cost.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// A tiled kernel is slow to compile and its estimate is rough, so it must save
// this share of the time, and this many launches' worth.
constexpr double kLeastShareSaved = 0.04;
constexpr double kLeastLaunchesSaved = 2;
// No smaller product can save that.
constexpr int64_t kLeastBytes = 1 << 20;
// For each element that an ordinary kernel loads and consumes.
constexpr double kSinkInstructions = 2;
// These bound the search for an epilogue.
constexpr size_t kMostFollowers = 96;
constexpr int kMostDepth = 32;

bool IsWorthLooking(const ir::Graph& graph, const Node& node,
                    const Target& target) {
  return node.op == Op::kMatmul &&
         (target.always_tiles || node.bytes() +
                                         graph[node.operands[0]].bytes() +
                                         graph[node.operands[1]].bytes() >=
                                     kLeastBytes);
}

double Gain(double fused, double unfused, const Target& target) {
  return unfused * (1 - kLeastShareSaved) - fused -
         kLeastLaunchesSaved * target.launch_seconds;
}

bool Pays(double fused, double unfused, const Target& target) {
  return target.always_tiles || Gain(fused, unfused, target) > 0;
}

// Whether it is in memory whatever is fused.
bool IsStored(const Editor& editor, NodeId id) {
  return editor.is_output(id) ||
         std::ranges::any_of(editor.users(id), [&](NodeId user) {
           const Node& node = editor.original()[user];
           return IsOpaque(node) || (node.is_view() && IsStored(editor, user));
         });
}

bool IsWidenedFp8(Editor& editor, NodeId id) {
  const Node& source = editor.graph()[editor.BehindViews(id)];
  return source.op == Op::kCast &&
         ir::IsFp8(editor.graph()[source.operands[0]].dtype);
}

// With library calls, and one kernel between them.
double UnfusedSeconds(const Chain& chain, const Target& target) {
  const auto elements = static_cast<double>(ir::ElementCount(chain.shape));
  const auto product = [&](double depth, DType factors, DType result) {
    const auto rows = static_cast<double>(chain.size(kRows));
    const auto columns = static_cast<double>(chain.size(kColumns));
    return codegen::UnfusedSeconds(elements / rows / columns, rows, columns,
                                   depth, factors, result, target);
  };
  double seconds = 0;
  double bytes = 0;
  for (const Term& term : chain.terms) {
    if (term.kind == Term::kLeaf && term.is_wide())
      bytes += static_cast<double>(ir::ElementCount(term.arrays[0].shape()) *
                                   itemsize(term.dtype()));
    if (term.kind != Term::kProduct) continue;
    seconds += product(static_cast<double>(term.arrays[0].shape(-1)),
                       term.arrays[0].dtype(), term.dtype());
    for (const ir::Expression& factor : term.arrays) {
      if (IsWidenedFp8(chain.editor, factor.id())) {
        seconds += static_cast<double>(ir::ElementCount(factor.shape()) *
                                       (1 + itemsize(factor.dtype()))) /
                   target.bytes_per_second;
      }
    }
  }
  bool has_kernel = false;
  double instructions = 0;
  for (const NodeId id : chain.nodes) {
    const Node& node = chain.editor.original()[id];
    if (node.op == Op::kMatmul) bytes += static_cast<double>(node.bytes());
    has_kernel |= ir::Info(node.op).elementwise;
    instructions += elements * InstructionCost(node.op, node.dtype);
  }
  for (const Sink& sink : chain.sinks) {
    const Node& node = chain.editor.original()[sink.node];
    has_kernel |= sink.kind == Sink::kReduce || sink.kind == Sink::kSelect;
    instructions += kSinkInstructions * elements;
    if (sink.kind == Sink::kProduct) {
      const DType dtype = sink.factor.dtype();
      seconds +=
          product(static_cast<double>(sink.factor.shape(-1)), dtype, dtype);
      bytes += elements * itemsize(dtype);
    } else if (sink.kind == Sink::kStore && node.op != Op::kMatmul &&
               IsStored(chain.editor, sink.node)) {
      bytes += static_cast<double>(node.bytes());
    }
  }
  return seconds + (has_kernel
                        ? Seconds({.bytes_read = static_cast<int64_t>(bytes),
                                   .instructions = instructions},
                                  target)
                        : 0);
}

bool Tile(Chain& chain, const Target& target, ChainStorage& storage) {
  if (target.tensor_cores == Target::kUnused) return false;
  const double unfused = UnfusedSeconds(chain, target);
  const Shortcuts shortcuts = FindShortcuts(chain);
  const std::optional<Passes> passes = GroupSinks(
      chain, shortcuts,
      [&](const Pass& pass) { return TilePass(chain, pass, target); });
  // It saves memory too, so any share of the time will do.
  if (!passes ||
      !Pays(passes->seconds * (1 - kLeastShareSaved), unfused, target))
    return false;
  for (const Pass& pass : passes->list)
    TilePass(chain, pass, target, &storage.kernels);
  for (size_t s = 0; s < shortcuts.size(); ++s) {
    if (const auto& value = shortcuts[s]) chain.Replace(chain.sinks[s], *value);
  }
  chain.Take();
  return true;
}

bool FuseChain(Editor& editor, NodeId product, const Target& target,
               ChainStorage& storage) {
  size_t tried = 0;
  for (const bool joins : {true, false}) {
    std::optional<Chain> chain = FindClosedChain(editor, product, joins);
    if (!chain ||
        std::exchange(tried, chain->nodes.size()) == chain->nodes.size())
      continue;
    if (Tile(*chain, target, storage) ||
        CutIntoBlocks(*chain, target, storage.regions))
      return true;
  }
  return false;
}

// Chooses how much of what follows a product is fused with it.
class EpilogueSearch {
 public:
  EpilogueSearch(Editor& editor, NodeId product, const Target& target)
      : editor_(editor),
        graph_(editor.original()),
        product_(product),
        target_(target) {}

  void Run(ChainStorage& storage) && {
    // Libraries are given no factors of 8 bits.
    const Node& node = graph_[product_];
    if (target_.always_tiles || node.dtype == i32 ||
        IsWidenedFp8(editor_, node.operands[0]))
      Consider({product_});
    for (const NodeId end : StoredFollowers()) {
      const std::set<NodeId> before = best_;
      for (const bool joins : {true, false}) {
        std::set<NodeId> nodes = before;
        std::set<NodeId> seen;
        Gather(end, joins, kMostDepth, nodes, seen);
        if (nodes != best_) Consider(std::move(nodes));
      }
    }
    if (best_.empty()) return;
    std::optional<Chain> chain = ChainOf(best_);
    if (!chain) return;
    TilePass(*chain, Whole(*chain), target_, &storage.kernels);
    for (const NodeId id : best_) {
      if (graph_[id].op == Op::kMatmul) editor_.Take(id);
    }
  }

 private:
  static Pass Whole(const Chain& chain) {
    Pass pass = {.sinks = std::vector<int>(chain.sinks.size())};
    std::iota(pass.sinks.begin(), pass.sinks.end(), 0);
    return pass;
  }

  bool Follows(NodeId id, NodeId operand) const {
    return PassesOn(graph_, id, operand) && graph_[id].op != Op::kView &&
           !editor_.is_taken(id);
  }

  std::vector<NodeId> StoredFollowers() const {
    std::set<NodeId> followers = {product_};
    std::vector<NodeId> stored;
    for (const NodeId id : followers) {
      if (id != product_ && !graph_[id].is_view() && IsStored(editor_, id))
        stored.push_back(id);
      for (const NodeId user : editor_.users(id)) {
        if (Follows(user, id) && followers.size() < kMostFollowers)
          followers.insert(user);
      }
    }
    return stored;
  }

  // Adds the nodes on the paths from products to this one. Returns whether it
  // has any.
  bool Gather(NodeId id, bool joins, int depth, std::set<NodeId>& nodes,
              std::set<NodeId>& seen) const {
    if (nodes.contains(id) || !seen.insert(id).second || depth == 0)
      return nodes.contains(id);
    bool found = id == product_ || (joins && StartsChain(editor_, id) &&
                                    graph_[id].shape == graph_[product_].shape);
    for (const NodeId operand : graph_[id].operands)
      found |= Follows(id, operand) &&
               Gather(operand, joins, depth - 1, nodes, seen);
    if (found) nodes.insert(id);
    return found;
  }

  std::optional<Chain> ChainOf(const std::set<NodeId>& nodes) const {
    std::vector<NodeId> listed = {product_};
    std::ranges::copy_if(nodes, std::back_inserter(listed),
                         [&](NodeId id) { return id != product_; });
    std::vector<NodeId> outside;
    for (const NodeId id : listed) {
      for (const NodeId operand : graph_[id].operands) {
        if (!nodes.contains(operand)) outside.push_back(operand);
      }
    }
    const std::vector<uint64_t> cycles = editor_.Dependence(outside, listed);
    if (std::ranges::any_of(cycles, [](uint64_t bits) { return bits != 0; }))
      return std::nullopt;
    return FindStoringChain(editor_, listed);
  }

  // An ordinary kernel could have taken in the work that now reads a stored
  // result.
  double Rereading(const std::set<NodeId>& nodes) const {
    double seconds = 0;
    for (const NodeId id : nodes) {
      const bool read =
          std::ranges::any_of(editor_.users(id), [&](NodeId user) {
            return !nodes.contains(user) && !IsOpaque(graph_[user]) &&
                   !(graph_[user].is_view() && IsStored(editor_, user));
          });
      if (read)
        seconds = std::max(seconds, static_cast<double>(graph_[id].bytes()) /
                                        target_.bytes_per_second);
    }
    return seconds;
  }

  void Consider(std::set<NodeId> nodes) {
    std::optional<Chain> chain =
        nodes.contains(product_) ? ChainOf(nodes) : std::nullopt;
    if (!chain) return;
    const double unfused = UnfusedSeconds(*chain, target_);
    const std::optional<double> seconds =
        TilePass(*chain, Whole(*chain), target_);
    if (!seconds) return;
    const double gain = target_.always_tiles ? static_cast<double>(nodes.size())
                                             : Gain(*seconds + Rereading(nodes),
                                                    unfused, target_);
    if (gain <= gain_) return;
    gain_ = gain;
    best_ = std::move(nodes);
  }

  Editor& editor_;
  const ir::Graph& graph_;
  const NodeId product_;
  const Target& target_;
  std::set<NodeId> best_;
  double gain_ = 0;
};

ir::Graph ForEachProduct(const ir::Graph& graph,
                         absl::Span<const std::optional<double>> known_scalars,
                         const Target& target,
                         absl::FunctionRef<void(Editor&, NodeId)> fuse) {
  const auto is_worth = [&](const Node& node) {
    return IsWorthLooking(graph, node, target);
  };
  if (std::ranges::none_of(graph.nodes, is_worth)) return graph;
  Editor editor({graph, known_scalars});
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_worth(graph[id]) && !editor.is_taken(id)) fuse(editor, id);
  }
  return std::move(editor).Finish();
}

}  // namespace

ir::Graph FuseChains(const ir::Graph& graph,
                     absl::Span<const std::optional<double>> known_scalars,
                     const Target& target, ChainStorage& storage) {
  return ForEachProduct(
      graph, known_scalars, target, [&](Editor& editor, NodeId id) {
        const auto prologue = [&](bool only_packed) {
          return target.tensor_cores != Target::kUnused &&
                 graph[id].math != Math::strict &&
                 FusePrologue(
                     editor, id, only_packed, target,
                     [&](double fused, double unfused) {
                       return Pays(fused, unfused, target);
                     },
                     storage.kernels);
        };
        if (!prologue(true) && !(StartsChain(editor, id) &&
                                 FuseChain(editor, id, target, storage)))
          prologue(false);
      });
}

ir::Graph FuseEpilogues(const ir::Graph& graph, const Target& target,
                        ChainStorage& storage) {
  if (target.tensor_cores == Target::kUnused) return graph;
  return ForEachProduct(graph, {}, target, [&](Editor& editor, NodeId id) {
    if (StartsChain(editor, id))
      EpilogueSearch(editor, id, target).Run(storage);
  });
}

}  // namespace tarry::codegen
