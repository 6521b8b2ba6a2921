// What a back end may give for a case.
//
// The graph is run on ranges in place of values. An operation that the contract
// makes exact maps one value to one value, and any other widens the range by
// its stated error, so there is no blanket tolerance: most elements must match
// to the bit, and an ill-conditioned one is allowed just what its conditioning
// explains.

#ifndef TARRY_TESTS_DIFFERENTIAL_EXPECTATION_H_
#define TARRY_TESTS_DIFFERENTIAL_EXPECTATION_H_

#include <string>
#include <vector>

#include "tests/differential/case.h"
#include "tests/differential/range.h"

namespace tarry::differential {

struct Results {
  std::vector<Bytes> outputs;
  bool index_error = false;
};

Results RunReference(const Case& test, const Inputs& inputs);

class Expectation {
 public:
  Expectation(const Case& test, const Inputs& inputs);

  const Results& reference() const { return reference_; }

  // These describe the first difference, or return nothing.
  std::string Mismatch(const Results& results) const;
  // For two plans on one back end, wherever the contract promises the same
  // bits.
  std::string Disagreement(const Results& fused, const Results& unfused) const;

  // The share of each output that is pinned to a narrow range of numbers,
  // averaged. The rest is NaN or nearly free, and tests little.
  double Sharpness() const;

 private:
  ir::Graph graph_;  // With no complex numbers.
  Results reference_;
  std::vector<std::vector<Range>> ranges_;  // By node; kept for outputs only.
  std::vector<bool> repeatable_;            // By node.
};

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_EXPECTATION_H_
