// Faults that users of other array compilers have met, on the compiled back
// ends. The expected values are NumPy's.

#include <cmath>
#include <limits>

#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Odd, and enough for several blocks of vectors with a ragged end.
constexpr int kCopies = 40009;

using Cases = OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(Cases);

void ExpectResults(const std::vector<Array>& results,
                   const std::vector<Doubles>& expected) {
  ASSERT_EQ(results.size(), expected.size());
  eval(results);
  for (size_t i = 0; i < results.size(); ++i) {
    EXPECT_TRUE(Holds(results[i], expected[i])) << "result " << i;
  }
}

// Runs `text` with its operands pending, and then with them as real buffers.
void Expect(const std::string& text, const std::map<std::string, Array>& inputs,
            const std::vector<Doubles>& expected) {
  ExpectResults(RunText(text, inputs), expected);
  eval(inputs);
  ExpectResults(RunText(text, inputs), expected);
}

Doubles Tiled(const Doubles& values) {
  Doubles tiled;
  for (int i = 0; i < kCopies; ++i) {
    tiled.insert(tiled.end(), values.begin(), values.end());
  }
  return tiled;
}

// Runs elementwise `text` as it is, and on many copies of its operands.
void ExpectEach(const std::string& text, DType dtype,
                const std::map<std::string, Doubles>& operands,
                std::vector<Doubles> expected) {
  std::map<std::string, Array> inputs;
  for (const auto& [name, values] : operands) {
    inputs[name] = asarray(values, dtype);
  }
  ExpectResults(RunText(text, inputs), expected);
  for (const auto& [name, values] : operands) {
    inputs[name] = asarray(Tiled(values), dtype);
  }
  for (Doubles& values : expected) values = Tiled(values);
  ExpectResults(RunText(text, inputs), expected);
}

template <typename Function>
Doubles Table(int64_t count, Function element) {
  Doubles values;
  for (int64_t i = 0; i < count; ++i) values.push_back(element(i));
  return values;
}

TEST_P(Cases, AConstantKeepsItsDigits) {
  ExpectEach("x * 1.00000012 - 1", f32, {{"x", {1}}}, {{0x1p-23}});
}

TEST_P(Cases, NonFiniteLiteralsCompile) {
  ExpectEach("where(x < 0, -inf, where(x > 0, nan, x))", f32,
             {{"x", {-2, 0, 5}}}, {{-kInf, 0, kNan}});
}

TEST_P(Cases, TheTwoZerosStayApart) {
  ExpectEach("1 / (x * 0.0), 1 / (x * -0.0)", f32, {{"x", {1}}},
             {{kInf}, {-kInf}});
}

TEST_P(Cases, ANodeIsNotItsTranspose) {
  for (const int n : {3, 301}) {
    Expect("v = reshape(a, (-1, 1)) + 1; 10 * v + v.T", {{"a", arange(n)}},
           {Table(n * n, [&](int i) { return 10 * (i / n + 1) + i % n + 1; })});
  }
}

TEST_P(Cases, StridesAndOffsetsAreKept) {
  for (const int n : {12, 2 * kCopies}) {
    Expect("a[::-1] * 3 + 1, reshape(a, (2, -1))[:, 0], a[1:-3] * 2",
           {{"a", arange(n, f32)}},
           {Table(n, [&](int i) { return (n - 1 - i) * 3 + 1; }),
            {0, n / 2.0},
            Table(n - 4, [](int i) { return 2 * (i + 1); })});
  }
}

TEST_P(Cases, AnUpdateDoesNotRaceWithAPermutedRead) {
  for (const int n : {2, 515}) {
    Array a = reshape(arange(n * n), {n, n});
    eval(a);
    a += transpose(a);
    EXPECT_TRUE(Holds(
        a, Table(n * n, [&](int i) { return (n + 1) * (i / n + i % n); })));
  }
}

TEST_P(Cases, AnAssignmentDoesNotRaceWithAnOverlappingRead) {
  const int n = 8 * kCopies;
  Array a = arange(n);
  eval(a);
  a.at(slice(1, none)) = a(slice(-1));
  EXPECT_TRUE(Holds(a, Table(n, [](int i) { return std::max(i - 1, 0); })));
  a.at(flip(arange(n))) = a;
  EXPECT_TRUE(Holds(a, Table(n, [](int i) { return std::max(n - 2 - i, 0); })));
}

TEST_P(Cases, WritingOneRowCostsOneRow) {
  Array a = zeros({1024, 1024});
  eval(a);
  const int64_t reserved = stats().bytes_reserved;
  const int64_t compiles = stats().compiles;
  for (int row = 0; row < 64; ++row) {
    a.at(row) = row;
    eval(a);
  }
  EXPECT_LE(stats().compiles - compiles, 4);
  EXPECT_LT(stats().bytes_reserved - reserved, a.nbytes());
  EXPECT_TRUE(Holds(a(slice(62, 65), 5), {62, 63, 0}));
}

