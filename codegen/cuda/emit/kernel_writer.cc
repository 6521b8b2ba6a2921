#include "codegen/cuda/emit/kernel_writer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/print.h"
#include "codegen/kernel/cost.h"
#include "codegen/loop/passes.h"
#include "tarry/error.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

constexpr int64_t kMaxBlocks = (int64_t{1} << 31) - 1;

// Unroll brings in a kMin when its last tile overlaps the one before.
bool StoresTwice(const Kernel& kernel) {
  return std::ranges::any_of(kernel.AllIndices(), [&](Index index) {
    return std::ranges::any_of(kernel.indices[index].terms, [&](ir::Term term) {
      return kernel.indices.atom(term.atom).kind == ir::Atom::kMin;
    });
  });
}

}  // namespace

KernelWriter::KernelWriter(const Kernel& kernel, const Target& target)
    : kernel(kernel),
      target(target),
      parameters(NeedsWideIndex(kernel), IsSmall(kernel, target)),
      body(kernel, parameters) {}

loop::Block KernelWriter::Divide(std::string_view number, int64_t limit,
                                 int64_t divisor, std::string_view quotient,
                                 std::string_view remainder) {
  return {loop::LetIndex(std::string(quotient),
                         parameters.Quotient(number, limit - 1, divisor)),
          loop::LetIndex(std::string(remainder),
                         StrCat(number, " - ", quotient, " * ",
                                parameters.Size("extent", divisor)))};
}

loop::Block KernelWriter::Decode(absl::Span<const VarId> vars, Lanes lanes,
                                 std::string_view chunk, int64_t chunk_limit) {
  loop::Block lines;
  std::string rest(chunk);
  for (size_t i = vars.size(); i-- > 0;) {
    const int step = lanes.CountIn(Bit(vars[i]));
    const int64_t count = kernel.indices.extent(vars[i]) / step;
    const std::string name = VarName(vars[i]);
    std::string digit = i == 0 ? rest : "0";
    if (i > 0 && count > 1) {
      const std::string above = StrCat("above_", name);
      digit = step == 1 ? name : StrCat("chunk_", name);
      for (loop::Statement& line :
           Divide(rest, chunk_limit, count, above, digit)) {
        lines.push_back(std::move(line));
      }
      rest = above;
      chunk_limit = ir::CeilDiv(chunk_limit, count);
    }
    if (digit == name) continue;
    lines.push_back(
        loop::LetIndex(name, step == 1 ? digit : StrCat(digit, " * ", step)));
  }
  return lines;
}

int64_t KernelWriter::TakeScratch(int64_t bytes) {
  return std::exchange(scratch_bytes_,
                       ir::RoundUp(scratch_bytes_ + bytes, kBufferAlignment));
}

std::string KernelWriter::NewName(std::string_view stem) {
  return StrCat(stem, names_++);
}

Emitted KernelWriter::Finish(std::string schedule, std::string detail,
                             LaunchShape shape) {
  if (shape.blocks > kMaxBlocks) {
    throw ShapeError(StrCat(
        "a kernel over ", kernel.row_count(), " x ", kernel.column_count(),
        " elements needs more blocks than a GPU can launch"));
  }
  const auto statements = std::make_shared<const loop::Block>(code.Finish());
  if (const std::string fault = loop::FindDivergentBarrier(*statements);
      !fault.empty()) {
    throw InternalError(StrCat("in a ", schedule, " kernel, ", fault));
  }
  std::string text = StrCat(
      parameters.Declaration(), "\nconstexpr int kThreads = ", shape.threads,
      ";\nconstexpr int kResidentBlocks = ", shape.resident_blocks, ";\n\n",
      types, "TA_FN void run(const Params& p, const idx block) {\n",
      "  const int thread = threadIdx.x;\n", Print(*statements), "}\n");
  const Work work = MeasureWork(kernel);
  EmittedLaunch launch = {
      .source = CompleteSource(
          StrCat("tarry_", absl::StrReplaceAll(schedule, {{" ", "_"}})), text,
          "Params p", "  run(p, blockIdx.x);\n", target),
      .launch = {.arguments = parameters.arguments(),
                 .blocks = shape.blocks,
                 .threads = shape.threads,
                 .cluster = shape.cluster,
                 .programmatic = LaunchesEarly(target) &&
                                 shape.may_start_early && !shape.cooperative,
                 .cooperative = shape.cooperative},
      .report = {.schedule = std::move(schedule),
                 .detail = std::move(detail),
                 .tags = std::move(tags),
                 .shared_bytes = loop::SharedBytes(*statements),
                 .bytes_read = work.bytes_read,
                 .bytes_written = work.bytes_written},
      .packable_text =
          shape.cluster == 1 && !kernel.serial ? std::move(text) : "",
      .counters = int{shape.cooperative},
      .statements = statements};
  return {.launches = {std::move(launch)},
          .scratch_bytes = scratch_bytes_,
          .allows_in_place = !StoresTwice(kernel)};
}

}  // namespace tarry::codegen::cuda
