#include "runtime/cuda/cusolver.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/numerical.h"
#include "runtime/cuda/cusolver_library.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/solver_kernels.h"
#include "runtime/cuda/stream.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {

struct SolverHandles {
  CUcontext context = nullptr;
  std::mutex mutex;  // A handle holds the stream.
  cusolverDnHandle_t solver = nullptr;
  cublasHandle_t blas = nullptr;
  cusolverDnParams_t params = nullptr;
  syevjInfo_t syevj = nullptr;
  gesvdjInfo_t gesvdj = nullptr;
  Backend* backend = nullptr;
  absl::flat_hash_map<std::pair<std::string_view, DType>,
                      std::shared_ptr<const Kernel>>
      kernels;
};

namespace {

using codegen::SolverStack;
using ir::Solver;

constexpr int kThreads = 256;
constexpr int kWarp = 32;
// What a block gets without asking.
constexpr int64_t kSharedBytes = 48 << 10;
// From this many right sides on, getrs is slow to swap their rows.
constexpr int64_t kManySides = 64;
// Some kernels put the batch on a grid axis, which ends at 65,535.
constexpr int64_t kLargestBatch = 65535;
// The most that cuSOLVER's batched Jacobi methods take.
constexpr int64_t kLargestJacobiSide = 32;
// XsyevBatched takes about a megabyte for each matrix.
constexpr int64_t kLargestEighBatch = 512;
// Without one, cuBLAS allocates, which the body of a graph's loop may not.
constexpr int64_t kBlasWorkspaceBytes = 4 << 20;

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

float* Floats(void* address) { return static_cast<float*>(address); }
int* Ints(void* address) { return static_cast<int*>(address); }

// How many matrices one call takes, or 0 for a routine that takes only one. A
// batched routine gives each matrix a block, which pays if they are many for
// their size.
int64_t BatchOf(const SolverStack& s) {
  const int64_t side = std::max(s.m, s.n);
  const auto batch = [&](bool pays, int64_t most = kLargestBatch) {
    return pays && s.count > 1 ? std::min(s.count, most) : 0;
  };
  switch (s.kind) {
    case Solver::kCholesky:
      return batch(side <= 128 * s.count);
    case Solver::kLu:
      return batch(s.m == s.n && side <= 32 * s.count);
    case Solver::kLuSolve:
    case Solver::kTriangularSolve:
      return batch(side <= (s.k < kManySides ? 64 : 512) * s.count);
    case Solver::kQr:
      return batch(side <= 512 && side * side <= 512 * s.count);
    case Solver::kEigh:
      if (side <= kLargestJacobiSide) return batch(true);
      return batch(
          Solvers().cusolverDnXsyevBatched != nullptr && side <= 128 * s.count,
          std::min(kLargestEighBatch, INT32_MAX / (side * side)));
    case Solver::kSvd:
      return batch(side <= kLargestJacobiSide && (!s.vectors || s.k == s.m));
    default:
      return 0;
  }
}

// With no stream, a pass only measures the workspace that it would take.
class Pass {
 public:
  Pass(const SolverStack& s, SolverHandles& handles, Stream* stream,
       void* workspace)
      : s_(s),
        h_(handles),
        f_(Solvers().For(s.scalar)),
        stream_(stream),
        workspace_(static_cast<std::byte*>(workspace)),
        m_(static_cast<int>(s.m)),
        n_(static_cast<int>(s.n)),
        k_(static_cast<int>(s.k)) {}

  // Returns the bytes of workspace.
  int64_t Run(absl::Span<void* const> arrays) && {
    const int64_t batch = BatchOf(s_);
    void* const for_blas = Take(kBlasWorkspaceBytes);
    if (runs()) {
      const CUstream handle = static_cast<CudaStream*>(stream_)->handle();
      Check(Solvers().cusolverDnSetStream(h_.solver, handle));
      Check(Solvers().cublasSetStream_v2(h_.blas, handle));
      Check(Solvers().cublasSetWorkspace_v2(h_.blas, for_blas,
                                            kBlasWorkspaceBytes));
    }
    const int64_t step = std::max<int64_t>(batch, 1);
    int64_t most = 0;
    for (int64_t i = 0; i < s_.count; i += step) {
      // Only the last part can differ from the first.
      if (!runs() && i > 0) i = (s_.count - 1) / step * step;
      at_ = s_.At(arrays, i);
      batch_ = static_cast<int>(std::min(batch, s_.count - i));
      taken_ = kBlasWorkspaceBytes;
      Solve();
      most = std::max(most, taken_);
    }
    return most;
  }

