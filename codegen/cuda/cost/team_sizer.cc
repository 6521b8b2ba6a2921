#include "codegen/cuda/cost/team_sizer.h"

#include <algorithm>
#include <vector>

#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/cost/passes.h"
#include "codegen/cuda/emit/reducer_text.h"
#include "codegen/cuda/emit/scan_text.h"
#include "codegen/cuda/emit/spans.h"

namespace tarry::codegen::cuda {
namespace {

using ir::CeilDiv;

constexpr int kMinThreads = 128;
constexpr int kThreads = 256;
constexpr int kMaxThreads = 512;
constexpr int kPortableCluster = 8;
constexpr int kLargestCluster = 16;
// The registers that a thread likes to give to its share of a row, and the most
// that it can while two blocks of kThreads still fit a multiprocessor.
constexpr int64_t kPreferredWords = 32;
constexpr int64_t kMaxWords = 64;
// The registers that a thread needs beside its share of the row, and the fewest
// that it is ever held to.
constexpr int64_t kSpareRegisters = 15;
constexpr int64_t kFewestRegisters = 64;
// Blocks this large prefetch, as too few are resident for their phases to
// overlap.
constexpr int64_t kPrefetchWords = 40;
// How far ahead, as a share of the resident blocks.
constexpr double kPrefetchReach = 0.25;
// A block's share of a row in shared memory, how many such blocks fit a
// multiprocessor, and the most instructions for an element that may be
// repeated.
constexpr int64_t kSharedRowBytes = 40960;
constexpr int kSharedRowBlocks = 5;
constexpr double kMaxRepeatedInstructions = 10;
// In a streaming loop, enough loads in flight.
constexpr int64_t kStreamedWords = 16;
constexpr int64_t kMaxStreamedChunks = 16;

// Bounds the unrolled code, and so the compile time.
constexpr double kMaxThreadInstructions = 4096;
constexpr int64_t kStagedElementsPerThread = 16;
constexpr int64_t kStagedBytes = 16384;

// Sizes the team for one choice of lanes and direction.
class TeamSizer {
 public:
  TeamSizer(const Kernel& kernel, const Passes& passes, const Target& target,
            Lanes lanes, bool across_rows)
      : kernel_(kernel),
        target_(target),
        one_pass_(passes.list.size() == 1 && !kernel.Has(Value::kColumnReduce)),
        peeled_(lanes.anchor != Index{}),
        scans_(kernel.Has(Value::kScan)),
        cheap_to_repeat_(passes.instructions_saved <= kMaxRepeatedInstructions),
        rows_(ChunkCount(kernel, kernel.rows, lanes)),
        columns_(ChunkCount(kernel, kernel.columns, lanes)),
        chunk_bytes_(int64_t{lanes.count} * MainElementBytes(kernel)),
        team_{.lanes = lanes,
              .across = across_rows ? PowerOfTwo(rows_, kWarpThreads) : 1} {
    const ChunkCost cost = EstimateTeam(kernel, team_).chunk;
    // What is loaded early is mostly what is held later.
    words_ = std::max<int64_t>(
        one_pass_ ? cost.load_words : passes.words_held * lanes.count, 1);
    const int row_lanes = lanes.CountIn(kernel.row_set());
    passing_words_ = (kernel.columns.size() > 1 ? 1 : 0) +
                     (one_pass_ ? 0 : passes.words_passing * lanes.count);
    if (kernel.Has(Value::kColumnReduce)) passing_words_ += cost.load_words;
    for (const Value& value : kernel.values()) {
      if (value.kind == Value::kReduce)
        state_words_ += StateBytesAtMost(kernel, value) / 4;
      if (IsWeight(kernel, value)) weight_words_ = kLookAheadWords + 4;
    }
    row_words_ = state_words_ * (row_lanes - 1) + (lanes.count == 1 ? 4 : 0);
    state_words_ *= row_lanes;
    affordable_ = std::max<int64_t>(
        static_cast<int64_t>(kMaxThreadInstructions / (cost.instructions + 1)),
        1);
  }

