#ifndef TARRY_CODEGEN_CUDA_EMIT_KERNEL_WRITER_H_
#define TARRY_CODEGEN_CUDA_EMIT_KERNEL_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "codegen/cuda/cost/window.h"
#include "codegen/kernel/schedule.h"
#include "codegen/loop/builder.h"
#include "codegen/text/body_text.h"

namespace tarry::codegen::cuda {

struct LaunchShape {
  int64_t blocks = 1;
  int threads = 1;
  int cluster = 1;
  // Caps the registers so that this many blocks fit a multiprocessor.
  int resident_blocks = 1;
  // Blocks that start while the kernel before is still running land unevenly on
  // the multiprocessors, which a grid of a few long blocks never makes up for.
  bool may_start_early = true;
  bool cooperative = false;  // It calls `grid_sync`.
};

// One CUDA kernel while it is written. `code` is the body of a
// function that sees the parameters as `p`, and its place as `block` and
// `thread`.
class KernelWriter {
 public:
  KernelWriter(const Kernel& kernel, const Target& target);

  // Statements that define `vars` at the first lane of chunk number `chunk`, a
  // name whose value is below `chunk_limit`. Chunks are numbered in row-major
  // order.
  loop::Block Decode(absl::Span<const VarId> vars, Lanes lanes,
                     std::string_view chunk, int64_t chunk_limit);

  // Statements that define `quotient` and `remainder` of `number`, as above.
  loop::Block Divide(std::string_view number, int64_t limit, int64_t divisor,
                     std::string_view quotient, std::string_view remainder);

  // The offset of new scratch space.
  int64_t TakeScratch(int64_t bytes);
  // "x0", "x1", ...
  std::string NewName(std::string_view stem);

  // A whole kernel, whose entry point is named after `schedule`.
  Emitted Finish(std::string schedule, std::string detail, LaunchShape shape);

  const Kernel& kernel;
  const Target& target;
  Parameters parameters;
  BodyText body;
  std::string types;  // Definitions that go before the function.
  loop::Builder code;
  std::vector<std::string_view> tags;

 private:
  int names_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_EMIT_KERNEL_WRITER_H_
