#ifndef TARRY_CODEGEN_CHAINS_TERM_VALUES_H_
#define TARRY_CODEGEN_CHAINS_TERM_VALUES_H_

#include <map>
#include <utility>
#include <vector>

#include "codegen/chains/draft.h"
#include "codegen/chains/factor.h"

namespace tarry::codegen {

// Writes the terms of a pass as the values of a kernel.
//
// Unless some term makes a decision on a product's value, the arithmetic is
// relaxed: a product that is only widened is not rounded first, multiplications
// contract with additions, and exponentials and quotients take their quick
// forms. That is decided for the whole chain, so that every pass computes the
// same bits.
class TermValues {
 public:
  TermValues(const Chain& chain, const Pass& pass,
             absl::Span<const Total> totals, Draft& draft, Kernel& body,
             ElementLowering element);

  // With each of the `assumed` bools as a constant.
  ValueId Of(TermId id, const std::map<TermId, bool>& assumed = {});
  // The kCarried values of a total, at the end and so far.
  ValueId TotalOf(int total);
  ValueId ShiftOf(int total);

  // The products that were met, and their sums.
  const std::map<TermId, ValueId>& products() const { return products_; }

 private:
  ValueId Carried(int64_t number, DType dtype, bool of_element);
  ValueId Lower(TermId id, const std::map<TermId, bool>& assumed);
  ValueId SumsOf(TermId product);
  ValueId Applied(const Term& term, const std::map<TermId, bool>& assumed);

  const Chain& chain_;
  const Pass& pass_;
  const absl::Span<const Total> totals_;
  Draft& draft_;
  Kernel& body_;
  const ElementLowering element_;
  bool relaxed_ = true;
  std::vector<int> uses_;       // Of each term, by the chain's own sinks.
  std::vector<int> widenings_;  // Those that cast it to f32.
  std::map<std::pair<TermId, bool>, ValueId> values_;
  std::map<TermId, ValueId> products_;
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_TERM_VALUES_H_
