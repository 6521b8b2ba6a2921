#include "frontend/transforms/batch.h"

#include <algorithm>
#include <utility>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/default_float.h"
#include "frontend/transforms/loop.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::frontend {
namespace {

using Instruction = Procedure::Instruction;

constexpr std::string_view kOp = "vmap";

Arrays AllMapped(const BatchedArrays& arrays, int64_t size) {
  Arrays mapped;
  for (const Batched& x : arrays) mapped.push_back(Mapped(x, size));
  return mapped;
}

BatchedArrays Marked(const Arrays& arrays, bool mapped) {
  BatchedArrays marked;
  for (const Array& x : arrays) marked.push_back({x, mapped});
  return marked;
}

// With unit axes after its own, to broadcast over `x`.
Array Leading(const Array& items, const Array& x) {
  ir::Shape shape = CopyShape(ShapeOf(items));
  shape.resize(x.ndim(), 1);
  return Reshape(kOp, items, shape);
}

decltype(RuleCall::rule) MappedRule(const Instruction& instruction,
                                    const BatchedArrays& values_and_operands,
                                    int64_t size) {
  const size_t count = instruction.results.size();
  std::vector<bool> mapped(2 * count, true);
  for (const Batched& x : absl::MakeSpan(values_and_operands).subspan(count))
    mapped.push_back(x.mapped);
  return
      [rule = instruction.rule, size, count, mapped](
          const Arrays& cotangents, const Arrays& results,
          absl::Span<const Array> operands, const std::vector<bool>& wanted) {
        BatchedArrays inputs;
        Arrays like;
        for (const Array& x : Joined({cotangents, results, operands})) {
          inputs.push_back({x, mapped[like.size()]});
          like.push_back(inputs.back().mapped ? StandInForPart(x) : x);
        }
        const auto [procedure, captured] = Trace(
            kOp,
            [&](const Arrays& given) {
              Arrays shares =
                  rule(Sublist(given, 0, count), Sublist(given, count, count),
                       Sublist(given, 2 * count), wanted);
              for (size_t i = 0; i < shares.size(); ++i) {
                if (IsNothing(shares[i]) || !wanted[i])
                  shares[i] = zeros_like(given[2 * count + i]);
              }
              return shares;
            },
            like);
        for (const Array& x : captured) inputs.push_back({x});
        Arrays shares = AllMapped(RunBatched(*procedure, inputs, size), size);
        for (size_t i = 0; i < shares.size(); ++i) {
          if (!mapped[2 * count + i])
            shares[i] = wanted[i] ? sum(shares[i], 0) : Array();
        }
        return shares;
      };
}

// Which of a loop's inputs and outputs are mapped, given its operands.
class MappedLoop {
 public:
  MappedLoop(const LoopSpec& spec, const BatchedArrays& operands, int64_t size,
             const Array& live)
      : spec_(spec), operands_(operands), size_(size), live_(live) {
    for (const Batched& x : operands) inputs_.push_back(x.mapped);
    inputs_[0] = false;
    for (bool changed = true; changed;) {
      changed = false;
      FindOutputs();
      ragged_ = operands[0].mapped || (spec.stops && outputs_.back());
      for (int i = 0; i < spec.carries; ++i) {
        if (inputs_[1 + i] || !(ragged_ || outputs_[i])) continue;
        inputs_[1 + i] = changed = true;
      }
    }
    for (int i = 0; i < spec.carries; ++i) outputs_[i] = inputs_[1 + i];
  }

  BatchedArrays Run() const {
    LoopForm form = spec_;
    form.numbers_draws = false;
    const Array& count = operands_[0].array;
    // Items that stop do so by their own counts too.
    Arrays operands = {
        !operands_[0].mapped ? count
        : spec_.stops
            ? Count(INT64_MAX, DeviceOf(count))
            : max(concat({count, Constant(0, i64, {1}, DeviceOf(count))}))};
    for (int i = 1; i <= spec_.carries; ++i)
      operands.push_back(inputs_[i] ? Mapped(operands_[i], size_)
                                    : operands_[i].array);
    if (tracks_items()) {
      operands.push_back(Constant(1, bool_, {size_}, DeviceOf(count)));
      ++form.carries;
    }
    for (int i = 1 + spec_.carries; i <= spec_.carries + spec_.sliced; ++i) {
      operands.push_back(inputs_[i] ? swapaxes(operands_[i].array, 0, 1)
                                    : operands_[i].array);
    }
    Arrays results = Loop(kOp, form, operands, [this](Arrays arguments) {
      return Step(std::move(arguments));
    });
    if (tracks_items()) results.erase(results.begin() + spec_.carries);
    BatchedArrays marked;
    for (int i = 0; i < std::ssize(results); ++i) {
      marked.push_back({i >= spec_.carries && outputs_[i]
                            ? swapaxes(results[i], 0, 1)
                            : results[i],
                        outputs_[i]});
    }
    return marked;
  }

 private:
  // Whether a carry says which items have stopped. A body that stops its own
  // items leaves them as they are.
  bool tracks_items() const {
    return ragged_ && spec_.stops &&
           spec_.body->types[spec_.body->outputs.back()].rank() == 0;
  }

