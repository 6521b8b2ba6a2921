// Whether two ways of running a program gave the same results.

#ifndef TARRY_FRONTEND_CLI_AGREEMENT_H_
#define TARRY_FRONTEND_CLI_AGREEMENT_H_

#include <cstdint>
#include <vector>

#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::cli {

// How far a result may rightly move when the program is compiled another way.
// By default not at all, since fusion keeps elementwise results to the bit.
struct Slack {
  // As a share of the element's magnitude plus the mean magnitude.
  double relative = 0;
  // The result has been through a comparison, an argmin or the like, so a near
  // tie may change a few elements by any amount.
  bool jumps = false;
  // Attention rounds each weight to a half type before its sum, so an element
  // that cancels still moves by a rounding of the largest.
  bool rounds_terms = false;
};

// The slack of each output. With `same_functions` false, the two ways may also
// round elementwise operations differently.
std::vector<Slack> OutputSlack(const ir::Graph& graph, bool same_functions);

// How many elements differ by more than `slack` and `noise` together allow, or
// 0 if near ties account for them. NaN agrees with NaN. Runs on their device.
int64_t CountDisagreements(const Array& result, const Array& expected,
                           Slack slack, double noise = 0);

// The largest finite difference between two arrays.
double LargestDifference(const Array& a, const Array& b);

}  // namespace tarry::cli

#endif  // TARRY_FRONTEND_CLI_AGREEMENT_H_
