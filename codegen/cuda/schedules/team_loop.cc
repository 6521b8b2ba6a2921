// ScheduleTeamLoop, described in codegen/cuda/schedules/serial.h.

#include "codegen/cuda/cost/team_loop.h"

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/emit/kernel_writer.h"
#include "codegen/cuda/emit/reducer_text.h"
#include "codegen/cuda/schedules/serial.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;
using Layout = LoopTeam::Layout;

// A thread's copies of a value are v[k], or v[k][l] along terms. Memory that
// threads meet in has two halves, for odd and even steps, so that one barrier
// serves each use.
class TeamLoopWriter {
 public:
  TeamLoopWriter(const Kernel& kernel, const SerialAxis& serial,
                 const LoopTeam& team, const Target& target)
      : kernel_(kernel),
        serial_(serial),
        team_(team),
        parts_(kernel, serial),
        writer_(kernel, target),
        code_(writer_.code) {
    writer_.body.value_name = [this](ValueId id) { return Name(id); };
  }

  Emitted Write() && {
    code_.Let("idx", VarName(kernel_.rows[0]), is_grid() ? "0" : "block");
    code_.Let("idx", "rank", is_grid() ? "block" : "0");
    if (is_grid()) code_.Variable("u32", "sense", "0");
    for (const ValueId id : parts_.before) Define(id);
    for (const SerialAxis::Carry& carry : serial_.carries) {
      Declare("v", carry.current);
      Each(kernel_[carry.current].vars,
           [&] { code_.Assign(Name(carry.current), Name(carry.initial)); });
    }
    code_.Let("i64", "count", Name(serial_.count));
    for (const ValueId id : parts_.ahead) Declare("ahead", id);
    LoadAhead("0");
    code_.Open({.hint = loop::For::kRolled,
                .type = "i64",
                .counter = "step",
                .first = "0",
                .condition = "step < count",
                .advance = "++step"});
    WriteStep();
    code_.Close();
    for (const Store& store : parts_.last_stores) WriteStore(store);
    if (is_grid())
      code_.Collective(
          StrCat("leave_grid(", writer_.parameters.Counters(), ", sense)"));
    writer_.tags.emplace_back(is_grid() ? "persistent" : "block");
    const std::string detail =
        is_grid()
            ? StrCat("a loop inside a persistent grid of ", team_.blocks, " x ",
                     team_.threads,
                     " threads, since its state fits their registers")
            : StrCat("a loop inside each of ", serial_.items, " blocks of ",
                     team_.threads,
                     " threads, since an item's state fits their registers");
    return writer_.Finish("team", detail,
                          {.blocks = serial_.items * team_.blocks,
                           .threads = team_.threads,
                           .may_start_early = false,
                           .cooperative = is_grid()});
  }

 private:
  bool is_grid() const { return team_.blocks > 1; }
  static bool HasTerms(const Layout* layout, VarSet vars) {
    return layout != nullptr && layout->terms &&
           (vars & Bit(*layout->terms)) != 0;
  }

  std::string Name(ValueId id, std::string_view stem = "v") const {
    const Layout* layout = team_.LayoutOf(kernel_[id].vars);
    return StrCat(stem, id, layout != nullptr ? "[k]" : "",
                  HasTerms(layout, kernel_[id].vars) ? "[l]" : "");
  }

  void Declare(std::string_view stem, ValueId id) {
    const Layout* layout = team_.LayoutOf(kernel_[id].vars);
    const std::string_view type = RegisterType(kernel_[id].dtype);
    if (layout == nullptr) return code_.Variable(type, StrCat(stem, id));
    code_.Registers(
        type, StrCat(stem, id),
        {layout->slots,
         HasTerms(layout, kernel_[id].vars) ? layout->term_slots : 0});
  }

  // A thread beyond the end repeats the last element, and `flag` is then false.
  void OpenSlots(VarId var, const char* counter, int64_t slots,
                 const std::string& element, const char* flag) {
    const int64_t extent = kernel_.indices.extent(var);
    code_.Unrolled(counter, slots);
    code_.Let("bool", flag, StrCat(element, " < ", extent));
    code_.Let("idx", VarName(var),
              StrCat("lesser<idx>(", element, ", ", extent - 1, ")"));
  }

  void OpenTerms(const Layout& layout) {
    OpenSlots(layout.terms.value_or(0), "l", layout.term_slots,
              StrCat("l * ", layout.lanes, " + thread % ", layout.lanes),
              "is_term");
  }

