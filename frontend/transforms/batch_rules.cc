// BatchOperation, declared in frontend/transforms/batch.h.

#include <algorithm>
#include <utility>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/transforms/batch.h"
#include "frontend/transforms/loop.h"
#include "ir/attention.h"
#include "ir/fourier.h"
#include "ir/library.h"
#include "ir/solver.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::frontend {
namespace {

using ir::Op;

constexpr std::string_view kOp = "vmap";

ir::Shape WithFirst(int64_t size, ir::ShapeSpan shape) {
  ir::Shape whole = {size};
  whole.insert(whole.end(), shape.begin(), shape.end());
  return whole;
}

// Joins the first axis to the outside of another, numbered as without it.
Array Merged(const Array& x, int axis) {
  ir::Shape shape = CopyShape(ShapeOf(x).subspan(1));
  shape[axis] *= x.shape(0);
  return Reshape(kOp, moveaxis(x, 0, axis), shape);
}

// The reverse, for items of this shape.
Array Parted(const Array& x, int axis, int64_t size, ir::Shape shape) {
  shape.insert(shape.begin() + axis, size);
  return moveaxis(Reshape(kOp, x, shape), axis, 0);
}

ir::Attrs MappedView(const ir::Attrs& attrs, int rank) {
  ir::ViewMap map = ir::ViewMap::Of(attrs, rank);
  for (ir::ViewMap::Axis& axis : map.axes) ++axis.source;
  map.axes.insert(map.axes.begin(), {0, 1});
  map.starts.insert(map.starts.begin(), 0);
  return map.ToAttrs();
}

class Rules {
 public:
  Rules(const ir::Operation& operation, const BatchedArrays& operands,
        int64_t size)
      : own_(operation),
        operation_(operation),
        operands_(operands),
        size_(size) {
    operation_.shape = WithFirst(size, operation.shape);
  }

  Arrays Apply() && {
    ir::Attrs& attrs = operation_.attrs;
    if (ir::Info(own_.op).elementwise)
      return {Make(kOp, operation_, AlignedFrom(0, operation_.rank()))};
    switch (own_.op) {
      case Op::kPad:
        return {Pad()};
      case Op::kGather:
      case Op::kScatter:
        return {Indexing()};
      case Op::kMatmul:
        return {Product()};
      case Op::kConvolution:
        return {Convolution()};
      case Op::kAttention:
      case Op::kAttentionGradient:
        return Attention();
      case Op::kSolver:
        return Solver();
      case Op::kFourier:
        return Fourier();
      case Op::kSparse:
        return Sparse();
      case Op::kCustom:
      case Op::kGroupedMatmul:
        return OneByOne();
      case Op::kSort:
        ++attrs[0];
        operation_.shape.clear();
        return MakeResults(kOp, operation_, All());
      case Op::kView:
        attrs = MappedView(attrs, own_.rank());
        break;
      case Op::kUpdate:
        attrs = MappedView(attrs, All()[1].ndim() - 1);
        break;
      case Op::kConcat:
        ++attrs[0];
        break;
      case Op::kReduce:
        attrs[1] <<= 1;
        break;
      case Op::kScan:
        ++attrs[1];
        break;
      default:
        break;
    }
    return {Make(kOp, operation_, All())};
  }

 private:
  Arrays All() const {
    Arrays all;
    for (const Batched& x : operands_) all.push_back(Mapped(x, size_));
    return all;
  }

  // The operands from `first`, ready to broadcast together.
  Arrays AlignedFrom(size_t first, int rank) const {
    Arrays aligned;
    for (const Batched& x : absl::MakeConstSpan(operands_).subspan(first))
      aligned.push_back(x.mapped ? Aligned(x.array, rank) : x.array);
    return aligned;
  }

  Array Pad() {
    operation_.attrs.insert(operation_.attrs.begin(), 0);
    const Array x = Mapped(operands_[0], size_);
    if (!operands_[1].mapped)
      return Make(kOp, operation_, {x, operands_[1].array});
    const auto padded = [&](const Array& y) {
      operation_.dtype = y.dtype();
      return Make(kOp, operation_,
                  {y, Constant(0, y.dtype(), {}, DeviceOf(y))});
    };
    return where(padded(Constant(1, bool_, ShapeOf(x), DeviceOf(x))), padded(x),
                 Aligned(operands_[1].array, x.ndim()));
  }

  Array Indexing() const {
    const size_t first = own_.op == Op::kGather ? 1 : 2;
    const Arrays all = All();
    const int trailing =
        all[0].ndim() - 1 - static_cast<int>(all.size() - first);
    const int rank =
        (first == 1 ? operation_.rank() : all[1].ndim()) - trailing;
    const Arrays indices = AlignedFrom(first, rank);
    if (first == 1 && !operands_[0].mapped)
      return Make(kOp, operation_, Joined({{operands_[0].array}, indices}));
    if (size_ == 0)
      return Constant(0, own_.dtype, operation_.shape, DeviceOf(all[0]));
    return Make(kOp, operation_,
                Joined({Sublist(all, 0, first),
                        {Aligned(Iota({size_}, DeviceOf(all[0])), rank)},
                        indices}));
  }

