// CPU products that are shared among more threads than divide them evenly.

#include <cstdlib>
#include <random>

#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

const int kManyThreads = setenv("TARRY_THREADS", "6", 1);

// Small whole numbers, whose sums are exact in any order.
Doubles Numbers(int64_t count, std::mt19937& random) {
  Doubles values(count);
  for (double& x : values) x = static_cast<double>(random() % 9) + 1;
  return values;
}

TEST(Tiles, CoverAProductInEveryLayout) {
  const Scope scope("cpu");
  std::mt19937 random(1);
  for (const auto& [m, n, k] : {std::tuple(131, 97, 150),
                                {17, 33, 3000},
                                {1, 1501, 1100},
                                {1501, 1, 1100}}) {
    const Doubles a = Numbers(int64_t{m} * k, random);
    const Doubles b = Numbers(int64_t{k} * n, random);
    for (const int layout : {0, 1, 2, 3}) {
      const bool flip_a = layout % 2 == 1;
      const bool flip_b = layout >= 2;
      Doubles expected(int64_t{m} * n);
      for (int at = 0; at < m * n; ++at) {
        for (int i = at / n, j = at % n, l = 0; l < k; ++l) {
          expected[at] += a[flip_a ? l * m + i : i * k + l] *
                          b[flip_b ? j * k + l : l * n + j];
        }
      }
      const Array left =
          flip_a ? transpose(asarray(a, {k, m})) : asarray(a, {m, k});
      const Array right =
          flip_b ? transpose(asarray(b, {n, k})) : asarray(b, {k, n});
      EXPECT_TRUE(Holds(matmul(left, right), expected))
          << m << " x " << n << ", layout " << layout;
    }
  }
}

}  // namespace
}  // namespace tarry::test
