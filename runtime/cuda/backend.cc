#include "runtime/cuda/backend.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "runtime/cuda/cublas.h"
#include "runtime/cuda/cudnn.h"
#include "runtime/cuda/cufft.h"
#include "runtime/cuda/cusolver.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/graph.h"
#include "runtime/cuda/graph_loops.h"
#include "runtime/cuda/helpers.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/staging.h"
#include "runtime/cuda/stream.h"
#include "runtime/device/backend.h"
#include "runtime/device/device_resources.h"
#include "runtime/device/memory.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

using codegen::LibraryDescriptor;

constexpr int kOldestArchitecture = 70;

// What a copy reaches of the memory's nominal rate.
constexpr double kReachableBandwidth = 0.9;

// A cluster lies in one group of multiprocessors. Only a whole data-centre card
// is sure to have groups of 16, so a smaller one, or a slice of one, is asked.
constexpr int kProcessorsForLargeClusters = 100;

// Before CUDA 12.1, no kernel takes more.
constexpr int kClassicArgumentBytes = 4096;

class CudaBackend final : public Backend {
 public:
  CudaBackend(CUcontext context, int ordinal, Card card, int64_t memory_bytes)
      : context_(context),
        ordinal_(ordinal),
        arch_(card.arch),
        memory_bytes_(memory_bytes),
        staging_(context),
        cublas_(context, card),
        cudnn_(context, card),
        cusolver_(context, *this) {}

  std::unique_ptr<Stream> CreateStream(Device& device) override {
    return std::make_unique<CudaStream>(device, context_, staging_);
  }

  void* Allocate(int64_t bytes) override {
    const ContextScope driver(context_);
    if (bytes > memory_bytes_) return nullptr;
    CUdeviceptr address = 0;
    const CUresult result = driver->cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    Check(result, "allocating memory");
    return std::bit_cast<void*>(address);
  }

  void Free(void* memory, int64_t) noexcept override {
    ReleaseIn(context_, [memory](const Driver& driver) {
      driver.cuMemFree(std::bit_cast<CUdeviceptr>(memory));
    });
  }

  void Trim() override { staging_.Trim(); }

  // With unified addressing, which every 64-bit system has, kernels use the
  // host's own pointer.
  void* AllocateShared(int64_t bytes) override {
    void* memory = nullptr;
    Check(ContextScope(context_)->cuMemHostAlloc(&memory, bytes,
                                                 CU_MEMHOSTALLOC_DEVICEMAP),
          "allocating pinned host memory");
    return memory;
  }

  // Kernels also reach pinned host memory and managed memory. The type of any
  // address that CUDA does not know stays 0.
  bool Reaches(const void* address) override {
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = -1;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void* answers[] = {&type, &managed, &ordinal};
    Check(ContextScope(context_)->cuPointerGetAttributes(
              std::size(asked), asked, answers,
              std::bit_cast<CUdeviceptr>(address)),
          "asking where memory lies");
    return managed != 0 || type == CU_MEMORYTYPE_HOST ||
           (type == CU_MEMORYTYPE_DEVICE && ordinal == ordinal_);
  }

  void SynchronizeAll() override {
    const std::lock_guard lock(CaptureMutex());
    Check(ContextScope(context_)->cuCtxSynchronize(), "waiting for the GPU");
  }

  void RunMemoryCallback(absl::FunctionRef<void()> code) override {
    std::optional<ContextScope> scope;
    try {
      scope.emplace(context_);
    } catch (const Error&) {
      // CUDA is gone, and so is any capture.
    }
    code();
  }

  std::string CompilerIdentity() override {
    std::call_once(identified_, [this] { identity_ = NvrtcIdentity(arch_); });
    return identity_;
  }

  std::string Compile(const codegen::Source& source) override {
    return CompileUnlessProvided(source, arch_);
  }

  std::shared_ptr<const Kernel> Load(const std::string& name,
                                     std::string_view code) override {
    return ReleasedOutsideCaptures(
        std::make_unique<CudaKernel>(context_, name, code));
  }