 private:
  bool runs() const { return stream_ != nullptr; }
  bool is_single() const { return s_.scalar == f32 || s_.scalar == c64; }
  void Check(auto status) const { CheckSolver(status, s_.name()); }
  void Call(auto function, auto... arguments) const {
    if (runs()) Check(function(arguments...));
  }
  float* Result(size_t i) const { return Floats(at_.results[i]); }
  cusolverEigMode_t Job() const {
    return s_.vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  }
  cublasOperation_t Side() const {
    if (!s_.adjoint) return CUBLAS_OP_N;
    return ir::IsComplex(s_.scalar) ? CUBLAS_OP_C : CUBLAS_OP_T;
  }
  static cudaDataType TypeOf(DType dtype) {
    if (ir::IsComplex(dtype)) return dtype == c64 ? CUDA_C_32F : CUDA_C_64F;
    return dtype == f32 ? CUDA_R_32F : CUDA_R_64F;
  }

  void* Take(int64_t bytes) {
    const int64_t at = taken_;
    taken_ += ir::RoundUp(bytes, codegen::kBufferAlignment);
    return runs() ? workspace_ + at : nullptr;
  }
  float* Scalars(int64_t count) {
    return Floats(Take(count * itemsize(s_.scalar)));
  }
  int* Unread() { return Ints(Take(sizeof(int))); }

  // One of solver_kernels.cuh. The pass that measures compiles it.
  void Launch(std::string_view name, const codegen::Launch& launch,
              auto... arguments) {
    std::shared_ptr<const Kernel>& kernel = h_.kernels[{name, s_.scalar}];
    if (kernel == nullptr) {
      const codegen::Source source = SolverSource(name, s_.scalar);
      kernel = h_.backend->Load(source.name, h_.backend->Compile(source));
    }
    const uint64_t words[] = {std::bit_cast<uint64_t>(arguments)...};
    if (runs()) stream_->Launch(*kernel, launch, words);
  }

  // The addresses of the batch's matrices, of this many elements each.
  float** List(void* first, int64_t elements) {
    void* const list = Take(batch_ * int64_t{sizeof(void*)});
    Launch("tarry_list",
           {.blocks = ir::CeilDiv(batch_, kThreads), .threads = kThreads}, list,
           first, elements * itemsize(s_.scalar), int64_t{batch_});
    return static_cast<float**>(list);
  }

  void Solve() {
    switch (s_.kind) {
      case Solver::kCholesky:
        return Cholesky();
      case Solver::kLu:
        return Lu();
      case Solver::kLuSolve:
        return LuSolve();
      case Solver::kTriangularSolve:
        return TriangularSolve(s_.upper, s_.unit);
      case Solver::kQr:
        return Qr();
      case Solver::kEigh:
        return Eigh();
      case Solver::kSvd:
        return Svd();
      case Solver::kEig:
        return Eig();
    }
  }

  void Cholesky() {
    int* const info = Ints(Result(1));
    if (batch_ > 0) {
      return Call(f_.potrfBatched, h_.solver, kLower, n_,
                  List(Result(0), s_.n * s_.n), n_, info, batch_);
    }
    int size = 0;
    Check(f_.potrf_bufferSize(h_.solver, kLower, n_, Result(0), n_, &size));
    Call(f_.potrf, h_.solver, kLower, n_, Result(0), n_, Scalars(size), size,
         info);
  }

