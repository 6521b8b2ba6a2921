#ifndef TARRY_CODEGEN_CUDA_KERNEL_WRITER_H_
#define TARRY_CODEGEN_CUDA_KERNEL_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "codegen/body_text.h"
#include "codegen/code.h"
#include "codegen/cuda/window.h"
#include "codegen/schedule.h"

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
};

// The text of one CUDA kernel while it is written. `code` is the body of a
// function that sees the parameters as `p`, and its place as `block` and
// `thread`.
class KernelWriter {
 public:
  KernelWriter(const Kernel& kernel, const Target& target);

  // Statements that define `vars` at the first lane of chunk number `chunk`, a
  // name whose value is below `chunk_limit`. Chunks are numbered in row-major
  // order.
  std::vector<std::string> Decode(absl::Span<const VarId> vars, Lanes lanes,
                                  std::string_view chunk, int64_t chunk_limit);

  // Statements that define `quotient` and `remainder` of `number`, as above.
  std::vector<std::string> Divide(std::string_view number, int64_t limit,
                                  int64_t divisor, std::string_view quotient,
                                  std::string_view remainder);

  void Lines(absl::Span<const std::string> lines);
  // Opens an unrolled loop of `counter` over [0, count).
  void OpenUnrolled(std::string_view counter, int64_t count);
  // "x0", "x1", ...
  std::string NewName(std::string_view stem);

  // A whole kernel, whose entry point is named after `schedule`.
  Emitted Finish(std::string schedule, std::string detail, LaunchShape shape);

  const Kernel& kernel;
  const Target& target;
  Parameters parameters;
  BodyText body;
  Code types;  // Goes before the function.
  Code code;

 private:
  int names_ = 0;
};

// Adds to `text` the entry point, which has `parameter` and runs `statements`,
// and the helpers that they need.
Source CompleteSource(std::string name, std::string_view text,
                      std::string_view parameter, std::string_view statements,
                      const Target& target);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_KERNEL_WRITER_H_
