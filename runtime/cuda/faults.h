// The faults of cuBLASLt and cuDNN that NVIDIA has published, and that a call
// of Tarry's could meet. Users load their own versions, so each is looked up.

#ifndef TARRY_RUNTIME_CUDA_FAULTS_H_
#define TARRY_RUNTIME_CUDA_FAULTS_H_

#include <cstdint>
#include <string_view>

#include "codegen/library/gemm.h"
#include "ir/library.h"
#include "ir/op.h"

namespace tarry::runtime::cuda {

struct Card {
  int arch = 0;  // 90 for compute capability 9.0.
  bool shared_by_mps = false;
};

// How cuBLASLt means to compute a product.
struct Algorithm {
  int id = 0;
  int splits = 1;               // Of the summed axis.
  bool large_clusters = false;  // They may have more than two blocks.
};

struct LibraryUse {
  ir::Op op = ir::Op::kMatmul;
  // As the library gives it: 130100 is 13.1.0. cuBLAS's is not the toolkit's.
  int64_t version = 0;
  Card card = {};
  // Of attention: a forward pass of several queries, with no mask but a square
  // causal one.
  bool is_plain = true;
  // Of a product.
  codegen::Gemm gemm = {};
  ir::Epilogue epilogue = {};
  Algorithm algorithm = {};
};

// NVIDIA's name for a fault that this use could meet. Empty if there is none.
std::string_view KnownFault(const LibraryUse& use);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_FAULTS_H_
