// A device's memory: how much is taken, a limit, giving it back, and taking it
// from the caller.

#ifndef TARRY_MEMORY_H_
#define TARRY_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "tarry/device.h"
#include "tarry/export.h"

namespace tarry {
namespace runtime {
struct Allocator;
}  // namespace runtime

// In bytes, each buffer rounded up to its size class.
struct MemoryStats {
  std::int64_t in_use = 0;  // By arrays, and by evaluations as they are queued.
  std::int64_t peak = 0;    // The most in use since `reset_peak_memory`.
  std::int64_t reserved = 0;  // In use, or kept for reuse.
  std::int64_t limit = 0;     // The device's size, unless a lower one was set.
};

TARRY_API MemoryStats memory_stats(Device device = default_device());

TARRY_API void reset_peak_memory(Device device = default_device());

// From now on, an allocation that would reserve more throws OutOfMemoryError.
// Arrays that exist are kept. A limit above the device's size means that size.
TARRY_API void set_memory_limit(std::int64_t bytes,
                                Device device = default_device());

// Gives the memory that is kept for reuse back to the system. It waits for the
// work that may still use that memory.
TARRY_API void trim_memory(Device device = default_device());

// The caller's source of memory. Inside a Scope with it, new arrays and
// temporaries on its device bypass Tarry's pool, its limit and its statistics.
//
// Both functions work in the order of the CUstream that they get, as
// cudaMallocAsync and cudaFreeAsync do, and any thread may call them. On the
// CPU that stream is null. They are kept until their last memory is given back.
class TARRY_API Allocator {
 public:
  // Gives null if there is no room. Aligned to 256 bytes, or 16 on the CPU.
  using Allocate = std::function<void*(std::size_t bytes, void* stream)>;
  // Must not throw.
  using Deallocate =
      std::function<void(void* memory, std::size_t bytes, void* stream)>;

  Allocator(Allocate allocate, Deallocate deallocate,
            Device device = default_device());

 private:
  friend class Scope;

  std::shared_ptr<const runtime::Allocator> allocator_;
};

}  // namespace tarry

#endif  // TARRY_MEMORY_H_
