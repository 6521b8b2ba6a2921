// The two nodes whose work is the user's own code.

#ifndef TARRY_IR_USER_CODE_H_
#define TARRY_IR_USER_CODE_H_

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace tarry::ir {

// What an elementwise kSource computes. Its one attribute is the address of
// this, which never changes and outlives every graph and plan.
struct SourceFunction {
  // Begins the file name that a compiler gives for an error in the body.
  static constexpr std::string_view kFilePrefix = "<function ";

  std::string name;
  std::vector<std::string> parameters;
  std::string body;

  static const SourceFunction& Of(int64_t attr) {
    return *std::bit_cast<const SourceFunction*>(attr);
  }
  int64_t ToAttr() const { return std::bit_cast<int64_t>(this); }

  auto operator<=>(const SourceFunction&) const = default;
};

// What a kCustom calls. The node's first operand is an input whose address is
// that of this object, and which nothing reads. So the callback is an argument
// like any buffer: one plan serves all, and each lives as long as it is needed.
class Callback {
 public:
  virtual ~Callback() = default;

  // `inputs` are the other operands. None is empty, and all are row-major.
  virtual void Call(absl::Span<const void* const> inputs, void* output,
                    void* native_stream) const = 0;
};

}  // namespace tarry::ir

#endif  // TARRY_IR_USER_CODE_H_
