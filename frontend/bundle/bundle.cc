#include "tarry/bundle.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "frontend/bundle/open_bundle.h"
#include "frontend/ops/check.h"
#include "frontend/scope.h"
#include "runtime/devices.h"
#include "runtime/os/environment.h"

namespace tarry {
namespace {

runtime::Device& DeviceFor(const detail::OpenBundle& bundle) {
  if (frontend::ScopeHasDevice() ||
      !runtime::GetVariable("TARRY_DEVICE").empty())
    return frontend::CurrentDevice();
  const auto is_gpu = [](const auto& target) { return target.arch != 0; };
  // The default device says why, if a GPU is there and unusable.
  if (std::ranges::any_of(bundle.manifest().targets, is_gpu) &&
      !runtime::WhyCudaIsUnusable().empty()) {
    try {
      runtime::Device& gpu = runtime::FindDevice("cuda");
      if (bundle.TargetFor(gpu)) return gpu;
    } catch (const DeviceError&) {
      // There is none.
    }
  }
  runtime::Device& usual = frontend::CurrentDevice();
  runtime::Device& cpu = runtime::CpuDevice();
  return !bundle.TargetFor(usual) && bundle.TargetFor(cpu) ? cpu : usual;
}

}  // namespace

const std::string& BundledFunction::name() const {
  return bundle_->manifest().functions[index_].name;
}

std::vector<BundleParameter> BundledFunction::parameters() const {
  return bundle_->manifest().functions[index_].signature.parameters();
}

const std::vector<std::string>& BundledFunction::results() const {
  return bundle_->manifest().functions[index_].results;
}

std::vector<Array> BundledFunction::call(
    const std::vector<Array>& arguments) const {
  return bundle_->Call(index_, arguments,
                       arguments.empty() ? DeviceFor(*bundle_)
                                         : frontend::DeviceOf(arguments[0]));
}

Bundle::Bundle(const std::string& path)
    : bundle_(std::make_shared<detail::OpenBundle>(path)) {}

std::vector<std::string> Bundle::functions() const {
  std::vector<std::string> names;
  for (const auto& function : bundle_->manifest().functions)
    names.push_back(function.name);
  return names;
}

std::vector<std::string> Bundle::targets() const {
  std::vector<std::string> names;
  for (const auto& target : bundle_->manifest().targets)
    names.push_back(target.name);
  return names;
}

Device Bundle::device() const {
  return detail::Access::Wrap(DeviceFor(*bundle_));
}

BundledFunction Bundle::function(const std::string& name) const {
  const std::vector<std::string> names = functions();
  if (name.empty() && names.size() == 1) return {bundle_, 0};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw ValueError(absl::StrCat(
        bundle_->archive().label(), " has the functions ",
        absl::StrJoin(names, ", "),
        name.empty() ? "; name one" : ", but not " + frontend::Quoted(name)));
  }
  return {bundle_, static_cast<size_t>(found - names.begin())};
}

}  // namespace tarry
