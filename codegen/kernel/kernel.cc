#include "codegen/kernel/kernel.h"

#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_set.h"

namespace tarry::codegen {
namespace {

VarSet SetOf(const std::vector<VarId>& vars) {
  VarSet set = 0;
  for (VarId var : vars) set |= Bit(var);
  return set;
}

}  // namespace

std::optional<ValueId> Kernel::Fold(const Value& value) {
  const auto constant = [&](int operand) -> std::optional<bool> {
    const Value& v = values_[value.operands[operand]];
    if (v.kind != Value::kConstant) return std::nullopt;
    return v.number != 0;
  };
  if (value.kind == Value::kInRange) {
    const ir::Range range = indices.range(value.index);
    if (range.min >= 0 && range.max < value.number) return Constant({1}, bool_);
    if (range.max < 0 || range.min >= value.number) return Constant({0}, bool_);
  }
  if (value.Is(Op::kWhere)) {
    if (const auto known = constant(0)) return value.operands[*known ? 1 : 2];
    if (value.operands[1] == value.operands[2]) return value.operands[1];
  }
  if (value.Is(Op::kAnd) && value.dtype == bool_) {
    for (int i : {0, 1}) {
      if (const auto known = constant(i)) {
        return value.operands[*known ? 1 - i : i];
      }
    }
  }
  if (value.Is(Op::kCast)) {
    const Value& x = values_[value.operands[0]];
    if (x.dtype == value.dtype) return value.operands[0];
    if (ir::IsNarrow(value.dtype) && x.Is(Op::kCast) && x.dtype == f32 &&
        values_[x.operands[0]].dtype == value.dtype) {
      return x.operands[0];
    }
  }
  return std::nullopt;
}

ValueId Kernel::Add(Value value) {
  if (const std::optional<ValueId> folded = Fold(value)) return *folded;
  value.vars = indices.vars(value.index);
  value.phase = 0;
  for (ValueId id : indices.DataValues(value.index)) {
    value.phase = std::max(value.phase, values_[id].phase);
  }
  const bool reduces =
      value.kind == Value::kReduce || value.kind == Value::kExchanged;
  for (size_t i = 0; i < value.operands.size(); ++i) {
    const Value& operand = values_[value.operands[i]];
    const bool late = i == 1 && value.reducer().centred;
    value.vars |= operand.vars;
    value.phase =
        std::max(value.phase, operand.phase + (reduces && !late ? 1 : 0));
  }
  if (reduces)
    value.vars =
        row_set() | indices.vars(value.index) | (serial ? Bit(serial->var) : 0);
  if (value.kind == Value::kColumnReduce) value.vars = column_set();
  if (value.kind == Value::kNestedReduce)
    value.vars = (value.vars & ~nested_set()) | (serial ? Bit(serial->var) : 0);
  // A loop of no steps raises no error.
  if (value.kind == Value::kCheckedIndex && serial)
    value.vars |= Bit(serial->var);
  if (value.kind == Value::kScan) value.vars = row_set() | column_set();

  const auto [it, added] = ids_.try_emplace(value, size());
  if (added) values_.push_back(std::move(value));
  return it->second;
}

ValueId Kernel::Apply(Op op, DType dtype, ValueIds operands, Math math) {
  // Only `fast` changes an elementwise result.
  return Add({.kind = Value::kApply,
              .dtype = dtype,
              .op = op,
              .math = math == Math::fast ? math : Math::standard,
              .operands = std::move(operands)});
}

ValueId Kernel::Cast(ValueId value, DType dtype) {
  return Apply(Op::kCast, dtype, {value});
}

ValueId Kernel::Constant(ir::Literal literal, DType dtype) {
  return Add(
      {.kind = Value::kConstant, .dtype = dtype, .number = literal.as_int()});
}

ValueId Kernel::IndexValue(Index position) {
  return Add({.kind = Value::kIndex, .dtype = i64, .index = position});
}

ValueIds Kernel::Uses(ValueId id) const {
  ValueIds uses = values_[id].operands;
  const auto& data = indices.DataValues(values_[id].index);
  uses.insert(uses.end(), data.begin(), data.end());
  return uses;
}

bool Kernel::Has(Value::Kind kind) const {
  return std::ranges::count(values_, kind, &Value::kind) > 0;
}

std::vector<Index> Kernel::AllIndices() const {
  std::vector<Index> all;
  absl::flat_hash_set<Index> seen = {Index{}};
  const auto add = [&](Index index) {
    if (seen.insert(index).second) all.push_back(index);
  };
  for (const Value& value : values_) add(value.index);
  for (const Store& store : stores) add(store.index);
  for (size_t next = 0; next < all.size();) {
    for (ir::Term term : indices[all[next++]].terms) {
      add(indices.atom(term.atom).of);
    }
  }
  return all;
}

VarSet Kernel::row_set() const { return SetOf(rows); }
VarSet Kernel::column_set() const { return SetOf(columns); }
VarSet Kernel::nested_set() const { return SetOf(nested); }

int64_t Kernel::Extent(VarSet vars) const {
  int64_t extent = 1;
  for (; vars != 0; vars &= vars - 1) {
    extent *= indices.extent(std::countr_zero(vars));
  }
  return extent;
}

int Kernel::passes() const {
  int passes = 1;
  for (const Store& store : stores) {
    const bool in_pass = (indices.vars(store.index) & column_set()) != 0;
    passes = std::max(passes, values_[store.value].phase + (in_pass ? 1 : 0));
  }
  return passes;
}

bool Kernel::MixesScans() const {
  if (!Has(Value::kScan)) return false;
  std::vector<bool> scanned(size());
  for (ValueId id = 0; id < size(); ++id) {
    const Value::Kind kind = values_[id].kind;
    const bool follows = std::ranges::any_of(
        Uses(id), [&](ValueId use) -> bool { return scanned[use]; });
    if (kind == Value::kReduce || kind == Value::kColumnReduce ||
        (kind == Value::kScan && follows)) {
      return true;
    }
    scanned[id] = follows || kind == Value::kScan;
  }
  return false;
}

}  // namespace tarry::codegen
