#include "runtime/cuda/cublas.h"

#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "codegen/library/gemm.h"
#include "ir/check.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/stream.h"
#include "runtime/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

using codegen::Gemm;
using codegen::LibraryCall;

// Some kernels put the batch on a grid axis, which ends at 65,535. A power of
// two keeps each further call's operands aligned as the first's are.
constexpr int64_t kLargestBatch = 1 << 15;

// What NVIDIA recommends for Hopper on, and before it.
constexpr uint64_t kLargeWorkspaceBytes = 32 << 20;
constexpr uint64_t kSmallWorkspaceBytes = 4 << 20;

#define TARRY_CUBLAS_FUNCTIONS(X)         \
  X(cublasLtCreate)                       \
  X(cublasLtGetStatusString)              \
  X(cublasLtGetVersion)                   \
  X(cublasLtMatmul)                       \
  X(cublasLtMatmulAlgoGetHeuristic)       \
  X(cublasLtMatmulDescCreate)             \
  X(cublasLtMatmulDescDestroy)            \
  X(cublasLtMatmulDescSetAttribute)       \
  X(cublasLtMatmulPreferenceCreate)       \
  X(cublasLtMatmulPreferenceDestroy)      \
  X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatrixLayoutCreate)           \
  X(cublasLtMatrixLayoutDestroy)          \
  X(cublasLtMatrixLayoutSetAttribute)

struct Library {
#define TARRY_DECLARE(name) decltype(&::name) name = nullptr;
  TARRY_CUBLAS_FUNCTIONS(TARRY_DECLARE)
#undef TARRY_DECLARE
  LibraryReport report;
};

void Bind(const SharedLibrary& file, Library& library, LibraryReport& report) {
#define TARRY_BIND(name) file.Bind(#name, library.name);
  TARRY_CUBLAS_FUNCTIONS(TARRY_BIND)
#undef TARRY_BIND
  const size_t version = library.cublasLtGetVersion();
  report.version = absl::StrCat(version / 10000, ".", version / 100 % 100, ".",
                                version % 100);
  report.path = file.PathOf("cublasLtGetVersion");
}

const Library& Lt() {
  static const Library* const loaded = [] {
    LibraryQuery query = ToolkitQuery("libcublasLt", "cublas");
    query.name = "cuBLASLt";
    query.purpose = "multiplies matrices on the GPU";
    query.probe = "cublasLtGetVersion";
    auto library = std::make_unique<Library>();
    library->report = LoadLibrary(
        query, [&](const SharedLibrary& file, LibraryReport& report) {
          Bind(file, *library, report);
        });
    return library.release();
  }();
  return *loaded;
}

