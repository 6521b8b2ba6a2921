#include <algorithm>
#include <map>

#include "absl/strings/str_split.h"
#include "frontend/bundle/signature.h"
#include "frontend/cli/commands.h"
#include "frontend/ops/check.h"
#include "tarry/grad.h"

namespace tarry::cli {
namespace {

using frontend::Inputs;
using Arrays = std::vector<Array>;

// A program as a function of the inputs that are not files.
class Function {
 public:
  explicit Function(const Options& options)
      : program_(ReadProgram(options)), given_(options.inputs) {
    Inputs files(given_, Inputs::kData);
    for (const auto& [name, text] : given_) {
      if (frontend::NamesType(text)) {
        parameters_.push_back({name, text});
      } else {
        constants_[name] = files.Get(name, std::nullopt, {});
      }
    }
    // The others are those that the program declares.
    const frontend::bundle::Signature signature(parameters_, options.axes);
    Arrays arguments;
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const ir::Operation type = signature.TypeIn(0, i);
      arguments.push_back(frontend::Wrap(runtime::MakePlaceholder(
          type.dtype, type.shape, frontend::CurrentDevice())));
    }
    Inputs inputs = InputsOf(arguments);
    program_.Build(inputs);
    for (const auto& [name, x] : inputs.arrays()) {
      if (!given_.contains(name))
        parameters_.push_back({name, frontend::TypeText(x)});
    }
  }

  const std::vector<BundleParameter>& parameters() const { return parameters_; }

  Exported::Results operator()(const Arrays& arguments) const {
    Inputs inputs = InputsOf(arguments);
    Exported::Results results;
    for (const auto& [name, y] : program_.Build(inputs))
      results.emplace_back(name, y);
    return results;
  }

 private:
  Inputs InputsOf(const Arrays& arguments) const {
    Inputs inputs(given_, Inputs::kPlaceholders);
    inputs.arrays() = constants_;
    for (size_t i = 0; i < arguments.size(); ++i)
      inputs.arrays()[parameters_[i].name] = arguments[i];
    return inputs;
  }

  const frontend::Program program_;
  const frontend::GivenInputs given_;
  std::map<std::string, Array, std::less<>> constants_;
  std::vector<BundleParameter> parameters_;
};

Exported::Flat GradientOf(const Function& function, const std::string& names) {
  const std::vector<BundleParameter>& parameters = function.parameters();
  std::vector<size_t> positions;
  for (const std::string_view name : absl::StrSplit(names, ',')) {
    const auto found =
        std::ranges::find(parameters, name, &BundleParameter::name);
    if (found == parameters.end())
      throw UsageError(
          absl::StrCat("--grad names '", name, "', which is not a parameter"));
    positions.push_back(found - parameters.begin());
  }
  return [&, positions](const Arrays& arguments) {
    Arrays chosen;
    for (const size_t i : positions) chosen.push_back(arguments[i]);
    std::string name;
    const auto [value, gradients] = value_and_grad([&](const Arrays& given) {
      Arrays all = arguments;
      for (size_t i = 0; i < given.size(); ++i) all[positions[i]] = given[i];
      const Exported::Results results = function(all);
      name = results[0].first;
      return results[0].second;
    })(chosen);
    Exported::Results results = {{name, value}};
    for (size_t i = 0; i < positions.size(); ++i)
      results.emplace_back("grad_" + parameters[positions[i]].name,
                           gradients[i]);
    return results;
  };
}

}  // namespace

int Export(const Options& options) {
  // The graph is the same on every device, and the CPU is always there.
  const Scope scope{"cpu", options.math};
  const Function function(options);
  std::vector<Exported> functions = {
      {"main", function.parameters(), std::cref(function)}};
  if (options.grad)
    functions.emplace_back("grad", function.parameters(),
                           GradientOf(function, *options.grad));
  export_bundle(options.out.value_or(""), functions,
                absl::StrSplit(options.target.value_or(""), ','), options.axes);
  return 0;
}

}  // namespace tarry::cli
