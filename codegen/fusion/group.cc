#include "codegen/fusion/group.h"

#include <algorithm>
#include <utility>

#include "codegen/cuda/tiles/tile_kernel.h"
#include "codegen/fusion/loops/place.h"
#include "codegen/fusion/lower.h"
#include "codegen/fusion/roots.h"
#include "codegen/library/call.h"
#include "codegen/sort/sort.h"
#include "codegen/sparse/sparse.h"

namespace tarry::codegen {
namespace {

using ir::NodeId;

void SortUnique(std::vector<NodeId>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

// Fills in all but what is stored.
Group Describe(const Candidate& candidate, const Kernel& kernel) {
  Group group;
  group.nodes = candidate.nodes();
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad) group.reads.push_back(value.memory.buffer);
  }
  for (TaskId member : candidate.members()) {
    const Task& task = candidate.tasks().list[member];
    if (!task.patch.exists()) continue;
    group.takeovers.push_back({task.patch.base, task.root});
    group.nodes.push_back(task.root);
    group.reads.push_back(task.patch.base);
    std::erase(group.reads, task.root);
  }
  SortUnique(group.nodes);
  SortUnique(group.reads);
  return group;
}

SortSpec SortCall(const ir::Graph& graph, const ir::Node& node,
                  const std::vector<NodeId>& results) {
  const NodeId operand = BeforeReshape(graph, node.operands[0]);
  const ir::ShapeSpan shape = graph[node.operands[0]].shape;
  const int64_t axis = node.attrs[0];
  SortSpec spec = {.dtype = graph[operand].dtype,
                   .outer = ir::ElementCount(shape.first(axis)),
                   .length = shape[axis],
                   .inner = ir::ElementCount(shape.subspan(axis + 1)),
                   .descending = node.attrs[1] != 0,
                   .operand = MemoryOf(graph, operand)};
  for (NodeId id : results) {
    (graph[id].attrs[0] == 0 ? spec.values : spec.positions) = id;
  }
  return spec;
}

void PlaceTiles(const ir::Graph& graph, const Target& target, Group& group) {
  const ir::Node& node = graph[group.nodes[0]];
  const TileKernel& kernel = TileKernel::Of(node);
  std::vector<Memory> operands;
  for (const NodeId id : node.operands)
    operands.push_back(MemoryOf(graph, BeforeReshape(graph, id)));
  std::vector<BufferId> results(2 * kernel.uses.size(), -1);
  int64_t read = 0;
  int64_t written = 0;
  for (const NodeId id : group.reads) read += graph[id].bytes();
  for (const NodeId id : group.stored) {
    results[graph[id].attrs[0]] = id;
    written += graph[id].bytes();
  }
  for (const auto& [result, operand] : OverwritableOperands(kernel)) {
    const NodeId base = operands[operand].buffer;
    if (results[result] >= 0 &&
        std::ranges::count(operands, base, &Memory::buffer) == 1)
      group.in_place.push_back({base, results[result]});
  }
  group.proposal.emit = [=, &kernel, flag = node.index_flag()] {
    Emitted emitted = EmitTiles(kernel, operands, results, flag, target);
    emitted.launches[0].report.bytes_read = read;
    emitted.launches[0].report.bytes_written = written;
    return emitted;
  };
}

}  // namespace

Group KernelGroup(const Candidate& candidate, Kernel kernel,
                  Proposal proposal) {
  Group group = Describe(candidate, kernel);
  for (const Store& store : kernel.stores) {
    group.stored.push_back(store.memory.buffer);
  }
  SortUnique(group.stored);
  group.kernel = std::move(kernel);
  group.proposal = std::move(proposal);
  return group;
}

Group OpaqueGroup(const Candidate& candidate, const Target& target) {
  const ir::Graph& graph = candidate.graph();
  const Task& first = candidate.tasks().list[candidate.members()[0]];
  Group group;
  if (graph[first.root].op == Op::kScatter) {
    const auto scatter = std::make_shared<Scatter>(LowerScatter(candidate));
    group = Describe(candidate, scatter->kernel);
    group.scatter = scatter;
    group.stored = {first.root};
    group.proposal.emit = [scatter, target] {
      return target.kind == Target::kCuda ? EmitScatterForCuda(*scatter, target)
                                          : EmitScatterForCpu(*scatter, target);
    };
    return group;
  }
  const ir::Node& node = graph[first.root];
  group.nodes = {first.root};
  group.reads = first.reads;
  if (ir::HasResults(node.op)) {
    for (TaskId reader : candidate.tasks().readers[first.root])
      group.stored.push_back(candidate.tasks().list[reader].root);
  } else {
    group.stored = group.nodes;
  }
  if (node.op == Op::kMatmul && ir::Epilogue::Of(node).residual) {
    const LibraryCall call = CallOf(graph, node, first.root);
    const NodeId residual = call.arrays[2].buffer;
    if (graph[residual].bytes() == node.bytes() &&
        std::ranges::count(call.arrays, residual, &StridedArray::buffer) == 1) {
      group.in_place = {{residual, first.root}};
    }
  }
  if (node.op == Op::kSparse) {
    SparseSpec spec = {.node = node, .result = first.root};
    for (const NodeId id : node.operands)
      spec.operands.push_back(graph[id].size() == 0
                                  ? Memory{}
                                  : MemoryOf(graph, BeforeReshape(graph, id)));
    group.proposal.emit = [spec, target] { return EmitSparse(spec, target); };
  }
  if (node.op == Op::kLoop) PlaceLoop(graph, target, group);
  if (node.op == Op::kTiles) PlaceTiles(graph, target, group);
  if (node.op == Op::kSort) {
    group.proposal.emit = [spec = SortCall(graph, node, group.stored), target] {
      return EmitSort(spec, target);
    };
  }
  return group;
}

}  // namespace tarry::codegen
