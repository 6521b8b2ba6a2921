#include "ir/index.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

namespace tarry::ir {
namespace {

using Point = std::array<int64_t, 3>;

int64_t Floor(int64_t a, int64_t b) {
  return static_cast<int64_t>(
      std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

int64_t Evaluate(const IndexPool& pool, Index index, const Point& point) {
  int64_t total = pool[index].constant;
  for (Term term : pool[index].terms) {
    const Atom& atom = pool.atom(term.atom);
    const int64_t of = Evaluate(pool, atom.of, point);
    int64_t value = std::clamp<int64_t>(of, 0, atom.n - 1);
    if (atom.kind == Atom::kVar) value = point[atom.id];
    if (atom.kind == Atom::kMin) value = std::min(of, atom.n);
    if (atom.kind == Atom::kQuotient) {
      EXPECT_GE(of, 0) << "kernels divide without a sign";
      value = of / atom.n;
    }
    total += term.weight * value;
  }
  return total;
}

TEST(IndexTest, SimplifiedExpressionsKeepTheirValuesAndBounds) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const auto between = [&](int low, int high) {
      return std::uniform_int_distribution<int>(low, high)(random);
    };
    IndexPool pool;
    const Shape shape = {between(2, 4), between(2, 6), between(2, 8)};
    std::vector<Point> points;
    for (int64_t i = 0; i < ElementCount(shape); ++i) {
      points.push_back(
          {i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]});
    }
    // Each expression beside its value at every point, by plain arithmetic.
    std::vector<std::pair<Index, std::vector<int64_t>>> made;
    for (Index var : pool.NewCoordinates(shape)) {
      const size_t axis = made.size();
      made.emplace_back(var, std::vector<int64_t>());
      for (const Point& point : points)
        made.back().second.push_back(point[axis]);
    }
    for (int step = 0; step < 12; ++step) {
      const int last = static_cast<int>(made.size()) - 1;
      auto [index, values] = made[between(std::max(last - 3, 0), last)];
      const auto [other, others] = made[between(0, last)];
      const int kind = between(0, 4);
      const int64_t n = kind < 2 ? between(-8, 8) : between(1, 12);
      index = kind == 0   ? pool.Add(index, other, n)
              : kind == 1 ? pool.Offset(index, n)
              : kind == 2 ? pool.Quotient(index, n)
              : kind == 3 ? pool.Remainder(index, n)
                          : pool.Min(index, n);
      for (size_t i = 0; i < points.size(); ++i) {
        int64_t& x = values[i];
        x = kind == 0   ? x + n * others[i]
            : kind == 1 ? x + n
            : kind == 2 ? Floor(x, n)
            : kind == 3 ? x - n * Floor(x, n)
                        : std::min(x, n);
        ASSERT_EQ(Evaluate(pool, index, points[i]), x) << "seed " << seed;
        ASSERT_GE(x, pool.range(index).min) << "seed " << seed;
        ASSERT_LE(x, pool.range(index).max) << "seed " << seed;
      }
      made.emplace_back(index, values);
    }
  }
}

TEST(IndexTest, AReshapeAndItsInverseCancel) {
  IndexPool pool;
  const Index flat = pool.Var(pool.NewVar(360));
  const Shape shape = {3, 4, 5, 6};
  EXPECT_EQ(pool.Flatten(pool.Unflatten(flat, shape), shape), flat);
}

TEST(IndexTest, CoordinatesComeBackFromAPositionWithoutDivision) {
  IndexPool pool;
  const Shape shape = {7, 1, 5, 3};
  const Indices coordinates = pool.NewCoordinates(shape);
  EXPECT_EQ(pool.Unflatten(pool.Flatten(coordinates, shape), shape),
            coordinates);
}

TEST(IndexTest, ConfiningAtAWholeVectorLeavesTheLanesAffine) {
  IndexPool pool;
  const VarId chunk = pool.NewVar(10);
  const VarId lane = pool.NewVar(4);
  const Index shifted =
      pool.Offset(pool.Add(pool.Var(lane), pool.Var(chunk), 4), -8);
  const Index confined = pool.Confine(shifted, 16);
  EXPECT_EQ(pool.NonlinearVars(confined), Bit(chunk));
  for (int64_t i = 0; i < 40; ++i) {
    const int64_t value = Evaluate(pool, confined, {i / 4, i % 4});
    EXPECT_TRUE(value >= 0 && value < 16);
    EXPECT_TRUE(i < 8 || i >= 24 || value == i - 8);
  }
}

}  // namespace
}  // namespace tarry::ir
