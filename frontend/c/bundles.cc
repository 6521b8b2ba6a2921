#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "frontend/c/functions.h"
#include "tarry/bundle.h"

struct tarry_bundle {
  tarry::Bundle bundle;
};

namespace {

namespace frontend = tarry::frontend;
using frontend::NotNull;
using frontend::Value;
using tarry::Array;
using tarry::Exported;

void AddResults(const Value& nest, const std::string& path,
                Exported::Results& results) {
  const auto* tuple = std::get_if<frontend::Sequence>(&nest);
  if (tuple == nullptr)
    return results.push_back({path, frontend::AsArray(nest)});
  for (size_t i = 0; i < tuple->items().size(); ++i)
    AddResults(tuple->items()[i],
               absl::StrCat(path, path.empty() ? "" : ".", i), results);
}

Exported ExportedOf(const tarry_exported& given) {
  std::vector<tarry::BundleParameter> parameters;
  for (size_t i = 0; i < given.parameter_count; ++i) {
    const auto [name, type] =
        NotNull(given.parameters, "the list of parameters")[i];
    parameters.push_back({NotNull(name, "a name"), NotNull(type, "a type")});
  }
  return {NotNull(given.name, "a name"), std::move(parameters),
          [function = frontend::FunctionOf(given.function)](
              const std::vector<Array>& arrays) {
            Exported::Results results;
            AddResults(function({arrays.begin(), arrays.end()}), "", results);
            return results;
          }};
}

}  // namespace

tarry_status tarry_export_bundle(const char* path,
                                 const tarry_exported* functions, size_t count,
                                 const tarry_export_options* options) {
  return frontend::Guard(__func__, [&] {
    const tarry_export_options chosen = frontend::ReadOptions(options);
    std::vector<Exported> all;
    all.reserve(count);
    for (size_t i = 0; i < count; ++i)
      all.push_back(ExportedOf(NotNull(functions, "the list of functions")[i]));
    std::vector<tarry::VariableAxis> axes;
    for (size_t i = 0; i < chosen.axis_count; ++i) {
      const auto [name, least, most, step] =
          NotNull(chosen.axes, "the list of axes")[i];
      axes.push_back(
          {NotNull(name, "a name"), least, most, step == 0 ? 1 : step});
    }
    tarry::export_bundle(
        NotNull(path, "the path"), all,
        absl::StrSplit(NotNull(chosen.targets, "the list of targets"), ','),
        axes);
  });
}

tarry_status tarry_open_bundle(const char* path, tarry_bundle** bundle) {
  return frontend::Guard(__func__, [&] {
    *NotNull(bundle, "the place for the bundle") = nullptr;
    *bundle = new tarry_bundle{tarry::Bundle(NotNull(path, "the path"))};
  });
}

void tarry_bundle_release(tarry_bundle* bundle) { delete bundle; }

tarry_status tarry_bundle_device(const tarry_bundle* bundle,
                                 const char** device) {
  return frontend::Guard(__func__, [&] {
    *NotNull(device, "the place for the device") =
        NotNull(bundle, "the bundle")->bundle.device().name().c_str();
  });
}

tarry_status tarry_bundle_function(const tarry_bundle* bundle, const char* name,
                                   tarry_function** function) {
  return frontend::GiveFunction(
      __func__, function, [&]() -> frontend::NestFunction {
        return [stored = NotNull(bundle, "the bundle")
                             ->bundle.function(name == nullptr ? "" : name)](
                   const std::vector<Value>& arguments) {
          const std::vector<Array> results =
              stored.call(frontend::Flatten(frontend::Tuple(arguments)));
          return stored.results()[0].empty()
                     ? Value(results[0])
                     : frontend::Tuple({results.begin(), results.end()});
        };
      });
}
