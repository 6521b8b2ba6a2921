#include "codegen/fusion/roots.h"

#include "codegen/fusion/loops/place.h"
#include "codegen/library/call.h"
#include "ir/library.h"

namespace tarry::codegen {

using ir::Node;
using ir::NodeId;
using Reasons = std::pair<std::string_view, std::string_view>;

std::vector<std::string_view> FixedRoots(const ir::Graph& graph, bool fuse) {
  std::vector<std::string_view> why_root(graph.size());
  const auto mark = [&](NodeId id, std::string_view why) {
    if (graph[id].op != Op::kInput) why_root[id] = why;
  };
  for (NodeId id : graph.outputs) {
    if (graph[id].size() > 0) mark(id, "it is a result");
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == Op::kResult) {
      mark(id, why_root[node.operands[0]]);
    } else if (IsOpaque(node)) {
      const auto [writes, reads] =
          node.op == Op::kSort ? Reasons{"a sort writes it", "a sort reads it"}
          : node.op == Op::kTiles
              ? Reasons{"a tiled kernel writes it", "a tiled kernel reads it"}
          : node.op == Op::kSparse ? Reasons{"a sparse product writes it",
                                             "a sparse product reads it"}
          : node.op == Op::kLoop
              ? Reasons{"a loop writes it", "a loop reads it"}
              : Reasons{"a library call writes it", "a library call reads it"};
      mark(id, writes);
      for (NodeId read : OpaqueReads(graph, id)) mark(read, reads);
    } else if (!fuse && !node.operands.empty() && !node.is_view()) {
      mark(id, "fusion is off");
    } else if (node.op == Op::kReduce || node.op == Op::kScan ||
               node.op == Op::kSelect || node.op == Op::kSmallSolver) {
      mark(id, "it combines many elements");
    } else if (HasPieces(node)) {
      mark(id, "it joins many arrays, each written in place");
    }
  }
  return why_root;
}

absl::InlinedVector<NodeId, 3> OpaqueReads(const ir::Graph& graph, NodeId id) {
  if (ir::IsLibraryCall(graph[id].op)) return LibraryReads(graph, id);
  absl::InlinedVector<NodeId, 3> reads;
  const Node& node = graph[id];
  for (int i = 0; i < std::ssize(node.operands); ++i) {
    if (node.op == Op::kLoop ? !IsPassedByValue(graph, node, i)
                             : graph[node.operands[i]].size() > 0)
      reads.push_back(BeforeReshape(graph, node.operands[i]));
  }
  return reads;
}

bool HasPieces(const Node& node) {
  // An inlined concat evaluates every operand for every element.
  constexpr size_t kMaxInlinedConcat = 8;
  return node.op == Op::kConcat && node.operands.size() > kMaxInlinedConcat;
}

NodeId BeforeReshape(const ir::Graph& graph, NodeId id) {
  return graph[id].op == Op::kReshape ? graph[id].operands[0] : id;
}

Memory MemoryOf(const ir::Graph& graph, NodeId id) {
  const Node& node = graph[id];
  return {id,
          node.op == Op::kInput ? graph.inputs[node.attrs[0]].alignment
                                : ir::kVectorBytes,
          node.size()};
}

}  // namespace tarry::codegen
