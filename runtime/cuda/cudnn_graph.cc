#include "runtime/cuda/cudnn_graph.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tarry::runtime::cuda {
namespace {

constexpr int64_t kFirstVirtualId = 1000;

cudnnDataType_t DataType(DType dtype) {
  if (dtype == f16) return CUDNN_DATA_HALF;
  if (dtype == bf16) return CUDNN_DATA_BFLOAT16;
  if (dtype == bool_) return CUDNN_DATA_BOOLEAN;
  if (ir::IsInteger(dtype))
    return dtype == i32 ? CUDNN_DATA_INT32 : CUDNN_DATA_INT64;
  return dtype == f32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

Descriptor Tensor(int64_t id, const Axes& axes, DType dtype,
                  int64_t alignment) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, DataType(dtype))
      .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, axes.shape)
      .Set(CUDNN_ATTR_TENSOR_STRIDES, axes.strides)
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, alignment);
}

}  // namespace

cudnnDataType_t CudnnWriter::compute_type() const {
  return DataType(ir::ComputeType(call_.operation.dtype));
}

Descriptor CudnnWriter::Placed(CudnnGraph::Place place, const Axes& axes,
                               DType dtype, int64_t alignment) {
  graph_.places.push_back(place);
  return Keep(Tensor(std::ssize(graph_.places), axes, dtype, alignment)
                  .Set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN,
                       place.kind == CudnnGraph::Place::kNumber));
}

Descriptor CudnnWriter::Array(size_t i, const Axes& axes) {
  return Placed({CudnnGraph::Place::kArray, static_cast<int64_t>(i)}, axes,
                call_.arrays[i].dtype,
                std::min(alignments_[i], ir::kVectorBytes));
}

Descriptor CudnnWriter::Virtual(const Axes& axes, DType dtype) {
  return Keep(
      Tensor(kFirstVirtualId + virtuals_++, axes, dtype, ir::kVectorBytes)
          .Set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true));
}

Descriptor CudnnWriter::Scratch(const Axes& axes) {
  const int64_t offset = graph_.scratch_bytes;
  graph_.scratch_bytes += ir::RoundUp(
      ir::ElementCount(axes.shape) * itemsize(f32), codegen::kBufferAlignment);
  return Placed({CudnnGraph::Place::kScratch, offset}, axes, f32);
}

Descriptor CudnnWriter::Number(double value, DType dtype) {
  const int32_t bits = dtype == f32
                           ? std::bit_cast<int32_t>(static_cast<float>(value))
                           : static_cast<int32_t>(value);
  return Placed({CudnnGraph::Place::kNumber, bits}, {{1, 1, 1, 1}}, dtype);
}

void CudnnWriter::SetFactor(Descriptor& operation,
                            cudnnBackendAttributeName_t name,
                            double value) const {
  if (compute_type() == CUDNN_DATA_DOUBLE) {
    operation.Set(name, CUDNN_TYPE_DOUBLE, value);
  } else {
    operation.Set(name, CUDNN_TYPE_FLOAT, static_cast<float>(value));
  }
}

Descriptor CudnnWriter::Apply(cudnnPointwiseMode_t mode,
                              absl::Span<const Descriptor> operands,
                              Descriptor result, DType compute, int64_t axis) {
  constexpr cudnnBackendAttributeName_t kOperands[] = {
      CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
      CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
      CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function.Set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .Set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE,
           compute == f32 ? compute_type() : DataType(compute));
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
  Add(operation);
  return result;
}

Descriptor CudnnWriter::Reduce(cudnnReduceTensorOp_t combiner,
                               const Descriptor& x, Descriptor result) {
  Add(Descriptor(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
          .Set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x)
          .Set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result)
          .Set(CUDNN_ATTR_OPERATION_REDUCTION_DESC,
               Keep(Descriptor(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                        .Set(CUDNN_ATTR_REDUCTION_OPERATOR,
                             CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, combiner)
                        .Set(CUDNN_ATTR_REDUCTION_COMP_TYPE,
                             CUDNN_TYPE_DATA_TYPE, compute_type()))));
  return result;
}

}  // namespace tarry::runtime::cuda
