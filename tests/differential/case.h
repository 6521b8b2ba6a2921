// One test case: a graph, and how to fill its inputs.

#ifndef TARRY_TESTS_DIFFERENTIAL_CASE_H_
#define TARRY_TESTS_DIFFERENTIAL_CASE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "tests/differential/random.h"

namespace tarry::differential {

using Bytes = std::vector<std::byte>;

struct Filling {
  enum Kind : uint8_t {
    kOrdinary,
    kWhole,      // Small whole numbers: sums are exact, and ties are common.
    kSpecial,    // Many are zeros, infinities, NaN or extremes.
    kRare,       // Two or so are.
    kAnyBits,    // But no signalling NaN.
    kLargeMean,  // Breaks a variance taken from sums of squares.
    kMasked,     // Runs of the lowest value, as in masked attention.
    kNearOne,    // Long products stay finite and not zero.
    kIndex,      // In [-extent, extent).
    kBadIndex,   // The same, but for one or two.
  };

  Kind kind = kOrdinary;
  int64_t extent = 0;
  uint64_t seed = 0;
};

struct Case {
  ir::Graph graph;
  std::vector<Filling> fillings;     // One for each input.
  std::vector<ir::Literal> scalars;  // One for each of the graph's.
};

// Kinds other than kWhole, kSpecial and kAnyBits count as kOrdinary.
ir::Literal RandomElement(Random& random, Filling::Kind kind, DType dtype);

class Inputs {
 public:
  explicit Inputs(const Case& test);
  Inputs(const Inputs&) = delete;

  const std::vector<const void*>& pointers() const { return pointers_; }

 private:
  std::vector<Bytes> buffers_;
  std::vector<const void*> pointers_;
};

// The part of `test` that `outputs` need, with the same data.
Case Prune(const Case& test, const std::vector<ir::NodeId>& outputs);

// The same computation on real numbers alone. A complex input or output gets a
// last axis of length 2, so that its bytes are unchanged.
Case SplitComplex(const Case& test);

std::string ElementText(ir::Literal element, DType dtype);
std::string CaseText(const Case& test);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_CASE_H_
