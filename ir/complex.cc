#include "ir/complex.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "ir/fourier.h"
#include "ir/solver.h"

namespace tarry::ir {
namespace {

constexpr NodeId kAbsent = -1;

// A complex value is held as two parts, or interleaved, or both. Each form is
// made from the other when it is first needed.
struct Forms {
  std::array<NodeId, 2> parts = {kAbsent, kAbsent};
  NodeId whole = kAbsent;  // Interleaved; or the copy of a real node.
};

// A complex operation on interleaved values, but for its attributes.
Operation Interleaved(Operation operation) {
  operation.dtype = PartType(operation.dtype);
  operation.shape.push_back(2);
  return operation;
}

// The same for a kSolver or a kFourier, whose attributes say so.
Operation OnPairs(Operation operation) {
  const auto marked = [](auto call) {
    call.interleaved = true;
    return call.ToAttrs();
  };
  operation.dtype = PartType(operation.dtype);
  operation.attrs = operation.op == Op::kSolver
                        ? marked(Solver::Of(operation))
                        : marked(Fourier::Of(operation));
  return operation;
}

class Expander {
 public:
  explicit Expander(const Graph& graph) : in_(graph), forms_(graph.size()) {}

  Graph Run() {
    // Inputs and scalars take their positions in the order in which they come.
    for (const InputInfo& input : in_.inputs) {
      const Node& node = in_[input.node];
      const NodeId id =
          out_.Add(IsComplex(node.dtype) ? Interleaved(node) : Operation(node));
      out_.inputs.back() = input;
      out_.inputs.back().node = forms_[input.node].whole = id;
    }
    for (NodeId id : in_.scalars) forms_[id].whole = out_.Add(in_[id]);
    for (NodeId id = 0; id < in_.size(); ++id) {
      if (forms_[id].whole == kAbsent) forms_[id] = Expand(in_[id]);
    }
    for (NodeId id : in_.outputs) out_.outputs.push_back(Whole(id));
    return std::move(out_);
  }

 private:
  Forms Expand(const Node& node) {
    if (node.op == Op::kPart) {
      return {.whole = Part(node.operands[0], node.attrs[0])};
    }
    if (!IsComplex(node.dtype)) return {.whole = OnWholes(node, node)};
    if (node.op == Op::kComplex) {
      return {.parts = {Whole(node.operands[0]), Whole(node.operands[1])}};
    }
    if (HasResults(node.op)) return {.whole = OnWholes(OnPairs(node), node)};
    // These stay interleaved, so that they can be done in place, or by a
    // library.
    if (node.op == Op::kScatter || node.op == Op::kUpdate ||
        node.op == Op::kMatmul || node.op == Op::kCustom ||
        node.op == Op::kResult ||
        (node.is_view() && forms_[node.operands[0]].whole != kAbsent)) {
      Operation operation = Interleaved(node);
      if (node.op == Op::kMatmul) operation.attrs = {0, 1};
      if (node.op == Op::kUpdate || node.op == Op::kView) {
        const Node& view = node.op == Op::kView ? node : in_[node.operands[1]];
        ViewMap map = ViewMap::Of(node.attrs, view.rank());
        map.axes.push_back({in_[node.operands[0]].rank(), 1});
        map.starts.push_back(0);
        operation.attrs = map.ToAttrs();
      }
      return {.whole = OnWholes(std::move(operation), node)};
    }
    return {.parts = {OnParts(node, 0), OnParts(node, 1)}};
  }

  NodeId OnWholes(Operation operation, const Node& node) {
    std::vector<NodeId> operands;
    for (NodeId id : node.operands) operands.push_back(Whole(id));
    return out_.Add(std::move(operation), operands);
  }

  NodeId OnParts(const Node& node, int64_t part) {
    std::vector<NodeId> operands;
    for (NodeId id : node.operands) {
      operands.push_back(IsComplex(in_[id].dtype) ? Part(id, part) : Whole(id));
    }
    Operation operation = node;
    operation.dtype = PartType(node.dtype);
    return out_.Add(std::move(operation), operands);
  }

  NodeId Part(NodeId id, int64_t part) {
    Forms& forms = forms_[id];
    if (forms.parts[part] != kAbsent) return forms.parts[part];
    const Node& node = in_[id];
    ViewMap map = {.starts = Shape(node.rank())};
    map.starts.push_back(part);
    for (int axis = 0; axis < node.rank(); ++axis)
      map.axes.push_back({axis, 1});
    return forms.parts[part] = out_.Add({.op = Op::kView,
                                         .dtype = PartType(node.dtype),
                                         .shape = node.shape,
                                         .attrs = map.ToAttrs()},
                                        {forms.whole});
  }

  NodeId Whole(NodeId id) {
    Forms& forms = forms_[id];
    if (forms.whole != kAbsent) return forms.whole;
    const Node& node = in_[id];
    const Operation join = Interleaved({.op = Op::kConcat,
                                        .dtype = node.dtype,
                                        .shape = node.shape,
                                        .attrs = {node.rank()}});
    Operation column = {
        .op = Op::kReshape, .dtype = join.dtype, .shape = join.shape};
    column.shape.back() = 1;
    return forms.whole = out_.Add(join, {out_.Add(column, {forms.parts[0]}),
                                         out_.Add(column, {forms.parts[1]})});
  }

  const Graph& in_;
  std::vector<Forms> forms_;
  Graph out_;
};

}  // namespace

Graph ExpandComplex(const Graph& graph) {
  const bool any = std::ranges::any_of(
      graph.nodes, [](const Node& node) { return IsComplex(node.dtype); });
  return any ? Expander(graph).Run() : graph;
}

}  // namespace tarry::ir
