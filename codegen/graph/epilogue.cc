#include "codegen/graph/epilogue.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/graph/gelu.h"
#include "codegen/library/call.h"
#include "ir/library.h"

namespace tarry::codegen {
namespace {

using ir::Activation;
using ir::Node;
using ir::NodeId;
using ir::Op;

// A library node with the epilogue that reaches as far as `end`.
struct Chain {
  NodeId start = 0;
  NodeId end = 0;
  std::optional<NodeId> scale = {};
  std::optional<NodeId> residual = {};
  std::optional<NodeId> bias = {};
  Activation activation = Activation::kNone;
};

class Folder {
 public:
  Folder(const Uses& uses, const Target& target,
         absl::Span<const ir::Operation> declined)
      : uses_(uses),
        graph_(uses.graph),
        cuda_(target.kind == Target::kCuda),
        declined_(declined),
        claimed_(graph_.size()) {}

  ir::Graph Run() && {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (TakesEpilogue(graph_[id])) Fold(id);
    }
    std::vector<NodeId> mapped;
    return ir::Rewrite(graph_, [&](ir::Graph& out, NodeId id, Node node) {
      if (const auto it = calls_.find(id); it != calls_.end()) {
        Node& call = it->second;
        for (NodeId& operand : call.operands) operand = mapped[operand];
        node = {{Op::kReshape, node.dtype, Math::standard, node.shape},
                {out.Append(call)}};
      }
      return mapped.emplace_back(out.Append(std::move(node)));
    });
  }

 private:
  // BLAS has no epilogue, and a fused kernel after it does as well. cuDNN's are
  // for tensor cores.
  bool TakesEpilogue(const Node& node) const {
    if (node.math == Math::strict) return false;
    if (node.op == Op::kMatmul)
      return cuda_ && node.dtype != i32 && !IsComplexProduct(node);
    if (node.op != Op::kConvolution) return false;
    return ir::Convolution::Of(node).gives == ir::Convolution::kOutput &&
           (!cuda_ || ir::IsHalf(node.dtype) ||
            (node.dtype == f32 && node.math == Math::fast));
  }

  // That of its factors. A product of halves that gives f32 takes an epilogue
  // only as far as a half again, or else only a residual of f32.
  DType TypeOf(const Chain& chain) const {
    if (chain.residual) return graph_[*chain.residual].dtype;
    return graph_[graph_[chain.start].operands[0]].dtype;
  }

  // Takes the longest chain that ends in the dtype that it began with.
  void Fold(NodeId start) {
    std::optional<NodeId> end;
    Node best;
    Chain chain = {start, start};
    std::vector<NodeId> way;
    while (Extend(chain)) {
      way.push_back(chain.end);
      Node call = CallFor(chain);
      if (graph_[chain.end].dtype == call.dtype &&
          (call.attrs[0] != 0 || call.dtype != graph_[start].dtype) &&
          Pays(chain) &&
          std::ranges::count(declined_, ir::Operation(call)) == 0) {
        end = chain.end;
        best = std::move(call);
      }
    }
    if (!end) return;
    for (NodeId id : way) claimed_[id] = claimed_[id] || id <= *end;
    calls_[*end] = std::move(best);
  }

  Node CallFor(const Chain& chain) const {
    Node call = graph_[chain.start];
    call.dtype = TypeOf(chain);
    call.attrs.resize(std::max<size_t>(call.attrs.size(), 1));
    call.attrs[0] =
        ir::Epilogue{chain.scale.has_value(), chain.residual.has_value(),
                     chain.bias.has_value(), chain.activation}
            .ToAttr();
    for (const auto& part : {chain.scale, chain.residual, chain.bias}) {
      if (part) call.operands.push_back(*part);
    }
    return call;
  }

  // An epilogue narrows cuDNN's choice of kernels, so it must save a pass.
  bool Pays(const Chain& chain) const {
    return !cuda_ || graph_[chain.start].op == Op::kMatmul ||
           uses_.is_output[chain.end] ||
           std::ranges::any_of(uses_.users[chain.end], [&](NodeId user) {
             return ir::IsLibraryCall(graph_[user].op) ||
                    AddsLaterCall(graph_[user], chain.start);
           });
  }

