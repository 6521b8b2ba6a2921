#include "tests/codegen/cpu/library.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/cpu/options.h"

namespace tarry::codegen::cpu {
namespace {

std::string RunCompiler(std::string_view arguments) {
  const std::string command =
      absl::StrCat("${TARRY_CXX:-c++} ", std::string(arguments), " 2>&1");
  FILE* const pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot start the compiler");
  std::string output;
  for (int c = fgetc(pipe); c != EOF; c = fgetc(pipe)) {
    output += static_cast<char>(c);
  }
  if (pclose(pipe) != 0) throw std::runtime_error(output);
  return output;
}

const std::string& Version() {
  static const auto* const version = new std::string(RunCompiler("--version"));
  return *version;
}

}  // namespace

Library::Library(std::string_view text, std::string_view more_options) {
  static int count = 0;
  const std::string stem =
      absl::StrCat(testing::TempDir(), "kernel", getpid(), "_", count++);
  const std::string source = stem + ".cc";
  const std::string object = stem + ".so";
  std::ofstream(source) << text;
  messages_ = RunCompiler(absl::StrCat(
      absl::StrJoin(CompilerOptions(Version()), " "), " ",
      std::string(more_options), " '", source, "' -o '", object, "'"));
  void* const handle = dlopen(object.c_str(), RTLD_NOW);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  handle_.reset(handle, dlclose);
  std::remove(source.c_str());
  std::remove(object.c_str());
}

bool Library::CompilerIsClang() {
  return Version().find("clang") != std::string::npos;
}

void* Library::Symbol(const std::string& name) const {
  void* const symbol = dlsym(handle_.get(), name.c_str());
  if (symbol == nullptr) throw std::runtime_error("no symbol " + name);
  return symbol;
}

}  // namespace tarry::codegen::cpu
