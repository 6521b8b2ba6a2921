#ifndef TARRY_RUNTIME_DEVICE_DEVICE_RESOURCES_H_
#define TARRY_RUNTIME_DEVICE_DEVICE_RESOURCES_H_

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/cache/lru_cache.h"
#include "runtime/device/backend.h"
#include "runtime/device/device.h"
#include "runtime/device/index_check.h"
#include "runtime/device/memory.h"
#include "runtime/device/releases.h"
#include "runtime/device/stream.h"
#include "runtime/os/fork.h"

namespace tarry::runtime {

class Executable;

// What every kind of device keeps in the same way. Each part has its own lock.
struct DeviceResources {
  // A plan weighs its graph's nodes plus kPlanWeight. So the cache holds about
  // a thousand small plans, or some dozens of the largest.
  static constexpr int64_t kPlanWeight = 256;
  static constexpr int64_t kPlanCapacity = 1024 * kPlanWeight;
  // A loaded CPU kernel takes five of a process's 65,530 memory mappings.
  static constexpr int64_t kKernelCapacity = 2048;
  static constexpr int64_t kRoutineCapacity = 1024;

  DeviceResources(Device& device, Backend& backend)
      : default_stream(backend.CreateStream(device)),
        download_stream(backend.CreateStream(device)),
        recording_stream(backend.CreateStream(device)),
        memory(device),
        releases(device) {}

  const std::unique_ptr<Stream> default_stream;
  // Reads finished arrays, without waiting for the work queued since. It also
  // takes the work that must stay out of a host's capture.
  const std::unique_ptr<Stream> download_stream;
  const std::unique_ptr<Stream> recording_stream;
  MemoryPool memory;
  Releases releases;
  ErrorFlagPool error_flags;
  LruCache<Executable> plans{kPlanCapacity};
  LruCache<Kernel> kernels{kKernelCapacity};
  LruCache<Routine> routines{kRoutineCapacity};

  ForkSafeMutex streams_mutex;
  std::vector<std::unique_ptr<Stream>> streams;  // Those lent to users.
  // Each with the foreign queue that it last borrowed, if any.
  std::vector<std::pair<Stream*, std::optional<void*>>> idle_streams;
  // One stream serves all who borrow a queue at once.
  absl::flat_hash_map<void*, std::weak_ptr<Stream>> borrowed_streams;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICE_DEVICE_RESOURCES_H_
