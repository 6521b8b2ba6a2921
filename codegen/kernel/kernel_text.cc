#include "codegen/kernel/kernel_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/solver.h"

namespace tarry::codegen {

namespace {

using absl::StrCat;

std::string IndexText(const ir::IndexPool& pool, Index index) {
  std::vector<std::string> terms;
  for (const ir::Term term : pool[index].terms) {
    const ir::Atom& atom = pool.atom(term.atom);
    const char* function = atom.kind == ir::Atom::kQuotient ? "quotient("
                           : atom.kind == ir::Atom::kMin    ? "min("
                                                            : "confine(";
    terms.push_back(
        atom.kind == ir::Atom::kVar ? StrCat("i", atom.id)
        : atom.kind == ir::Atom::kData
            ? StrCat("v", atom.id)
            : StrCat(function, IndexText(pool, atom.of), ", ", atom.n, ")"));
    if (term.weight != 1) absl::StrAppend(&terms.back(), " * ", term.weight);
  }
  if (pool[index].constant != 0 || terms.empty())
    terms.push_back(StrCat(pool[index].constant));
  return absl::StrJoin(terms, " + ");
}

std::string ValueText(const Kernel& kernel, const Value& value) {
  const std::string index = IndexText(kernel.indices, value.index);
  const std::string operands =
      StrCat("(v", absl::StrJoin(value.operands, ", v"), ")");
  const std::string combined =
      StrCat(ir::CombinerName(value.combiner), operands);
  const ir::Literal literal = {static_cast<uint64_t>(value.number)};
  switch (value.kind) {
    case Value::kLoad:
      return StrCat("%", value.memory.buffer, "[", index, "]");
    case Value::kCarried:
      return absl::StrCat("carried ", value.number);
    case Value::kExchanged:
      return absl::StrCat("another thread's v", value.operands[0]);
    case Value::kScalar:
      return StrCat("scalar ", value.number);
    case Value::kConstant:
      return ir::IsFloat(value.dtype) ? StrCat(literal.as_double())
                                      : StrCat(value.number);
    case Value::kIndex:
      return index;
    case Value::kInRange:
      return StrCat("0 <= ", index, " < ", value.number);
    case Value::kCheckedIndex:
      return StrCat("checked", operands, " below ", value.number);
    case Value::kApply:
      return StrCat(ir::Info(value.op).name, operands);
    case Value::kSolved:
      return StrCat(ir::Solver::FromWord(value.number).name(), operands);
    case Value::kElement:
      return StrCat("v", value.operands[0], "[", value.number, "]");
    case Value::kReduce:
      return combined + " over the columns";
    case Value::kColumnReduce:
      return combined + " over the rows";
    case Value::kScan:
      return combined + " so far along the columns";
    case Value::kNestedReduce:
      break;
  }
  return combined + " over the nested axes";
}

}  // namespace

std::string KernelText(const Kernel& kernel) {
  std::string text;
  const std::pair<const char*, const std::vector<VarId>*> roles[] = {
      {"row", &kernel.rows},
      {"column", &kernel.columns},
      {"nested", &kernel.nested}};
  for (const auto& [role, vars] : roles) {
    for (const VarId var : *vars)
      absl::StrAppend(&text, "  ", role, " axis i", var, " < ",
                      kernel.indices.extent(var), "\n");
  }
  for (ValueId id = 0; id < kernel.size(); ++id) {
    absl::StrAppend(&text, "  v", id, ": ", name(kernel[id].dtype), " = ",
                    ValueText(kernel, kernel[id]), "\n");
  }
  for (const Store& store : kernel.stores) {
    absl::StrAppend(&text, "  %", store.memory.buffer, "[",
                    IndexText(kernel.indices, store.index), "] = v",
                    store.value, "\n");
  }
  return text;
}

}  // namespace tarry::codegen
