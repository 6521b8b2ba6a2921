#include "runtime/cuda/driver.h"

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "runtime/os/environment.h"
#include "runtime/os/fork.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

constexpr int kOldestVersion = 12000;

struct Library {
  LibraryReport report;
  int version = 0;
  Driver driver;
};

std::string VersionText(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

void Bind(const SharedLibrary& file, Library& library, LibraryReport& report) {
  PFN_cuDriverGetVersion_v2020 get_version = nullptr;
  file.Bind("cuDriverGetVersion", get_version);
  int version = 0;
  if (get_version(&version) != CUDA_SUCCESS) {
    throw DeviceError("is a stub for linking, and not a driver");
  }
  if (version < kOldestVersion) {
    throw DeviceError(absl::StrCat("supports CUDA ", VersionText(version),
                                   ", and Tarry needs ",
                                   VersionText(kOldestVersion), " or later"));
  }
  PFN_cuGetProcAddress_v12000 get_address = nullptr;
  file.Bind("cuGetProcAddress_v2", get_address);
  const auto find = [&](const char* name, int signature) {
    void* address = nullptr;
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SUCCESS;
    if (get_address(name, &address, signature,
                    CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                    &status) != CUDA_SUCCESS ||
        address == nullptr) {
      throw DeviceError(absl::StrCat("lacks ", name));
    }
    return address;
  };
#define TARRY_BIND(name, signature) \
  library.driver.name =             \
      reinterpret_cast<PFN_##name##_v##signature>(find(#name, signature));
  TARRY_CUDA_FUNCTIONS(TARRY_BIND)
  if (version >= kOldestVersionForGraphs) {
    TARRY_CUDA_GRAPH_FUNCTIONS(TARRY_BIND)
  }
  if (version >= kOldestVersionForLoops) {
    TARRY_CUDA_LOOP_FUNCTIONS(TARRY_BIND)
  }
#undef TARRY_BIND
  library.version = version;
  report.version = VersionText(version);
  report.path = file.PathOf("cuDriverGetVersion");
}

const Library& GetLibrary() {
  static const Library* const loaded = [] {
    auto library = std::make_unique<Library>();
    library->report = LoadLibrary(
        {.name = "CUDA driver",
         .purpose = "runs kernels on NVIDIA GPUs",
         .remedy = "With an NVIDIA GPU, install driver 525 or later; in a "
                   "container, also pass the GPU in.",
         .files = {"libcuda.so.1"},
         .probe = "cuDriverGetVersion",
         .folders = {"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib",
                     "/run/opengl-driver/lib"}},
        [&](const SharedLibrary& file, LibraryReport& report) {
          Bind(file, *library, report);
        });
    return library.release();
  }();
  return *loaded;
}

std::string Describe(CUresult result) {
  const Driver& driver = GetLibrary().driver;
  const char* name = nullptr;
  const char* text = nullptr;
  if (driver.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      driver.cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    return absl::StrCat("error ", static_cast<int>(result));
  }
  return absl::StrCat(text, " (", name, ")");
}

bool IsSticky(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return true;
    default:
      return false;
  }
}

[[noreturn]] void ThrowStartError(CUresult result) {
  const char* advice = "Check that nvidia-smi works.";
  if (result == CUDA_ERROR_NO_DEVICE) {
    advice = "Check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists a GPU.";
  } else if (result == CUDA_ERROR_NOT_INITIALIZED) {
    advice =
        "CUDA does not work after a fork from a process that has used it; fork "
        "first, or start workers with spawn or exec.";
  }
  throw DeviceError(absl::StrCat(
      "the CUDA driver did not start: ", Describe(result), ". ", advice));
}

}  // namespace

const LibraryReport& DriverReport() { return GetLibrary().report; }

int DriverVersion() { return GetLibrary().version; }

const Driver& GetDriver() {
  const Library& library = GetLibrary();
  if (!library.report.found) RequireLibrary(library.report);
  static const int generation = ForkGeneration();
  static const CUresult started = library.driver.cuInit(0);
  if (started != CUDA_SUCCESS) ThrowStartError(started);
  if (generation != ForkGeneration()) {
    throw DeviceError(
        "CUDA cannot be used after a fork from a process that has used it; "
        "fork before the first use of the GPU, or start workers with spawn or "
        "exec");
  }
  return library.driver;
}

bool IsDriverEmpty() {
  const Library& library = GetLibrary();
  if (!library.report.found) return false;
  const CUresult result = library.driver.cuInit(0);
  return result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
}

LibraryQuery ToolkitQuery(std::string_view stem, std::string_view wheel,
                          int lag) {
  const bool runs_13 = DriverVersion() == 0 || DriverVersion() >= 13000;
  const std::string package = absl::StrReplaceAll(wheel, {{"_", "-"}});
  LibraryQuery query;
  if (runs_13) query.files.push_back(absl::StrCat(stem, ".so.", 13 - lag));
  query.files.push_back(absl::StrCat(stem, ".so.", 12 - lag));
  query.remedy = absl::StrCat(
      "Install the CUDA ", runs_13 ? "12 or 13" : "12",
      " toolkit or run 'pip install nvidia-", package, runs_13 ? "" : "-cu12",
      "', or add the library's folder to TARRY_LIBRARY_PATH.");
  AddToolkitFolders(query, wheel);
  return query;
}

void ThrowDriverError(CUresult result, std::string_view doing) {
  std::string message =
      absl::StrCat("CUDA failed while ", doing, ": ", Describe(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemoryError(message);
  if (IsSticky(result)) {
    absl::StrAppend(&message,
                    ". The fault may lie in earlier work, and the GPU cannot "
                    "be used again until the process is restarted");
  }
  throw DeviceError(message);
}

ContextScope::ContextScope(CUcontext context, Calls calls)
    : driver_(GetDriver()) {
  CUcontext current = nullptr;
  Check(driver_.cuCtxGetCurrent(&current), "reading the current context");
  if (current != context) {
    Check(driver_.cuCtxPushCurrent(context), "entering the device's context");
    pushed_ = true;
  }
  relaxed_ = calls == Calls::kAny && driver_.cuThreadExchangeStreamCaptureMode(
                                         &outer_mode_) == CUDA_SUCCESS;
}

ContextScope::~ContextScope() {
  if (relaxed_) driver_.cuThreadExchangeStreamCaptureMode(&outer_mode_);
  CUcontext popped = nullptr;
  if (pushed_) driver_.cuCtxPopCurrent(&popped);
}

void ReleaseIn(CUcontext context,
               absl::FunctionRef<void(const Driver&)> release) noexcept {
  try {
    const ContextScope scope(context);
    release(GetDriver());
  } catch (const Error&) {
    return;
  }
}

}  // namespace tarry::runtime::cuda
