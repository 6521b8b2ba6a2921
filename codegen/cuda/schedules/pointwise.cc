#include "codegen/cuda/schedules/pointwise.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/emit/lane_loops.h"
#include "codegen/cuda/emit/spans.h"
#include "codegen/cuda/emit/stage.h"
#include "codegen/cuda/schedules/reuse.h"
#include "codegen/kernel/cost.h"
#include "codegen/kernel/transform.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

constexpr int kThreads = 128;
// With this much in flight for each thread, memory is busy whatever the
// occupancy.
constexpr int64_t kBytesInFlight = 32;
constexpr int kMaxChunks = 8;
// More loaded registers than this cost too much occupancy.
constexpr int64_t kMaxLoadWords = 64;
constexpr int64_t kSpareStoreWords = 16;
// Bounds the unrolled code, and so the compile time.
constexpr double kMaxThreadInstructions = 1024;
constexpr double kChunkInstructions = 8;
constexpr double kDecodeInstructions = 4;
// Limits on the rows that a block stores through shared memory. Estimates miss
// that narrow accesses leave little in flight, and that a thread which stores a
// long run by itself needs many registers.
constexpr int64_t kLongestRunOfThread = 64;
constexpr int64_t kMaxStagedBytes = 32768;
constexpr int64_t kMaxStagedWidth = 64;
constexpr double kStagingPreference = 1.75;

struct PointwiseConfig {
  Kernel kernel;
  Lanes lanes = {};
  int chunks = 1;
  int resident_blocks = 1;
  std::vector<Span> spans = {};  // What goes through shared memory.
  // For the whole domain.
  double instructions = std::numeric_limits<double>::infinity();
};

// Given registers, the compiler interleaves a whole thread's arithmetic, and
// too few threads fit. So kernels that can do with 40 or 64 registers are held
// to that.
int ResidentBlocks(const Kernel& kernel, Lanes lanes, int64_t load_words) {
  constexpr int64_t kLightWords = 32;
  constexpr int64_t kLightValues = 96;
  // A large table that every thread reads takes about 100.
  constexpr int kBlocksWithTables = 5;
  const auto is_double = [](const Value& value) { return value.dtype == f64; };
  const auto is_table = [](const Value& value) {
    return value.kind == Value::kLoad && value.vars == 0;
  };
  if (kernel.Has(Value::kSolved)) return 1;
  if (std::ranges::count_if(kernel.values(), is_table) > kLightWords) {
    return kBlocksWithTables;
  }
  if (load_words > kLightWords ||
      std::ranges::any_of(kernel.values(), is_double))
    return 1;
  const int64_t words =
      load_words +
      2 * lanes.count * std::ranges::count_if(kernel.values(), DividesLanes);
  return words <= kLightWords && load_words <= 20 &&
                 kernel.size() <= kLightValues
             ? 12
             : 8;
}

// Enough to keep memory busy, as far as registers and code size allow.
int64_t ChunksInFlight(const ChunkCost& cost) {
  return std::min(
      {ir::CeilDiv(kBytesInFlight, std::max<int64_t>(cost.load_bytes, 1)),
       kMaxLoadWords / 2 / std::max<int64_t>(cost.load_words, 1),
       static_cast<int64_t>(kMaxThreadInstructions / cost.instructions)});
}

// Replaces `best` if these lanes on the innermost variable are cheaper.
void Consider(const Kernel& kernel, int count, PointwiseConfig& best) {
  const Lanes lanes = {kernel.rows.back(), count};
  Warp warp;
  warp.Spread(kernel, kernel.rows, lanes, [](int thread) { return thread; });
  ChunkCost cost =
      EstimateChunk(kernel, lanes, warp, [](VarSet vars) { return vars != 0; });
  // Results wait in registers until every lane has been computed.
  int64_t store_bytes = 0;
  for (const Store& store : kernel.stores)
    store_bytes += count * itemsize(kernel[store.value].dtype);
  if (count > 1)
    cost.load_words += std::max<int64_t>(store_bytes / 4 - kSpareStoreWords, 0);
  if (count > 1 && (cost.load_words > kMaxLoadWords ||
                    cost.instructions > kMaxThreadInstructions)) {
    return;
  }
  const double spill =
      std::max(1.0, static_cast<double>(cost.load_words) / kMaxLoadWords);
  const double instructions =
      static_cast<double>(kernel.row_count()) / count * spill *
      (cost.total() + kChunkInstructions +
       kDecodeInstructions * static_cast<double>(kernel.rows.size() - 1));
  if (instructions >= best.instructions) return;
  best = {.kernel = kernel,
          .lanes = lanes,
          .chunks = PowerOfTwo(ChunksInFlight(cost),
                               cost.load_bytes == 0 ? 2 : kMaxChunks),
          .instructions = instructions};
  best.resident_blocks =
      ResidentBlocks(kernel, lanes, cost.load_words * best.chunks);
}

