#include "ir/check.h"

#include "absl/strings/str_cat.h"
#include "tarry/error.h"

namespace tarry::ir {

void FailCheck(const char* condition, const char* file, int line) {
  throw InternalError(absl::StrCat("internal error in Tarry at ", file, ":",
                                   line, ": ", condition));
}

}  // namespace tarry::ir
