#include "runtime/cpu/lapack.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstring>
#include <optional>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "codegen/library/numerical.h"
#include "runtime/cpu/blas.h"
#include "runtime/device/stream.h"
#include "runtime/os/thread_pool.h"
#include "tarry/error.h"

namespace tarry::runtime::cpu {
namespace {

using codegen::SolverStack;
using ir::Solver;

// From this side on, OpenBLAS's threads are worth their start.
constexpr int64_t kLeastThreadedSide = 128;

template <typename>
using Address = const void*;

template <typename T>
const void* AddressOf(const T& argument) {
  if constexpr (std::is_pointer_v<T> || std::is_array_v<T>) {
    return argument;
  } else {
    return &argument;
  }
}

// Fortran takes everything by address, and then the length of each of up to
// four strings. On a little-endian machine the address of an int64_t serves for
// either size of integer.
template <typename... Arguments>
void Fortran(void* routine, const Arguments&... arguments) {
  using Function = void(Address<Arguments>..., size_t, size_t, size_t, size_t);
  reinterpret_cast<Function*>(routine)(AddressOf(arguments)..., 1, 1, 1, 1);
}

// One thread's scratch arrays, in elements. A size of -1 asks LAPACK for one.
struct Work {
  int64_t size = -1;
  int64_t real_size = -1;
  int64_t integer_size = -1;
  void* scalars = nullptr;
  void* reals = nullptr;
  void* integers = nullptr;
};

template <typename S>
class Lapack final : public Routine {
  using Real = decltype(std::real(S()));
  static constexpr bool kComplex = !std::is_same_v<S, Real>;

 public:
  Lapack(const codegen::LibraryCall& call, char letter) : s_(call) {
    RequireBlas(s_.name(), std::max({s_.m, s_.n, s_.k}));
    const char* const names[] = {"potrf", "getrf", "getrs",
                                 "trsm",  "geqrf", kComplex ? "heevd" : "syevd",
                                 "gesdd", "geev"};
    const std::string_view prefix(&letter, 1);
    routine_ = FindLapack(absl::StrCat(prefix, names[s_.kind]));
    if (s_.kind == Solver::kQr)
      form_q_ = FindLapack(absl::StrCat(prefix, kComplex ? "ungqr" : "orgqr"));
    MeasureWork();
    const double work = static_cast<double>(s_.count * s_.m * s_.n) *
                        static_cast<double>(std::max(s_.least(), s_.k));
    const bool large = std::max({s_.m, s_.n, s_.k}) >= kLeastThreadedSide;
    own_threads_ = large && s_.count < BlasCallers();
    if (!own_threads_) {
      parts_ = static_cast<int64_t>(std::clamp<double>(
          work / kSingleThreadedWork, 1,
          static_cast<double>(std::min(s_.count, BlasCallers()))));
    }
  }

  int64_t workspace_bytes() const override { return parts_ * PartBytes(); }

  void Run(Stream& stream, absl::Span<void* const> arrays, double,
           void* workspace) const override {
    if (arrays[s_.operands] != arrays[0])
      stream.Copy(arrays[s_.operands], arrays[0], s_.count * s_.bytes[0]);
    const auto run = [&](int64_t begin, int64_t end) {
      Work work = sizes_;
      std::byte* next =
          static_cast<std::byte*>(workspace) + begin * PartBytes();
      work.scalars = next;
      work.reals = next += Bytes(work.size, sizeof(S));
      work.integers = next + Bytes(work.real_size, sizeof(Real));
      for (int64_t i = s_.count * begin / parts_; i < s_.count * end / parts_;
           ++i)
        Solve(s_.At(arrays, i), work);
    };
    if (own_threads_) return run(0, 1);
    const BlasScope scope;
    ParallelFor(parts_, run);
  }

 private:
  static int64_t Bytes(int64_t count, int64_t each) {
    return ir::RoundUp(count * each, codegen::kBufferAlignment);
  }
  int64_t PartBytes() const {
    return Bytes(sizes_.size, sizeof(S)) +
           Bytes(sizes_.real_size, sizeof(Real)) +
           Bytes(sizes_.integer_size, sizeof(int64_t));
  }

