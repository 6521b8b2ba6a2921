#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>
#include <thread>

#include "frontend/ops/random_draw.h"
#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

using random::key;
using Words = std::vector<uint64_t>;

using Random = OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(Random);

constexpr int kCount = 100'000;

// The Kolmogorov-Smirnov test, which a right sample fails once in a million.
// `cdf(x)` is P(X <= x). A discrete distribution has steps `step` apart.
testing::AssertionResult Follows(const Array& sample,
                                 const std::function<double(double)>& cdf,
                                 double step = 0) {
  Doubles values = sample.to_vector<double>();
  std::sort(values.begin(), values.end());
  const auto n = static_cast<double>(values.size());
  double distance = 0;
  for (auto first = values.begin(); first != values.end();) {
    const auto next = std::upper_bound(first, values.end(), *first);
    if (!std::isfinite(*first)) return testing::AssertionFailure() << *first;
    distance =
        std::max({distance, std::abs(cdf(*first) - (next - values.begin()) / n),
                  std::abs(cdf(*first - step) - (first - values.begin()) / n)});
    first = next;
  }
  if (distance * std::sqrt(n) < 2.7) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the distance is " << distance;
}

double NormalCdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

std::function<double(double)> PoissonCdf(double rate) {
  return [rate](double count) {
    double total = 0;
    for (double k = count; k >= 0 && k > rate - 9 * std::sqrt(rate); --k) {
      total += std::exp(k * std::log(rate) - rate - std::lgamma(k + 1));
    }
    return total;
  };
}

Words Philox(uint64_t key, uint64_t low, uint64_t high) {
  const auto half = [&](ir::Op op) {
    return item<uint64_t>(frontend::Elementwise(
        "philox", op, u64, {asarray({key}), asarray({low}), asarray({high})}));
  };
  return {half(ir::Op::kPhiloxLow), half(ir::Op::kPhiloxHigh)};
}

// From kat_vectors in D. E. Shaw Research's Random123.
TEST_P(Random, PhiloxGivesItsPublishedAnswers) {
  EXPECT_EQ(Philox(0, 0, 0), (Words{0xe169c58d6627e8d5, 0x9b00dbd8bc57ac4c}));
  EXPECT_EQ(Philox(~0ULL, ~0ULL, ~0ULL),
            (Words{0x41c83b0e408f276d, 0x6d5451fda20bc7c6}));
  EXPECT_EQ(Philox(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e),
            (Words{0x94fdccebd16cfe09, 0x24126ea15001e420}));
  EXPECT_EQ(item<uint64_t>(random::bits(key(0), {})), 0xe169c58d6627e8d5);
  EXPECT_EQ(fold_in(key(0x123456789abcdef), ~0ULL - 7).bits(),
            Philox(0x123456789abcdef, ~0ULL - 7, 1ULL << 63)[0]);
}

TEST_P(Random, ADrawDependsOnlyOnItsKeyAndPosition) {
  const Array flat = random::uniform(key(1), {1000});
  eval(flat);
  const Array square = random::uniform(key(1), {10, 10});
  EXPECT_TRUE(all(transpose(square)(3) == flat(slice(3, 100, 10))));
  const Array rows = broadcast_to(random::normal({3}), {2, 3}) + 0;
  EXPECT_TRUE(all(rows(0) == rows(1)));
}

TEST_P(Random, UniformAndIntegerDrawsAreTheSameOnEveryDeviceAndInEveryMode) {
  const auto draw = [] {
    return concat({astype(random::uniform(key(2), 999, f32, -0.3, 1.7), f64),
                   astype(random::integers(key(2), 999, -5, 77), f64)})
        .to_vector<double>();
  };
  const Doubles here = draw();
  const Scope other{"cpu", Math::fast};
  EXPECT_EQ(draw(), here);
}

TEST_P(Random, TheGeneratorGivesAKeyWhenADrawIsBuilt) {
  random::seed(5);
  const Words first = random::bits(4).to_vector<uint64_t>();
  const Words second = random::bits(4).to_vector<uint64_t>();
  EXPECT_NE(first, second);
  random::seed(5);
  random::bits(4);
  RunText("random.normal(3)");
  EXPECT_EQ(random::bits(4).to_vector<uint64_t>(), second);
}

