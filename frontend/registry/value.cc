#include "frontend/registry/value.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "frontend/host_data.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/weak.h"
#include "tarry/creation.h"
#include "tarry/manipulation.h"

namespace tarry::frontend {
namespace {

// Appends the leaves of a nest of sequences that should have this shape.
void Flatten(const Value& value, ir::ShapeSpan shape,
             std::vector<const Value*>& leaves) {
  const auto* sequence = std::get_if<Sequence>(&value);
  if (shape.empty()
          ? sequence != nullptr
          : sequence == nullptr || std::ssize(sequence->items()) != shape[0]) {
    throw ShapeError("the nested lists are ragged: their lengths differ");
  }
  if (sequence == nullptr) {
    leaves.push_back(&value);
    return;
  }
  for (const Value& item : sequence->items()) {
    Flatten(item, shape.subspan(1), leaves);
  }
}

std::vector<char> Pack(const std::vector<Operand>& numbers, DType dtype) {
  std::vector<char> bytes(numbers.size() * itemsize(dtype));
  for (size_t i = 0; i < numbers.size(); ++i) {
    const Scalar number = numbers[i].scalar();
    char* element = &bytes[i * itemsize(dtype)];
    if (ir::IsComplex(dtype)) {
      const double parts[] = {number.as_double(), number.imaginary()};
      ConvertElements(parts, c128, element, dtype, 1);
    } else {
      ToLiteral("asarray", number, dtype).Write(element, dtype);
    }
  }
  return bytes;
}

Array FromNest(const Value& nest, std::optional<DType> dtype) {
  Shape shape;
  for (const auto* level = std::get_if<Sequence>(&nest); level != nullptr;) {
    const std::vector<Value>& items = level->items();
    shape.push_back(items.size());
    level = items.empty() ? nullptr : std::get_if<Sequence>(&items[0]);
  }
  std::vector<const Value*> leaves;
  Flatten(nest, shape, leaves);
  std::vector<Operand> operands;
  for (const Value* leaf : leaves) {
    const auto* array = std::get_if<Array>(leaf);
    const auto* number = std::get_if<Scalar>(leaf);
    if (array == nullptr && number == nullptr) FailExpected("a number", *leaf);
    operands.push_back(array != nullptr ? Operand(*array) : *number);
  }
  return FromElements(operands, shape, dtype,
                      std::get<Sequence>(nest).has_doubles());
}

}  // namespace

Sequence::Sequence(Kind kind, std::vector<Value> items, bool has_doubles)
    : total_items_(std::ssize(items)), kind_(kind), has_doubles_(has_doubles) {
  for (const Value& item : items) {
    if (const auto* inner = std::get_if<Sequence>(&item)) {
      depth_ = std::max(depth_, inner->depth_ + 1);
      total_items_ += inner->total_items_;
      has_doubles_ |= inner->has_doubles_;
    }
  }
  if (depth_ > kMaxSequenceDepth || total_items_ > kMaxSequenceItems) {
    throw ValueError(absl::StrCat("a tuple or list may have at most ",
                                  kMaxSequenceItems, " items, nested ",
                                  kMaxSequenceDepth, " deep"));
  }
  items_ = std::make_shared<const std::vector<Value>>(std::move(items));
}

Sequence::Sequence(std::string_view fields, std::vector<Value> items)
    : Sequence(kTuple, std::move(items)) {
  fields_ = fields;
}

const Value* Sequence::Field(std::string_view name) const {
  const Value* item = items_->data();
  for (std::string_view field :
       absl::StrSplit(fields_, ", ", absl::SkipEmpty())) {
    if (field == name) return item;
    ++item;
  }
  return nullptr;
}

std::string Describe(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return absl::StrCat("the string '", text->substr(0, 40), "'");
  }
  if (const auto* scalar = std::get_if<Scalar>(&value)) {
    if (scalar->held_as() == c128) return "the number " + ScalarText(*scalar);
    if (scalar->held_as() == bool_) return scalar->bits() ? "True" : "False";
    return absl::StrCat(
        scalar->held_as() == f64 ? "the float " : "the integer ",
        ScalarText(*scalar));
  }
  if (const auto* dtype = std::get_if<DType>(&value)) {
    return absl::StrCat("the dtype ", name(*dtype));
  }
  if (const auto* array = std::get_if<Array>(&value)) {
    return absl::StrCat("an array ", TypeText(*array));
  }
  if (const auto* sequence = std::get_if<Sequence>(&value)) {
    return absl::StrCat(
        sequence->kind() == Sequence::kList ? "a list of " : "a tuple of ",
        sequence->items().size());
  }
  if (std::holds_alternative<sparse::Csr>(value)) return "a sparse matrix";
  if (std::holds_alternative<Slice>(value)) return "a slice";
  return std::holds_alternative<None>(value) ? "None" : "'...'";
}

