// Arguments whose type is known only at run time.

#ifndef TARRY_FRONTEND_REGISTRY_VALUE_H_
#define TARRY_FRONTEND_REGISTRY_VALUE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tarry/array.h"
#include "tarry/sparse.h"

namespace tarry::frontend {

struct None {};
class Sequence;

using Value = std::variant<None, Scalar, DType, Array, Slice, Ellipsis,
                           Sequence, std::string, sparse::Csr>;

// Limits on a nest of sequences, which keep walking and dropping one cheap.
inline constexpr int kMaxSequenceDepth = 40;
inline constexpr int64_t kMaxSequenceItems = 1'000'000;

// An immutable tuple or list.
class Sequence {
 public:
  enum Kind : uint8_t { kTuple, kList };

  // Throws ValueError past the limits above.
  Sequence(Kind kind, std::vector<Value> items, bool has_doubles = false);
  // A named tuple. `fields` is a literal with a name for each item: "low,
  // high".
  Sequence(std::string_view fields, std::vector<Value> items);

  // Null if there is none of that name.
  const Value* Field(std::string_view name) const;

  // Empty unless it is a named tuple.
  std::string_view fields() const { return fields_; }

  Kind kind() const { return kind_; }
  const std::vector<Value>& items() const { return *items_; }
  // Whether some number in it had a type of its own, f64 or c128, as NumPy's
  // do.
  bool has_doubles() const { return has_doubles_; }
  // The items at every level.
  int64_t total_items() const { return total_items_; }

 private:
  std::shared_ptr<const std::vector<Value>> items_;
  std::string_view fields_;
  int64_t total_items_ = 0;
  int depth_ = 1;
  Kind kind_;
  bool has_doubles_ = false;
};

// For messages: "the float 0.5", "an array f32[3]", "a tuple".
std::string Describe(const Value& value);

// A host number, or the value of a compiled function's number.
std::optional<Scalar> NumberIn(const Value& value);

// These throw DTypeError for a value of another kind: "expected an integer, but
// got a tuple".
[[noreturn]] void FailExpected(std::string_view expected, const Value& got);
int64_t ToInteger(const Value& value);
Scalar ToScalar(const Value& value);  // A real one.
const std::string& ToString(const Value& value);
// One integer, or a sequence of them.
std::vector<int64_t> ToIntegers(const Value& value);

// Throws ValueError if `given` is none of the choices.
int PositionOfChoice(std::string_view op, std::string_view given,
                     std::initializer_list<std::string_view> choices);

// An array, a number, or nested sequences of them with a rectangular shape.
// Numbers alone give bool, i64 or f32 by default.
Array AsArray(const Value& value, std::optional<DType> dtype = std::nullopt);

// The same, of a nest that has been flattened in row-major order.
Array FromElements(const std::vector<Operand>& elements, Shape shape,
                   std::optional<DType> given, bool has_doubles);

// Keeps alive what an Operand points to.
class HeldOperand {
 public:
  explicit HeldOperand(const Value& value);

  operator Operand() const { return scalar_ ? Operand(*scalar_) : array_; }

 private:
  std::optional<Scalar> scalar_;
  Array array_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_REGISTRY_VALUE_H_