TEST(RandomKeys, DerivedKeysAndThreadsGeneratorsAllDiffer) {
  std::set<uint64_t> seen = {0};
  random::seed(0);
  for (const random::Key part : split(key(0), 100)) seen.insert(part.bits());
  for (int i = 0; i < 100; ++i) {
    seen.insert(fold_in(key(0), i).bits());
    seen.insert(random::next_key().bits());
  }
  EXPECT_EQ(seen.size(), 301);
  Words firsts;
  for (int i = 0; i < 2; ++i) {
    std::thread([&] { firsts.push_back(random::next_key().bits()); }).join();
  }
  EXPECT_NE(firsts[0], firsts[1]);
}

TEST_P(Random, ContinuousDrawsFollowTheirDistributions) {
  for (const DType dtype : {f32, f64}) {
    EXPECT_TRUE(Follows(random::uniform(key(3), kCount, dtype, -3, -1),
                        [](double x) { return (x + 3) / 2; }));
    EXPECT_TRUE(Follows(random::normal(key(4), kCount, dtype, 5, 2),
                        [](double x) { return NormalCdf((x - 5) / 2); }));
    EXPECT_TRUE(Follows(random::exponential(key(5), kCount, dtype, 3),
                        [](double x) { return -std::expm1(-x / 3); }));
  }
}

// The sum of independent normals is normal, and of dependent ones is not.
TEST_P(Random, NeighboursAndNeighbouringKeysAreIndependent) {
  const Array a = random::normal(key(6), {kCount, 2});
  const Array b = random::normal(key(7), {kCount, 2});
  EXPECT_TRUE(Follows(sum(a + b, 1) / 2, NormalCdf));
}

TEST_P(Random, TheNormalTailHasItsWeight) {
  const double expected = 4e6 * 2 * NormalCdf(-3.5);
  EXPECT_NEAR(item<double>(sum(abs(random::normal(key(8), 4'000'000)) > 3.5)),
              expected, 5 * std::sqrt(expected));
}

// In narrow types and ranges, many values round up to the bound.
TEST_P(Random, UniformNeverReachesItsUpperBound) {
  for (const DType dtype : {f16, bf16}) {
    const Array x = random::uniform(key(9), kCount, dtype, -3, -1);
    EXPECT_EQ(item<double>(min(x)), -3);
    EXPECT_LT(item<double>(max(x)), -1);
  }
  EXPECT_EQ(item<double>(max(random::uniform(key(9), 99, f32, 1, 1 + 0x1p-23))),
            1);
  for (const DType dtype : {f32, f64}) {
    EXPECT_LT(item<double>(frontend::UnitInterval(asarray({~0UL}), dtype)), 1);
  }
}

TEST_P(Random, IntegersCoverTheirRangeEvenly) {
  EXPECT_TRUE(Follows(
      random::integers(key(10), kCount, -128, 128, i8),
      [](double x) { return (x + 129) / 256; }, 1));
  EXPECT_TRUE(
      Follows(random::integers(key(10), kCount, INT64_MIN, uint64_t{1} << 63),
              [](double x) { return x * 0x1p-64 + 0.5; }));
  // With only 64 random bits, multiples of 3 would come up half of the time.
  const Array wide = random::integers(key(11), kCount, 0, 3ULL << 62, u64);
  EXPECT_TRUE(Follows(wide, [](double x) { return x / 0x3p62; }));
  EXPECT_TRUE(Follows(wide % 3, [](double x) { return (x + 1) / 3; }, 1));
}

TEST_P(Random, BernoulliHasItsProbability) {
  const Array p = asarray({0.0F, 0.3F, 1.0F});
  const Doubles counts =
      sum(random::bernoulli(key(12), {kCount, 3}, p), 0).to_vector<double>();
  const double tolerance = 5 * std::sqrt(kCount * 0.3 * 0.7);
  EXPECT_EQ(counts[0], 0);
  EXPECT_NEAR(counts[1], 0.3 * kCount, tolerance);
  EXPECT_EQ(counts[2], kCount);
  for (const double q : {0.0, 0.3, 1.0}) {
    EXPECT_NEAR(item<double>(sum(random::bernoulli(key(13), kCount, q))),
                q * kCount, q == 0.3 ? tolerance : 0);
  }
}

