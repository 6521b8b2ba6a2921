#include "runtime/cuda/graph_loops.h"

#include <bit>
#include <utility>

namespace tarry::runtime::cuda {
namespace {

constexpr std::string_view kStepper = R"(
using i64 = long long;
extern "C" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);
struct State { i64 count, done, positions[1]; };
struct Words {
  unsigned long long handle;
  State* state;
  i64 starts, count;
  const i64* count_at;
  const bool* goes_on;
  i64 taken, wanted, reverse;
};
extern "C" __global__ void tarry_stepper(const Words w) {
  const i64 count = !w.starts ? w.state->count : w.count_at ? *w.count_at : w.count;
  const i64 done = w.starts ? 0 : w.state->done + w.taken;
  const bool stopped = w.goes_on && w.taken > 0 && !*w.goes_on;
  w.state->count = count;
  w.state->done = done;
  i64* positions = w.state->positions;
  for (i64 i = 0; i < w.wanted; ++i) positions[i] = w.reverse ? count - 1 - done - i : done + i;
  cudaGraphSetConditional(w.handle, !stopped && count - done >= w.wanted);
}
)";

Nodes AddCopy(const GraphBuilder& builder, const MemoryCopy& copy,
              const Nodes& after) {
  const CUDA_MEMCPY3D parameters = {
      .srcMemoryType = CU_MEMORYTYPE_DEVICE,
      .srcDevice = std::bit_cast<CUdeviceptr>(copy.from),
      .dstMemoryType = CU_MEMORYTYPE_DEVICE,
      .dstDevice = std::bit_cast<CUdeviceptr>(copy.to),
      .WidthInBytes = static_cast<size_t>(copy.bytes),
      .Height = 1,
      .Depth = 1};
  CUgraphNode node = nullptr;
  Check(GetDriver().cuGraphAddMemcpyNode(&node, builder.graph, First(after),
                                         after.size(), &parameters,
                                         builder.context),
        kBuilding);
  return {node};
}

// A WHILE node that takes `steps` in each trip, for as long as so many remain.
Nodes AddWhile(const GraphBuilder& builder, const Repetition& loop,
               uint64_t steps, bool starts, const CudaKernel& stepper,
               Nodes after) {
  const Driver& driver = GetDriver();
  CUgraphConditionalHandle handle = 0;
  Check(driver.cuGraphConditionalHandleCreate(&handle, builder.graph,
                                              builder.context, 0, 0),
        kBuilding);
  const auto add_stepper = [&](const GraphBuilder& to, uint64_t taken,
                               const Nodes& before) {
    const uint64_t words[] = {handle,
                              std::bit_cast<uint64_t>(loop.state),
                              starts && taken == 0,
                              static_cast<uint64_t>(loop.count),
                              std::bit_cast<uint64_t>(loop.count_at),
                              std::bit_cast<uint64_t>(loop.goes_on),
                              taken,
                              steps,
                              loop.reverse};
    return to.AddLaunch(stepper, {}, words, before);
  };
  after = add_stepper(builder, 0, after);
  CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  parameters.conditional = {.handle = handle,
                            .type = CU_GRAPH_COND_TYPE_WHILE,
                            .size = 1,
                            .ctx = builder.context};
  CUgraphNode node = nullptr;
  Check(driver.cuGraphAddNode(&node, builder.graph, First(after), nullptr,
                              after.size(), &parameters),
        kBuilding);
  const GraphBuilder body = {builder.context,
                             parameters.conditional.phGraph_out[0],
                             builder.outermost, builder.scratch};
  Nodes last;
  for (uint64_t i = 0; i < steps; ++i)
    last = AddScript(body, loop.steps[i], stepper, std::move(last));
  if (steps == 1)
    last = AddScript(body, loop.restore, stepper, std::move(last));
  add_stepper(body, steps, last);
  return {node};
}

}  // namespace

codegen::Source StepperSource() {
  return {"tarry_stepper", std::string(kStepper)};
}

Nodes AddScript(const GraphBuilder& builder, const Script& script,
                const CudaKernel& stepper, Nodes after) {
  for (const Action& action : script) {
    if (const auto* bound = std::get_if<BoundStep>(&action.is)) {
      after = builder.AddStep(bound->step, bound->words.data(), after);
    } else if (const auto* copy = std::get_if<MemoryCopy>(&action.is)) {
      after = AddCopy(builder, *copy, after);
    } else {
      const auto& loop = std::get<Repetition>(action.is);
      const bool in_rounds =
          loop.goes_on == nullptr &&
          (loop.count_at != nullptr || loop.count >= std::ssize(loop.steps));
      if (in_rounds)
        after = AddWhile(builder, loop, loop.steps.size(), true, stepper,
                         std::move(after));
      after = AddWhile(builder, loop, 1, !in_rounds, stepper, std::move(after));
    }
  }
  return after;
}

}  // namespace tarry::runtime::cuda
