#include "codegen/cpu/schedules/selection.h"

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/strip.h"
#include "codegen/cpu/emit/writer.h"
#include "codegen/cpu/estimate.h"
#include "codegen/kernel/transform.h"

namespace tarry::codegen::cpu {
namespace {

using absl::StrCat;

constexpr int64_t kLanes = 64;

Emitted Emit(const Kernel& kernel, const Work& work) {
  const Store& store = kernel.stores[0];
  const ValueId key = kernel[store.value].operands[0];
  const VarId lane = kernel.columns[0];
  const std::string first = VarName(lane);
  Writer w(kernel, {{kernel.row_count(), WorthwhileBlocks(work)}});
  w.Decode("tile", w.Digits(kernel.rows));
  w.Hoist({key}, Bit(lane));
  w.Variable("Selection", "selection");
  w.Call(StrCat("selection.start(&", w.body().Element(store), ", ",
                w.parameters().Size("kept", kernel[store.value].number), ")"));
  w.Stack("u64", "keys", {kLanes});
  w.For(first, "0", w.Extent(lane), StrCat(kLanes));
  w.Let(
      "idx", "n",
      StrCat("lesser<idx>(", kLanes, ", ", w.Extent(lane), " - ", first, ")"));
  WriteStrip(w,
             {.lane = lane, .capacity = kLanes, .keeps = {{key, "keys[j]"}}});
  w.Call("selection.offer(keys, n)");
  w.Close();
  w.Call("selection.finish()");
  return w.Emit("selection", "a heap for each row", work);
}

}  // namespace

Verdict ScheduleSelection(const Kernel& kernel, const Target& target) {
  const Kernel flat = FlattenColumns(kernel);
  const Work work = LoopWork(flat, flat.columns[0], kLanes);
  return Proposal{Estimate(work, target, flat.row_count()),
                  [flat, work] { return Emit(flat, work); }};
}

}  // namespace tarry::codegen::cpu