// Replaces `best` if it is cheaper to give each thread whole short rows in
// shared memory.
void ConsiderStaging(const Kernel& kernel, PointwiseConfig& best) {
  std::vector<Span> spans = FindSpans(kernel);
  // The cache serves loads as quickly, and some rows make whole vectors.
  std::erase_if(spans, [](const Span& span) {
    return !span.stored || ir::kVectorBytes % span.row_bytes() == 0;
  });
  int64_t bytes = 0;
  for (const Span& span : spans) bytes += span.row_bytes() * kThreads;
  if (bytes == 0 || bytes > kMaxStagedBytes) return;
  Warp warp;
  warp.Spread(kernel, kernel.rows, {}, [](int thread) { return thread; });
  const ChunkCost cost = EstimateStagedRow(kernel, warp, spans);
  const double instructions = static_cast<double>(kernel.row_count()) *
                              (cost.total() + kChunkInstructions);
  const bool awkward =
      best.spans.empty() &&
      (best.lanes.count * itemsize(spans[0].dtype) < ir::kVectorBytes ||
       best.lanes.count * spans[0].row_bytes() > kLongestRunOfThread);
  if (instructions >= (awkward ? kStagingPreference : 1) * best.instructions)
    return;
  const auto chunks = static_cast<int>(std::clamp<int64_t>(
      std::min(ChunksInFlight(cost), kMaxStagedBytes / 2 / bytes), 1,
      kMaxChunks));
  best = {
      .kernel = kernel,
      .lanes = {kernel.rows[0], 1},
      .chunks = chunks,
      .resident_blocks = ResidentBlocks(kernel, {}, cost.load_words * chunks),
      .spans = std::move(spans),
      .instructions = instructions};
}

// A quotient of a remainder has loose bounds, and with wide strides those would
// pass 64 bits.
bool MayFlatten(const Kernel& kernel) {
  return !NeedsWideIndex(kernel) ||
         std::ranges::none_of(kernel.values(), [&](const Value& value) {
           return kernel.indices.NonlinearVars(value.index) != 0;
         });
}

PointwiseConfig ChooseLanes(const Kernel& kernel, const Target& target) {
  if (kernel.rows.empty()) {
    return {.kernel = kernel,
            .instructions = static_cast<double>(kernel.size())};
  }
  PointwiseConfig best;
  const VarId inner = kernel.rows.back();
  const int64_t extent = kernel.indices.extent(inner);
  std::optional<Kernel> flat;
  for (int count : LaneCounts(kernel, inner)) {
    if (extent % count != 0 && kernel.rows.size() > 1) {
      if (!flat && !MayFlatten(kernel)) continue;
      if (!flat) flat = FlattenRows(kernel);
      if (NeedsWideIndex(*flat) == NeedsWideIndex(kernel)) {
        Consider(*flat, count, best);
      }
    } else if (SplitHelpsLanes(kernel, {inner, count})) {
      Consider(Split(kernel, inner, count), count, best);
    } else {
      Consider(kernel, count, best);
    }
  }
  if (!IsSmall(kernel, target)) ConsiderStaging(kernel, best);
  return best;
}

// The kernel with a whole short row in each body, if that is not too large.
std::optional<Kernel> UnrollInnerAxes(const Kernel& kernel) {
  const int64_t width =
      kernel.row_count() / kernel.indices.extent(kernel.rows[0]);
  if (width > kMaxStagedWidth || width * kernel.size() > kMaxUnrolledValues) {
    return std::nullopt;
  }
  Kernel rows = kernel;
  while (rows.rows.size() > 1) {
    rows =
        Unroll(rows, rows.rows.back(), rows.indices.extent(rows.rows.back()));
  }
  return rows;
}

