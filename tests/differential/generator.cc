#include "tests/differential/generator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tarry::differential {

Generator::Generator(uint64_t seed, int64_t budget)
    : Random(seed), budget_(budget) {
  math = Pick({Math::standard, Math::standard, Math::standard, Math::standard,
               Math::strict, Math::fast});
  usual_filling_ = Pick({Filling::kOrdinary, Filling::kOrdinary,
                         Filling::kOrdinary, Filling::kWhole, Filling::kWhole,
                         Filling::kWhole, Filling::kRare, Filling::kRare});
}

int64_t Generator::Volume() {
  return Size(Chance(0.75) ? budget_ / 4 + 1 : 1, budget_);
}

int64_t Generator::Size(int64_t low, int64_t high) {
  if (high <= low) return low;
  const double ratio = static_cast<double>(high + 1) / static_cast<double>(low);
  const auto size =
      static_cast<int64_t>(static_cast<double>(low) * std::pow(ratio, Unit()));
  const auto power = static_cast<int64_t>(std::bit_floor<uint64_t>(size));
  const int64_t shaped = Pick({size, size | 1, size / 4 * 4, size / 8 * 8,
                               size / 32 * 32, power, power + Pick({-1, 1})});
  return shaped >= low && shaped <= high ? shaped : std::min(size, high);
}

Shape Generator::RandomShape(int rank, int64_t volume) {
  Shape shape(rank);
  int left = rank;
  for (int64_t axis : RandomOrder(rank)) {
    const auto share = static_cast<int64_t>(
        std::pow(static_cast<double>(volume), std::min(1.0, 1.6 / left)));
    shape[axis] = --left == 0 ? Size(volume / 2 + 1, volume)
                              : Size(volume < 4 || Chance(0.1) ? 1 : 2, share);
    volume /= shape[axis];
  }
  return shape;
}

Shape Generator::RandomOrder(int rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < rank; ++i) std::swap(order[i], order[Below(i + 1)]);
  return order;
}

int64_t Generator::RandomAxes(int rank) {
  if (rank == 0) return 0;
  if (Chance(0.35)) return int64_t{1} << (rank - 1);
  if (Chance(0.4)) return int64_t{1} << Below(rank);
  return Between(1, (int64_t{1} << rank) - 1);
}

DType Generator::AnyType() {
  return Chance(0.4) ? FloatType() : Pick(ir::kAllDTypes);
}

DType Generator::FloatType() { return Pick({f32, f32, f32, f16, bf16, f64}); }

DType Generator::NumberType() {
  const DType dtype = AnyType();
  return dtype == bool_ ? i32 : dtype;
}

Combiner Generator::AnyCombiner(DType dtype, Combiner last) {
  if (ir::IsComplex(dtype) || (dtype != bool_ && Chance(0.4)))
    return Combiner::kSum;
  const Combiner first = dtype == bool_ ? Combiner::kMax : Combiner::kSum;
  return static_cast<Combiner>(
      Between(static_cast<int>(first), static_cast<int>(last)));
}

Term Generator::Data(DType dtype, const Shape& shape,
                     std::optional<Filling::Kind> kind, int64_t extent) {
  const int rank = static_cast<int>(shape.size());
  if (rank > 0 && ir::ElementCount(shape) > 0 && Chance(0.08)) {
    const int axis = static_cast<int>(Below(rank));
    const int64_t step = Pick({1, 1, 1, -1, 2});
    const int64_t start = Pick({0, 1, 3, 4, 8});
    Shape whole = shape;
    whole[axis] = start + shape[axis] * std::abs(step) + Pick({0, 1, 8});
    return Slice(Data(dtype, whole, kind, extent), axis,
                 step > 0 ? start : start + shape[axis] - 1, shape[axis], step);
  }
  if (rank > 1 && Chance(0.05)) {
    const Shape order = RandomOrder(rank);
    Shape stored(rank);
    for (int axis = 0; axis < rank; ++axis) stored[order[axis]] = shape[axis];
    return Permute(Data(dtype, stored, kind, extent), order);
  }
  ir::InputInfo info = {.donatable = Chance(0.3)};
  if (Chance(0.1)) {
    info.alignment = std::max(itemsize(dtype), Pick({1, 2, 4, 8}));
  }
  return Input(dtype, shape, {kind.value_or(usual_filling_), extent, Bits()},
               info);
}

Term Generator::Number(ir::Literal value, DType dtype) {
  return Chance(0.5) ? Scalar(value, dtype) : Constant(value, dtype);
}

Term Generator::Number(double value, DType dtype) {
  return Number(ir::Literal::FromDouble(value, dtype), dtype);
}

Term Generator::AnyNumber(DType dtype) {
  if (ir::IsComplex(dtype)) {
    const Term real = AnyNumber(ir::PartType(dtype));
    return Complex(real, AnyNumber(real.dtype));
  }
  // The values that a simplifier treats specially.
  if (Chance(0.4)) {
    return Number(Pick({0.0, -0.0, 1.0, -1.0, 2.0, 3.0, 0.5, -0.5, -2.0, 8.0}),
                  dtype);
  }
  return Number(
      RandomElement(*this, Chance(0.2) ? Filling::kSpecial : usual_filling_,
                    dtype),
      dtype);
}

}  // namespace tarry::differential
