// Users' own elementwise functions, given as source code.

#ifndef TARRY_SOURCE_H_
#define TARRY_SOURCE_H_

#include <string>
#include <vector>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {
namespace ir {
struct SourceFunction;
}  // namespace ir

// A scalar function that fuses like a built-in one, on any device:
//
//   ElementwiseFunction soft("soft", {"x", "k"}, "return x / (k + fabs(x));");
//   Array y = soft(x, 0.5);
//
// The body is C++ that is compiled into kernels and run, so it must be trusted.
class TARRY_API ElementwiseFunction {
 public:
  // In `body`, the parameters and the result have the type `T`. Throws
  // ValueError if a name is not an identifier. A body that does not compile
  // throws ValueError at evaluation, with the compiler's message.
  ElementwiseFunction(const std::string& name,
                      const std::vector<std::string>& parameters,
                      const std::string& body);

  // The operands broadcast and are promoted as for `add`, to the result's
  // dtype. That must be an integer or a float type. For f16 and bf16, `T` is
  // float.
  Array operator()(const std::vector<Operand>& operands) const;
  template <typename... Rest>
  Array operator()(const Operand& first, const Rest&... rest) const {
    return (*this)(std::vector<Operand>{first, Operand(rest)...});
  }

 private:
  const ir::SourceFunction* function_;
};

}  // namespace tarry

#endif  // TARRY_SOURCE_H_
