// The reductions over segments of tarry/sparse.h.

#include "frontend/grad/nodes.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "ir/op.h"
#include "tarry/device.h"
#include "tarry/elementwise.h"
#include "tarry/sparse.h"

namespace tarry {
namespace {

using ir::Combiner;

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
  // Only a sum of floats depends on its order, which `strict` fixes.
  const bool rounds = sums && !ir::IsInteger(dtype);
  const Scope scope{rounds ? Math::strict : math_mode()};
  return frontend::ScatterInto(empty, values, {frontend::ToPositions(op, ids)},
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
