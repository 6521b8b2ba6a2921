// nn::affine_grid and nn::grid_sample, declared in tarry/sampling.h.

#include <algorithm>
#include <functional>
#include <vector>

#include "frontend/nn/filters.h"
#include "frontend/nn/spatial.h"
#include "frontend/nn/support.h"
#include "frontend/ops/build.h"
#include "tarry/creation.h"
#include "tarry/grad.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/reduction.h"

namespace tarry::nn {
namespace {

using frontend::Cast;
using frontend::Fail;
using frontend::ShapeOf;
using frontend::ShapeText;

// Brings a position, in elements, into an axis that is not padded with zeros.
Array Folded(Array at, double length, const GridSampleOptions& options) {
  if (options.padding_mode == PaddingMode::zeros) return at;
  if (options.padding_mode == PaddingMode::reflection && length > 1) {
    const double edge = options.align_corners ? 0 : -0.5;
    const double span = length - 1 - 2 * edge;
    at = edge + span - abs(span - remainder(at - edge, 2 * span));
  }
  return where(at <= 0, 0, where(at >= length - 1, length - 1, at));
}

// The elements that points read along one axis. Taps are on the last axis.
struct Reads {
  Array at, weights;
};

Reads ReadsAlong(const Array& coordinate, double length,
                 const GridSampleOptions& options) {
  const Array at = options.align_corners ? (coordinate + 1) / 2 * (length - 1)
                                         : ((coordinate + 1) * length - 1) / 2;
  if (!frontend::Interpolates(options.mode)) {
    const Array nearest =
        expand_dims(round(stop_gradient(Folded(at, length, options))), -1);
    return {nearest, where(isnan(nearest), nearest, 1)};
  }
  // A cubic's taps are folded one by one.
  const bool cubic = options.mode == Interpolation::cubic;
  const Array centre = cubic ? at : Folded(at, length, options);
  const Array low = floor(stop_gradient(centre));
  std::vector<Array> places;
  std::vector<Array> weights;
  for (const auto& [offset, weight] :
       frontend::TapsAt(centre - low, options.mode)) {
    places.push_back(cubic ? Folded(low + offset, length, options)
                           : low + offset);
    weights.push_back(weight);
  }
  return {stack(places, -1), stack(weights, -1)};
}

// `combine` of every tap of `a` with every tap of `b`.
Array Crossed(const Array& a, const Array& b, auto combine) {
  return reshape(combine(expand_dims(a, -1), expand_dims(b, -2)),
                 {b.shape(0), b.shape(1), a.shape(-1) * b.shape(-1)});
}

}  // namespace

Array affine_grid(const Array& theta, const Shape& size, bool align_corners) {
  constexpr std::string_view kOp = "affine_grid";
  const int64_t rank = std::ssize(size) - 2;
  if (rank < 1 || rank > 3) {
    Fail<ShapeError>(
        kOp, "size must be [N, C, ...] with 1 to 3 spatial axes, but is ",
        ShapeText(size));
  }
  frontend::CheckShape(kOp, size);
  frontend::CheckHasShape(kOp, "theta", theta, {size[0], rank, rank + 1});
  const frontend::Precision precision(kOp, {theta});
  ir::Shape each(rank + 2, 1);
  each.front() = size[0];
  each.back() = rank;
  const auto column = [&](int64_t i) {
    return frontend::Reshape(kOp, precision.Widen(theta)(ellipsis, i), each);
  };
  Array grid = column(rank);
  for (int i = 0; i < rank; ++i) {
    const int64_t length = size[2 + i];
    const Array twice =
        2 * frontend::PositionsAlong(grid, 1 + i, length) - (length - 1);
    const int64_t span =
        std::max<int64_t>(align_corners ? length - 1 : length, 1);
    grid = grid + Cast(twice, precision.wide()) / span * column(rank - 1 - i);
  }
  return precision.Round(grid);
}

// All taps are one gather, so that their gradient is one scatter.
Array grid_sample(const Array& x, const Array& grid,
                  const GridSampleOptions& options) {
  constexpr std::string_view kOp = "grid_sample";
  const frontend::SpatialAxes axes(kOp, x, options.layout);
  frontend::CheckDevice(kOp, frontend::DeviceOf(x), grid);
  if (grid.ndim() != x.ndim() || grid.shape(0) != x.shape(0) ||
      grid.shape(-1) != axes.count()) {
    Fail<ShapeError>(kOp, "for an input of shape ", ShapeText(ShapeOf(x)),
                     " the grid must be [", x.shape(0), ", ..., ", axes.count(),
                     "] with as many axes, but has shape ",
                     ShapeText(ShapeOf(grid)));
  }
  const frontend::Precision precision(kOp, {x});
  const ir::ShapeSpan sizes = ShapeOf(grid).subspan(1, axes.count());
  const Array points =
      reshape(frontend::Precision(kOp, {x, grid}).Widen(grid),
              {x.shape(0), ir::ElementCount(sizes), axes.count()});
  Array at;
  Array weights;
  Array inside;
  for (int i = 0; i < axes.count(); ++i) {
    const int64_t length = x.shape(axes.axis(i));
    const Reads reads = ReadsAlong(points(ellipsis, axes.count() - 1 - i),
                                   static_cast<double>(length), options);
    const Array within = (reads.at >= 0) & (reads.at < length);
    const Array index = clip(Cast(reads.at, i64), 0, length - 1);
    at = i == 0 ? index : Crossed(at * length, index, std::plus());
    weights = i == 0 ? reads.weights
                     : Crossed(weights, reads.weights, std::multiplies());
    inside = i == 0 ? within : Crossed(inside, within, std::bit_and());
  }
  const bool first = options.layout == Layout::channels_first;
  const auto spread = [&](const Array& taps) {
    return expand_dims(taps, first ? 1 : 3);
  };
  const Array planes =
      frontend::Reshape(kOp, precision.Widen(x), axes.Flattened(ShapeOf(x)));
  const Array places = spread(at);
  const Array batch = frontend::PositionsAlong(places, 0, x.shape(0));
  const Array taps =
      first ? planes(batch, frontend::PositionsAlong(places, 1, x.shape(1)),
                     places)
            : planes(batch(ellipsis, 0), at);
  ir::Shape shape = frontend::CopyShape(ShapeOf(x));
  for (int i = 0; i < axes.count(); ++i) shape[axes.axis(i)] = sizes[i];
  const Array sums =
      sum(where(spread(inside), taps, 0) * spread(precision.Widen(weights)),
          first ? 3 : 2);
  return precision.Round(frontend::Reshape(kOp, sums, shape));
}

}  // namespace tarry::nn
