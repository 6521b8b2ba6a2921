#include "codegen/fusion/loops/place.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "codegen/fusion/loops/step_lowering.h"
#include "codegen/fusion/roots.h"
#include "codegen/graph/products.h"
#include "codegen/graph/solvers.h"
#include "ir/complex.h"
#include "ir/expression.h"
#include "ir/print.h"
#include "ir/simplify.h"

namespace tarry::codegen {
namespace {

using ir::NodeId;

constexpr NodeId kMostNodes = 2000;
// With no more than this for each thread, no other form can be quicker.
constexpr int64_t kNarrow = 4;

LoopBody BodyOf(const ir::Graph& graph, const Group& group) {
  const ir::Node& loop = graph[group.nodes[0]];
  const ir::Region& region = ir::Region::Of(loop);
  LoopBody body = {graph,
                   group.nodes[0],
                   loop,
                   region,
                   ir::ExpandComplex(region.body),
                   {},
                   std::vector<NodeId>(region.results(), -1)};
  std::vector<bool> needed(region.results());
  for (const NodeId id : group.stored) {
    body.stored[graph[id].attrs[0]] = id;
    needed[graph[id].attrs[0]] = true;
  }
  needed = region.Needed(std::move(needed));
  const std::vector<NodeId> outputs = std::exchange(body.graph.outputs, {});
  for (int i = 0; i < region.results(); ++i) {
    if (!needed[i] || body.graph[outputs[i]].size() == 0) continue;
    body.needed.push_back(i);
    body.graph.outputs.push_back(outputs[i]);
  }
  if (region.stops) body.graph.outputs.push_back(outputs.back());
  return body;
}

// Element i of a short scan becomes a reduction of the first i + 1. A thread
// knows i, so its compiler drops the masked terms and shares the others.
ir::Graph ReduceShortScans(const ir::Graph& graph) {
  constexpr int64_t kLongest = 16;
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId, ir::Node node) {
    if (node.op != Op::kScan || node.size() == 0 ||
        node.rank() == ir::kMaxRank || node.shape[node.attrs[1]] > kLongest)
      return out.Append(std::move(node));
    const auto axis = static_cast<int>(node.attrs[1]);
    const ir::Expression x(out, node.operands[0], node.math);
    ir::Shape wide = node.shape;
    wide.insert(wide.begin() + axis, 1);
    const auto along = [&](int which) {
      ir::Shape line(wide.size(), 1);
      line[which] = node.shape[axis];
      return x.Iota(line);
    };
    // Only the negative zero leaves every float as it is.
    const bool adds =
        node.combiner() == Combiner::kSum && ir::IsFloat(node.dtype);
    const ir::Expression nothing =
        adds ? x.Float(-0.0)
             : x.Make(Op::kConstant, node.dtype, {},
                      {ir::Identity(node.combiner(), node.dtype).as_int()}, {});
    return Where(along(axis + 1) <= along(axis), x.Reshape(wide), nothing)
        .Reduce(node.combiner(), axis + 1)
        .Reshape(node.shape)
        .id();
  });
}

// The body as its lowerings take it.
ir::Graph Plain(const LoopBody& body) {
  ir::Graph graph = ir::Simplify(
      ReduceShortScans(SumAllProducts(GenerateSmallSolvers(body.graph))),
      {.f16_products = true, .bf16_products = true, .contract = true});
  // Simplification drops a last reshape, and an item's share goes by shape.
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const ir::Node& type = body.graph[body.graph.outputs[i]];
    graph.outputs[i] =
        graph.Add({Op::kReshape, type.dtype, Math::standard, type.shape},
                  {graph.outputs[i]});
  }
  for (ir::Node& node : graph.nodes) {
    if (node.op == Op::kGather) node.set_index_flag(body.loop.index_flag());
  }
  return graph;
}

class Placer {
 public:
  Placer(const LoopBody& body, const Target& target)
      : body_(body), target_(target), graph_(Plain(body)) {}

