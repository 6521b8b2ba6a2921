// A default dtype never rounds an f64 result.
//
// An array is *defaulted* if it is f32 or c64 and the program stated that for
// nothing that it comes from, as with `arange(n) * 0.1`. When one meets f64:
//   - if it is known to be exact, it is converted;
//   - if it comes only from host numbers and lists, it is built again in f64;
//   - otherwise that is an error, since keeping its operands would hold memory.
// What is known lies in a note on the node, which evaluation does not change.

#ifndef TARRY_FRONTEND_OPS_DEFAULT_FLOAT_H_
#define TARRY_FRONTEND_OPS_DEFAULT_FLOAT_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "frontend/access.h"
#include "tarry/array.h"

namespace tarry::frontend {

constexpr bool IsSingle(DType dtype) { return dtype == f32 || dtype == c64; }
constexpr bool IsDouble(DType dtype) { return dtype == f64 || dtype == c128; }
constexpr DType Doubled(DType dtype) {
  return dtype == f32 ? f64 : dtype == c64 ? c128 : dtype;
}

inline bool IsDefaulted(const runtime::Node& node) {
  return node.note() != nullptr && IsSingle(node.operation().dtype);
}
inline bool IsDefaulted(const Array& x) { return IsDefaulted(NodeOf(x)); }

// `x`, no longer defaulted.
Array Stated(Array x);

// `x`, stated if `model` is a float whose type was.
Array Like(const Array& model, Array x);

// An array of f32 or c64 in f64 or c128, with exactly the values that it has.
Array Converted(std::string_view op, const Array& x);

// A defaulted array in f64 or c128. Where its values were lost, `strict` throws
// DTypeError, and otherwise it is converted as it is.
Array Widen(std::string_view op, const Array& x, bool strict);

// A statistic of `x`, in `dtype`. One of long integers keeps its f64
// value, so that it can be compared with them and taken from them.
Array RoundStatistic(const Array& x, const Array& statistic, DType dtype);
// Whether `x` is defaulted, and comes from a value that is kept in f64.
bool HasWideValue(const Array& x);

// What is to be assigned `value`: `target`, or that widened.
Array MakeRoomFor(std::string_view op, const Array& target,
                  const Operand& value);

// Counts this thread's meetings of f32 with f64. A trace with none serves
// defaulted arguments and others alike.
int64_t& Meetings();

// These are for a node that no other thread can see yet.
void NoteOperation(runtime::Node& node,
                   absl::Span<runtime::Node* const> operands);
void NoteNumber(runtime::Node& node, double number);
// `values` are the node's elements: in f64 or c128 if it is defaulted.
void NoteList(runtime::Node& node, std::vector<char> values);
// `wide` has its values in f64 or c128.
void NoteStandsFor(runtime::Node& node, const Array& wide);

// An integer with no axes, from which a defaulted array can be built again as
// from a host number.
Array AsCounter(const Array& x);

// All that a trace may assume of an argument or a result.
enum class Fidelity : uint8_t { kStated, kExact, kRebuildable, kRounded };
Fidelity FidelityOf(const runtime::Node& node);
// Not for kRebuildable.
void NoteFidelity(runtime::Node& node, Fidelity fidelity);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_DEFAULT_FLOAT_H_
