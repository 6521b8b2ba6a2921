// Device memory: counted buffers, from a pool that reuses them in stream order.

#ifndef TARRY_RUNTIME_DEVICE_MEMORY_H_
#define TARRY_RUNTIME_DEVICE_MEMORY_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/device/stream.h"
#include "runtime/os/fork.h"

namespace tarry::runtime {

class Buffer {
 public:
  // May be null if the buffer is empty.
  std::byte* data() const { return memory_ + offset_; }
  int64_t bytes() const { return bytes_; }
  // Where it is written, and where its memory is reused once it is dropped.
  Stream& stream() const { return *stream_; }

  // When the latest write is over. That is never known of foreign memory.
  Ticket ticket() const { return ticket_; }
  void set_ticket(Ticket ticket) {
    if (!foreign()) ticket_ = ticket;
  }

  // Whether the memory is the user's own, to change once it has been read.
  bool foreign() const { return origin_ == Origin::kForeign; }
  // Whether another library may write to it: it is foreign, or has been lent.
  bool shared() const {
    return foreign() || lent_.load(std::memory_order_relaxed);
  }
  void set_lent() { lent_ = true; }

  // A power of two, at most ir::kVectorBytes, that divides the address.
  int alignment() const {
    const uintptr_t bits =
        reinterpret_cast<uintptr_t>(data()) | ir::kVectorBytes;
    return static_cast<int>(bits & -bits);
  }
  bool Overlaps(const Buffer& other) const {
    return std::less()(data(), other.data() + other.bytes_) &&
           std::less()(other.data(), data() + bytes_);
  }

  // The Stream::CaptureId of the work that writes it.
  uint64_t capture() const { return capture_; }
  void set_capture(uint64_t capture) { capture_ = capture; }

  // Whether it is the same in every launch of a captured graph.
  bool constant() const { return !shared() && capture_ == 0; }

  // Call before queueing a read. It orders the read after the write, and the
  // memory's reuse after the read. Throws DeviceError if the buffer is lost, or
  // is written by a captured graph that the read is no part of.
  void PrepareRead(Stream& reader) {
    if (lost_ || capture_ != 0 || &reader != stream_)
      PrepareUnusualRead(reader);
  }

  // Some stream that Tarry cannot follow may read it.
  void set_read_elsewhere() { read_elsewhere_ = true; }

  // Whether the one holder may have `writer` overwrite it.
  bool IsExclusiveTo(const Stream& writer) const {
    return references_.load(std::memory_order_acquire) == 1 &&
           stream_ == &writer && readers_.empty() && !shared() &&
           !read_elsewhere_;
  }

  bool has_one_holder() const {
    return references_.load(std::memory_order_acquire) == 1;
  }

  // A run that was overwriting it failed half-way.
  void set_lost() { lost_ = true; }

 private:
  friend class BufferRef;
  friend class MemoryPool;

  enum class Origin : uint8_t { kPool, kAllocator, kForeign };

  void PrepareUnusualRead(Stream& reader);

  std::atomic<int64_t> references_{0};
  std::byte* memory_ = nullptr;
  int64_t offset_ = 0;
  int64_t bytes_ = 0;
  int64_t capacity_ = 0;
  Stream* stream_ = nullptr;
  Ticket ticket_ = 0;
  uint64_t capture_ = 0;
  bool lost_ = false;
  std::atomic<bool> read_elsewhere_{false};
  std::atomic<bool> lent_{false};
  Origin origin_ = Origin::kPool;
  std::function<void()> release_;  // Of memory that is not the pool's.
  std::vector<Stream*> readers_;  // Other streams. Added under the pool's lock.
  Buffer* next_free_ = nullptr;
};

class BufferRef {
 public:
  BufferRef() = default;
  explicit BufferRef(Buffer* buffer) : buffer_(buffer) {
    if (buffer_) buffer_->references_.fetch_add(1, std::memory_order_relaxed);
  }
  BufferRef(const BufferRef& other) : BufferRef(other.buffer_) {}
  BufferRef(BufferRef&& other) noexcept
      : buffer_(std::exchange(other.buffer_, nullptr)) {}
  BufferRef& operator=(BufferRef other) noexcept {
    std::swap(buffer_, other.buffer_);
    return *this;
  }
  ~BufferRef() {
    if (buffer_) Drop();
  }

