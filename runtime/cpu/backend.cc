#include "runtime/cpu/backend.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "ir/check.h"
#include "runtime/cpu/blas.h"
#include "runtime/cpu/compiler.h"
#include "runtime/cpu/convolution.h"
#include "runtime/cpu/fft.h"
#include "runtime/cpu/lapack.h"
#include "runtime/cpu/product.h"
#include "runtime/device/backend.h"
#include "runtime/device/memory.h"
#include "runtime/device/stream.h"
#include "runtime/os/environment.h"
#include "runtime/os/host.h"
#include "runtime/os/shared_library.h"
#include "runtime/os/thread_pool.h"
#include "tarry/error.h"

namespace tarry::runtime::cpu {
namespace {

constexpr int64_t kHugePageBytes = 2 << 20;

// Arrays that all start on a huge page would compete for the same cache sets as
// a kernel streams through them, so each starts a different step further on.
constexpr int64_t kStaggerBytes = 4096 + codegen::kBufferAlignment;
constexpr int64_t kStaggerSteps = 16;

// Less than this is copied sooner than a thread can be woken.
constexpr int64_t kLeastBytesPerThread = 1 << 20;

// One piece for each thread, since the C library bypasses the cache only in a
// long copy.
void InPieces(int64_t bytes, absl::FunctionRef<void(int64_t, int64_t)> work) {
  const int64_t pieces =
      std::clamp<int64_t>(bytes / kLeastBytesPerThread, 1, ThreadCount());
  const int64_t piece =
      ir::RoundUp(ir::CeilDiv(bytes, pieces), codegen::kBufferAlignment);
  ParallelFor(pieces, [&](int64_t begin, int64_t end) {
    const int64_t start = std::min(begin * piece, bytes);
    work(start, std::min(end * piece, bytes) - start);
  });
}

class CpuEvent final : public Event {
 public:
  using Event::Event;

  bool Reached() const override { return true; }
  void Synchronize() const override {}
  void* native_handle() const override { return nullptr; }

  double SecondsSince(const Event& start) const override {
    const auto began = static_cast<const CpuEvent&>(start).time_;
    return std::chrono::duration<double>(time_ - began).count();
  }

 private:
  const std::chrono::steady_clock::time_point time_ =
      std::chrono::steady_clock::now();
};

class CpuStream final : public Stream {
 public:
  explicit CpuStream(Device& device) : Stream(device, Timing::kImmediate) {}

  void Launch(const Kernel& kernel, const codegen::Launch& launch,
              const uint64_t* words) override {
    InterruptibleParallelFor(launch.blocks, [&](int64_t begin, int64_t end) {
      static_cast<const LoadedKernel&>(kernel).Run(words, begin, end);
    });
  }

  void Clear(void* to, int64_t bytes) override {
    InPieces(bytes, [&](int64_t start, int64_t length) {
      std::memset(static_cast<char*>(to) + start, 0, length);
    });
  }

  void Copy(void* to, const void* from, int64_t bytes) override {
    InPieces(bytes, [&](int64_t start, int64_t length) {
      std::memcpy(static_cast<char*>(to) + start,
                  static_cast<const char*>(from) + start, length);
    });
  }

  void CopyFromHost(void* to, const void* from, int64_t bytes) override {
    Copy(to, from, bytes);
  }

  void CopyToHost(void* to, const void* from, int64_t bytes) override {
    Copy(to, from, bytes);
  }

  void* KernelCounters() override { TARRY_UNREACHABLE(); }

  void WaitFor(Stream&) override {}

  void WaitFor(const Event&) override {}

  std::unique_ptr<Event> RecordEvent() override {
    return std::make_unique<CpuEvent>(device());
  }

  void* native_handle() override { return nullptr; }

  void Borrow(void*) override {
    throw DeviceError("borrow: the cpu has no streams but Tarry's own");
  }

  void EndBorrowing() override {}