  bool records() const override {
    return DriverVersion() >= kOldestVersionForGraphs;
  }

  std::unique_ptr<Recording> Record(absl::Span<const LoadedStep> steps,
                                    const uint64_t* words,
                                    absl::Span<const Predecessors> order,
                                    Stream& scratch) override {
    return BuildGraph(context_, steps, words, order,
                      static_cast<CudaStream&>(scratch));
  }

  bool records_scripts() const override {
    return DriverVersion() >= kOldestVersionForLoops;
  }

  std::unique_ptr<Recording> RecordScript(const Script& script, Stream& stream,
                                          Stream& scratch) override {
    std::call_once(stepper_loaded_, [this] {
      const codegen::Source source = StepperSource();
      stepper_ =
          std::make_unique<CudaKernel>(context_, source.name, Compile(source));
    });
    return BuildGraph(context_, script, *stepper_,
                      static_cast<CudaStream&>(stream),
                      static_cast<CudaStream&>(scratch));
  }

  void LoadLibraryFor(ir::Op op) override {
    const LibraryDescriptor& descriptor = codegen::DescriptorOf(op);
    if (descriptor.provider == LibraryDescriptor::kBlas) return cublas_.Load();
    if (descriptor.provider == LibraryDescriptor::kLapack)
      return cusolver_.Load();
    if (descriptor.provider == LibraryDescriptor::kFft)
      return RequireLibrary(CufftReport());
    try {
      cudnn_.Load();
    } catch (const DeviceError&) {
      if (!descriptor.has_composition) throw;
    }
  }

  std::shared_ptr<const Routine> Prepare(
      const codegen::LibraryCall& call,
      absl::Span<const int> alignments) override {
    switch (codegen::DescriptorOf(call.operation.op).provider) {
      case LibraryDescriptor::kBlas:
        return cublas_.Prepare(call, alignments);
      case LibraryDescriptor::kLapack:
        return cusolver_.Prepare(call);
      case LibraryDescriptor::kFft:
        return ReleasedOutsideCaptures(PrepareFourier(
            context_, call, alignments, CurrentStream(device())));
      default:
        return cudnn_.Prepare(call, alignments);
    }
  }

 private:
  Device& device() const { return GetDevice(ordinal_, Needs::kDriver); }

  // For what waits for the device as it is destroyed. A cache may drop it at
  // any time, and on a thread that compiles for one that is capturing.
  template <typename T>
  std::shared_ptr<T> ReleasedOutsideCaptures(std::unique_ptr<T> owned) const {
    Releases& releases = device().resources().releases;
    return {owned.release(), [&releases](T* unused) {
              releases.Soon([unused] { delete unused; });
            }};
  }

  std::once_flag identified_;
  std::string identity_;
  std::once_flag stepper_loaded_;
  std::unique_ptr<const CudaKernel> stepper_;
  const CUcontext context_;
  const int ordinal_;
  const int arch_;
  const int64_t memory_bytes_;
  Staging staging_;
  Cublas cublas_;
  Cudnn cudnn_;
  Cusolver cusolver_;
};

// 0 if the driver does not have it.
int Attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  const CUresult result =
      GetDriver().cuDeviceGetAttribute(&value, attribute, device);
  return result == CUDA_SUCCESS ? value : 0;
}

