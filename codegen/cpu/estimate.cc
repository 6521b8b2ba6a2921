#include "codegen/cpu/estimate.h"

#include <algorithm>

namespace tarry::codegen::cpu {
namespace {

// Several times what it takes to wake a thread.
constexpr double kBlockSeconds = 15e-6;
// With fewer tiles than this, a large machine would have idle or late threads.
constexpr int64_t kEnoughTiles = 48;
// Segments are cheap, so cutting aims well above that.
constexpr int64_t kWantedSegments = 128;
// Setting up a vector loop and leaving it.
constexpr double kRunOverhead = 20 * kScalarInstruction;

double Bytes(const Work& work) {
  return static_cast<double>(work.bytes_read + work.bytes_written);
}

// Cores overlap memory and arithmetic only in part. Counting some of the lesser
// also breaks ties between schedules that move the same bytes.
double Overlapped(double memory, double arithmetic) {
  return std::max(memory, arithmetic) + 0.25 * std::min(memory, arithmetic);
}

// How much dearer than full vectors a run is, given its ragged end.
double Raggedness(int64_t run) {
  const int64_t iterations = run / 16 + run % 16 / 8 + run % 8;
  return 16.0 * static_cast<double>(iterations) / static_cast<double>(run);
}

}  // namespace

Work LoopWork(const Kernel& kernel, VarId lane, int64_t run,
              const ValueList& shared) {
  run = lane < 0 ? 1 : std::min(run, kernel.indices.extent(lane));
  const double ragged = Raggedness(run);
  const VarSet rows = kernel.row_set();
  const VarSet columns = kernel.column_set();
  const auto cost = [&](VarSet vars, double each) {
    const VarSet loops = (vars & columns) != 0 ? rows | columns : rows;
    const auto points = static_cast<double>(kernel.Extent(loops));
    if ((vars & LaneSet(lane)) != 0) {
      return points * each * (each < 2 * kScalarInstruction ? ragged : 1);
    }
    const auto sharers = (loops & LaneSet(lane)) != 0 ? run : 1;
    return points * each * kScalarInstruction / static_cast<double>(sharers);
  };

  Work work = MeasureWork(kernel);
  work.instructions = kRunOverhead * kernel.passes() *
                      static_cast<double>(kernel.Extent(rows | columns)) /
                      static_cast<double>(run);
  std::vector<bool> skipped(kernel.size());
  for (ValueId id : Reach(kernel, shared, [](ValueId) { return false; })) {
    skipped[id] = true;
  }
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Value& value = kernel[id];
    if (value.vars == 0 && value.kind != Value::kReduce) continue;
    const bool reduces =
        value.kind == Value::kReduce || value.kind == Value::kColumnReduce;
    if (skipped[id] && !reduces) continue;
    work.instructions +=
        cost(reduces ? rows | columns : value.vars, LaneCost(kernel, id, lane));
  }
  for (const Store& store : kernel.stores) {
    work.instructions +=
        cost(kernel.indices.vars(store.index),
             AccessCost(kernel, store.index, kernel[store.value].dtype, lane));
  }
  return work;
}

bool ShouldStream(const Work& work) {
  // A large last-level cache. Small results are not worth the extra copy.
  constexpr double kCachedBytes = 48 << 20;
  return Bytes(work) >= kCachedBytes && work.bytes_written * 16 >= work.bytes_read;
}

int64_t WorthwhileBlocks(const Work& work) {
  const Target core = CpuTarget(1);
  const double seconds =
      Overlapped(Bytes(work) / core.bytes_per_second,
                 work.instructions / core.instructions_per_second);
  constexpr double kMostBlocks = 1 << 16;
  return static_cast<int64_t>(
      std::clamp(seconds / kBlockSeconds, 1.0, kMostBlocks));
}

int64_t Segments(const Work& work, int64_t tiles, int64_t steps) {
  if (tiles >= kEnoughTiles) return 1;
  const int64_t wanted = std::min(
      {steps, kWantedSegments / tiles, WorthwhileBlocks(work) / (2 * tiles)});
  return wanted < 2 ? 1 : CeilDiv(steps, CeilDiv(steps, wanted));
}

double Estimate(const Work& work, const Target& target, int64_t tiles,
                int launches) {
  const int threads = static_cast<int>(
      std::min<int64_t>({target.processors, tiles, WorthwhileBlocks(work)}));
  const double bytes_per_second =
      std::min(target.bytes_per_second, CpuTarget(threads).bytes_per_second);
  const double instructions_per_second =
      target.instructions_per_second * threads / target.processors;
  return launches * target.launch_seconds +
         Overlapped(Bytes(work) / bytes_per_second,
                    work.instructions / instructions_per_second);
}

}  // namespace tarry::codegen::cpu
