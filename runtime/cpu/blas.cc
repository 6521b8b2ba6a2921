#include "runtime/cpu/blas.h"

#include <cblas.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ir/check.h"
#include "ir/shape.h"
#include "runtime/os/fork.h"
#include "runtime/os/host.h"
#include "runtime/os/shared_library.h"
#include "runtime/os/thread_pool.h"
#include "tarry/error.h"

namespace tarry::runtime::cpu {
namespace {

struct Routines {
  void* gemm = nullptr;
  void* gemv = nullptr;
};

struct Blas {
  LibraryReport report;
  SharedLibrary library{nullptr};
  std::string prefix;  // Of each symbol.
  std::string suffix;
  bool wide_integers = false;
  // Tarry loaded it. Otherwise it is the host's, and its own threads work.
  bool ours = false;
  int (*get_threads)() = nullptr;
  void (*set_threads)(int) = nullptr;
  int64_t most_tiles = 1;
  Routines f32;
  Routines f64;
  Routines c64;
  Routines c128;
};

// The builds inside NumPy's and SciPy's wheels decorate their symbols.
void Bind(const SharedLibrary& library, Blas& blas, LibraryReport& report) {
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
  const auto name = [&](const std::string& base) {
    return prefix + base + suffix;
  };
  blas.library = library;
  blas.prefix = prefix;
  blas.suffix = suffix;
  char* (*get_config)() = nullptr;
  library.Bind(name("openblas_get_config"), get_config);

  library.Bind(name("openblas_set_num_threads"), blas.set_threads);
  library.Bind(name("openblas_get_num_threads"), blas.get_threads);
  for (const auto& [stem, routines] : {std::pair("cblas_s", &blas.f32),
                                       {"cblas_d", &blas.f64},
                                       {"cblas_c", &blas.c64},
                                       {"cblas_z", &blas.c128}}) {
    library.Bind(name(absl::StrCat(stem, "gemm")), routines->gemm);
    library.Bind(name(absl::StrCat(stem, "gemv")), routines->gemv);
  }

  const std::string config = get_config();  // "OpenBLAS 0.3.30 USE64BITINT ..."
  blas.wide_integers = absl::StrContains(config, "USE64BITINT");
  const std::vector<std::string> words = absl::StrSplit(config, ' ');
  report.version = words.size() > 1 ? words[1] : config;
  report.path = library.PathOf(name("cblas_sgemm"));
}

// Has the pool use the library's OpenMP threads, if it has them. A call that is
// made on one of those starts no others.
bool SharesThreads(const SharedLibrary& library) {
  if (library.Find("GOMP_parallel") == nullptr) return false;
  OpenMp runtime = {};
  library.Bind("GOMP_parallel", runtime.parallel);
  library.Bind("omp_get_thread_num", runtime.thread_number);
  ShareThreads(runtime);
  return true;
}

const Blas& GetBlas() {
  static const Blas* const loaded = [] {
    ThreadCount();  // Throws here, if at all.
    const std::vector<const void*> loaded_before = LoadedLibraries();
    auto blas = std::make_unique<Blas>();
    blas->report = LoadLibrary(
        {.name = "OpenBLAS",
         .purpose =
             "computes products, convolutions and factorisations on the CPU",
         .remedy = "Install it ('apt install libopenblas0', 'conda install "
                   "libopenblas' or 'pip install numpy'), or add its folder "
                   "to TARRY_LIBRARY_PATH.",
         .files = {"libopenblas.so.0", "lib*openblas*.so*"},
         .probe = "openblas_get_config",
         .wheel_folders = {"numpy.libs", "scipy.libs", "scipy_openblas*/lib"}},
        [&](const SharedLibrary& library, LibraryReport& report) {
          Bind(library, *blas, report);
          blas->ours =
              !absl::c_linear_search(loaded_before, LibraryOf(blas->f32.gemm));
          if (blas->ours || SharesThreads(library)) {
            blas->most_tiles =
                std::min<int64_t>(ThreadCount(), kMostBlasCallers);
          }
        });
    return blas.release();
  }();
  return *loaded;
}

// The BlasScopes that are alive, and the threads that OpenBLAS had before them.
struct Borrowers {
  ForkSafeMutex mutex;
  int count = 0;
  int threads = 1;
};

Borrowers& GetBorrowers() {
  static auto* const borrowers = new Borrowers;
  return *borrowers;
}

CBLAS_TRANSPOSE Flag(bool transposed) {
  return transposed ? CblasTrans : CblasNoTrans;
}

// `Int` is the library's integer type.
template <typename T, typename Int>
void Multiply(const Routines& routines, int64_t m, int64_t n, int64_t k,
              Matrix a, Matrix b, Matrix c, Into into) {
  // A complex factor is passed by address.
  using Factor = std::conditional_t<std::is_floating_point_v<T>, T, const T*>;
  using Gemm =
      void(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, Int, Int, Int, Factor,
           const void*, Int, const void*, Int, Factor, void*, Int);
  using Gemv = void(CBLAS_ORDER, CBLAS_TRANSPOSE, Int, Int, Factor, const void*,
                    Int, const void*, Int, Factor, void*, Int);
  const auto factor = [](int value) -> Factor {
    static constexpr T kValues[] = {0, 1};
    if constexpr (std::is_floating_point_v<T>) {
      return kValues[value];
    } else {
      return &kValues[value];
    }
  };
  if (m > 1 && n > 1) {
    reinterpret_cast<Gemm*>(routines.gemm)(
        CblasRowMajor, Flag(a.transposed), Flag(b.transposed), m, n, k,
        factor(1), a.data, a.leading, b.data, b.leading,
        factor(into == Into::kAdd ? 1 : 0), c.data, c.leading);
    return;
  }
  // A [rows, k] matrix by a vector. Unlike gemm, it does not repack the matrix.
  const int64_t rows = m * n;
  const Matrix matrix = n == 1 ? a : b.Transposed();
  const Matrix vector = n == 1 ? b : a.Transposed();
  const int64_t step = n == 1 ? c.leading : 1;
  for (int64_t i = 0; i < rows && into == Into::kReplace; ++i) {
    static_cast<T*>(c.data)[i * step] = 0;
  }
  reinterpret_cast<Gemv*>(routines.gemv)(
      CblasRowMajor, Flag(matrix.transposed), matrix.transposed ? k : rows,
      matrix.transposed ? rows : k, factor(1), matrix.data, matrix.leading,
      vector.data, vector.transposed ? 1 : vector.leading, factor(1), c.data,
      step);
}

// The rows and columns of a tile of the result. They depend only on the sizes
// and the number of threads, so the rounding does too.
std::pair<int64_t, int64_t> ChooseTile(int64_t m, int64_t n, int64_t k) {
  // Whole vectors, and whole panels of OpenBLAS's kernels.
  constexpr int64_t kUnit = 16;
  // Packing a row or a column takes about as long as this many results.
  constexpr int64_t kPackingCost = 16;
  const double work = static_cast<double>(m * n) * static_cast<double>(k);
  const auto tiles = static_cast<int64_t>(std::min(
      work / kSingleThreadedWork, static_cast<double>(GetBlas().most_tiles)));
  const auto cost = [](std::pair<int64_t, int64_t> tile) {
    return tile.first * tile.second + kPackingCost * (tile.first + tile.second);
  };
  const auto share = [](int64_t size, int64_t parts) {
    return std::min(size, ir::RoundUp(ir::CeilDiv(size, parts), kUnit));
  };
  std::pair best(m, n);
  for (int64_t down = 1; down <= tiles; ++down) {
    const std::pair tile(share(m, down), share(n, tiles / down));
    if (cost(tile) <= cost(best)) best = tile;
  }
  return best;
}

template <typename T>
Matrix From(Matrix x, int64_t row, int64_t column) {
  if (x.transposed) std::swap(row, column);
  x.data = static_cast<T*>(x.data) + row * x.leading + column;
  return x;
}

template <typename T>
void MultiplyAs(const Routines& routines, int64_t m, int64_t n, int64_t k,
                Matrix a, Matrix b, Matrix c, Into into) {
  const auto multiply =
      GetBlas().wide_integers ? Multiply<T, int64_t> : Multiply<T, int32_t>;
  const std::pair tile = ChooseTile(m, n, k);
  const int64_t across = ir::CeilDiv(n, tile.second);
  ParallelFor(ir::CeilDiv(m, tile.first) * across,
              [&](int64_t begin, int64_t end) {
                for (int64_t t = begin; t < end; ++t) {
                  const int64_t i = t / across * tile.first;
                  const int64_t j = t % across * tile.second;
                  multiply(routines, std::min(tile.first, m - i),
                           std::min(tile.second, n - j), k, From<T>(a, i, 0),
                           From<T>(b, 0, j), From<T>(c, i, j), into);
                }
              });
}

}  // namespace

const LibraryReport& BlasReport() { return GetBlas().report; }

void RequireBlas(std::string_view op, int64_t longest_axis) {
  RequireLibrary(BlasReport());
  if (!GetBlas().wide_integers &&
      longest_axis > std::numeric_limits<int32_t>::max()) {
    throw DeviceError(absl::StrCat(
        op, ": an axis of ", longest_axis, " elements is too long for ",
        BlasReport().path, "; use an OpenBLAS with 64-bit integers"));
  }
}

void* FindLapack(std::string_view name) {
  const Blas& blas = GetBlas();
  void* const routine =
      blas.library.Find(absl::StrCat(blas.prefix, name, "_", blas.suffix));
  if (routine == nullptr) {
    throw DeviceError(absl::StrCat(
        blas.report.path, " lacks LAPACK's ", name,
        ". Add the folder of an OpenBLAS that has it to TARRY_LIBRARY_PATH."));
  }
  return routine;
}

int BlasIntegerBytes() { return GetBlas().wide_integers ? 8 : 4; }

int64_t BlasCallers() { return GetBlas().most_tiles; }

BlasScope::BlasScope() {
  const Blas& blas = GetBlas();
  if (!blas.ours) return;
  Borrowers& state = GetBorrowers();
  const std::lock_guard lock(state.mutex);
  if (state.count++ > 0) return;
  state.threads = blas.get_threads();
  if (state.threads != 1) blas.set_threads(1);
}

BlasScope::~BlasScope() {
  const Blas& blas = GetBlas();
  if (!blas.ours) return;
  Borrowers& state = GetBorrowers();
  const std::lock_guard lock(state.mutex);
  if (--state.count == 0 && state.threads != 1) blas.set_threads(state.threads);
}

void BlasMultiply(DType dtype, int64_t m, int64_t n, int64_t k, Matrix a,
                  Matrix b, Matrix c, Into into) {
  const Blas& blas = GetBlas();
  switch (dtype) {
    case f32:
      return MultiplyAs<float>(blas.f32, m, n, k, a, b, c, into);
    case f64:
      return MultiplyAs<double>(blas.f64, m, n, k, a, b, c, into);
    case c64:
      return MultiplyAs<std::complex<float>>(blas.c64, m, n, k, a, b, c, into);
    case c128:
      return MultiplyAs<std::complex<double>>(blas.c128, m, n, k, a, b, c,
                                              into);
    default:
      TARRY_UNREACHABLE();
  }
}

}  // namespace tarry::runtime::cpu