  // Whether `sum` adds the result of a call after `start`, with or without its
  // bias. That call can then take the other operand as its residual.
  bool AddsLaterCall(const Node& sum, NodeId start) const {
    const auto adds = [&](const Node& node, auto matches) {
      return node.op == Op::kAdd && std::ranges::any_of(node.operands, matches);
    };
    const auto is_later_call = [&](NodeId id) {
      return id > start && TakesEpilogue(graph_[id]);
    };
    return adds(sum, [&](NodeId id) {
      return is_later_call(id) || adds(graph_[id], is_later_call);
    });
  }

  bool Extend(Chain& chain) const {
    const Node& start = graph_[chain.start];
    const auto& users = uses_.users[chain.end];
    if (uses_.is_output[chain.end] ||
        TypeOf(chain) != TypeOf({chain.start, chain.start}))
      return false;
    if (users.size() != 1) return ExtendByGelu(chain);
    const Node& next = graph_[users[0]];
    if (claimed_[users[0]] || next.size() != start.size() ||
        next.math == Math::strict) {
      return false;
    }
    const NodeId other =
        next.operands[0] == chain.end ? next.operands.back() : next.operands[0];
    chain.end = users[0];
    if (next.op == Op::kReshape) return true;
    if (next.op == Op::kCast) {
      return next.dtype == TypeOf(chain) ||
             next.dtype == ir::ComputeType(TypeOf(chain));
    }
    if (chain.activation != Activation::kNone) return false;
    if (next.op == Op::kMaximum && uses_.Value(other) == 0) {
      chain.activation = Activation::kRelu;
      return true;
    }
    if (next.op == Op::kMultiply && start.op == Op::kMatmul &&
        graph_[other].op == Op::kScalar && !chain.scale && !chain.bias &&
        !chain.residual) {
      chain.scale = other;
      return true;
    }
    return next.op == Op::kAdd && ExtendByAddend(chain, other);
  }

  bool ExtendByAddend(Chain& chain, NodeId id) const {
    const Node& start = graph_[chain.start];
    if (graph_[id].op == Op::kCast && graph_[id].dtype != TypeOf(chain) &&
        graph_[graph_[id].operands[0]].shape == graph_[id].shape) {
      id = graph_[id].operands[0];
    }
    const Node& addend = graph_[id];
    if (addend.dtype == start.dtype && start.dtype != TypeOf(chain) &&
        !chain.scale && !chain.bias && !chain.residual &&
        addend.size() == start.size() && IsStored(id)) {
      chain.residual = id;
      return true;
    }
    if (addend.dtype != TypeOf(chain) || addend.rank() == 0) return false;
    const int64_t columns = start.shape.back();
    if (!chain.bias && addend.size() == columns &&
        addend.shape.back() == columns) {
      chain.bias = id;
      return true;
    }
    if (chain.residual || addend.size() != start.size() || !IsStored(id)) {
      return false;
    }
    chain.residual = id;
    return true;
  }

  // Whether the node is likely to be in memory anyway.
  bool IsStored(NodeId id) const {
    if (graph_[id].op == Op::kReshape && !calls_.contains(id) &&
        uses_.users[id].size() == 1) {
      id = graph_[id].operands[0];
    }
    const Op op = graph_[id].op;
    return op == Op::kInput || op == Op::kResult || ir::IsLibraryCall(op) ||
           calls_.contains(id) ||
           (op != Op::kView && op != Op::kConstant &&
            uses_.users[id].size() > 1);
  }

  // cuBLASLt's tanh is approximate: within the bound of a half type's only.
  bool ExtendByGelu(Chain& chain) const {
    if (graph_[chain.start].op != Op::kMatmul ||
        chain.activation != Activation::kNone) {
      return false;
    }
    const std::optional<Gelu> gelu = MatchGelu(uses_, chain.end);
    if (!gelu) return false;
    const Node& tanh = graph_[gelu->tanh];
    chain.end = gelu->result;
    chain.activation = Activation::kTanhGelu;
    return ir::IsHalf(tanh.dtype) ||
           (tanh.dtype == f32 && tanh.math == Math::fast);
  }

  const Uses& uses_;
  const ir::Graph& graph_;
  const bool cuda_;
  const absl::Span<const ir::Operation> declined_;
  std::vector<bool> claimed_;
  std::map<NodeId, Node> calls_;  // By the node that each stands for.
};

}  // namespace

ir::Graph FoldEpilogues(const Uses& uses, const Target& target,
                        absl::Span<const ir::Operation> declined) {
  return Folder(uses, target, declined).Run();
}

}  // namespace tarry::codegen
