#include "codegen/chains/passes.h"

#include <algorithm>

#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::NodeId;
using ir::Op;

constexpr int kMostViews = 32;

uint64_t BitOf(int sink) { return uint64_t{1} << sink; }

bool AreSame(const Expression& a, const Expression& b) {
  const std::optional<StridedArray> x =
      FoldViews(a.graph(), a.id(), kMostViews);
  const std::optional<StridedArray> y =
      FoldViews(b.graph(), b.id(), kMostViews);
  if (!x || !y || x->buffer != y->buffer || x->offset != y->offset ||
      x->shape != y->shape)
    return false;
  for (size_t axis = 0; axis < x->shape.size(); ++axis) {
    if (x->shape[axis] > 1 && x->strides[axis] != y->strides[axis])
      return false;
  }
  return true;
}

// Past casts among f32 and the halves.
TermId Uncast(const Chain& chain, TermId id) {
  const auto keeps = [](DType dtype) {
    return dtype == f32 || ir::IsHalf(dtype);
  };
  while (chain[id].Is(Op::kCast) && keeps(chain[id].dtype()) &&
         keeps(chain[chain[id].operands[0]].dtype()))
    id = chain[id].operands[0];
  return id;
}

std::optional<Expression> Shortcut(const Chain& chain, const Sink& sum) {
  const Term& terms = chain[Uncast(chain, sum.term)];
  if (sum.kind != Sink::kReduce || sum.combiner != ir::Combiner::kSum ||
      !terms.Is(Op::kMultiply))
    return std::nullopt;
  for (const int i : {0, 1}) {
    const Term& product = chain[Uncast(chain, terms.operands[i])];
    for (const Sink& known : chain.sinks) {
      if (product.kind != Term::kProduct || known.kind != Sink::kProduct ||
          known.kept != sum.kept || known.is_partial ||
          Uncast(chain, known.term) != Uncast(chain, terms.operands[1 - i]) ||
          !AreSame(known.factor, product.arrays[Opposite(sum.kept)]) ||
          chain.editor.Dependence({known.node}, {sum.node})[0] != 0) {
        continue;
      }
      ir::Shape shape = chain.shape;
      shape.end()[-2] = chain.size(sum.kept);
      shape.back() = known.factor.shape(-1);
      const Expression result =
          chain.axes.Placed(chain.editor.At(known.node), known.labels)
              .Reshape(shape);
      return (result.Cast(f32) * product.arrays[sum.kept].Cast(f32))
          .Reduce(ir::Combiner::kSum, -1);
    }
  }
  return std::nullopt;
}

class Grouper {
 public:
  Grouper(const Chain& chain, const Shortcuts& shortcuts)
      : chain_(chain),
        shortcuts_(shortcuts),
        through_graph_(chain.sinks.size()),
        needs_(chain.sinks.size()) {
    std::vector<NodeId> marked;
    std::vector<NodeId> read;
    std::vector<size_t> readers;
    for (size_t s = 0; s < chain.sinks.size(); ++s) {
      const Sink& sink = chain.sinks[s];
      marked.push_back(sink.node);
      if (shortcuts[s]) {
        read.push_back(shortcuts[s]->id());
      } else {
        needs_[s] = chain[sink.term].sinks;
        if (sink.kind == Sink::kProduct) read.push_back(sink.factor.id());
        for (const TermId id : chain.Needed({sink.term})) {
          const Term& term = chain[id];
          if (term.kind == Term::kLeaf || term.kind == Term::kProduct)
            read.push_back(term.arrays[0].id());
          if (term.kind == Term::kProduct) read.push_back(term.arrays[1].id());
        }
      }
      readers.resize(read.size(), s);
    }
    const std::vector<uint64_t> bits = chain.editor.Dependence(read, marked);
    for (size_t i = 0; i < read.size(); ++i) {
      through_graph_[readers[i]] |= bits[i];
      needs_[readers[i]] |= bits[i];
    }
  }

  std::optional<Passes> Run(
      absl::FunctionRef<std::optional<double>(const Pass&)> seconds) && {
    const int count = static_cast<int>(needs_.size());
    for (uint64_t done = 0; done + 1 < BitOf(count);) {
      int next = 0;
      while (next < count &&
             ((done & BitOf(next)) != 0 || (needs_[next] & ~done) != 0))
        ++next;
      if (next == count || (!shortcuts_[next] && !Place(next, seconds)))
        return std::nullopt;
      done |= BitOf(next);
    }
    for (const double each : seconds_) passes_.seconds += each;
    return std::move(passes_);
  }

 private:
  // All that must come before these sinks, each of which waits for its whole
  // pass.
  uint64_t Before(uint64_t sinks) const {
    for (uint64_t known = 0; known != sinks;) {
      known = sinks;
      for (const Pass& pass : passes_.list)
        sinks |= (pass.bits() & sinks) != 0 ? pass.bits() : 0;
      for (int s = 0; s < std::ssize(needs_); ++s)
        sinks |= (sinks & BitOf(s)) != 0 ? needs_[s] : 0;
    }
    return sinks;
  }

  bool Place(int sink,
             absl::FunctionRef<std::optional<double>(const Pass&)> seconds) {
    Pass best = {chain_.sinks[sink].kept, {sink}};
    size_t place = seconds_.size();
    std::optional<double> added = seconds(best);
    for (size_t i = 0; i < seconds_.size(); ++i) {
      Pass joined = passes_.list[i];
      const uint64_t own = joined.bits();
      if (((through_graph_[sink] | Before(needs_[sink] & ~own)) & own) != 0)
        continue;
      joined.sinks.push_back(sink);
      const std::optional<double> together = seconds(joined);
      if (!together || (added && *added < *together - seconds_[i])) continue;
      added = *together - seconds_[i];
      best = std::move(joined);
      place = i;
    }
    if (!added) return false;
    passes_.list.resize(std::max(place + 1, seconds_.size()));
    seconds_.resize(passes_.list.size());
    passes_.list[place] = std::move(best);
    seconds_[place] += *added;
    return true;
  }

  const Chain& chain_;
  const Shortcuts& shortcuts_;
  // For each sink, those that it reads through other nodes, and in any way.
  std::vector<uint64_t> through_graph_;
  std::vector<uint64_t> needs_;
  Passes passes_;
  std::vector<double> seconds_;
};

}  // namespace

Shortcuts FindShortcuts(const Chain& chain) {
  Shortcuts shortcuts;
  for (const Sink& sink : chain.sinks)
    shortcuts.push_back(Shortcut(chain, sink));
  return shortcuts;
}

std::optional<Passes> GroupSinks(
    const Chain& chain, const Shortcuts& shortcuts,
    absl::FunctionRef<std::optional<double>(const Pass&)> seconds) {
  return Grouper(chain, shortcuts).Run(seconds);
}

}  // namespace tarry::codegen
