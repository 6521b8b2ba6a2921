#include "runtime/cuda/cufft.h"

#include <cufftXt.h>

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ir/fourier.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/graph.h"
#include "runtime/cuda/stream.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

using ir::Fourier;

#define TARRY_CUFFT_FUNCTIONS(X) \
  X(cufftCreate)                 \
  X(cufftDestroy)                \
  X(cufftGetVersion)             \
  X(cufftSetAutoAllocation)      \
  X(cufftSetStream)              \
  X(cufftSetWorkArea)            \
  X(cufftXtExec)                 \
  X(cufftXtMakePlanMany)

struct Library {
#define TARRY_DECLARE(name) decltype(&::name) name = nullptr;
  TARRY_CUFFT_FUNCTIONS(TARRY_DECLARE)
#undef TARRY_DECLARE
  LibraryReport report;
};

const Library& Cufft() {
  static const Library* const loaded = [] {
    LibraryQuery query = ToolkitQuery("libcufft", "cufft", 1);
    query.name = "cuFFT";
    query.purpose = "computes FFTs on the GPU";
    query.probe = "cufftGetVersion";
    auto library = std::make_unique<Library>();
    library->report = LoadLibrary(
        query, [&](const SharedLibrary& file, LibraryReport& report) {
#define TARRY_BIND(name) file.Bind(#name, library->name);
          TARRY_CUFFT_FUNCTIONS(TARRY_BIND)
#undef TARRY_BIND
          int version = 0;
          library->cufftGetVersion(&version);
          report.version = absl::StrCat(version / 1000, ".", version / 100 % 10,
                                        ".", version % 100);
          report.path = file.PathOf("cufftGetVersion");
        });
    return library.release();
  }();
  return *loaded;
}

void CheckFft(cufftResult result, std::string_view doing) {
  if (result == CUFFT_SUCCESS) return;
  const std::string message = absl::StrCat(
      "cuFFT failed while ", doing, ", with status ", static_cast<int>(result));
  if (result == CUFFT_ALLOC_FAILED) throw OutOfMemoryError(message);
  throw DeviceError(message);
}

