#include "runtime/cuda/cudnn_graph.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <utility>

#include "ir/library.h"

namespace tarry::runtime::cuda {
namespace {

using ir::Shape;

constexpr int64_t kFirstVirtualId = 64;

// The operation that gives each Convolution::Role, and its attributes.
struct ConvolutionNames {
  cudnnBackendDescriptorType_t operation;
  std::array<cudnnBackendAttributeName_t, 3> roles;
  cudnnBackendAttributeName_t description, alpha, beta;
};

#define TARRY_NAMES(operation, kind, image, filter, output)      \
  {CUDNN_BACKEND_OPERATION_CONVOLUTION_##operation##_DESCRIPTOR, \
   {CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##image,           \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##filter,          \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_##output},         \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_CONV_DESC,          \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_ALPHA,              \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##kind##_BETA}
constexpr ConvolutionNames kConvolutions[] = {
    TARRY_NAMES(BACKWARD_DATA, BWD_DATA, DX, W, DY),
    TARRY_NAMES(BACKWARD_FILTER, BWD_FILTER, X, DW, DY),
    TARRY_NAMES(FORWARD, FORWARD, X, W, Y)};
#undef TARRY_NAMES

cudnnDataType_t DataType(DType dtype) {
  if (dtype == f16) return CUDNN_DATA_HALF;
  if (dtype == bf16) return CUDNN_DATA_BFLOAT16;
  return dtype == f32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

struct Axes {
  Shape shape;
  Shape strides = ir::RowMajorStrides(shape);
};

// cuDNN lists channels second wherever they lie, and needs two spatial axes.
Axes ImageAxes(Shape shape, bool channels_last) {
  if (shape.size() == 3)
    shape.insert(shape.begin() + (channels_last ? 1 : 2), 1);
  Axes axes = {shape};
  for (Shape* list : {&axes.shape, &axes.strides}) {
    if (channels_last)
      std::rotate(list->begin() + 1, list->end() - 1, list->end());
  }
  return axes;
}

class Writer {
 public:
  Writer(const codegen::LibraryCall& call, absl::Span<const int> alignments)
      : call_(call),
        alignments_(alignments),
        type_(DataType(call.operation.dtype)),
        compute_(DataType(ir::ComputeType(call.operation.dtype))) {}

  CudnnGraph Convolution() && {
    const ir::Convolution c = ir::Convolution::Of(call_.operation);
    const ir::Epilogue epilogue = ir::Epilogue::Of(call_.operation);
    const Axes axes = ImageAxes(call_.operation.shape, c.channels_last);
    const auto operand = [&](size_t i) {
      return Array(i, ImageAxes(call_.arrays[i].shape, c.channels_last));
    };
    const bool relu = epilogue.activation == ir::Activation::kRelu;
    int steps_left = epilogue.operands() + int{relu};
    const auto next = [&] {
      return steps_left-- > 0 ? Virtual(axes)
                              : Array(call_.arrays.size() - 1, axes);
    };
    Descriptor value = next();
    Convolve(c, c.ByRole(operand(0), operand(1), value));
    size_t extra = 2;
    if (epilogue.residual) {
      value = Apply(CUDNN_POINTWISE_ADD, {value, Array(extra++, axes)}, next());
    }
    if (epilogue.bias) {
      Shape shape(axes.shape.size(), 1);
      shape.back() = axes.shape[1];
      value = Apply(CUDNN_POINTWISE_ADD,
                    {value, Array(extra, ImageAxes(shape, true))}, next());
    }
    if (relu) Apply(CUDNN_POINTWISE_RELU_FWD, {value}, next());
    return std::move(graph_);
  }

  // cuDNN has its fused kernels for just this sequence of operations.
  CudnnGraph Attention() && {
    const ir::Attention attention = ir::Attention::Of(call_.operation);
    const auto axes_of = [&](size_t i, int swapped, int with) {
      Axes axes = {call_.arrays[i].shape, call_.arrays[i].strides};
      std::swap(axes.shape[swapped], axes.shape[with]);
      std::swap(axes.strides[swapped], axes.strides[with]);
      return axes;
    };
    const Shape& q = call_.arrays[0].shape;
    const Axes pairs = {{q[0], q[1], q[2], call_.arrays[1].shape[2]}};
    const Axes rows = {{q[0], q[1], q[2], 1}};

    Descriptor scores = Multiply(Array(0, axes_of(0, 0, 0)),
                                 Array(1, axes_of(1, 2, 3)), Virtual(pairs));
    scores = Apply(CUDNN_POINTWISE_MUL, {scores, Number(attention.scale)},
                   Virtual(pairs));
    if (attention.causal) scores = HideFuture(scores, pairs);
    const Descriptor top =
        Reduce(CUDNN_REDUCE_TENSOR_MAX, scores, Virtual(rows));
    scores = Apply(CUDNN_POINTWISE_SUB, {scores, top}, Virtual(pairs));
    scores = Apply(CUDNN_POINTWISE_EXP, {scores}, Virtual(pairs));
    const Descriptor total =
        Reduce(CUDNN_REDUCE_TENSOR_ADD, scores, Virtual(rows));
    Apply(CUDNN_POINTWISE_ADD,
          {top, Apply(CUDNN_POINTWISE_LOG, {total}, Virtual(rows))},
          Virtual(rows));
    scores = Apply(CUDNN_POINTWISE_DIV, {scores, total}, Virtual(pairs, type_));
    Multiply(scores, Array(2, axes_of(2, 0, 0)),
             Array(3, axes_of(3, 1, attention.heads_inside ? 2 : 1)));
    return std::move(graph_);
  }

 private:
  Descriptor Keep(Descriptor& part) {
    return graph_.parts.emplace_back(part.Finalize());
  }

  void AddOperation(Descriptor& operation) {
    graph_.operations.push_back(operation.Finalize());
  }

  static Descriptor Tensor(int64_t id, const Axes& axes, cudnnDataType_t type,
                           int64_t alignment = ir::kVectorBytes) {
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
        .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, axes.shape)
        .Set(CUDNN_ATTR_TENSOR_STRIDES, axes.strides)
        .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
        .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, alignment);
  }

  Descriptor Array(size_t i, const Axes& axes) {
    Descriptor tensor = Tensor(static_cast<int64_t>(i) + 1, axes, type_,
                               std::min(alignments_[i], ir::kVectorBytes));
    return Keep(tensor);
  }

  Descriptor Virtual(const Axes& axes,
                     cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    return Keep(
        Tensor(next_virtual_id_++, axes, type)
            .Set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true));
  }

  Descriptor Number(double value) {
    graph_.numbers.push_back(static_cast<float>(value));
    return Keep(
        Tensor(std::ssize(call_.arrays) + std::ssize(graph_.numbers),
               {{1, 1, 1, 1}}, CUDNN_DATA_FLOAT)
            .Set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, true));
  }

