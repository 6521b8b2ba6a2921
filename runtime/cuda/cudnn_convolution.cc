// DescribeConvolution, declared in runtime/cuda/cudnn_graph.h.

#include <algorithm>
#include <array>
#include <utility>

#include "ir/library.h"
#include "runtime/cuda/cudnn_graph.h"

namespace tarry::runtime::cuda {
namespace {

using ir::Shape;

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

void Convolve(CudnnWriter& w, ir::Convolution c,
              const std::array<Descriptor, 3>& tensors) {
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
      w.Keep(Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                 .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                      w.compute_type())
                 .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE,
                      CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
                 .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {c.spatial_rank()})
                 .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, c.padding)
                 .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, c.padding)
                 .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, c.dilation)
                 .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, c.stride)));
  w.SetFactor(operation, names.alpha, 1);
  w.SetFactor(operation, names.beta, 0);
  w.Add(operation);
}

}  // namespace

CudnnGraph DescribeConvolution(const codegen::LibraryCall& call,
                               absl::Span<const int> alignments) {
  CudnnWriter w(call, alignments);
  const ir::Convolution c = ir::Convolution::Of(call.operation);
  const ir::Epilogue epilogue = ir::Epilogue::Of(call.operation);
  const Axes axes = ImageAxes(call.operation.shape, c.channels_last);
  const auto operand = [&](size_t i) {
    return w.Array(i, ImageAxes(call.arrays[i].shape, c.channels_last));
  };
  const bool relu = epilogue.activation == ir::Activation::kRelu;
  int steps_left = epilogue.operands() + int{relu};
  const auto next = [&] {
    return steps_left-- > 0 ? w.Virtual(axes)
                            : w.Array(call.arrays.size() - 1, axes);
  };
  Descriptor value = next();
  Convolve(w, c, c.ByRole(operand(0), operand(1), value));
  size_t extra = 2;
  if (epilogue.residual) {
    value =
        w.Apply(CUDNN_POINTWISE_ADD, {value, w.Array(extra++, axes)}, next());
  }
  if (epilogue.bias) {
    Shape shape(axes.shape.size(), 1);
    shape.back() = axes.shape[1];
    value = w.Apply(CUDNN_POINTWISE_ADD,
                    {value, w.Array(extra, ImageAxes(shape, true))}, next());
  }
  if (relu) w.Apply(CUDNN_POINTWISE_RELU_FWD, {value}, next());
  return std::move(w).Finish();
}

}  // namespace tarry::runtime::cuda
