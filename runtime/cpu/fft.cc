#include "runtime/cpu/fft.h"

#include <pocketfft_hdronly.h>

#include <algorithm>
#include <atomic>
#include <complex>
#include <new>

#include "ir/fourier.h"
#include "runtime/os/host.h"
#include "runtime/os/thread_pool.h"
#include "tarry/error.h"

namespace tarry::runtime::cpu {
namespace {

using ir::Fourier;

// Fewer points are transformed sooner than a thread is woken.
constexpr int64_t kLeastPointsInPart = 1 << 13;

pocketfft::stride_t StridesOf(const ir::Shape& shape, int64_t bytes) {
  pocketfft::stride_t strides;
  for (const int64_t stride : ir::RowMajorStrides(shape))
    strides.push_back(stride * bytes);
  return strides;
}

template <typename T>
class PocketFft final : public Routine {
  using Complex = std::complex<T>;

 public:
  explicit PocketFft(const codegen::LibraryCall& call)
      : fourier_(Fourier::Of(call.operation)),
        signal_(fourier_.SignalShape(call.arrays[0].shape)),
        spectrum_(fourier_.SpectrumShape(call.arrays[0].shape)) {}

  void Run(Stream&, absl::Span<void* const> arrays, double,
           void*) const override {
    const ir::Shape& axes = fourier_.axes;
    const void* from = arrays[0];
    if (fourier_.kind == Fourier::kToReal) {
      for (size_t i = 0; i + 1 < axes.size(); ++i)
        Pass(Fourier::kBackward, axes[i], std::exchange(from, arrays[2]),
             arrays[2]);
      return Pass(Fourier::kToReal, axes.back(), from, arrays[1]);
    }
    Fourier::Kind kind = fourier_.kind;
    for (size_t i = axes.size(); i-- > 0;) {
      Pass(kind, axes[i], std::exchange(from, arrays[1]), arrays[1]);
      if (kind == Fourier::kFromReal) kind = Fourier::kForward;
    }
  }

 private:
  void Pass(Fourier::Kind kind, size_t axis, const void* from, void* to) const {
    const bool real = kind == Fourier::kFromReal || kind == Fourier::kToReal;
    const ir::Shape& shape = real ? signal_ : spectrum_;
    const pocketfft::stride_t reals = StridesOf(signal_, sizeof(T));
    const pocketfft::stride_t pairs = StridesOf(spectrum_, sizeof(Complex));
    const auto& in = kind == Fourier::kFromReal ? reals : pairs;
    const auto& out = kind == Fourier::kToReal ? reals : pairs;
    ir::Shape lines = shape;
    lines[axis] = 0;
    const size_t cut = std::ranges::max_element(lines) - lines.begin();
    const int64_t parts = std::max<int64_t>(
        std::min({ir::ElementCount(shape) / kLeastPointsInPart, lines[cut],
                  int64_t{ThreadCount()}}),
        1);
    std::atomic<bool> failed = false;
    ParallelFor(parts, [&](int64_t begin, int64_t end) {
      const int64_t first = shape[cut] * begin / parts;
      const void* x = static_cast<const std::byte*>(from) + first * in[cut];
      void* y = static_cast<std::byte*>(to) + first * out[cut];
      try {
        pocketfft::shape_t part(shape.begin(), shape.end());
        part[cut] = shape[cut] * end / parts - first;
        if (kind == Fourier::kFromReal) {
          pocketfft::r2c(part, in, out, axis, true, static_cast<const T*>(x),
                         static_cast<Complex*>(y), T{1});
        } else if (kind == Fourier::kToReal) {
          pocketfft::c2r(part, in, out, axis, false,
                         static_cast<const Complex*>(x), static_cast<T*>(y),
                         T{1});
        } else {
          pocketfft::c2c(part, in, out, {axis}, kind == Fourier::kForward,
                         static_cast<const Complex*>(x),
                         static_cast<Complex*>(y), T{1});
        }
      } catch (const std::bad_alloc&) {
        failed = true;
      }
    });
    if (failed) throw OutOfMemoryError("fft: cpu has no room for its tables");
  }

  const Fourier fourier_;
  const ir::Shape signal_;
  const ir::Shape spectrum_;
};

}  // namespace

LibraryReport FftReport() {
  return {.name = "pocketfft",
          .purpose = "computes FFTs on the CPU; it is built in",
          .found = true};
}

std::unique_ptr<const Routine> PrepareFourier(
    const codegen::LibraryCall& call) {
  const DType dtype = call.operation.dtype;
  if (dtype == f32 || dtype == c64)
    return std::make_unique<PocketFft<float>>(call);
  return std::make_unique<PocketFft<double>>(call);
}

}  // namespace tarry::runtime::cpu
