#include "runtime/cuda/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "runtime/cuda/driver.h"
#include "runtime/os/file.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

#define TARRY_NVRTC_FUNCTIONS(X) \
  X(nvrtcCompileProgram)         \
  X(nvrtcCreateProgram)          \
  X(nvrtcDestroyProgram)         \
  X(nvrtcGetCUBIN)               \
  X(nvrtcGetCUBINSize)           \
  X(nvrtcGetErrorString)         \
  X(nvrtcGetNumSupportedArchs)   \
  X(nvrtcGetProgramLog)          \
  X(nvrtcGetProgramLogSize)      \
  X(nvrtcGetSupportedArchs)      \
  X(nvrtcVersion)

struct Nvrtc {
#define TARRY_DECLARE(name) decltype(&::name) name = nullptr;
  TARRY_NVRTC_FUNCTIONS(TARRY_DECLARE)
#undef TARRY_DECLARE
  LibraryReport report;
  int version = 0;
  std::vector<int> architectures;  // Ascending.

  void Check(nvrtcResult result) const {
    if (result == NVRTC_SUCCESS) return;
    const std::string message =
        absl::StrCat("NVRTC failed: ", nvrtcGetErrorString(result));
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) throw OutOfMemoryError(message);
    throw DeviceError(message);
  }
};

void Bind(const SharedLibrary& file, Nvrtc& nvrtc, LibraryReport& report) {
#define TARRY_BIND(name) file.Bind(#name, nvrtc.name);
  TARRY_NVRTC_FUNCTIONS(TARRY_BIND)
#undef TARRY_BIND
  int major = 0;
  int minor = 0;
  nvrtc.Check(nvrtc.nvrtcVersion(&major, &minor));
  if (major < 12 || (DriverVersion() != 0 && major > DriverVersion() / 1000)) {
    throw DeviceError(absl::StrCat("has version ", major, ".", minor,
                                   ", which does not suit the driver"));
  }
  int count = 0;
  nvrtc.Check(nvrtc.nvrtcGetNumSupportedArchs(&count));
  nvrtc.architectures.resize(count);
  nvrtc.Check(nvrtc.nvrtcGetSupportedArchs(nvrtc.architectures.data()));
  std::sort(nvrtc.architectures.begin(), nvrtc.architectures.end());
  nvrtc.version = 1000 * major + 10 * minor;
  report.version = absl::StrCat(major, ".", minor);
  report.path = file.PathOf("nvrtcVersion");

  // NVRTC opens this by its bare name, which fails outside the loader's path
  // unless it is loaded already.
  const std::string builtins =
      absl::StrCat(report.path.substr(0, report.path.rfind('/') + 1),
                   "libnvrtc-builtins.so.", report.version);
  dlopen(builtins.c_str(), RTLD_LAZY | RTLD_LOCAL);
}

// The newest architecture that it knows whose code runs on sm_`arch`, or 0.
int BestArchitecture(const Nvrtc& nvrtc, int arch) {
  int chosen = 0;
  for (const int known : nvrtc.architectures) {
    if (known / 10 == arch / 10 && known <= arch) chosen = known;
  }
  return chosen;
}

constexpr int kAnyArchitecture = 0;

std::unique_ptr<Nvrtc> Search(int arch) {
  LibraryQuery query = ToolkitQuery("libnvrtc", "cuda_nvrtc");
  query.name = "NVRTC";
  query.purpose = "compiles GPU kernels";
  query.probe = "nvrtcVersion";
  if (arch != kAnyArchitecture) {
    absl::StrAppend(&query.remedy, " It must know sm_", arch,
                    "; version 13 needs sm_75 or later.");
  }
  auto nvrtc = std::make_unique<Nvrtc>();
  nvrtc->report =
      LoadLibrary(query, [&](const SharedLibrary& file, LibraryReport& report) {
        Bind(file, *nvrtc, report);
        if (arch != kAnyArchitecture && BestArchitecture(*nvrtc, arch) == 0) {
          throw DeviceError(absl::StrCat(
              "is NVRTC ", report.version, ", which knows only sm_",
              absl::StrJoin(nvrtc->architectures, ", sm_")));
        }
      });
  return nvrtc;
}