Emitted Emit(const PointwiseConfig& config, const Target& target,
             size_t points) {
  const Kernel& kernel = config.kernel;
  KernelWriter writer(kernel, target);
  std::string detail;
  if (points > 1) {
    detail = StrCat(", each a stencil tile of ", points);
    writer.tags.emplace_back("stencil");
  }
  if (config.lanes.count > 1) writer.tags.emplace_back("vectors");
  std::vector<int> stores(kernel.stores.size());
  std::iota(stores.begin(), stores.end(), 0);
  if (kernel.rows.empty()) {
    writer.code.AddIf("thread != 0", {loop::Jump::kReturn});
    StageWriter(writer, {}).Write({.stores = stores});
    return writer.Finish("pointwise", "one element", {1, kWarpThreads});
  }

  const int64_t count = ChunkCount(kernel, kernel.rows, config.lanes);
  const int64_t in_block = int64_t{kThreads} * config.chunks;
  const int64_t blocks = std::max<int64_t>(ir::CeilDiv(count, in_block), 1);
  const std::string count_text = writer.parameters.Size("chunks", count);
  Chunks chunks = {.vars = kernel.row_set(),
                   .count = config.chunks,
                   .prologue = writer.Decode(kernel.rows, config.lanes, "c",
                                             blocks * in_block),
                   .guard = StrCat("c < ", count_text)};
  chunks.prologue.insert(
      chunks.prologue.begin(),
      loop::LetIndex("c", StrCat("(block * ", config.chunks,
                                 " + k) * kThreads + thread")));
  StageWriter stages(writer, config.lanes);
  loop::Block copies_out;
  if (!config.spans.empty()) {
    copies_out =
        StageSpans(config.spans, "block", in_block, count_text, writer, stages);
    detail += ", with its rows in shared memory";
    writer.tags.emplace_back("staged stores");
  }
  stages.Write({.chunks = chunks, .stores = stores});
  writer.code.Add(copies_out);

  if (const int64_t rest = kernel.row_count() % config.lanes.count; rest > 0) {
    writer.code.If(StrCat("block == 0 && thread < ",
                          writer.parameters.Size("rest", rest)));
    writer.code.Let("idx", VarName(kernel.rows[0]),
                    StrCat(count_text, " * ", config.lanes.count, " + thread"));
    StageWriter(writer, {}).Write({.stores = stores});
    writer.code.Close();
  }
  return writer.Finish("pointwise",
                       StrCat(config.chunks, " x ", config.lanes.count,
                              " elements a thread", detail),
                       {.blocks = blocks,
                        .threads = kThreads,
                        .resident_blocks = config.resident_blocks});
}

}  // namespace

Verdict SchedulePointwise(const Kernel& kernel, const Target& target) {
  Work work = MeasureWork(kernel);
  const auto seconds = [&](const PointwiseConfig& config) {
    // Unrolling must leave enough threads.
    const double idle =
        static_cast<double>(target.busy_threads * target.processors) /
        static_cast<double>(config.kernel.row_count());
    work.instructions = config.instructions * std::clamp(idle, 1.0, 16.0);
    return Seconds(work, target);
  };
  const bool tuned = kernel.rows.size() > 1 && !IsSmall(kernel, target);
  const auto tiled_seconds = [&](const Kernel& tiled) {
    return seconds(ChooseLanes(tiled, target));
  };
  PointwiseConfig config = ChooseLanes(
      tuned ? ExposeReuse(kernel, /*contracts=*/false, tiled_seconds) : kernel,
      target);
  if (const auto rows = tuned ? UnrollInnerAxes(kernel) : std::nullopt) {
    ConsiderStaging(*rows, config);
  }
  const size_t points = config.kernel.stores.size() / kernel.stores.size();
  const double estimate = seconds(config);
  return Proposal{estimate, [config = std::move(config), target, points] {
                    return Emit(config, target, points);
                  }};
}

}  // namespace tarry::codegen::cuda
