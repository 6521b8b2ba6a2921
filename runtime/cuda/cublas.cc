#include "runtime/cuda/cublas.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/gemm.h"
#include "runtime/cuda/cublas_library.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/stream.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

using codegen::Gemm;
using codegen::LibraryCall;

// Some kernels put the batch on a grid axis, which ends at 65,535. A power of
// two keeps each further call's operands aligned as the first's are.
constexpr int64_t kLargestBatch = 1 << 15;

// How many of the heuristic's choices are tried, when its first has a fault.
constexpr int kMostChoices = 32;

class LtProduct final : public Routine {
 public:
  LtProduct(CUcontext context, cublasLtHandle_t handle, const LibraryCall& call,
            absl::Span<const int> alignments, Card card)
      : context_(context),
        handle_(handle),
        card_(card),
        gemm_(codegen::GemmOf(call)),
        epilogue_(ir::Epilogue::Of(call.operation)),
        // The heuristic looks only at the alignment of the bias's address.
        operation_(DescribeOperation(
            gemm_, epilogue_,
            std::bit_cast<const void*>(
                static_cast<uintptr_t>(alignments.end()[-2])))) {
    // The kernels for unaligned matrices are older, and have other faults.
    std::vector<int> unaligned(alignments.begin(), alignments.end());
    for (int& alignment : unaligned)
      alignment = std::min(alignment, itemsize(gemm_.dtype));
    for (const int64_t batch :
         {std::min(gemm_.batch, kLargestBatch), int64_t{1}}) {
      if (Choose(batch, alignments) || Choose(batch, unaligned)) return;
    }
  }

  bool has_algorithm() const { return full_.has_value(); }
  // Whether one call to the library does it all.
  bool is_whole() const { return full_->batch == gemm_.batch; }

  int64_t workspace_bytes() const override {
    return static_cast<int64_t>(std::max(
        full_->choice.workspaceSize, rest_ ? rest_->choice.workspaceSize : 0));
  }

  void Run(Stream& stream, absl::Span<void* const> arrays, double scale,
           void* workspace) const override {
    RunOn(static_cast<CudaStream&>(stream).handle(), arrays, scale, workspace);
  }

  // Makes it run the kernels that `other` runs.
  void Imitate(const LtProduct& other) { full_->choice = other.full_->choice; }

  void RunOn(CUstream stream, absl::Span<void* const> arrays, double scale,
             void* workspace) const {
    // Alpha and beta, each with an imaginary part for a complex product to
    // read.
    alignas(16)
        const double doubles[] = {scale, 0, epilogue_.residual ? 1.0 : 0.0, 0};
    alignas(16) const float floats[] = {static_cast<float>(doubles[0]), 0,
                                        static_cast<float>(doubles[2]), 0};
    const auto factor = [&](size_t i) -> const void* {
      if (IsDouble(gemm_.dtype)) return &doubles[2 * i];
      return &floats[2 * i];
    };
    // The bias's address is part of the description, which threads share.
    std::optional<Owned<cublasLtMatmulDescOpaque_t>> own;
    if (epilogue_.bias)
      own = DescribeOperation(gemm_, epilogue_, arrays.end()[-2]);
    const ContextScope scope(context_);
    for (int64_t first = 0; first < gemm_.batch; first += full_->batch) {
      const Call& call = gemm_.batch - first < full_->batch ? *rest_ : *full_;
      const auto factor_at = [&](void* array, const Gemm::Operand& x) {
        return static_cast<char*>(array) +
               first * x.batch_stride * itemsize(gemm_.factors);
      };
      const int64_t done = first * gemm_.m * gemm_.n * itemsize(gemm_.dtype);
      void* out = static_cast<char*>(arrays.back()) + done;
      CheckStatus(
          Lt().cublasLtMatmul(
              handle_, (own ? *own : operation_).get(), factor(0),
              factor_at(arrays[1], gemm_.b), call.b.get(),
              factor_at(arrays[0], gemm_.a), call.a.get(), factor(1),
              epilogue_.residual ? static_cast<char*>(arrays[2]) + done : out,
              call.c.get(), out, call.c.get(), &call.choice.algo, workspace,
              call.choice.workspaceSize, stream),
          "multiplying matrices");
    }
  }

