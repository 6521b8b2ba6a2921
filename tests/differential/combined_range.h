// Ranges of reductions, scans, sorts, scatters and matrix products, in any
// order of evaluation.

#ifndef TARRY_TESTS_DIFFERENTIAL_COMBINED_RANGE_H_
#define TARRY_TESTS_DIFFERENTIAL_COMBINED_RANGE_H_

#include <cstdint>
#include <vector>

#include "ir/graph.h"
#include "tests/differential/range.h"

namespace tarry::differential {

// How many roundings a term may pass through in a sum whose error is "near that
// of pairwise summation". NumPy's has about log2(n) + 16.
inline constexpr int64_t kSumDepth = 64;

std::vector<Range> ReduceOrScanRanges(const ir::Node& node, const ir::Node& x,
                                      const std::vector<Range>& elements);

// `x` is one of its results.
std::vector<Range> SortRanges(const ir::Node& node, const ir::Node& x,
                              const std::vector<Range>& elements);

// One element of a kScatter with a combiner. `terms` are the element's old
// value and all that are combined into it, in order.
Range ScatteredRange(const ir::Node& node, const std::vector<Range>& terms);

// `depth` is the length of the contracted axis.
std::vector<Range> MatmulRanges(const ir::Node& node, int64_t depth,
                                const std::vector<Range>& a,
                                const std::vector<Range>& b);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_COMBINED_RANGE_H_
