#include "runtime/device/device.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "runtime/device/device_resources.h"
#include "runtime/os/environment.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

thread_local StreamScope* innermost_scope = nullptr;

// A stream's new work follows its old. So one that has served another owner is
// taken only when this many are idle.
constexpr size_t kMostIdleStreams = 32;

// Null if a new one is better.
Stream* TakeIdleStream(DeviceResources& resources,
                       std::optional<void*> foreign) {
  std::lock_guard lock(resources.streams_mutex);
  auto& idle = resources.idle_streams;
  auto found = std::ranges::find_if(
      idle, [&](const auto& entry) { return entry.second == foreign; });
  if (found == idle.end()) {
    if (idle.size() < kMostIdleStreams) return nullptr;
    found = idle.begin();
  }
  Stream* stream = found->first;
  idle.erase(found);
  return stream;
}

std::shared_ptr<Stream> LendStream(Device& device,
                                   std::optional<void*> foreign) {
  DeviceResources& resources = device.resources();
  Stream* lent = TakeIdleStream(resources, foreign);
  if (lent == nullptr) {
    std::unique_ptr<Stream> created = device.backend().CreateStream(device);
    std::lock_guard lock(resources.streams_mutex);
    lent = resources.streams.emplace_back(std::move(created)).get();
  }
  return {lent, [&resources, foreign](Stream* stream) {
            try {
              if (foreign) stream->EndBorrowing();
            } catch (const Error&) {
              return;  // The device has failed, or is shutting down.
            }
            std::lock_guard lock(resources.streams_mutex);
            resources.idle_streams.emplace_back(stream, foreign);
          }};
}

}  // namespace

Device::Device(std::string name, std::string description, int64_t memory_bytes,
               codegen::Target target, Opener opener)
    : name_(std::move(name)),
      description_(std::move(description)),
      memory_bytes_(memory_bytes),
      opener_(std::move(opener)),
      target_(target) {
  target_.always_tiles = GetSwitch("TARRY_ALWAYS_TILE", false);
  target_.traps_hangs = GetSwitch("TARRY_TRAP_HANGS", false);
  if (!GetSwitch("TARRY_TILES", true)) {
    target_.tensor_cores = codegen::Target::kUnused;
  } else if (!GetSwitch("TARRY_WGMMA", true)) {
    target_.tensor_cores =
        std::min(target_.tensor_cores, codegen::Target::kMmaSync);
  }
}

void Device::Open() {
  const std::lock_guard lock(opening_);
  if (is_open()) return;
  try {
    if (backend_ == nullptr) backend_ = opener_(target_);
    resources_ = std::make_unique<DeviceResources>(*this, *backend_);
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(absl::StrCat(
        name_, " is too full to open: ", error.what(),
        ". Free its memory, or name another device in TARRY_DEVICE"));
  }
  open_.store(true, std::memory_order_release);
}

Device::~Device() = default;

std::shared_ptr<Stream> NewStream(Device& device) {
  return LendStream(device, std::nullopt);
}

std::shared_ptr<Stream> BorrowStream(Device& device, void* native_handle) {
  DeviceResources& resources = device.resources();
  auto& borrowed = resources.borrowed_streams;
  {
    const std::lock_guard lock(resources.streams_mutex);
    absl::erase_if(borrowed,
                   [](const auto& entry) { return entry.second.expired(); });
    if (const auto found = borrowed.find(native_handle);
        found != borrowed.end()) {
      if (auto stream = found->second.lock()) return stream;
    }
  }
  std::shared_ptr<Stream> stream = LendStream(device, native_handle);
  stream->Borrow(native_handle);
  const std::lock_guard lock(resources.streams_mutex);
  borrowed[native_handle] = stream;
  return stream;
}

std::shared_ptr<Stream> ShareCurrentStream(Device& device) {
  Stream& stream = CurrentStream(device);
  for (StreamScope* scope = innermost_scope; scope; scope = scope->outer_) {
    if (scope->stream_.get() == &stream) return scope->stream_;
  }
  return {std::shared_ptr<Stream>(), &stream};  // The default one stays.
}

Device& DeviceOf(const Stream& stream) { return stream.device(); }

Stream& CurrentStream(Device& device) {
  for (StreamScope* scope = innermost_scope; scope; scope = scope->outer_) {
    if (&scope->stream_->device() == &device) return *scope->stream_;
  }
  return *device.resources().default_stream;
}

StreamScope::StreamScope(std::shared_ptr<Stream> stream)
    : stream_(std::move(stream)),
      outer_(std::exchange(innermost_scope, this)) {}

StreamScope::~StreamScope() { innermost_scope = outer_; }

Stream& UncapturedStream(Device& device) {
  Stream& stream = CurrentStream(device);
  return stream.CaptureId() == 0 ? stream : *device.resources().download_stream;
}

void NoteWaited(Device& device) {
  device.resources().releases.Collect();
  device.resources().error_flags.ThrowIfGraphFailed();
}

void Synchronize(Stream& stream) {
  stream.Synchronize();
  NoteWaited(stream.device());
}

void Synchronize(Device& device) {
  if (!device.is_open()) return;
  DeviceResources& resources = device.resources();
  std::vector<Stream*> streams = {resources.default_stream.get()};
  {
    std::lock_guard lock(resources.streams_mutex);
    for (const auto& stream : resources.streams)
      streams.push_back(stream.get());
  }
  for (Stream* stream : streams) stream->Synchronize();
  resources.memory.ReclaimLoans();
  NoteWaited(device);
}

}  // namespace tarry::runtime
