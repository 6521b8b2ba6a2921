// DescribeAttention, declared in runtime/cuda/cudnn_graph.h. cuDNN has its
// fused kernels for just these sequences of operations, with these types.

#include <limits>
#include <optional>
#include <utility>

#include "ir/attention.h"
#include "runtime/cuda/cudnn_graph.h"

namespace tarry::runtime::cuda {
namespace {

using ir::Attention;

Axes Swapped(Axes axes, int first = 2, int second = 3) {
  std::swap(axes.shape[first], axes.shape[second]);
  std::swap(axes.strides[first], axes.strides[second]);
  return axes;
}

class AttentionWriter : public CudnnWriter {
 public:
  AttentionWriter(const codegen::LibraryCall& call,
                  absl::Span<const int> alignments)
      : CudnnWriter(call, alignments),
        call_(call),
        attention_(Attention::Of(call.operation)),
        dtype_(call.operation.dtype),
        first_result_(call.arrays.size() - call.results),
        pairs_(OverQueries(keys())),
        rows_(OverQueries(1)),
        q_(Array(0, AxesOf(0))),
        k_(Array(1, Swapped(AxesOf(1)))),
        scale_(Number(attention_.scale)) {
    if (!attention_.has_lengths) return;
    const Axes each = {{pairs_.shape[0], 1, 1, 1}};
    key_lengths_ = Array(attention_.lengths(), each);
    query_lengths_ =
        Array(first_result_ - (attention_.dropout > 0 ? 2 : 1), each);
  }

  void Forward() {
    Descriptor x = Banded(Scores());
    const Descriptor top = Reduce(CUDNN_REDUCE_TENSOR_MAX, x, Virtual(rows_));
    x = OfPairs(CUDNN_POINTWISE_EXP, {OfPairs(CUDNN_POINTWISE_SUB, {x, top})});
    const Descriptor total = Reduce(CUDNN_REDUCE_TENSOR_ADD, x, Virtual(rows_));
    Apply(CUDNN_POINTWISE_ADD,
          {top, Apply(CUDNN_POINTWISE_LOG, {total}, Virtual(rows_))},
          Result(1));
    x = OfPairs(CUDNN_POINTWISE_DIV, {x, total}, drops() ? f32 : dtype_);
    if (drops()) {
      x = OfPairs(CUDNN_POINTWISE_MUL, {x, Draws()});
      x = OfPairs(CUDNN_POINTWISE_MUL, {x, Number(1 / kept())}, dtype_);
    }
    Multiply(x, Array(2, AxesOf(2)), Result(0),
             {.m = query_lengths_, .k = key_lengths_});
  }

  void Backward() {
    const auto operand = [&](int i) { return Array(i, AxesOf(i)); };
    const Descriptor g = operand(attention_.cotangent());
    const std::optional<Descriptor> draws =
        drops() ? std::optional(Draws()) : std::nullopt;
    const std::optional<Descriptor> gain =
        drops() ? std::optional(Number(1 / kept())) : std::nullopt;
    const auto times = [&](const Descriptor& x,
                           const std::optional<Descriptor>& factor) {
      return factor ? OfPairs(CUDNN_POINTWISE_MUL, {x, *factor}) : x;
    };
    Descriptor mean =
        Apply(CUDNN_POINTWISE_MUL, {g, operand(attention_.output())},
              Virtual(OverQueries(AxesOf(2).shape[3])));
    mean = Reduce(CUDNN_REDUCE_TENSOR_ADD, mean, Virtual(rows_));
    mean = Apply(CUDNN_POINTWISE_MUL, {mean, Number(kept())}, Scratch(rows_));

    Descriptor weights = OfPairs(CUDNN_POINTWISE_SUB,
                                 {Scores(), operand(attention_.statistics())});
    weights = OfPairs(CUDNN_POINTWISE_EXP, {Banded(weights)});
    SumOverQueries(times(times(weights, draws), gain), g, 2);

    Descriptor x = Multiply(g, Array(2, Swapped(AxesOf(2))), Virtual(pairs_),
                            {.m = query_lengths_, .n = key_lengths_});
    x = OfPairs(CUDNN_POINTWISE_SUB, {times(x, draws), mean});
    x = times(times(times(x, weights), gain), scale_);
    SumOverQueries(x, q_, 1);
    x = Multiply(x, Transpose(k_, AxesOf(1)),
                 Scratch(OverQueries(AxesOf(0).shape[3])),
                 {.m = query_lengths_, .k = key_lengths_});
    Apply(CUDNN_POINTWISE_IDENTITY, {x}, Result(0));
  }

