#include "codegen/cuda/schedules/scan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/cost/team.h"
#include "codegen/cuda/emit/scan_text.h"
#include "codegen/cuda/emit/stage.h"
#include "codegen/kernel/cost.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;
using ir::CeilDiv;

constexpr int kThreads = 256;
// A thread's share of a tile, in registers. Large tiles hide the wait for
// totals.
constexpr int64_t kTileWords = 32;
constexpr int kMaxChunks = 16;
// A tile that waits for totals has fetched for the one this many blocks later
// on each multiprocessor.
constexpr double kPrefetchBlocks = 2;
// Neighbouring rows fill a line.
constexpr int kMaxAcross = 32;
// A team that takes its row's tiles in turn waits for no other. It adds their
// totals one by one, so they must be few. Its blocks are long, so they must
// fill this share of the card, the last wave included.
constexpr int64_t kMaxStreamedTiles = 64;
constexpr double kLeastOccupancy = 0.8;
// Across rows, teams are only as large as gives each multiprocessor this many
// threads, so that a block covers long runs of memory.
constexpr int64_t kStreamingThreads = 1024;

// Gives `team` tiles of at most `most` chunks a thread.
Team Tiled(Team team, int size, int64_t chunks, int64_t most) {
  team.size = size;
  team.chunks = PowerOfTwo(CeilDiv(chunks, size), static_cast<int>(most));
  team.stacked = kThreads / (team.across * size);
  team.splits = CeilDiv(chunks, int64_t{size} * team.chunks);
  return team;
}

int64_t RowBlocks(const Kernel& kernel, const Team& team) {
  return CeilDiv(kernel.row_count(), team.rows_in_block());
}

bool FillsTheCard(const Kernel& kernel, const Team& team,
                  const Target& target) {
  const int64_t blocks = RowBlocks(kernel, team);
  const int64_t places =
      ir::RoundUp(blocks, int64_t{team.resident_blocks} * target.processors);
  return static_cast<double>(blocks) >=
         kLeastOccupancy * static_cast<double>(places);
}

Team ChooseTeam(const Kernel& kernel, const Target& target) {
  const VarId column = kernel.columns[0];
  const int64_t length = kernel.column_count();
  Team team = {.lanes = {column, 1}};
  int64_t words = 0;
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kScan) words += CeilDiv(itemsize(value.dtype), 4);
  }
  if (FastestVar(kernel) != column) {
    team.across = PowerOfTwo(kernel.row_count(), kMaxAcross);
  } else if (!IsSmall(kernel, target)) {
    for (int count : LaneCounts(kernel, column)) {
      if (length % count == 0 && count * words <= 8) team.lanes.count = count;
    }
  }
  const int64_t chunks = length / team.lanes.count;
  const int64_t most = std::clamp<int64_t>(
      kTileWords / std::max(words * team.lanes.count,
                            EstimateTeam(kernel, team).chunk.load_words),
      1, kMaxChunks);
  const int64_t coalesced = team.across > 1 ? 1 : std::min<int64_t>(chunks, 16);
  const int size = PowerOfTwo(std::max(CeilDiv(chunks, most), coalesced),
                              kThreads / team.across);
  const int64_t enough =
      CeilDiv(kStreamingThreads * target.processors, kernel.row_count());
  Team streamed = Tiled(team, team.across > 1 ? PowerOfTwo(enough, size) : size,
                        chunks, most);
  streamed.streamed = true;
  streamed.resident_blocks =
      2 * streamed.chunks * team.lanes.count * words <= kTileWords ? 3 : 2;
  if (streamed.splits > 1 && streamed.splits <= kMaxStreamedTiles &&
      FillsTheCard(kernel, streamed, target)) {
    return streamed;
  }
  team = Tiled(team, size, chunks, most);
  if (team.splits > 1) {
    team.prefetch_distance =
        static_cast<int64_t>(kPrefetchBlocks * target.processors);
  }
  return team;
}

// The entries of look_back's tree for one row.
int64_t TreeEntries(int64_t tiles, int children) {
  int64_t entries = 0;
  for (; tiles > 1; tiles = CeilDiv(tiles, children)) entries += tiles;
  return entries;
}

int64_t Blocks(const Kernel& kernel, const Team& team) {
  return RowBlocks(kernel, team) * (team.streamed ? 1 : team.splits);
}

// Defines where this thread of block `number` is: `group` of rows, `live`, and
// `tile` unless the row is streamed.
Chunks WritePlace(KernelWriter& writer, const Team& team,
                  std::string_view number) {
  const Kernel& kernel = writer.kernel;
  loop::Builder& code = writer.code;
  const int64_t rows = kernel.row_count();
  const int64_t blocks = Blocks(kernel, team);
  // Blocks that run together should be neighbours in memory.
  if (team.streamed) {
    code.Let("idx", "group", StrCat(number));
  } else if (team.across > 1) {
    writer.code.Add(writer.Divide(number, blocks, RowBlocks(kernel, team),
                                  "tile", "group"));
  } else {
    writer.code.Add(
        writer.Divide(number, blocks, team.splits, "group", "tile"));
  }
  const std::string rows_text = writer.parameters.Size("rows", rows);
  code.Let("int", "member",
           StrCat("(u32)thread / ", team.across, " % ", team.size));
  code.Let("idx", "nominal_row",
           StrCat("group * ", team.rows_in_block(), " + (u32)thread / ",
                  team.across * team.size, " * ", team.across,
                  " + (u32)thread % ", team.across));
  code.Let("bool", "live", StrCat("nominal_row < ", rows_text));
  code.Let("idx", "row", StrCat("live ? nominal_row : ", rows_text, " - 1"));
  writer.code.Add(writer.Decode(kernel.rows, {}, "row", rows));
  return {
      .vars = kernel.column_set(),
      .count = team.chunks,
      .prologue = {loop::LetIndex(
          VarName(kernel.columns[0]),
          StrCat("(tile * ", team.size * team.chunks, " + ", ScanChunk(team),
                 ") * ", team.lanes.count))},
      .guard = StrCat(VarName(kernel.columns[0]), " < ",
                      writer.parameters.Size("length", kernel.column_count()))};
}

