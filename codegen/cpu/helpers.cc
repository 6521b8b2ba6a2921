#include "codegen/cpu/helpers.h"

#include "absl/strings/str_cat.h"
#include "codegen/cpu/basics_text.h"
#include "codegen/cpu/exponential_text.h"
#include "codegen/cpu/memory_text.h"
#include "codegen/cpu/reduce_text.h"
#include "codegen/cpu/special_text.h"
#include "codegen/cpu/trigonometric_text.h"
#include "codegen/text/helper_library.h"
#include "codegen/text/scalar_helpers.h"
#include "codegen/text/solver_helpers.h"

namespace tarry::codegen::cpu {

std::string WithHelpers(std::string_view text) {
  static const auto* const library = new HelperLibrary(
      {kBasicsText, kExponentialText, kSpecialText, kTrigonometricText,
       kScalarHelpers, kSolverHelpers, kReduceText, kMemoryText});
  // The namespace keeps the helpers apart from the C functions of the same
  // names.
  return absl::StrCat("namespace {\n\n", library->HelpersFor(text),
                      "}  // namespace\n\n", text);
}

}  // namespace tarry::codegen::cpu
