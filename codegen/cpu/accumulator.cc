#include "codegen/cpu/accumulator.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "codegen/body_text.h"
#include "ir/check.h"

namespace tarry::codegen::cpu {
namespace {

DType ElementType(const Kernel& kernel, ValueId id) {
  return kernel[kernel[id].operands[0]].dtype;
}

}  // namespace

std::string_view ArrayType(DType dtype) {
  // Compilers do not vectorise loads of bool.
  return dtype == bool_ ? "u8" : RegisterType(dtype);
}

std::string AccumulatorName(ValueId id) { return absl::StrCat("r", id); }

std::string AccumulatorType(const Kernel& kernel, ValueId id, int64_t lanes) {
  const Value& value = kernel[id];
  const DType dtype = ElementType(kernel, id);
  const auto type = [&](std::string_view name, const auto&... rest) {
    return absl::StrCat(name, "<", ArrayType(dtype), ", ", lanes, rest..., ">");
  };
  switch (value.combiner) {
    case Combiner::kSum:
      if (!ir::IsFloat(dtype)) return type("Combined", ", Plus");
      return type(value.kind == Value::kScan ? "Total" : "Sum");
    case Combiner::kProd:
      return type("Combined", ", Times");
    case Combiner::kMax:
      return type("Combined", ", Greatest");
    case Combiner::kMin:
      return type("Combined", ", Least");
    case Combiner::kArgMax:
    case Combiner::kArgMin:
      return type(
          "Position",
          value.combiner == Combiner::kArgMax ? ", Greatest" : ", Least",
          kernel.column_count() < std::numeric_limits<int32_t>::max()
              ? ", i32"
              : ", i64");
    case Combiner::kSquaredDeviation:
      return type("Deviation");
    case Combiner::kShiftedExp:
      return type("ShiftedExp");
  }
  TARRY_UNREACHABLE();
}

std::string AccumulatorStart(const Kernel& kernel, ValueId id,
                             std::string_view count) {
  const DType dtype = ElementType(kernel, id);
  Combiner combiner = kernel[id].combiner;
  if (combiner == Combiner::kArgMax) combiner = Combiner::kMax;
  if (combiner == Combiner::kArgMin) combiner = Combiner::kMin;
  const bool from_zero = combiner == Combiner::kSquaredDeviation ||
                         combiner == Combiner::kShiftedExp ||
                         (combiner == Combiner::kSum && ir::IsFloat(dtype));
  return absl::StrCat(
      AccumulatorName(id), ".start(", count, from_zero ? "" : ", ",
      from_zero ? "" : LiteralText(ir::Identity(combiner, dtype), dtype), ");");
}

ValueIds Elements(const Value& value) {
  const bool merged = value.combiner == Combiner::kSquaredDeviation ||
                      value.combiner == Combiner::kShiftedExp;
  return merged ? ValueIds{value.operands[0]} : value.operands;
}

}  // namespace tarry::codegen::cpu
