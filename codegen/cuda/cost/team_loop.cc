#include "codegen/cuda/cost/team_loop.h"

#include <algorithm>
#include <bit>
#include <set>

#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/schedules/serial.h"
#include "codegen/kernel/cost.h"

namespace tarry::codegen::cuda {
namespace {

constexpr int kMostThreads = 1024;
// For addresses and passing values.
constexpr int64_t kSpareRegisters = 32;
// Bounds the unrolled code.
constexpr double kMostInstructions = 6000;
constexpr double kMergeInstructions = 12;
constexpr double kBlockBarrierSeconds = 4e-8;
constexpr int64_t kStateBytes = 16;

LoopTeam::Layout LayOut(const Kernel& kernel, const SerialAxis::Spread& spread,
                        int64_t threads) {
  LoopTeam::Layout layout = {.var = spread.var,
                             .extent = kernel.indices.extent(spread.var),
                             .terms = spread.terms};
  if (spread.terms) {
    const int64_t terms = kernel.indices.extent(*spread.terms);
    const auto spare = static_cast<int>(std::bit_floor<uint64_t>(
        std::max<int64_t>(threads / layout.extent, 1)));
    layout.lanes = std::min(spare, PowerOfTwo(terms, kWarpThreads));
    layout.term_slots = ir::CeilDiv(terms, layout.lanes);
  }
  layout.slots = ir::CeilDiv(layout.extent * layout.lanes, threads);
  return layout;
}

// What a thread keeps from step to step.
int64_t KeptWords(const Kernel& kernel, const SerialAxis& serial,
                  const SerialParts& parts, const LoopTeam& team) {
  std::set<ValueId> kept;
  for (const SerialAxis::Carry& carry : serial.carries)
    kept.insert(carry.current);
  for (const ValueId id : parts.in_step) {
    // An exchange's address is hoisted. Those of a sum's terms share one.
    const bool is_term = std::ranges::any_of(kernel.nested, [&](VarId var) {
      return (kernel[id].vars & Bit(var)) != 0;
    });
    if (kernel[id].kind == Value::kLoad ||
        (kernel[id].kind == Value::kExchanged && !is_term))
      kept.insert(id);
    for (const ValueId x : kernel.Uses(id)) {
      if ((kernel[x].vars & Bit(serial.var)) == 0 && kernel[x].vars != 0 &&
          kernel[x].dtype != bool_)
        kept.insert(x);
    }
  }
  int64_t words = 0;
  for (const ValueId id : kept)
    words += team.Slots(kernel[id].vars) * RegisterWords(kernel[id].dtype);
  return words;
}

std::optional<LoopTeam> Consider(const Kernel& kernel, const SerialAxis& serial,
                                 const SerialParts& parts, const Target& target,
                                 int threads, int blocks) {
  LoopTeam team = {threads, blocks};
  for (const SerialAxis::Spread& spread : serial.spreads)
    team.layouts.push_back(LayOut(kernel, spread, int64_t{threads} * blocks));
  double instructions = 0;
  int barriers = 0;
  int64_t shared_bytes = 0;
  int64_t cached_bytes = 0;
  std::set<ValueId> shown;
  for (const ValueId id : parts.in_step) {
    const Value& value = kernel[id];
    barriers = std::max(barriers, value.phase);
    instructions +=
        static_cast<double>(team.Slots(value.vars)) * InstructionCost(value);
    if (value.kind == Value::kReduce || value.kind == Value::kNestedReduce) {
      const LoopTeam::Layout& layout =
          *team.LayoutOf(Bit(static_cast<VarId>(value.number)));
      instructions += static_cast<double>(layout.slots * layout.term_slots) +
                      kMergeInstructions *
                          static_cast<double>(layout.terms ? layout.slots : 2);
      if (!layout.terms)
        shared_bytes += 2 * kStateBytes * threads / kWarpThreads;
    } else if (value.kind == Value::kExchanged &&
               shown.insert(value.operands[0]).second) {
      (blocks == 1 ? shared_bytes : cached_bytes) +=
          RegisterWords(value.dtype) * 2 * 4 *
          kernel.indices.extent(static_cast<VarId>(value.number));
    }
  }
  const int64_t room =
      std::min(target.registers / threads, kMostRegisters) - kSpareRegisters;
  if (instructions > kMostInstructions || shared_bytes > target.shared_bytes ||
      KeptWords(kernel, serial, parts, team) > room)
    return std::nullopt;
  // Items take turns on the multiprocessors, and hide each other's waits.
  const double work = instructions * threads * target.processors /
                      target.instructions_per_second;
  const double alone =
      std::max(work, instructions * kLoneInstructionSeconds) +
      barriers * (blocks > 1 ? kGridBarrierSeconds : kBlockBarrierSeconds);
  team.seconds = std::max(alone, work * static_cast<double>(ir::CeilDiv(
                                            serial.items, target.processors)));
  team.seconds += static_cast<double>(cached_bytes) / target.bytes_per_second;
  return team;
}

}  // namespace

const LoopTeam::Layout* LoopTeam::LayoutOf(VarSet vars) const {
  const auto found =
      std::ranges::find_if(layouts, [vars](const Layout& layout) {
        return (vars & (Bit(layout.var) |
                        Bit(layout.terms.value_or(layout.var)))) != 0;
      });
  return found == layouts.end() ? nullptr : &*found;
}

int64_t LoopTeam::Slots(VarSet vars) const {
  const Layout* layout = LayoutOf(vars);
  if (layout == nullptr) return 1;
  return layout->slots * (layout->terms && (vars & Bit(*layout->terms)) != 0
                              ? layout->term_slots
                              : 1);
}

std::optional<LoopTeam> ChooseLoopTeam(const Kernel& kernel,
                                       const SerialAxis& serial,
                                       const Target& target) {
  const SerialParts parts(kernel, serial);
  std::vector<int> grids = {1};
  if (serial.items == 1 && target.cooperates && target.processors > 1) {
    grids.push_back(
        static_cast<int>(std::bit_floor<unsigned>(target.processors)));
    grids.push_back(target.processors);
  }
  std::optional<LoopTeam> best;
  for (const int blocks : grids) {
    for (int threads = kWarpThreads; threads <= kMostThreads; threads *= 2) {
      auto team = Consider(kernel, serial, parts, target, threads, blocks);
      if (team && (!best || team->seconds < best->seconds))
        best = std::move(team);
    }
  }
  return best;
}

}  // namespace tarry::codegen::cuda