  void Lu() {
    int* const pivots = Ints(Result(1));
    int* const info = Ints(Result(2));
    if (batch_ > 0) {
      return Call(f_.getrfBatched, h_.blas, n_, List(Result(0), s_.n * s_.n),
                  n_, pivots, info, batch_);
    }
    int size = 0;
    Check(f_.getrf_bufferSize(h_.solver, m_, n_, Result(0), m_, &size));
    int* const found = Unread();
    const int64_t parts = ir::IsComplex(s_.scalar) ? 2 : 1;
    const int64_t count = s_.m * s_.n * parts;
    if (runs()) stream_->Clear(found, sizeof(int));
    Launch("tarry_find_nonfinite",
           {.blocks = ir::CeilDiv(count, 16 * kThreads), .threads = kThreads},
           Result(0), count, found);
    Call(f_.getrf, h_.solver, m_, n_, Result(0), m_, Scalars(size), pivots,
         info);
    Launch("tarry_spoil", {}, Result(0), (s_.least() - 1) * (s_.m + 1) * parts,
           found);
  }

  void LuSolve() {
    int* const pivots = Ints(at_.factors[1]);
    if (const int64_t bytes = s_.n * itemsize(s_.scalar);
        batch_ == 0 && !s_.adjoint && k_ >= kManySides &&
        bytes <= kSharedBytes) {
      Launch("tarry_swap",
             {.blocks = k_,
              .threads = 2 * kWarp,
              .dynamic_shared_bytes = static_cast<int>(bytes)},
             Result(0), pivots, s_.n);
      TriangularSolve(false, true);
      return TriangularSolve(true, false);
    }
    if (batch_ == 0) {
      return Call(f_.getrs, h_.solver, Side(), n_, k_, Floats(at_.factors[0]),
                  n_, pivots, Result(0), n_, Unread());
    }
    int info = 0;
    float** const factors = List(at_.factors[0], s_.n * s_.n);
    Call(f_.getrsBatched, h_.blas, Side(), n_, k_, factors, n_, pivots,
         List(Result(0), s_.n * s_.k), n_, &info, batch_);
  }

  void TriangularSolve(bool upper, bool unit) {
    alignas(16) static constexpr float kSingle[] = {1, 0};
    alignas(16) static constexpr double kDouble[] = {1, 0};
    const auto* const one = static_cast<const float*>(
        is_single() ? static_cast<const void*>(kSingle) : kDouble);
    const auto triangle = upper ? CUBLAS_FILL_MODE_UPPER : kLower;
    const auto diagonal = unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    float* const a = Floats(at_.factors[0]);
    if (batch_ > 0) {
      float** const factors = List(a, s_.n * s_.n);
      Call(f_.trsmBatched, h_.blas, CUBLAS_SIDE_LEFT, triangle, Side(),
           diagonal, n_, k_, one, factors, n_, List(Result(0), s_.n * s_.k), n_,
           batch_);
    } else if (k_ == 1) {
      Call(f_.trsv_v2, h_.blas, triangle, Side(), diagonal, n_, a, n_,
           Result(0), 1);
    } else {
      Call(f_.trsm_v2, h_.blas, CUBLAS_SIDE_LEFT, triangle, Side(), diagonal,
           n_, k_, one, a, n_, Result(0), n_);
    }
  }

  void Qr() {
    const int64_t count = std::max(batch_, 1);
    const int least = std::min(m_, n_);
    float* const taus = Scalars(count * least);
    int size = 0;
    if (batch_ > 0) {
      int info = 0;
      float** const matrices = List(Result(0), s_.m * s_.n);
      Call(f_.geqrfBatched, h_.blas, m_, n_, matrices, m_, List(taus, least),
           &info, batch_);
    } else {
      Check(f_.geqrf_bufferSize(h_.solver, m_, n_, Result(0), m_, &size));
      float* const work = Scalars(size);
      Call(f_.geqrf, h_.solver, m_, n_, Result(0), m_, taus, work, size,
           Unread());
    }
    if (!s_.vectors) return;
    if (batch_ > 0) {
      return Launch("tarry_form_q", {.blocks = count * k_, .threads = kWarp},
                    Result(1), Result(0), taus, s_.m, s_.n, s_.k, s_.least());
    }
    if (runs())
      stream_->Copy(Result(1), Result(0), s_.m * least * itemsize(s_.scalar));
    Check(f_.orgqr_bufferSize(h_.solver, m_, k_, least, Result(1), m_, taus,
                              &size));
    float* const work = Scalars(size);
    Call(f_.orgqr, h_.solver, m_, k_, least, Result(1), m_, taus, work, size,
         Unread());
  }

