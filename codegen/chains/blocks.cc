#include "codegen/chains/blocks.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "codegen/chains/passes.h"
#include "ir/results.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::NodeId;
using ir::Op;

// The elements of a block. They should fill a GPU, and stay in a CPU's caches.
// Each block reads the other side's factors and adds to its sums, so it grows
// with those.
constexpr int64_t kLeastOnGpu = int64_t{64} << 20;
constexpr int64_t kLeastOnCpu = int64_t{4} << 20;
// Products of thinner blocks are slow.
constexpr int64_t kLeastLines = 64;
constexpr int64_t kLeastBlocks = 4;

int64_t SizeOf(const Expression& x) { return ir::ElementCount(x.shape()); }

// The lines of the kept side in a block, or 0 if that would leave too few
// blocks.
int64_t LinesInBlock(const Chain& chain, Side kept, const Target& target) {
  int64_t outside = 0;
  for (const Term& term : chain.terms) {
    if (term.kind == Term::kProduct)
      outside += SizeOf(term.arrays[0]) + SizeOf(term.arrays[1]);
    if (term.kind == Term::kLeaf) outside += SizeOf(term.arrays[0]);
  }
  for (const Sink& sink : chain.sinks)
    outside += chain.editor.original()[sink.node].size();
  const int64_t lines = chain.size(kept);
  if (target.always_tiles) return lines / 3 + (lines % 3 == 2 ? 1 : 0);
  const int64_t elements = std::max(
      target.kind == Target::kCuda ? kLeastOnGpu : kLeastOnCpu, outside);
  const int64_t fit = elements / (ir::ElementCount(chain.shape) / lines);
  const auto block = std::max<int64_t>(
      static_cast<int64_t>(std::bit_floor<uint64_t>(fit)), kLeastLines);
  return block * kLeastBlocks <= lines ? block : 0;
}

// Gives an array's part in a block. The axis is that of the kept side, if it
// has it.
using Part =
    absl::FunctionRef<Expression(const Expression&, std::optional<int>)>;

class BlockWriter {
 public:
  BlockWriter(const Chain& chain, const Pass& pass, Part part)
      : chain_(chain), pass_(pass), part_(part) {}

  // Each sink's results, as Chain::Replace takes them.
  std::vector<std::vector<Expression>> Run() && {
    std::vector<std::vector<Expression>> all;
    for (const int s : pass_.sinks) {
      all.push_back(ResultsOf(chain_.sinks[s]));
      results_[s] = all.back()[0];
    }
    return all;
  }

 private:
  Expression Factor(const Expression& x, Side side) const {
    return part_(x, side == pass_.kept ? std::optional(-2) : std::nullopt);
  }

  Expression Product(const Expression& a, const Expression& b, DType dtype,
                     Math math) const {
    const auto whole = [&](const Expression& x) {
      ir::Shape shape = chain_.shape;
      shape.end()[-2] = x.shape(-2);
      shape.back() = x.shape(-1);
      return x.Cast(dtype).Broadcast(shape).With(math);
    };
    const Expression left = whole(a);
    return Matmul(left, whole(b)).With(Math::standard);
  }

  Expression Given(const Term& term) const {
    if (term.kind == Term::kProduct) {
      const Expression left = Factor(term.arrays[kRows], kRows);
      return Product(left, Factor(term.arrays[kColumns], kColumns).Swap(-1, -2),
                     term.dtype(), term.operation.math);
    }
    if ((term.sinks & pass_.bits()) != 0)
      return Facing(pass_.kept, results_.at(term.index)).Cast(term.dtype());
    return part_(term.arrays[0], term.varies[pass_.kept]
                                     ? std::optional(AxisOf(pass_.kept))
                                     : std::nullopt);
  }

