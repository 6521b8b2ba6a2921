// Grows a graph by one operation. Each function returns a new term that uses
// `x`, and takes any other operands from the graph or from new leaves.

#ifndef TARRY_TESTS_DIFFERENTIAL_RANDOM_STEP_H_
#define TARRY_TESTS_DIFFERENTIAL_RANDOM_STEP_H_

#include "tests/differential/generator.h"

namespace tarry::differential {

Term RandomElementwise(Generator& g, const Term& x);
// A reshape, a view, a pad or a concatenation.
Term RandomMovement(Generator& g, const Term& x);
Term RandomUpdate(Generator& g, const Term& x);
Term RandomScatter(Generator& g, const Term& x);
// Any primitive.
Term RandomStep(Generator& g, const Term& x);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_RANDOM_STEP_H_
