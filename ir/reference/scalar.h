#ifndef TARRY_IR_REFERENCE_SCALAR_H_
#define TARRY_IR_REFERENCE_SCALAR_H_

#include <array>

#include "ir/dtype.h"
#include "ir/op.h"

namespace tarry::ir::reference {

using ScalarOperands = std::array<Literal, 3>;

// One element of an elementwise primitive whose last operand has dtype `taken`
// and whose result has dtype `given`.
Literal ApplyScalar(Op op, DType taken, DType given, const ScalarOperands& x);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_SCALAR_H_
