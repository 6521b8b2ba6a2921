// EmitTeam, declared in codegen/cuda/cost/team.h: how blocks come by their
// rows.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/team.h"
#include "codegen/cuda/emit/column_totals.h"
#include "codegen/cuda/emit/spans.h"
#include "codegen/cuda/emit/team_rows.h"
#include "ir/check.h"

namespace tarry::codegen::cuda {
namespace {

// With this many blocks for each multiprocessor, an uneven start evens out.
constexpr int64_t kManyWaves = 32;

void WriteStagedRows(KernelWriter& writer, const Team& team,
                     const TeamPlace& place, TeamRows& rows) {
  const loop::Block copies_out =
      StageSpans(FindSpans(writer.kernel), "group",
                 int64_t{team.rows_in_block()} * team.staged_rounds,
                 place.rows_text(), writer, rows.stages());
  writer.code.Open({loop::For::kRolled, "int", "turn", "0",
                    absl::StrCat("turn < ", team.staged_rounds), "++turn"});
  rows.Write(absl::StrCat("(group * ", team.staged_rounds, " + turn)"));
  writer.code.Close();
  writer.code.Add(copies_out);
}

}  // namespace

Emitted EmitTeam(const Kernel& kernel, const Team& team, const Target& target,
                 std::string schedule) {
  // Blocks that share a row have room to merge one team's states.
  TARRY_CHECK(team.stacked == 1 || (team.cluster == 1 && team.splits == 1));
  KernelWriter writer(kernel, target);
  writer.tags = TagsOf(team);
  TeamPlace place(writer, team);
  TeamRows rows(writer, team, place);
  // How many sets of blocks work on different rows.
  int64_t groups = place.row_blocks();
  std::vector<PartialTotals> partials;
  if (kernel.Has(Value::kColumnReduce)) {
    groups = std::clamp<int64_t>(
        target.processors * team.resident_blocks / team.cluster, 1, groups);
    partials = WritePersistentRows(writer, team, place, rows, groups);
  } else if (team.staged_rounds > 0) {
    groups = ir::CeilDiv(groups, team.staged_rounds);
    WriteStagedRows(writer, team, place, rows);
  } else {
    rows.Write("group");
  }
  const int64_t blocks = groups * team.cluster * team.splits;
  const bool may_start_early = !team.streamed || blocks <= target.processors ||
                               blocks > kManyWaves * target.processors;
  Emitted emitted = writer.Finish(std::move(schedule), Describe(team),
                                  {blocks, team.threads(), team.cluster,
                                   team.resident_blocks, may_start_early});
  emitted.launches[0].counters = team.splits > 1 ? place.row_blocks() : 0;
  if (!partials.empty())
    FinishColumnTotals(kernel, groups * team.rows_in_block(), partials, target,
                       emitted);
  return emitted;
}

}  // namespace tarry::codegen::cuda