  Buffer* get() const { return buffer_; }
  Buffer* operator->() const { return buffer_; }

 private:
  void Drop() noexcept;

  Buffer* buffer_ = nullptr;
};

// The user's source of memory for one device. It works in stream order.
struct Allocator {
  Device& device;
  std::function<void*(size_t bytes, void* native_stream)> allocate;
  std::function<void(void* memory, size_t bytes, void* native_stream)>
      deallocate;
};

// Makes an allocator current for its device, on this thread. Scopes nest.
class AllocatorScope {
 public:
  explicit AllocatorScope(std::shared_ptr<const Allocator> allocator);
  AllocatorScope(const AllocatorScope&) = delete;
  AllocatorScope& operator=(const AllocatorScope&) = delete;
  ~AllocatorScope();

 private:
  friend class MemoryPool;

  std::shared_ptr<const Allocator> allocator_;
  AllocatorScope* outer_;
};

// A dropped buffer goes to a free list of its stream and size class, where the
// next work on that stream can take it at once. So a steady loop makes no call
// to the driver and takes no page fault.
class MemoryPool {
 public:
  explicit MemoryPool(Device& device);

  // Gives back its spare memory and tries again before it throws
  // OutOfMemoryError. The data starts `offset` bytes past an address aligned to
  // codegen::kBufferAlignment. The thread's allocator comes before the pool,
  // except during a capture.
  BufferRef Allocate(int64_t bytes, Stream& stream, int64_t offset = 0);

  // The user's memory, which is ready in the order of `stream`. `release` may
  // be null. It is called once the buffer is dropped and its reads are over.
  static BufferRef Wrap(const void* memory, int64_t bytes, Stream& stream,
                        std::function<void()> release);

  // Waits for the work that may use spare memory, and gives it all back.
  void Trim();

  // Waits for the whole device, if some dropped buffers were read elsewhere and
  // this thread is not capturing. Then it gives those back.
  void ReclaimLoans();

  // These count whole size classes.
  int64_t used_bytes() const { return used_bytes_.value(); }
  int64_t peak_used_bytes() const { return peak_used_bytes_.value(); }
  int64_t reserved_bytes() const { return reserved_bytes_.value(); }
  void ResetPeak() { peak_used_bytes_.Set(used_bytes()); }

  // No allocation takes the reserved bytes past it.
  int64_t limit() const { return limit_.value(); }
  void SetLimit(int64_t bytes);

  bool exact() const { return exact_; }

 private:
  friend class Buffer;
  friend class BufferRef;

  BufferRef AllocateWith(const std::shared_ptr<const Allocator>& allocator,
                         int64_t bytes, Stream& stream, int64_t offset);
  Buffer* TakeSpare(int64_t capacity, Stream& stream);
  Buffer* Create(int64_t bytes, int64_t capacity, Stream& stream);
  void* Reserve(int64_t bytes);
  void Recycle(Buffer* buffer) noexcept;
  void SetAside(Buffer* buffer) noexcept;
  bool OrderAfterReads(Buffer& buffer);
  void GiveBack(Buffer* buffer) noexcept;
  void Destroy(Buffer* buffer) noexcept;

  Device& device_;
  // Nothing is rounded up or reused, so that a memory checker sees every fault.
  const bool exact_;
  Counter used_bytes_;
  Counter peak_used_bytes_;
  Counter reserved_bytes_;
  Counter limit_;
  ForkSafeMutex mutex_;
  absl::flat_hash_map<std::pair<Stream*, int64_t>, Buffer*> free_lists_;
  std::vector<Buffer*> returned_loans_;
  int64_t returned_bytes_ = 0;
};

// "1.5 GiB".
std::string BytesText(int64_t bytes);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICE_MEMORY_H_