  void Convolve(ir::Convolution c, const std::array<Descriptor, 3>& tensors) {
    if (c.spatial_rank() == 1) {
      c.stride = {1, c.stride[0]};
      c.padding = {0, c.padding[0]};
      c.dilation = {1, c.dilation[0]};
    }
    const ConvolutionNames& names = kConvolutions[c.gives];
    Descriptor operation(names.operation);
    for (int role = 0; role < 3; ++role) {
      operation.Set(names.roles[role], tensors[role]);
    }
    operation.Set(
        names.description,
        Keep(Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                 .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                      compute_)
                 .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE,
                      CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
                 .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {c.spatial_rank()})
                 .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, c.padding)
                 .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, c.padding)
                 .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, c.dilation)
                 .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, c.stride)));
    SetFactor(operation, names.alpha, 1);
    SetFactor(operation, names.beta, 0);
    AddOperation(operation);
  }

  // cuDNN reads a factor in the type that it computes in.
  void SetFactor(Descriptor& operation, cudnnBackendAttributeName_t name,
                 double value) const {
    if (compute_ == CUDNN_DATA_DOUBLE) {
      operation.Set(name, CUDNN_TYPE_DOUBLE, value);
    } else {
      operation.Set(name, CUDNN_TYPE_FLOAT, static_cast<float>(value));
    }
  }

  // `axis` is for CUDNN_POINTWISE_GEN_INDEX.
  Descriptor Apply(cudnnPointwiseMode_t mode,
                   absl::Span<const Descriptor> operands, Descriptor result,
                   int64_t axis = 0) {
    constexpr cudnnBackendAttributeName_t kOperands[] = {
        CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
        CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
        CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
    Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    function.Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
        .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE,
             mode == CUDNN_POINTWISE_CMP_GE ? CUDNN_DATA_BOOLEAN : compute_);
    if (mode == CUDNN_POINTWISE_GEN_INDEX) {
      function.Set(CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis);
    } else if (mode == CUDNN_POINTWISE_RELU_FWD) {
      function.Set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION,
                   CUDNN_TYPE_NAN_PROPOGATION, CUDNN_PROPAGATE_NAN);
    }
    Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.Set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, Keep(function))
        .Set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result);
    for (size_t i = 0; i < operands.size(); ++i) {
      operation.Set(kOperands[i], operands[i]);
    }
    SetFactor(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1);
    SetFactor(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1);
    AddOperation(operation);
    return result;
  }

  Descriptor HideFuture(const Descriptor& scores, const Axes& pairs) {
    const auto index = [&](int axis) {
      return Apply(CUDNN_POINTWISE_GEN_INDEX, {scores},
                   Virtual(pairs, CUDNN_DATA_INT32), axis);
    };
    const Descriptor seen = Apply(CUDNN_POINTWISE_CMP_GE, {index(2), index(3)},
                                  Virtual(pairs, CUDNN_DATA_BOOLEAN));
    // Before 9.10 the kernels need a finite number.
    const float hidden = GetCudnn().cudnnGetVersion() < 91000
                             ? std::numeric_limits<float>::lowest()
                             : -std::numeric_limits<float>::infinity();
    return Apply(CUDNN_POINTWISE_BINARY_SELECT, {scores, Number(hidden), seen},
                 Virtual(pairs));
  }

  Descriptor Multiply(const Descriptor& a, const Descriptor& b,
                      Descriptor result) {
    AddOperation(Descriptor(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                     .Set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a)
                     .Set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b)
                     .Set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result)
                     .Set(CUDNN_ATTR_OPERATION_MATMUL_DESC,
                          Keep(Descriptor(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                                   .Set(CUDNN_ATTR_MATMUL_COMP_TYPE,
                                        CUDNN_TYPE_DATA_TYPE, compute_))));
    return result;
  }

  Descriptor Reduce(cudnnReduceTensorOp_t combiner, const Descriptor& x,
                    Descriptor result) {
    AddOperation(
        Descriptor(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
            .Set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x)
            .Set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result)
            .Set(CUDNN_ATTR_OPERATION_REDUCTION_DESC,
                 Keep(Descriptor(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                          .Set(CUDNN_ATTR_REDUCTION_OPERATOR,
                               CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, combiner)
                          .Set(CUDNN_ATTR_REDUCTION_COMP_TYPE,
                               CUDNN_TYPE_DATA_TYPE, compute_))));
    return result;
  }

  const codegen::LibraryCall& call_;
  const absl::Span<const int> alignments_;
  const cudnnDataType_t type_;
  const cudnnDataType_t compute_;
  int64_t next_virtual_id_ = kFirstVirtualId;
  CudnnGraph graph_;
};

}  // namespace

CudnnGraph DescribeForCudnn(const codegen::LibraryCall& call,
                            absl::Span<const int> alignments) {
  return call.operation.op == ir::Op::kAttention
             ? Writer(call, alignments).Attention()
             : Writer(call, alignments).Convolution();
}

}  // namespace tarry::runtime::cuda
