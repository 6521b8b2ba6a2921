#include "frontend/ops/assignment.h"

#include <cstdlib>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/selection.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry {
namespace frontend {
namespace {

constexpr std::string_view kAssign = "assignment";

void CheckKind(std::string_view op, DType value, DType target) {
  if (KindRank(value) > KindRank(target)) {
    Fail<DTypeError>(
        op, "cannot store ", ir::IsFloat(value) ? "floats" : "integers",
        " in an array of ", name(target), "; convert one side with astype()");
  }
}

// Puts step - 1 zeros between the elements along `axis`.
Array Spread(const Array& x, int axis, int64_t step) {
  std::vector<PadWidth::Pair> widths(x.ndim() + 1, {0, 0});
  widths[axis + 1].after = step - 1;
  ir::Shape shape = CopyShape(ShapeOf(x));
  shape[axis] *= step;
  const Array spaced =
      Reshape(kAssign, pad(expand_dims(x, axis + 1), widths), shape);
  shape[axis] -= step - 1;
  return View(kAssign, spaced, shape, IdentityMap(x.ndim()));
}

// The inverse of a selection: an array of `shape` that has `values` in the
// selected part, and zeros elsewhere.
Array Place(const Array& values, const Selection& part, ir::ShapeSpan shape) {
  const int rank = static_cast<int>(shape.size());
  ir::Shape counts(rank, 1);
  ir::Shape steps(rank, 1);
  for (size_t i = 0; i < part.shape.size(); ++i) {
    const auto [source, step] = part.map.axes[i];
    if (step == 0) continue;
    counts[source] = part.shape[i];
    steps[source] = step;
  }
  Array placed =
      Reshape(kAssign, BroadcastTo(kAssign, values, part.shape), counts);
  std::vector<PadWidth::Pair> widths;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t step = steps[axis];
    if (step < 0) placed = flip(placed, axis);
    if (std::abs(step) > 1) placed = Spread(placed, axis, std::abs(step));
    const int64_t extent = placed.shape(axis);
    const int64_t before = part.map.starts[axis] - (step < 0 ? extent - 1 : 0);
    widths.emplace_back(before, shape[axis] - before - extent);
  }
  return pad(placed, widths);
}

}  // namespace

Array Assigned(std::string_view op, const Array& target, const Array& result) {
  CheckKind(op, result.dtype(), target.dtype());
  if (ShapeOf(result) != ShapeOf(target)) {
    Fail<ShapeError>(op, "the result has shape ", ShapeText(ShapeOf(result)),
                     ", but the array has shape ", ShapeText(ShapeOf(target)));
  }
  return astype(result, target.dtype());
}

Array Replaced(const Array& x, const std::vector<Index>& indices,
               const Operand& value) {
  const Selection part = Select(ShapeOf(x), indices);
  if (!part.arrays.empty()) {
    Fail<IndexError>(kAssign,
                     "an index must be an integer or a slice, not an array; "
                     "select with where()");
  }
  if (value.array() != nullptr) {
    CheckKind(kAssign, value.array()->dtype(), x.dtype());
    CheckDevice(kAssign, DeviceOf(x), *value.array());
  } else if (value.scalar().held_as() == f64) {
    CheckKind(kAssign, f64, x.dtype());
  }
  Array values = ToArray(kAssign, value, x.dtype(), DeviceOf(x));
  // NumPy lets the value have spare leading axes of size 1.
  while (values.ndim() > std::ssize(part.shape) && values.shape(0) == 1) {
    values = squeeze(values, 0);
  }
  if (!BroadcastsTo(ShapeOf(values), part.shape)) {
    Fail<ShapeError>(kAssign, "a value of shape ", ShapeText(ShapeOf(values)),
                     " does not broadcast to the selected shape ",
                     ShapeText(part.shape));
  }
  const int64_t count = ir::ElementCount(part.shape);
  if (count == 0) return x;
  if (count == x.size()) return Place(values, part, ShapeOf(x));
  const Array selected =
      Place(Constant(1, bool_, {}, DeviceOf(x)), part, ShapeOf(x));
  return where(selected,
               values.ndim() == 0 ? values : Place(values, part, ShapeOf(x)),
               x);
}

}  // namespace frontend

using frontend::Assigned;

At Array::at(const std::vector<Index>& indices) & { return At(*this, indices); }

void At::operator=(const Operand& value) && {
  array_ = frontend::Replaced(array_, indices_, value);
}

#define TARRY_COMPOUND_ASSIGNMENT(op)                                   \
  Array& Array::operator op## = (const Operand& other) & {              \
    return *this = Assigned("operator" #op "=", *this, *this op other); \
  }                                                                     \
  void At::operator op## = (const Operand& value) && {                  \
    Array part = array_(indices_);                                      \
    std::move(*this) = part op## = value;                               \
  }

TARRY_COMPOUND_ASSIGNMENT(+)
TARRY_COMPOUND_ASSIGNMENT(-)
TARRY_COMPOUND_ASSIGNMENT(*)
TARRY_COMPOUND_ASSIGNMENT(/)
TARRY_COMPOUND_ASSIGNMENT(%)
TARRY_COMPOUND_ASSIGNMENT(&)
TARRY_COMPOUND_ASSIGNMENT(|)
TARRY_COMPOUND_ASSIGNMENT(^)
TARRY_COMPOUND_ASSIGNMENT(<<)
TARRY_COMPOUND_ASSIGNMENT(>>)

#undef TARRY_COMPOUND_ASSIGNMENT

}  // namespace tarry
