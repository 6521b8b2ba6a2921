#include "codegen/sparse/sparse.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/helpers.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/print.h"
#include "codegen/sparse/common_text.h"
#include "codegen/sparse/cpu_text.h"
#include "codegen/sparse/matrix_text.h"
#include "codegen/sparse/vector_text.h"
#include "codegen/text/body_text.h"
#include "ir/sparse.h"

namespace tarry::codegen {
namespace {

using absl::StrCat;
using ir::Sparse;

constexpr int kThreads = 256;
constexpr int kWarp = 32;
constexpr int kWordsInTile = 4;
// Fewer multiplications are not worth waking a CPU's thread for.
constexpr int64_t kLeastWorkInBlock = int64_t{1} << 15;

class SparseWriter {
 public:
  SparseWriter(const SparseSpec& spec, const Target& target)
      : spec_(spec),
        target_(target),
        width_(spec.node.shape[1]),
        bytes_(itemsize(spec.node.dtype)) {}

  Emitted Write() && {
    emitted_.scratch_bytes = spec_.node.attrs[0] * width_ * bytes_;
    for (const Sparse::Operand list : {Sparse::kTiles, Sparse::kCuts}) {
      if (Size(list) == 0) continue;
      if (target_.kind == Target::kCuda) {
        AddCudaLaunch(list);
      } else {
        AddCpuLaunch(list);
      }
    }
    StepReport& report = emitted_.launches[0].report;
    report.bytes_read =
        (Size(Sparse::kDense) + Size(Sparse::kValues)) * bytes_ +
        (Size(Sparse::kColumns) + Size(Sparse::kStarts)) * itemsize(i32);
    report.bytes_written = spec_.node.bytes();
    return std::move(emitted_);
  }

 private:
  int64_t Size(Sparse::Operand which) const {
    return spec_.operands[which].size;
  }
  Argument Address(Sparse::Operand which) const {
    return {Argument::kBuffer, spec_.operands[which].buffer};
  }

  // Integers wrap, which only unsigned ones may.
  std::string Preamble() const {
    const DType dtype = spec_.node.dtype;
    return StrCat("using T = ", StorageType(dtype == i64 ? u64 : dtype),
                  ";\nconstexpr int kTileSize = ", Sparse::kTileSize, ";\n",
                  sparse::kCommonText);
  }

  // `share` is how many tiles a block takes on the CPU, and how many blocks a
  // tile takes on a GPU.
  void Add(Sparse::Operand list, Source source, Launch launch, int64_t share) {
    launch.arguments = {
        Address(Sparse::kDense),
        Address(Sparse::kValues),
        Address(Sparse::kColumns),
        Address(Sparse::kStarts),
        Address(list),
        {Argument::kBuffer, spec_.result},
        emitted_.scratch_bytes > 0 ? Argument{Argument::kScratch} : Argument{},
        {.value = width_},
        {.value = Size(list) / kWordsInTile},
        {.value = share}};
    emitted_.launches.push_back(
        {.source = std::move(source),
         .launch = std::move(launch),
         .report = {
             .schedule = "sparse",
             .detail = list == Sparse::kCuts
                           ? "adds up the pieces of long rows"
                           : StrCat(Size(Sparse::kValues), " entries in ",
                                    Size(list) / kWordsInTile, " tiles")}});
  }

  void AddCpuLaunch(Sparse::Operand list) {
    const int64_t share =
        ir::CeilDiv(kLeastWorkInBlock, Sparse::kTileSize * width_);
    Add(list,
        {"tarry_sparse",
         cpu::WithHelpers(
             StrCat("constexpr bool kFinishes = ",
                    list == Sparse::kCuts ? "true" : "false",
                    ";\nconstexpr int kFixedWidth = ", width_ <= 4 ? width_ : 0,
                    ";\n", Preamble(), sparse::kCpuText))},
        {.blocks = ir::CeilDiv(Size(list) / kWordsInTile, share)}, share);
  }

  void AddCudaLaunch(Sparse::Operand list) {
    std::string text =
        StrCat("constexpr int kThreads = ", kThreads,
               ";\nconstexpr int kResidentBlocks = ",
               width_ == 1 && bytes_ == 4 ? 6 : 4, ";\n", Preamble());
    std::string_view statements = "  run(p);\n";
    int64_t share = 1;
    if (list == Sparse::kCuts) {
      statements =
          "  for (i64 c = threadIdx.x; c < p.width; c += kThreads)\n"
          "    finish(p, p.tiles[blockIdx.x], c);\n";
    } else if (width_ == 1) {
      text += sparse::kVectorText;
    } else {
      int vector = spec_.operands[Sparse::kDense].alignment / bytes_;
      while (width_ % vector != 0) vector /= 2;
      const int lanes = cuda::PowerOfTwo(width_ / vector, kWarp);
      share = ir::CeilDiv(width_ / vector, lanes);
      absl::StrAppend(&text, "constexpr int kVector = ", vector,
                      ";\nconstexpr int kLanes = ", lanes, ";\n",
                      sparse::kMatrixText);
    }
    Add(list,
        cuda::CompleteSource("tarry_sparse", text, "Params p", statements,
                             target_),
        {.blocks = Size(list) / kWordsInTile * share,
         .threads = kThreads,
         .programmatic = cuda::LaunchesEarly(target_)},
        share);
  }

  const SparseSpec& spec_;
  const Target& target_;
  const int64_t width_;
  const int bytes_;
  Emitted emitted_ = {.allows_in_place = false};
};

}  // namespace

Emitted EmitSparse(const SparseSpec& spec, const Target& target) {
  return SparseWriter(spec, target).Write();
}

}  // namespace tarry::codegen