// cuFFT has a kernel for each prime up to 127. For a larger factor it prepares
// Bluestein's method, and waits for the whole device as it does.
bool HasLargePrimeFactor(int64_t length) {
  for (int64_t factor = 2; factor <= 127; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

class CufftPlan final : public Routine {
 public:
  CufftPlan(CUcontext context, const codegen::LibraryCall& call, int alignment)
      : context_(context),
        fourier_(Fourier::Of(call.operation)),
        operand_bytes_(call.arrays[0].bytes()),
        realigns_(fourier_.kind != Fourier::kToReal &&
                  alignment < 2 * itemsize(call.operation.dtype)) {
    const ContextScope scope(context_);
    CheckFft(Cufft().cufftCreate(&plan_), "planning");
    absl::Cleanup abandon = [this] { Cufft().cufftDestroy(plan_); };
    Plan(call);
    std::move(abandon).Cancel();
  }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;

  // Freeing its tables waits for the work that reads them.
  ~CufftPlan() override {
    ReleaseIn(context_, [this](const Driver&) {
      const std::lock_guard lock(CaptureMutex());
      Cufft().cufftDestroy(plan_);
    });
  }

  int64_t workspace_bytes() const override {
    return work_bytes_ + (realigns_ ? operand_bytes_ : 0);
  }

  void Run(Stream& stream, absl::Span<void* const> arrays, double,
           void* workspace) const override {
    void* const from = fourier_.kind == Fourier::kToReal ? arrays[2]
                       : realigns_
                           ? static_cast<std::byte*>(workspace) + work_bytes_
                           : arrays[0];
    if (from != arrays[0]) stream.Copy(from, arrays[0], operand_bytes_);
    const bool forward = fourier_.kind == Fourier::kForward ||
                         fourier_.kind == Fourier::kFromReal;
    constexpr std::string_view kDoing = "transforming";
    const ContextScope scope(context_);
    const std::lock_guard lock(mutex_);
    CheckFft(Cufft().cufftSetStream(plan_,
                                    static_cast<CudaStream&>(stream).handle()),
             kDoing);
    if (work_bytes_ > 0)
      CheckFft(Cufft().cufftSetWorkArea(plan_, workspace), kDoing);
    CheckFft(Cufft().cufftXtExec(plan_, from, arrays[1],
                                 forward ? CUFFT_FORWARD : CUFFT_INVERSE),
             kDoing);
  }

 private:
  void Plan(const codegen::LibraryCall& call) {
    using Sizes = std::vector<long long>;  // NOLINT(google-runtime-int)
    const ir::Shape signal = fourier_.SignalShape(call.arrays[0].shape);
    const ir::Shape spectrum = fourier_.SpectrumShape(call.arrays[0].shape);
    Sizes lengths;
    Sizes frequencies;
    int64_t batch = ir::ElementCount(signal);
    for (const int64_t axis : fourier_.axes) {
      lengths.push_back(signal[axis]);
      frequencies.push_back(spectrum[axis]);
      batch /= signal[axis];
    }
    // A batch is before the axes, which is cuFFT's default, or after them.
    const bool strided = ir::RowMajorStrides(signal)[fourier_.axes.back()] > 1;
    const bool from_real = fourier_.kind == Fourier::kFromReal;
    const bool to_real = fourier_.kind == Fourier::kToReal;
    const bool single = call.operation.dtype == f32;
    const cudaDataType real = single ? CUDA_R_32F : CUDA_R_64F;
    const cudaDataType pair = single ? CUDA_C_32F : CUDA_C_64F;
    const auto layout = [&](bool is_real) {
      return strided ? (is_real ? lengths : frequencies).data() : nullptr;
    };
    size_t bytes = 0;
    CheckFft(Cufft().cufftSetAutoAllocation(plan_, 0), "planning");
    CheckFft(Cufft().cufftXtMakePlanMany(
                 plan_, static_cast<int>(lengths.size()), lengths.data(),
                 layout(from_real), strided ? batch : 1, 1,
                 from_real ? real : pair, layout(to_real), strided ? batch : 1,
                 1, to_real ? real : pair, batch, &bytes, pair),
             absl::StrCat("planning for ",
                          ir::TypeText(call.operation.dtype, signal)));
    work_bytes_ =
        ir::RoundUp(static_cast<int64_t>(bytes), codegen::kBufferAlignment);
  }

  const CUcontext context_;
  const Fourier fourier_;
  const int64_t operand_bytes_;
  // Even real numbers must be aligned as complex ones are.
  const bool realigns_;
  cufftHandle plan_ = 0;
  int64_t work_bytes_ = 0;
  mutable std::mutex mutex_;  // The plan holds the stream and the work area.
};

}  // namespace

const LibraryReport& CufftReport() { return Cufft().report; }

std::unique_ptr<const Routine> PrepareFourier(CUcontext context,
                                              const codegen::LibraryCall& call,
                                              absl::Span<const int> alignments,
                                              Stream& current) {
  const Fourier fourier = Fourier::Of(call.operation);
  const ir::Shape signal = fourier.SignalShape(call.arrays[0].shape);
  const auto slow = std::ranges::find_if(fourier.axes, [&](int64_t axis) {
    return HasLargePrimeFactor(signal[axis]);
  });
  const bool waits = slow != fourier.axes.end();
  if (waits && current.CaptureId() != 0) {
    throw DeviceError(absl::StrCat(
        "fft: cuFFT waits for the device to plan a length of ", signal[*slow],
        ", which has a prime factor above 127. Run the same transform once "
        "before the CUDA graph's capture"));
  }
  RequireLibrary(CufftReport());
  std::unique_lock lock(CaptureMutex(), std::defer_lock);
  if (waits) lock.lock();
  return std::make_unique<CufftPlan>(context, call, alignments[0]);
}

}  // namespace tarry::runtime::cuda
