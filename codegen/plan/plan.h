// The compiler's result: a flat list of steps over numbered buffers. It holds
// no address and no scalar value, so one plan serves every evaluation of a
// graph.

#ifndef TARRY_CODEGEN_PLAN_PLAN_H_
#define TARRY_CODEGEN_PLAN_PLAN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/dependents.h"
#include "ir/graph.h"
#include "ir/library.h"

namespace tarry::codegen {

using BufferId = int32_t;

// Buffer i is Graph::inputs[i], for each input.
struct PlanBuffer {
  enum Kind : uint8_t {
    kInput,
    kResult,     // Allocated for each run, and handed to the caller.
    kTemporary,  // At `offset` in the run's one arena.
  };

  Kind kind = kInput;
  int64_t bytes = 0;
  int64_t offset = 0;
  bool overwritten = false;  // A donatable input that some step writes to.
};

// The arena and every result must be aligned to this.
inline constexpr int64_t kBufferAlignment = 256;

// The size of the area behind Argument::kCounters.
inline constexpr int64_t kCounterCount = 4096;

// One 64-bit word of a kernel's arguments.
struct Argument {
  enum Kind : uint8_t {
    kBuffer,     // The address of buffer `index`, plus `value` bytes.
    kScalar,     // Literal::ArgumentWord of Graph::scalars[index].
    kImmediate,  // `value`.
    // The address of kCounterCount uint32 that are zero before the launch, that
    // it leaves zero, and that no concurrent launch shares, plus `value` bytes.
    // CUDA only.
    kCounters,
    // The address of flag `index`: a uint32, zero before the run. A kernel that
    // meets an ir::Fault sets that byte of it to 1.
    kIndexError,
    // CPU only: a `bool (*)()` that says whether the run is being abandoned.
    kInterrupted,
    // Inside the compiler only: the kernel's scratch space, plus `value` bytes.
    kScratch,
  };

  Kind kind = kImmediate;
  int32_t index = 0;
  int64_t value = 0;
};

// A translation unit with one `extern "C"` entry point. It includes no header.
//
// CUDA: `__global__ void name(Words)`, whose only parameter is a struct of the
// argument words. Compile with --fmad=false.
// CPU: `void name(const uint64_t* words, int64_t begin, int64_t end)` runs the
// blocks in [begin, end). Blocks are independent, and any thread may run any
// range. Compile with the options in codegen/cpu/options.h.
struct Source {
  std::string name;
  std::string text;
};

// What `explain` shows of a step.
struct StepReport {
  std::string schedule;  // "pointwise", "row", "column", ...; "matmul".
  std::string detail;    // "128 threads a row, in registers".
  // Words for the schedule's choices, which tests look for: "cluster",
  // "streamed".
  std::vector<std::string_view> tags = {};
  int64_t shared_bytes = 0;  // At most, for each block.
  // The kernel's body and its statements, if CompileOptions asked for them.
  std::string stages = {};
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  // Of a collective: by each rank, and the time that takes at nominal rates.
  int64_t bytes_sent = 0;
  double sending_seconds = 0;
  // The nodes of Plan::graph that the step computes, and those that it stores.
  std::vector<ir::NodeId> nodes;
  std::vector<ir::NodeId> stored;
  // For a kTiles, the operations that it replaced.
  std::vector<std::string_view> operations = {};
};

struct Launch {
  int32_t source = 0;  // In Plan::sources.
  std::vector<Argument> arguments;
  int64_t blocks = 1;
  // The rest is for CUDA. Grids and blocks have one dimension.
  int threads = 1;
  // Blocks in a cluster, given at launch. Above 8 the function needs the
  // non-portable attribute.
  int cluster = 1;
  // The kernel waits for its predecessor itself (griddepcontrol.wait), so it
  // should be launched with programmatic stream serialisation.
  bool programmatic = false;
  bool cooperative = false;  // Its blocks wait for each other.
  int dynamic_shared_bytes = 0;
  // The arguments start with this many MatrixWords, which the kernel must get
  // as the tensor maps that they describe. All the arguments then take the
  // space of a whole number of them.
  int tensor_maps = 0;
  int size_in_maps = 0;
};

// A stack of matrices as a kernel's arguments, and the box in which it is
// copied to shared memory. A box's lines have 128 bytes, and are swizzled.
struct MatrixWords {
  uint64_t address;
  uint64_t item_bytes;
  uint64_t sizes[3];    // In elements, from the contiguous axis outwards.
  uint64_t strides[2];  // In bytes.
  uint64_t box_lines;
  uint64_t unused[8];
};

// Sets a whole buffer to zero bytes.
struct Clear {
  BufferId buffer = 0;
};

// Elements of a buffer. The offset and the strides count elements.
struct StridedArray {
  BufferId buffer = 0;
  int64_t offset = 0;
  ir::Shape shape = {};
  ir::Shape strides = {};
  DType dtype = f32;

