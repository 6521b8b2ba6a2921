// The CPU's math functions against the C library's in long double.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "codegen/cpu/helpers.h"
#include "ir/dtype.h"
#include "tests/codegen/cpu/library.h"

namespace tarry::codegen::cpu {
namespace {

using Exact = long double;

struct Function {
  std::string name;
  Exact (*unary)(Exact) = nullptr;
  Exact (*binary)(Exact, Exact) = nullptr;
  double ulps = 4;
};

const std::vector<Function>& Functions() {
  static const auto* const functions = new std::vector<Function>{
      {"floor", floorl, nullptr, 0},
      {"ceil", ceill, nullptr, 0},
      {"trunc", truncl, nullptr, 0},
      {"rint", rintl, nullptr, 0},
      {"sqrt", sqrtl, nullptr, 0.5},
      {"rsqrt", [](Exact x) { return 1 / sqrtl(x); }},
      {"exp", expl},
      {"expm1", expm1l},
      {"log", logl},
      {"log2", log2l},
      {"log10", log10l},
      {"log1p", log1pl},
      {"sin", sinl},
      {"cos", cosl},
      {"tan", tanl},
      {"asin", asinl},
      {"acos", acosl},
      {"atan", atanl},
      {"sinh", sinhl},
      {"cosh", coshl},
      {"tanh", tanhl},
      {"asinh", asinhl},
      {"acosh", acoshl},
      {"atanh", atanhl},
      {"erf", erfl},
      {"atan2", nullptr, atan2l},
      {"hypot", nullptr, hypotl},
      {"pow", nullptr, powl},
  };
  return *functions;
}

// Each function as `NAME_TYPE_vector` and `NAME_TYPE_scalar`.
std::string FunctionsText() {
  std::string text;
  for (const Function& f : Functions()) {
    const std::string call = absl::StrCat(
        "z[j] = ", f.name, f.binary ? "(x[j], y[j]);" : "(x[j]);");
    const bool by_strip = f.name == "sin" || f.name == "cos" || f.name == "tan";
    for (const char* type : {"float", "double"}) {
      absl::SubstituteAndAppend(
          &text,
          "extern \"C\" void $0_$1_vector($1* z, $1* x, $1* y, i64 n) { $2 }\n"
          "extern \"C\" void $0_$1_scalar($1* z, $1* x, $1* y, i64 j) { $3 }\n",
          f.name, type,
          by_strip ? f.name + "_strip(z, x, n);" : "TA_LANES(n) " + call, call);
    }
  }
  return WithHelpers(text);
}

template <typename T>
std::vector<T> SpecialValues() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN()};
  for (T x : {T{0}, T{0.5}, T{1}, T{2}, T{2.5}, T{3}, T{1e7 + 1}, T{1e30},
              Limits::denorm_min(), Limits::min(), Limits::max(),
              Limits::infinity(), std::nextafter(T{1}, T{0}),
              std::nextafter(T{1}, T{2}), std::log(Limits::max())}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

// Draws from every binade, and more thickly from where functions are hard.
template <typename T>
T Draw(std::mt19937_64& random) {
  const double u = std::uniform_real_distribution<double>(-1, 1)(random);
  const auto scaled = [&](int from, int to) {
    return std::ldexp(u, from + static_cast<int>(random() % (to - from)));
  };
  switch (random() % 7) {
    case 0:
      if constexpr (sizeof(T) == 8) return std::bit_cast<T>(random());
      return std::bit_cast<float>(static_cast<uint32_t>(random()));
    case 1:
      return static_cast<T>(u * 1.1 * std::log(std::numeric_limits<T>::max()));
    case 2:
      return static_cast<T>(1 + scaled(-30, 0));
    case 3:
      return static_cast<T>(std::round(scaled(1, 20)) * std::numbers::pi / 2);
    case 4:
      return static_cast<T>(scaled(-30, 30));
    default:
      return static_cast<T>(scaled(0, 4));
  }
}

template <typename T>
struct Samples {
  Samples() {
    for (T a : SpecialValues<T>()) {
      for (T b : SpecialValues<T>()) Add(a, b);
    }
    const char* const wanted = std::getenv("TARRY_MATH_SAMPLES");
    const size_t count = wanted != nullptr ? std::stoul(wanted) : 40000;
    std::mt19937_64 random(7);
    std::uniform_real_distribution<double> unit(-1, 1);
    while (x.size() < count) {
      const T a = Draw<T>(random);
      // Half of the exponents spread powers over the whole range of results.
      const double spread = unit(random) *
                            std::log(std::numeric_limits<T>::max()) /
                            std::log(std::abs(a));
      Add(a, random() % 2 == 0 ? Draw<T>(random)
                               : static_cast<T>(a < 0 ? std::round(spread) : spread));
    }
  }

  void Add(T a, T b) {
    x.push_back(a);
    y.push_back(b);
  }

  std::vector<T> x, y;
};

// NaN, infinities and the sign of a zero must be exactly right.
template <typename T>
double UlpError(T got, Exact exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(got)) {
    return std::isnan(exact) && std::isnan(got) ? 0 : Limits::infinity();
  }
  if (std::signbit(got) != std::signbit(exact)) return Limits::infinity();
  if (std::isinf(exact) || exact == 0) return got == exact ? 0 : Limits::infinity();
  // Overflow counts as the next power of two.
  const Exact top = std::ldexp(Exact{1}, Limits::max_exponent);
  const Exact size = std::min(std::abs(exact), top);
  const int exponent = std::clamp(std::ilogb(size), Limits::min_exponent - 1,
                                  Limits::max_exponent - 1);
  return static_cast<double>(
      std::ldexp(std::abs(std::min<Exact>(std::abs(got), top) - size),
                 Limits::digits - 1 - exponent));
}

template <typename T>
void CheckFunctions(const Library& library, const char* type) {
  using Entry = void(T*, T*, T*, int64_t);
  Samples<T> samples;
  auto& [x, y] = samples;
  const auto n = static_cast<int64_t>(x.size());
  std::vector<T> vector(n);
  std::vector<T> scalar(n);
  for (const Function& f : Functions()) {
    const std::string stem = absl::StrCat(f.name, "_", type);
    library.Find<Entry>(stem + "_vector")(vector.data(), x.data(), y.data(), n);
    Entry* const one = library.Find<Entry>(stem + "_scalar");
    double worst = 0;
    int64_t worst_at = 0;
    int64_t disagreements = 0;
    for (int64_t j = 0; j < n; ++j) {
      one(scalar.data(), x.data(), y.data(), j);
      disagreements += UlpError(vector[j], scalar[j]) != 0;
      const double error =
          UlpError(vector[j], f.binary ? f.binary(x[j], y[j]) : f.unary(x[j]));
      if (error > worst) worst_at = j;
      worst = std::max(worst, error);
    }
    std::printf("%-14s %.2f ULP\n", stem.c_str(), worst);
    EXPECT_LE(worst, f.ulps) << stem << std::hexfloat << " of " << x[worst_at]
                             << ", " << y[worst_at] << " is " << vector[worst_at];
    EXPECT_EQ(disagreements, 0) << stem;
  }
}

void CheckBothTypes(std::string_view options) {
  const Library library(FunctionsText(), options);
  CheckFunctions<float>(library, "float");
  CheckFunctions<double>(library, "double");
}

TEST(CpuMath, IsWithinFourUlpAndTheSameInVectorsAsAlone) { CheckBothTypes(""); }

#ifdef __x86_64__
TEST(CpuMath, IsAsGoodOnAProcessorWithNoFma) { CheckBothTypes("-march=nehalem"); }
#endif

TEST(CpuMath, GivesTheRoundResultsThatPeopleCompareWith) {
  const Library library(WithHelpers(R"(
      extern "C" double ten_log(double x) { return log10(x); }
      extern "C" float ten_logf(float x) { return log10(x); }
      extern "C" double two_log(double x) { return log2(x); }
      extern "C" double raised(double x, double y) { return pow(x, y); }
      extern "C" float raisedf(float x, float y) { return pow(x, y); })"));
  double power = 1;
  for (int i = 0; i <= 10; ++i, power *= 10) {
    const auto single = static_cast<float>(i);
    EXPECT_EQ(library.Find<double(double)>("ten_log")(power), i);
    EXPECT_EQ(library.Find<float(float)>("ten_logf")(static_cast<float>(power)), i);
    EXPECT_EQ(library.Find<double(double)>("two_log")(1 << i), i);
    EXPECT_EQ(library.Find<float(float, float)>("raisedf")(10, single), power);
  }
  for (int base = 2; base <= 20; ++base) {
    power = 1;
    for (int i = 0; power < 0x1p53; ++i, power *= base) {
      EXPECT_EQ(library.Find<double(double, double)>("raised")(base, i), power)
          << base << " ** " << i;
    }
  }
}

TEST(CpuMath, ConvertsEveryHalfAndRoundsEveryTieToEven) {
  for (const DType dtype : {f16, bf16}) {
    const Library library(WithHelpers(absl::Substitute(R"(
        extern "C" void up(float* y, const $0* x, i64 n) {
          TA_LANES(n) y[j] = widen(x[j]);
        }
        extern "C" void down($0* y, float* z, const float* x, i64 n) {
          TA_LANES(n) y[j] = to_$0(x[j]), z[j] = round_$0(x[j]);
        })", std::string(name(dtype)))));
    std::vector<uint16_t> halves(1 << 16);
    std::iota(halves.begin(), halves.end(), 0);
    std::vector<float> wide(halves.size());
    library.Find<void(float*, uint16_t*, int64_t)>("up")(wide.data(), halves.data(), 1 << 16);
    std::vector<float> x = SpecialValues<float>();
    x.insert(x.end(), {65519.996F, 65520, 70000});
    for (size_t i = 0; i < wide.size(); ++i) {
      ASSERT_EQ(UlpError(wide[i], ir::HalfToDouble(halves[i], dtype)), 0) << i;
      const auto tie = static_cast<float>((double{wide[i]} + wide[i == 0 ? 0 : i - 1]) / 2);
      x.insert(x.end(), {wide[i], tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
    }
    std::vector<uint16_t> narrow(x.size());
    std::vector<float> rounded(x.size());
    library.Find<void(uint16_t*, float*, float*, int64_t)>("down")(
        narrow.data(), rounded.data(), x.data(), static_cast<int64_t>(x.size()));
    for (size_t i = 0; i < x.size(); ++i) {
      const double expected = ir::HalfToDouble(ir::HalfFromDouble(x[i], dtype), dtype);
      ASSERT_EQ(UlpError(ir::HalfToDouble(narrow[i], dtype), expected), 0) << x[i];
      ASSERT_EQ(UlpError(rounded[i], expected), 0) << x[i];
    }
  }
}

}  // namespace
}  // namespace tarry::codegen::cpu