 private:
  // For each batch, in place of a product's own sizes.
  struct Sizes {
    std::optional<Descriptor> m = {};
    std::optional<Descriptor> n = {};
    std::optional<Descriptor> k = {};
  };

  Axes AxesOf(size_t i) const {
    return {call_.arrays[i].shape, call_.arrays[i].strides};
  }
  int64_t queries() const { return call_.arrays[0].shape[2]; }
  int64_t keys() const { return call_.arrays[1].shape[2]; }
  bool drops() const { return attention_.dropout > 0; }
  double kept() const { return 1 - attention_.dropout; }

  Axes OverQueries(int64_t width) const {
    ir::Shape shape = call_.arrays[0].shape;
    shape[3] = width;
    return {shape};
  }

  Descriptor Result(int i) {
    const Axes axes = AxesOf(first_result_ + i);
    return Array(first_result_ + i, (attention_.heads_inside >> i & 1) != 0
                                        ? Swapped(axes, 1, 2)
                                        : axes);
  }

  Descriptor OfPairs(cudnnPointwiseMode_t mode,
                     absl::Span<const Descriptor> operands, DType dtype = f32) {
    return Apply(mode, operands, Virtual(pairs_, dtype),
                 ir::IsFloat(dtype) ? f32 : dtype);
  }

  Descriptor Position(const Descriptor& x, int axis, DType dtype,
                      DType compute = f32) {
    return Apply(CUDNN_POINTWISE_GEN_INDEX, {x}, Virtual(pairs_, dtype),
                 compute, axis);
  }

  Descriptor Only(const Descriptor& x, const Descriptor& seen) {
    // Before 9.10 the kernels need a finite number.
    const float hidden = GetCudnn().cudnnGetVersion() < 91000
                             ? std::numeric_limits<float>::lowest()
                             : -std::numeric_limits<float>::infinity();
    return OfPairs(CUDNN_POINTWISE_BINARY_SELECT, {x, Number(hidden), seen});
  }

  Descriptor Scores() {
    Descriptor x = Multiply(q_, k_, Virtual(pairs_),
                            {.m = query_lengths_, .n = key_lengths_});
    x = OfPairs(CUDNN_POINTWISE_MUL, {x, scale_});
    if (attention_.has_bias)
      x = OfPairs(CUDNN_POINTWISE_ADD,
                  {x, Array(Attention::kBias, AxesOf(Attention::kBias))});
    if (!query_lengths_ || !key_lengths_) return x;
    const Descriptor row = Position(x, 2, i32, i32);
    const Descriptor column = Position(x, 3, i32, i32);
    return Only(
        x,
        OfPairs(
            CUDNN_POINTWISE_LOGICAL_AND,
            {OfPairs(CUDNN_POINTWISE_CMP_LT, {row, *query_lengths_}, bool_),
             OfPairs(CUDNN_POINTWISE_CMP_LT, {column, *key_lengths_}, bool_)},
            bool_));
  }

