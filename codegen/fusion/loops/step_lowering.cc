#include "codegen/fusion/loops/step_lowering.h"

#include <algorithm>
#include <utility>

#include "codegen/fusion/loops/place.h"
#include "codegen/fusion/roots.h"

namespace tarry::codegen {

using ir::NodeId;

std::vector<int64_t> ItemCounts(ir::ShapeSpan shape, bool leading) {
  std::vector<int64_t> counts;
  for (size_t axes = shape.size() + 1; axes-- > 0;)
    counts.push_back(
        ir::ElementCount(leading ? shape.first(axes) : shape.last(axes)));
  counts.erase(std::unique(counts.begin(), counts.end()), counts.end());
  return counts;
}

Lowered StepLowering::Run() {
  const auto intercept = [this](NodeId id,
                                Index position) -> std::optional<ValueId> {
    if (graph_[id].op != Op::kInput) return Intercept(id, position);
    return Input(static_cast<int>(graph_[id].attrs[0]), position);
  };
  return LowerElements(
      graph_, intercept, [this](Kernel& kernel, ElementLowering lower) {
        kernel_ = &kernel;
        serial_ = &kernel.serial.emplace(
            SerialAxis{.items = items_, .reverse = body_.region.reverse});
        lower_ = &lower;
        Write();
        lower_ = nullptr;
      });
}

Index StepLowering::Begin() {
  kernel_->rows = {pool().NewVar(std::max<int64_t>(items_, 2))};
  return pool().Var(kernel_->rows[0]);
}

ir::Indices StepLowering::Elements(const Share& share) {
  if (share.width > kMostWidth || std::ssize(serial_->carries) > kMostCarried)
    throw Refused{"an item has too much to carry"};
  ir::Indices elements;
  for (int64_t i = 0; i < share.width; ++i)
    elements.push_back(pool().Constant(i));
  return elements;
}

ValueId StepLowering::ReadCarry(int input, Index position) {
  const Index element = ElementAt(ShareOfInput(input), position);
  if (!pool().IsConstant(element)) throw Refused{kCoupled};
  return Carried(input, element);
}

Share StepLowering::ShareOf(NodeId id) const {
  const ir::Node& array = graph_[id];
  for (const bool first : {leading_, !leading_}) {
    if (items_ == 1 ||
        std::ranges::count(ItemCounts(array.shape, first), items_) == 0)
      continue;
    return {first ? Share::kItemsFirst : Share::kItemsLast,
            array.size() / items_};
  }
  return {Share::kWhole, array.size()};
}

Index StepLowering::Position(const Share& share, Index element) const {
  if (share.kind == Share::kWhole) return element;
  return share.kind == Share::kItemsFirst
             ? pool().Add(element, item_, share.width)
             : pool().Add(item_, element, items_);
}

Index StepLowering::ElementAt(const Share& share, Index position) const {
  if (share.kind == Share::kWhole) return position;
  const Index element = share.kind == Share::kItemsFirst
                            ? pool().Remainder(position, share.width)
                            : pool().Quotient(position, items_);
  if (Position(share, element) != position) throw Refused{kCoupled};
  return element;
}

ValueId StepLowering::Carried(int input, Index element) const {
  const Share share = ShareOfInput(input);
  const Index position = InStack(Position(share, element),
                                 graph_[graph_.inputs[input].node].size());
  return kernel_->Add({.kind = Value::kCarried,
                       .dtype = graph_[graph_.inputs[input].node].dtype,
                       .index = position,
                       .number = input});
}

Index StepLowering::InStack(Index position, int64_t size) const {
  return pool().Add(position, pool().Var(serial_->var), size);
}

ValueId StepLowering::Operand(int input, Index position) const {
  const NodeId id = BeforeReshape(body_.outer, body_.loop.operands[input]);
  const ir::Node& x = body_.outer[id];
  if (IsPassedByValue(body_.outer, body_.loop, input))
    return kernel_->Add(
        {.kind = Value::kScalar, .dtype = x.dtype, .number = x.attrs[0]});
  return kernel_->Add({.kind = Value::kLoad,
                       .dtype = x.dtype,
                       .index = position,
                       .memory = MemoryOf(body_.outer, id)});
}

ValueId StepLowering::Input(int input, Index position) {
  if (input >= body_.region.first_invariant()) return Operand(input, position);
  if (input >= 1 && input <= body_.region.carries)
    return ReadCarry(input, position);
  varies_ = true;
  return input == 0
             ? serial_->position
             : Operand(
                   input,
                   InStack(position, graph_[graph_.inputs[input].node].size()));
}

ValueId StepLowering::OutputElement(NodeId id, Index element) {
  const Share share = ShareOf(id);
  const ValueId value = Output(id, Position(share, element));
  if (items_ > 1 && share.kind == Share::kWhole &&
      ((*kernel_)[value].vars & kernel_->row_set()) != 0)
    throw Refused{kCoupled};
  return value;
}

void StepLowering::WriteResult(size_t output) {
  const int result = body_.needed[output];
  const NodeId id = graph_.outputs[output];
  const Share share = ShareOf(id);
  shares_ |= share.kind == Share::kWhole;
  for (const Index element : Elements(share)) {
    Store store = {.index = Position(share, element),
                   .value = OutputElement(id, element)};
    if (result < body_.region.carries) {
      const ValueId current = Carried(1 + result, element);
      const Value& next = (*kernel_)[store.value];
      selects_ |=
          next.Is(Op::kWhere) && std::ranges::count(next.operands, current) > 0;
      serial_->carries.push_back(
          {current, Operand(1 + result, store.index), store.value, result});
      store.value = current;
    } else {
      varies_ = true;
      store.index = InStack(store.index, graph_[id].size());
    }
    if (body_.stored[result] < 0) continue;
    store.memory = MemoryOf(body_.outer, body_.stored[result]);
    kernel_->stores.push_back(store);
  }
}

void StepLowering::Write() {
  serial_->var =
      pool().NewVar(std::max<int64_t>(ir::Region::LengthOf(body_.loop), 2));
  item_ = Begin();
  serial_->count = Operand(0, {});
  serial_->position = Carried(0, {});
  for (size_t output = 0; output < body_.needed.size(); ++output)
    WriteResult(output);
  if (body_.region.stops) {
    // A value that all items share cannot stop with some of them.
    const Share share = ShareOf(graph_.outputs.back());
    if (share.width != 1 || (share.kind != Share::kWhole && shares_))
      throw Refused{kCoupled};
    serial_->goes_on = OutputElement(graph_.outputs.back(), {});
  }
  serial_->may_settle = selects_ && !varies_ && !body_.region.stops;
}

Lowered LowerForThreads(const LoopBody& body, const ir::Graph& graph,
                        int64_t items, bool leading) {
  return StepLowering(body, graph, items, leading).Run();
}

}  // namespace tarry::codegen
