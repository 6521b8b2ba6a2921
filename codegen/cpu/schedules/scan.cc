#include "codegen/cpu/schedules/scan.h"

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/accumulator.h"
#include "codegen/cpu/emit/passes.h"
#include "codegen/cpu/estimate.h"

namespace tarry::codegen::cpu {
namespace {

// Short strips let the processor overlap one's loads with another's scan.
constexpr int64_t kLanes = 128;

struct ScanConfig {
  int64_t strips = 1;  // In a row.
  int64_t segments = 1;
  Work work;
};

// Opens the loop over the strips of columns [first, last).
void OpenStrips(Writer& w) {
  const std::string lane = VarName(w.kernel().columns.back());
  w.For(lane, "first", "last", absl::StrCat(kLanes));
  w.Let("idx", "n",
        absl::StrCat("lesser<idx>(", kLanes, ", last - ", lane, ")"));
}

// The first launch saves each segment's total. The second goes on from here
// with the total of the earlier segments in each scan's accumulator.
void WriteCarries(Writer& w, const ValueList& scans, int64_t tiles) {
  std::vector<std::string> states;
  for (ValueId id : scans) states.push_back(StateScratch(w, id, tiles));
  w.If(absl::StrCat(w.StageNumber(), " == 0"));
  StartAccumulators(w, scans, kLanes, absl::StrCat(kLanes));
  OpenStrips(w);
  WriteStrip(w, {.lane = w.kernel().columns.back(),
                 .capacity = kLanes,
                 .accumulates = scans});
  w.Close();
  for (size_t i = 0; i < scans.size(); ++i) {
    w.Call(absl::StrCat("fold<", kLanes, ">(", AccumulatorName(scans[i]), ")"));
    w.Assign(absl::StrCat(states[i], "[tile]"),
             absl::StrCat(AccumulatorName(scans[i]), ".get(0)"));
  }
  w.Add({loop::Jump::kContinue});
  w.Close();
  w.For("s", "tile - segment", "tile");
  for (size_t i = 0; i < scans.size(); ++i) {
    w.Call(absl::StrCat(AccumulatorName(scans[i]), ".merge(0, ", states[i],
                        "[s])"));
  }
  w.Close();
}

Emitted Emit(const Kernel& kernel, const ScanConfig& config) {
  const Passes passes(kernel);
  const Pass& pass = passes.list.front();
  const VarId lane = kernel.columns.back();
  const bool split = config.segments > 1;
  const int64_t tiles = kernel.row_count() * config.segments;
  Writer w(kernel, std::vector<Writer::Stage>(
                       split ? 2 : 1, {tiles, WorthwhileBlocks(config.work)}));
  std::vector<Digit> digits = w.Digits(kernel.rows);
  if (split) {
    digits.push_back(
        {"segment", w.parameters().Size("segments", config.segments)});
  }
  w.Decode("tile", digits);
  if (split) {
    const std::string length = w.parameters().Size(
        "length", CeilDiv(config.strips, config.segments) * kLanes);
    w.Let("idx", "first", absl::StrCat("segment * ", length));
    w.Let("idx", "last",
          absl::StrCat("lesser(first + ", length, ", ", w.Extent(lane), ")"));
  } else {
    w.Let("idx", "first", "0");
    w.Let("idx", "last", w.Extent(lane));
  }
  w.Hoist(pass.roots, Bit(lane));
  StartAccumulators(w, pass.scans, 1, "1");
  if (split) WriteCarries(w, pass.scans, tiles);
  OpenStrips(w);
  WriteStrip(w, {.lane = lane,
                 .capacity = kLanes,
                 .streams = ShouldStream(config.work),
                 .stores = pass.stores});
  w.Close();
  if (!passes.row_stores.empty()) {
    if (split) w.AddIf("segment != 0", {loop::Jump::kContinue});
    w.StoreScalars(passes.row_stores);
  }
  if (split) w.tags = {"segments"};
  return w.Emit(
      "scan",
      split ? absl::StrCat(config.segments, " segments a row") : "one pass",
      config.work);
}

}  // namespace

Verdict ScheduleScan(const Kernel& kernel, const Target& target) {
  ScanConfig config{.strips = CeilDiv(kernel.column_count(), kLanes),
                    .work = LoopWork(kernel, kernel.columns.back(), kLanes)};
  config.segments = Segments(config.work, kernel.row_count(), config.strips);
  const int launches = config.segments > 1 ? 2 : 1;
  config.work.bytes_read *= launches;
  return Proposal{Estimate(config.work, target,
                           kernel.row_count() * config.segments, launches),
                  [kernel, config] { return Emit(kernel, config); }};
}

}  // namespace tarry::codegen::cpu
