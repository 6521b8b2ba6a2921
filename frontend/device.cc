#include "tarry/device.h"

#include <optional>
#include <ostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "frontend/access.h"
#include "frontend/scope.h"
#include "runtime/device/device_resources.h"
#include "runtime/device/stream.h"
#include "runtime/devices.h"
#include "tarry/error.h"
#include "tarry/memory.h"

namespace tarry {
namespace {

struct Settings {
  runtime::Device* device = nullptr;  // Null for the process's default.
  Math math = Math::standard;
  DType default_float = f32;
};

thread_local Settings settings;

template <typename T>
T& Held(const std::shared_ptr<T>& object, std::string_view what) {
  if (object == nullptr) {
    throw ValueError(absl::StrCat("the ", what, " was moved from"));
  }
  return *object;
}

}  // namespace

runtime::Device& frontend::CurrentDevice() {
  return settings.device != nullptr ? *settings.device
                                    : runtime::DefaultDevice();
}

bool frontend::ScopeHasDevice() { return settings.device != nullptr; }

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

struct Event::State {
  runtime::Stream& stream;
  runtime::Ticket ticket;
  std::unique_ptr<runtime::Event> event;
  bool captured;
  runtime::IndexChecks checks;

  const runtime::Event& ForHost() const {
    if (captured) {
      throw DeviceError(
          "the event was recorded while a CUDA graph was being captured, so "
          "only a stream in that capture can wait for it");
    }
    return *event;
  }

  void NoteReached() const {
    stream.AdvanceTo(ticket);
    runtime::NoteWaited(stream.device());
  }
};

Event detail::Access::Record(runtime::Stream& stream,
                             runtime::IndexChecks checks) {
  const runtime::Ticket ticket = stream.TakeTicket();
  return Event(std::make_shared<Event::State>(
      Event::State{stream, ticket, stream.RecordEvent(),
                   stream.CaptureId() != 0, std::move(checks)}));
}

Device Event::device() const {
  return detail::Access::Wrap(Held(state_, "event").event->device());
}

bool Event::done() const {
  if (!Held(state_, "event").ForHost().Reached()) return false;
  state_->NoteReached();
  return true;
}

void Event::synchronize() const {
  Held(state_, "event").ForHost().Synchronize();
  state_->NoteReached();
  runtime::ThrowIfRaised(state_->checks);
}

double Event::seconds_since(const Event& start) const {
  if (start.device() != device()) {
    throw DeviceError(
        absl::StrCat("seconds_since: the events are on different devices, ",
                     start.device().name(), " and ", device().name()));
  }
  start.synchronize();
  synchronize();
  return state_->event->SecondsSince(*start.state_->event);
}

void* Event::native_handle() const {
  return Held(state_, "event").event->native_handle();
}

Stream::Stream(Device device)
    : stream_(runtime::NewStream(frontend::Unwrap(device))) {}

Stream Stream::borrow(void* native_handle, Device device) {
  return Stream(runtime::BorrowStream(frontend::Unwrap(device), native_handle));
}

Stream Stream::current(Device device) {
  return Stream(runtime::ShareCurrentStream(frontend::Unwrap(device)));
}

Device Stream::device() const {
  return detail::Access::Wrap(Held(stream_, "stream").device());
}

void Stream::synchronize() const {
  runtime::Synchronize(Held(stream_, "stream"));
}

Event Stream::record() const {
  return detail::Access::Record(Held(stream_, "stream"), nullptr);
}

void Stream::wait(const Event& event) const {
  const Event::State& state = Held(event.state_, "event");
  runtime::Stream& stream = Held(stream_, "stream");
  // A capture can follow only its own events.
  if (event.device() == device() &&
      (state.captured || stream.CaptureId() == 0)) {
    // Following a captured event makes this stream part of the capture.
    if (state.captured) stream.native_handle();
    stream.WaitFor(*state.event);
  } else {
    state.ForHost().Synchronize();
  }
}

void* Stream::native_handle() const {
  return Held(stream_, "stream").native_handle();
}

struct Scope::State {
  Settings outer = settings;
  std::optional<runtime::StreamScope> stream;
  std::optional<runtime::AllocatorScope> allocator;
};

Scope::Scope() : state_(std::make_unique<State>()) {}

Scope::~Scope() { settings = state_->outer; }

void Scope::set(Device device) { settings.device = &frontend::Unwrap(device); }

void Scope::set(const Stream& stream) {
  set(stream.device());
  state_->stream.emplace(stream.stream_);
}

void Scope::set(const Allocator& allocator) {
  settings.device = &Held(allocator.allocator_, "allocator").device;
  state_->allocator.emplace(allocator.allocator_);
}

void Scope::set(Math math) { settings.math = math; }

void Scope::set(DType default_float) {
  if (default_float != f32 && default_float != f64) {
    throw DTypeError(
        absl::StrCat("Scope: the default float type is f32 or f64, not ",
                     name(default_float)));
  }
  settings.default_float = default_float;
}

DType default_float() { return settings.default_float; }

Math math_mode() { return settings.math; }

}  // namespace tarry