  void FindOutputs() {
    const Procedure& body = *spec_.body;
    std::vector<bool> mapped(body.types.size());
    for (size_t i = 0; i < inputs_.size(); ++i)
      mapped[body.inputs[i]] = inputs_[i];
    for (const Instruction& instruction : body.instructions) {
      const bool any = std::ranges::any_of(
          instruction.operands, [&](int slot) { return mapped[slot]; });
      for (const int slot : instruction.results) mapped[slot] = any;
    }
    outputs_.clear();
    for (const int slot : body.outputs) outputs_.push_back(mapped[slot]);
  }

  Arrays Step(Arrays arguments) const {
    const Array position = arguments[0];
    const Array& count = operands_[0].array;
    Array live;
    if (tracks_items()) {
      live = arguments[1 + spec_.carries];
      arguments.erase(arguments.begin() + 1 + spec_.carries);
    }
    if (operands_[0].mapped)
      live = tracks_items() ? live & (position < count) : position < count;
    BatchedArrays inputs = operands_;
    for (size_t i = 0; i < arguments.size(); ++i)
      inputs[i] = {arguments[i], inputs_[i]};
    const BatchedArrays outputs = RunBatched(*spec_.body, inputs, size_,
                                             IsNothing(live)    ? live_
                                             : IsNothing(live_) ? live
                                                                : live & live_);
    Arrays results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const bool is_flag = spec_.stops && i + 1 == outputs.size();
      Array y = outputs_[i] || (is_flag && ragged_) ? Mapped(outputs[i], size_)
                                                    : outputs[i].array;
      if (!IsNothing(live) && std::cmp_less(i, spec_.carries))
        y = where(Leading(live, y), y, arguments[1 + i]);
      if (!IsNothing(live) && is_flag) y = Leading(live, y) & y;
      results.push_back(y);
    }
    if (tracks_items()) results.push_back(results.back());
    return results;
  }

  const LoopSpec& spec_;
  const BatchedArrays& operands_;
  const int64_t size_;
  const Array& live_;
  std::vector<bool> inputs_;
  std::vector<bool> outputs_;
  bool ragged_ = false;  // Items take different numbers of steps.
};

BatchedArrays RunOne(const Instruction& instruction, BatchedArrays operands,
                     int64_t size, const Array& live, runtime::Device& device) {
  const ir::Op op = instruction.operation.op;
  if (!IsNothing(live) && instruction.kind == Instruction::kLoop &&
      (instruction.loop->stops || operands[0].mapped)) {
    if (std::ranges::any_of(operands, &Batched::mapped))
      operands[0] = {where(live, operands[0].array, 0), true};
  } else if (!IsNothing(live) && instruction.kind == Instruction::kOperation &&
             (op == ir::Op::kGather || op == ir::Op::kScatter)) {
    for (Batched& index :
         absl::MakeSpan(operands).subspan(op == ir::Op::kGather ? 1 : 2)) {
      if (index.mapped)
        index.array = where(Leading(live, index.array), index.array, 0);
    }
  }
  Arrays plain;
  for (const Batched& x : operands) plain.push_back(x.array);
  if (std::ranges::none_of(operands, &Batched::mapped))
    return Marked(Run(instruction, plain, device), false);
  const Scope scope{instruction.operation.math};
  switch (instruction.kind) {
    case Instruction::kOperation:
      return Marked(BatchOperation(instruction.operation, operands, size),
                    true);
    case Instruction::kLoop:
      return MappedLoop(*instruction.loop, operands, size, live).Run();
    case Instruction::kCollective:
      // Each kind treats all axes but the first alike.
      return Marked(
          {moveaxis(Run(instruction, {moveaxis(plain[0], 0, -1)}, device)[0],
                    -1, 0)},
          true);
    case Instruction::kRule: {
      Instruction mapped = instruction;
      mapped.rule = MappedRule(instruction, operands, size);
      for (size_t i = 0; i < instruction.results.size(); ++i)
        plain[i] = Mapped(operands[i], size);
      return Marked(Run(mapped, plain, device), true);
    }
    default:
      plain[0] = Mapped(operands[0], size);
      for (size_t i = 1; i < plain.size(); ++i) {
        if (operands[i].mapped) plain[i] = Aligned(plain[i], plain[0].ndim());
      }
      return Marked(Run(instruction, plain, device), true);
  }
}

}  // namespace

Array Mapped(const Batched& x, int64_t size) {
  if (x.mapped) return x.array;
  ir::Shape shape = CopyShape(ShapeOf(x.array));
  shape.insert(shape.begin(), size);
  return BroadcastTo(kOp, x.array, shape);
}

Array Aligned(const Array& x, int rank) {
  ir::Shape shape = CopyShape(ShapeOf(x));
  shape.insert(shape.begin() + 1, rank - x.ndim(), 1);
  return Reshape(kOp, x, shape);
}

BatchedArrays RunBatched(const Procedure& procedure,
                         const BatchedArrays& inputs, int64_t size,
                         const Array& live) {
  BatchedArrays results = Interpret<Batched>(
      procedure, inputs,
      [&](const Instruction& instruction, BatchedArrays operands) {
        return RunOne(instruction, std::move(operands), size, live,
                      *procedure.device);
      });
  for (size_t i = 0; i < results.size(); ++i) {
    if (!procedure.defaulted[i]) results[i].array = Stated(results[i].array);
  }
  return results;
}

}  // namespace tarry::frontend