  Verdict Run() && {
    if (graph_.size() > kMostNodes)
      return Refusal{"its step is too large for one kernel"};
    for (const ir::Node& node : graph_.nodes) {
      if (IsOpaque(node) || node.op == Op::kScatter || node.op == Op::kScan)
        return Refusal{"its step has a " +
                       std::string(ir::OperationName(node))};
    }
    const ir::Node& largest = graph_[*std::ranges::max_element(
        graph_.outputs, {}, [&](NodeId id) { return graph_[id].size(); })];
    if (!TryThreads(largest) && target_.kind == Target::kCuda) {
      for (const int64_t items : ItemCounts(largest.shape, true)) {
        if (Try(LowerForTeams(body_, graph_, items))) break;
      }
      Lowered stencil = LowerAsStencil(body_, graph_);
      if (std::holds_alternative<Kernel>(stencil)) Try(std::move(stencil));
    }
    if (best_) return *std::move(best_);
    return Refusal{reason_};
  }

 private:
  // Returns whether that settles it.
  bool TryThreads(const ir::Node& largest) {
    for (const bool leading : {true, false}) {
      for (const int64_t items : ItemCounts(largest.shape, leading)) {
        if (largest.size() > kMostWidth * items) break;
        if (Try(LowerForThreads(body_, graph_, items, leading)))
          return largest.size() <= kNarrow * items;
      }
    }
    return false;
  }

  // Returns whether it can run.
  bool Try(Lowered lowered) {
    const bool suits = std::holds_alternative<Kernel>(lowered);
    Verdict verdict;
    if (const auto* kernel = std::get_if<Kernel>(&lowered);
        kernel != nullptr && kernel->serial) {
      verdict = target_.kind == Target::kCuda
                    ? ScheduleSerialForCuda(*kernel, *kernel->serial, target_)
                    : ScheduleSerialForCpu(*kernel, *kernel->serial);
    } else {
      verdict = std::get<Refusal>(std::move(lowered));
    }
    auto* proposal = std::get_if<Proposal>(&verdict);
    if (proposal == nullptr) {
      // A form that suits the loop has more to say than one that does not.
      if (suits || !suited_) reason_ = std::get<Refusal>(verdict).reason;
      suited_ |= suits;
    } else if (!best_ || proposal->seconds < best_->seconds) {
      best_ = std::move(*proposal);
    }
    return proposal != nullptr;
  }

  const LoopBody& body_;
  const Target& target_;
  const ir::Graph graph_;
  std::optional<Proposal> best_;
  std::string reason_;
  bool suited_ = false;
};

}  // namespace

bool IsPassedByValue(const ir::Graph& graph, const ir::Node& loop,
                     int operand) {
  const ir::Node& x = graph[loop.operands[operand]];
  return x.size() == 0 ||
         (x.op == Op::kScalar &&
          (operand == 0 || operand >= ir::Region::Of(loop).first_invariant()));
}

void PlaceLoop(const ir::Graph& graph, const Target& target, Group& group) {
  const LoopBody body = BodyOf(graph, group);
  Verdict verdict = Placer(body, target).Run();
  if (auto* proposal = std::get_if<Proposal>(&verdict)) {
    group.proposal = std::move(*proposal);
    return;
  }
  StepReport report = {.schedule = "loop",
                       .detail = std::get<Refusal>(verdict).reason,
                       .nodes = group.nodes,
                       .stored = group.stored};
  for (const NodeId id : group.reads) report.bytes_read += graph[id].bytes();
  for (const NodeId id : group.stored)
    report.bytes_written += graph[id].bytes();
  LibraryCall call = RepeatingCall(body);
  for (size_t k = 0; k < call.loop->started; ++k) {
    const NodeId first =
        call.arrays[k + size_t{call.loop->count_in_memory}].buffer;
    const NodeId last = body.stored[body.needed[k]];
    if (last >= 0 &&
        std::ranges::count(call.arrays, first, &StridedArray::buffer) == 1 &&
        MemoryOf(graph, first).alignment == ir::kVectorBytes) {
      group.in_place.push_back({first, last});
    }
  }
  group.call = {std::move(call), std::move(report)};
}

}  // namespace tarry::codegen
