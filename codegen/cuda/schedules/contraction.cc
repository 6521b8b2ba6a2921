#include "codegen/cuda/schedules/contraction.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/cost/team.h"
#include "codegen/cuda/cost/team_sizer.h"
#include "codegen/cuda/schedules/reduction.h"
#include "codegen/cuda/schedules/reuse.h"
#include "codegen/kernel/cost.h"
#include "codegen/kernel/transform.h"

namespace tarry::codegen::cuda {
namespace {

constexpr int kThreads = 128;
// Threads across rows, and those that share one.
constexpr std::pair<int, int> kShapes[] = {{1, 1},   {1, 4},  {1, 8}, {1, 32},
                                           {1, 128}, {8, 16}, {32, 4}};
// Shorter rows are mostly their own loads, as if they had a large operand.
constexpr int64_t kLeastColumns = 16;
// For a tile's row values, totals and loads.
constexpr int64_t kPreferredWords = 96;
// A loop body this long hides its own overhead and the latency of its loads.
constexpr double kLoopInstructions = 256;
// A row kernel that is estimated at less than this many times its traffic has
// nothing to gain, and a contraction must take no more than this share of it.
constexpr double kBoundByArithmetic = 1.3;
constexpr double kRequiredShare = 0.85;

// How many blocks fit a multiprocessor with that many words, and with more.
constexpr std::pair<int64_t, int> kResidentBlocks[] = {
    {104, 4}, {148, 3}, {232, 2}};
// A thread waits this many instructions for each round of loads, if they come
// from the cache, from one run of memory for each warp, and from several.
constexpr double kCacheLatency = 600;
constexpr double kMemoryLatency = 1100;
constexpr double kScatteredLatency = 2000;
// Other schedules' estimates leave out about this much idling in a round.
constexpr double kUsualWait = 120;
// With more states than this, adding each round to the totals would be a large
// part of the work, so a batch has kBatchElements.
constexpr int64_t kFewStates = 8;
constexpr int kBatchElements = 32;
// More would take longer to spill and to merge than their tile saves.
constexpr int64_t kMostStates = 48;
// A block that shares its rows with others has at least this many rounds.
constexpr int64_t kLeastRounds = 8;
constexpr double kLaunchesOfSplit = 6;

struct Choice {
  Team team;
  // To compare with other schedules, and with other teams.
  double nominal_seconds = 0;
  double seconds = std::numeric_limits<double>::infinity();
};

int64_t ReuseOf(const Kernel& kernel, const Value& load) {
  return kernel.Extent((kernel.row_set() | kernel.column_set()) & ~load.vars);
}

// Whether it loads something for each pair, though a thin axis may repeat it.
bool IsLarge(const Kernel& kernel, const Value& value) {
  return value.kind == Value::kLoad &&
         (value.vars & kernel.column_set()) != 0 &&
         ReuseOf(kernel, value) <= kThinAxis;
}

bool HasLargeOperand(const Kernel& kernel) {
  return std::ranges::any_of(kernel.values(), [&](const Value& value) {
    return IsLarge(kernel, value);
  });
}

// Rows that read the same part of a large operand become neighbours, or each
// would fetch it from memory.
Kernel WithThinAxesLast(Kernel kernel) {
  VarSet varying = 0;
  for (const Value& value : kernel.values()) {
    if (IsLarge(kernel, value)) varying |= value.vars;
  }
  std::ranges::stable_partition(
      kernel.rows, [&](VarId var) { return (varying & Bit(var)) != 0; });
  return kernel;
}

bool IsContraction(const Kernel& kernel, const Target& target) {
  const auto is_shared = [&](const Value& value) {
    return value.kind == Value::kLoad &&
           (value.vars & kernel.column_set()) != 0 && !IsLarge(kernel, value);
  };
  const auto stores_pairs = [&](const Store& store) {
    return (kernel.indices.vars(store.index) & kernel.column_set()) != 0;
  };
  return std::ranges::any_of(kernel.values(), is_shared) &&
         std::ranges::none_of(kernel.stores, stores_pairs) &&
         kernel.row_count() >= target.LeastContractionRows() &&
         !IsSmall(kernel, target);
}

double LatencyOf(const Kernel& kernel, const Team& team) {
  if (!HasLargeOperand(kernel)) return kCacheLatency;
  const bool runs_along_rows =
      std::ranges::any_of(kernel.values(), [&](const Value& value) {
        return IsLarge(kernel, value) &&
               kernel.indices.Slope(value.index, team.lanes.var) == 1;
      });
  const int in_one_run = !runs_along_rows  ? team.across
                         : team.across > 1 ? 1
                                           : team.size;
  return in_one_run >= kWarpThreads ? kMemoryLatency : kScatteredLatency;
}

Choice Estimate(const Kernel& kernel, const Team& team, const TeamCost& cost,
                const Target& target) {
  const int64_t blocks = ir::CeilDiv(
      ir::CeilDiv(kernel.row_count(), team.rows_in_block()) * team.splits,
      target.processors);
  const int64_t rounds =
      ir::CeilDiv(ChunkCount(kernel, kernel.columns, team.lanes),
                  team.sharing() * team.chunks);
  // Each of a multiprocessor's four schedulers has one warp of each block, and
  // stands idle only while they all wait.
  const double latency = LatencyOf(kernel, team);
  const auto idle_in_wave = [&](int64_t warps) {
    const double others = static_cast<double>((warps - 1) * team.chunks) *
                          cost.chunk.instructions;
    return warps == 0 ? 0 : latency * latency / (latency + others);
  };
  const int64_t waves = blocks / team.resident_blocks;
  const double waiting =
      static_cast<double>(rounds + 1) *
      (static_cast<double>(waves) * idle_in_wave(team.resident_blocks) +
       idle_in_wave(blocks % team.resident_blocks)) /
      static_cast<double>(blocks);
  const auto threads =
      static_cast<double>(blocks * target.processors * kThreads);
  Work work = MeasureWork(kernel);
  work.instructions = threads * ThreadInstructions(kernel, team, cost);
  const double usual = static_cast<double>(rounds + 1) * kUsualWait;
  work.instructions += threads * std::max(waiting - usual, 0.0);
  const double nominal_seconds = Seconds(work, target);
  work.instructions += threads * std::min(waiting, usual);
  return {team, nominal_seconds,
          Seconds(work, target) +
              (team.splits > 1 ? kLaunchesOfSplit * target.launch_seconds : 0)};
}

// Fills in the rest of a team whose lanes and shape are set.
Choice Complete(const Kernel& kernel, Team team, const Target& target) {
  const int64_t columns = ChunkCount(kernel, kernel.columns, team.lanes);
  const TeamCost cost = EstimateTeam(kernel, team);
  // The totals of long batches may wait in memory.
  const int64_t states =
      std::ranges::count(kernel.values(), Value::kReduce, &Value::kind);
  const int64_t fixed =
      cost.row.load_words + (states + std::min(states, kFewStates)) *
                                std::max(MainElementBytes(kernel) / 4, 1);
  const auto* fit = std::ranges::find_if(kResidentBlocks, [&](auto limit) {
    return fixed + cost.chunk.load_words <= limit.first;
  });
  if (fit == std::end(kResidentBlocks) || states > kMostStates ||
      (team.lanes.count > 1 &&
       cost.chunk.instructions > 3 * kLoopInstructions) ||
      MergeBytes(kernel, team) > target.shared_bytes) {
    return {};
  }
  team.resident_blocks = fit->second;
  while (team.chunks * cost.chunk.instructions < kLoopInstructions / 2 &&
         fixed + 2 * cost.chunk.load_words * team.chunks <= kPreferredWords &&
         int64_t{2} * team.chunks * team.size <= columns) {
    team.chunks *= 2;
  }
  const int64_t round = int64_t{team.chunks} * team.size;
  if (columns % round == 0 || team.chunks == 1) team.whole_chunks = team.chunks;
  if (states > kFewStates)
    team.rounds_in_batch =
        std::max(kBatchElements / (team.chunks * team.lanes.count), 1);
  const int64_t row_blocks =
      ir::CeilDiv(kernel.row_count(), team.rows_in_block());
  if (team.stacked == 1) {
    team.splits = std::clamp<int64_t>(
        team.resident_blocks * target.processors / row_blocks, 1,
        ir::CeilDiv(columns, kLeastRounds * round));
  }
  return Estimate(kernel, team, cost, target);
}

Choice ChooseTeam(const Kernel& kernel, const Target& target) {
  Choice best;
  const VarId inner = kernel.columns.back();
  for (int count : LaneCounts(kernel, inner)) {
    if (kernel.indices.extent(inner) % count != 0) break;
    const Lanes lanes = {inner, count};
    for (const auto& [across, size] : kShapes) {
      if (size > ChunkCount(kernel, kernel.columns, lanes)) continue;
      const Choice choice = Complete(kernel,
                                     {.lanes = lanes,
                                      .across = across,
                                      .size = size,
                                      .stacked = kThreads / (across * size),
                                      .streamed = true},
                                     target);
      if (choice.seconds < best.seconds) best = choice;
    }
  }
  return best;
}

}  // namespace

Verdict ScheduleContraction(const Kernel& kernel, const Target& target) {
  const Refusal unshared = {"its rows do not share their loads"};
  if (!IsContraction(kernel, target)) return unshared;
  std::optional<Proposal> rival;
  if (HasLargeOperand(kernel) || kernel.column_count() < kLeastColumns) {
    if (kernel.passes() > 1) return unshared;
    Verdict rows = ScheduleReduction(WithThinAxesLast(kernel), target);
    Work traffic = MeasureWork(kernel);
    traffic.instructions = 0;
    auto* proposal = std::get_if<Proposal>(&rows);
    if (proposal == nullptr ||
        proposal->seconds < kBoundByArithmetic * Seconds(traffic, target))
      return rows;
    rival = std::move(*proposal);
  }
  const Kernel merged =
      kernel.passes() > 1 ? MergeDependentReductions(kernel) : kernel;
  if (merged.passes() > 1) return Refusal{"it needs a second pass"};
  Kernel tiled = ExposeReuse(merged, /*contracts=*/true, [&](const Kernel& k) {
    return ChooseTeam(k, target).seconds;
  });
  const Choice choice = ChooseTeam(tiled, target);
  const bool fits = choice.seconds < std::numeric_limits<double>::infinity();
  if (rival &&
      (!fits || choice.nominal_seconds > kRequiredShare * rival->seconds))
    return std::move(*rival);
  if (!fits) return Refusal{"a row's values do not fit in registers"};
  return Proposal{choice.nominal_seconds,
                  [tiled = std::move(tiled), choice, target] {
                    return EmitTeam(tiled, choice.team, target, "contraction");
                  }};
}

}  // namespace tarry::codegen::cuda
