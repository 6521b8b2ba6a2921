#include "codegen/cuda/schedules/selection.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/cost/window.h"
#include "codegen/cuda/emit/kernel_writer.h"
#include "codegen/cuda/emit/stage.h"
#include "codegen/kernel/cost.h"
#include "codegen/kernel/transform.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

#define KNOB(n, d) (getenv(n) ? atoi(getenv(n)) : d)
constexpr int kMostThreads = 512;
constexpr int kMostCandidates = 4096;
// For each thread, in one round and at least in a whole row.
constexpr int kKeysInRound = 16;
constexpr int64_t kKeysInRow = 256;
constexpr int kMostLanes = 4;
// Bounds the unrolled code.
constexpr int kMostValuesInRound = 1024;

Emitted Emit(const Kernel& kernel, const Target& target) {
  const Store& store = kernel.stores[0];
  const ValueId key = kernel[store.value].operands[0];
  const int64_t k = kernel[store.value].number;
  const int64_t length = kernel.column_count();
  Lanes lanes = {kernel.columns[0], kMostLanes};
  while (length % lanes.count != 0) lanes.count /= 2;
  const int chunks =
      PowerOfTwo(std::max(kMostValuesInRound / kernel.size() / lanes.count, 1),
                 KNOB("SK", kKeysInRound) / lanes.count);
  int threads =
      std::max(PowerOfTwo(std::max(length / KNOB("SR", kKeysInRow), k / 4),
                          KNOB("ST", kMostThreads)),
               kWarpThreads);
  while (threads < kMostThreads && int64_t{threads} * kKeysInRound < length &&
         kernel.row_count() * threads < target.busy_threads * target.processors)
    threads *= 2;
  const int capacity =
      PowerOfTwo(std::max<int64_t>(KNOB("SC", 2) * k, KNOB("SD", 2) * threads),
                 kMostCandidates);
  const int64_t in_round = int64_t{threads} * chunks;
  const int64_t count = length / lanes.count;

  KernelWriter writer(kernel, target);
  loop::Builder& code = writer.code;
  code.Add(writer.Decode(kernel.rows, {}, "block", kernel.row_count()));
  code.Shared("u64", 8, "candidates", capacity + 1);
  code.Variable(StrCat("Selection<kThreads, ", capacity, ">"), "selection");
  code.Collective(StrCat("selection.start(candidates, ",
                         writer.parameters.Size("kept", k), ")"));
  const std::string count_text = writer.parameters.Size("chunks", count);
  Stage stage = {
      .chunks = {.vars = kernel.column_set(),
                 .count = chunks,
                 .prologue = writer.Decode(kernel.columns, lanes, "c",
                                           ir::RoundUp(count, in_round)),
                 .guard = StrCat("c < ", count_text)},
      .needs = {key}};
  stage.chunks.prologue.insert(
      stage.chunks.prologue.begin(),
      loop::LetIndex("c", "first + k * kThreads + thread"));
  StageWriter stages(writer, lanes);
  stage.each_lane = [&] {
    code.Assign(
        StrCat("keys[k * ", lanes.count, lanes.count > 1 ? " + l]" : "]"),
        stages.Name(key));
  };
  stages.WriteInvariants(stage);
  code.For("first", "0", count_text, StrCat(in_round), loop::For::kRolled);
  code.Registers("u64", "keys", {int64_t{chunks} * lanes.count});
  code.Call("clear_keys(keys)");
  stages.Write(stage);
  code.Collective("selection.offer(keys)");
  code.Close();
  code.Collective(
      StrCat("selection.finish(&", writer.body.Element(store), ")"));
  return writer.Finish(
      "selection", StrCat(threads, " threads a row, ", capacity, " candidates"),
      {.blocks = kernel.row_count(),
       .threads = threads,
       .resident_blocks = std::min(2 * kMostThreads / threads, 16)});
}

}  // namespace

Verdict ScheduleSelection(const Kernel& kernel, const Target& target) {
  return Proposal{Seconds(MeasureWork(kernel), target), [kernel, target] {
                    return Emit(FlattenColumns(kernel), target);
                  }};
}

}  // namespace tarry::codegen::cuda