  // Writes something for each of a thread's copies of what has these variables.
  void Each(VarSet vars, absl::FunctionRef<void()> write) {
    const Layout* layout = team_.LayoutOf(vars);
    if (layout == nullptr) return write();
    OpenSlots(
        layout->var, "k", layout->slots,
        StrCat("(rank * ", layout->slots, " + k) * ",
               team_.threads / layout->lanes, " + thread / ", layout->lanes),
        "is_own");
    if (HasTerms(layout, vars)) OpenTerms(*layout);
    write();
    if (HasTerms(layout, vars)) code_.Close();
    code_.Close();
  }

  void Define(ValueId id, const std::string& text) {
    if (team_.LayoutOf(kernel_[id].vars) == nullptr)
      return code_.Let(RegisterType(kernel_[id].dtype), Name(id), text);
    Declare("v", id);
    Each(kernel_[id].vars, [&] { code_.Assign(Name(id), text); });
  }

  void Define(ValueId id) { Define(id, writer_.body.Expression(id)); }

  void WriteStore(const Store& store) {
    const VarSet vars = kernel_.indices.vars(store.index);
    Each(vars, [&] {
      code_.AddIf(team_.LayoutOf(vars) != nullptr ? "is_own"
                                                  : "rank == 0 && thread == 0",
                  {loop::Assign{writer_.body.Element(store),
                                ToStorage(kernel_[store.value].dtype,
                                          Name(store.value))}});
    });
  }

  std::string PositionAt(const std::string& step) const {
    return serial_.reverse ? StrCat("count - 1 - (", step, ")") : step;
  }

  void LoadAhead(const std::string& step) {
    if (parts_.ahead.empty()) return;
    code_.If(StrCat(step, " < count"));
    code_.Let("idx", VarName(serial_.var), PositionAt(step));
    for (const ValueId id : parts_.ahead)
      Each(kernel_[id].vars, [&] {
        code_.Assign(Name(id, "ahead"), writer_.body.Expression(id));
      });
    code_.Close();
  }

  // This step's half of new memory that a block, or else the grid, can reach.
  std::string Meeting(std::string_view type, int64_t element_bytes,
                      int64_t count, bool in_block) {
    std::string name = writer_.NewName("meeting");
    std::string both = name + "_both";
    if (in_block) {
      code_.Shared(type, element_bytes, both, 2 * count);
    } else {
      both = writer_.parameters.Scratch(
          "u8", writer_.TakeScratch(2 * count * element_bytes));
    }
    code_.Let("auto", name,
              StrCat("(", type, "*)", both, " + (int)(step & 1) * ", count));
    return name;
  }

  // An alias, since a macro's arguments can have no comma.
  std::string StateTypeOf(ValueId id) {
    const auto [it, added] = state_types_.try_emplace(id, StrCat("State", id));
    if (added)
      absl::StrAppend(&writer_.types, "using ", it->second, " = ",
                      StateType(kernel_, kernel_[id]), ";\n");
    return it->second;
  }

  std::string AddTerm(ValueId id) const {
    const ValueIds& operands = kernel_[id].operands;
    return StrCat("state", id, ".add(", Name(operands[0]),
                  operands.size() > 1 ? StrCat(", ", Name(operands[1])) : "",
                  ")");
  }

  void NewState(ValueId id) {
    code_.Variable(StateTypeOf(id), StrCat("state", id),
                   EmptyState(kernel_, kernel_[id]));
  }

  std::string ResultOf(ValueId id) const {
    return StrCat("state", id, ".result(",
                  ir::GivesIndex(kernel_[id].combiner)
                      ? WorstValue(kernel_, kernel_[id])
                      : "",
                  ")");
  }

  void DefineNested(ValueId id) {
    const Layout& layout = *team_.LayoutOf(kernel_[id].vars);
    Declare("v", id);
    Each(kernel_[id].vars, [&] {
      NewState(id);
      OpenTerms(layout);
      code_.AddIf("is_term", {loop::Call{AddTerm(id)}});
      code_.Close();
      code_.Collective(
          StrCat("merge_in_warp<1, ", layout.lanes, ">(state", id, ")"));
      code_.Assign(Name(id), ResultOf(id));
    });
  }

  // What comes before the barrier. Returns whether it needs one.
  bool Offer(ValueId id) {
    const Value& value = kernel_[id];
    const auto var = static_cast<VarId>(value.number);
    if (value.kind == Value::kExchanged) {
      const auto [it, added] = shown_.try_emplace({value.operands[0], var});
      if (!added) return false;
      it->second =
          Meeting(RegisterType(value.dtype), 4 * RegisterWords(value.dtype),
                  kernel_.indices.extent(var), !is_grid());
      Each(Bit(var), [&] {
        code_.AddIf(StrCat("is_own && thread % ",
                           team_.LayoutOf(Bit(var))->lanes, " == 0"),
                    {loop::Assign{StrCat(it->second, "[", VarName(var), "]"),
                                  Name(value.operands[0])}});
      });
      return true;
    }
    if (value.kind != Value::kReduce) return false;
    const int64_t bytes = StateBytesAtMost(kernel_, value);
    NewState(id);
    Each(Bit(var), [&] { code_.AddIf("is_own", {loop::Call{AddTerm(id)}}); });
    const std::string slots =
        Meeting(StateTypeOf(id), bytes, team_.threads / kWarpThreads, true);
    code_.Collective(
        StrCat("merge_in_block<1, kThreads>(state", id, ", ", slots, ")"));
    if (!is_grid()) return false;
    partials_[id] = Meeting(StateTypeOf(id), bytes, team_.blocks, false);
    code_.AddIf("thread == 0",
                {loop::Assign{partials_[id] + "[rank]", StrCat("state", id)}});
    return true;
  }

