#include <limits>

#include "frontend/dist/collective.h"
#include "frontend/grad/record.h"
#include "frontend/grad/rules.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "tarry/creation.h"
#include "tarry/dist.h"
#include "tarry/elementwise.h"
#include "tarry/grad.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::dist {
namespace {

using frontend::CheckAxis;
using frontend::CopyShape;
using frontend::Fail;
using frontend::Reshape;
using frontend::ShapeOf;
using frontend::SliceAxis;
using ir::Collective;

Array Run(Collective::Kind kind, int64_t parameter, const Array& x,
          Group group) {
  return frontend::Communicate({kind, parameter}, group.number(), asarray(x));
}

// [..., ranks * n, ...] as [ranks, ..., n, ...].
Array Cut(std::string_view op, const Array& x, int64_t given, Group group) {
  const int axis = CheckAxis(op, given, x.ndim());
  ir::Shape shape = CopyShape(ShapeOf(x));
  if (shape[axis] % group.size() != 0) {
    Fail<ShapeError>(op, "axis ", given, " of ", frontend::TypeText(x),
                     " does not divide among ", group.size(), " ranks");
  }
  shape[axis] /= group.size();
  shape.insert(shape.begin() + axis, group.size());
  return moveaxis(Reshape(op, x, shape), axis, 0);
}

// The reverse.
Array Joined(std::string_view op, const Array& parts, int axis) {
  ir::Shape shape = CopyShape(ShapeOf(parts).subspan(1));
  shape[axis] *= parts.shape(0);
  return Reshape(op, moveaxis(parts, 0, axis), shape);
}

// Halves are divided first, since their sum may overflow.
Array Sum(std::string_view op, Collective::Kind kind, const Array& x, Op how,
          Group group) {
  if (how == Op::sum ? x.dtype() == bool_
                     : !ir::IsFloat(x.dtype()) && !ir::IsComplex(x.dtype())) {
    Fail<DTypeError>(
        op, how == Op::sum ? "a sum takes numbers" : "a mean takes floats",
        ", but got ", name(x.dtype()));
  }
  if (how == Op::sum || group.size() == 1)
    return Run(kind, Collective::kSum, x, group);
  return ir::IsNarrow(x.dtype())
             ? Run(kind, Collective::kMean, x / group.size(), group)
             : Run(kind, Collective::kMean, x, group) / group.size();
}

// Neither library promises anything for NaN, so floats travel as integers in
// the same order, with NaN at the end that wins.
Array Extreme(const Array& x, bool greatest, Group group) {
  constexpr std::string_view kOp = "all_reduce";
  const auto reduce = [&](const Array& values) {
    return Run(Collective::kAllReduce,
               greatest ? Collective::kMax : Collective::kMin, values, group);
  };
  frontend::CheckOrdered(kOp, x.dtype());
  if (!ir::IsFloat(x.dtype()) || group.size() == 1) return reduce(x);
  const bool wide = x.dtype() == f64;
  const int64_t most = wide ? INT64_MAX : INT32_MAX;
  const auto ordered = [&](const Array& bits) {
    return where(bits < 0, bits ^ most, bits);
  };
  const auto bitcast = [&](const Array& values, DType dtype) {
    return frontend::Make(kOp,
                          {.op = ir::Op::kBitcast,
                           .dtype = dtype,
                           .shape = CopyShape(ShapeOf(x))},
                          {values});
  };
  const DType real = wide ? f64 : f32;
  const Array keys = where(isnan(x), greatest ? most : -most - 1,
                           ordered(bitcast(astype(x, real), wide ? i64 : i32)));
  return frontend::WithGradient(
      astype(bitcast(ordered(reduce(keys)), real), x.dtype()), {x},
      [group](const Array& g, const Array& y, absl::Span<const Array> given,
              int) {
        const auto total = [&](const Array& values) {
          return frontend::Communicate({.of_gradient = true}, group.number(),
                                       values);
        };
        const Array attains = frontend::Attains(given[0], y);
        const Array ties = total(astype(attains, i32));
        return where(attains, total(g) / astype(ties, g.dtype()), 0);
      });
}

bool StaysWhole(int64_t size, Group group) {
  return group.size() == 1 || size < group.size();
}

// [ranks, n], with zeros at the end.
Array Padded(const Array& x, Group group) {
  const int64_t each = ir::CeilDiv(x.size(), group.size());
  return Reshape("shard",
                 pad(Reshape("shard", x, {x.size()}),
                     {{0, each * group.size() - x.size()}}),
                 {group.size(), each});
}

}  // namespace

