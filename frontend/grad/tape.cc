#include "frontend/grad/tape.h"

#include <algorithm>
#include <utility>

#include "frontend/grad/record.h"
#include "frontend/grad/rules.h"
#include "frontend/ops/build.h"

namespace tarry::frontend {
namespace {

thread_local Recorder* innermost = nullptr;

ir::Operation IdentityOf(const Array& x) {
  return {.op = ir::Op::kReshape,
          .dtype = x.dtype(),
          .math = math_mode(),
          .shape = CopyShape(ShapeOf(x))};
}

}  // namespace

Recorder::Recorder(std::vector<Array>& arguments) : outer_(innermost) {
  for (Array& x : arguments) {
    x = Make("grad", IdentityOf(x), {&x, 1});
    Append({.result = x});
  }
  tape_.arguments = static_cast<int>(arguments.size());
  innermost = this;
}

Recorder::~Recorder() { innermost = outer_; }

Tape Recorder::Finish(absl::Span<const Array> results) && {
  for (const Array& y : results) tape_.results.push_back(Find(y));
  positions_.clear();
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
}

bool IsRecording() { return innermost != nullptr; }

bool IsRecorded(absl::Span<const Array> arrays) {
  for (const Recorder* r = innermost; r != nullptr; r = r->outer()) {
    if (r->Has(arrays)) return true;
  }
  return false;
}

void Record(const ir::Operation& operation, absl::Span<const Array> operands,
            const Array& result) {
  if (!HasGradient(operation.dtype) || RuleOf(operation.op) == nullptr) return;
  for (Recorder* r = innermost; r != nullptr; r = r->outer()) {
    if (!r->Has(operands)) continue;
    r->Append({operation, result, {operands.begin(), operands.end()}});
  }
}

Array Alias(const Array& x) {
  return Wrap(runtime::MakeNode(IdentityOf(x), {&NodeOf(x)}, DeviceOf(x)));
}

std::vector<Array> RecordCall(RuleCall call, absl::Span<const Array> operands) {
  for (Array& y : call.results) y = Alias(y);
  const auto shared = std::make_shared<const RuleCall>(std::move(call));
  const std::vector<Array>& results = shared->results;
  for (Recorder* r = innermost; r != nullptr; r = r->outer()) {
    if (!r->Has(operands)) continue;
    for (const Array& y : results) {
      const auto from = &y == results.data()
                            ? operands
                            : absl::MakeConstSpan(results).first(1);
      r->Append({IdentityOf(y), y, {from.begin(), from.end()}, {}, shared});
    }
  }
  return results;
}

Array WithGradientOf(const Array& result, ir::Op primitive,
                     absl::Span<const Array> operands) {
  if (!IsRecorded(operands)) return result;
  ir::Operation operation = IdentityOf(result);
  operation.op = primitive;
  Array alias = Alias(result);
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
