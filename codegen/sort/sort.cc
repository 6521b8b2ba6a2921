#include "codegen/sort/sort.h"

#include "absl/strings/str_cat.h"
#include "tarry/error.h"

namespace tarry::codegen {

Emitted EmitSort(const SortSpec& /*spec*/, const Target& target) {
  throw Error(absl::StrCat("sort has no kernel for ", target.Name()));
}

}  // namespace tarry::codegen