  std::optional<Team> Run() {
    const int64_t preferred = ChunksIn(kPreferredWords);
    team_.size = PowerOfTwo(CeilDiv(columns_, preferred), kThreads);
    // Half the team, a little over its share, is better than one largely idle.
    if (team_.size > 1 &&
        2 * CeilDiv(columns_, team_.size / 2) <= 3 * preferred) {
      team_.size /= 2;
    }
    if (team_.across == 1) {
      team_.size =
          std::max(team_.size,
                   PowerOfTwo(std::min(columns_ > 2 ? columns_ / 2 : columns_,
                                       kLineBytes / chunk_bytes_),
                              kWarpThreads));
    }
    // Each element at the ends of a peeled row needs a thread.
    if (peeled_) team_.size = std::max(team_.size, 2 * team_.lanes.count);
    while (rows_ * team_.size < target_.busy_threads * target_.processors &&
           team_.size < std::min<int64_t>(columns_, kThreads)) {
      team_.size *= 2;
    }
    // With a multiprocessor for each row, idle threads are free, and one kernel
    // serves a row as it grows.
    if (team_.across == 1 && rows_ <= target_.processors &&
        IsSmall(kernel_, target_)) {
      team_.size = kThreads;
    }
    NarrowTo(kLineBytes);
    team_.size = std::min(team_.size, kThreads / team_.across);
    if (one_pass_ && 2 * CeilDiv(columns_, team_.size) > 3 * preferred) {
      Stream();
    } else if (!KeepOnChip()) {
      return std::nullopt;
    }
    team_.stacked = std::max(kMinThreads / (team_.across * team_.size), 1);
    if (peeled_) AllowStraddling();
    if (scans_) {
      team_.whole_chunks =
          std::min(team_.whole_chunks, WholeScanChunks(team_, columns_));
    }
    if (MergeBytes(kernel_, team_) + (team_.in_shared ? kSharedRowBytes : 0) >
        target_.shared_bytes)
      return std::nullopt;
    return team_;
  }

 private:
  int64_t ChunksIn(int64_t words) const {
    return std::clamp<int64_t>(words / words_, 1, affordable_);
  }

  // Gives threads across rows to the team, while they still cover `bytes`.
  void NarrowTo(int64_t bytes) {
    while (team_.across > 1 && team_.across * team_.size > kThreads &&
           team_.across * chunk_bytes_ > bytes) {
      team_.across /= 2;
    }
  }

  // Straddling loads take registers, which only the longest rows can spare.
  void AllowStraddling() {
    const bool roomy =
        team_.in_shared || (team_.cluster > 1 && team_.resident_blocks <= 2);
    if (!roomy || weight_words_ == 0 || team_.size < 3 * team_.lanes.count)
      return;
    team_.lanes.may_straddle = true;
    team_.whole_chunks = static_cast<int>(
        (columns_ - 2) / (int64_t{team_.size} * team_.cluster));
  }

  void Stream() {
    team_.streamed = true;
    team_.size = kThreads / team_.across;
    team_.chunks = static_cast<int>(
        std::min(ChunksIn(kStreamedWords), kMaxStreamedChunks));
    // A thread has the states of its current batch, and those of all before.
    CapRegisters(team_.chunks * words_ + 2 * state_words_);
    const int64_t batches =
        CeilDiv(columns_, int64_t{team_.size} * team_.chunks);
    const int64_t row_blocks = CeilDiv(rows_, team_.across);
    if (row_blocks > kCounterCount || IsSmall(kernel_, target_)) return;
    team_.splits = std::clamp<int64_t>(
        team_.resident_blocks * target_.processors / row_blocks, 1,
        CeilDiv(batches, 2));
  }

