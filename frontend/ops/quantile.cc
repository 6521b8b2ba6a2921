#include <limits>
#include <string_view>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/rank.h"
#include "runtime/device/device.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"
#include "tarry/sorting.h"

namespace tarry {
namespace {

using frontend::Fail;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Array Middle(const Array& a, const Array& b) {
  const Array total = a + b;
  return where(isinf(total), a / 2 + b / 2, total / 2);
}

// Counting digits beats sorting for a few ranks of lines this long.
constexpr int64_t kLeastSelected = 32768;
constexpr int64_t kMostRanksSelected = 3;
// Beyond this many sets, the counts leave shared memory.
constexpr int64_t kMostCountsOnGpu = 4;

// The elements of each reduction, by rank.
class Ranked {
 public:
  Ranked(std::string_view op, const Array& x, const Axes& axis, KeepDims keep)
      : op_(op),
        dtype_(frontend::PromoteToFloat({x})),
        wide_(frontend::StatisticType(x)) {
    frontend::CheckOrdered(op, dtype_);
    const int64_t mask = frontend::AxisMask(op, axis, x.ndim());
    ir::Shape order;
    ir::Shape reduced;
    for (int a = 0; a < x.ndim(); ++a) {
      const bool reduces = frontend::InMask(mask, a);
      (reduces ? reduced : order).push_back(a);
      if (reduces) count_ *= x.shape(a);
      if (!reduces || keep) shape_.push_back(reduces ? 1 : x.shape(a));
    }
    order.insert(order.end(), reduced.begin(), reduced.end());
    const int64_t lines = ir::ElementCount(shape_);
    if (count_ == 0) {
      count_ = 1;
      const Array nan =
          frontend::ToArray(op, kNan, dtype_, frontend::DeviceOf(x));
      lines_ = frontend::BroadcastTo(op, nan, {lines, 1});
    } else {
      lines_ =
          frontend::Reshape(op, frontend::Permute(x, order), {lines, count_});
    }
  }

  int64_t count() const { return count_; }

  // The elements at `rank` and after it, with its axes and then one for the
  // reductions.
  frontend::Neighbours At(const Array& rank) const {
    frontend::Neighbours found;
    // A gradient needs the positions.
    if (count_ >= kLeastSelected && count_ <= INT32_MAX &&
        rank.size() <= kMostRanksSelected &&
        (frontend::DeviceOf(lines_).target().kind == codegen::Target::kCpu ||
         rank.size() * lines_.shape(0) <= kMostCountsOnGpu) &&
        !frontend::IsRecorded({lines_})) {
      found = frontend::ElementsAtRanks(lines_, ravel(rank));
    } else {
      const Array sorted = transpose(sort(lines_));
      found = {sorted(rank), sorted(minimum(rank + 1, count_ - 1))};
    }
    ir::Shape shape = frontend::CopyShape(frontend::ShapeOf(rank));
    shape.push_back(lines_.shape(0));
    for (Array* x : {&found.at, &found.next})
      *x = frontend::Cast(frontend::Reshape(op_, *x, shape), wide_);
    return found;
  }

  // Takes what was computed from At.
  Array Finish(Array values) const {
    ir::Shape shape = frontend::CopyShape(frontend::ShapeOf(values));
    shape.pop_back();
    shape.insert(shape.end(), shape_.begin(), shape_.end());
    if (ir::IsFloat(lines_.dtype()))
      values = where(any(isnan(lines_), -1), kNan, values);
    return frontend::Reshape(
        op_, frontend::RoundStatistic(lines_, values, dtype_), shape);
  }

 private:
  std::string_view op_;
  DType dtype_;
  DType wide_;
  int64_t count_ = 1;
  ir::Shape shape_;
  Array lines_;
};

}  // namespace

Array median(const Array& x, const Axes& axis, KeepDims keep) {
  const Ranked ranked("median", x, axis, keep);
  const auto [low, high] = ranked.At(frontend::ToArray(
      "median", (ranked.count() - 1) / 2, i64, frontend::DeviceOf(x)));
  return ranked.Finish(ranked.count() % 2 == 1 ? low : Middle(low, high));
}

Array quantile(const Array& x, const Operand& q, const Axes& axis,
               KeepDims keep) {
  constexpr std::string_view kOp = "quantile";
  const Ranked ranked(kOp, x, axis, keep);
  const Array share =
      q.array() != nullptr
          ? astype(*q.array(), f64)
          : frontend::ToArray(kOp, q, f64, frontend::DeviceOf(x));
  if (const double given = q.scalar().as_double();
      q.array() == nullptr && !(given >= 0 && given <= 1)) {
    Fail<ValueError>(kOp, "q must be between 0 and 1, but is ", given);
  }
  const Array valid = (share >= 0) & (share <= 1);
  const Array position = where(valid, share, 0) * (ranked.count() - 1);
  const auto [low, next] = ranked.At(frontend::Cast(floor(position), i64));
  const Array high =
      where(expand_dims(position == floor(position), -1), low, next);
  const Array t =
      expand_dims(frontend::Cast(position - floor(position), low.dtype()), -1);
  // From the nearer end, so that the result never leaves the interval.
  const Array between =
      where(t < 0.5, low + (high - low) * t, high - (high - low) * (1 - t));
  return ranked.Finish(
      where(expand_dims(valid, -1),
            where(isfinite(high - low), between,
                  where(low == high, low, low * (1 - t) + high * t)),
            kNan));
}

}  // namespace tarry