  void MeasureWork() {
    // LAPACK answers in a float, which may have been rounded down.
    const auto count = [](Real answer) {
      return static_cast<int64_t>(static_cast<double>(answer) * (1 + 0x1p-22)) +
             1;
    };
    S scalars = 0;
    Real reals = 0;
    int64_t integers = 0;
    const Work query = {
        .scalars = &scalars, .reals = &reals, .integers = &integers};
    const SolverStack::Arrays none = {
        .results = {nullptr, nullptr, nullptr, nullptr, nullptr}};
    const int64_t n = s_.n;
    sizes_ = {0, 0, s_.least()};
    if (s_.kind == Solver::kQr) {
      constexpr int64_t kPanel = 64;
      sizes_.size = kPanel * std::max(n, s_.k);
      sizes_.real_size = 2 * s_.least();  // The reflectors' factors.
    } else if (s_.kind == Solver::kEigh) {
      Eigh(none, query);
      sizes_ = {count(std::real(scalars)), count(reals), integers};
    } else if (s_.kind == Solver::kSvd) {
      Svd(none, query);
      const int64_t real_size =
          s_.vectors ? std::max(5 * n + 5, 2 * s_.m + 2 * n + 1) : 7;
      sizes_ = {count(std::real(scalars)), kComplex ? n * real_size : 0, 8 * n};
    } else if (s_.kind == Solver::kEig) {
      Eig(none, query);
      sizes_ = {count(std::real(scalars)), 2 * n, 0};
    }
    // The sizes that LAPACK works out for itself must not overflow.
    const bool squares =
        s_.vectors && (s_.kind == Solver::kEigh || s_.kind == Solver::kSvd);
    RequireBlas(
        s_.name(),
        std::max(
            {sizes_.size, sizes_.real_size,
             squares ? (s_.kind == Solver::kSvd ? 4 : 2) * n * (n + 3) : 0}));
  }

  void Solve(const SolverStack::Arrays& at, const Work& work) const {
    const auto report = [&](size_t result, int64_t info) {
      *static_cast<int32_t*>(at.results[result]) = static_cast<int32_t>(info);
    };
    switch (s_.kind) {
      case Solver::kCholesky:
        return report(1, Cholesky(static_cast<S*>(at.results[0])));
      case Solver::kLu:
        return report(2, Lu(at, work));
      case Solver::kLuSolve:
        return LuSolve(at, work);
      case Solver::kTriangularSolve:
        return Fortran(routine_, "L", s_.upper ? "U" : "L",
                       s_.adjoint ? "C" : "N", s_.unit ? "U" : "N", s_.n, s_.k,
                       S(1), at.factors[0], s_.n, at.results[0], s_.n);
      case Solver::kQr:
        return Qr(at, work);
      case Solver::kEigh:
        return report(2, Eigh(at, work));
      case Solver::kSvd:
        return report(2, Svd(at, work));
      case Solver::kEig:
        return report(2, Eig(at, work));
    }
  }

  int64_t Cholesky(S* a) const {
    int64_t info = 0;
    Fortran(routine_, "L", s_.n, a, s_.n, &info);
    return info;
  }

  int64_t Lu(const SolverStack::Arrays& at, const Work& work) const {
    int64_t info = 0;
    Fortran(routine_, s_.m, s_.n, at.results[0], s_.m,
            wide_ ? work.integers : at.results[1], &info);
    for (int64_t i = 0; wide_ && i < s_.least(); ++i) {
      static_cast<int32_t*>(at.results[1])[i] =
          static_cast<int32_t>(static_cast<int64_t*>(work.integers)[i]);
    }
    return info;
  }

