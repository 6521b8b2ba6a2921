// Random programs around matrix products, at sizes around the edges of tiles.

#ifndef TARRY_TESTS_TILES_DRAW_H_
#define TARRY_TESTS_TILES_DRAW_H_

#include <cstdint>

#include "tests/differential/case.h"

namespace tarry::differential {

struct DrawnChain {
  Case test;
  // Every value is a small whole number, so the results must match to the bit.
  bool exact = false;
};

// Consecutive seeds take the families in turn.
DrawnChain DrawChain(uint64_t seed);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_TILES_DRAW_H_
