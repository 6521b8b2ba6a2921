#include "tests/emulator/emulator.h"

#include <algorithm>
#include <cstring>
#include <variant>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/gemm.h"
#include "tests/emulator/runner/job.h"
#include "tests/emulator/toolchain.h"

namespace tarry::emulator {
namespace {

using codegen::Argument;
using codegen::PlanBuffer;

// Poisoned space between allocations, wide enough for a whole block's overrun.
constexpr int64_t kGapBytes = 64 << 10;
// The first makes NaN of every float type. The second makes numbers large
// enough to win a maximum.
constexpr unsigned char kGarbage[] = {0xff, 0x7b};

void Require(bool condition, const char* rule) {
  if (!condition) throw Fault(absl::StrCat("invalid plan: ", rule));
}

// Lays out a plan as the runner's file.
class Image {
 public:
  Image(const ir::Graph& graph, const codegen::Plan& plan,
        absl::Span<const ir::Literal> scalars, uint64_t seed)
      : graph_(graph),
        plan_(plan),
        scalars_(scalars),
        kernels_(Toolchain::Get().Compile(plan.sources)),
        job_{.seed = seed, .garbage = kGarbage[seed % 2]},
        bytes_(sizeof(Job), 0) {
    AllocateMemory();
    std::vector<JobStep> steps;
    for (const codegen::Step& step : plan.steps) {
      steps.push_back(std::visit(
          [&](const auto& action) { return Translate(action); }, step.action));
    }
    job_.steps = Append(steps.data(), steps.size() * sizeof(JobStep));
    job_.step_count = std::ssize(steps);
    std::memcpy(bytes_.data(), &job_, sizeof(Job));
  }

  absl::Span<std::byte> Buffer(codegen::BufferId id) {
    const Extent extent = buffers_.at(id);
    return {reinterpret_cast<std::byte*>(bytes_.data()) + extent.start,
            static_cast<size_t>(extent.bytes)};
  }

  bool index_error() const { return bytes_[index_error_.start] != 0; }

  void Run() {
    const std::string failure = Toolchain::Get().RunJob(bytes_);
    if (failure.empty()) return;
    std::memcpy(&job_, bytes_.data(), sizeof(Job));
    throw Fault(absl::StrCat("step ", job_.current_step, ": ", failure));
  }

 private:
  Extent Allocate(int64_t bytes, int fill, int misalignment = 0) {
    const int64_t start =
        ir::RoundUp(std::ssize(bytes_) + kGapBytes, codegen::kBufferAlignment) +
        misalignment;
    bytes_.resize(start, static_cast<char>(job_.garbage));
    bytes_.append(bytes, static_cast<char>(fill));
    return {start, bytes};
  }

  int64_t Append(const void* data, size_t size) {
    const int64_t start = ir::RoundUp(std::ssize(bytes_), sizeof(int64_t));
    bytes_.resize(start);
    bytes_.append(static_cast<const char*>(data), size);
    return start;
  }

  void AllocateMemory() {
    job_.counters = Allocate(codegen::kCounterCount * sizeof(uint32_t), 0);
    index_error_ = Allocate(sizeof(uint32_t), 0);
    const Extent arena = Allocate(plan_.arena_bytes, job_.garbage);
    for (const PlanBuffer& buffer : plan_.buffers) {
      if (buffer.kind == PlanBuffer::kTemporary) {
        Require(
            buffer.offset >= 0 && buffer.offset + buffer.bytes <= arena.bytes,
            "a temporary lies outside the arena");
        buffers_.push_back({arena.start + buffer.offset, buffer.bytes});
      } else if (buffer.kind == PlanBuffer::kResult) {
        buffers_.push_back(Allocate(buffer.bytes, job_.garbage));
      } else {
        const ir::InputInfo& input = graph_.inputs.at(buffers_.size());
        buffers_.push_back(
            Allocate(graph_[input.node].bytes(), 0, input.alignment));
      }
    }
    job_.memory = {job_.counters.start,
                   Allocate(0, 0).start - job_.counters.start};
  }

  JobArgument Translate(const Argument& argument) const {
    const auto address = [](Extent buffer, int64_t offset) {
      return JobArgument{true, static_cast<uint64_t>(buffer.start + offset),
                         buffer};
    };
    switch (argument.kind) {
      case Argument::kBuffer:
        return address(buffers_.at(argument.index), argument.value);
      case Argument::kScalar:
        return {.word = scalars_.at(argument.index)
                            .ArgumentWord(
                                graph_[graph_.scalars[argument.index]].dtype)};
      case Argument::kImmediate:
        return {.word = static_cast<uint64_t>(argument.value)};
      case Argument::kCounters:
        return address(job_.counters, argument.value);
      case Argument::kIndexError:
        Require(plan_.checks_indices, "`checks_indices` is not set");
        return address(index_error_, 0);
      default:
        throw Fault("invalid plan: an argument was left unresolved");
    }
  }

