#include "codegen/cpu/emit/writer.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/cpu/emit/accumulator.h"
#include "codegen/cpu/estimate.h"
#include "codegen/cpu/helpers.h"
#include "codegen/cpu/print.h"
#include "ir/check.h"

namespace tarry::codegen::cpu {

// Fewer points than this take about as long as the evaluation that runs them.
constexpr int64_t kSmallPoints = 1024;

Writer::Writer(const Kernel& kernel, std::vector<Stage> stages)
    : kernel_(kernel),
      parameters_(
          /*wide=*/true,
          kernel.Extent(kernel.row_set() | kernel.column_set()) < kSmallPoints),
      body_(kernel, parameters_),
      names_(kernel.size()),
      extents_(kernel.indices.var_count()) {
  body_.var_name = [this](VarId var) {
    return var == lane_ ? absl::StrCat("(", VarName(var), " + j)")
                        : VarName(var);
  };
  body_.value_name = [this](ValueId id) {
    return Knows(id) ? Name(id) : absl::StrCat("v", id);
  };
  std::vector<int64_t> tiles;
  std::vector<int64_t> per_block;
  for (const Stage& stage : stages) {
    tiles.push_back(stage.tiles);
    per_block.push_back(CeilDiv(stage.tiles, stage.max_blocks));
    blocks_.push_back(CeilDiv(stage.tiles, per_block.back()));
  }
  const std::string count = StagedSize("tiles", std::move(tiles));
  const std::string each = StagedSize("per_block", std::move(per_block));
  Let("idx", "last_tile",
      absl::StrCat("lesser<idx>(end * ", each, ", ", count, ")"));
  For("tile", absl::StrCat("begin * ", each), "last_tile");
}

void Writer::OnClose() {
  for (; known_.size() > scopes_.back(); known_.pop_back()) {
    names_[known_.back()].clear();
  }
  scopes_.pop_back();
}

std::string Writer::Extent(VarId var) {
  if (extents_[var].empty()) {
    extents_[var] = parameters_.Size("extent", kernel_.indices.extent(var));
  }
  return extents_[var];
}

std::string Writer::StagedSize(std::string_view hint,
                               std::vector<int64_t> values) {
  std::string field = parameters_.Size(hint, values.front());
  staged_.emplace_back(parameters_.arguments().size() - 1, std::move(values));
  return field;
}

std::string Writer::StageNumber() {
  if (stage_number_.empty()) {
    std::vector<int64_t> numbers(blocks_.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    stage_number_ = StagedSize("stage", std::move(numbers));
  }
  return stage_number_;
}

std::string Writer::Scratch(std::string_view type, int64_t bytes) {
  const std::string address = parameters_.Scratch("u8", scratch_bytes_);
  scratch_bytes_ += CeilDiv(bytes, kBufferAlignment) * kBufferAlignment;
  return absl::StrCat("((", type, "*)", address, ")");
}

std::vector<Digit> Writer::Digits(const std::vector<VarId>& vars) {
  std::vector<Digit> digits;
  for (VarId var : vars) digits.push_back({VarName(var), Extent(var)});
  return digits;
}

void Writer::Decode(std::string_view counter,
                    const std::vector<Digit>& digits) {
  std::string rest(counter);
  for (size_t i = digits.size(); i-- > 0;) {
    const Digit& digit = digits[i];
    Let("idx", digit.name,
        absl::StrCat(rest, i > 0 ? " % " : "", i > 0 ? digit.count : "",
                     digit.step.empty() ? "" : " * ", digit.step));
    absl::StrAppend(&rest, " / ", digit.count);
  }
}

void Writer::Bind(ValueId id, std::string text) {
  TARRY_CHECK(!Knows(id));
  names_[id] = std::move(text);
  known_.push_back(id);
}

void Writer::BindElement(ValueId id, std::string_view element) {
  Bind(id, kernel_[id].dtype == bool_ ? FromStorage(bool_, element)
                                      : std::string(element));
}

void Writer::Define(ValueId id) {
  const Value& value = kernel_[id];
  if (value.kind == Value::kReduce || value.kind == Value::kColumnReduce ||
      value.kind == Value::kScan) {
    const std::string accumulator = AccumulatorName(id);
    std::string arguments = lane_ < 0 ? "0" : "j";
    if (value.kind == Value::kScan) {
      Call(absl::StrCat(accumulator, ".add(j, ", Name(value.operands[0]), ")"));
    } else {
      for (ValueId input : Inputs(kernel_, id)) {
        absl::StrAppend(&arguments, ", ", Name(input));
      }
    }
    Let(RegisterType(value.dtype), absl::StrCat("v", id),
        absl::StrCat(accumulator, ".result(", arguments, ")"));
  } else if (value.Is(Op::kCast) && kernel_[value.operands[0]].dtype == bool_) {
    // GCC vectorises this choice, and not always the conversion.
    const std::string_view type = RegisterType(value.dtype);
    Let(type, absl::StrCat("v", id),
        absl::StrCat(Name(value.operands[0]), " ? (", type, ")1 : (", type,
                     ")0"));
  } else if (value.Is(Op::kWhere) && value.dtype == bool_) {
    // Between bools it is the choice that GCC does not vectorise.
    const std::string& condition = Name(value.operands[0]);
    Let("bool", absl::StrCat("v", id),
        absl::StrCat("(", condition, " & ", Name(value.operands[1]), ") | (!",
                     condition, " & ", Name(value.operands[2]), ")"));
  } else {
    Let(RegisterType(value), absl::StrCat("v", id), body_.Expression(id));
  }
  Bind(id, absl::StrCat("v", id));
}

void Writer::Hoist(const ValueList& roots, VarSet unbound) {
  for (ValueId id :
       Reach(kernel_, roots, [&](ValueId v) { return Knows(v); })) {
    if ((kernel_[id].vars & unbound) == 0) Define(id);
  }
}

void Writer::StoreScalars(const std::vector<Store>& stores) {
  Hoist(Inputs(kernel_, stores), 0);
  for (const Store& store : stores) {
    Assign(body_.Element(store),
           ToStorage(kernel_[store.value].dtype, Name(store.value)));
  }
}

Emitted Writer::Emit(std::string_view schedule, std::string_view detail,
                     const Work& work) {
  Close();
  TARRY_CHECK(scopes_.empty());
  if (streams_) Call("end_streams()");
  const auto statements = std::make_shared<const loop::Block>(Finish());
  Source source;
  source.name =
      absl::StrCat("tarry_", absl::StrReplaceAll(schedule, {{" ", "_"}}));
  source.text = WithHelpers(absl::StrCat(
      parameters_.Declaration(), "\nextern \"C\" void ", source.name,
      "(const Params* words, i64 begin, i64 end) {\n"
      "  const Params p = *words;\n",
      Print(*statements), "}\n"));

  // A later launch may read what an earlier one has replaced.
  Emitted emitted{.scratch_bytes = scratch_bytes_,
                  .allows_in_place = blocks_.size() == 1};
  for (size_t stage = 0; stage < blocks_.size(); ++stage) {
    Launch launch{.arguments = parameters_.arguments(),
                  .blocks = blocks_[stage]};
    for (const auto& [position, values] : staged_) {
      launch.arguments[position].value = values[stage];
    }
    StepReport report{.schedule = std::string(schedule),
                      .detail = std::string(detail),
                      .tags = tags};
    if (blocks_.size() > 1) {
      absl::StrAppend(&report.detail, ", step ", stage + 1, " of ",
                      blocks_.size());
    }
    if (stage == 0) report.bytes_read = work.bytes_read;
    if (stage + 1 == blocks_.size()) report.bytes_written = work.bytes_written;
    emitted.launches.push_back({.source = source,
                                .launch = std::move(launch),
                                .report = std::move(report),
                                .statements = statements});
  }
  return emitted;
}

}  // namespace tarry::codegen::cpu
