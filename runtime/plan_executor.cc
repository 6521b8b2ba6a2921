#include <algorithm>
#include <bit>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/fixed_array.h"
#include "ir/check.h"
#include "runtime/device_resources.h"
#include "runtime/executable.h"
#include "runtime/routines.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

using codegen::Argument;
using codegen::BufferId;
using codegen::PlanBuffer;

struct KernelStep {
  codegen::Launch launch;
  std::shared_ptr<const Kernel> kernel;
};

struct LibraryStep {
  struct Place {
    BufferId buffer;
    int64_t bytes;
  };

  absl::InlinedVector<Place, 5> arrays;
  int32_t scale;
  std::shared_ptr<const Routine> routine;
};

using Step = std::variant<KernelStep, codegen::Clear, LibraryStep>;

// What the steps of one run refer to.
struct Frame {
  Stream& stream;
  absl::Span<const ir::Literal> scalars;
  absl::FixedArray<std::byte*, 32> addresses;  // Of each PlanBuffer.
  absl::FixedArray<uint64_t, 256> words;
  void* kernel_counters = nullptr;
  uint32_t* error_word = nullptr;
  void* workspace = nullptr;
};

uint64_t Word(const void* address) { return std::bit_cast<uint64_t>(address); }

// It keeps none of the plan's text, so that a cached one is small.
class PlanExecutor final : public Executable {
 public:
  PlanExecutor(const ir::Graph& graph, const codegen::Plan& plan,
               Device& device, Caches caches);

  Results Run(const Arguments& arguments, Stream& stream) const override;

 private:
  void AddStep(const codegen::Launch& launch,
               std::shared_ptr<const Kernel> kernel);
  void AddStep(const codegen::LibraryCall& call,
               std::shared_ptr<const Routine> routine);

  void RunStep(const KernelStep& step, Frame& frame) const;
  void RunStep(const codegen::Clear& clear, Frame& frame) const;
  void RunStep(const LibraryStep& step, Frame& frame) const;

  const std::vector<PlanBuffer> buffers_;
  const std::vector<BufferId> results_;
  const int64_t arena_bytes_;
  const bool checks_indices_;
  std::vector<BufferId> overwritten_;  // Donated inputs that are written to.
  std::vector<DType> scalar_dtypes_;
  std::vector<Step> steps_;
  size_t most_words_ = 1;
  int64_t workspace_bytes_ = 0;
  int64_t launches_ = 0;
  int64_t library_calls_ = 0;
  bool needs_kernel_counters_ = false;
};

PlanExecutor::PlanExecutor(const ir::Graph& graph, const codegen::Plan& plan,
                           Device& device, Caches caches)
    : buffers_(plan.buffers),
      results_(plan.results),
      arena_bytes_(plan.arena_bytes),
      checks_indices_(plan.checks_indices) {
  TARRY_CHECK(results_.size() == graph.outputs.size());
  for (const ir::NodeId scalar : graph.scalars) {
    scalar_dtypes_.push_back(graph[scalar].dtype);
  }
  for (const BufferId result : results_) {
    TARRY_CHECK(buffers_[result].kind != PlanBuffer::kTemporary);
  }
  for (BufferId id = 0; id < std::ssize(graph.inputs); ++id) {
    if (buffers_[id].overwritten) overwritten_.push_back(id);
  }
  const auto kernels = LoadKernels(plan.sources, device, caches);
  const auto routines = LoadRoutines(graph, plan, device);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const codegen::Step& step = plan.steps[i];
    if (const auto* launch = std::get_if<codegen::Launch>(&step.action)) {
      AddStep(*launch, kernels[launch->source]);
    } else if (const auto* call =
                   std::get_if<codegen::LibraryCall>(&step.action)) {
      AddStep(*call, routines[i]);
    } else {
      steps_.emplace_back(std::get<codegen::Clear>(step.action));
    }
  }
}

void PlanExecutor::AddStep(const codegen::Launch& launch,
                           std::shared_ptr<const Kernel> kernel) {
  if (launch.blocks == 0) return;
  for (const Argument& argument : launch.arguments) {
    TARRY_CHECK(argument.kind != Argument::kScratch);
    TARRY_CHECK(argument.kind != Argument::kIndexError || checks_indices_);
    needs_kernel_counters_ |= argument.kind == Argument::kCounters;
  }
  most_words_ = std::max(most_words_, launch.arguments.size());
  steps_.emplace_back(KernelStep{launch, std::move(kernel)});
  ++launches_;
}

void PlanExecutor::AddStep(const codegen::LibraryCall& call,
                           std::shared_ptr<const Routine> routine) {
  TARRY_CHECK(routine != nullptr);
  workspace_bytes_ = std::max(workspace_bytes_, routine->workspace_bytes());
  LibraryStep step = {.scale = call.scale, .routine = std::move(routine)};
  for (const codegen::StridedArray& array : call.arrays) {
    step.arrays.push_back(
        {array.buffer, array.offset * itemsize(call.operation.dtype)});
  }
  steps_.emplace_back(std::move(step));
  ++library_calls_;
}

