#include "runtime/lazy/measure.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "ir/check.h"
#include "ir/solver.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/executable.h"
#include "runtime/lazy/binding.h"
#include "runtime/lazy/outstanding.h"
#include "runtime/lazy/walk.h"

namespace tarry::runtime {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// A compiler sets itself up at its first use, which is part of loading it.
void LoadLibraries(const ir::Graph& graph, Device& device, Caches caches) {
  Backend& backend = device.backend();
  backend.CompilerIdentity();
  if (caches == Caches::kIgnore) {
    backend.Compile({"empty", device.target().kind == codegen::Target::kCuda
                                  ? "extern \"C\" __global__ void empty() {}"
                                  : "extern \"C\" void empty() {}"});
  }
  for (const ir::Node& node : graph.nodes) {
    const bool generated =
        node.op == ir::Op::kSolver && ir::Solver::Of(node).IsSmall(node.dtype);
    if (ir::IsLibraryCall(node.op) && node.op != ir::Op::kCustom && !generated)
      backend.LoadLibraryFor(node.op);
  }
}

}  // namespace

struct PreparedEvaluation::State {
  Device* device = nullptr;
  std::vector<NodeRef> inputs;  // Held, so that no evaluation donates them.
  Arguments arguments;
  std::vector<ir::Operation> outputs;
  codegen::Plan plan;
  std::shared_ptr<const Executable> executable;
  runtime::Results results;
  double planning_seconds = 0;
  double compile_seconds = 0;
};

PreparedEvaluation::PreparedEvaluation(absl::Span<Node* const> nodes,
                                       const PrepareOptions& options)
    : state_(std::make_unique<State>()) {
  TARRY_CHECK(!nodes.empty());
  Device& device = nodes[0]->device();
  state_->device = &device;
  for (const Node* node : nodes) {
    TARRY_CHECK(&node->device() == &device);
    state_->outputs.push_back(node->operation());
  }
  RunOutstandingFor(nodes);
  const Walk walk(nodes, Walk::Purpose::kInspect);
  for (const Walk::Entry& entry : walk.entries()) {
    if (entry.stored) state_->inputs.push_back(NodeRef::Share(entry.node));
  }
  const Binding binding(walk, walk.outputs(), nullptr);
  state_->arguments = binding.arguments();
  ir::Graph graph = binding.BuildGraph();
  counters.plans.Add();
  if (device.backend().interprets()) {
    state_->executable = Interpret(std::move(graph));
    return;
  }

  const Caches caches = options.ignore_caches ? Caches::kIgnore : Caches::kUse;
  LoadLibraries(graph, device, caches);
  const Clock::time_point start = Clock::now();
  state_->plan = PlanFor(graph, device, options.compile);
  state_->planning_seconds = SecondsSince(start);
  state_->executable = LoadPlan(graph, state_->plan, device, caches);
  state_->compile_seconds = SecondsSince(start);
}

PreparedEvaluation::PreparedEvaluation(PreparedEvaluation&&) noexcept = default;
PreparedEvaluation& PreparedEvaluation::operator=(
    PreparedEvaluation&&) noexcept = default;
PreparedEvaluation::~PreparedEvaluation() = default;

void PreparedEvaluation::Run() {
  state_->results = {};
  state_->results =
      state_->executable->Run(state_->arguments, CurrentStream(device()));
}

std::vector<NodeRef> PreparedEvaluation::Results() const {
  const runtime::Results& results = state_->results;
  TARRY_CHECK(results.buffers.size() == state_->outputs.size());
  std::vector<NodeRef> nodes;
  for (size_t i = 0; i < results.buffers.size(); ++i) {
    const ir::Operation& output = state_->outputs[i];
    nodes.push_back(NodeRef::Adopt(new Node(
        output.dtype, output.shape, results.buffers[i], results.checks_of(i))));
  }
  return nodes;
}

Device& PreparedEvaluation::device() const { return *state_->device; }

const codegen::Plan& PreparedEvaluation::plan() const { return state_->plan; }

double PreparedEvaluation::compile_seconds() const {
  return state_->compile_seconds;
}

double PreparedEvaluation::planning_seconds() const {
  return state_->planning_seconds;
}

double TimeOnDevice(Device& device, absl::FunctionRef<void()> enqueue) {
  Stream& stream = CurrentStream(device);
  stream.Synchronize();
  const std::unique_ptr<Event> start = stream.RecordEvent();
  enqueue();
  const std::unique_ptr<Event> end = stream.RecordEvent();
  stream.Synchronize();
  return end->SecondsSince(*start);
}

double MeasureCopyBandwidth(Device& device) {
  // Many times any cache, yet a small part of the memory.
  constexpr int64_t kGpuBytes = int64_t{1} << 30;
  constexpr int64_t kCpuBytes = int64_t{1} << 29;
  constexpr int kMemoryShareDivisor = 16;
  constexpr int kTrials = 5;
  const bool gpu = device.target().kind == codegen::Target::kCuda;
  // Copies in a row hide the time that a GPU takes to start one.
  const int copies = gpu ? 8 : 1;
  const int64_t bytes =
      ir::RoundUp(std::min(gpu ? kGpuBytes : kCpuBytes,
                           device.memory_bytes() / kMemoryShareDivisor),
                  1 << 20);

  Stream& stream = CurrentStream(device);
  MemoryPool& memory = device.resources().memory;
  const BufferRef from = memory.Allocate(bytes, stream);
  const BufferRef to = memory.Allocate(bytes, stream);
  stream.Clear(from->data(), bytes);
  stream.Clear(to->data(), bytes);
  double best = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < kTrials; ++trial) {
    best = std::min(best, TimeOnDevice(device, [&] {
                      for (int i = 0; i < copies; ++i) {
                        stream.Copy(to->data(), from->data(), bytes);
                      }
                    }));
  }
  return 2.0 * static_cast<double>(bytes) * copies / best;
}

}  // namespace tarry::runtime
