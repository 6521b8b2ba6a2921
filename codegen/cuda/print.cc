#include "codegen/cuda/print.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/atomic_helpers.h"
#include "codegen/cuda/base_helpers.h"
#include "codegen/cuda/combiners_helpers.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/fragments_helpers.h"
#include "codegen/cuda/memory_helpers.h"
#include "codegen/cuda/mma_helpers.h"
#include "codegen/cuda/rings_helpers.h"
#include "codegen/cuda/scan_helpers.h"
#include "codegen/cuda/selection_helpers.h"
#include "codegen/cuda/team_helpers.h"
#include "codegen/loop/printer.h"
#include "codegen/text/helper_library.h"
#include "codegen/text/scalar_helpers.h"
#include "codegen/text/solver_helpers.h"

namespace tarry::codegen::cuda {

namespace {

using absl::StrCat;

class CudaPrinter final : public loop::Printer {
  std::string_view Spell(loop::For::Hint hint) const override {
    if (hint == loop::For::kUnrolled) return "#pragma unroll";
    if (hint == loop::For::kUnrolledByTwo) return "#pragma unroll 2";
    if (hint == loop::For::kUnrolledByFour) return "#pragma unroll 4";
    return hint == loop::For::kRolled ? "#pragma unroll 1" : "";
  }

  std::string_view Spell(loop::Barrier barrier) const override {
    constexpr std::string_view kCalls[] = {"finish_copies()", "__syncthreads()",
                                           "cluster_arrive()", "cluster_wait()",
                                           "cluster_sync()"};
    return kCalls[static_cast<int>(barrier)];
  }

  std::string Spell(const loop::Allocate& array) const override {
    if (array.space != loop::Allocate::kShared) return Declarator(array);
    return StrCat("TA_SHARED(", array.type, ", ", array.name, ", ",
                  array.extents[0], ")");
  }
};

}  // namespace

std::string Print(const loop::Block& block) {
  return CudaPrinter().Print(block);
}

Source CompleteSource(std::string name, std::string_view text,
                      std::string_view parameter, std::string_view statements,
                      const Target& target) {
  static const HelperLibrary* const kLibrary = new HelperLibrary(
      {kBaseHelpers, kScalarHelpers, kSolverHelpers, kMemoryHelpers,
       kCombinersHelpers, kTeamHelpers, kScanHelpers, kAtomicHelpers,
       kSelectionHelpers, kRingsHelpers, kMmaHelpers, kFragmentsHelpers});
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