  // The newer calls have a workspace on the host too, which they are done with
  // when they return.
  void CallWithWorkspaces(auto measure, auto call) {
    size_t on_device = 0;
    size_t on_host = 0;
    Check(measure(&on_device, &on_host));
    void* const work = Take(static_cast<int64_t>(on_device));
    std::vector<std::byte> host(runs() ? on_host : 0);
    Call(call, work, on_device, host.data(), on_host);
  }

  void Eigh() {
    float* const a = Result(0);
    float* const w = Result(1);
    int* const info = Ints(Result(2));
    int size = 0;
    if (batch_ == 0) {
      Check(f_.syevd_bufferSize(h_.solver, Job(), kLower, n_, a, n_, w, &size));
      Call(f_.syevd, h_.solver, Job(), kLower, n_, a, n_, w, Scalars(size),
           size, info);
    } else if (n_ <= kLargestJacobiSide) {
      Check(f_.syevjBatched_bufferSize(h_.solver, Job(), kLower, n_, a, n_, w,
                                       &size, h_.syevj, batch_));
      Call(f_.syevjBatched, h_.solver, Job(), kLower, n_, a, n_, w,
           Scalars(size), size, info, h_.syevj, batch_);
    } else {
      const cudaDataType type = TypeOf(s_.scalar);
      const cudaDataType real = TypeOf(
          ir::IsComplex(s_.scalar) ? ir::PartType(s_.scalar) : s_.scalar);
      const auto with = [&](auto function, auto... rest) {
        return function(h_.solver, h_.params, Job(), kLower, n_, type, a, n_,
                        real, w, type, rest..., batch_);
      };
      CallWithWorkspaces(
          [&](auto... sizes) {
            return with(Solvers().cusolverDnXsyevBatched_bufferSize, sizes...);
          },
          [&](auto... work) {
            return with(Solvers().cusolverDnXsyevBatched, work..., info);
          });
    }
  }

  // Jacobi's method needs room for the vectors, even if they are not wanted.
  void Svd() {
    const int64_t count = std::max(batch_, 1);
    float* const u =
        s_.vectors ? Result(3) : Scalars(count * m_ * (batch_ > 0 ? m_ : n_));
    float* const v = s_.vectors ? Result(4) : Scalars(count * n_ * n_);
    int* const info = Ints(Result(2));
    int size = 0;
    if (batch_ > 0) {
      Check(f_.gesvdjBatched_bufferSize(h_.solver, Job(), m_, n_, Result(0), m_,
                                        Result(1), u, m_, v, n_, &size,
                                        h_.gesvdj, batch_));
      return Call(f_.gesvdjBatched, h_.solver, Job(), m_, n_, Result(0), m_,
                  Result(1), u, m_, v, n_, Scalars(size), size, info, h_.gesvdj,
                  batch_);
    }
    const int thin = int{!s_.vectors || k_ == n_};
    Check(f_.gesvdj_bufferSize(h_.solver, Job(), thin, m_, n_, Result(0), m_,
                               Result(1), u, m_, v, n_, &size, h_.gesvdj));
    Call(f_.gesvdj, h_.solver, Job(), thin, m_, n_, Result(0), m_, Result(1), u,
         m_, v, n_, Scalars(size), size, info, h_.gesvdj);
  }

  void Eig() {
    if (Solvers().cusolverDnXgeev == nullptr) {
      throw DeviceError(
          absl::StrCat("eig: cuSOLVER ", CusolverReport().version,
                       " lacks it. Use CUDA 12.6.2 or later, or the CPU."));
    }
    const cudaDataType type = TypeOf(s_.scalar);
    const auto with = [&](auto function, auto... rest) {
      return function(h_.solver, h_.params, CUSOLVER_EIG_MODE_NOVECTOR, Job(),
                      n_, type, Result(0), n_, type, Result(1), type, nullptr,
                      n_, type, s_.vectors ? Result(3) : nullptr, n_, type,
                      rest...);
    };
    CallWithWorkspaces(
        [&](auto... sizes) {
          return with(Solvers().cusolverDnXgeev_bufferSize, sizes...);
        },
        [&](auto... work) {
          return with(Solvers().cusolverDnXgeev, work..., Ints(Result(2)));
        });
  }

