// RepeatingCall, declared in codegen/fusion/loops/body.h.

#include <algorithm>
#include <memory>
#include <utility>

#include "codegen/fusion/loops/body.h"
#include "codegen/fusion/loops/place.h"
#include "codegen/fusion/roots.h"
#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

using ir::NodeId;

bool ChecksIndices(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const ir::Node& node) {
    return node.op == Op::kGather || node.op == Op::kScatter ||
           node.op == Op::kCollective ||
           (node.op == Op::kLoop && ChecksIndices(ir::Region::Of(node).body));
  });
}

class CallMaker {
 public:
  explicit CallMaker(const LoopBody& body)
      : body_(body),
        region_(body.region),
        step_(loop_->step),
        inputs_(body.graph.inputs.size(), -1) {}

  LibraryCall Run() && {
    loop_->reverse = region_.reverse;
    if (ChecksIndices(body_.graph)) call_.index_flag = body_.loop.index_flag();
    loop_->count_in_memory = Pass(0);
    inputs_[0] = step_.Add({.dtype = i64});
    step_.inputs[0].alignment = sizeof(int64_t);
    AddCarries();
    for (int i = 1; i < std::ssize(inputs_); ++i) {
      if (inputs_[i] < 0) inputs_[i] = Unchanging(i);
    }
    AddBody();
    for (size_t k = 0; k < body_.needed.size(); ++k) {
      const NodeId id = body_.stored[body_.needed[k]];
      call_.arrays.push_back(
          id < 0 ? Stored(body_.graph[body_.graph.outputs[k]], body_.id)
                 : Stored(body_.outer[id], id));
    }
    call_.results = body_.needed.size();
    call_.loop = loop_;
    return std::move(call_);
  }

 private:
  ir::Operation TypeOf(int input) const {
    const ir::Node& node = body_.graph[body_.graph.inputs[input].node];
    return {.dtype = node.dtype, .shape = node.shape};
  }

  // Returns whether it is in memory.
  bool Pass(int input) {
    const NodeId id = body_.loop.operands[input];
    if (IsPassedByValue(body_.outer, body_.loop, input)) {
      call_.scalars.push_back(static_cast<int32_t>(body_.outer[id].attrs[0]));
      return false;
    }
    call_.arrays.push_back(
        Stored(body_.outer[id], BeforeReshape(body_.outer, id)));
    return true;
  }

  void AddCarries() {
    for (size_t k = 0; k < body_.needed.size(); ++k) {
      const int result = body_.needed[k];
      if (result < region_.carries) {
        Pass(1 + result);
        inputs_[1 + result] = step_.Add(TypeOf(1 + result));
        ++loop_->started;
      } else {
        const ir::Node& stack = body_.outer[body_.stored[result]];
        step_.Add({.dtype = stack.dtype, .shape = stack.shape});
      }
      step_.inputs.back().donatable = true;
      step_.inputs.back().successor = static_cast<int32_t>(k);
    }
  }

  NodeId Unchanging(int input) {
    const NodeId id = body_.loop.operands[input];
    ir::Operation type = TypeOf(input);
    if (input <= region_.carries || body_.outer[id].size() == 0)
      return step_.Add(
          {Op::kConstant, type.dtype, Math::standard, type.shape, {0}});
    if (!Pass(input)) return step_.Add({Op::kScalar, type.dtype});
    const NodeId whole =
        step_.Add({.dtype = type.dtype, .shape = body_.outer[id].shape});
    step_.inputs.back().alignment =
        MemoryOf(body_.outer, BeforeReshape(body_.outer, id)).alignment;
    type.op = Op::kGather;
    return input >= region_.first_invariant()
               ? whole
               : step_.Add(std::move(type), {whole, inputs_[0]});
  }

  void AddBody() {
    std::vector<NodeId> mapped;
    for (ir::Node node : body_.graph.nodes) {
      for (NodeId& operand : node.operands) operand = mapped[operand];
      mapped.push_back(node.op == Op::kInput ? inputs_[node.attrs[0]]
                                             : step_.Append(std::move(node)));
    }
    for (const NodeId id : body_.graph.outputs)
      step_.outputs.push_back(mapped[id]);
    for (size_t k = loop_->started; k < body_.needed.size(); ++k) {
      const NodeId stack = step_.inputs[1 + k].node;
      step_.outputs[k] = step_.Add({Op::kScatter,
                                    step_[stack].dtype,
                                    Math::standard,
                                    step_[stack].shape,
                                    {ir::kReplace}},
                                   {stack, step_.outputs[k], inputs_[0]});
    }
    if (!region_.stops) return;
    const NodeId flags = step_.Add({Op::kReshape,
                                    bool_,
                                    Math::standard,
                                    {step_[step_.outputs.back()].size()}},
                                   {step_.outputs.back()});
    step_.outputs.back() =
        step_.Add({Op::kReduce,
                   bool_,
                   Math::standard,
                   {1},
                   {static_cast<int64_t>(Combiner::kMax), 1}},
                  {flags});
  }

  const LoopBody& body_;
  const ir::Region& region_;
  const std::shared_ptr<RepeatedPlan> loop_ = std::make_shared<RepeatedPlan>();
  ir::Graph& step_;
  std::vector<NodeId> inputs_;  // In the step, for each of the body's.
  LibraryCall call_ = {.operation = body_.loop, .library = "repeated"};
};

}  // namespace

LibraryCall RepeatingCall(const LoopBody& body) {
  return CallMaker(body).Run();
}

}  // namespace tarry::codegen
