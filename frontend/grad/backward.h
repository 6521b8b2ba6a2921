#ifndef TARRY_FRONTEND_GRAD_BACKWARD_H_
#define TARRY_FRONTEND_GRAD_BACKWARD_H_

#include <vector>

#include "absl/types/span.h"
#include "frontend/grad/tape.h"
#include "tarry/array.h"

namespace tarry::frontend {

// The cotangents of the tape's arguments, from those of its results. It lets go
// of each entry as it passes, so that an evaluation stores no more than it
// must.
std::vector<Array> Backward(Tape tape, absl::Span<const Array> cotangents);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_BACKWARD_H_
