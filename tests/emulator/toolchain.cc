#include "tests/emulator/toolchain.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/emulator/builtins_text.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/grid_header_text.h"
#include "tests/emulator/grid_text.h"
#include "tests/emulator/job_text.h"
#include "tests/emulator/main_text.h"
#include "tests/emulator/prelude_text.h"
#include "tests/emulator/tensor_cores_text.h"

namespace tarry::emulator {
namespace {

constexpr char kCompiler[] = "c++";
constexpr char kSanitizers[] =
    "-fsanitize=address,alignment,bounds,signed-integer-overflow,"
    "shift-exponent,return";
// The start of a compiler's or a sanitizer's report says all that is needed.
constexpr size_t kReportBytes = 1500;

// $0 is the exported symbol, $1 the entry's name and $2 the text.
constexpr std::string_view kKernelWrapper = R"(
#define $1 $0_$1
namespace $0_scope {
TARRY_USE_MATH
#line 1 "$1"
$2
}
extern "C" const EmulatedKernel $0 = EmulatedEntry<$0_scope::$1>::kKernel;
#undef $1
)";

void WriteFile(const std::string& path, std::string_view bytes) {
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) {
    throw Fault("cannot write " + path);
  }
}

// Also removes the file.
std::string TakeFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  std::filesystem::remove(path);
  return std::move(bytes).str();
}

}  // namespace

Toolchain& Toolchain::Get() {
  static Toolchain toolchain;
  return toolchain;
}

Toolchain::Toolchain()
    : folder_(std::filesystem::temp_directory_path() /
              "tarry-emulator-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw Fault("cannot make " + folder_);
#ifdef __x86_64__
  const std::string sources = folder_ + "/tests/emulator/runner/";
  std::filesystem::create_directories(sources);
  WriteFile(sources + "builtins.h", kBuiltinsText);
  WriteFile(sources + "grid.cc", kGridText);
  WriteFile(sources + "grid.h", kGridHeaderText);
  WriteFile(sources + "job.h", kJobText);
  WriteFile(sources + "main.cc", kMainText);
  WriteFile(sources + "prelude.h", kPreludeText);
  WriteFile(sources + "tensor_cores.cc", kTensorCoresText);
  // The runner needs the sanitizers' libraries, but not their checks.
  const std::string object = folder_ + "/runner.o";
  const std::string runner = folder_ + "/runner";
  why_unavailable_ = Execute(
      {kCompiler, "-std=c++17", "-O1", "-I", folder_, "-ffp-contract=off", "-c",
       "-include", sources + "grid.cc", "-include", sources + "tensor_cores.cc",
       sources + "main.cc", "-o", object});
  if (!why_unavailable_.empty()) return;
  why_unavailable_ =
      Execute({kCompiler, kSanitizers, "-rdynamic", "-Wl,--no-as-needed",
               object, "-ldl", "-lm", "-o", runner});
  if (why_unavailable_.empty()) why_unavailable_ = Execute({runner});
#else
  why_unavailable_ = "the emulator's fibers need x86-64";
#endif
}

Toolchain::~Toolchain() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::vector<CompiledKernel> Toolchain::Compile(
    const std::vector<codegen::Source>& sources) {
  const std::string library = NewPath(".so");
  std::vector<CompiledKernel> kernels;
  std::string unit;
  std::unique_lock lock(mutex_);
  for (const codegen::Source& source : sources) {
    if (auto known = by_text_.find(source.text); known != by_text_.end()) {
      kernels.push_back(known->second);
    } else {
      kernels.push_back({library, absl::StrCat("emulated_", kernels.size())});
      unit += absl::Substitute(kKernelWrapper, kernels.back().symbol,
                               source.name, source.text);
    }
  }
  lock.unlock();
  if (unit.empty()) return kernels;

  const std::string path = library + ".cc";
  WriteFile(path, "#include \"tests/emulator/runner/prelude.h\"\n" + unit);
  // Calls to the sanitizer compile much more quickly than inline checks.
  const std::string failure =
      Execute({kCompiler,
               "-std=c++20",
               "-O0",
               "-w",
               "-pipe",
               "-fPIC",
               "-shared",
               "-nostdlib",
               "-Wl,-Bsymbolic",
               "-fno-exceptions",
               "-fno-strict-aliasing",
               "-ffp-contract=off",
               "-ftrivial-auto-var-init=pattern",
               kSanitizers,
               "-fno-sanitize-recover=all",
               "-fno-sanitize-address-use-after-scope",
               "--param=asan-instrumentation-with-call-threshold=0",
               "-I",
               folder_,
               path,
               "-o",
               library});
  std::filesystem::remove(path);
  if (!failure.empty()) throw Fault("a kernel does not compile: " + failure);
  lock.lock();
  for (size_t i = 0; i < sources.size(); ++i) {
    by_text_.emplace(sources[i].text, kernels[i]);
  }
  return kernels;
}

std::string Toolchain::RunJob(std::string& image) {
  const std::string path = NewPath(".job");
  WriteFile(path, image);
  std::string failure = Execute({folder_ + "/runner", path});
  image = TakeFile(path);
  return failure;
}

std::string Toolchain::NewPath(const std::string& suffix) {
  return absl::StrCat(folder_, "/", next_name_++, suffix);
}

std::string Toolchain::Execute(const std::vector<std::string>& command) {
  std::vector<char*> argv;
  for (const std::string& word : command) {
    argv.push_back(const_cast<char*>(word.c_str()));
  }
  argv.push_back(nullptr);
  const std::string log = NewPath(".log");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return absl::StrCat("cannot run ", command[0], ": ", std::strerror(error));
  }
  int status = -1;
  waitpid(child, &status, 0);
  const std::string output = TakeFile(log).substr(0, kReportBytes);
  if (status == 0) return "";
  if (WIFSIGNALED(status)) return output + strsignal(WTERMSIG(status));
  return output.empty() ? command[0] + " failed" : output;
}

}  // namespace tarry::emulator
