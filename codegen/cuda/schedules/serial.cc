#include "codegen/cuda/schedules/serial.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/emit/kernel_writer.h"
#include "codegen/kernel/serial.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

constexpr int kMostThreads = 128;
// The registers for loads of later steps, and the most values in a round.
constexpr int64_t kWordsAhead = 64;
constexpr int64_t kMostSteps = 32;
constexpr int64_t kMostValuesInRound = 512;

class SerialWriter {
 public:
  SerialWriter(const Kernel& kernel, const SerialAxis& serial,
               const Target& target)
      : kernel_(kernel),
        serial_(serial),
        parts_(kernel, serial),
        writer_(kernel, target),
        code_(writer_.code) {
    int64_t words = 0;
    for (const ValueId id : parts_.ahead)
      words += RegisterWords(kernel[id].dtype);
    const int64_t most =
        words > 0 ? std::min(kWordsAhead / words, kMostSteps) : kSettlingPeriod;
    steps_ = std::clamp<int64_t>(
        kMostValuesInRound / (std::ssize(parts_.in_step) + 1), 1,
        std::max<int64_t>(most, 1));
  }

  Emitted Write() && {
    const std::string item = VarName(kernel_.rows[0]);
    code_.Let("idx", item, "block * kThreads + thread");
    code_.AddIf(
        StrCat(item, " >= ", writer_.parameters.Size("items", serial_.items)),
        {loop::Jump::kReturn});
    for (const ValueId id : parts_.before) Define(id);
    for (const SerialAxis::Carry& carry : serial_.carries)
      code_.Variable(TypeOf(carry.current), Name(carry.current),
                     Name(carry.initial));
    code_.Variable("bool", "live", "true");
    code_.Variable("i64", "step", "0");
    if (steps_ > 1) WriteRounds(steps_);
    WriteRounds(1);
    WriteStores(parts_.last_stores);
    // Few items are spread over all the multiprocessors.
    const int threads =
        std::max(PowerOfTwo(serial_.items / (2 * writer_.target.processors),
                            kMostThreads),
                 kWarpThreads);
    if (!parts_.ahead.empty()) writer_.tags.emplace_back("prefetched");
    if (serial_.may_settle) writer_.tags.emplace_back("settles");
    return writer_.Finish(
        "serial",
        serial_.items == 1
            ? "a loop inside one thread, since its state is small"
            : StrCat("a loop inside each of ", serial_.items,
                     " threads, since its items are independent"),
        {.blocks = ir::CeilDiv(serial_.items, threads),
         .threads = threads,
         .may_start_early = false});
  }

 private:
  static std::string Name(ValueId id) { return StrCat("v", id); }
  std::string TypeOf(ValueId id) const { return RegisterType(kernel_[id]); }
  void Define(ValueId id) {
    code_.Let(TypeOf(id), Name(id), writer_.body.Expression(id));
  }

  void WriteStores(const std::vector<Store>& stores) {
    for (const Store& store : stores)
      code_.Assign(writer_.body.Element(store),
                   ToStorage(kernel_[store.value].dtype, Name(store.value)));
  }

  void OpenSteps(int64_t steps) {
    code_.Unrolled("u", steps);
    code_.Let("i64", Name(serial_.position),
              serial_.reverse ? StrCat(Name(serial_.count), " - 1 - step - u")
                              : "step + u");
    code_.Let("idx", VarName(serial_.var),
              StrCat("(idx)", Name(serial_.position)));
  }

  // As many whole rounds of `steps` as remain. Each first loads for all of
  // them.
  void WriteRounds(int64_t steps) {
    code_.Open({.hint = loop::For::kRolled,
                .type = "i64",
                .counter = "left",
                .first = StrCat(Name(serial_.count), " - step"),
                .condition = StrCat("live && left >= ", steps),
                .advance = StrCat("left -= ", steps, ", step += ", steps)});
    for (const ValueId id : parts_.ahead)
      code_.Registers(TypeOf(id), StrCat("ahead", id), {steps});
    if (!parts_.ahead.empty()) {
      OpenSteps(steps);
      for (const ValueId id : parts_.ahead)
        code_.Assign(StrCat("ahead", id, "[u]"), writer_.body.Expression(id));
      code_.Close();
    }
    OpenSteps(steps);
    if (serial_.goes_on) code_.If("live");
    for (const ValueId id : parts_.in_step) {
      if (std::ranges::count(parts_.ahead, id) > 0) {
        code_.Let(TypeOf(id), Name(id), StrCat("ahead", id, "[u]"));
      } else {
        Define(id);
      }
    }
    WriteStores(parts_.step_stores);
    if (serial_.goes_on) code_.Assign("live", Name(*serial_.goes_on));
    WriteCarries(steps);
    if (serial_.goes_on) code_.Close();
    code_.Close();
    code_.Close();
  }

  void WriteCarries(int64_t steps) {
    std::vector<std::string> same;
    for (const SerialAxis::Carry& carry : serial_.carries) {
      code_.Let(TypeOf(carry.next), StrCat("next", carry.current),
                Name(carry.next));
      same.push_back(StrCat("same_bits(next", carry.current, ", ",
                            Name(carry.current), ")"));
    }
    if (serial_.may_settle)
      code_.AddIf(
          StrCat("u == ", steps - 1, " && ", absl::StrJoin(same, " && ")),
          {loop::Assign{"live", "false"}});
    for (const SerialAxis::Carry& carry : serial_.carries)
      code_.Assign(Name(carry.current), StrCat("next", carry.current));
  }

  const Kernel& kernel_;
  const SerialAxis& serial_;
  const SerialParts parts_;
  KernelWriter writer_;
  loop::Builder& code_;
  int64_t steps_ = 1;
};

// What a thread finds before the loop and has no registers for. It reads that
// from memory in every step.
int64_t SpilledBytes(const Kernel& kernel, const SerialParts& parts) {
  std::vector<bool> is_read(kernel.size());
  for (const ValueId id : parts.in_step) {
    for (const ValueId operand : kernel[id].operands) is_read[operand] = true;
  }
  int64_t words = 0;
  for (const ValueId id : parts.before) {
    if (is_read[id]) words += RegisterWords(kernel[id].dtype);
  }
  return 4 * std::max<int64_t>(words - kMostRegisters, 0);
}

}  // namespace

Verdict ScheduleThreadLoop(const Kernel& kernel, const SerialAxis& serial,
                           const Target& target) {
  const double each =
      std::max(kLoneInstructionSeconds, static_cast<double>(serial.items) /
                                            target.instructions_per_second);
  const SerialParts parts(kernel, serial);
  const double spilling =
      static_cast<double>(SpilledBytes(kernel, parts) * serial.items) /
      target.bytes_per_second;
  return Proposal{each * StepInstructions(kernel, parts) + spilling,
                  [=] { return SerialWriter(kernel, serial, target).Write(); }};
}

}  // namespace tarry::codegen::cuda
