#include "runtime/execute/routines.h"

#include <algorithm>

#include "ir/user_code.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/collectives.h"
#include "runtime/execute/groups.h"
#include "runtime/execute/repeated_plan.h"

namespace tarry::runtime {
namespace {

using codegen::LibraryCall;
using codegen::StridedArray;

// No library gains from more. Capping it lets calls at different places in the
// arena share a routine.
constexpr int64_t kMostAlignment = codegen::kBufferAlignment;

class CustomRoutine final : public Routine {
 public:
  bool recordable() const override { return false; }

  void Run(Stream& stream, absl::Span<void* const> arrays, double,
           void*) const override {
    stream.Call([&](void* native_stream) {
      static_cast<const ir::Callback*>(arrays[0])->Call(
          {arrays.data() + 1, arrays.size() - 2}, arrays.back(), native_stream);
    });
  }
};

int AlignmentOf(const ir::Graph& graph, const codegen::Plan& plan,
                const StridedArray& array) {
  const int64_t base = array.buffer < std::ssize(graph.inputs)
                           ? graph.inputs[array.buffer].alignment
                           : kMostAlignment | plan.buffers[array.buffer].offset;
  const int64_t bits = base | array.offset * itemsize(array.dtype);
  return static_cast<int>(bits & -bits);
}

Digest KeyOf(const LibraryCall& call, absl::Span<const int> alignments) {
  const ir::Operation& operation = call.operation;
  std::vector<int64_t> words = {static_cast<int64_t>(operation.op),
                                static_cast<int64_t>(operation.dtype),
                                static_cast<int64_t>(operation.math)};
  const auto append = [&words](const auto& values) {
    words.push_back(std::ssize(values));
    for (const int64_t value : values) words.push_back(value);
  };
  append(operation.attrs);
  append(alignments);
  for (const StridedArray& array : call.arrays) {
    words.push_back(static_cast<int64_t>(array.dtype));
    append(array.shape);
    append(array.strides);
  }
  return Digest::Of({reinterpret_cast<const char*>(words.data()),
                     words.size() * sizeof(int64_t)});
}

std::shared_ptr<const Routine> LibraryRoutine(const ir::Graph& graph,
                                              const codegen::Plan& plan,
                                              const LibraryCall& call,
                                              Device& device) {
  if (call.operation.op == ir::Op::kCustom)
    return std::make_shared<CustomRoutine>();
  if (call.operation.op == ir::Op::kGroupedMatmul)
    return PrepareGroups(call, device);
  std::vector<int> alignments;
  for (const StridedArray& array : call.arrays)
    alignments.push_back(AlignmentOf(graph, plan, array));
  return RoutineFor(call, alignments, device);
}

}  // namespace

std::shared_ptr<const Routine> RoutineFor(const LibraryCall& call,
                                          absl::Span<const int> alignments,
                                          Device& device) {
  if (call.operation.op == ir::Op::kCollective) return PrepareCollective(call);
  LruCache<Routine>& cache = device.resources().routines;
  const Digest key = KeyOf(call, alignments);
  std::shared_ptr<const Routine> routine = cache.Find(key);
  if (routine != nullptr) return routine;
  routine = device.backend().Prepare(call, alignments);
  if (routine != nullptr) cache.Insert(key, routine);
  return routine;
}

std::vector<std::shared_ptr<const Routine>> LoadRoutines(
    const ir::Graph& graph, const codegen::Plan& plan, Device& device,
    Caches caches) {
  std::vector<std::shared_ptr<const Routine>> routines;
  for (const codegen::Step& step : plan.steps) {
    const auto* call = std::get_if<LibraryCall>(&step.action);
    routines.push_back(call == nullptr ? nullptr
                       : call->loop != nullptr
                           ? PrepareRepetition(*call, device, caches)
                           : LibraryRoutine(graph, plan, *call, device));
  }
  return routines;
}

void FindDeclined(const ir::Graph& graph, const codegen::Plan& plan,
                  Device& device, std::vector<ir::Operation>& declined) {
  for (const codegen::Step& step : plan.steps) {
    const auto* call = std::get_if<LibraryCall>(&step.action);
    if (call == nullptr) continue;
    if (call->loop != nullptr) {
      FindDeclined(call->loop->step, *call->loop->plan, device, declined);
    } else if (LibraryRoutine(graph, plan, *call, device) == nullptr) {
      declined.push_back(call->operation);
    }
  }
}

}  // namespace tarry::runtime