  std::vector<Expression> ResultsOf(const Sink& sink) const {
    const ir::Node& node = chain_.editor.original()[sink.node];
    const auto value = [&](TermId id) {
      return chain_.Evaluate(id, [&](const Term& term) { return Given(term); });
    };
    if (sink.picks && sink.kept == pass_.kept) {
      const Expression lines = Facing(sink.kept, value((*sink.picks)[0]));
      ir::Shape shape = lines.shape();
      shape.back() = 1;
      return {lines.Take(Facing(sink.kept, value((*sink.picks)[1]))
                             .Cast(i64)
                             .Broadcast(shape))};
    }
    const Expression x = value(sink.term);
    const bool goes_on = sink.is_partial || sink.kept != pass_.kept;
    const DType dtype = goes_on ? ir::ComputeType(x.dtype()) : x.dtype();
    if (sink.kind == Sink::kProduct) {
      const Expression factor = Factor(sink.factor, Opposite(sink.kept));
      return {Product(Facing(sink.kept, x), factor,
                      goes_on ? dtype : node.dtype, node.math)};
    }
    const int axis = x.rank() + AxisOf(Opposite(sink.kept));
    if (sink.kind == Sink::kReduce)
      return {Facing(sink.kept, x.Cast(dtype)
                                    .With(node.math)
                                    .Reduce(sink.combiner, axis)
                                    .With(Math::standard))};
    const std::vector<NodeId> sorted =
        ir::AddWithResults(x.graph(), {{Op::kSort,
                                        dtype,
                                        Math::standard,
                                        {},
                                        {axis, node.attrs[1], node.attrs[2]}},
                                       {x.id()}});
    return {Facing(sink.kept, {x.graph(), sorted[0]}),
            Facing(sink.kept, {x.graph(), sorted[1]})};
  }

  const Chain& chain_;
  const Pass& pass_;
  const Part part_;
  std::map<int, Expression> results_;
};

class LoopWriter {
 public:
  LoopWriter(const Chain& chain, const Pass& pass, int64_t lines)
      : chain_(chain),
        pass_(pass),
        lines_(lines),
        blocks_(chain.size(pass.kept) / lines) {}

  void Run(ir::Region& region) && {
    const std::vector<NodeId> results = AddLoop(region);
    const int64_t done = blocks_ * lines_;
    const int64_t left = chain_.size(pass_.kept) - done;
    std::vector<std::vector<Expression>> rest;
    if (left > 0) {
      rest = BlockWriter(chain_, pass_,
                         [&](const Expression& x, std::optional<int> axis) {
                           return axis ? x.Slice(*axis, done, left) : x;
                         })
                 .Run();
    }
    const NodeId* carried = results.data();
    const NodeId* stacked = carried + region.carries;
    for (size_t i = 0; i < pass_.sinks.size(); ++i) {
      const Sink& sink = chain_.sinks[pass_.sinks[i]];
      for (int which = 0; which < (sink.kind == Sink::kSelect ? 2 : 1);
           ++which) {
        const bool adds = sink.kept != pass_.kept;
        Expression x = adds ? chain_.editor.At(*carried++)
                            : Unstacked(chain_.editor.At(*stacked++));
        if (left > 0)
          x = adds ? Apply(ir::CombinerOp(sink.combiner), {x, rest[i][which]})
                   : ir::Concat({x, rest[i][which]}, x.rank() - 2);
        chain_.Replace(sink, x, which);
      }
    }
  }

 private:
  // With the blocks as a first axis.
  Expression Stacked(const Expression& x, int axis) const {
    ir::Shape shape = x.shape();
    axis += x.rank();
    shape[axis] = lines_;
    shape.insert(shape.begin() + axis, blocks_);
    ir::Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    return x.Slice(axis, 0, blocks_ * lines_).Reshape(shape).Permute(order);
  }

