#include "frontend/program/operators.h"

#include <algorithm>

#include "frontend/ops/assignment.h"
#include "frontend/ops/check.h"
#include "frontend/ops/numbers.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/selection.h"
#include "frontend/ops/weak.h"
#include "ir/check.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry::frontend {
namespace {

struct ArrayOperator {
  std::string_view symbol;
  Array (*apply)(const Operand&, const Operand&);
};

constexpr ArrayOperator kArrayOperators[] = {
    {"+", add},
    {"-", subtract},
    {"*", multiply},
    {"/", divide},
    {"//", floor_divide},
    {"%", remainder},
    {"**", pow},
    {"&", bitwise_and},
    {"|", bitwise_or},
    {"^", bitwise_xor},
    {"<<", bitwise_left_shift},
    {">>", bitwise_right_shift},
    {"==", equal},
    {"!=", not_equal},
    {"<", less},
    {"<=", less_equal},
    {">", greater},
    {">=", greater_equal},
};

Sequence Repeated(const Sequence& sequence, int64_t times) {
  std::vector<Value> items;
  // One item past the limit is enough for Sequence to refuse.
  for (; times > 0 && !sequence.items().empty() &&
         std::ssize(items) <= kMaxSequenceItems;
       --times) {
    items.insert(items.end(), sequence.items().begin(), sequence.items().end());
  }
  return Sequence(sequence.kind(), std::move(items));
}

// For operands of which neither is an array.
Value HostOperation(std::string_view op, const Value& a, const Value& b) {
  const auto* x = std::get_if<Scalar>(&a);
  const auto* y = std::get_if<Scalar>(&b);
  if (x != nullptr && y != nullptr) return NumberOperation(op, *x, *y);
  const auto* left = std::get_if<Sequence>(&a);
  const auto* right = std::get_if<Sequence>(&b);
  if (op == "+" && left != nullptr && right != nullptr) {
    std::vector<Value> items = left->items();
    items.insert(items.end(), right->items().begin(), right->items().end());
    return Sequence(left->kind(), std::move(items));
  }
  if (op == "*" && left != nullptr) return Repeated(*left, ToInteger(b));
  if (op == "*" && right != nullptr) return Repeated(*right, ToInteger(a));
  throw DTypeError(absl::StrCat("'", op, "' does not take ", Describe(a),
                                " and ", Describe(b)));
}

Index ToIndex(const Value& value) {
  if (std::holds_alternative<None>(value)) return newaxis;
  if (std::holds_alternative<Ellipsis>(value)) return ellipsis;
  if (const auto* range = std::get_if<Slice>(&value)) return *range;
  if (const auto* array = std::get_if<Array>(&value)) return *array;
  if (const auto* list = std::get_if<Sequence>(&value)) {
    return list->items().empty() ? AsArray(value, i64) : AsArray(value);
  }
  const auto* number = std::get_if<Scalar>(&value);
  if (number != nullptr && number->held_as() == bool_) return AsArray(value);
  return ToInteger(value);
}

std::vector<Index> ToIndices(const Value& index) {
  const auto* tuple = std::get_if<Sequence>(&index);
  if (tuple == nullptr || tuple->kind() != Sequence::kTuple) {
    return {ToIndex(index)};
  }
  std::vector<Index> indices;
  for (const Value& item : tuple->items()) indices.push_back(ToIndex(item));
  return indices;
}

// The numbers of a list go straight to a half type, so that they are not
// rounded to f32 first.
HeldOperand ToStored(const Array& target, const Value& value) {
  const bool direct =
      std::holds_alternative<Sequence>(value) && ir::IsNarrow(target.dtype());
  return direct ? HeldOperand(AsArray(value, target.dtype()))
                : HeldOperand(value);
}

size_t Position(const Sequence& sequence, const Value& index) {
  return Select({std::ssize(sequence.items())}, {Index(ToInteger(index))})
      .map.starts[0];
}

}  // namespace

Value ApplyUnary(std::string_view op, const Value& x) {
  if (op == "not") return Scalar(!IsTrue(x));
  if (const auto* array = std::get_if<Array>(&x)) {
    return op == "-" ? -*array : op == "~" ? ~*array : *array;
  }
  if (const auto* number = std::get_if<Scalar>(&x);
      number != nullptr && op != "~") {
    return NumberOperation("*", op == "-" ? -1 : 1, *number);
  }
  const Scalar number = ToScalar(x);
  if (number.held_as() == f64) FailExpected("an integer", x);
  return NumberOperation("-", -1, number);
}

Value ApplyBinary(std::string_view op, const Value& a, const Value& b) {
  if (op == "@") {
    if (const auto* left = std::get_if<sparse::Csr>(&a))
      return sparse::matmul(*left, AsArray(b));
    if (const auto* right = std::get_if<sparse::Csr>(&b))
      return sparse::matmul(AsArray(a), *right);
  }
  if (!std::holds_alternative<Array>(a) && !std::holds_alternative<Array>(b)) {
    return HostOperation(op, a, b);
  }
  if (op == "@") return matmul(AsArray(a), AsArray(b));
  const auto* entry =
      std::ranges::find(kArrayOperators, op, &ArrayOperator::symbol);
  TARRY_CHECK(entry != std::end(kArrayOperators));
  const HeldOperand x(a);
  const HeldOperand y(b);
  if (!GivesWeak({x, y})) return entry->apply(x, y);
  return ComputeWeak(
      [entry](absl::Span<const Scalar> numbers) {
        return NumberOperation(entry->symbol, numbers[0], numbers[1]);
      },
      {x, y});
}

