#include "runtime/cpu/blas.h"

#include <cblas.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ir/check.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cpu {
namespace {

using codegen::Gemm;

// OpenBLAS keeps a product of up to this many multiply-adds on one thread, so a
// batch of such products is shared out here.
constexpr int64_t kSingleThreadedWork = 64 * 64 * 64;

// Every build of OpenBLAS has scratch buffers for at least 50 callers at once.
constexpr int64_t kMostCallers = 32;

struct Routines {
  void* gemm = nullptr;
  void* gemv = nullptr;
};

struct Blas {
  LibraryReport report;
  bool wide_integers = false;
  Routines f32;
  Routines f64;
};

// The builds inside NumPy's and SciPy's wheels decorate their symbols.
void Bind(const SharedLibrary& library, bool ours, Blas& blas,
          LibraryReport& report) {
  std::string prefix;
  std::string suffix;
  for (const char* before : {"scipy_", ""}) {
    for (const char* after : {"64_", ""}) {
      if (library.Find(absl::StrCat(before, "openblas_get_config", after))) {
        prefix = before;
        suffix = after;
      }
    }
  }
  const auto name = [&](const char* base) { return prefix + base + suffix; };
  char* (*get_config)() = nullptr;
  int (*get_threads)() = nullptr;
  void (*set_threads)(int) = nullptr;
  library.Bind(name("openblas_get_config"), get_config);
  library.Bind(name("openblas_get_num_threads"), get_threads);
  library.Bind(name("openblas_set_num_threads"), set_threads);
  library.Bind(name("cblas_sgemm"), blas.f32.gemm);
  library.Bind(name("cblas_sgemv"), blas.f32.gemv);
  library.Bind(name("cblas_dgemm"), blas.f64.gemm);
  library.Bind(name("cblas_dgemv"), blas.f64.gemv);

  const std::string config = get_config();  // "OpenBLAS 0.3.30 USE64BITINT ..."
  blas.wide_integers = absl::StrContains(config, "USE64BITINT");
  const std::vector<std::string> words = absl::StrSplit(config, ' ');
  report.version = words.size() > 1 ? words[1] : config;
  report.path = library.PathOf(name("cblas_sgemm"));
  if (ours && get_threads() > ThreadCount()) set_threads(ThreadCount());
}

const Blas& GetBlas() {
  static const Blas* const loaded = [] {
    ThreadCount();  // Throws here, if at all.
    // The host program's own OpenBLAS keeps the threads that it was given.
    const bool ours = !IsLibraryLoaded("openblas");
    auto blas = std::make_unique<Blas>();
    blas->report = LoadLibrary(
        {.name = "OpenBLAS",
         .purpose = "multiplies matrices on the CPU",
         .remedy = "Install it ('apt install libopenblas0', 'conda install "
                   "libopenblas' or 'pip install numpy'), or add its folder "
                   "to TARRY_LIBRARY_PATH.",
         .files = {"libopenblas.so.0", "lib*openblas*.so*"},
         .probe = "openblas_get_config",
         .wheel_folders = {"numpy.libs", "scipy.libs", "scipy_openblas*/lib"}},
        [&](const SharedLibrary& library, LibraryReport& report) {
          Bind(library, ours, *blas, report);
        });
    return blas.release();
  }();
  return *loaded;
}

// `Int` is the library's integer type.
template <typename T, typename Int>
class BlasProduct final : public Product {
 public:
  BlasProduct(const Gemm& gemm, const Routines& routines)
      : gemm_(gemm),
        call_gemm_(reinterpret_cast<GemmFunction*>(routines.gemm)),
        call_gemv_(reinterpret_cast<GemvFunction*>(routines.gemv)) {
    const int64_t largest =
        std::max({gemm.m, gemm.n, gemm.k, gemm.a.leading, gemm.b.leading});
    if (largest > std::numeric_limits<Int>::max()) {
      throw DeviceError(absl::StrCat(
          "matmul: an axis of ", largest, " elements is too long for ",
          BlasReport().path, "; use an OpenBLAS with 64-bit integers"));
    }
  }

  void Run(Stream&, const void* a, const void* b, void* c,
           void*) const override {
    const Gemm& g = gemm_;
    const double work = static_cast<double>(g.m * g.n) * g.k;
    const auto useful = static_cast<int64_t>(
        std::min(work * g.batch / kSingleThreadedWork, double{kMostCallers}));
    const int64_t parts =
        work > kSingleThreadedWork ? 1 : std::max<int64_t>(useful, 1);
    ParallelFor(parts, [&](int64_t begin, int64_t end) {
      for (int64_t i = g.batch * begin / parts; i < g.batch * end / parts;
           ++i) {
        Multiply(static_cast<const T*>(a) + i * g.a.batch_stride,
                 static_cast<const T*>(b) + i * g.b.batch_stride,
                 static_cast<T*>(c) + i * g.m * g.n);
      }
    });
  }

 private:
  using GemmFunction = void(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, Int,
                            Int, Int, T, const T*, Int, const T*, Int, T, T*,
                            Int);
  using GemvFunction = void(CBLAS_ORDER, CBLAS_TRANSPOSE, Int, Int, T, const T*,
                            Int, const T*, Int, T, T*, Int);

  static CBLAS_TRANSPOSE Flag(bool transposed) {
    return transposed ? CblasTrans : CblasNoTrans;
  }

  void Multiply(const T* a, const T* b, T* c) const {
    const Gemm& g = gemm_;
    if (g.n == 1) {
      MultiplyVector(g.m, a, g.a.leading, g.a.transposed, b,
                     g.b.transposed ? 1 : g.b.leading, c);
    } else if (g.m == 1) {
      MultiplyVector(g.n, b, g.b.leading, !g.b.transposed, a,
                     g.a.transposed ? g.a.leading : 1, c);
    } else {
      call_gemm_(CblasRowMajor, Flag(g.a.transposed), Flag(g.b.transposed), g.m,
                 g.n, g.k, 1, a, g.a.leading, b, g.b.leading, 0, c, g.n);
    }
  }

  // A [rows, k] matrix by a vector. Unlike gemm, it does not repack the matrix.
  void MultiplyVector(int64_t rows, const T* matrix, int64_t leading,
                      bool transposed, const T* vector, int64_t step,
                      T* out) const {
    std::fill_n(out, rows, T{0});
    call_gemv_(CblasRowMajor, Flag(transposed), transposed ? gemm_.k : rows,
               transposed ? rows : gemm_.k, 1, matrix, leading, vector, step, 1,
               out, 1);
  }

  const Gemm gemm_;
  GemmFunction* const call_gemm_;
  GemvFunction* const call_gemv_;
};

template <typename Int>
std::unique_ptr<const Product> Prepare(const Gemm& gemm, const Blas& blas) {
  if (gemm.dtype == f32) {
    return std::make_unique<BlasProduct<float, Int>>(gemm, blas.f32);
  }
  TARRY_CHECK(gemm.dtype == f64);
  return std::make_unique<BlasProduct<double, Int>>(gemm, blas.f64);
}

}  // namespace

const LibraryReport& BlasReport() { return GetBlas().report; }

std::unique_ptr<const Product> PrepareBlasProduct(const Gemm& gemm) {
  const Blas& blas = GetBlas();
  RequireLibrary(blas.report);
  return blas.wide_integers ? Prepare<int64_t>(gemm, blas)
                            : Prepare<int32_t>(gemm, blas);
}

}  // namespace tarry::runtime::cpu
