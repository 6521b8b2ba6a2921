#include "codegen/text/body_text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ir/check.h"
#include "ir/solver.h"

namespace tarry::codegen {
namespace {

using absl::StrCat;

constexpr int64_t kNarrowLimit = int64_t{1} << 31;

// Strides and offsets up to this are compiled in: they are the channel counts
// and neighbour distances that a compiler can do something with.
constexpr int64_t kLargestLiteral = 16;

// Past this many fields, numbers are compiled in, so that the arguments of even
// a heavily unrolled kernel fit every card's 4 KiB.
constexpr size_t kFieldsBeforeLiterals = 192;

std::string CastText(DType from, DType to, const std::string& x) {
  if (to == bool_) return StrCat(x, " != 0");
  if (ir::IsNarrow(to) && from != f32 && itemsize(from) >= 4) {
    return StrCat("round_to_odd((double)", x, ")");
  }
  if (ir::IsFloat(from) && ir::IsInteger(to)) {
    return StrCat("saturate<", RegisterType(to), ">(", x, ")");
  }
  if (RegisterType(from) == RegisterType(to)) return x;
  if (ir::IsInteger(from) && itemsize(from) <= 2 && ir::ComputeType(to) == f32)
    return StrCat("small_to_float(", x, ")");
  return StrCat("(", RegisterType(to), ")", x);
}

std::string BitcastText(DType from, DType to, std::string x) {
  if (from == f32) x = StrCat("float_to_bits(", x, ")");
  if (from == f64) x = StrCat("double_to_bits(", x, ")");
  if (ir::IsNarrow(from)) x = StrCat(ToStorage(from, x), ".bits");
  if (to == f32) return StrCat("bits_to_float((u32)", x, ")");
  if (to == f64) return StrCat("bits_to_double((u64)", x, ")");
  if (!ir::IsNarrow(to)) return StrCat("(", RegisterType(to), ")", x);
  return FromStorage(to,
                     StrCat(name(to), "{(u", 8 * itemsize(to), ")", x, "}"));
}

bool HasFastForm(Op op) {
  return op == Op::kExp || op == Op::kLog || op == Op::kTanh ||
         op == Op::kDivide || op == Op::kSqrt || op == Op::kRsqrt;
}

// A function of codegen/text/solvers.cuh.
std::string SolverName(const Value& value) {
  const ir::Solver s = ir::Solver::FromWord(value.number);
  const std::string_view real = RegisterType(value.dtype);
  return StrCat(
      "small_", s.name(), "<Problem<",
      s.interleaved ? StrCat("Complex<", real, ">") : std::string(real), ", ",
      absl::StrJoin({s.m, s.n, s.k, int64_t{s.upper}, int64_t{s.unit},
                     int64_t{s.adjoint}, int64_t{s.vectors}},
                    ", "),
      ">, ", RegisterType(value), ">");
}

}  // namespace

std::string_view StorageType(DType dtype) {
  if (dtype == f32) return "float";
  if (dtype == f64) return "double";
  return dtype == bool_ ? "u8" : name(dtype);
}

std::string_view RegisterType(DType dtype) {
  return dtype == bool_ ? "bool" : StorageType(ir::ComputeType(dtype));
}

std::string RegisterType(const Value& value) {
  const std::string_view type = RegisterType(value.dtype);
  if (value.kind != Value::kSolved) return std::string(type);
  return StrCat("Numbers<", type, ", ",
                ir::Solver::FromWord(value.number).ResultWidth(value.dtype),
                ">");
}

std::string FromStorage(DType dtype, std::string_view element) {
  const std::string text(element);
  if (ir::IsNarrow(dtype)) return StrCat("widen(", text, ")");
  return dtype == bool_ ? StrCat("(", text, " != 0)") : text;
}

std::string ToStorage(DType dtype, std::string_view value) {
  if (!ir::IsNarrow(dtype)) return std::string(value);
  return StrCat("to_", name(dtype), "(", value, ")");
}

std::string VarName(VarId var) { return StrCat("i", var, var < 8 ? "" : "_"); }

std::string Plus(int64_t n) {
  if (n == 0) return "";
  return StrCat(n < 0 ? " - " : " + ", std::abs(n));
}

std::string LiteralText(ir::Literal literal, DType dtype) {
  if (dtype == bool_) return literal.bits != 0 ? "true" : "false";
  if (ir::IsInteger(dtype)) {
    if (literal.bits < static_cast<uint64_t>(kNarrowLimit)) {
      return StrCat("(", name(dtype), ")", literal.bits);
    }
    return absl::StrFormat("(%s)0x%xULL", name(dtype), literal.bits);
  }
  const double value = literal.as_double();
  if (!std::isfinite(value)) {
    const uint64_t bits = literal.ArgumentWord(dtype);
    return dtype == f64 ? absl::StrFormat("bits_to_double(0x%xULL)", bits)
                        : absl::StrFormat("bits_to_float(0x%xU)", bits);
  }
  // Hexadecimal is exact; small whole numbers read better in decimal.
  const bool whole = std::abs(value) < 1e6 && value == std::trunc(value);
  const std::string text = StrCat(
      whole ? absl::StrFormat("%.1f", value) : absl::StrFormat("%a", value),
      dtype == f64 ? "" : "f");
  return std::signbit(value) ? StrCat("(", text, ")") : text;
}

std::string OperationText(Op op, DType dtype,
                          absl::Span<const std::string> operands) {
  const ir::OpInfo& info = ir::Info(op);
  // Signed overflow is undefined in C++, and narrow types promote to signed.
  const bool wraps =
      ir::IsInteger(dtype) && (op == Op::kAdd || op == Op::kSubtract ||
                               op == Op::kMultiply || op == Op::kNegative);
  std::string texts[3];
  for (size_t i = 0; i < operands.size(); ++i) {
    const char* cast = itemsize(dtype) == 8 ? "(u64)" : "(u32)";
    texts[i] = StrCat(wraps ? cast : "", operands[i]);
  }
  std::string text =
      absl::Substitute(info.spelling, texts[0], texts[1], texts[2]);
  const bool promotes = itemsize(dtype) < 4 && !ir::IsFloat(dtype) &&
                        info.gives == ir::Gives::kSame;
  if (!wraps && !promotes) return text;
  return StrCat("(", RegisterType(dtype), ")(", text, ")");
}

std::string Parameters::Field(std::string_view type, std::string_view hint,
                              Argument argument) {
  const std::string field = StrCat(hint, hint_counts_[hint]++);
  absl::StrAppend(&fields_, "  alignas(8) ", type, " ", field, ";\n");
  arguments_.push_back(argument);
  return StrCat("p.", field);
}

std::string Parameters::SharedField(std::string_view type,
                                    std::string_view hint, Argument argument) {
  std::string& field =
      shared_[StrCat(type, hint, argument.index, " ", argument.value)];
  if (field.empty()) field = Field(type, hint, argument);
  return field;
}

std::string Parameters::Input(const Memory& memory, DType dtype) {
  return SharedField(StrCat("const ", StorageType(dtype), "*"), "in",
                     {Argument::kBuffer, memory.buffer});
}

std::string Parameters::Output(const Memory& memory, DType dtype) {
  return SharedField(StrCat(StorageType(dtype), "*"), "out",
                     {Argument::kBuffer, memory.buffer});
}

std::string Parameters::Scalar(int64_t position, DType dtype) {
  return SharedField(RegisterType(dtype), "scalar",
                     {Argument::kScalar, static_cast<int32_t>(position)});
}

std::string Parameters::Size(std::string_view hint, int64_t value) {
  return Field("idx", hint, {.value = value});
}

bool Parameters::IsLiteral(int64_t number) const {
  return !small_ && std::abs(number) <= kLargestLiteral;
}

std::string Parameters::Number(int64_t value) {
  return IsLiteral(value) ? StrCat(value) : Edge(value);
}

std::string Parameters::Edge(int64_t value) {
  if (std::abs(value) <= 1 || arguments_.size() >= kFieldsBeforeLiterals) {
    return StrCat(value);
  }
  return SharedField("idx", "n", {.value = value});
}

std::string Parameters::Quotient(std::string_view numerator,
                                 int64_t max_numerator, int64_t divisor) {
  if (max_numerator >= kNarrowLimit || divisor >= kNarrowLimit) {
    return StrCat("(idx)((u64)(", numerator, ") / ",
                  SharedField("u64", "divisor", {.value = divisor}), ")");
  }
  // Granlund and Montgomery's multiplier, which is exact below 2^31.
  const auto d = static_cast<uint64_t>(divisor);
  const uint64_t shift = 31 + std::bit_width(d - 1);
  const uint64_t magic = ((uint64_t{1} << shift) + d - 1) / d | shift << 32;
  return StrCat(
      wide_ ? "(idx)" : "", "quotient(", numerator, ", ",
      SharedField("u64", "divisor", {.value = static_cast<int64_t>(magic)}),
      ")");
}

std::string Parameters::Scratch(std::string_view type, int64_t offset) {
  return SharedField(StrCat(type, "*"), "scratch",
                     {.kind = Argument::kScratch, .value = offset});
}

std::string Parameters::Struct(std::string_view type,
                               absl::Span<const Argument> words) {
  const std::string field = StrCat("words", hint_counts_["words"]++);
  absl::StrAppend(&fields_, "  ", type, " ", field, ";\n");
  arguments_.insert(arguments_.end(), words.begin(), words.end());
  return StrCat("p.", field);
}

std::string Parameters::Counters() {
  return SharedField("u32*", "counters", {.kind = Argument::kCounters});
}

std::string Parameters::Interrupted() {
  return SharedField("Test", "interrupted", {.kind = Argument::kInterrupted});
}

std::string Parameters::IndexError(int32_t flag) {
  return SharedField("u8*", "index_error", {Argument::kIndexError, flag});
}

std::string Parameters::Function(const ir::SourceFunction& function,
                                 DType dtype) {
  const std::string_view type = RegisterType(dtype);
  std::string& name = shared_[StrCat("function ", function.ToAttr(), type)];
  if (!name.empty()) return name;
  const std::string space = StrCat("user", hint_counts_["user"]++);
  absl::StrAppend(&functions_, "namespace ", space, " {\nusing T = ", type,
                  ";\n#line 1 \"", ir::SourceFunction::kFilePrefix,
                  function.name, ">\"\nTA_FN T fn_", function.name, "(T ",
                  absl::StrJoin(function.parameters, ", T "), ") {\n#line 1\n",
                  function.body, "\n}\n}\n#line 1 \"kernel\"\n\n");
  return name = StrCat(space, "::fn_", function.name);
}

std::string Parameters::Declaration() const {
  return StrCat(functions_, "using idx = ", wide_ ? "i64" : "i32",
                ";\n\nstruct Params {\n", fields_, "};\n");
}

bool NeedsWideIndex(const Kernel& kernel) {
  // Schedules count a little past the end of the domain.
  constexpr double kLimit = kNarrowLimit - (int64_t{1} << 26);
  const ir::IndexPool& pool = kernel.indices;
  const auto too_large = [&](Index index) {
    // Terms are added in any order, so every partial sum must fit.
    const auto constant = static_cast<double>(pool[index].constant);
    double above = std::max(constant, 0.0);
    double below = std::min(constant, 0.0);
    for (ir::Term term : pool[index].terms) {
      const ir::Atom& atom = pool.atom(term.atom);
      if (static_cast<double>(atom.n) >= kLimit) return true;
      (term.weight > 0 ? above : below) += static_cast<double>(term.weight) *
                                           static_cast<double>(atom.range.max);
    }
    return std::max(above, -below) >= kLimit;
  };
  const auto wide_bound = [](const Value& value) {
    return (value.kind == Value::kInRange ||
            value.kind == Value::kCheckedIndex) &&
           static_cast<double>(value.number) >= kLimit;
  };
  return static_cast<double>(
             std::max(kernel.row_count(), kernel.column_count())) >= kLimit ||
         std::ranges::any_of(kernel.AllIndices(), too_large) ||
         std::ranges::any_of(kernel.values(), wide_bound);
}

BodyText::BodyText(const Kernel& kernel, Parameters& parameters)
    : var_name(VarName),
      value_name([](ValueId id) { return StrCat("v", id); }),
      kernel_(kernel),
      parameters_(parameters) {}

std::string BodyText::AtomText(const ir::Atom& atom) {
  if (atom.kind == ir::Atom::kVar) return var_name(atom.id);
  if (atom.kind == ir::Atom::kData) {
    return StrCat("maximum<idx>(", value_name(atom.id), ", 0)");
  }
  if (atom.kind == ir::Atom::kQuotient) {
    return parameters_.Quotient(IndexText(atom.of),
                                kernel_.indices.range(atom.of).max, atom.n);
  }
  const std::string of = SumText(atom.of, &Parameters::Edge);
  return StrCat(atom.kind == ir::Atom::kMin ? "lesser" : "confine", "<idx>(",
                of, ", ", parameters_.Edge(atom.n), ")");
}

std::string BodyText::IndexText(Index index) {
  return SumText(index, &Parameters::Number);
}

std::string BodyText::SumText(Index index, NumberText constant) {
  const ir::Sum& sum = kernel_.indices[index];
  std::string text;
  const auto sign = [&text](int64_t number) {
    if (text.empty()) return number < 0 ? "-" : "";
    return number < 0 ? " - " : " + ";
  };
  for (ir::Term term : sum.terms) {
    text += sign(term.weight);
    text += AtomText(kernel_.indices.atom(term.atom));
    if (std::abs(term.weight) != 1) {
      absl::StrAppend(&text, " * ", parameters_.Number(std::abs(term.weight)));
    }
  }
  if (sum.constant != 0 || text.empty()) {
    text += sign(sum.constant);
    text += (parameters_.*constant)(std::abs(sum.constant));
  }
  return text;
}

std::string BodyText::Address(std::string_view pointer, Index index) {
  const ir::Sum& sum = kernel_.indices[index];
  std::vector<Index>& earlier = addresses_[pointer];
  const auto near = std::ranges::find_if(earlier, [&](Index other) {
    return kernel_.indices[other].terms == sum.terms &&
           parameters_.IsLiteral(sum.constant -
                                 kernel_.indices[other].constant);
  });
  const Index base = near == earlier.end() ? index : *near;
  if (near == earlier.end()) earlier.push_back(index);
  return StrCat(pointer, " + (", IndexText(base), ")",
                Plus(sum.constant - kernel_.indices[base].constant));
}

std::string BodyText::Element(const Value& load) {
  const std::string pointer = parameters_.Input(load.memory, load.dtype);
  return StrCat(pointer, "[", IndexText(load.index), "]");
}

std::string BodyText::Element(const Store& store) {
  const std::string pointer =
      parameters_.Output(store.memory, kernel_[store.value].dtype);
  return StrCat(pointer, "[", IndexText(store.index), "]");
}

std::string BodyText::ApplyText(const Value& value) {
  std::vector<std::string> operands;
  for (ValueId operand : value.operands) {
    operands.push_back(value_name(operand));
  }
  const DType taken = kernel_[value.operands.back()].dtype;
  if (value.op == Op::kCast) return CastText(taken, value.dtype, operands[0]);
  if (value.op == Op::kBitcast) {
    return BitcastText(taken, value.dtype, operands[0]);
  }
  if (value.op == Op::kSource) {
    return StrCat(
        parameters_.Function(ir::SourceFunction::Of(value.number), taken), "(",
        absl::StrJoin(operands, ", "), ")");
  }
  if (value.op == Op::kLgamma && taken != f64) {
    return StrCat("lgamma_single(", operands[0], ")");
  }
  if (value.math == Math::fast && ir::ComputeType(taken) == f32 &&
      HasFastForm(value.op)) {
    return StrCat(ir::Info(value.op).name, "_fast(", operands[0],
                  operands.size() > 1 ? StrCat(", ", operands[1]) : "", ")");
  }
  return OperationText(value.op, taken, operands);
}

std::string BodyText::Unrounded(ValueId id) {
  const Value& value = kernel_[id];
  switch (value.kind) {
    case Value::kLoad:
      return FromStorage(value.dtype, Element(value));
    case Value::kScalar:
      return parameters_.Scalar(value.number, value.dtype);
    case Value::kConstant:
      return LiteralText({static_cast<uint64_t>(value.number)}, value.dtype);
    case Value::kIndex:
      return StrCat("(i64)(", IndexText(value.index), ")");
    case Value::kInRange: {
      const std::string index = SumText(value.index, &Parameters::Edge);
      const ir::Range range = kernel_.indices.range(value.index);
      if (range.max < value.number) return StrCat(index, " >= 0");
      return StrCat(range.min < 0 ? StrCat(index, " >= 0 && ") : "", index,
                    " < ", parameters_.Edge(value.number));
    }
    case Value::kCheckedIndex: {
      const std::string extent = parameters_.Number(value.number);
      return StrCat("checked_index(", value_name(value.operands[0]), ", ",
                    extent, ", ", parameters_.IndexError(value.flag),
                    Plus(static_cast<int>(value.fault)), ")");
    }
    case Value::kSolved: {
      std::vector<std::string> operands;
      for (const ValueId x : value.operands) operands.push_back(value_name(x));
      return StrCat(SolverName(value), "(Numbers<", RegisterType(value.dtype),
                    ", ", operands.size(), ">{{", absl::StrJoin(operands, ", "),
                    "}})");
    }
    case Value::kElement:
      return StrCat(value_name(value.operands[0]), ".at[", value.number, "]");
    case Value::kApply:
      return ApplyText(value);
    default:
      TARRY_UNREACHABLE();
  }
}

std::string BodyText::Expression(ValueId id) {
  const Value& value = kernel_[id];
  const bool exact = value.kind != Value::kApply || value.op == Op::kWhere ||
                     value.op == Op::kMaximum || value.op == Op::kMinimum ||
                     value.op == Op::kNegative || value.op == Op::kAbs ||
                     value.op == Op::kBitcast;
  if (exact || !ir::IsNarrow(value.dtype)) return Unrounded(id);
  return StrCat("round_", name(value.dtype), "(", Unrounded(id), ")");
}

}  // namespace tarry::codegen