Results PlanExecutor::Run(const Arguments& arguments, Stream& stream) const {
  for (Buffer* input : arguments.buffers) {
    if (input->lost()) {
      throw DeviceError(
          "this array cannot be computed: an earlier attempt failed while it "
          "was updating an operand in place");
    }
    input->PrepareRead(stream);
  }

  DeviceResources& resources = stream.device().resources();
  Frame frame = {stream, arguments.scalars,
                 decltype(Frame::addresses)(buffers_.size()),
                 decltype(Frame::words)(most_words_)};
  const int64_t workspace_offset =
      ir::RoundUp(arena_bytes_, codegen::kBufferAlignment);
  BufferRef arena;
  std::byte* arena_start = nullptr;
  if (workspace_bytes_ > 0 || arena_bytes_ > 0) {
    arena = resources.memory.Allocate(workspace_bytes_ > 0
                                          ? workspace_offset + workspace_bytes_
                                          : arena_bytes_,
                                      stream);
    arena_start = arena->data();
    if (workspace_bytes_ > 0) frame.workspace = arena_start + workspace_offset;
  }
  absl::FixedArray<BufferRef, 32> fresh(buffers_.size());
  for (size_t id = 0; id < buffers_.size(); ++id) {
    const PlanBuffer& buffer = buffers_[id];
    if (buffer.kind == PlanBuffer::kInput) {
      frame.addresses[id] = arguments.buffers[id]->data();
    } else if (buffer.kind == PlanBuffer::kResult) {
      fresh[id] = resources.memory.Allocate(buffer.bytes, stream);
      frame.addresses[id] = fresh[id]->data();
    } else {
      frame.addresses[id] = arena_start + buffer.offset;
    }
  }
  if (needs_kernel_counters_) frame.kernel_counters = stream.KernelCounters();
  std::shared_ptr<ErrorFlag> flag;
  if (checks_indices_) {
    flag = resources.error_flags.Take(stream);
    frame.error_word = flag->word;
  }
  Results results = {.checks = arguments.checks};
  results.buffers.reserve(results_.size());

  size_t done = 0;
  try {
    for (; done < steps_.size(); ++done) {
      std::visit([&](const auto& step) { RunStep(step, frame); }, steps_[done]);
    }
    const Ticket ticket = stream.TakeTicket();
    for (const BufferId id : overwritten_) {
      arguments.buffers[id]->set_ticket(ticket);
    }
    for (const BufferId id : results_) {
      if (buffers_[id].kind == PlanBuffer::kInput) {
        results.buffers.emplace_back(arguments.buffers[id]);
      } else {
        fresh[id]->set_ticket(ticket);
        results.buffers.push_back(fresh[id]);
      }
    }
    if (flag != nullptr) {
      flag->ticket = ticket;
      IndexChecksBuilder checks;
      checks.Add(arguments.checks);
      checks.Add(flag);
      results.checks = std::move(checks).Build();
    }
  } catch (...) {
    if (flag != nullptr) flag->ticket = stream.TakeTicket();
    if (done > 0) {
      for (const BufferId id : overwritten_) arguments.buffers[id]->set_lost();
    }
    throw;
  }
  counters.evaluations.Add();
  counters.launches.Add(launches_);
  if (library_calls_ > 0) counters.library_calls.Add(library_calls_);
  return results;
}

void PlanExecutor::RunStep(const KernelStep& step, Frame& frame) const {
  uint64_t* word = frame.words.data();
  for (const Argument& argument : step.launch.arguments) {
    switch (argument.kind) {
      case Argument::kBuffer:
        *word = Word(frame.addresses[argument.index]) + argument.value;
        break;
      case Argument::kScalar:
        *word = frame.scalars[argument.index].ArgumentWord(
            scalar_dtypes_[argument.index]);
        break;
      case Argument::kImmediate:
        *word = argument.value;
        break;
      case Argument::kCounters:
        *word = Word(frame.kernel_counters) + argument.value;
        break;
      case Argument::kIndexError:
        *word = Word(frame.error_word);
        break;
      case Argument::kScratch:
        TARRY_UNREACHABLE();
    }
    ++word;
  }
  frame.stream.Launch(*step.kernel, step.launch, frame.words.data());
}

void PlanExecutor::RunStep(const codegen::Clear& clear, Frame& frame) const {
  const int64_t bytes = buffers_[clear.buffer].bytes;
  if (bytes > 0) frame.stream.Clear(frame.addresses[clear.buffer], bytes);
}

void PlanExecutor::RunStep(const LibraryStep& step, Frame& frame) const {
  absl::InlinedVector<void*, 5> arrays;
  for (const auto [buffer, bytes] : step.arrays) {
    arrays.push_back(frame.addresses[buffer] + bytes);
  }
  step.routine->Run(frame.stream, arrays,
                    step.scale < 0 ? 1 : frame.scalars[step.scale].as_double(),
                    frame.workspace);
}

}  // namespace

std::shared_ptr<const Executable> LoadPlan(const ir::Graph& graph,
                                           const codegen::Plan& plan,
                                           Device& device, Caches caches) {
  return std::make_shared<PlanExecutor>(graph, plan, device, caches);
}

}  // namespace tarry::runtime
