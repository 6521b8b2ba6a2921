// The CPU's math helpers, compiled on their own.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "codegen/cpu/helpers.h"
#include "ir/dtype.h"
#include "tests/codegen/cpu/library.h"
#include "tests/numerics/accuracy.h"

namespace tarry::codegen::cpu {
namespace {

using numerics::Function;
using numerics::UlpError;

// Each function as `NAME_TYPE_vector` and `NAME_TYPE_scalar`.
std::string FunctionsText() {
  std::string text;
  for (const Function& f : numerics::Functions()) {
    const std::string name(ir::Info(f.op).name);
    const std::string call = absl::StrCat(
        "z[j] = ", absl::Substitute(ir::Info(f.op).spelling, "x[j]", "y[j]"),
        ";");
    const bool by_strip = name == "sin" || name == "cos" || name == "tan";
    for (const char* type : {"float", "double"}) {
      absl::SubstituteAndAppend(
          &text,
          "extern \"C\" void $0_$1_vector($1* z, $1* x, $1* y, i64 n) { $2 }\n"
          "extern \"C\" void $0_$1_scalar($1* z, $1* x, $1* y, i64 j) { $3 }\n",
          name, type,
          by_strip ? name + "_strip(z, x, n);" : "TA_LANES(n) " + call, call);
    }
  }
  return WithHelpers(text);
}

template <typename T>
void CheckFunctions(const Library& library, DType dtype) {
  using Entry = void(T*, T*, T*, int64_t);
  const numerics::Samples samples = numerics::DrawSamples(dtype);
  std::vector<T> x(samples.x.begin(), samples.x.end());
  std::vector<T> y(samples.y.begin(), samples.y.end());
  std::vector<T> vector(x.size());
  std::vector<T> scalar(x.size());
  for (const Function& f : numerics::Functions()) {
    const std::string stem =
        absl::StrCat(ir::Info(f.op).name, dtype == f32 ? "_float" : "_double");
    library.Find<Entry>(stem + "_vector")(vector.data(), x.data(), y.data(),
                                          std::ssize(x));
    Entry* const one = library.Find<Entry>(stem + "_scalar");
    for (int64_t j = 0; j < std::ssize(x); ++j) {
      one(scalar.data(), x.data(), y.data(), j);
      ASSERT_EQ(UlpError(vector[j], scalar[j], dtype), 0)
          << stem << " of " << x[j];
    }
    numerics::ExpectAccurate(f, samples, {vector.begin(), vector.end()});
  }
}

void CheckBothTypes(std::string_view options) {
  const Library library(FunctionsText(), options);
  CheckFunctions<float>(library, f32);
  CheckFunctions<double>(library, f64);
}

TEST(CpuMath, IsAccurateAndTheSameInVectorsAsAlone) { CheckBothTypes(""); }

#ifdef __x86_64__
TEST(CpuMath, IsAsGoodOnAProcessorWithNoFma) {
  CheckBothTypes("-march=nehalem");
}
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
    EXPECT_EQ(library.Find<float(float)>("ten_logf")(static_cast<float>(power)),
              i);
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
    const Library library(
        WithHelpers(absl::Substitute(R"(
        extern "C" void up(float* y, const $0* x, i64 n) {
          TA_LANES(n) y[j] = widen(x[j]);
        }
        extern "C" void down($0* y, float* z, const float* x, i64 n) {
          TA_LANES(n) y[j] = to_$0(x[j]), z[j] = round_$0(x[j]);
        })",
                                     std::string(name(dtype)))));
    std::vector<uint16_t> halves(1 << 16);
    std::iota(halves.begin(), halves.end(), 0);
    std::vector<float> wide(halves.size());
    library.Find<void(float*, uint16_t*, int64_t)>("up")(
        wide.data(), halves.data(), 1 << 16);
    std::vector<float> x = {65519.996F, 65520, 70000, 3.4e38F, 1e-45F};
    for (size_t i = 0; i < wide.size(); ++i) {
      ASSERT_EQ(UlpError(wide[i], ir::NarrowToDouble(halves[i], dtype), f32), 0)
          << i;
      const auto tie =
          static_cast<float>((double{wide[i]} + wide[i == 0 ? 0 : i - 1]) / 2);
      x.insert(x.end(), {wide[i], tie, std::nextafter(tie, 0.0F),
                         std::nextafter(tie, 2 * tie)});
    }
    std::vector<uint16_t> narrow(x.size());
    std::vector<float> rounded(x.size());
    library.Find<void(uint16_t*, float*, float*, int64_t)>("down")(
        narrow.data(), rounded.data(), x.data(),
        static_cast<int64_t>(x.size()));
    for (size_t i = 0; i < x.size(); ++i) {
      const double expected =
          ir::NarrowToDouble(ir::NarrowFromDouble(x[i], dtype), dtype);
      ASSERT_EQ(UlpError(ir::NarrowToDouble(narrow[i], dtype), expected, f32),
                0)
          << x[i];
      ASSERT_EQ(UlpError(rounded[i], expected, f32), 0) << x[i];
    }
  }
}

}  // namespace
}  // namespace tarry::codegen::cpu
