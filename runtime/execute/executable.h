// A graph made ready to run on one device, with any arguments of its types.

#ifndef TARRY_RUNTIME_EXECUTE_EXECUTABLE_H_
#define TARRY_RUNTIME_EXECUTE_EXECUTABLE_H_

#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "codegen/compile.h"
#include "codegen/plan/plan.h"
#include "ir/graph.h"
#include "runtime/cache/digest.h"
#include "runtime/device/index_check.h"
#include "runtime/device/memory.h"
#include "runtime/device/stream.h"
#include "runtime/execute/kernel_cache.h"

namespace tarry::runtime {

// Another framework, which gives a run its memory in the order of the stream,
// aligned as Tarry's own is on a GPU.
class Host {
 public:
  virtual ~Host() = default;

  // Memory for one of Graph::outputs, or null if it should have a temporary.
  virtual void* PlaceOf(size_t output) = 0;
  // What is not freed is the host's to free after the run.
  virtual void* Allocate(int64_t bytes) = 0;
  virtual void Free(void* memory) = 0;
  // No further step reads this one of Graph::inputs.
  virtual void Release(size_t input) = 0;
};

struct Arguments {
  absl::InlinedVector<Buffer*, 16> buffers;  // For Graph::inputs.
  absl::InlinedVector<ir::Literal, 16> scalars;
  // Of the buffers that have any, with their positions.
  std::vector<std::pair<size_t, IndexChecks>> checks = {};
  // Empty, or for each of Graph::outputs null or a place that the run may use
  // for it. None overlaps an input.
  absl::Span<Buffer* const> targets = {};
  uint64_t capture = 0;  // The stream's CaptureId.
  Host* host = nullptr;  // In place of `targets`.
};

struct Results {
  absl::InlinedVector<BufferRef, 8> buffers;  // For Graph::outputs.
  // Empty, or for each the checks of the arguments and gathers that it comes
  // from.
  std::vector<IndexChecks> checks = {};
  // What else a captured run's launches use.
  std::vector<std::shared_ptr<const void>> scratch = {};

  IndexChecks checks_of(size_t output) const {
    return checks.empty() ? nullptr : checks[output];
  }
};

class Executable {
 public:
  virtual ~Executable() = default;

  // Queues the work. Unless there is a host, everything is allocated before
  // anything is written, so that running out of memory loses no donated input.
  virtual Results Run(const Arguments& arguments, Stream& stream) const = 0;
};

// Runs it, and has the host's graph keep all that it needs if it is captured.
Results Execute(const std::shared_ptr<const Executable>& executable,
                const Arguments& arguments, Stream& stream);

// A copy in Tarry's own memory.
BufferRef CopyOf(Buffer& buffer, Stream& stream);

// Copies the results that are shared inputs, since another library may change
// those.
void Detach(Results& results, Stream& stream);

// Copies the results that a run did not put in their targets.
void Deliver(Results& results, absl::Span<const BufferRef> targets,
             Stream& stream);

// Compiles the graph, without the optional calls that the device's libraries
// lack.
codegen::Plan PlanFor(const ir::Graph& graph, Device& device,
                      codegen::CompileOptions options = {});

// Loads the kernels and prepares the library calls of `graph`'s plan.
std::shared_ptr<const Executable> LoadPlan(const ir::Graph& graph,
                                           const codegen::Plan& plan,
                                           Device& device, Caches caches);

// Runs the graph with the reference evaluator, on the CPU.
std::shared_ptr<const Executable> Interpret(ir::Graph graph);

// The device's cached plan, or else a new one for the graph with that key.
std::shared_ptr<const Executable> FindOrBuild(
    const Digest& key, Device& device,
    absl::FunctionRef<ir::Graph()> build_graph);

// Whichever of the two the device uses.
std::shared_ptr<const Executable> BuildExecutable(ir::Graph graph,
                                                  Device& device);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_EXECUTABLE_H_
