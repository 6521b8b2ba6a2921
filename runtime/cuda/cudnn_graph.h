// Writes a library call as a graph of cuDNN's operations.

#ifndef TARRY_RUNTIME_CUDA_CUDNN_GRAPH_H_
#define TARRY_RUNTIME_CUDA_CUDNN_GRAPH_H_

#include <cstdint>
#include <vector>

#include "codegen/plan/plan.h"
#include "runtime/cuda/cudnn_library.h"

namespace tarry::runtime::cuda {

struct CudnnGraph {
  // Where a tensor that is not virtual is.
  struct Place {
    enum Kind : uint8_t { kArray, kScratch, kNumber };

    Kind kind = kArray;
    // Among the call's arrays; an offset in the scratch space; or the number's
    // bits, which cuDNN reads from the host.
    int64_t value = 0;
  };

  std::vector<Descriptor> operations;
  std::vector<Place> places;  // Of the tensors numbered from 1.
  int64_t scratch_bytes = 0;
  std::vector<Descriptor> parts;  // What the operations refer to.
};

struct Axes {
  ir::Shape shape;
  ir::Shape strides = ir::RowMajorStrides(shape);
};

// Methods throw CudnnRefusal.
class CudnnWriter {
 public:
  CudnnWriter(const codegen::LibraryCall& call,
              absl::Span<const int> alignments)
      : call_(call), alignments_(alignments) {}

  CudnnGraph Finish() && { return std::move(graph_); }

  Descriptor Array(size_t i, const Axes& axes);
  Descriptor Virtual(const Axes& axes, DType dtype = f32);
  Descriptor Scratch(const Axes& axes);  // Of f32.
  Descriptor Number(double value, DType dtype = f32);

  // These add an operation, and return its result. `axis` is for
  // CUDNN_POINTWISE_GEN_INDEX. Integers and bools must be named as `compute`.
  Descriptor Apply(cudnnPointwiseMode_t mode,
                   absl::Span<const Descriptor> operands, Descriptor result,
                   DType compute = f32, int64_t axis = -1);
  Descriptor Reduce(cudnnReduceTensorOp_t combiner, const Descriptor& x,
                    Descriptor result);

  // For other operations. Both finalise the descriptor.
  Descriptor Keep(Descriptor& part) {
    return graph_.parts.emplace_back(part.Finalize());
  }
  void Add(Descriptor& operation) {
    graph_.operations.push_back(operation.Finalize());
  }
  // cuDNN reads a factor in the type that it computes in.
  void SetFactor(Descriptor& operation, cudnnBackendAttributeName_t name,
                 double value) const;
  cudnnDataType_t compute_type() const;

 private:
  Descriptor Placed(CudnnGraph::Place place, const Axes& axes, DType dtype,
                    int64_t alignment = ir::kVectorBytes);

  const codegen::LibraryCall& call_;
  const absl::Span<const int> alignments_;
  int64_t virtuals_ = 0;
  CudnnGraph graph_;
};

CudnnGraph DescribeConvolution(const codegen::LibraryCall& call,
                               absl::Span<const int> alignments);
// For a kAttention or a kAttentionGradient.
CudnnGraph DescribeAttention(const codegen::LibraryCall& call,
                             absl::Span<const int> alignments);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_CUDNN_GRAPH_H_
