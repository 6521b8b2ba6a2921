#ifndef TARRY_CODEGEN_CODE_H_
#define TARRY_CODEGEN_CODE_H_

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace tarry::codegen {

// Builds indented source text, so that emitted kernels can be read.
class Code {
 public:
  explicit Code(int depth = 0) : depth_(depth) {}

  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    text_.append(2 * static_cast<size_t>(depth_), ' ');
    absl::StrAppend(&text_, pieces..., "\n");
  }

  // Writes "pieces {", or a bare brace, and indents until the matching Close.
  template <typename... Pieces>
  void Open(const Pieces&... pieces) {
    Line(pieces..., sizeof...(pieces) == 0 ? "{" : " {");
    ++depth_;
  }

  void Close(std::string_view after = "") {
    --depth_;
    Line("}", after);
  }

  const std::string& text() const { return text_; }

 private:
  int depth_;
  std::string text_;
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CODE_H_