  // One matrix for all items makes one tall product.
  Array Product() const {
    if (own_.rank() > 2 || (operands_[0].mapped && operands_[1].mapped))
      return Make(kOp, operation_, All());
    const int axis = operands_[0].mapped ? 0 : 1;
    Arrays factors = {operands_[0].array, operands_[1].array};
    factors[axis] = Merged(factors[axis], axis);
    return Wider(own_, axis, factors);
  }

  Array Wider(ir::Operation operation, int axis, const Arrays& operands) const {
    operation.shape[axis] *= size_;
    return Parted(Make(kOp, std::move(operation), operands), axis, size_,
                  own_.shape);
  }

  // Items with one filter are more images. Others are more groups.
  Array Convolution() const {
    ir::Convolution c = ir::Convolution::Of(own_);
    const auto mapped =
        c.ByRole(operands_[0].mapped, operands_[1].mapped, true);
    const bool grouped = mapped[ir::Convolution::kFilter];
    if (size_ == 0)
      return Constant(0, own_.dtype, operation_.shape,
                      DeviceOf(operands_[0].array));
    const auto axis_of = [&](int role) {
      return grouped && role != ir::Convolution::kFilter ? c.channel_axis() : 0;
    };
    Arrays operands;
    for (int i = 0; i < 2; ++i) {
      const Batched& x = operands_[i];
      operands.push_back(
          grouped || x.mapped
              ? Merged(Mapped(x, size_), axis_of(i < c.gives ? i : i + 1))
              : x.array);
    }
    if (grouped) c.groups *= size_;
    ir::Operation operation = own_;
    operation.attrs = c.ToAttrs();
    return Wider(std::move(operation), axis_of(c.gives), operands);
  }

  // Items are more batches, and so get draws of their own from one seed.
  Arrays Attention() const {
    const ir::Attention call = ir::Attention::Of(own_);
    const bool gradient = own_.op == Op::kAttentionGradient;
    if (gradient && call.dropout > 0 && !operands_[call.statistics()].mapped) {
      Fail<ValueError>(kOp,
                       "cannot map the gradient of an attention with dropout "
                       "apart from the attention itself");
    }
    const Arrays all = All();
    const int64_t batch = all[0].shape(1);
    Arrays merged;
    for (int i = 0; i < std::ssize(all); ++i) {
      ir::Shape shape = CopyShape(ShapeOf(all[i]));
      shape[1] = batch;
      merged.push_back(call.dropout > 0 && i == call.seed()
                           ? all[i](0)
                           : Merged(BroadcastTo(kOp, all[i], shape), 0));
    }
    Arrays results = MakeResults(kOp, own_, merged);
    for (Array& y : results) {
      ir::Shape shape = CopyShape(ShapeOf(y));
      shape[0] = batch;
      y = Parted(y, 0, size_, shape);
    }
    if (gradient && call.has_bias &&
        all[ir::Attention::kBias].shape(1) != batch)
      results.back() = sum(results.back(), 1, keepdims);
    return results;
  }

  // With one large matrix for all items, they are more right-hand sides.
  Arrays Solver() const {
    ir::Solver solver = ir::Solver::Of(own_);
    if (operands_.size() == 1 || operands_[1].mapped || size_ == 0 ||
        solver.IsSmall(own_.dtype))
      return MakeResults(kOp, own_, All());
    Arrays operands = Plain();
    const ir::Shape shape = CopyShape(ShapeOf(operands[0]).subspan(1));
    const int columns = static_cast<int>(shape.size()) - 2;
    operands[0] = Merged(operands[0], columns);
    solver.k *= size_;
    ir::Operation wider = own_;
    wider.attrs = solver.ToAttrs();
    return {
        Parted(MakeResults(kOp, wider, operands)[0], columns, size_, shape)};
  }

  Arrays Fourier() const {
    ir::Fourier fourier = ir::Fourier::Of(own_);
    for (int64_t& axis : fourier.axes) ++axis;
    ir::Operation operation = own_;
    operation.attrs = fourier.ToAttrs();
    return MakeResults(kOp, operation, All());
  }

  Arrays Sparse() const {
    if (std::any_of(operands_.begin() + 1, operands_.end(),
                    [](const Batched& x) { return x.mapped; }))
      return OneByOne();
    Arrays operands = Plain();
    operands[0] = Merged(operands[0], 1);
    return {Wider(own_, 1, operands)};
  }

  Arrays Plain() const {
    Arrays plain;
    for (const Batched& x : operands_) plain.push_back(x.array);
    return plain;
  }

  Arrays OneByOne() const {
    Arrays operands = {Count(size_, DeviceOf(operands_[0].array))};
    for (const Batched& x : operands_) {
      if (x.mapped) operands.push_back(x.array);
    }
    const LoopForm form = {.sliced = static_cast<int>(operands.size()) - 1,
                           .bound = size_};
    return Loop(kOp, form, operands, [&](const Arrays& arguments) {
      auto next = arguments.begin() + 1;
      Arrays own;
      for (const Batched& x : operands_)
        own.push_back(x.mapped ? *next++ : x.array);
      return Arrays{Make(kOp, own_, own)};
    });
  }

  const ir::Operation& own_;
  ir::Operation operation_;  // With the axis.
  const BatchedArrays& operands_;
  const int64_t size_;
};

}  // namespace

Arrays BatchOperation(const ir::Operation& operation,
                      const BatchedArrays& operands, int64_t size) {
  return Rules(operation, operands, size).Apply();
}

}  // namespace tarry::frontend
