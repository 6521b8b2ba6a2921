#include "runtime/cuda/cusolver_library.h"

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "runtime/cuda/driver.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

constexpr DType kScalars[] = {f32, f64, c64, c128};
constexpr std::string_view kLetters[] = {"S", "D", "C", "Z"};

// cuSOLVER brings its own cuBLAS along, whose symbols are found through it.
void Bind(const SharedLibrary& file, SolverLibrary& library,
          LibraryReport& report) {
#define TARRY_BIND(name) file.Bind(#name, library.name);
  TARRY_SOLVER_FUNCTIONS(TARRY_BIND)
#undef TARRY_BIND
#define TARRY_BIND(name) \
  if (file.Find(#name) != nullptr) file.Bind(#name, library.name);
  TARRY_LATER_SOLVER_FUNCTIONS(TARRY_BIND)
#undef TARRY_BIND
  for (size_t i = 0; i < std::size(kScalars); ++i) {
#define TARRY_BIND(stem, real, complex)                                 \
  file.Bind(absl::StrCat(#stem, kLetters[i], i < 2 ? #real : #complex), \
            library.typed[i].real);
    TARRY_TYPED_SOLVER_FUNCTIONS(TARRY_BIND)
#undef TARRY_BIND
  }
  int version = 0;
  library.cusolverGetVersion(&version);
  report.version =
      absl::StrCat(version / 1000, ".", version / 100 % 10, ".", version % 100);
  report.path = file.PathOf("cusolverGetVersion");
}

[[noreturn]] void Throw(std::string_view library, int status, bool no_memory,
                        std::string_view doing) {
  const std::string message =
      absl::StrCat(doing, ": ", library, " failed, with status ", status);
  if (no_memory) throw OutOfMemoryError(message);
  throw DeviceError(message);
}

}  // namespace

const TypedSolvers& SolverLibrary::For(DType scalar) const {
  return typed[std::ranges::find(kScalars, scalar) - kScalars];
}

const SolverLibrary& Solvers() {
  static const SolverLibrary* const loaded = [] {
    LibraryQuery query = ToolkitQuery("libcusolver", "cusolver", 1);
    query.name = "cuSOLVER";
    query.purpose = "factorises matrices on the GPU";
    query.probe = "cusolverGetVersion";
    auto library = std::make_unique<SolverLibrary>();
    library->report = LoadLibrary(
        query, [&](const SharedLibrary& file, LibraryReport& report) {
          Bind(file, *library, report);
        });
    return library.release();
  }();
  return *loaded;
}

void CheckSolver(cusolverStatus_t status, std::string_view doing) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    Throw("cuSOLVER", status, status == CUSOLVER_STATUS_ALLOC_FAILED, doing);
}

void CheckSolver(cublasStatus_t status, std::string_view doing) {
  if (status != CUBLAS_STATUS_SUCCESS)
    Throw("cuBLAS", status, status == CUBLAS_STATUS_ALLOC_FAILED, doing);
}

}  // namespace tarry::runtime::cuda
