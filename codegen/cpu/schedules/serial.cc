// The serial schedule: a tile of items goes through all its steps together, one
// item in each lane, with the carries on the stack.

#include "codegen/kernel/serial.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/accumulator.h"
#include "codegen/cpu/emit/strip.h"
#include "codegen/cpu/emit/writer.h"
#include "codegen/cpu/estimate.h"

namespace tarry::codegen::cpu {
namespace {

using absl::StrCat;

// Enough vectors to hide the latency of a step, and few enough that they finish
// at about the same one.
constexpr int64_t kLanes = 64;
// For sharing the work, as the count is not known.
constexpr double kTypicalSteps = 100;
constexpr int kPollingPeriod = 4096;
// GCC's time grows with the square of a vector loop's length.
constexpr ValueId kMostValues = 800;

class SerialWriter {
 public:
  SerialWriter(const Kernel& kernel, const SerialAxis& serial, const Work& work)
      : kernel_(kernel),
        serial_(serial),
        parts_(kernel, serial),
        lane_(kernel.rows[0]),
        w_(kernel, {{CeilDiv(serial.items, kLanes), WorthwhileBlocks(work)}}) {}

  Emitted Write(const Work& work) && {
    w_.Let("idx", VarName(lane_), StrCat("tile * ", kLanes));
    w_.Let("idx", "n",
           serial_.items == 1
               ? "1"
               : StrCat("lesser<idx>(", kLanes, ", ",
                        w_.parameters().Size("items", serial_.items),
                        " - tile * ", kLanes, ")"));
    w_.Hoist(parts_.before, Bit(lane_));
    KeepInvariants();
    Kept initial;
    for (const SerialAxis::Carry& carry : serial_.carries) {
      for (const char* stem : {"carry", "next"})
        w_.Stack(ArrayType(kernel_[carry.current].dtype),
                 StrCat(stem, carry.current), {kLanes});
      initial.emplace_back(carry.initial,
                           StrCat("carry", carry.current, "[j]"));
    }
    Write({.keeps = initial});
    for (const SerialAxis::Carry& carry : serial_.carries) {
      w_.BindElement(
          carry.current,
          StrCat(
              "carry", carry.current,
              (kernel_[carry.current].vars & Bit(lane_)) != 0 ? "[j]" : "[0]"));
    }
    WriteSteps();
    Write({.stores = parts_.last_stores});
    if (serial_.may_settle) w_.tags = {"settles"};
    return w_.Emit("serial",
                   StrCat("a loop for each of ", serial_.items,
                          " items, in vectors, since they are independent"),
                   work);
  }

 private:
  void Write(Strip strip) {
    // A store that all items share is of one element.
    const auto shared =
        std::ranges::stable_partition(strip.stores, [&](const Store& store) {
          return (kernel_.indices.vars(store.index) & Bit(lane_)) != 0;
        });
    const std::vector<Store> scalars(shared.begin(), shared.end());
    strip.stores.erase(shared.begin(), shared.end());
    strip.lane = lane_;
    strip.capacity = kLanes;
    strip.vectorize = serial_.items > 1;
    WriteStrip(w_, strip);
    w_.StoreScalars(scalars);
  }

  void KeepInvariants() {
    ValueList kept;
    for (const ValueId id : parts_.in_step) {
      for (const ValueId x : kernel_.Uses(id)) {
        if (kernel_[x].vars == Bit(lane_) && std::ranges::count(kept, x) == 0)
          kept.push_back(x);
      }
    }
    if (!kept.empty()) KeepStrip(w_, lane_, kLanes, kept);
  }

  void WriteSteps() {
    const std::string count = w_.Name(serial_.count);
    w_.Variable("bool", "live", "true");
    w_.Open({.type = "i64",
             .counter = "step",
             .first = "0",
             .condition = StrCat("live && step < ", count),
             .advance = "++step"});
    w_.Let("idx", VarName(serial_.var),
           serial_.reverse ? StrCat(count, " - 1 - step") : "step");
    w_.Bind(serial_.position, VarName(serial_.var));
    Strip strip = {.stores = parts_.step_stores};
    for (const SerialAxis::Carry& carry : serial_.carries)
      strip.keeps.emplace_back(carry.next,
                               StrCat("next", carry.current, "[j]"));
    if (serial_.goes_on) {
      w_.Stack(ArrayType(bool_), "goes_on", {kLanes});
      strip.keeps.emplace_back(*serial_.goes_on, "goes_on[j]");
    }
    Write(strip);
    if (serial_.goes_on) w_.Assign("live", "any_lane(goes_on, n)");
    if (serial_.may_settle) {
      std::string same = StrCat("step % ", kSettlingPeriod, " == 0");
      for (const SerialAxis::Carry& carry : serial_.carries) {
        absl::StrAppend(&same, " && same_lanes(carry", carry.current, ", next",
                        carry.current, ", n)");
      }
      w_.AddIf(same, {loop::Assign{"live", "false"}});
    }
    w_.AddIf(StrCat("step % ", kPollingPeriod, " == ", kPollingPeriod - 1,
                    " && ", w_.parameters().Interrupted(), "()"),
             {loop::Jump::kReturn});
    w_.ForLanes();
    for (const SerialAxis::Carry& carry : serial_.carries)
      w_.Assign(StrCat("carry", carry.current, "[j]"),
                StrCat("next", carry.current, "[j]"));
    w_.Close();
    w_.Close();
  }

  const Kernel& kernel_;
  const SerialAxis& serial_;
  const SerialParts parts_;
  const VarId lane_;
  Writer w_;
};

}  // namespace

}  // namespace tarry::codegen::cpu

namespace tarry::codegen {

Verdict ScheduleSerialForCpu(const Kernel& kernel, const SerialAxis& serial) {
  if (kernel.size() > cpu::kMostValues)
    return Refusal{"its step is too large for one kernel"};
  return Proposal{0, [kernel, serial] {
                    Work work = MeasureWork(kernel);
                    work.instructions *= cpu::kTypicalSteps;
                    return cpu::SerialWriter(kernel, serial, work).Write(work);
                  }};
}

}  // namespace tarry::codegen