  // Narrow elements take a whole register each, so a multiprocessor holds twice
  // as much of a long row if it stays packed in shared memory. That pays if
  // little is recomputed.
  bool KeepInShared() {
    const std::vector<Window> streams = StreamWindows(kernel_, team_.lanes);
    const int64_t bytes = std::ssize(streams) * ir::kVectorBytes;
    const auto one_vector = [&](const Window& w) {
      return w.members.size() == 1 && w.pieces.size() == 1 && !w.straddles &&
             w.stride == 1 && w.length == team_.lanes.count &&
             w.length * itemsize(w.dtype) == ir::kVectorBytes;
    };
    if (!cheap_to_repeat_ || scans_ || streams.empty() ||
        2 * bytes > 4 * words_ || team_.across > 1 ||
        kernel_.Has(Value::kColumnReduce) ||
        !std::ranges::all_of(streams, one_vector)) {
      return false;
    }
    const int64_t most =
        std::min(kSharedRowBytes / (bytes * team_.size), affordable_);
    if (most * team_.size * target_.max_cluster < columns_) return false;
    team_.in_shared = true;
    const int64_t blocks = CeilDiv(columns_, most * team_.size);
    // Large clusters are slow to place and to synchronise, so a row of odd
    // length takes only the blocks that it fills.
    team_.cluster = peeled_ ? static_cast<int>(blocks)
                            : PowerOfTwo(blocks, kLargestCluster);
    SetChunks(most);
    team_.resident_blocks = kSharedRowBlocks;
    return true;
  }

  void SetChunks(int64_t most) {
    const int64_t sharing = int64_t{team_.size} * team_.cluster;
    if (IsSmall(kernel_, target_)) {
      team_.chunks =
          PowerOfTwo(CeilDiv(columns_, sharing), static_cast<int>(most));
    } else {
      team_.chunks = static_cast<int>(CeilDiv(columns_, sharing));
      team_.whole_chunks =
          static_cast<int>((columns_ - (peeled_ ? 1 : 0)) / sharing);
    }
  }

  bool KeepOnChip() {
    int64_t most = ChunksIn(kMaxWords);
    // A team fills its block before it takes others.
    while (team_.size * most < columns_ &&
           team_.across * team_.size < kMinThreads) {
      team_.size *= 2;
    }
    if (team_.size * most < columns_ && KeepInShared()) return true;
    // If a cluster is needed anyway, a larger one leaves registers for the
    // weights.
    const int64_t roomy = ChunksIn(kMaxWords - weight_words_);
    if (team_.size * most < columns_ &&
        team_.size * roomy * target_.max_cluster >= columns_)
      most = roomy;
    const auto fits = [&] {
      return int64_t{team_.size} * team_.cluster * most >= columns_;
    };
    const auto grow_cluster = [&](int limit) {
      while (!fits() && !scans_ &&
             team_.cluster < std::min(limit, target_.max_cluster)) {
        team_.cluster *= 2;
      }
    };
    // Threads beyond the last row axis are no neighbours in memory, so giving
    // them to the team costs nothing.
    while (!fits() && team_.across > 2 &&
           int64_t{team_.across} * team_.lanes.CountIn(kernel_.row_set()) >=
               2 * kernel_.indices.extent(kernel_.rows.back())) {
      team_.across /= 2;
      team_.size *= 2;
    }
    // In order of what each costs: a portable cluster, narrower strips of
    // columns, a large cluster, and a block that has a multiprocessor to
    // itself.
    grow_cluster(kPortableCluster);
    while (!fits() && team_.across > 1 &&
           team_.across * chunk_bytes_ > kSectorBytes) {
      team_.across /= 2;
      team_.size *= 2;
    }
    grow_cluster(kLargestCluster);
    if (!fits() && team_.across * team_.size < kMaxThreads) team_.size *= 2;
    if (!fits() || (words_ > 2 * kMaxWords && team_.lanes.count > 1))
      return false;

    SetChunks(most);
    SetOccupancy();
    return true;
  }