class ScanWriter {
 public:
  ScanWriter(const Kernel& kernel, const Team& team, const Target& target)
      : kernel_(kernel),
        team_(team),
        writer_(kernel, target),
        code_(writer_.code),
        stages_(writer_, team.lanes) {}

  Emitted Run() && {
    gather_.chunks = store_.chunks = WritePlace(writer_, team_, "block");
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      if (kernel_[id].kind != Value::kScan) continue;
      scans_.push_back(id);
      gather_.needs.push_back(kernel_[id].operands[0]);
    }
    std::vector<int> row_stores;
    for (int i = 0; i < std::ssize(kernel_.stores); ++i) {
      const VarSet vars = kernel_.indices.vars(kernel_.stores[i].index);
      ((vars & kernel_.column_set()) != 0 ? store_.stores : row_stores)
          .push_back(i);
    }
    DeclareScans(scans_, team_, writer_, stages_);
    team_.streamed ? WriteTilesInTurn() : WriteOneTile();
    stages_.Write({.stores = row_stores,
                   .store_guard = team_.streamed
                                      ? "live && member == 0"
                                      : "live && member == 0 && tile == 0"});

    if (team_.streamed) writer_.tags.emplace_back("in turn");
    Emitted emitted = writer_.Finish(
        "scan",
        StrCat(team_.splits, team_.splits == 1 ? " tile" : " tiles", " a row",
               team_.streamed ? " in turn" : "", ", of ", team_.size,
               " threads x ", team_.chunks * team_.lanes.count, " elements"),
        {.blocks = Blocks(kernel_, team_),
         .threads = kThreads,
         .resident_blocks = team_.resident_blocks,
         .may_start_early = !team_.streamed});
    emitted.scratch_bytes = scratch_bytes_;
    emitted.clear_scratch = scratch_bytes_ > 0;
    return emitted;
  }

 private:
  void DefineState(std::string_view stem, ValueId scan, std::string call) {
    code_.Add({loop::Collective{std::move(call), StrCat("Scan", scan),
                                StrCat(stem, scan)}});
  }

  void WriteOneTile() {
    GatherScans(scans_, gather_, team_, writer_, stages_);
    if (team_.prefetch_distance > 0) {
      code_.Let("idx", "ahead",
                StrCat("block + ", writer_.parameters.Size(
                                       "ahead", team_.prefetch_distance)));
      code_.If(StrCat("ahead < ", writer_.parameters.Size(
                                      "blocks", Blocks(kernel_, team_))));
      stages_.Prefetch(WritePlace(writer_, team_, "ahead"));
      code_.Close();
    }
    for (ValueId id : scans_) {
      DefineState("total", id, ScanTile(id, team_));
      if (team_.splits > 1) LookBack(id);
    }
    stages_.Write(store_);
  }

  void LookBack(ValueId id) {
    const int64_t words = TreeEntries(team_.splits, team_.size) * team_.across *
                          CeilDiv(itemsize(kernel_[id].dtype), 4);
    const std::string board = writer_.parameters.Scratch("u64", scratch_bytes_);
    const std::string tiles = writer_.parameters.Size("tiles", team_.splits);
    DefineState(
        "before", id,
        StrCat("look_back<", team_.across, ", ", team_.size, ">(total", id,
               ", empty", id, ", tile, ", tiles, ", ", board,
               " + (i64)group * ", writer_.parameters.Size("tree", words),
               ", slots_of", id, " + ", ScanSlots(team_), ")"));
    ContinueScan(id, team_, writer_);
    scratch_bytes_ += RowBlocks(kernel_, team_) * words * 8;
  }

  void WriteTilesInTurn() {
    stages_.WriteInvariants(gather_);
    stages_.WriteInvariants(store_);
    for (ValueId id : scans_) {
      code_.Variable(StrCat("Scan", id), StrCat("before", id),
                     StrCat("empty", id));
    }
    code_.For("tile", "0", writer_.parameters.Size("tiles", team_.splits), "1",
              loop::For::kRolled);
    GatherScans(scans_, gather_, team_, writer_, stages_);
    for (ValueId id : scans_) {
      // Two sets of slots take turns, so one barrier a tile is enough.
      DefineState(
          "total", id,
          ScanTile(id, team_, StrCat(" + tile % 2 * ", ScanSlots(team_))));
      ContinueScan(id, team_, writer_);
      code_.Call(StrCat("before", id, ".merge(total", id, ")"));
    }
    stages_.Write(store_);
    code_.Close();
  }

  const Kernel& kernel_;
  const Team& team_;
  KernelWriter writer_;
  loop::Builder& code_;
  StageWriter stages_;
  std::vector<ValueId> scans_;
  Stage gather_;
  Stage store_ = {.store_guard = "live"};
  int64_t scratch_bytes_ = 0;
};

}  // namespace

Verdict ScheduleScan(const Kernel& kernel, const Target& target) {
  constexpr int64_t kMaxScans = 8;
  if (std::ranges::count(kernel.values(), Value::kScan, &Value::kind) >
      kMaxScans) {
    return Refusal{"one kernel would hold too many scans"};
  }
  const Team team = ChooseTeam(kernel, target);
  return Proposal{TeamSeconds(kernel, team, target), [kernel, team, target] {
                    return ScanWriter(kernel, team, target).Run();
                  }};
}

}  // namespace tarry::codegen::cuda