void CheckStatus(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message =
      absl::StrCat("cuBLASLt failed while ", doing, ": ",
                   Lt().cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemoryError(message);
  throw DeviceError(message);
}

template <typename Opaque>
using Owned = std::unique_ptr<Opaque, cublasStatus_t (*)(Opaque*)>;

template <typename Opaque, typename Create, typename... Arguments>
Owned<Opaque> Make(Create create, cublasStatus_t (*destroy)(Opaque*),
                   Arguments... arguments) {
  Opaque* object = nullptr;
  CheckStatus(create(&object, arguments...), "describing a product");
  return {object, destroy};
}

// The library checks the size of `Value`, so callers name it.
template <typename Value, typename Setter, typename Opaque, typename Attribute>
void Set(Setter set, const Owned<Opaque>& object, Attribute attribute,
         std::type_identity_t<Value> value) {
  CheckStatus(set(object.get(), attribute, &value, sizeof value),
              "describing a product");
}

bool IsDouble(DType dtype) { return dtype == f64 || dtype == c128; }

cudaDataType_t DataType(DType dtype) {
  switch (dtype) {
    case f16:
      return CUDA_R_16F;
    case bf16:
      return CUDA_R_16BF;
    case f32:
      return CUDA_R_32F;
    case f64:
      return CUDA_R_64F;
    case c64:
      return CUDA_C_32F;
    case c128:
      return CUDA_C_64F;
    default:
      TARRY_UNREACHABLE();
  }
}

cublasLtEpilogue_t EpilogueOf(const ir::Epilogue& epilogue) {
  switch (epilogue.activation) {
    case ir::Activation::kNone:
      return epilogue.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    case ir::Activation::kRelu:
      return epilogue.bias ? CUBLASLT_EPILOGUE_RELU_BIAS
                           : CUBLASLT_EPILOGUE_RELU;
    case ir::Activation::kTanhGelu:
      return epilogue.bias ? CUBLASLT_EPILOGUE_GELU_BIAS
                           : CUBLASLT_EPILOGUE_GELU;
  }
  TARRY_UNREACHABLE();
}

// A row-major matrix is its own transpose in the library's column order. So
// the library is asked for c^T = b^T a^T, with `b` as its first operand.
Owned<cublasLtMatmulDescOpaque_t> DescribeOperation(
    const Gemm& gemm, const ir::Epilogue& epilogue, const void* bias) {
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  if (IsDouble(gemm.dtype)) compute = CUBLAS_COMPUTE_64F;
  if ((gemm.dtype == f32 || gemm.dtype == c64) && gemm.math == Math::fast) {
    compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  }
  auto operation =
      Make(Lt().cublasLtMatmulDescCreate, Lt().cublasLtMatmulDescDestroy,
           compute, DataType(ir::ComputeType(gemm.dtype)));
  const auto set = Lt().cublasLtMatmulDescSetAttribute;
  Set<int32_t>(set, operation, CUBLASLT_MATMUL_DESC_TRANSA,
               gemm.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  Set<int32_t>(set, operation, CUBLASLT_MATMUL_DESC_TRANSB,
               gemm.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  Set<uint32_t>(set, operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                EpilogueOf(epilogue));
  if (epilogue.bias) {
    Set<const void*>(set, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }
  return operation;
}

// Of an operand with `rows` and `columns` as Gemm counts them.
Owned<cublasLtMatrixLayoutOpaque_t> DescribeMatrix(DType dtype,
                                                   const Gemm::Operand& operand,
                                                   int64_t rows,
                                                   int64_t columns,
                                                   int64_t batch) {
  const uint64_t contiguous = operand.transposed ? rows : columns;
  const uint64_t strided = operand.transposed ? columns : rows;
  auto layout =
      Make(Lt().cublasLtMatrixLayoutCreate, Lt().cublasLtMatrixLayoutDestroy,
           DataType(dtype), contiguous, strided, operand.leading);
  if (batch > 1) {
    const auto set = Lt().cublasLtMatrixLayoutSetAttribute;
    Set<int32_t>(set, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                 static_cast<int32_t>(batch));
    Set<int64_t>(set, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                 operand.batch_stride);
  }
  return layout;
}

Owned<cublasLtMatmulPreferenceOpaque_t> DescribePreference(
    const Gemm& gemm, absl::Span<const int> alignments, bool residual,
    int arch) {
  auto preference = Make(Lt().cublasLtMatmulPreferenceCreate,
                         Lt().cublasLtMatmulPreferenceDestroy);
  const auto set = Lt().cublasLtMatmulPreferenceSetAttribute;
  Set<uint64_t>(set, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                arch >= 90 ? kLargeWorkspaceBytes : kSmallWorkspaceBytes);
  if (ir::IsHalf(gemm.dtype)) {
    // The other ways of splitting the sum round its parts to the half type.
    Set<uint32_t>(set, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                  CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  }
  const auto align = [&](auto attribute, int64_t first, int64_t batch_stride) {
    const int64_t bits =
        first | (gemm.batch > 1 ? batch_stride * itemsize(gemm.dtype) : 0);
    Set<uint32_t>(set, preference, attribute,
                  static_cast<uint32_t>(bits & -bits));
  };
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignments[1],
        gemm.b.batch_stride);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignments[0],
        gemm.a.batch_stride);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
        residual ? alignments[2] : alignments.back(), gemm.m * gemm.n);
  align(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignments.back(),
        gemm.m * gemm.n);
  return preference;
}

class LtProduct final : public Routine {
 public:
  LtProduct(CUcontext context, cublasLtHandle_t handle, const LibraryCall& call,
            absl::Span<const int> alignments, int arch)
      : context_(context),
        handle_(handle),
        gemm_(codegen::GemmOf(call)),
        epilogue_(ir::Epilogue::Of(call.operation)),
        // The heuristic looks only at the alignment of the bias's address.
        operation_(DescribeOperation(
            gemm_, epilogue_,
            std::bit_cast<const void*>(
                static_cast<uintptr_t>(alignments.end()[-2])))) {
    const auto preference =
        DescribePreference(gemm_, alignments, epilogue_.residual, arch);
    full_ = Describe(std::min(gemm_.batch, kLargestBatch), preference.get());
    if (gemm_.batch > kLargestBatch && gemm_.batch % kLargestBatch != 0) {
      rest_ = Describe(gemm_.batch % kLargestBatch, preference.get());
    }
  }

  bool has_algorithm() const { return has_algorithm_; }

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
      const auto at = [&](void* array, int64_t batch_stride) {
        return static_cast<char*>(array) +
               first * batch_stride * itemsize(gemm_.dtype);
      };
      void* out = at(arrays.back(), gemm_.m * gemm_.n);
      CheckStatus(
          Lt().cublasLtMatmul(
              handle_, (own ? *own : operation_).get(), factor(0),
              at(arrays[1], gemm_.b.batch_stride), call.b.get(),
              at(arrays[0], gemm_.a.batch_stride), call.a.get(), factor(1),
              epilogue_.residual ? at(arrays[2], gemm_.m * gemm_.n) : out,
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

  Call Describe(int64_t batch, cublasLtMatmulPreference_t preference) {
    const Gemm& g = gemm_;
    Call call = {
        batch, DescribeMatrix(g.dtype, g.a, g.m, g.k, batch),
        DescribeMatrix(g.dtype, g.b, g.k, g.n, batch),
        DescribeMatrix(g.dtype, {.batch_stride = g.m * g.n, .leading = g.n},
                       g.m, g.n, batch)};
    int found = 0;
    const cublasStatus_t status = Lt().cublasLtMatmulAlgoGetHeuristic(
        handle_, operation_.get(), call.b.get(), call.a.get(), call.c.get(),
        call.c.get(), preference, 1, &call.choice, &found);
    has_algorithm_ &= status == CUBLAS_STATUS_SUCCESS && found > 0;
    return call;
  }

  const CUcontext context_;
  const cublasLtHandle_t handle_;
  const Gemm gemm_;
  const ir::Epilogue epilogue_;
  const Owned<cublasLtMatmulDescOpaque_t> operation_;
  bool has_algorithm_ = true;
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
                    transposed ? rows : 1}};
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
      std::make_unique<LtProduct>(context_, handle_, call, alignments, arch_);
  if (product->has_algorithm()) {
    if (ir::Epilogue::Of(call.operation).activation != ir::Activation::kRelu)
      return product;
    // The last part of so large a batch may have a kernel of its own.
    if (codegen::GemmOf(call).batch > kLargestBatch) return nullptr;
    const LibraryCall small = Miniature(call);
    LtProduct miniature(context_, handle_, small, alignments, arch_);
    if (ReluKeepsNan(context_, *product, miniature, small)) return product;
  }
  if (IsOptional(call)) return nullptr;
  const DType dtype = call.operation.dtype;
  throw DeviceError(absl::StrCat("matmul: cuBLASLt ", Lt().report.version,
                                 " has no kernel on this GPU for ",
                                 ir::TypeText(dtype, call.arrays[0].shape),
                                 " by ",
                                 ir::TypeText(dtype, call.arrays[1].shape),
                                 ". Try another dtype, or the CPU."));
}

}  // namespace tarry::runtime::cuda