  void LuSolve(const SolverStack::Arrays& at, const Work& work) const {
    if (wide_) {
      std::copy_n(static_cast<int32_t*>(at.factors[1]), s_.n,
                  static_cast<int64_t*>(work.integers));
    }
    int64_t info = 0;
    Fortran(routine_,
            !s_.adjoint ? "N"
            : kComplex  ? "C"
                        : "T",
            s_.n, s_.k, at.factors[0], s_.n,
            wide_ ? work.integers : at.factors[1], at.results[0], s_.n, &info);
  }

  void Qr(const SolverStack::Arrays& at, const Work& work) const {
    int64_t info = 0;
    Fortran(routine_, s_.m, s_.n, at.results[0], s_.m, work.reals, work.scalars,
            work.size, &info);
    if (!s_.vectors) return;
    std::memcpy(at.results[1], at.results[0], s_.m * s_.least() * sizeof(S));
    Fortran(form_q_, s_.m, s_.k, s_.least(), at.results[1], s_.m, work.reals,
            work.scalars, work.size, &info);
  }

  int64_t Eigh(const SolverStack::Arrays& at, const Work& work) const {
    int64_t info = 0;
    const auto call = [&](const auto&... reals) {
      Fortran(routine_, s_.vectors ? "V" : "N", "L", s_.n, at.results[0], s_.n,
              at.results[1], work.scalars, work.size, reals..., work.integers,
              work.integer_size, &info);
    };
    kComplex ? call(work.reals, work.real_size) : call();
    return info;
  }

  int64_t Svd(const SolverStack::Arrays& at, const Work& work) const {
    int64_t info = 0;
    void* const u = s_.vectors ? at.results[3] : nullptr;
    auto* const v = static_cast<S*>(s_.vectors ? at.results[4] : nullptr);
    const auto call = [&](const auto&... reals) {
      Fortran(routine_,
              !s_.vectors    ? "N"
              : s_.k == s_.m ? "A"
                             : "S",
              s_.m, s_.n, at.results[0], s_.m, at.results[1], u, s_.m, v, s_.n,
              work.scalars, work.size, reals..., work.integers, &info);
    };
    kComplex ? call(work.reals) : call();
    if (v != nullptr) MakeAdjoint(v);
    return info;
  }

  void MakeAdjoint(S* a) const {
    for (int64_t i = 0; i < s_.n; ++i) {
      for (int64_t j = 0; j < i; ++j)
        std::swap(a[i * s_.n + j], a[j * s_.n + i]);
    }
    if constexpr (kComplex) {
      for (S& x : absl::MakeSpan(a, s_.n * s_.n)) x = std::conj(x);
    }
  }

  int64_t Eig(const SolverStack::Arrays& at, const Work& work) const {
    int64_t info = 0;
    const char* const job = s_.vectors ? "V" : "N";
    void* const v = s_.vectors ? at.results[3] : nullptr;
    auto* const w = static_cast<S*>(at.results[1]);
    if constexpr (kComplex) {
      Fortran(routine_, "N", job, s_.n, at.results[0], s_.n, w, v, s_.n, v,
              s_.n, work.scalars, work.size, work.reals, &info);
    } else {
      Fortran(routine_, "N", job, s_.n, at.results[0], s_.n, w,
              w == nullptr ? w : w + s_.n, v, s_.n, v, s_.n, work.scalars,
              work.size, &info);
    }
    return info;
  }

  const SolverStack s_;
  void* routine_ = nullptr;
  void* form_q_ = nullptr;
  const bool wide_ = BlasIntegerBytes() == sizeof(int64_t);
  Work sizes_;
  bool own_threads_ = false;
  int64_t parts_ = 1;
};

}  // namespace

std::unique_ptr<const Routine> PrepareSolver(const codegen::LibraryCall& call) {
  const DType dtype =
      Solver::Of(call.operation).ScalarType(call.operation.dtype);
  if (dtype == f32) return std::make_unique<Lapack<float>>(call, 's');
  if (dtype == f64) return std::make_unique<Lapack<double>>(call, 'd');
  if (dtype == c64)
    return std::make_unique<Lapack<std::complex<float>>>(call, 'c');
  return std::make_unique<Lapack<std::complex<double>>>(call, 'z');
}

}  // namespace tarry::runtime::cpu