const Nvrtc& FirstFound() {
  static const Nvrtc* const first = Search(kAnyArchitecture).release();
  return *first;
}

// The first that can compile for sm_`arch`. Cards may need different ones.
const Nvrtc& NvrtcFor(int arch) {
  const Nvrtc& first = FirstFound();
  RequireLibrary(first.report);
  if (BestArchitecture(first, arch) != 0) return first;
  static auto* const mutex = new std::mutex;
  static auto* const others = new std::map<int, std::unique_ptr<Nvrtc>>;
  const std::lock_guard lock(*mutex);
  std::unique_ptr<Nvrtc>& other = (*others)[arch];
  if (other == nullptr) other = Search(arch);
  RequireLibrary(other->report);
  return *other;
}

std::vector<std::string> Options(const Nvrtc& nvrtc, int arch) {
  // Contraction is the code generator's decision. Only sm_90a has wgmma.
  std::vector<std::string> options = {
      absl::StrCat("-arch=sm_", BestArchitecture(nvrtc, arch),
                   arch == 90 ? "a" : ""),
      "--fmad=false", "--std=c++17"};
  // Leaves out declarations that kernels do not use, and a fifth of the time.
  if (nvrtc.version >= 12040) options.emplace_back("--minimal");
  // NVRTC's own cache would start the driver, which a later fork cannot undo.
  if (nvrtc.version >= 12090) options.emplace_back("--no-cache");
  return options;
}

}  // namespace

const LibraryReport& NvrtcReport() { return FirstFound().report; }

int NvrtcVersion(int arch) { return NvrtcFor(arch).version; }

int ChooseArchitecture(int arch) {
  return BestArchitecture(NvrtcFor(arch), arch);
}

std::string NvrtcIdentity(int arch) {
  const Nvrtc& nvrtc = NvrtcFor(arch);
  return absl::StrCat(FileIdentity(nvrtc.report.path), " ", nvrtc.version, " ",
                      absl::StrJoin(Options(nvrtc, arch), " "));
}

std::string CompileToCubin(const codegen::Source& source, int arch,
                           std::string* log) {
  const Nvrtc& nvrtc = NvrtcFor(arch);
  std::vector<std::string> options = Options(nvrtc, arch);
  if (log != nullptr) options.emplace_back("--ptxas-options=-v");
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  nvrtc.Check(nvrtc.nvrtcCreateProgram(&program, source.text.c_str(),
                                       (source.name + ".cu").c_str(), 0,
                                       nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram)>
      owner(&program, nvrtc.nvrtcDestroyProgram);
  const nvrtcResult result = nvrtc.nvrtcCompileProgram(
      program, static_cast<int>(pointers.size()), pointers.data());

  size_t size = 0;
  nvrtc.Check(nvrtc.nvrtcGetProgramLogSize(program, &size));
  std::string messages(size, '\0');
  nvrtc.Check(nvrtc.nvrtcGetProgramLog(program, messages.data()));
  messages.erase(messages.find_last_not_of('\0') + 1);
  if (log != nullptr) *log = messages;
  if (result == NVRTC_ERROR_COMPILATION) {
    throw InternalError(
        absl::StrCat("NVRTC rejected kernel ", source.name, ":\n", messages));
  }
  if (result != NVRTC_SUCCESS) {
    throw DeviceError(absl::StrCat(nvrtc.report.path, " failed with ",
                                   nvrtc.nvrtcGetErrorString(result), ": ",
                                   messages));
  }
  nvrtc.Check(nvrtc.nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  nvrtc.Check(nvrtc.nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

}  // namespace tarry::runtime::cuda
