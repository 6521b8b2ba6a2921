#include "runtime/cpu/compiler.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "codegen/cpu/options.h"
#include "runtime/os/environment.h"
#include "runtime/os/file.h"
#include "runtime/os/host.h"
#include "runtime/os/process.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cpu {
namespace {

// Enough for the first error, which is the one that matters.
constexpr size_t kMostLogBytes = 4000;

struct Compiler {
  LibraryReport report = {.name = "C++ compiler",
                          .purpose = "compiles CPU kernels"};
  std::vector<std::string> command;
  bool demanded = false;  // By TARRY_CXX.
};

// A program, perhaps followed by words as in "ccache g++". Empty if not found.
std::vector<std::string> ParseCommand(const std::string& text) {
  if (std::string path = FindProgram(text); !path.empty()) return {path};
  std::vector<std::string> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  if (words.empty()) return words;
  words[0] = FindProgram(words[0]);
  if (words[0].empty()) words.clear();
  return words;
}

Compiler FindCompiler() {
  Compiler compiler;
  LibraryReport& report = compiler.report;
  const auto attempt = [&](const std::string& text, const std::string& place) {
    report.searched.push_back(place);
    compiler.command = ParseCommand(text);
    return !compiler.command.empty();
  };
  const std::string demand = GetVariable("TARRY_CXX");
  compiler.demanded = !demand.empty();
  report.found =
      attempt(demand, "TARRY_CXX") ||
      (!compiler.demanded &&
       (attempt(GetVariable("CXX"), "CXX") || attempt("c++", "c++ on PATH") ||
        attempt("g++", "g++ on PATH") ||
        attempt("clang++", "clang++ on PATH")));
  if (report.found) {
    report.path = absl::StrJoin(compiler.command, " ");
  } else if (compiler.demanded) {
    report.problem =
        absl::StrCat("TARRY_CXX is '", demand, "', which is not a program");
    report.remedy = "Set TARRY_CXX to g++ or clang++, or unset it.";
  } else {
    report.problem =
        "none was found, so the CPU uses the slow reference evaluator";
    report.remedy = "Install g++ or clang++, or set TARRY_CXX to its path.";
  }
  return compiler;
}

const Compiler& GetCompiler() {
  static const Compiler* const compiler = new Compiler(FindCompiler());
  return *compiler;
}

ProcessResult RunCompiler(const std::vector<std::string>& arguments,
                          const ScratchFolder& folder) {
  RequireLibrary(GetCompiler().report);
  std::vector<std::string> command = GetCompiler().command;
  command.insert(command.end(), arguments.begin(), arguments.end());
  return RunProcess(command, folder);
}

const std::string& VersionText() {
  static const std::string* const text =
      new std::string(RunCompiler({"--version"}, ScratchFolder()).output);
  return *text;
}

// The loader takes a path that it has seen for the library that it loaded then,
// so every path is made different.
void* OpenLibrary(std::string_view library) {
  static std::atomic<uint64_t> serials = 0;
  const uint64_t serial = ++serials;
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;
  std::string problem;
  try {
    const ScratchFolder folder;
    const std::string path =
        folder.Write(absl::StrCat("kernel", serial, ".so"), library);
    if (void* handle = dlopen(path.c_str(), kFlags)) return handle;
    problem = dlerror();
  } catch (const IoError& error) {
    problem = error.what();
  }
  // For a temporary folder that is full, or mounted noexec.
  const File file(memfd_create("tarry-kernel", MFD_CLOEXEC));
  if (file.WriteAll(library)) {
    std::string path = "/proc/self/fd/";
    for (uint64_t bits = serial; bits != 0; bits /= 2) {
      path += bits % 2 == 0 ? "./" : ".//";
    }
    absl::StrAppend(&path, file.descriptor());
    if (void* handle = dlopen(path.c_str(), kFlags)) return handle;
  }
  throw DeviceError(absl::StrCat("cannot load a CPU kernel: ", problem));
}

}  // namespace

bool HasCompiler() {
  return GetCompiler().report.found || GetCompiler().demanded;
}

LibraryReport CompilerReport() {
  LibraryReport report = GetCompiler().report;
  if (!report.found) return report;
  try {
    report.version = VersionText().substr(0, VersionText().find('\n'));
    LoadedKernel("probe",
                 CompileToLibrary({"probe", "extern \"C\" void probe() {}\n"}));
  } catch (const Error& error) {
    report.found = false;
    report.problem = error.what();
    report.remedy = "Set TARRY_CXX to a working g++ or clang++.";
  }
  return report;
}

std::string CompilerIdentity() {
  static const std::string* const identity = [] {
    RequireLibrary(GetCompiler().report);
    std::string text = ProcessorFeatures();
    for (const std::string& word : GetCompiler().command) {
      absl::StrAppend(&text, "\n", word, " ", FileIdentity(FindProgram(word)));
    }
    // The options for either family, to save asking which this one is.
    for (const char* family : {"g++ Free Software Foundation", "clang"}) {
      absl::StrAppend(
          &text, "\n",
          absl::StrJoin(codegen::cpu::CompilerOptions(family), " "));
    }
    return new std::string(text);
  }();
  return *identity;
}

std::string CompileToLibrary(const codegen::Source& source,
                             std::string_view instructions) {
  const ScratchFolder folder;
  const std::string output = folder.path() + "/kernel.so";
  std::vector<std::string> arguments = {folder.Write("kernel.cc", source.text),
                                        "-o", output};
  for (std::string& option :
       codegen::cpu::CompilerOptions(VersionText(), instructions)) {
    arguments.push_back(std::move(option));
  }
  const ProcessResult result = RunCompiler(arguments, folder);
  std::optional<std::string> library = ReadFile(output);
  if (result.succeeded && library) return *std::move(library);
  const std::string_view log = absl::StripAsciiWhitespace(result.output);
  throw DeviceError(absl::StrCat(
      "the C++ compiler ", GetCompiler().report.path, " failed on kernel ",
      source.name,
      " (TARRY_CXX chooses another, and TARRY_CPU=reference needs none)",
      log.empty() ? "" : ":\n", log.substr(0, kMostLogBytes)));
}

LoadedKernel::LoadedKernel(const std::string& name, std::string_view library)
    : handle_(OpenLibrary(library)),
      function_(
          reinterpret_cast<decltype(function_)>(dlsym(handle_, name.c_str()))) {
  if (function_ == nullptr) {
    dlclose(handle_);
    throw DeviceError(absl::StrCat("a CPU kernel lacks its function ", name));
  }
}

LoadedKernel::~LoadedKernel() { dlclose(handle_); }

}  // namespace tarry::runtime::cpu