void FailExpected(std::string_view expected, const Value& got) {
  throw DTypeError(
      absl::StrCat("expected ", expected, ", but got ", Describe(got)));
}

std::optional<Scalar> NumberIn(const Value& value) {
  if (const auto* scalar = std::get_if<Scalar>(&value)) return *scalar;
  const auto* array = std::get_if<Array>(&value);
  return array != nullptr && IsWeak(*array) ? std::optional(ValueOf(*array))
                                            : std::nullopt;
}

int64_t ToInteger(const Value& value) {
  const std::optional<Scalar> scalar = NumberIn(value);
  if (!scalar || !ir::IsInteger(scalar->held_as())) {
    FailExpected("an integer", value);
  }
  return scalar->held_as() == u64 ? INT64_MAX
                                  : static_cast<int64_t>(scalar->bits());
}

Scalar ToScalar(const Value& value) {
  const std::optional<Scalar> scalar = NumberIn(value);
  if (!scalar) FailExpected("a number", value);
  if (scalar->held_as() == c128) FailExpected("a real number", value);
  return *scalar;
}

const std::string& ToString(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) FailExpected("a string", value);
  return *text;
}

std::vector<int64_t> ToIntegers(const Value& value) {
  const auto* sequence = std::get_if<Sequence>(&value);
  if (sequence == nullptr) return {ToInteger(value)};
  std::vector<int64_t> integers;
  for (const Value& item : sequence->items()) {
    integers.push_back(ToInteger(item));
  }
  return integers;
}

int PositionOfChoice(std::string_view op, std::string_view given,
                     std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, given);
  if (found == choices.end()) {
    Fail<ValueError>(op, "'", given.substr(0, 40), "' is not one of '",
                     absl::StrJoin(choices, "', '"), "'");
  }
  return static_cast<int>(found - choices.begin());
}

Array FromElements(const std::vector<Operand>& elements, Shape shape,
                   std::optional<DType> given, bool has_doubles) {
  DType dtype = given              ? *given
                : elements.empty() ? default_float()
                                   : Promote("asarray", elements);
  if (!given && GivesWeak(elements)) dtype = PromoteWeak(bool_, dtype);
  if (!given && has_doubles) dtype = Promote("asarray", dtype, f64);
  if (std::ranges::any_of(elements, &Operand::array)) {
    std::vector<Array> parts;
    for (const Operand& x : elements) {
      parts.push_back(given ? asarray(x, dtype)
                            : ToArray("asarray", x, dtype, DeviceOf({&x, 1})));
    }
    for (int64_t size : ShapeOf(parts[0])) shape.push_back(size);
    return reshape(stack(parts), shape);
  }
  Array list = from_host(Pack(elements, dtype).data(), shape, dtype);
  if (!given) NoteList(NodeOf(list), Pack(elements, Doubled(dtype)));
  return list;
}

Array AsArray(const Value& value, std::optional<DType> dtype) {
  if (const auto* array = std::get_if<Array>(&value)) {
    return dtype || IsWeak(*array) ? asarray(*array, dtype) : *array;
  }
  if (const auto* scalar = std::get_if<Scalar>(&value)) {
    return asarray(*scalar, dtype);
  }
  if (!std::holds_alternative<Sequence>(value)) FailExpected("an array", value);
  return FromNest(value, dtype);
}

HeldOperand::HeldOperand(const Value& value) {
  if (const auto* scalar = std::get_if<Scalar>(&value)) {
    scalar_ = *scalar;
  } else if (const auto* array = std::get_if<Array>(&value)) {
    array_ = *array;
  } else {
    array_ = AsArray(value);
  }
}

}  // namespace tarry::frontend