  // Left alone, the compiler takes registers freely and few blocks fit.
  void CapRegisters(int64_t words) {
    const int64_t threads = std::max(team_.across * team_.size, kMinThreads);
    const int64_t registers =
        std::max(words + kSpareRegisters, kFewestRegisters);
    team_.resident_blocks = static_cast<int>(std::max<int64_t>(
        target_.registers / (threads * ir::RoundUp(registers, 8)), 1));
  }

  void SetOccupancy() {
    const bool persistent = kernel_.Has(Value::kColumnReduce);
    CapRegisters(team_.chunks * (words_ + passing_words_) + row_words_ +
                 (persistent ? 0 : weight_words_));
    const int64_t resident =
        team_.resident_blocks * target_.processors / team_.cluster;
    if (team_.chunks * words_ > kPrefetchWords && !one_pass_ && !persistent &&
        team_.lanes.count > 1 && rows_ / team_.across > resident) {
      team_.prefetch_distance =
          static_cast<int64_t>(kPrefetchReach * static_cast<double>(resident));
    }
  }

  const Kernel& kernel_;
  const Target& target_;
  bool one_pass_;
  bool peeled_;
  bool scans_;
  bool cheap_to_repeat_;
  int64_t rows_;
  int64_t columns_;
  int64_t chunk_bytes_;
  Team team_;
  // Registers: held for a chunk, used for one in passing, and for the row's
  // lanes.
  int64_t words_ = 1;
  int64_t passing_words_ = 0;
  int64_t row_words_ = 0;
  int64_t state_words_ = 0;   // For the reductions' states.
  int64_t weight_words_ = 0;  // For loads that all rows share.
  int64_t affordable_ = 1;    // Chunks whose code is not too long.
};

}  // namespace

int MainElementBytes(const Kernel& kernel) {
  int bytes = 4;
  int64_t most = 0;
  for (const Value& value : kernel.values()) {
    const int64_t moved = kernel.Extent(value.vars) * itemsize(value.dtype);
    if (value.kind == Value::kLoad && moved > most) {
      most = moved;
      bytes = itemsize(value.dtype);
    }
  }
  return bytes;
}

std::optional<Team> SizeTeam(const Kernel& kernel, const Target& target,
                             Lanes lanes, bool across_rows) {
  return TeamSizer(kernel, PlanPasses(kernel), target, lanes, across_rows)
      .Run();
}

std::optional<Team> StagedTeam(const Kernel& kernel, const Target& target) {
  const int64_t width = kernel.column_count();
  if (width > kMaxStagedRow || IsSmall(kernel, target) ||
      width * MainElementBytes(kernel) % ir::kVectorBytes == 0 ||
      kernel.Has(Value::kColumnReduce) ||
      PlanPasses(kernel).words_held * kStagedElementsPerThread > kMaxWords) {
    return std::nullopt;
  }
  int64_t row_bytes = 0;
  bool has_whole_rows = false;
  for (const Span& span : FindSpans(kernel)) {
    row_bytes += span.row_bytes();
    has_whole_rows = has_whole_rows || span.width == width;
  }
  // At most 8 threads a row leave 16 rows a round, which keeps spans aligned.
  Team team = {.size = PowerOfTwo(CeilDiv(width, kStagedElementsPerThread), 8)};
  team.stacked = kMinThreads / team.size;
  team.chunks = static_cast<int>(CeilDiv(width, team.size));
  team.whole_chunks = static_cast<int>(width / team.size);
  const int64_t round_bytes = row_bytes * team.stacked;
  if (!has_whole_rows || round_bytes > target.shared_bytes) return std::nullopt;
  team.staged_rounds = static_cast<int>(std::clamp<int64_t>(
      kStagedBytes / round_bytes, 1,
      CeilDiv(kernel.row_count(), target.busy_threads * target.processors)));
  if (kernel.Has(Value::kScan)) {
    // An odd count puts neighbouring threads' parts in different banks.
    if (team.size > 1) team.chunks |= 1;
    team.whole_chunks = WholeScanChunks(team, width);
  }
  return team;
}

}  // namespace tarry::codegen::cuda
