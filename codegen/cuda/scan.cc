#include "codegen/cuda/scan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cost.h"
#include "codegen/cuda/limits.h"
#include "codegen/cuda/reducer_text.h"
#include "codegen/cuda/stage.h"
#include "codegen/cuda/team.h"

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
  team.size = PowerOfTwo(std::max(CeilDiv(chunks, most), coalesced),
                         kThreads / team.across);
  team.chunks = PowerOfTwo(CeilDiv(chunks, team.size), static_cast<int>(most));
  team.stacked = kThreads / (team.across * team.size);
  team.splits = CeilDiv(chunks, int64_t{team.size} * team.chunks);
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

// Defines where this thread of block `number` is: `group` of rows, `tile`,
// `live`.
Chunks WritePlace(KernelWriter& writer, const Team& team,
                  std::string_view number) {
  const Kernel& kernel = writer.kernel;
  Code& code = writer.code;
  const int64_t rows = kernel.row_count();
  const int64_t row_blocks = CeilDiv(rows, team.rows_in_block());
  const int64_t blocks = row_blocks * team.splits;
  // Blocks that run together should be neighbours in memory.
  writer.Lines(
      team.across > 1
          ? writer.Divide(number, blocks, row_blocks, "tile", "group")
          : writer.Divide(number, blocks, team.splits, "group", "tile"));
  const std::string rows_text = writer.parameters.Size("rows", rows);
  code.Line("const int member = (u32)thread / ", team.across, " % ", team.size,
            ";");
  code.Line("const idx nominal_row = group * ", team.rows_in_block(),
            " + (u32)thread / ", team.across * team.size, " * ", team.across,
            " + (u32)thread % ", team.across, ";");
  code.Line("const bool live = nominal_row < ", rows_text, ";");
  code.Line("const idx row = live ? nominal_row : ", rows_text, " - 1;");
  writer.Lines(writer.Decode(kernel.rows, {}, "row", rows));

  const int in_warp = std::min(team.size, kWarpThreads / team.across);
  code.Line("const idx first = tile * ", team.size * team.chunks,
            " + member / ", in_warp, " * ", in_warp * team.chunks,
            " + member % ", in_warp, ";");
  return {
      .vars = kernel.column_set(),
      .count = team.chunks,
      .prologue = {StrCat("const idx i", kernel.columns[0], " = (first + k * ",
                          in_warp, ") * ", team.lanes.count, ";")},
      .guard = StrCat("i", kernel.columns[0], " < ",
                      writer.parameters.Size("length", kernel.column_count()))};
}

Emitted Emit(const Kernel& kernel, const Team& team, const Target& target) {
  KernelWriter writer(kernel, target);
  Code& code = writer.code;
  const int64_t row_blocks = CeilDiv(kernel.row_count(), team.rows_in_block());
  const int64_t blocks = row_blocks * team.splits;
  const int lanes = team.lanes.count;
  const Chunks chunks = WritePlace(writer, team, "block");

  std::vector<ValueId> scans;
  std::vector<ValueId> operands;
  const auto element = [lanes](ValueId id) {
    return StrCat("v", id, "[k][", lanes > 1 ? "l" : "0", "]");
  };
  const auto for_each_element = [&](const std::string& statement) {
    writer.OpenUnrolled("k", team.chunks);
    if (lanes > 1) writer.OpenUnrolled("l", lanes);
    code.Line(statement);
    if (lanes > 1) code.Close();
    code.Close();
  };
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Value& value = kernel[id];
    if (value.kind != Value::kScan) continue;
    scans.push_back(id);
    operands.push_back(value.operands[0]);
    code.Line("using Scan", id, " = ", StateType(kernel, value), ";");
    code.Line("const Scan", id, " empty", id, " = ", EmptyState(kernel, value),
              ";");
    code.Line(RegisterType(value.dtype), " v", id, "[", team.chunks, "][",
              lanes, "];");
    for_each_element(StrCat(element(id), " = empty", id, ".value;"));
  }
  StageWriter stages(writer, team.lanes);
  stages.Write({.chunks = chunks, .needs = operands, .each_lane = [&] {
                  for (ValueId id : scans) {
                    code.Line(element(id), " = ",
                              stages.Name(kernel[id].operands[0]), ";");
                  }
                }});

  if (team.prefetch_distance > 0) {
    code.Line("const idx ahead = block + ",
              writer.parameters.Size("ahead", team.prefetch_distance), ";");
    code.Open("if (ahead < ", writer.parameters.Size("blocks", blocks), ")");
    stages.Prefetch(WritePlace(writer, team, "ahead"));
    code.Close();
  }

  const std::string shape = StrCat("<", team.across, ", ", team.size, ">(");
  const int slots = kThreads / kWarpThreads * team.across;
  int64_t scratch_bytes = 0;
  for (ValueId id : scans) {
    code.Line("TA_SHARED(Scan", id, ", slots", id, ", ", 3 * slots, ");");
    code.Line("const Scan", id, " total", id, " = scan_tile", shape, "v", id,
              ", empty", id, ", slots", id, ");");
    stages.Define(id, element(id));
    if (team.splits == 1) continue;
    const int64_t words = TreeEntries(team.splits, team.size) * team.across *
                          CeilDiv(itemsize(kernel[id].dtype), 4);
    const std::string board = writer.parameters.Scratch("u64", scratch_bytes);
    const std::string tiles = writer.parameters.Size("tiles", team.splits);
    code.Line("const Scan", id, " before", id, " = look_back", shape, "total",
              id, ", empty", id, ", tile, ", tiles, ", ", board,
              " + (i64)group * ", writer.parameters.Size("tree", words),
              ", slots", id, " + ", slots, ");");
    for_each_element(StrCat(element(id), " = continued(before", id, ", ",
                            element(id), ");"));
    scratch_bytes += row_blocks * words * 8;
  }

  std::vector<int> stores;
  std::vector<int> row_stores;
  for (int i = 0; i < std::ssize(kernel.stores); ++i) {
    const VarSet vars = kernel.indices.vars(kernel.stores[i].index);
    ((vars & kernel.column_set()) != 0 ? stores : row_stores).push_back(i);
  }
  stages.Write({.chunks = chunks, .stores = stores, .store_guard = "live"});
  stages.Write({.stores = row_stores,
                .store_guard = "live && member == 0 && tile == 0"});

  Emitted emitted = writer.Finish(
      "scan",
      StrCat(team.splits, team.splits == 1 ? " tile" : " tiles", " a row, of ",
             team.size, " threads x ", team.chunks * lanes, " elements"),
      {blocks, kThreads});
  emitted.scratch_bytes = scratch_bytes;
  emitted.clear_scratch = scratch_bytes > 0;
  return emitted;
}

}  // namespace

Verdict ScheduleScan(const Kernel& kernel, const Target& target) {
  constexpr int64_t kMaxScans = 8;
  if (std::ranges::count(kernel.values(), Value::kScan, &Value::kind) >
      kMaxScans) {
    return Refusal{"one kernel would hold too many scans"};
  }
  const Team team = ChooseTeam(kernel, target);
  return Proposal{TeamSeconds(kernel, team, target), [kernel, team, target] {
                    return Emit(kernel, team, target);
                  }};
}

}  // namespace tarry::codegen::cuda