codegen::Target DescribeTarget(CUdevice device, int arch, int cuda_version) {
  codegen::Target target = codegen::CudaTarget(arch);
  const int processors =
      std::max(Attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 1);
  target.instructions_per_second *= 1.0 * processors / target.processors;
  target.half_flops *= 1.0 * processors / target.processors;
  target.processors = processors;
  if (const int bytes = Attribute(
          device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) {
    target.most_shared_bytes = bytes;
  }
  if (const int bytes = Attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)) {
    target.cache_bytes = bytes;
  }
  // Two transfers in each cycle of a clock that is given in kHz.
  const double nominal =
      2e3 * Attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
      Attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  if (nominal > 0) target.bytes_per_second = kReachableBandwidth * nominal;
  if (Attribute(device, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) {
    target.max_cluster = 1;
  }
  if (cuda_version < 12010) {
    target.max_argument_bytes = kClassicArgumentBytes;
  }
  return target;
}

struct Gpu {
  std::unique_ptr<Device> device;
  std::string compiler_problem;
};

Gpu CreateDevice(int ordinal) {
  const Driver& driver = GetDriver();
  const int count = CountDevices();
  if (ordinal >= count) {
    throw DeviceError(absl::StrCat("the driver shows ", count,
                                   count == 1 ? " GPU" : " GPUs",
                                   ", and they are numbered from 0"));
  }
  constexpr std::string_view kDoing = "opening the device";
  CUdevice device = 0;
  Check(driver.cuDeviceGet(&device, ordinal), kDoing);
  char card[256] = {};
  Check(driver.cuDeviceGetName(card, sizeof card - 1, device), kDoing);
  size_t memory_bytes = 0;
  Check(driver.cuDeviceTotalMem(&memory_bytes, device), kDoing);
  const int card_arch =
      10 * Attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
      Attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (card_arch < kOldestArchitecture) {
    throw DeviceError(absl::StrCat(card, " is sm_", card_arch,
                                   ", but Tarry needs sm_", kOldestArchitecture,
                                   " or later"));
  }
  Gpu gpu;
  int arch = card_arch;
  int cuda_version = DriverVersion();
  try {
    arch = ChooseArchitecture(card_arch);
    cuda_version = std::min(cuda_version, NvrtcVersion(arch));
  } catch (const DeviceError& error) {
    gpu.compiler_problem = error.what();
  }
  const codegen::Target target = DescribeTarget(device, arch, cuda_version);

  const auto open = [=](codegen::Target& opened) {
    // The one that the CUDA runtime and other libraries use. It is kept until
    // the process ends, with whatever flags the host program gave it.
    CUcontext context = nullptr;
    Check(GetDriver().cuDevicePrimaryCtxRetain(&context, device), kDoing);
    if (opened.max_cluster > 1 &&
        opened.processors < kProcessorsForLargeClusters) {
      opened.max_cluster =
          std::min(opened.max_cluster, LargestCluster(context));
    }
    const bool mps = Attribute(device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0;
    // MPS may give a process only some of the multiprocessors.
    opened.cooperates =
        !mps && Attribute(device, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0;
    return std::make_unique<CudaBackend>(context, ordinal, Card{card_arch, mps},
                                         memory_bytes);
  };
  gpu.device = std::make_unique<Device>(
      absl::StrCat("cuda:", ordinal),
      absl::StrCat(card, ", sm_", card_arch, ", ", target.processors,
                   " multiprocessors, ", BytesText(memory_bytes)),
      memory_bytes, target, open);
  return gpu;
}

}  // namespace

int CountDevices() {
  try {
    int count = 0;
    Check(GetDriver().cuDeviceGetCount(&count), "counting the devices");
    return count;
  } catch (const DeviceError&) {
    return 0;
  }
}

bool MachineHasGpu() {
  if (CountDevices() > 0) return true;
  // A driver that is too old, broken or out of reach shows none.
  return !IsDriverEmpty() &&
         (DriverReport().found || access("/dev/nvidiactl", F_OK) == 0);
}

Device& GetDevice(int ordinal, Needs needs) {
  struct Registry {
    std::mutex mutex;
    std::map<int, Gpu> devices;
  };
  static auto* const registry = new Registry;
  try {
    GetDriver();  // Turns a forked child away before it meets the lock.
    std::lock_guard lock(registry->mutex);
    Gpu& gpu = registry->devices[ordinal];
    if (gpu.device == nullptr) gpu = CreateDevice(ordinal);
    if (needs == Needs::kCompiler && !gpu.compiler_problem.empty())
      throw DeviceError(gpu.compiler_problem);
    return *gpu.device;
  } catch (const Error& error) {
    throw DeviceError(
        absl::StrCat("cannot use cuda:", ordinal, ": ", error.what()));
  }
}

}  // namespace tarry::runtime::cuda