TEST_P(Random, PoissonFollowsItsDistributionAtEveryRate) {
  for (const double rate : {0.05, 3.0, 9.99, 10.0, 47.5, 3e4}) {
    EXPECT_TRUE(
        Follows(random::poisson(key(14), kCount, rate), PoissonCdf(rate), 1))
        << rate;
  }
  EXPECT_TRUE(Follows(random::poisson(key(15), kCount, 1e12),
                      [](double x) { return NormalCdf((x - 1e12) / 1e6); }));
  const Array mixed =
      random::poisson(key(16), {5, 20'000},
                      asarray({2.0, 30.0, 0.0, -1.0, double{NAN}}, {5, 1}));
  eval(mixed);
  EXPECT_TRUE(Follows(mixed(0), PoissonCdf(2), 1));
  EXPECT_TRUE(Follows(mixed(1), PoissonCdf(30), 1));
  EXPECT_FALSE(any(mixed(slice(2, none))));
}

TEST_P(Random, CategoricalFollowsItsLogits) {
  const Array logits = log(asarray({1.0F, 0.0F, 2.0F, 5.0F}));
  EXPECT_TRUE(Follows(
      random::categorical(key(17), logits, -1, Shape{kCount}),
      [](double x) { return Doubles{0, 0.125, 0.125, 0.375, 1}.at(x + 1); },
      1));
  EXPECT_TRUE(Follows(
      random::categorical(key(18), full({4, kCount}, 1e9), 0),
      [](double x) { return (x + 1) / 4; }, 1));
}

TEST_P(Random, EveryOrderOfAPermutationIsAsLikely) {
  std::vector<int64_t> order =
      random::permutation(key(19), 5000).to_vector<int64_t>();
  std::vector<int64_t> sorted(5000);
  std::iota(sorted.begin(), sorted.end(), 0);
  EXPECT_NE(order, sorted);
  std::sort(order.begin(), order.end());
  EXPECT_EQ(order, sorted);

  const Array x = asarray({1, 2, 3, 10, 20, 30}, {2, 3});
  std::map<std::vector<int>, int> counts;
  for (const random::Key part : split(key(20), 1200)) {
    ++counts[random::permutation(part, x, 1).to_vector<int>()];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [values, count] : counts) {
    EXPECT_EQ(values[3], 10 * values[0]);
    EXPECT_NEAR(count, 200, 5 * std::sqrt(1200 * 5.0 / 36));
  }
}

TEST_P(Random, NewKeysCompileNothing) {
  eval(random::normal(100));
  const int64_t plans = stats().plans;
  for (int i = 0; i < 20; ++i) eval(random::normal(100));
  EXPECT_EQ(stats().plans, plans);
}

TEST(RandomArguments, WrongOnesAreNamed) {
  const Scope scope{"cpu"};
  EXPECT_ERROR(DTypeError, random::normal(3, i32), "the dtype is i32");
  EXPECT_ERROR(ShapeError, random::normal(-3), "negative");
  EXPECT_ERROR(ShapeError, random::normal(3, f32, zeros(2)), "(2,)");
  EXPECT_ERROR(ValueError, random::normal(3, f32, 0, -1), "scale, -1");
  EXPECT_ERROR(ValueError, random::uniform(3, f32, 2, 1), "below high");
  EXPECT_ERROR(ValueError, random::uniform(3, f32, -3e38, 3e38), "high - low");
  EXPECT_ERROR(ValueError, random::integers(3, 5, 5), "below high");
  EXPECT_ERROR(DTypeError, random::integers(3, 0, 257, u8), "256");
  EXPECT_ERROR(DTypeError, random::integers(3, 0, 2.5), "integers");
  EXPECT_ERROR(ValueError, random::bernoulli(3, 1.5), "p, 1.5");
  EXPECT_ERROR(ValueError, random::poisson(3, -1), "rate, -1");
  EXPECT_ERROR(ShapeError, random::categorical(zeros({2, 0})), "no categories");
  EXPECT_ERROR(ValueError, split(key(0), -1), "count");
}

TEST(RandomText, DrawsWhatTheLibraryDraws) {
  const Scope scope{"cpu"};
  const std::vector<Array> text = RunText(R"(
      k = random.fold_in(random.split(random.key(42), 3)[2], 7)
      return random.uniform(5, f64, high=3, key=k), random.bits(5))");
  const random::Key k = fold_in(split(key(42), 3)[2], 7);
  EXPECT_TRUE(all(text[0] == random::uniform(k, 5, f64, 0, 3)));
  random::seed(0);
  EXPECT_TRUE(all(text[1] == random::bits(5)));
}

}  // namespace
}  // namespace tarry::test
