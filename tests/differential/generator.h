#ifndef TARRY_TESTS_DIFFERENTIAL_GENERATOR_H_
#define TARRY_TESTS_DIFFERENTIAL_GENERATOR_H_

#include <cstdint>
#include <optional>

#include "tests/differential/builder.h"
#include "tests/differential/random.h"

namespace tarry::differential {

// A builder that draws sizes, types and leaves at random.
//
// C++ leaves open the order in which operands are evaluated, so a seed names
// the same case only in binaries from the same compiler.
class Generator : public Builder, public Random {
 public:
  // The largest arrays have about `budget` elements.
  Generator(uint64_t seed, int64_t budget);

  int64_t budget() const { return budget_; }
  // An element count for a case's main array, mostly near the budget.
  int64_t Volume();
  // In [low, high] on a logarithmic scale, and often at or next to a multiple
  // of a vector, a warp or a tile.
  int64_t Size(int64_t low, int64_t high);
  // With at most `volume` elements, and at least one.
  Shape RandomShape(int rank, int64_t volume);
  Shape RandomOrder(int rank);
  // A mask with at least one axis, if there is one.
  int64_t RandomAxes(int rank);

  DType AnyType();  // But a complex one.
  DType FloatType();
  DType NumberType();
  Combiner AnyCombiner(DType dtype, Combiner last = Combiner::kArgMin);

  // An input that may be unaligned or donatable, or a view of another shape.
  Term Data(DType dtype, const Shape& shape,
            std::optional<Filling::Kind> kind = std::nullopt,
            int64_t extent = 0);
  // A constant or a run-time scalar.
  Term Number(ir::Literal value, DType dtype);
  Term Number(double value, DType dtype);
  Term AnyNumber(DType dtype);

 private:
  int64_t budget_;
  Filling::Kind usual_filling_;
};

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_GENERATOR_H_
