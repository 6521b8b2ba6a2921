#include "frontend/grad/tape.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "frontend/grad/record.h"
#include "frontend/grad/rules.h"
#include "frontend/locks.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/transforms/procedure.h"
#include "tarry/creation.h"

namespace tarry::frontend {
namespace {

constinit thread_local int recorders_of_this_thread = 0;

// Of all threads, the oldest first.
std::vector<Recorder*>& Recorders() {
  static auto* const recorders = new std::vector<Recorder*>;
  return *recorders;
}

// False only if none is on a tape. It takes no lock.
bool MayBeRecorded(absl::Span<const Array> arrays) {
  return std::ranges::any_of(arrays, [](const Array& x) {
    const runtime::Node* node = detail::Access::NodeOf(x);
    return node != nullptr && node->has(runtime::Node::kTaped);
  });
}

ir::Operation IdentityOf(const Array& x) {
  return {.op = ir::Op::kReshape,
          .dtype = x.dtype(),
          .math = math_mode(),
          .shape = CopyShape(ShapeOf(x))};
}

Array SameValues(const Array& x) {
  Array alias =
      Wrap(runtime::MakeNode(IdentityOf(x), {&NodeOf(x)}, DeviceOf(x)));
  NodeOf(alias).set_note(NodeOf(x).note());
  return alias;
}

// The entry's operation on wider operands.
Array Repeat(std::string_view op, const TapeEntry& entry,
             const std::vector<Array>& operands) {
  ir::Operation operation = entry.operation;
  const Scope scope{operation.math};
  operation.dtype = Doubled(operation.dtype);
  if (operands[0].device() != entry.result.device())
    return operands[0].to(entry.result.device());
  if (operation.op == ir::Op::kCast)
    return Cast(op, operands[0], operation.dtype);
  if (!ir::Info(operation.op).elementwise)
    return Make(op, std::move(operation), operands);
  // A complex function is one entry, though it is many nodes.
  return Elementwise(op, operation.op, operation.dtype,
                     std::vector<Operand>(operands.begin(), operands.end()));
}

}  // namespace

Recorder::Recorder(std::vector<Array>& arguments) {
  for (Array& x : arguments) {
    // A compiled function's number is what the uncompiled one would make of it.
    given_.push_back(asarray(x));
    x = Make("grad", IdentityOf(given_.back()), {&given_.back(), 1});
    Append({.result = x});
  }
  tape_.arguments = static_cast<int>(arguments.size());
  const std::lock_guard lock(GetLocks().tapes);
  Recorders().push_back(this);
  ++recorders_of_this_thread;
}

Recorder::~Recorder() { Stop(); }

void Recorder::Stop() {
  const std::lock_guard lock(GetLocks().tapes);
  recorders_of_this_thread -= static_cast<int>(std::erase(Recorders(), this));
}

Tape Recorder::Finish(absl::Span<const Array> results) && {
  Stop();
  for (const Array& y : results) tape_.results.push_back(Find(y));
  return std::move(tape_);
}

int Recorder::Find(const Array& x) const {
  const auto found = positions_.find(detail::Access::NodeOf(x));
  return found == positions_.end() ? kUnrecorded : found->second;
}

bool Recorder::Has(absl::Span<const Array> arrays) const {
  return std::ranges::any_of(
      arrays, [&](const Array& x) { return Find(x) != kUnrecorded; });
}

void Recorder::Append(TapeEntry entry) {
  const int position = static_cast<int>(tape_.entries.size());
  for (const Array& x : entry.operands) entry.sources.push_back(Find(x));
  const Array& result = tape_.entries.emplace_back(std::move(entry)).result;
  positions_[&NodeOf(result)] = position;
  NodeOf(result).set(runtime::Node::kTaped);
}

std::optional<Array> Recorder::Widened(std::string_view op, const Array& x,
                                       bool strict) {
  // The entries to compute again, and those that have been.
  std::map<int, TapeEntry> needed;
  absl::flat_hash_map<int, Array> wide;
  std::unique_lock lock(GetLocks().tapes);
  const int last = Find(x);
  for (std::vector<int> left = {last}; !left.empty();) {
    const int id = left.back();
    left.pop_back();
    if (const auto done = widened_.find(id); done != widened_.end()) {
      wide.insert(*done);
    } else if (const auto [it, added] =
                   needed.try_emplace(id, tape_.entries[id]);
               added) {
      const TapeEntry& entry = it->second;
      if (entry.call != nullptr) return std::nullopt;
      for (size_t i = 0; i < entry.operands.size(); ++i) {
        if (entry.sources[i] != kUnrecorded && IsDefaulted(entry.operands[i]))
          left.push_back(entry.sources[i]);
      }
    }
  }
  lock.unlock();
  for (const auto& [id, entry] : needed) {
    Array y;
    if (id < tape_.arguments) {
      const Array twin = Widen(op, given_[id], strict);
      y = Make(op, IdentityOf(twin), {&twin, 1});
    } else {
      std::vector<Array> operands(entry.operands.begin(), entry.operands.end());
      for (size_t i = 0; i < operands.size(); ++i) {
        if (!IsSingle(operands[i].dtype())) continue;
        const auto found = wide.find(entry.sources[i]);
        operands[i] = found != wide.end() ? found->second
                                          : Widen(op, operands[i], strict);
      }
      y = Repeat(op, entry, operands);
    }
    wide[id] = y;
    lock.lock();
    if (id < tape_.arguments) {
      tape_.twins.emplace_back(id, tape_.entries.size());
      Append({.result = y});
    }
    widened_.try_emplace(id, y);
    lock.unlock();
  }
  return wide[last];
}

bool IsRecording() { return recorders_of_this_thread > 0; }

bool IsRecorded(absl::Span<const Array> arrays) {
  if (!MayBeRecorded(arrays)) return false;
  const std::lock_guard lock(GetLocks().tapes);
  return std::ranges::any_of(Recorders(),
                             [&](const Recorder* r) { return r->Has(arrays); });
}

void CheckNotRecorded(std::string_view op, const Array& x) {
  if (IsRecorded({&x, 1})) {
    Fail<ValueError>(op,
                     "the array is being differentiated, and its gradient "
                     "would be lost here. "
                     "Use Tarry's functions on it, or stop_gradient to treat "
                     "it as a constant");
  }
}

void Record(const ir::Operation& operation, absl::Span<const Array> operands,
            const Array& result) {
  if (!MayBeRecorded(operands) || !HasGradient(operation.dtype) ||
      RuleOf(operation.op) == nullptr)
    return;
  const std::lock_guard lock(GetLocks().tapes);
  for (Recorder* r : Recorders()) {
    if (!r->Has(operands)) continue;
    r->Append({operation, result, {operands.begin(), operands.end()}});
  }
}

std::optional<Array> RecordWidened(std::string_view op, const Array& x,
                                   bool strict) {
  Recorder* innermost = nullptr;
  {
    const std::lock_guard lock(GetLocks().tapes);
    for (Recorder* r : Recorders()) {
      if (r->Has({&x, 1})) innermost = r;
    }
  }
  return innermost != nullptr ? innermost->Widened(op, x, strict)
                              : std::nullopt;
}

Array Alias(const Array& x) {
  Array alias = SameValues(x);
  NoteInstruction({Procedure::Instruction::kAlias}, {&x, 1}, {&alias, 1});
  return alias;
}

std::vector<Array> RecordCall(RuleCall call, absl::Span<const Array> operands) {
  const Arrays values_and_operands = Joined({call.results, operands});
  Procedure::Instruction instruction = {
      Procedure::Instruction::kRule, {.math = math_mode()}, call.rule};
  Arrays results = RecordUntracedCall(std::move(call), operands);
  NoteInstruction(std::move(instruction), values_and_operands, results);
  return results;
}

std::vector<Array> RecordUntracedCall(RuleCall call,
                                      absl::Span<const Array> operands) {
  for (Array& y : call.results) y = SameValues(y);
  const auto shared = std::make_shared<const RuleCall>(std::move(call));
  const std::vector<Array>& results = shared->results;
  const std::lock_guard lock(GetLocks().tapes);
  for (Recorder* r : Recorders()) {
    if (!r->Has(operands)) continue;
    for (const Array& y : results) {
      const auto from = &y == results.data()
                            ? operands
                            : absl::MakeConstSpan(results).first(1);
      r->Append({IdentityOf(y),
                 y,
                 {from.begin(), from.end()},
                 {},
                 shared,
                 shared->communicates && r->ordering == Ordering::Current()});
    }
  }
  return results;
}

Array WithGradientOf(const Array& result, ir::Op primitive,
                     absl::Span<const Array> operands) {
  if (!IsRecorded(operands)) return result;
  ir::Operation operation = IdentityOf(result);
  operation.op = primitive;
  Array alias = SameValues(result);
  NoteInstruction({Procedure::Instruction::kGradientOf, operation},
                  Joined({{result}, operands}), {&alias, 1});
  Record(operation, operands, alias);
  return alias;
}

Array WithGradientOf(const Array& result, absl::FunctionRef<Array()> other) {
  return IsRecorded({&result, 1})
             ? WithGradientOf(result, ir::Op::kCast, {other()})
             : result;
}

Array WithGradient(const Array& result, absl::Span<const Array> operands,
                   GradientRule rule) {
  if (!HasGradient(result.dtype()) || !IsRecorded(operands)) return result;
  auto for_each_operand = [rule = std::move(rule)](
                              const std::vector<Array>& cotangents,
                              const std::vector<Array>& results,
                              absl::Span<const Array> given,
                              const std::vector<bool>& wanted) {
    std::vector<Array> shares(given.size());
    for (int i = 0; i < std::ssize(given); ++i) {
      if (wanted[i]) shares[i] = rule(cotangents[0], results[0], given, i);
    }
    return shares;
  };
  return RecordCall({{result}, std::move(for_each_operand)}, operands)[0];
}

}  // namespace tarry::frontend
