#include <filesystem>
#include <iostream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "frontend/cli/commands.h"
#include "frontend/ops/check.h"
#include "runtime/lazy/evaluate.h"
#include "tarry/io.h"

namespace tarry::cli {
namespace {

using frontend::Result;

void Save(const std::vector<Result>& results,
          const std::filesystem::path& folder) {
  std::map<std::string, const Array*> files;
  for (const auto& [name, array] : results) {
    const Array* first = files.emplace(name, &array).first->second;
    if (&frontend::NodeOf(*first) != &frontend::NodeOf(array)) {
      throw ValueError(absl::StrCat("two results would be saved as ", name,
                                    ".npy; give each a name"));
    }
  }
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw IoError(absl::StrCat("cannot create the folder '", folder.string(),
                               "': ", error.message()));
  }
  for (const auto& [name, array] : files)
    save(folder / (name + ".npy"), *array);
}

std::vector<Result> RunProgram(const Options& options) {
  const frontend::Program program = ReadProgram(options);
  const Scope scope{ChosenDevice(options), options.math};
  frontend::Inputs inputs(options.inputs, frontend::Inputs::kData);
  std::vector<Result> results = program.Build(inputs);
  // Letting go of the inputs frees their buffers for the results.
  inputs.arrays().clear();
  runtime::Wait(NodesOf(results));
  return results;
}

// All else happens on the CPU, which can do without a compiler.
std::vector<Result> RunBundle(const Options& options) {
  const Bundle bundle(options.programs[0].text);
  const BundledFunction function = bundle.function(
      options.function.value_or(bundle.functions().size() == 1 ? "" : "main"));
  const Device device =
      options.device ? Device(*options.device) : bundle.device();
  frontend::Inputs inputs(options.inputs, frontend::Inputs::kData);
  std::vector<Array> arguments;
  for (const auto& [name, type] : function.parameters()) {
    if (!inputs.IsGiven(name))
      throw ValueError(
          absl::StrCat("the bundle needs the input '", name, "', ", type));
    const Scope scope{"cpu"};
    arguments.push_back(inputs.Get(name, std::nullopt, {}).to(device));
  }
  for (const auto& [name, input] : options.inputs) {
    if (!inputs.arrays().contains(name))
      throw ValueError(absl::StrCat("the bundle has no input '", name, "'"));
  }
  const Scope scope{device};
  std::vector<Result> results;
  for (const Array& y : function.call(arguments)) {
    const std::string& path = function.results()[results.size()];
    // It may become a file's name.
    const bool plain = !path.empty() && !absl::ascii_isdigit(path[0]) &&
                       !absl::StrContains(path, '/');
    results.push_back(
        {plain ? path : absl::StrCat("out", results.size()), y.to("cpu")});
  }
  return results;
}

}  // namespace

Device ChosenDevice(const Options& options) {
  return options.device ? Device(*options.device) : default_device();
}

frontend::Program ReadProgram(const Options& options) {
  frontend::Program program = options.programs[0].Read();
  for (const auto& [name, input] : options.inputs) {
    if (!program.Mentions(name)) {
      throw ValueError(absl::StrCat(
          "the input '", name, "' was given, but the program never uses it"));
    }
  }
  return program;
}

std::vector<runtime::Node*> NodesOf(const std::vector<Result>& results) {
  std::vector<runtime::Node*> nodes;
  for (const Result& result : results) {
    nodes.push_back(&frontend::NodeOf(result.array));
  }
  return nodes;
}

int Run(const Options& options) {
  const std::vector<Result> results =
      options.programs[0].IsBundle() ? RunBundle(options) : RunProgram(options);
  if (options.out) {
    Save(results, *options.out);
    return 0;
  }
  for (const auto& [name, array] : results) {
    std::cout << name << ": " << frontend::TypeText(array)
              << (array.ndim() == 0 ? " = " : " =\n") << array << "\n";
  }
  return 0;
}

}  // namespace tarry::cli
