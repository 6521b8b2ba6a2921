#include "frontend/transforms/procedure.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "frontend/dist/collective.h"
#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/transforms/loop.h"
#include "frontend/transforms/ordering.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"

namespace tarry::frontend {
namespace {

using Instruction = Procedure::Instruction;

class Tracer;
// The innermost.
constinit thread_local Tracer* current = nullptr;

class Tracer {
 public:
  Tracer(const Arrays& arguments, TraceOptions options)
      : outer(std::exchange(current, this)), options(options) {
    procedure.device = &DeviceOf(arguments[0]);
    for (const Array& x : arguments) procedure.inputs.push_back(Add(x, true));
  }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { current = outer; }

  bool Owns(const Array& x) const {
    const auto found = slots_.find(&NodeOf(x));
    return found != slots_.end() && owned_[found->second];
  }

  int Add(const Array& x, bool owned) {
    const int slot = static_cast<int>(held_.size());
    procedure.types.push_back(
        {.dtype = x.dtype(), .shape = CopyShape(ShapeOf(x))});
    held_.push_back(x);
    owned_.push_back(owned);
    if (owned) NodeOf(x).set(runtime::Node::kTaped);
    return slots_[&NodeOf(x)] = slot;
  }

  // An array from outside is captured, unless it costs nothing to make again.
  int SlotOf(const Array& x) {
    if (const auto found = slots_.find(&NodeOf(x)); found != slots_.end())
      return found->second;
    const int slot = Add(x, false);
    const ir::Operation& operation = NodeOf(x).operation();
    if (operation.op == ir::Op::kConstant || operation.op == ir::Op::kIota) {
      procedure.instructions.push_back(
          {.operation = operation, .results = {slot}});
    } else {
      procedure.inputs.push_back(slot);
      captured.push_back(x);
    }
    return slot;
  }

  const Array& first_argument() const { return held_[0]; }

  Tracer* const outer;
  const TraceOptions options;
  Procedure procedure;
  Arrays captured;

 private:
  Arrays held_;  // So that no address comes twice.
  std::vector<bool> owned_;
  absl::flat_hash_map<const runtime::Node*, int> slots_;
};

// A loop's later steps may round what starts out exact.
Array StandIn(const Array& like, ir::ShapeSpan shape) {
  Array x = Wrap(runtime::MakePlaceholder(like.dtype(), shape, DeviceOf(like)));
  if (IsDefaulted(like)) NoteFidelity(NodeOf(x), Fidelity::kRounded);
  return x;
}

Tracer* TracerOf(absl::Span<const Array> arrays) {
  Tracer* tracer = current;
  while (tracer != nullptr && !tracer->options.takes_all &&
         std::ranges::none_of(arrays,
                              [&](const Array& x) { return tracer->Owns(x); }))
    tracer = tracer->outer;
  return tracer;
}

}  // namespace

bool Instruction::communicates() const {
  return kind == kCollective || (kind == kLoop && loop->body->communicates);
}

Arrays Joined(std::initializer_list<absl::Span<const Array>> lists) {
  Arrays all;
  for (const auto list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Arrays Sublist(const Arrays& arrays, size_t first, size_t count) {
  return Joined({absl::MakeConstSpan(arrays).subspan(first, count)});
}

Array StandInForPart(const Array& x) {
  return StandIn(x, ShapeOf(x).subspan(1));
}

bool IsTraced(absl::Span<const Array> arrays) {
  return TracerOf(arrays) != nullptr;
}

void NoteInstruction(Instruction instruction, absl::Span<const Array> operands,
                     absl::Span<const Array> results) {
  Tracer* const tracer =
      instruction.communicates() ? current : TracerOf(operands);
  if (tracer == nullptr) return;
  for (const Array& x : operands)
    instruction.operands.push_back(tracer->SlotOf(x));
  for (const Array& y : results)
    instruction.results.push_back(tracer->Add(y, true));
  tracer->procedure.instructions.push_back(std::move(instruction));
}

Array NumberedKey(Array key) {
  // No draw has this as the high half of its counter.
  constexpr int64_t kPurpose = -1;
  for (const Tracer* tracer = current; tracer != nullptr;
       tracer = tracer->outer) {
    if (!tracer->options.numbers_draws) continue;
    key = Elementwise("random", ir::Op::kPhiloxLow, u64,
                      {key, astype(tracer->first_argument(), u64),
                       Constant(kPurpose, u64, {}, DeviceOf(key))});
  }
  return key;
}

TracedFunction Trace(std::string_view op, const ArraysFunction& function,
                     const Arrays& like, TraceOptions options) {
  Arrays arguments;
  for (const Array& x : like) {
    CheckDevice(op, DeviceOf(like[0]), x);
    arguments.push_back(StandIn(x, ShapeOf(x)));
  }
  // With a tape, operations give their rules, as a later gradient will need.
  Arrays floats;
  std::ranges::copy_if(arguments, std::back_inserter(floats),
                       [](const Array& x) { return HasGradient(x.dtype()); });
  // No outer trace may take the stand-ins.
  Tracer* const outer = std::exchange(current, nullptr);
  absl::Cleanup resume = [outer] { current = outer; };
  const Recorder recorder(floats);
  std::move(resume).Invoke();
  auto next = floats.begin();
  for (Array& x : arguments) {
    if (HasGradient(x.dtype())) x = *next++;
  }
  Tracer tracer(arguments, options);
  const Ordering ordering;
  const Scope beside{arguments[0].device()};
  for (const Array& y : function(arguments)) {
    CheckDevice(op, *tracer.procedure.device, y);
    tracer.procedure.defaulted.push_back(IsDefaulted(y));
    tracer.procedure.outputs.push_back(tracer.SlotOf(asarray(y)));
  }
  tracer.procedure.communicates = ordering.chain.has_value();
  tracer.procedure.is_planned = ordering.chain && ordering.chain->is_planned;
  return {std::make_shared<const Procedure>(std::move(tracer.procedure)),
          std::move(tracer.captured)};
}

Arrays Run(const Instruction& instruction, const Arrays& operands,
           runtime::Device& device) {
  constexpr std::string_view kOp = "a traced function";
  const ir::Operation& operation = instruction.operation;
  const Scope scope{operation.math};
  switch (instruction.kind) {
    case Instruction::kAlias:
      return {stop_gradient(operands[0])};
    case Instruction::kGradientOf:
      return {WithGradientOf(operands[0], operation.op, Sublist(operands, 1))};
    case Instruction::kRule: {
      const size_t count = instruction.results.size();
      if (!IsRecorded(Sublist(operands, count)))
        return Sublist(operands, 0, count);
      return RecordCall({Sublist(operands, 0, count), instruction.rule},
                        Sublist(operands, count));
    }
    case Instruction::kCollective:
      return {MakeCollective(ir::Collective::Of(operation), operands[0])};
    case Instruction::kLoop:
      return MakeLoop(instruction.loop, operands);
    default:
      if (operands.empty())
        return {Wrap(runtime::MakeNode(operation, {}, device))};
      return ir::HasResults(operation.op)
                 ? MakeResults(kOp, operation, operands)
                 : Arrays{Make(kOp, operation, operands)};
  }
}

Arrays Run(const Procedure& procedure, absl::Span<const Array> inputs) {
  Arrays results =
      Interpret(procedure, inputs,
                [&](const Instruction& instruction, const Arrays& operands) {
                  return Run(instruction, operands, *procedure.device);
                });
  for (size_t i = 0; i < results.size(); ++i) {
    if (!procedure.defaulted[i]) results[i] = Stated(results[i]);
  }
  return results;
}

}  // namespace tarry::frontend