  Expression Unstacked(const Expression& x) const {
    ir::Shape order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + 1, order.end() - 2);
    ir::Shape shape = x.shape();
    shape.erase(shape.begin());
    shape.end()[-2] *= blocks_;
    return x.Permute(order).Reshape(shape);
  }

  std::vector<NodeId> AddLoop(ir::Region& region) const {
    ir::Graph& body = region.body;
    const Expression zero = chain_.editor.At(0).Iota({});
    // The loop's operands and the body's inputs, by kind.
    enum { kCount, kCarried, kSliced, kInvariant };
    std::array<std::vector<std::pair<NodeId, NodeId>>, 4> pairs;
    const auto pass_in = [&](int kind, const Expression& outer) {
      ir::Shape shape = outer.shape();
      if (kind == kSliced) shape.erase(shape.begin());
      pairs[kind].emplace_back(
          outer.id(), body.Append({{.dtype = outer.dtype(), .shape = shape}}));
      return Expression(body, pairs[kind].back().second);
    };
    pass_in(kCount, zero.Integer(blocks_));
    const auto whole = [&](const Expression& x) {
      return pass_in(kInvariant, x);
    };
    std::map<NodeId, Expression> passed;
    const auto results =
        BlockWriter(chain_, pass_,
                    [&](const Expression& x, std::optional<int> axis) {
                      const auto [it, added] = passed.try_emplace(x.id());
                      if (added)
                        it->second = axis ? pass_in(kSliced, Stacked(x, *axis))
                                          : Repeated(x, body, whole);
                      return it->second;
                    })
            .Run();
    std::vector<NodeId> stacked;
    for (size_t i = 0; i < results.size(); ++i) {
      const Sink& sink = chain_.sinks[pass_.sinks[i]];
      for (const Expression& x : results[i]) {
        if (sink.kept == pass_.kept) {
          stacked.push_back(x.id());
          continue;
        }
        const Expression none =
            zero.Make(Op::kConstant, x.dtype(), x.shape(),
                      {ir::Identity(sink.combiner, x.dtype()).as_int()}, {});
        body.outputs.push_back(
            Apply(ir::CombinerOp(sink.combiner), {x, pass_in(kCarried, none)})
                .id());
      }
    }
    body.outputs.insert(body.outputs.end(), stacked.begin(), stacked.end());
    region.carries = static_cast<int>(pairs[kCarried].size());
    region.sliced = static_cast<int>(pairs[kSliced].size());
    ir::Node loop = {
        {.op = Op::kLoop, .attrs = {std::bit_cast<int64_t>(&region), blocks_}}};
    for (const auto& kind : pairs) {
      for (const auto& [outer, inner] : kind) {
        loop.operands.push_back(outer);
        body.nodes[inner].attrs = {std::ssize(body.inputs)};
        body.inputs.push_back({.node = inner});
      }
    }
    return ir::AddWithResults(chain_.editor.graph(), std::move(loop));
  }

  // Views, positions and constants are repeated in the body, and so need no
  // memory.
  static Expression Repeated(
      const Expression& x, ir::Graph& body,
      absl::FunctionRef<Expression(const Expression&)> pass_in) {
    ir::Node node = x.graph()[x.id()];
    const bool counts =
        node.op == Op::kCast && x.graph()[node.operands[0]].op == Op::kIota;
    if (!node.is_view() && !counts && node.op != Op::kIota &&
        node.op != Op::kConstant)
      return pass_in(x);
    for (NodeId& operand : node.operands)
      operand = Repeated({x.graph(), operand}, body, pass_in).id();
    return {body, body.Append(std::move(node))};
  }

  const Chain& chain_;
  const Pass& pass_;
  const int64_t lines_;
  const int64_t blocks_;
};

}  // namespace

bool CutIntoBlocks(Chain& chain, const Target& target,
                   std::deque<ir::Region>& regions) {
  if (LinesInBlock(chain, kRows, target) == 0 &&
      LinesInBlock(chain, kColumns, target) == 0)
    return false;
  // A sink along the kept side is a sum over the blocks, which nothing in the
  // pass can use.
  const auto cost = [&](const Pass& pass) -> std::optional<double> {
    uint64_t across = 0;
    for (const int s : pass.sinks) {
      const Sink& sink = chain.sinks[s];
      if ((chain[sink.term].sinks & across) != 0) return std::nullopt;
      if (sink.kept == pass.kept) continue;
      if (sink.kind == Sink::kSelect || ir::GivesIndex(sink.combiner))
        return std::nullopt;
      across |= uint64_t{1} << s;
    }
    return LinesInBlock(chain, pass.kept, target) > 0 ? std::optional(1.0)
                                                      : std::nullopt;
  };
  const std::optional<Passes> passes =
      GroupSinks(chain, Shortcuts(chain.sinks.size()), cost);
  if (!passes) return false;
  // Beside the rounding of a product to halves, the quick exponential's error
  // is nothing.
  const bool rounds = std::ranges::all_of(chain.terms, [](const Term& term) {
    return term.kind != Term::kProduct || ir::IsHalf(term.dtype());
  });
  for (Term& term : chain.terms) {
    if (rounds && term.Is(Op::kExp) && term.of_products &&
        term.operation.math == Math::standard)
      term.operation.math = Math::fast;
  }
  for (const Pass& pass : passes->list)
    LoopWriter(chain, pass, LinesInBlock(chain, pass.kept, target))
        .Run(regions.emplace_back());
  chain.Take();
  return true;
}

}  // namespace tarry::codegen
