#include "codegen/cuda/kernel_writer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/cost.h"
#include "codegen/cuda/base_helpers.h"
#include "codegen/cuda/combiners_helpers.h"
#include "codegen/cuda/limits.h"
#include "codegen/cuda/memory_helpers.h"
#include "codegen/cuda/scan_helpers.h"
#include "codegen/cuda/team_helpers.h"
#include "codegen/helper_library.h"
#include "codegen/scalar_helpers.h"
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
      body(kernel, parameters),
      code(1) {}

std::vector<std::string> KernelWriter::Divide(std::string_view number,
                                              int64_t limit, int64_t divisor,
                                              std::string_view quotient,
                                              std::string_view remainder) {
  return {StrCat("const idx ", quotient, " = ",
                 parameters.Quotient(number, limit - 1, divisor), ";"),
          StrCat("const idx ", remainder, " = ", number, " - ", quotient, " * ",
                 parameters.Size("extent", divisor), ";")};
}

std::vector<std::string> KernelWriter::Decode(absl::Span<const VarId> vars,
                                              Lanes lanes,
                                              std::string_view chunk,
                                              int64_t chunk_limit) {
  std::vector<std::string> lines;
  std::string rest(chunk);
  for (size_t i = vars.size(); i-- > 0;) {
    const int step = lanes.CountIn(Bit(vars[i]));
    const int64_t count = kernel.indices.extent(vars[i]) / step;
    const std::string name = StrCat("i", vars[i]);
    std::string digit = i == 0 ? rest : "0";
    if (i > 0 && count > 1) {
      const std::string above = StrCat("above_", name);
      digit = step == 1 ? name : StrCat("chunk_", name);
      for (std::string& line : Divide(rest, chunk_limit, count, above, digit)) {
        lines.push_back(std::move(line));
      }
      rest = above;
      chunk_limit = ir::CeilDiv(chunk_limit, count);
    }
    if (digit == name) continue;
    lines.push_back(StrCat("const idx ", name, " = ", digit,
                           step == 1 ? "" : StrCat(" * ", step), ";"));
  }
  return lines;
}

void KernelWriter::Lines(absl::Span<const std::string> lines) {
  for (const std::string& line : lines) code.Line(line);
}

void KernelWriter::OpenUnrolled(std::string_view counter, int64_t count) {
  code.Line("#pragma unroll");
  code.Open("for (int ", counter, " = 0; ", counter, " < ", count, "; ++",
            counter, ")");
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
  std::string text = StrCat(
      parameters.Declaration(), "\nconstexpr int kThreads = ", shape.threads,
      ";\nconstexpr int kResidentBlocks = ", shape.resident_blocks, ";\n\n",
      types.text(), "TA_FN void run(const Params& p, const idx block) {\n",
      "  const int thread = threadIdx.x;\n", code.text(), "}\n");
  const Work work = MeasureWork(kernel);
  EmittedLaunch launch = {
      .source = CompleteSource(
          StrCat("tarry_", absl::StrReplaceAll(schedule, {{" ", "_"}})), text,
          "Params p", "  run(p, blockIdx.x);\n", target),
      .launch = {.arguments = parameters.arguments(),
                 .blocks = shape.blocks,
                 .threads = shape.threads,
                 .cluster = shape.cluster,
                 .programmatic =
                     LaunchesEarly(target) && shape.may_start_early},
      .report = {.schedule = std::move(schedule),
                 .detail = std::move(detail),
                 .bytes_read = work.bytes_read,
                 .bytes_written = work.bytes_written},
      .packable_text = shape.cluster == 1 ? std::move(text) : ""};
  return {.launches = {std::move(launch)},
          .allows_in_place = !StoresTwice(kernel)};
}

Source CompleteSource(std::string name, std::string_view text,
                      std::string_view parameter, std::string_view statements,
                      const Target& target) {
  static const HelperLibrary* const kLibrary =
      new HelperLibrary({kBaseHelpers, kScalarHelpers, kMemoryHelpers,
                         kCombinersHelpers, kTeamHelpers, kScanHelpers});
  const std::string whole =
      StrCat(text,
             "\nextern \"C\" __global__ void __launch_bounds__(kThreads, "
             "kResidentBlocks)\n",
             name, "(const __grid_constant__ ", parameter, ") {\n",
             LaunchesEarly(target) ? "  follow_previous_kernel();\n" : "",
             statements, "}\n");
  return {std::move(name), kLibrary->HelpersFor(whole) + whole};
}

}  // namespace tarry::codegen::cuda
