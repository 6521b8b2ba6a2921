// The reductions over segments of tarry/sparse.h.

#include <algorithm>

#include "frontend/grad/nodes.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "ir/op.h"
#include "tarry/device.h"
#include "tarry/elementwise.h"
#include "tarry/reduction.h"
#include "tarry/sparse.h"

namespace tarry {
namespace {

using ir::Combiner;

constexpr int64_t kShortestRun = 256;
// So that the runs' sums are small beside the data.
constexpr int64_t kRowsForEachSum = 16;

// `strict` adds a segment's rows one after the other, which is slow and
// inaccurate if they are many. So runs of rows get sums of their own.
Array SumInOrder(const Array& zeros, const Array& values, const Array& ids) {
  constexpr auto kSum = static_cast<int64_t>(Combiner::kSum);
  const Scope in_order{Math::strict};
  const int64_t run = std::max(kShortestRun, kRowsForEachSum * zeros.shape(0));
  if (ids.size() < 2 * run || zeros.ndim() == ir::kMaxRank)
    return frontend::ScatterInto(zeros, values, {ids}, kSum);
  ir::Shape shape = frontend::CopyShape(frontend::ShapeOf(zeros));
  shape.insert(shape.begin(), ir::CeilDiv(ids.size(), run));
  const DType wide = ir::ComputeType(values.dtype());
  const Array runs = floor_divide(
      frontend::Iota(frontend::ShapeOf(ids), frontend::DeviceOf(ids)), run);
  const Array parts = frontend::ScatterInto(
      frontend::BroadcastTo("segment_sum", frontend::Cast(zeros, wide), shape),
      frontend::Cast(values, wide), {runs, ids}, kSum);
  return frontend::Cast(sum(parts, 0), values.dtype());
}

Array Combine(std::string_view op, Combiner combiner, const Array& data,
              const Array& ids, int64_t count) {
  const ir::ShapeSpan whole = frontend::ShapeOf(data);
  if (ids.ndim() > data.ndim() ||
      whole.first(ids.ndim()) != frontend::ShapeOf(ids)) {
    frontend::Fail<ShapeError>(op, "the ids ", frontend::TypeText(ids),
                               " do not match the first axes of ",
                               frontend::TypeText(data));
  }
  const bool sums = combiner == Combiner::kSum;
  if (!sums) frontend::CheckOrdered(op, data.dtype());
  const Array values =
      sums && data.dtype() == bool_ ? frontend::Cast(data, i64) : data;
  const DType dtype = values.dtype();
  ir::Shape shape = frontend::CopyShape(whole.subspan(ids.ndim()));
  shape.insert(shape.begin(), count);
  frontend::CheckShape(op, shape);
  runtime::Device& device = frontend::DeviceOf(data);
  const ir::Literal identity =
      sums ? ir::Literal() : ir::Identity(combiner, dtype);
  Array empty =
      ir::IsFloat(dtype)
          ? frontend::BroadcastTo(
                op, frontend::Fixed(identity.as_double(), values), shape)
          : frontend::Constant(identity.as_int(), dtype, shape, device);
  if (ids.size() == 0) return empty;
  if (count == 0)
    frontend::Fail<IndexError>(op, "no id is in range for no segments");
  const Array places = frontend::ToPositions(op, ids);
  if (sums && !ir::IsInteger(dtype)) return SumInOrder(empty, values, places);
  return frontend::ScatterInto(empty, values, {places},
                               static_cast<int64_t>(combiner));
}

}  // namespace

Array segment_sum(const Array& data, const Array& segment_ids,
                  Int num_segments) {
  return Combine("segment_sum", Combiner::kSum, data, segment_ids,
                 num_segments);
}

Array segment_max(const Array& data, const Array& segment_ids,
                  Int num_segments) {
  return Combine("segment_max", Combiner::kMax, data, segment_ids,
                 num_segments);
}

Array segment_min(const Array& data, const Array& segment_ids,
                  Int num_segments) {
  return Combine("segment_min", Combiner::kMin, data, segment_ids,
                 num_segments);
}

}  // namespace tarry