TEST_P(Cases, ComplexNumbersKeepTheirPartsApart) {
  const Array z = RunText("z = complex(a, 2); z[1] = 2j; z.at[[2, 2]].add(1j)",
                          {{"a", arange(1, 4, f32)}})[0];
  eval(z);
  const Array w = z * conj(flip(z));
  eval(w);
  ExpectResults({real(w), imag(w), imag(sum(z))},
                {{11, 4, 11}, {2, 0, -2}, {8}});
}

TEST_P(Cases, OutputsMayDifferInShape) {
  for (const int n : {3, kCopies}) {
    Expect("u = a + 1; u, u + zeros((2, len(a)), dtype=i64)",
           {{"a", arange(n)}},
           {Table(n, [](int i) { return i + 1; }),
            Table(2 * n, [&](int i) { return i % n + 1; })});
  }
}

TEST_P(Cases, ARecomputedProductIsRoundedTheSameWayTwice) {
  const std::string text = "z = x * 1e10; e = exp(z - max(z)); e / sum(e)";
  for (const Math math : {Math::standard, Math::fast}) {
    const Scope scope{math};
    for (const int n : {2, 8 * kCopies}) {
      const Doubles x = Table(n, [](int i) { return i == 1 ? 3 : 1; });
      ExpectResults(RunText(text, {{"x", asarray(x, f32)}}),
                    {Table(n, [](int i) { return i == 1 ? 1 : 0; })});
    }
  }
}

TEST_P(Cases, NarrowValuesAreRoundedInsideAKernel) {
  ExpectEach("astype(astype(x, f16), f32)", f32, {{"x", {2049, 70000}}},
             {{2048, kInf}});
  ExpectEach("(a + 1) - a", f16, {{"a", {2048}}}, {{0}});
}

TEST_P(Cases, HalvesAccumulateInF32) {
  Expect("sum(a), mean(b)",
         {{"a", ones(5000, f16)}, {"b", full(4, 60000, f16)}},
         {{5000}, {60000}});
}

TEST_P(Cases, VarianceIsStableUnderALargeMean) {
  const Doubles values = {10001, 10002, 10003};
  EXPECT_FLOAT_EQ(item<float>(var(asarray(values, f32))), 0.6666667F);
  // The mean itself is known only to 2^-10, which adds its square.
  EXPECT_NEAR(item<float>(var(asarray(Tiled(values), f32))), 2.0 / 3, 1e-4);
}

TEST_P(Cases, TiesGoToTheFirstIndex) {
  Array a = zeros(100000);
  a.at(7) = 1;
  a.at(90000) = 1;
  Expect("argmax(a)", {{"a", a}}, {{7}});
}

TEST_P(Cases, ReductionsDoNotSkipNan) {
  const Doubles values = {1, kNan, 9, kNan};
  for (const Doubles& a : {values, Tiled(values)}) {
    ExpectResults(
        RunText("argmax(a), argmin(a), max(a)", {{"a", asarray(a, f32)}}),
        {{1}, {1}, {kNan}});
  }
}

TEST_P(Cases, AnIndexCountsInLogicalOrder) {
  ExpectResults(RunText("argmax((asarray([[0, 9, 1], [2, 3, 4]]) + 1).T)"),
                {{2}});
  const Doubles a =
      Table(300 * 401, [](int i) { return i == 1 || i == 3 * 401; });
  ExpectResults(RunText("argmax((a + 1).T)", {{"a", asarray(a, {300, 401})}}),
                {{3}});
}

TEST_P(Cases, DivisionRoundsDownAndNeverTraps) {
  ExpectEach("a // b, a % b", i64, {{"a", {-7, 7}}, {"b", {2, -2}}},
             {{-4, -4}, {1, -1}});
  ExpectEach("a // b", i32, {{"a", {-2147483648, 5}}, {"b", {-1, 0}}},
             {{-2147483648, 0}});
  ExpectEach("a // b", f32, {{"a", {2}}, {"b", {0.2}}}, {{9}});
}

TEST_P(Cases, ProductsOfEmptyMatricesAndOfVectorsWork) {
  Expect("a @ b", {{"a", ones({2, 0})}, {"b", ones({0, 3})}}, {Doubles(6, 0)});
  Expect("dot(a, b)", {{"a", arange(1, 4, f32)}, {"b", arange(4, 7, f32)}},
         {{32}});
}

TEST_P(Cases, ABatchMayPassAGridLimit) {
  Expect("min(a @ b)", {{"a", ones({70000, 2, 3})}, {"b", ones({70000, 3, 1})}},
         {{3}});
}

TEST_P(Cases, ProductsDoNotUseTf32Silently) {
  Expect("min(a @ b) - 1",
         {{"a", full({256, 256}, 1.000244140625)}, {"b", eye(256)}},
         {{0x1p-12}});
}