 private:
  struct Call {
    int64_t batch;
    Owned<cublasLtMatrixLayoutOpaque_t> a;
    Owned<cublasLtMatrixLayoutOpaque_t> b;
    Owned<cublasLtMatrixLayoutOpaque_t> c;
    cublasLtMatmulHeuristicResult_t choice = {};
  };

  // Whether the library can do it `batch` products at a time.
  bool Choose(int64_t batch, absl::Span<const int> alignments) {
    const auto preference =
        DescribePreference(gemm_, alignments, epilogue_.residual, card_.arch);
    const int64_t rest = gemm_.batch % batch;
    if (rest != 0) rest_ = Describe(rest, preference.get());
    if (rest == 0 || rest_) full_ = Describe(batch, preference.get());
    if (!full_) rest_.reset();
    return has_algorithm();
  }

  // With the heuristic's best algorithm that has no known fault.
  std::optional<Call> Describe(int64_t batch,
                               cublasLtMatmulPreference_t preference) const {
    Gemm g = gemm_;
    g.batch = batch;
    Call call = {
        batch, DescribeMatrix(g.factors, g.a, g.m, g.k, batch),
        DescribeMatrix(g.factors, g.b, g.k, g.n, batch),
        DescribeMatrix(g.dtype, {.batch_stride = g.m * g.n, .leading = g.n},
                       g.m, g.n, batch)};
    LibraryUse use = {
        .version = static_cast<int64_t>(Lt().cublasLtGetVersion()),
        .card = card_,
        .gemm = g,
        .epilogue = epilogue_};
    // Asking for more than one takes longer.
    for (const int wanted : {1, kMostChoices}) {
      cublasLtMatmulHeuristicResult_t choices[kMostChoices] = {};
      int found = 0;
      const cublasStatus_t status = Lt().cublasLtMatmulAlgoGetHeuristic(
          handle_, operation_.get(), call.b.get(), call.a.get(), call.c.get(),
          call.c.get(), preference, wanted, choices, &found);
      if (status == CUBLAS_STATUS_NOT_SUPPORTED ||
          status == CUBLAS_STATUS_INVALID_VALUE)
        break;
      CheckStatus(status, "choosing an algorithm");
      for (const auto& choice : absl::MakeSpan(choices, found)) {
        call.choice = choice;
        if (choice.state == CUBLAS_STATUS_SUCCESS && MakeSound(call, use))
          return call;
      }
    }
    return std::nullopt;
  }

  // Whether the call's algorithm has no known fault, if need be with its sum in
  // fewer parts.
  bool MakeSound(Call& call, LibraryUse use) const {
    const cublasLtMatmulAlgo_t chosen = call.choice.algo;
    use.algorithm = DescribeAlgorithm(chosen);
    if (KnownFault(use).empty()) return true;
    while (--use.algorithm.splits >= 1) {
      if (!KnownFault(use).empty()) continue;
      const cublasLtMatmulAlgo_t fewer =
          WithSplits(chosen, use.algorithm.splits);
      const cublasStatus_t status = Lt().cublasLtMatmulAlgoCheck(
          handle_, operation_.get(), call.b.get(), call.a.get(), call.c.get(),
          call.c.get(), &fewer, &call.choice);
      call.choice.algo = fewer;
      if (status == CUBLAS_STATUS_SUCCESS) return true;
    }
    return false;
  }

  const CUcontext context_;
  const cublasLtHandle_t handle_;
  const Card card_;
  const Gemm gemm_;
  const ir::Epilogue epilogue_;
  const Owned<cublasLtMatmulDescOpaque_t> operation_;

  std::optional<Call> full_;
  std::optional<Call> rest_;
};