  JobStep Translate(const codegen::Launch& launch) {
    Require(launch.threads > 0 && launch.threads <= 1024 &&
                launch.threads % 32 == 0,
            "a block must be 1 to 32 whole warps");
    Require(launch.cluster > 0 && launch.cluster <= 16 && launch.blocks > 0 &&
                launch.blocks <= INT32_MAX &&
                launch.blocks % launch.cluster == 0,
            "a grid must be whole clusters");
    std::vector<JobArgument> arguments;
    for (const Argument& argument : launch.arguments) {
      arguments.push_back(Translate(argument));
    }
    const auto& [library, symbol] = kernels_.at(launch.source);
    return {.kind = JobStep::kLaunch,
            .launch = {
                .library = Append(library.c_str(), library.size() + 1),
                .symbol = Append(symbol.c_str(), symbol.size() + 1),
                .arguments = Append(arguments.data(),
                                    arguments.size() * sizeof(JobArgument)),
                .argument_count = std::ssize(arguments),
                .blocks = launch.blocks,
                .threads = launch.threads,
                .cluster = launch.cooperative ? static_cast<int>(launch.blocks)
                                              : launch.cluster,
                .dynamic_shared_bytes = launch.dynamic_shared_bytes,
                .waits_for_earlier_blocks = absl::StrContains(
                    plan_.sources[launch.source].text, "__nanosleep")}};
  }

  JobStep Translate(const codegen::Clear& clear) const {
    return {.kind = JobStep::kClear, .clear = buffers_.at(clear.buffer)};
  }

  JobMatrix Translate(const codegen::StridedArray& array,
                      const codegen::Gemm::Operand& x) const {
    return {buffers_.at(array.buffer), array.offset, x.batch_stride,
            x.transposed ? 1 : x.leading, x.transposed ? x.leading : 1};
  }

  JobStep Translate(const codegen::LibraryCall& call) const {
    Require(call.operation.op == ir::Op::kMatmul && !IsOptional(call),
            "only plain products are emulated");
    const codegen::Gemm gemm = codegen::GemmOf(call);
    Require(std::min({gemm.batch, gemm.m, gemm.n, gemm.k}) > 0,
            "a product is empty");
    const Element element = gemm.dtype == f16    ? Element::kF16
                            : gemm.dtype == bf16 ? Element::kBf16
                            : gemm.dtype == f32  ? Element::kF32
                                                 : Element::kF64;
    return {.kind = JobStep::kGemm,
            .gemm = {element, gemm.batch, gemm.m, gemm.n, gemm.k,
                     Translate(call.arrays[0], gemm.a),
                     Translate(call.arrays[1], gemm.b),
                     Translate(call.arrays[2], {gemm.m * gemm.n, gemm.n})}};
  }

  const ir::Graph& graph_;
  const codegen::Plan& plan_;
  absl::Span<const ir::Literal> scalars_;
  std::vector<CompiledKernel> kernels_;
  Job job_;
  std::string bytes_;
  std::vector<Extent> buffers_;
  Extent index_error_;
};

}  // namespace

const std::string& WhyUnavailable() {
  return Toolchain::Get().why_unavailable();
}

Results Run(const ir::Graph& graph, const codegen::Plan& plan,
            absl::Span<const void* const> inputs,
            absl::Span<const ir::Literal> scalars, uint64_t seed) {
  if (!WhyUnavailable().empty()) throw Fault(WhyUnavailable());
  Image image(graph, plan, scalars, seed);
  const auto input = [&](int i) {
    return absl::Span(static_cast<const std::byte*>(inputs[i]),
                      graph[graph.inputs[i].node].bytes());
  };
  for (int i = 0; i < std::ssize(inputs); ++i) {
    std::ranges::copy(input(i), image.Buffer(i).begin());
  }

  image.Run();

  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!graph.inputs[i].donatable && image.Buffer(i) != input(i)) {
      throw Fault(absl::StrCat("input ", i, " was overwritten"));
    }
  }
  Results results{.index_error = image.index_error()};
  for (codegen::BufferId id : plan.results) {
    results.outputs.emplace_back(image.Buffer(id).begin(),
                                 image.Buffer(id).end());
  }
  return results;
}

}  // namespace tarry::emulator
