// Kinds of program. Purely random graphs seldom reach the specialised
// schedules, so most families have a fixed outline, with random shapes, axes
// and types.

#ifndef TARRY_TESTS_DIFFERENTIAL_FAMILIES_H_
#define TARRY_TESTS_DIFFERENTIAL_FAMILIES_H_

#include <cstdint>
#include <string_view>

#include "tests/differential/case.h"

namespace tarry::differential {

// Consecutive seeds go round all the families.
std::string_view FamilyOf(uint64_t seed);

// The largest arrays have about `budget` elements; the families that are about
// length or work go to 16 times that. Throws ValueError for an unknown family.
Case Generate(std::string_view family, uint64_t seed, int64_t budget);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_FAMILIES_H_
