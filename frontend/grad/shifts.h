#ifndef TARRY_FRONTEND_GRAD_SHIFTS_H_
#define TARRY_FRONTEND_GRAD_SHIFTS_H_

#include <vector>

#include "frontend/grad/tape.h"

namespace tarry::frontend {

// A maximum that is subtracted to keep `exp` in range cancels out of the
// result, so what flows back through it is rounding error at the price of two
// reductions. For each entry, this says whether it is a maximum or minimum of
// which the tape's results are provably independent.
std::vector<bool> FindCancelledShifts(const Tape& tape);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_SHIFTS_H_