  void DefineInStep(ValueId id) {
    const Value& value = kernel_[id];
    if (value.kind == Value::kExchanged) {
      Define(id, StrCat(shown_[{value.operands[0], value.number}], "[",
                        writer_.body.IndexText(value.index), "]"));
    } else if (value.kind == Value::kReduce) {
      if (is_grid()) {
        code_.Assign(StrCat("state", id), EmptyState(kernel_, value));
        code_.Collective(StrCat("merge_partials<", team_.blocks, ">(state", id,
                                ", ", partials_[id], ")"));
      }
      Define(id, ResultOf(id));
    } else if (value.kind == Value::kNestedReduce) {
      DefineNested(id);
    } else if (std::ranges::count(parts_.ahead, id) == 0) {
      Define(id);
    }
  }

  // Everything is offered as soon as it is known, so that barriers are fewest.
  void WritePhase(int phase) {
    bool waits = false;
    for (const ValueId id : parts_.in_step) {
      const Value& value = kernel_[id];
      if ((value.kind == Value::kExchanged
               ? kernel_[value.operands[0]].phase + 1
               : value.phase) == phase)
        waits |= Offer(id);
    }
    if (waits && is_grid())
      code_.Collective(
          StrCat("grid_sync(", writer_.parameters.Counters(), ", sense)"));
    if (waits && !is_grid()) code_.Add({loop::Barrier::kBlock});
    // These are in flight while partial results are merged.
    const auto early = [&](ValueId id) {
      return kernel_[id].kind == Value::kExchanged &&
             kernel_.Uses(id).size() == 1;
    };
    for (const ValueId id : parts_.in_step) {
      if (kernel_[id].phase == phase && early(id)) DefineInStep(id);
    }
    for (const ValueId id : parts_.in_step) {
      if (kernel_[id].phase == phase && !early(id)) DefineInStep(id);
    }
  }

  void WriteStep() {
    code_.Let("i64", Name(serial_.position), PositionAt("step"));
    code_.Let("idx", VarName(serial_.var),
              StrCat("(idx)", Name(serial_.position)));
    for (const ValueId id : parts_.ahead) Define(id, Name(id, "ahead"));
    LoadAhead("step + 1");
    int phases = 0;
    for (const ValueId id : parts_.in_step)
      phases = std::max(phases, kernel_[id].phase);
    for (int phase = 0; phase <= phases; ++phase) WritePhase(phase);
    for (const Store& store : parts_.step_stores) WriteStore(store);
    if (serial_.goes_on)
      code_.AddIf("!" + Name(*serial_.goes_on),
                  {loop::Assign{"step", "count - 1"}});
    for (const SerialAxis::Carry& carry : serial_.carries) {
      Declare("next", carry.current);
      Each(kernel_[carry.current].vars, [&] {
        code_.Assign(Name(carry.current, "next"), Name(carry.next));
      });
    }
    for (const SerialAxis::Carry& carry : serial_.carries) {
      Each(kernel_[carry.current].vars, [&] {
        code_.Assign(Name(carry.current), Name(carry.current, "next"));
      });
    }
  }

  const Kernel& kernel_;
  const SerialAxis& serial_;
  const LoopTeam& team_;
  const SerialParts parts_;
  KernelWriter writer_;
  loop::Builder& code_;
  std::map<std::pair<ValueId, int64_t>, std::string> shown_;
  std::map<ValueId, std::string> partials_;
  std::map<ValueId, std::string> state_types_;
};

}  // namespace

Verdict ScheduleTeamLoop(const Kernel& kernel, const SerialAxis& serial,
                         const Target& target) {
  const std::optional<LoopTeam> team = ChooseLoopTeam(kernel, serial, target);
  if (!team) return Refusal{"its state does not fit on the chip"};
  return Proposal{team->seconds, [=, team = *team] {
                    return TeamLoopWriter(kernel, serial, team, target).Write();
                  }};
}

}  // namespace tarry::codegen::cuda
