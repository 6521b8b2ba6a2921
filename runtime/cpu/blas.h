// OpenBLAS, which is loaded at first use.

#ifndef TARRY_RUNTIME_CPU_BLAS_H_
#define TARRY_RUNTIME_CPU_BLAS_H_

#include <cstdint>
#include <string_view>

#include "runtime/os/library_report.h"
#include "tarry/dtype.h"

namespace tarry::runtime::cpu {

// A product of up to this many multiply-adds stays on one thread.
inline constexpr int64_t kSingleThreadedWork = 64 * 64 * 64;

// Every build of OpenBLAS has scratch buffers for at least 50 callers at once.
inline constexpr int64_t kMostBlasCallers = 32;

const LibraryReport& BlasReport();

// Throws DeviceError unless there is an OpenBLAS that takes axes this long.
void RequireBlas(std::string_view op, int64_t longest_axis);

// One of LAPACK's Fortran routines, such as "dgetrf". Throws DeviceError if the
// library lacks it.
void* FindLapack(std::string_view name);
// The size of its integers.
int BlasIntegerBytes();
// How many of Tarry's threads may call it at once, inside a BlasScope.
int64_t BlasCallers();

// Row-major, or column-major if `transposed`.
struct Matrix {
  void* data = nullptr;
  int64_t leading = 0;
  bool transposed = false;

  Matrix Transposed() const { return {data, leading, !transposed}; }
};

enum class Into : uint8_t { kReplace, kAdd };

// OpenBLAS's threads spin on each other, so on a busy machine every call would
// last whole time slices. While one of these lives, an OpenBLAS that Tarry
// loaded has one thread, and Tarry's share out tiles. It gets the others back
// afterwards, since NumPy may come to use it too.
class BlasScope {
 public:
  BlasScope();
  BlasScope(const BlasScope&) = delete;
  BlasScope& operator=(const BlasScope&) = delete;
  ~BlasScope();
};

// Needs a BlasScope. Puts a [m, k] times b [k, n] into c, which is row-major.
// For any float or complex dtype but the halves.
void BlasMultiply(DType dtype, int64_t m, int64_t n, int64_t k, Matrix a,
                  Matrix b, Matrix c, Into into);

}  // namespace tarry::runtime::cpu

#endif  // TARRY_RUNTIME_CPU_BLAS_H_