TEST_P(Cases, ABiasStaysOnItsAxis) {
  Expect("i @ i + b[:, None]", {{"b", asarray({10, 20}, f32)}, {"i", eye(2)}},
         {{11, 10, 20, 21}});
}

TEST_P(Cases, GeluDoesNotDependOnThePath) {
  for (const int n : {1, 64}) {
    const Array y = matmul(full({n, n}, -3.0), eye(n));
    const Array gelu = 0.5 * y * (1 + erf(y / std::sqrt(2.0)));
    for (float value : gelu.to_vector<float>()) {
      ASSERT_NEAR(value, -0.0040497, 4e-7);
    }
  }
}

TEST_P(Cases, AnIndexPastTheEndIsAnError) {
  EXPECT_ERROR(IndexError, zeros({81920, 10})(slice(), 10),
               "index 10 is out of range for axis 1 with size 10");
}

TEST_P(Cases, ADrawKeepsItsBounds) {
  const Array draw = random::uniform(random::key(1), 1 << 20, f32, -3, -1);
  ExpectResults({all((draw >= -3) & (draw < -1))}, {{1}});
}

TEST_P(Cases, RandomValuesAreDrawnOnce) {
  random::seed(7);
  random::normal(3);
  const Doubles rows =
      broadcast_to(random::normal(3), {2, 3}).to_vector<double>();
  const Doubles row(rows.begin(), rows.begin() + 3);
  EXPECT_EQ(Doubles(rows.begin() + 3, rows.end()), row);
  random::seed(7);
  EXPECT_FALSE(Holds(random::normal(3), row));
  EXPECT_TRUE(Holds(random::normal(3), row));
}

// Kernels that were not yet in memory.
int64_t NewKernels() { return stats().compiles + stats().disk_cache_hits; }

TEST_P(Cases, ScalarsShareOneKernel) {
  const Array x = asarray({2.0F});
  const int64_t before = NewKernels();
  for (int k = 0; k < 1000; ++k) {
    ASSERT_EQ(item<float>(x * (k + 0.5)), 2 * k + 1);
  }
  EXPECT_LE(NewKernels() - before, 1);
}

TEST_P(Cases, LengthsShareAFewKernels) {
  const int64_t before = NewKernels();
  for (int n = 1; n <= 1000; ++n) {
    const Array x = asarray(std::vector<float>(n, 3));
    ASSERT_TRUE(Holds(x * x - 1, Doubles(n, 8)));
  }
  EXPECT_LE(NewKernels() - before, 4);
}

TEST_P(Cases, TheCacheTellsEdgesApart) {
  const Array p = asarray({2.0F});
  const Array q = asarray({5.0F});
  EXPECT_EQ(item<float>(p * q - p), 8);
  EXPECT_EQ(item<float>(p * q - q), 5);
}

TEST_P(Cases, ThousandsOfBuffersCanBeSummedLazily) {
  Array total = zeros(1, i32);
  for (int i = 0; i < 5000; ++i) total += asarray({i});
  EXPECT_EQ(item<int>(total), 12497500);
}

TEST_P(Cases, AMillionStepsNeedNoDeepStack) {
  const std::string text = "x = zeros(1)\nfor i in range(1000000): x = x + 1";
  EXPECT_EQ(item<float>(RunText(text)[0]), 1000000);
  const int64_t before = stats().bytes_in_use;
  RunText(text);
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST_P(Cases, SharedNodesCompileInLinearTime) {
  Array x = asarray({1.0F});
  for (int i = 0; i < 100; ++i) x = x + x;
  EXPECT_EQ(item<float>(x), 0x1p100F);
}

TEST_P(Cases, HeldStateSettlesOnAFewKernels) {
  const int64_t before = NewKernels();
  Array s = zeros(1);
  Array doubled;
  for (int i = 0; i < 1000; ++i) {
    s = s + 1;
    doubled = s * 2;
    eval(doubled);
  }
  EXPECT_EQ(item<float>(doubled), 2000);
  EXPECT_LE(NewKernels() - before, 16);
}

TEST_P(Cases, OffsetsMayPass32Bits) {
  constexpr int64_t kCount = (int64_t{1} << 31) + 8;
  Array x = astype(arange(kCount), u8);
  eval(x);
  EXPECT_TRUE(Holds(x(slice(7, none, 1 << 30)) + 1, {8, 8, 8}));
  x += 1;
  eval(x);
  EXPECT_TRUE(Holds(x(slice(-10, none)), {255, 0, 1, 2, 3, 4, 5, 6, 7, 8}));
}

TEST_P(Cases, ABroadcastInputIsNotOverwritten) {
  Array s = asarray({4.0F});
  s += 1;
  const Array y = ones(1 << 24) * s;
  eval(s, y);
  ExpectResults({min(y), max(y), s}, {{5}, {5}, {5}});
}

}  // namespace
}  // namespace tarry::test
