// The record of one call of a differentiated function. Live nodes cannot serve,
// since one that is evaluated forgets its operands.

#ifndef TARRY_FRONTEND_GRAD_TAPE_H_
#define TARRY_FRONTEND_GRAD_TAPE_H_

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "frontend/access.h"
#include "frontend/transforms/ordering.h"
#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::frontend {

// The source of an array that does not depend on the arguments.
inline constexpr int kUnrecorded = -1;

// A gradient that is given, and not derived from primitives.
struct RuleCall {
  std::vector<Array> results;
  // From the results' cotangents to the operands', each of which may be empty.
  // `wanted` says which of those are used.
  std::function<std::vector<Array>(
      std::vector<Array> cotangents, const std::vector<Array>& results,
      absl::Span<const Array> operands, const std::vector<bool>& wanted)>
      rule;
  // Other ranks wait for the rule, so it runs even if no cotangent reaches it.
  bool communicates = false;
};

// An argument has no operands. A custom call has an entry for each result, of
// which the first has the operands, and the others have that one as a source.
struct TapeEntry {
  ir::Operation operation = {};
  Array result;
  absl::InlinedVector<Array, 2> operands = {};
  absl::InlinedVector<int, 2> sources = {};  // The operands' entries.
  std::shared_ptr<const RuleCall> call = nullptr;
  bool must_run = false;  // The call communicates, and was not merely traced.
};

// Sources come before their users, and the arguments are first.
struct Tape {
  std::vector<TapeEntry> entries;
  int arguments = 0;
  std::vector<int> results;
  // An argument, and the entry of its values in f64, which has no operands
  // either.
  std::vector<std::pair<int, int>> twins;
};

// While one lives, it records every node that is made from the arguments, on
// any thread. Each of several nested ones keeps its own tape, on which the
// others' backward passes are ordinary operations.
class Recorder {
 public:
  // Replaces each argument with a node of its own, so that it differs from the
  // same array captured or passed twice.
  explicit Recorder(std::vector<Array>& arguments);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  Tape Finish(absl::Span<const Array> results) &&;

  // These need the lock on tapes.
  bool Has(absl::Span<const Array> arrays) const;
  void Append(TapeEntry entry);

  // The trace in which it began, if any.
  const Ordering* const ordering = Ordering::Current();

  // For RecordWidened.
  std::optional<Array> Widened(std::string_view op, const Array& x,
                               bool strict);

 private:
  int Find(const Array& x) const;

  void Stop();

  std::vector<Array> given_;                 // The arguments as they came.
  absl::flat_hash_map<int, Array> widened_;  // By entry.
  Tape tape_;
  absl::flat_hash_map<const runtime::Node*, int> positions_;
};

// New nodes with the values of the call's results, and its rule as their
// gradient.
std::vector<Array> RecordCall(RuleCall call, absl::Span<const Array> operands);

// The same, for a caller that itself tells any trace of the results.
std::vector<Array> RecordUntracedCall(RuleCall call,
                                      absl::Span<const Array> operands);

constexpr bool HasGradient(DType dtype) {
  return ir::IsFloat(dtype) || ir::IsComplex(dtype);
}

inline bool IsNothing(const Array& x) {
  return detail::Access::NodeOf(x) == nullptr;
}

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_TAPE_H_