// The same sums for a few rows and columns, which divide as the call's own do.
LibraryCall Miniature(LibraryCall call) {
  const Gemm g = codegen::GemmOf(call);
  const auto few = [](int64_t size) { return std::min(size, 32 + size % 32); };
  const auto matrices = [&](int64_t rows, int64_t columns, bool transposed) {
    return codegen::StridedArray{
        .shape = {std::min<int64_t>(g.batch, 2), rows, columns},
        .strides = {rows * columns, transposed ? 1 : columns,
                    transposed ? rows : 1},
        .dtype = g.factors};
  };
  call.arrays[0] = matrices(few(g.m), g.k, g.a.transposed);
  call.arrays[1] = matrices(g.k, few(g.n), g.b.transposed);
  call.operation.shape = matrices(few(g.m), few(g.n), false).shape;
  return call;
}

// Some of the library's kernels turn NaN into 0 in their ReLU, and nothing says
// which. So this runs the chosen one on a miniature that is full of NaN.
bool ReluKeepsNan(CUcontext context, const LtProduct& product,
                  LtProduct& miniature, const LibraryCall& call) {
  constexpr std::string_view kDoing = "checking a product's ReLU";
  const int width = itemsize(call.operation.dtype);
  const int64_t result_bytes = call.operation.bytes();
  const int64_t span = ir::RoundUp(
      std::max({result_bytes, ir::ElementCount(call.arrays[0].shape) * width,
                ir::ElementCount(call.arrays[1].shape) * width}),
      codegen::kBufferAlignment);
  const ContextScope driver(context);
  CUdeviceptr start = 0;
  Check(driver->cuMemAlloc(&start, 2 * span + product.workspace_bytes()),
        kDoing);
  const absl::Cleanup release = [&] { driver->cuMemFree(start); };
  const CUstream stream = CU_STREAM_PER_THREAD;
  Check(driver->cuMemsetD8Async(start, 0xff, span, stream), kDoing);
  Check(driver->cuMemsetD8Async(start + span, 0, span, stream), kDoing);
  std::vector<void*> arrays(call.arrays.size(), std::bit_cast<void*>(start));
  arrays.back() = std::bit_cast<void*>(start + span);
  miniature.Imitate(product);
  try {
    miniature.RunOn(stream, arrays, 1, std::bit_cast<void*>(start + 2 * span));
  } catch (const DeviceError&) {
    return false;
  }
  std::vector<char> result(result_bytes);
  Check(driver->cuMemcpyDtoHAsync(result.data(), start + span, result_bytes,
                                  stream),
        kDoing);
  Check(driver->cuStreamSynchronize(stream), kDoing);
  for (int64_t at = 0; at < result_bytes; at += width) {
    if (!std::isnan(
            ir::Literal::Read(&result[at], call.operation.dtype).as_double()))
      return false;
  }
  return true;
}

}  // namespace

const LibraryReport& CublasReport() { return Lt().report; }

void Cublas::Load() {
  RequireLibrary(CublasReport());
  const ContextScope scope(context_);
  std::lock_guard lock(mutex_);
  if (handle_ != nullptr) return;
  cublasLtHandle_t handle = nullptr;
  CheckStatus(Lt().cublasLtCreate(&handle), "starting");
  handle_ = handle;
}

std::unique_ptr<const Routine> Cublas::Prepare(
    const LibraryCall& call, absl::Span<const int> alignments) {
  Load();
  const ContextScope scope(context_);
  auto product =
      std::make_unique<LtProduct>(context_, handle_, call, alignments, card_);
  if (product->has_algorithm()) {
    if (ir::Epilogue::Of(call.operation).activation != ir::Activation::kRelu)
      return product;
    // The last part of so large a batch may have a kernel of its own.
    if (!product->is_whole()) return nullptr;
    const LibraryCall small = Miniature(call);
    LtProduct miniature(context_, handle_, small, alignments, card_);
    if (miniature.has_algorithm() && miniature.is_whole() &&
        ReluKeepsNan(context_, *product, miniature, small)) {
      return product;
    }
  }
  if (IsOptional(call)) return nullptr;
  const DType dtype = call.factors();
  throw DeviceError(absl::StrCat("matmul: cuBLASLt ", Lt().report.version,
                                 " has no sound kernel on this GPU for ",
                                 ir::TypeText(dtype, call.arrays[0].shape),
                                 " by ",
                                 ir::TypeText(dtype, call.arrays[1].shape),
                                 ". Try another dtype, or the CPU."));
}

}  // namespace tarry::runtime::cuda
