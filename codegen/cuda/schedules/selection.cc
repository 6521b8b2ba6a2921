#include "codegen/cuda/schedules/selection.h"

#include <algorithm>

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

constexpr int kMostThreads = 512;
constexpr int kMostCandidates = 4096;
// For each thread, in one round and at least in a whole row.
constexpr int kKeysInRound = 8;
constexpr int64_t kKeysInRow = 512;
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
  int threads =
      std::max(PowerOfTwo(std::max(length / kKeysInRow, k / 4), kMostThreads),
               kWarpThreads);
  while (threads < kMostThreads && int64_t{threads} * kKeysInRound < length &&
         kernel.row_count() * threads < target.busy_threads * target.processors)
    threads *= 2;
  // A large block pays more for each round's barriers.
  const int keys = kKeysInRound * (threads >= kMostThreads / 2 ? 2 : 1);
  const int chunks =
      PowerOfTwo(std::max(kMostValuesInRound / kernel.size() / lanes.count, 1),
                 keys / lanes.count);
  const int capacity =
      PowerOfTwo(std::max<int64_t>(2 * k, threads), kMostCandidates);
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
  if (2 * k <= threads)
    code.AddIf("first == 0", {loop::Collective{"selection.survey(keys)"}});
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
