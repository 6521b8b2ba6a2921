#ifndef TARRY_MATH_MODE_H_
#define TARRY_MATH_MODE_H_

#include <cstdint>

namespace tarry {

// How much the compiler may change rounding. A node keeps the mode that was in
// force when it was built.
enum class Math : std::uint8_t {
  // Elementwise results have the same bits fused or not. Reductions may be
  // reordered, absorb a product, and merge with one that they depend on.
  standard,
  // As `standard`, but reductions may only be reordered.
  strict,
  // Also allows contraction, approximate functions and TF32.
  fast,
};

}  // namespace tarry

#endif  // TARRY_MATH_MODE_H_