  const SolverStack& s_;
  SolverHandles& h_;
  const TypedSolvers& f_;
  Stream* const stream_;
  std::byte* const workspace_;
  const int m_;
  const int n_;
  const int k_;
  SolverStack::Arrays at_;
  int batch_ = 0;
  int64_t taken_ = 0;
};

class SolverRoutine final : public Routine {
 public:
  SolverRoutine(const codegen::LibraryCall& call, SolverHandles& handles)
      : s_(call), needs_host_(codegen::NeedsHost(call)), handles_(handles) {
    if (s_.m * std::max(s_.n, s_.k) > std::numeric_limits<int>::max()) {
      throw DeviceError(absl::StrCat(
          s_.name(),
          ": on a GPU a matrix has fewer than 2^31 elements, but got ", s_.m,
          " x ", std::max(s_.n, s_.k)));
    }
    // Some queries refuse a null address, though none reads from one.
    const std::vector<void*> arrays(
        call.arrays.size(), std::bit_cast<void*>(codegen::kBufferAlignment));
    workspace_bytes_ = RunPass(nullptr, arrays, nullptr);
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }
  bool recordable() const override { return !needs_host_; }
  // cuSOLVER's handle has device memory of its own.
  bool overlaps() const override { return false; }

  void Run(Stream& stream, absl::Span<void* const> arrays, double,
           void* workspace) const override {
    if (needs_host_ && stream.CaptureId() != 0) {
      throw DeviceError(absl::StrCat(
          s_.name(),
          ": cuSOLVER waits for it, so a CUDA graph cannot capture it"));
    }
    if (arrays[s_.operands] != arrays[0])
      stream.Copy(arrays[s_.operands], arrays[0], s_.count * s_.bytes[0]);
    RunPass(&stream, arrays, workspace);
  }

 private:
  int64_t RunPass(Stream* stream, absl::Span<void* const> arrays,
                  void* workspace) const {
    const ContextScope scope(handles_.context);
    const std::lock_guard lock(handles_.mutex);
    return Pass(s_, handles_, stream, workspace).Run(arrays);
  }

  const SolverStack s_;
  const bool needs_host_;
  SolverHandles& handles_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace

const LibraryReport& CusolverReport() { return Solvers().report; }

codegen::Source SolverSource(std::string_view name, DType scalar) {
  return {std::string(name),
          absl::StrCat(
              "using T = ", scalar == f32 || scalar == c64 ? "float" : "double",
              ";\nconstexpr int kParts = ", ir::IsComplex(scalar) ? 2 : 1,
              ";\n", kSolverKernels)};
}

void Cusolver::Load() {
  RequireLibrary(CusolverReport());
  const ContextScope scope(context_);
  const std::lock_guard lock(mutex_);
  if (handles_ != nullptr) return;
  auto handles = std::make_unique<SolverHandles>();
  handles->context = context_;
  handles->backend = &backend_;
  const SolverLibrary& library = Solvers();
  constexpr std::string_view kDoing = "starting";
  CheckSolver(library.cusolverDnCreate(&handles->solver), kDoing);
  CheckSolver(library.cublasCreate_v2(&handles->blas), kDoing);
  CheckSolver(library.cusolverDnCreateParams(&handles->params), kDoing);
  CheckSolver(library.cusolverDnCreateSyevjInfo(&handles->syevj), kDoing);
  CheckSolver(library.cusolverDnCreateGesvdjInfo(&handles->gesvdj), kDoing);
  handles_ = handles.release();
}

std::unique_ptr<const Routine> Cusolver::Prepare(
    const codegen::LibraryCall& call) {
  Load();
  return std::make_unique<SolverRoutine>(call, *handles_);
}

}  // namespace tarry::runtime::cuda