  void Call(absl::FunctionRef<void(void*)> code) override { code(nullptr); }

 private:
  void Drain() override {}
  void SetMarker() override {}
  bool MarkerReached() override { return true; }
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(bool interprets) : interprets_(interprets) {}

  std::unique_ptr<Stream> CreateStream(Device& device) override {
    return std::make_unique<CpuStream>(device);
  }

  void* Allocate(int64_t bytes) override {
    // The system might promise this, and then kill the process for using it.
    if (bytes > memory_bytes_) return nullptr;
    if (bytes < kHugePageBytes) {
      void* memory = nullptr;
      return posix_memalign(&memory, codegen::kBufferAlignment, bytes) == 0
                 ? memory
                 : nullptr;
    }
    const int64_t length = MappedBytes(bytes);
    void* mapping =
        mmap(nullptr, length + kHugePageBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    const int64_t lead = -reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes;
    char* start = static_cast<char*>(mapping) + lead;
    if (lead > 0) munmap(mapping, lead);
    munmap(start + length, kHugePageBytes - lead);
    madvise(start, length, MADV_HUGEPAGE);
    return start + mappings_++ % kStaggerSteps * kStaggerBytes;
  }

  void Free(void* memory, int64_t bytes) noexcept override {
    if (bytes < kHugePageBytes) {
      std::free(memory);
      return;
    }
    munmap(static_cast<char*>(memory) -
               reinterpret_cast<uintptr_t>(memory) % kHugePageBytes,
           MappedBytes(bytes));
  }

  void* AllocateShared(int64_t bytes) override { return operator new(bytes); }

  bool Reaches(const void* address) override { return IsReadable(address); }

  bool interprets() const override { return interprets_; }

  std::string CompilerIdentity() override { return cpu::CompilerIdentity(); }

  std::string Compile(const codegen::Source& source) override {
    return CompileToLibrary(source);
  }

  std::shared_ptr<const Kernel> Load(const std::string& name,
                                     std::string_view code) override {
    return std::make_shared<LoadedKernel>(name, code);
  }

  void LoadLibraryFor(ir::Op op) override {
    if (op != ir::Op::kFourier) RequireLibrary(BlasReport());
  }

  std::shared_ptr<const Routine> Prepare(const codegen::LibraryCall& call,
                                         absl::Span<const int>) override {
    switch (call.operation.op) {
      case ir::Op::kMatmul:
        return PrepareProduct(codegen::GemmOf(call));
      case ir::Op::kSolver:
        return PrepareSolver(call);
      case ir::Op::kFourier:
        return PrepareFourier(call);
      default:
        return PrepareConvolution(call);
    }
  }

 private:
  // A multiple of any size of small page.
  static int64_t MappedBytes(int64_t bytes) {
    return ir::RoundUp(bytes + kStaggerSteps * kStaggerBytes, 1 << 16);
  }

  const bool interprets_;
  const int64_t memory_bytes_ = MemoryBytes();
  std::atomic<uint32_t> mappings_{0};
};

}  // namespace

std::unique_ptr<Device> CreateDevice() {
  const std::string mode = GetVariable("TARRY_CPU");
  if (!mode.empty() && mode != "reference") {
    throw ValueError(absl::StrCat("TARRY_CPU is '", mode,
                                  "', but must be 'reference' or unset"));
  }
  const int threads = ThreadCount();
  const bool interprets = !mode.empty() || !HasCompiler();
  std::string description = absl::StrCat(
      ProcessorName(), ", ",
      interprets ? "reference evaluator"
                 : absl::StrCat(threads, threads == 1 ? " thread" : " threads"),
      ", ", BytesText(MemoryBytes()));
  return std::make_unique<Device>(
      "cpu", std::move(description), MemoryBytes(), codegen::CpuTarget(threads),
      [interprets](codegen::Target&) {
        return std::make_unique<CpuBackend>(interprets);
      });
}

}  // namespace tarry::runtime::cpu