Array all_reduce(const Array& x, Op op, Group group) {
  if (op == Op::max || op == Op::min)
    return Extreme(asarray(x), op == Op::max, group);
  if (op != Op::prod)
    return Sum("all_reduce", Collective::kAllReduce, x, op, group);
  return frontend::Cast(prod(Run(Collective::kAllGather, 0, x, group), 0),
                        x.dtype());
}

Array all_gather(const Array& x, Int axis, Group group) {
  constexpr std::string_view kOp = "all_gather";
  const int along = CheckAxis(kOp, axis, std::max<int>(x.ndim(), 1));
  const Array parts = Run(Collective::kAllGather, 0, x, group);
  return x.ndim() == 0 ? parts : Joined(kOp, parts, along);
}

Array reduce_scatter(const Array& x, Op op, Int axis, Group group) {
  constexpr std::string_view kOp = "reduce_scatter";
  if (op != Op::sum && op != Op::mean)
    Fail<ValueError>(kOp, "it takes a sum or a mean");
  return Sum(kOp, Collective::kReduceScatter, Cut(kOp, x, axis, group), op,
             group);
}

Array all_to_all(const Array& x, Int split_axis, Int concat_axis, Group group) {
  constexpr std::string_view kOp = "all_to_all";
  const int along = CheckAxis(kOp, concat_axis, x.ndim());
  return Joined(
      kOp, Run(Collective::kAllToAll, 0, Cut(kOp, x, split_axis, group), group),
      along);
}

Array broadcast(const Array& x, Int root, Group group) {
  if (root < 0 || root >= group.size()) {
    Fail<ValueError>("broadcast", "the root is ", int64_t{root},
                     ", but the ranks are 0 to ", group.size() - 1);
  }
  return Run(Collective::kBroadcast, root, x, group);
}

Array shift(const Array& x, Int offset, Group group) {
  const int64_t upwards = (offset % group.size() + group.size()) % group.size();
  return upwards == 0 ? x : Run(Collective::kShift, upwards, x, group);
}

Array halo(const Array& x, Int width, Int axis, bool periodic, Group group) {
  const int along = CheckAxis("halo", axis, x.ndim());
  const int64_t length = x.shape(along);
  if (width < 0 || width > length) {
    Fail<ValueError>("halo", "the width is ", int64_t{width}, ", but axis ",
                     int64_t{axis}, " of ", frontend::TypeText(x), " has ",
                     length, " slices");
  }
  const auto from = [&](int offset, int64_t start, int end_rank) {
    const Array edge =
        shift(SliceAxis(x, along, slice(start, start + width)), offset, group);
    if (periodic || group.rank() != end_rank) return edge;
    return where(frontend::Constant(0, bool_, {}, frontend::DeviceOf(x)), edge,
                 zeros_like(stop_gradient(edge)));
  };
  const Array below = from(1, length - width, 0);
  return concat({below, x, from(-1, 0, group.size() - 1)}, along);
}

Array shard(const Array& x, Group group) {
  return StaysWhole(x.size(), group) ? x : Padded(x, group)(group.rank());
}

Array mean_shard(const Array& x, Group group) {
  if (StaysWhole(x.size(), group)) return all_reduce(x, Op::mean, group);
  return Sum("mean_shard", Collective::kReduceScatter, Padded(x, group),
             Op::mean, group);
}

Array unshard(const Array& part, const Shape& shape, Group group) {
  constexpr std::string_view kOp = "unshard";
  frontend::CheckShape(kOp, shape);
  const int64_t size = ir::ElementCount(shape);
  const bool whole = StaysWhole(size, group);
  const ir::Shape expected =
      whole ? CopyShape(shape) : ir::Shape{ir::CeilDiv(size, group.size())};
  if (CopyShape(ShapeOf(part)) != expected) {
    Fail<ShapeError>(kOp, "a shard of ", frontend::ShapeText(shape), " among ",
                     group.size(), " ranks has the shape ",
                     frontend::ShapeText(expected), ", but got ",
                     frontend::TypeText(part));
  }
  return whole ? part
               : Reshape(kOp, all_gather(part, 0, group)(slice(size)), shape);
}

}  // namespace tarry::dist
