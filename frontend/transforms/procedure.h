// A function that has been traced once, with the gradients that its operations
// were given. Loops and transforms run it again on other arrays.

#ifndef TARRY_FRONTEND_TRANSFORMS_PROCEDURE_H_
#define TARRY_FRONTEND_TRANSFORMS_PROCEDURE_H_

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "frontend/grad/tape.h"
#include "ir/graph.h"
#include "tarry/grad.h"

namespace tarry::frontend {

using detail::Arrays;
using detail::ArraysFunction;

struct LoopSpec;

// Its values are numbered slots.
struct Procedure {
  struct Instruction {
    enum Kind : uint8_t {
      kOperation,  // `operation`, which may have several results, or no
                   // operands.
      kAlias,      // The operand, with no gradient.
      // The first operand, with the gradient of `operation` of the others.
      kGradientOf,
      kRule,  // The first operands, with the gradient `rule` by the others.
      kLoop,
      kCollective,  // `operation`, without its tokens.
    };

    Kind kind = kOperation;
    ir::Operation operation = {};
    decltype(RuleCall::rule) rule = nullptr;
    std::shared_ptr<const LoopSpec> loop = nullptr;
    std::vector<int> operands = {};
    std::vector<int> results = {};

    bool communicates() const;
  };

  std::vector<ir::Operation> types;  // Of each slot.
  std::vector<int>
      inputs;  // The arguments, and then what the function captured.
  std::vector<Instruction> instructions;
  std::vector<int> outputs;
  std::vector<bool>
      defaulted;  // For each output; see frontend/ops/default_float.h.
  runtime::Device* device = nullptr;
  bool communicates = false;
  bool is_planned = false;  // As in frontend/transforms/ordering.h.
};

struct TracedFunction {
  std::shared_ptr<const Procedure> procedure;
  Arrays captured;
};

struct TraceOptions {
  // The first argument is an i64 with no axes, and each of its values gives
  // other random draws.
  bool numbers_draws = false;
  // What is computed from captured arrays alone is part of the procedure too.
  bool takes_all = false;
};

// Calls `function` on stand-ins for arrays like `like`.
TracedFunction Trace(std::string_view op, const ArraysFunction& function,
                     const Arrays& like, TraceOptions options = {});

// A stand-in for one of the parts along the first axis.
Array StandInForPart(const Array& x);

Arrays Run(const Procedure& procedure, absl::Span<const Array> inputs);
Arrays Run(const Procedure::Instruction& instruction, const Arrays& operands,
           runtime::Device& device);

// The outputs, where `run(instruction, operands)` gives each one's results.
template <typename Value, typename RunOne>
std::vector<Value> Interpret(const Procedure& procedure,
                             absl::Span<const Value> inputs, RunOne run) {
  std::vector<Value> slots(procedure.types.size());
  const auto read = [&](const std::vector<int>& list) {
    std::vector<Value> values;
    values.reserve(list.size());
    for (const int slot : list) values.push_back(slots[slot]);
    return values;
  };
  for (size_t i = 0; i < inputs.size(); ++i)
    slots[procedure.inputs[i]] = inputs[i];
  for (const Procedure::Instruction& instruction : procedure.instructions) {
    std::vector<Value> results = run(instruction, read(instruction.operands));
    for (size_t i = 0; i < results.size(); ++i)
      slots[instruction.results[i]] = std::move(results[i]);
  }
  return read(procedure.outputs);
}

// For whatever makes nodes: adds the instruction to the innermost trace of this
// thread that some operand belongs to. One that communicates belongs to the
// very innermost, so that it runs whenever that does.
bool IsTraced(absl::Span<const Array> arrays);
void NoteInstruction(Procedure::Instruction instruction,
                     absl::Span<const Array> operands,
                     absl::Span<const Array> results);

// A draw's u64 key, made different for each step and item of the open traces.
Array NumberedKey(Array key);

Arrays Joined(std::initializer_list<absl::Span<const Array>> lists);
Arrays Sublist(const Arrays& arrays, size_t first, size_t count = SIZE_MAX);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_TRANSFORMS_PROCEDURE_H_