  Descriptor Banded(Descriptor x) {
    if (!attention_.causal) return x;
    Descriptor row = Position(x, 2, i32);
    Descriptor column = Position(x, 3, i32);
    if (queries() != keys()) {
      row = OfPairs(CUDNN_POINTWISE_ADD,
                    {row, Number(static_cast<double>(keys()), i32)}, i32);
      row = OfPairs(CUDNN_POINTWISE_SUB,
                    {row, Number(static_cast<double>(queries()), i32)}, i32);
    }
    x = Only(x, OfPairs(CUDNN_POINTWISE_CMP_GE, {row, column}, bool_));
    if (attention_.window == 0) return x;
    row = Position(x, 2, f32);
    column = OfPairs(
        CUDNN_POINTWISE_ADD,
        {Position(x, 3, f32),
         Number(static_cast<double>(attention_.window - keys() + queries()))});
    return Only(x, OfPairs(CUDNN_POINTWISE_CMP_GT, {column, row}, bool_));
  }

  Descriptor Draws() {
    const Axes one = {{1, 1, 1, 1}};
    Descriptor draws = Virtual(pairs_);
    Add(Descriptor(CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR)
            .Set(CUDNN_ATTR_OPERATION_RNG_YDESC, draws)
            .Set(CUDNN_ATTR_OPERATION_RNG_SEED, Array(attention_.seed(), one))
            .Set(CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC,
                 Array(first_result_ - 1, one))
            .Set(CUDNN_ATTR_OPERATION_RNG_DESC,
                 Keep(Descriptor(CUDNN_BACKEND_RNG_DESCRIPTOR)
                          .Set(CUDNN_ATTR_RNG_DISTRIBUTION,
                               CUDNN_TYPE_RNG_DISTRIBUTION,
                               CUDNN_RNG_DISTRIBUTION_BERNOULLI)
                          .Set(CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY,
                               CUDNN_TYPE_DOUBLE, kept()))));
    return draws;
  }

  Descriptor Transpose(const Descriptor& x, const Axes& axes,
                       DType dtype = f32) {
    Descriptor result = Virtual(axes, dtype);
    Add(Descriptor(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
            .Set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x)
            .Set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, result));
    return result;
  }

  Descriptor Multiply(const Descriptor& a, const Descriptor& b,
                      Descriptor result, const Sizes& sizes) {
    Descriptor operation(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
    if (sizes.m)
      operation.Set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, *sizes.m);
    if (sizes.n)
      operation.Set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC, *sizes.n);
    if (sizes.k)
      operation.Set(CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC, *sizes.k);
    Add(operation.Set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a)
            .Set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b)
            .Set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result)
            .Set(CUDNN_ATTR_OPERATION_MATMUL_DESC,
                 Keep(Descriptor(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                          .Set(CUDNN_ATTR_MATMUL_COMP_TYPE,
                               CUDNN_TYPE_DATA_TYPE, compute_type()))));
    return result;
  }

  // The cotangent of operand `i`, the keys or the values.
  void SumOverQueries(const Descriptor& pairs, const Descriptor& y, int i) {
    const Descriptor x = Transpose(pairs, Swapped(pairs_), dtype_);
    const Sizes sizes = {.m = key_lengths_, .k = query_lengths_};
    ir::Shape shape = AxesOf(i).shape;
    if (std::exchange(shape[1], pairs_.shape[1]) == pairs_.shape[1]) {
      Multiply(x, y, Result(i), sizes);
    } else {
      const Descriptor for_each_head =
          Multiply(x, y, Virtual({shape}, dtype_), sizes);
      Reduce(CUDNN_REDUCE_TENSOR_ADD, for_each_head, Result(i));
    }
  }

  const codegen::LibraryCall& call_;
  const Attention attention_;
  const DType dtype_;
  const size_t first_result_;
  const Axes pairs_;
  const Axes rows_;
  const Descriptor q_;
  const Descriptor k_;  // Transposed.
  const Descriptor scale_;
  std::optional<Descriptor> query_lengths_;
  std::optional<Descriptor> key_lengths_;
};

}  // namespace

CudnnGraph DescribeAttention(const codegen::LibraryCall& call,
                             absl::Span<const int> alignments) {
  AttentionWriter writer(call, alignments);
  if (call.operation.op == ir::Op::kAttention) {
    writer.Forward();
  } else {
    writer.Backward();
  }
  return std::move(writer).Finish();
}

}  // namespace tarry::runtime::cuda
