#include "tarry/device.h"

#include <optional>
#include <ostream>

#include "frontend/access.h"
#include "runtime/device.h"

namespace tarry {
namespace {

struct Settings {
  runtime::Device* device = nullptr;  // Null for the process's default.
  Math math = Math::standard;
};

thread_local Settings settings;

}  // namespace

runtime::Device& frontend::CurrentDevice() {
  return settings.device != nullptr ? *settings.device
                                    : runtime::DefaultDevice();
}

Device::Device(std::string_view name) : device_(&runtime::FindDevice(name)) {}

const std::string& Device::name() const { return device_->name(); }

const std::string& Device::description() const {
  return device_->description();
}

void Device::synchronize() const { runtime::Synchronize(*device_); }

std::ostream& operator<<(std::ostream& out, Device device) {
  return out << device.name();
}

Device default_device() {
  return detail::Access::Wrap(frontend::CurrentDevice());
}

std::vector<Device> devices() {
  std::vector<Device> all;
  for (runtime::Device* device : runtime::AvailableDevices()) {
    all.push_back(detail::Access::Wrap(*device));
  }
  return all;
}

Stream::Stream(Device device)
    : stream_(runtime::NewStream(frontend::Unwrap(device))) {}

Device Stream::device() const {
  return detail::Access::Wrap(runtime::DeviceOf(*stream_));
}

void Stream::synchronize() const { runtime::Synchronize(*stream_); }

struct Scope::State {
  Settings outer = settings;
  std::optional<runtime::StreamScope> stream;
};

Scope::Scope() : state_(std::make_unique<State>()) {}

Scope::~Scope() { settings = state_->outer; }

void Scope::set(Device device) { settings.device = &frontend::Unwrap(device); }

void Scope::set(const Stream& stream) {
  set(stream.device());
  state_->stream.emplace(stream.stream_);
}

void Scope::set(Math math) { settings.math = math; }

Math math_mode() { return settings.math; }

}  // namespace tarry