Value ApplyUpdate(std::string_view op, const Value& a, const Value& b) {
  Value result = ApplyBinary(op.substr(0, op.size() - 1), a, b);
  const auto* target = std::get_if<Array>(&a);
  if (target == nullptr) return result;
  return Assigned(op, *target, std::get<Array>(result));
}

bool IsTrue(const Value& value) {
  if (std::holds_alternative<Array>(value)) {
    throw DTypeError(
        "an array has no truth value in a program; use &, |, ~ or where(), "
        "with brackets round each comparison");
  }
  if (const auto* sequence = std::get_if<Sequence>(&value)) {
    return !sequence->items().empty();
  }
  const auto* number = std::get_if<Scalar>(&value);
  return number != nullptr
             ? number->as_double() != 0 || number->imaginary() != 0
             : !std::holds_alternative<None>(value);
}

Value Attribute(const Value& value, std::string_view attribute) {
  if (const auto* tuple = std::get_if<Sequence>(&value)) {
    if (const Value* field = tuple->Field(attribute)) return *field;
  }
  if (const auto* number = std::get_if<Scalar>(&value)) {
    if (attribute == "real")
      return number->held_as() == c128 ? number->as_double() : *number;
    if (attribute == "imag") return Scalar(number->imaginary());
  }
  if (const auto* matrix = std::get_if<sparse::Csr>(&value)) {
    if (attribute == "T") return sparse::transpose(*matrix);
    if (attribute == "data") return matrix->data();
  }
  const auto* x = std::get_if<Array>(&value);
  if (x == nullptr) {
    throw ValueError(
        absl::StrCat(Describe(value), " has no attribute '", attribute, "'"));
  }
  if (attribute == "T") return transpose(*x);
  if (attribute == "mT") return matrix_transpose(*x);
  if (attribute == "real") return real(*x);
  if (attribute == "imag") return imag(*x);
  if (attribute == "dtype") return x->dtype();
  if (attribute == "ndim") return Scalar(x->ndim());
  if (attribute == "size") return Scalar(x->size());
  if (attribute == "shape") {
    std::vector<Value> sizes;
    for (int64_t size : ShapeOf(*x)) sizes.emplace_back(Scalar(size));
    return Sequence(Sequence::kTuple, std::move(sizes));
  }
  throw ValueError(
      absl::StrCat("an array has no attribute '", attribute,
                   "'; it has T, mT, real, imag, shape, ndim, size and dtype"));
}

Value Subscript(const Value& base, const Value& index) {
  if (const auto* x = std::get_if<Array>(&base)) return (*x)(ToIndices(index));
  const auto* sequence = std::get_if<Sequence>(&base);
  if (sequence == nullptr) FailExpected("an array, a tuple or a list", base);
  const auto* range = std::get_if<Slice>(&index);
  if (range == nullptr) return sequence->items()[Position(*sequence, index)];
  const Selection part = Select({std::ssize(sequence->items())}, {*range});
  std::vector<Value> items;
  for (int64_t i = 0; i < part.shape[0]; ++i) {
    items.push_back(
        sequence->items()[part.map.starts[0] + i * part.map.axes[0].step]);
  }
  return Sequence(sequence->kind(), std::move(items));
}

Value WithItem(const Value& base, const Value& index, const Value& value) {
  if (const auto* x = std::get_if<Array>(&base)) {
    return Replaced(*x, ToIndices(index), ToStored(*x, value));
  }
  const auto* list = std::get_if<Sequence>(&base);
  if (list == nullptr || list->kind() != Sequence::kList) {
    FailExpected("an array or a list", base);
  }
  std::vector<Value> items = list->items();
  items[Position(*list, index)] = value;
  return Sequence(Sequence::kList, std::move(items));
}

Value UpdatedItem(std::string_view op, const Value& base, const Value& index,
                  const Value& value) {
  const auto* x = std::get_if<Array>(&base);
  const auto* mask = std::get_if<Array>(&index);
  const auto* entry = std::ranges::find(
      kArrayOperators, op.substr(0, op.size() - 1), &ArrayOperator::symbol);
  // A mask names no place twice, and this way it need not be counted.
  if (x != nullptr && mask != nullptr && mask->dtype() == bool_ &&
      entry != std::end(kArrayOperators)) {
    return Accumulated(op, entry->apply, *x, {*mask}, HeldOperand(value));
  }
  return WithItem(base, index, ApplyUpdate(op, Subscript(base, index), value));
}

Value ApplyAt(std::string_view method, const Value& base, const Value& index,
              const Value& value) {
  struct Accumulation {
    std::string_view op;
    BinaryFunction combine;
  };
  constexpr Accumulation kAccumulations[] = {
      {"+=", add},    {"-=", subtract}, {"*=", multiply},
      {"/=", divide}, {"min", minimum}, {"max", maximum}};
  const int choice = PositionOfChoice(
      "at", method,
      {"add", "subtract", "multiply", "divide", "min", "max", "set"});
  const auto* x = std::get_if<Array>(&base);
  if (x == nullptr) FailExpected("an array", base);
  if (method == "set") return WithItem(base, index, value);
  const auto [op, combine] = kAccumulations[choice];
  return Accumulated(op, combine, *x, ToIndices(index), ToStored(*x, value));
}

}  // namespace tarry::frontend
