#include "ir/op.h"

#include "ir/check.h"

namespace tarry::ir {
namespace {

constexpr OpInfo kOps[] = {
#define TARRY_STRUCTURAL(id, name, operands) {Op::k##id, name, operands},
#define TARRY_ELEMENTWISE(id, name, operands, takes, gives, cost, spelling) \
  {Op::k##id, name, operands, true, Takes::takes, Gives::gives, cost, spelling},
#include "ir/primitives.def"
};

}  // namespace

absl::Span<const OpInfo> AllOps() { return kOps; }

const OpInfo& Info(Op op) { return kOps[static_cast<int>(op)]; }

bool Accepts(Takes takes, DType dtype) {
  switch (takes) {
    case Takes::kEvery:
      return true;
    case Takes::kNumbers:
      return dtype != bool_;
    case Takes::kFloats:
      return IsFloat(dtype);
    case Takes::kIntegers:
      return IsInteger(dtype);
    case Takes::kBits:
      return dtype == bool_ || IsInteger(dtype);
    case Takes::kU64:
      return dtype == u64;
  }
  TARRY_UNREACHABLE();
}

std::string_view CombinerName(Combiner combiner) {
  constexpr std::string_view kNames[] = {"sum",
                                         "prod",
                                         "max",
                                         "min",
                                         "argmax",
                                         "argmin",
                                         "squared_deviation",
                                         "shifted_exp",
                                         "greatest"};
  return kNames[static_cast<int>(combiner)];
}

Op CombinerOp(Combiner combiner) {
  TARRY_CHECK(combiner <= Combiner::kMin);
  constexpr Op kBinary[] = {Op::kAdd, Op::kMultiply, Op::kMaximum,
                            Op::kMinimum};
  return kBinary[static_cast<int>(combiner)];
}

Literal Identity(Combiner combiner, DType dtype) {
  TARRY_CHECK(combiner <= Combiner::kMin);
  if (combiner == Combiner::kMax) return Literal::Lowest(dtype);
  if (combiner == Combiner::kMin) return Literal::Highest(dtype);
  return Literal::FromInt(combiner == Combiner::kProd ? 1 : 0, dtype);
}

}  // namespace tarry::ir
