// Functions compiled ahead of time into one file, which runs with no compiler.
//
// A bundle holds machine code, and calling it runs that code. Open only those
// that you would run as programs.

#ifndef TARRY_BUNDLE_H_
#define TARRY_BUNDLE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/device.h"
#include "tarry/export.h"
#include "tarry/paths.h"

namespace tarry {

struct BundleParameter {
  std::string name;
  // Such as "f32[batch, 768]", where a name is one of the variable axes.
  std::string type;
};

// A size that may be `least`, `least + step`, and so on up to `most`.
struct VariableAxis {
  std::string name;
  std::int64_t least = 1;
  std::int64_t most = 1;
  std::int64_t step = 1;
};

// A function to export. What it captures is stored with it.
struct Exported {
  using Results = std::vector<std::pair<std::string, Array>>;
  using Flat = std::function<Results(const std::vector<Array>&)>;

  // `function` takes the list of arguments, and names its results.
  Exported(std::string name, std::vector<BundleParameter> parameters,
           Flat function)
      : name(std::move(name)),
        parameters(std::move(parameters)),
        function(std::move(function)) {}

  // `function` takes an Array for each parameter, and returns any nest.
  template <std::size_t kCount, typename Function>
  Exported(std::string name, const BundleParameter (&parameters)[kCount],
           Function function)
      : name(std::move(name)),
        parameters(parameters, parameters + kCount),
        function(
            flatten(std::move(function), std::make_index_sequence<kCount>())) {}

  std::string name;
  std::vector<BundleParameter> parameters;
  Flat function;

 private:
  template <typename Function, std::size_t... I>
  static Flat flatten(Function function, std::index_sequence<I...>) {
    return [function = std::move(function)](const std::vector<Array>& arrays) {
      const auto nest = function(arrays[I]...);
      Results results;
      detail::for_each_named(nest,
                             [&](const std::string& path, const Array& y) {
                               results.emplace_back(path, y);
                             });
      return results;
    };
  }
};

// Traces, plans and compiles the functions for each target, at every size of
// their variable axes, of which a function may have 2^20 combinations. A
// target is a GPU such as "sm_90", which need not be there; a CPU's instruction
// set such as "x86-64-v3"; or "cpu" for all of those. If it fails, a file that
// was at `path` stays whole.
TARRY_API void export_bundle(const std::string& path,
                             const std::vector<Exported>& functions,
                             const std::vector<std::string>& targets,
                             const std::vector<VariableAxis>& axes = {});

namespace detail {
class OpenBundle;
}  // namespace detail

// One function of a bundle, which it keeps open. Threads may call it at once.
class TARRY_API BundledFunction {
 public:
  const std::string& name() const;
  std::vector<BundleParameter> parameters() const;
  // Each result's path in the nest that the function returned.
  const std::vector<std::string>& results() const;

  // Runs on the arguments' device, and does not wait for a GPU. If no target
  // suits that, it compiles the stored graph.
  std::vector<Array> call(const std::vector<Array>& arguments) const;

  template <typename... Arrays>
  std::vector<Array> operator()(const Arrays&... arguments) const {
    return call({arguments...});
  }

 private:
  friend class Bundle;
  BundledFunction(std::shared_ptr<detail::OpenBundle> bundle, std::size_t index)
      : bundle_(std::move(bundle)), index_(index) {}

  std::shared_ptr<detail::OpenBundle> bundle_;
  std::size_t index_;
};

class TARRY_API Bundle {
 public:
  // Throws IoError if the file is cut off, damaged, or of a later format.
  explicit Bundle(const std::string& path);

  std::vector<std::string> functions() const;
  std::vector<std::string> targets() const;

  // The device that a Scope or TARRY_DEVICE names. Otherwise one that some
  // target suits: a GPU, even with no NVRTC, or the CPU. Otherwise the default.
  Device device() const;

  // With no name, the only function.
  BundledFunction function(const std::string& name = "") const;

 private:
  std::shared_ptr<detail::OpenBundle> bundle_;
};

}  // namespace tarry

#endif  // TARRY_BUNDLE_H_
