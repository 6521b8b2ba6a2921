#include "codegen/cpu/scan.h"

#include "absl/strings/str_cat.h"
#include "codegen/cpu/accumulator.h"
#include "codegen/cpu/estimate.h"
#include "codegen/cpu/passes.h"

namespace tarry::codegen::cpu {
namespace {

// Short strips let the processor overlap one's loads with another's scan.
constexpr int64_t kLanes = 128;

struct Layout {
  int64_t strips = 1;  // In a row.
  int64_t segments = 1;
  Work work;
};

// Opens the loop over the strips of columns [first, last).
void OpenStrips(Writer& w) {
  const std::string lane = Writer::VarName(w.kernel().columns.back());
  w.Open("for (idx ", lane, " = first; ", lane, " < last; ", lane,
         " += ", kLanes, ")");
  w.Line("const idx n = lesser<idx>(", kLanes, ", last - ", lane, ");");
}

// The first launch saves each segment's total. The second goes on from here
// with the total of the earlier segments in each scan's accumulator.
void WriteCarries(Writer& w, const ValueList& scans, int64_t tiles) {
  std::vector<std::string> states;
  for (ValueId id : scans) states.push_back(StateScratch(w, id, tiles));
  w.Open("if (", w.StageNumber(), " == 0)");
  StartAccumulators(w, scans, kLanes, absl::StrCat(kLanes));
  OpenStrips(w);
  WriteStrip(w, {.lane = w.kernel().columns.back(),
                 .capacity = kLanes,
                 .accumulates = scans});
  w.Close();
  for (size_t i = 0; i < scans.size(); ++i) {
    w.Line("fold<", kLanes, ">(", AccumulatorName(scans[i]), ");");
    w.Line(states[i], "[tile] = ", AccumulatorName(scans[i]), ".get(0);");
  }
  w.Line("continue;");
  w.Close();
  w.Open("for (idx s = tile - segment; s < tile; ++s)");
  for (size_t i = 0; i < scans.size(); ++i) {
    w.Line(AccumulatorName(scans[i]), ".merge(0, ", states[i], "[s]);");
  }
  w.Close();
}

Emitted Emit(const Kernel& kernel, const Layout& layout) {
  const Passes passes(kernel);
  const Pass& pass = passes.list.front();
  const VarId lane = kernel.columns.back();
  const bool split = layout.segments > 1;
  const int64_t tiles = kernel.row_count() * layout.segments;
  Writer w(kernel, std::vector<Writer::Stage>(
                       split ? 2 : 1, {tiles, WorthwhileBlocks(layout.work)}));
  std::vector<Digit> digits = w.Digits(kernel.rows);
  if (split) {
    digits.push_back(
        {"segment", w.parameters().Size("segments", layout.segments)});
  }
  w.Decode("tile", digits);
  if (split) {
    const std::string length = w.parameters().Size(
        "length", CeilDiv(layout.strips, layout.segments) * kLanes);
    w.Line("const idx first = segment * ", length, ", last = lesser(first + ",
           length, ", ", w.Extent(lane), ");");
  } else {
    w.Line("const idx first = 0, last = ", w.Extent(lane), ";");
  }
  w.Hoist(pass.roots, Bit(lane));
  StartAccumulators(w, pass.scans, 1, "1");
  if (split) WriteCarries(w, pass.scans, tiles);
  OpenStrips(w);
  WriteStrip(w, {.lane = lane,
                 .capacity = kLanes,
                 .streams = ShouldStream(layout.work),
                 .stores = pass.stores});
  w.Close();
  if (!passes.row_stores.empty()) {
    if (split) w.Line("if (segment != 0) continue;");
    w.StoreScalars(passes.row_stores);
  }
  return w.Finish(
      "scan",
      split ? absl::StrCat(layout.segments, " segments a row") : "one pass",
      layout.work);
}

}  // namespace

Verdict ScheduleScan(const Kernel& kernel, const Target& target) {
  Layout layout{.strips = CeilDiv(kernel.column_count(), kLanes),
                .work = LoopWork(kernel, kernel.columns.back(), kLanes)};
  layout.segments = Segments(layout.work, kernel.row_count(), layout.strips);
  const int launches = layout.segments > 1 ? 2 : 1;
  layout.work.bytes_read *= launches;
  return Proposal{Estimate(layout.work, target,
                           kernel.row_count() * layout.segments, launches),
                  [kernel, layout] { return Emit(kernel, layout); }};
}

}  // namespace tarry::codegen::cpu