  int64_t bytes() const { return ir::ElementCount(shape) * itemsize(dtype); }
};

struct Plan;

// A kLoop whose step has a plan of its own. The call's arrays are the count, if
// it is in memory; the first values of the `started` carries; the step's inputs
// after the carries; and the last value of every carry. Its scalars are the
// count, if that is not in memory, and the step's.
struct RepeatedPlan {
  // Its inputs are the position, the carries and the rest. Its outputs are the
  // carries, and if it may stop, a bool that is true to go on.
  ir::Graph step = {};
  std::shared_ptr<const Plan> plan = nullptr;
  size_t started = 0;  // The other carries are stacks, which steps fill in.
  bool count_in_memory = false;
  bool reverse = false;
};

// A node of ir/library.h, or a loop. No array is empty. Half types accumulate
// in f32, and a CPU plan has none. Only Math::fast may use TF32.
struct LibraryCall {
  ir::Operation operation;
  // The operands but the epilogue's scale, and then the results. They are
  // row-major, except for the factors of products and attention's operands.
  std::vector<StridedArray> arrays = {};
  int32_t scale = -1;             // In Graph::scalars, if there is one.
  std::string_view library = "";  // For `explain`.
  // The largest part of the arena that holds nothing during the call.
  int64_t gap_offset = 0;
  int64_t gap_bytes = 0;
  std::shared_ptr<RepeatedPlan> loop = nullptr;
  // In Graph::scalars. A routine gets their Literal::bits after the arrays.
  std::vector<int32_t> scalars = {};
  size_t results = 1;  // How many of the arrays it writes.
  // As for Argument::kIndexError. A routine gets its address last.
  std::optional<int32_t> index_flag = {};
  // On a GPU, a collective runs beside the steps after it, up to a copy of its
  // call that has this set.
  bool awaits = false;

  DType factors() const { return arrays[0].dtype; }
};

struct Step {
  std::variant<Launch, Clear, LibraryCall> action;
  StepReport report;  // Empty for a Clear.
};

template <typename MaybeConstStep, typename Visit>
void ForEachBuffer(MaybeConstStep& step, Visit visit) {
  if (auto* launch = std::get_if<Launch>(&step.action)) {
    for (auto& argument : launch->arguments) {
      if (argument.kind == Argument::kBuffer) visit(argument.index);
    }
  } else if (auto* call = std::get_if<LibraryCall>(&step.action)) {
    for (auto& array : call->arrays) visit(array.buffer);
  } else {
    visit(std::get<Clear>(step.action).buffer);
  }
}

// Why a value goes through memory between two steps.
struct Boundary {
  ir::NodeId node = 0;
  std::string reason;
};

struct Plan {
  std::vector<PlanBuffer> buffers;
  int64_t arena_bytes = 0;
  // The buffer of each of Graph::outputs, row-major. Two may be the same, and
  // one may be an input: unchanged, or overwritten if it was donatable.
  std::vector<BufferId> results;
  std::vector<Source> sources;  // No two are the same.
  std::vector<Step> steps;      // In an order in which they can run.
  bool checks_indices = false;  // Some launch takes Argument::kIndexError.
  // The outputs that an index error spoils. Flag i spoils set i, and one that
  // came with input i spoils set `input_sets[i]`. With no sets, any spoils all.
  std::vector<ir::PositionSet> output_sets;
  std::vector<int32_t> input_sets;
  // The steps before this one write to no input.
  size_t first_overwrite = 0;

  // For `explain`.
  ir::Graph graph;  // After simplification.
  std::vector<Boundary> boundaries;
  int64_t bytes_moved = 0;    // Estimated traffic to device memory.
  int64_t minimum_bytes = 0;  // Each input and each output once.
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_PLAN_PLAN_H_
