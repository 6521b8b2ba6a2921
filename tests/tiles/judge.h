#ifndef TARRY_TESTS_TILES_JUDGE_H_
#define TARRY_TESTS_TILES_JUDGE_H_

#include <string>
#include <vector>

#include "tests/tiles/draw.h"

namespace tarry::differential {

// Describes the first fault in `outputs`, or returns nothing. Each must have
// the bits of the program as written, if that is exact. Otherwise its error
// against the program in f64 must be no larger than that program's own, beyond
// rounding noise, and it must have NaN and infinities in the same places.
std::string Judge(const DrawnChain& drawn, const Inputs& inputs,
                  const std::vector<Bytes>& outputs);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_TILES_JUDGE_H_
