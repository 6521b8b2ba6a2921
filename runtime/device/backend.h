// What a kind of device provides. Together with Stream, it is all that differs
// between runtime/cpu/ and runtime/cuda/.

#ifndef TARRY_RUNTIME_DEVICE_BACKEND_H_
#define TARRY_RUNTIME_DEVICE_BACKEND_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "codegen/plan/plan.h"

namespace tarry::runtime {

class Device;
class Stream;
struct Action;
struct LoadedStep;

// Loaded machine code. Each back end launches only its own kind.
class Kernel {
 public:
  virtual ~Kernel() = default;
};

// A library call with every choice made.
class Routine {
 public:
  virtual ~Routine() = default;

  virtual int64_t workspace_bytes() const { return 0; }
  // Whether replaying what one run queued is as good as another run.
  virtual bool recordable() const { return true; }
  // Whether it may run beside other steps of a recording.
  virtual bool overlaps() const { return true; }

  // Takes the first element of each of LibraryCall::arrays, and the epilogue's
  // scale or else 1.
  virtual void Run(Stream& stream, absl::Span<void* const> arrays, double scale,
                   void* workspace) const = 0;
};

// The earlier steps that one must follow.
using Predecessors = absl::InlinedVector<int32_t, 2>;

// Steps that one call queues. It serves one thread at a time.
class Recording {
 public:
  virtual ~Recording() = default;

  // Gives a step that is a launch other words, for later replays only.
  virtual void Patch(size_t step, const Kernel& kernel,
                     const codegen::Launch& launch, const uint64_t* words) = 0;
  virtual void Replay(Stream& stream) = 0;
};

// Threads may call any method at once.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::unique_ptr<Stream> CreateStream(Device& device) = 0;

  // Aligned to codegen::kBufferAlignment. Null if there is no room.
  virtual void* Allocate(int64_t bytes) = 0;
  // Of memory that no queued work uses.
  virtual void Free(void* memory, int64_t bytes) noexcept = 0;
  // Gives back the device memory that it keeps for its own use.
  virtual void Trim() {}
  // Memory that kernels and the host reach at one address. Never freed.
  virtual void* AllocateShared(int64_t bytes) = 0;
  // Whether its kernels can reach this byte, as far as can be told.
  virtual bool Reaches(const void* address) = 0;
  // Waits for all work on the device, the host program's too.
  virtual void SynchronizeAll() {}
  // Runs the user's code that takes or frees memory, so that it may do so even
  // while a graph is being captured.
  virtual void RunMemoryCallback(absl::FunctionRef<void()> code) { code(); }

  // Whether the reference evaluator runs graphs, in place of kernels.
  virtual bool interprets() const { return false; }
  // Everything besides a source's text that its machine code depends on.
  virtual std::string CompilerIdentity() = 0;
  virtual std::string Compile(const codegen::Source& source) = 0;
  virtual std::shared_ptr<const Kernel> Load(const std::string& name,
                                             std::string_view code) = 0;

  virtual bool records() const { return false; }
  // Nothing runs. A library call may be put on `scratch`, which serves nothing
  // else, to see what it queues.
  virtual std::unique_ptr<Recording> Record(
      absl::Span<const LoadedStep> /*steps*/, const uint64_t* /*words*/,
      absl::Span<const Predecessors> /*order*/, Stream& /*scratch*/) {
    return nullptr;
  }

  // Whether it can record a Script, which then repeats without the host.
  virtual bool records_scripts() const { return false; }
  // If `stream` is being captured, the script joins that graph, and the result
  // is null.
  virtual std::unique_ptr<Recording> RecordScript(
      const std::vector<Action>& /*script*/, Stream& /*stream*/,
      Stream& /*scratch*/) {
    return nullptr;
  }

  // These two throw DeviceError if a library that is needed is missing.
  virtual void LoadLibraryFor(ir::Op op) = 0;
  // `alignments` are powers of two that divide the addresses of the arrays.
  // Null if the library lacks the call and codegen::IsOptional holds.
  virtual std::shared_ptr<const Routine> Prepare(
      const codegen::LibraryCall& call, absl::Span<const int> alignments) = 0;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICE_BACKEND_H_
