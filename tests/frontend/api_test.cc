// What is particular to the C++ interface. numpy_test.py checks the values of
// every operation.

#include <cmath>
#include <complex>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <tuple>
#include <utility>

#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

// Compiling each of these small expressions for the CPU would take minutes.
const int kUsesReference = setenv("TARRY_CPU", "reference", 1);

using Api = OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(Api);

Array Matrix() { return asarray({1, 2, 3, 4, 5, 6}, {2, 3}, f32); }

TEST_P(Api, HostDataKeepsItsDTypeAndIsCopied) {
  std::vector<double> values = {0.1, 0.2, 0.3};
  const size_t n = 1;
  const Array x = asarray(values, {n, 3});
  values[0] = 9;
  EXPECT_TRUE(Holds(x, f64, {1, 3}, {0.1, 0.2, 0.3}));
  EXPECT_TRUE(Holds(asarray({1, 2}), i32, {2}, {1, 2}));
  EXPECT_TRUE(Holds(asarray({1.5, -2.5}, i8), i8, {2}, {1, -2}));
  EXPECT_TRUE(Holds(asarray(values.data(), 1), f64, {1}, {9}));
  EXPECT_TRUE(Holds(asarray(std::vector<uint8_t>{7}, {}), u8, {}, {7}));
  EXPECT_TRUE(Holds(asarray(std::vector<float>{}, {0, 3}), f32, {0, 3}, {}));
  const std::vector<bool> flags = {true, false, true};
  EXPECT_EQ(asarray(flags).to_vector<bool>(), flags);
}

TEST_P(Api, DefaultsAreF32AndI64) {
  EXPECT_TRUE(Holds(asarray(0.5), f32, {}, {0.5}));
  EXPECT_TRUE(Holds(full(2, 7), i64, {2}, {7, 7}));
  EXPECT_TRUE(Holds(zeros({1, 2}), f32, {1, 2}, {0, 0}));
  EXPECT_TRUE(Holds(arange(3), i64, {3}, {0, 1, 2}));
  EXPECT_TRUE(Holds(arange(1, 3, f16), f16, {2}, {1, 2}));
  EXPECT_TRUE(Holds(arange(0, 1, 0.5), f32, {2}, {0, 0.5}));
  EXPECT_TRUE(Holds(linspace(0, 1, 2, f64, no_endpoint), f64, {2}, {0, 0.5}));
  EXPECT_TRUE(Holds(eye(2, u8), u8, {2, 2}, {1, 0, 0, 1}));
}

TEST_P(Api, HostScalarsAreWeakAndHeldAt64Bits) {
  EXPECT_TRUE(Holds(ones(1, f16) * 2.0, f16, {1}, {2}));
  EXPECT_TRUE(Holds(ones(1, f64) * 0.1, f64, {1}, {0.1}));
  EXPECT_TRUE(Holds(full(1, 250, u8) + int64_t{10}, u8, {1}, {4}));
  EXPECT_TRUE(Holds(full(1, 3, i64) * 0.5, f32, {1}, {1.5}));
  EXPECT_TRUE(Holds(full(1, 128, u8) / 256, f32, {1}, {0.5}));
  EXPECT_TRUE(Holds(ones(1, bool_) + 1, i64, {1}, {2}));
  EXPECT_EQ(item<uint64_t>(zeros({}, u64) + UINT64_MAX), UINT64_MAX);
  EXPECT_EQ(item<int64_t>(asarray(INT64_MIN) + 1), INT64_MIN + 1);
}

TEST_P(Api, AHostDivisorGivesTheSameBitsAsAnArray) {
  for (const DType dtype : {f16, bf16, f32, f64}) {
    const Array x =
        astype(asarray(std::vector<double>{3, -0.0, 6e-8, 1.1e-38, 3e-45, 6e4,
                                           3e38, 5e-324}),
               dtype);
    for (const double divisor :
         {2.0, -0.25, 0x1p14, 0x1p-14, 0x1p-16, 0x1p15, 3.0}) {
      const Array by = astype(asarray(std::vector<double>{divisor}), dtype);
      const Array host = x / divisor;
      const Array array = x / by;
      EXPECT_TRUE(
          item<bool>(all((host == array) & (signbit(host) == signbit(array)))))
          << name(dtype) << " / " << divisor;
    }
  }
}

TEST(Promotion, FollowsTheArrayApiAndPrefersTheFloat) {
  const std::tuple<DType, DType, DType> rows[] = {
      {i8, i32, i32},   {u8, u64, u64},  {u8, i8, i16},    {u16, i8, i32},
      {u32, i32, i64},  {u32, i64, i64}, {bool_, u8, u8},  {i64, f16, f16},
      {f16, bf16, f32}, {f32, f64, f64}, {bf16, f32, f32}, {u64, f32, f32}};
  for (const auto& [a, b, expected] : rows) {
    EXPECT_EQ(result_type(a, b), expected) << a << " " << b;
    EXPECT_EQ(result_type(b, a), expected) << a << " " << b;
  }
}

TEST_P(Api, OperatorsMeanWhatTheyDoInNumPy) {
  const Array a = asarray({-7, 6});
  EXPECT_TRUE(Holds(a / 2, {-3.5, 3}));
  EXPECT_TRUE(Holds(a % 4, {1, 2}));
  EXPECT_TRUE(Holds(1 - -a, {-6, 7}));
  EXPECT_TRUE(Holds(((a << 1) ^ (a >> 1)) | (~a & 1), {14, 15}));
  EXPECT_TRUE(Holds((a > 0) | (0 >= a + 9), bool_, {2}, {0, 1}));
  EXPECT_TRUE(Holds((a == 6) ^ (a != 6) ^ (a < 6) ^ (a <= -8), {0, 1}));
  EXPECT_TRUE(Holds(!(a + 7), bool_, {2}, {1, 0}));
}

TEST_P(Api, IndicesAreNumPys) {
  const Array m = Matrix();
  EXPECT_TRUE(Holds(m(1, -1), f32, {}, {6}));
  EXPECT_TRUE(Holds(m(slice(1, 99), slice(none, none, -2), newaxis), f32,
                    {1, 2, 1}, {6, 4}));
  EXPECT_TRUE(Holds(m(ellipsis, slice(1)), f32, {2, 1}, {1, 4}));
  EXPECT_TRUE(Holds(m(slice(), asarray({2, -3})), f32, {2, 2}, {3, 1, 6, 4}));
  EXPECT_TRUE(Holds(m(0, slice(INT64_MAX, INT64_MIN, INT64_MIN)), {3}));
}

TEST_P(Api, ReductionsTakeAxesAndNamedFlags) {
  const Array m = Matrix();
  EXPECT_TRUE(Holds(sum(m), f32, {}, {21}));
  EXPECT_TRUE(Holds(sum(m, {0, 1}, keepdims), f32, {1, 1}, {21}));
  EXPECT_TRUE(Holds(sum(m, 0, f64), f64, {3}, {5, 7, 9}));
  EXPECT_TRUE(Holds(max(m, keepdims), f32, {1, 1}, {6}));
  EXPECT_TRUE(Holds(min(m, std::vector<int>{-1}), f32, {2}, {1, 4}));
  EXPECT_TRUE(Holds(argmax(m, {1, 0}), i64, {}, {5}));
  EXPECT_TRUE(Holds(tarry::std(m, 1, correction(1)), f32, {2}, {1, 1}));
  EXPECT_TRUE(
      Holds(cumulative_sum(m(0), 0, none, include_initial), {0, 1, 3, 6}));
}

TEST_P(Api, PadTakesOneWidthAPairOrAPairForEachAxis) {
  const Array one = ones({1, 1});
  EXPECT_TRUE(Holds(pad(one, 1), f32, {3, 3}, {0, 0, 0, 0, 1, 0, 0, 0, 0}));
  EXPECT_TRUE(Holds(pad(one, {0, 1}, 5), f32, {2, 2}, {1, 5, 5, 5}));
  EXPECT_TRUE(Holds(pad(one, {{0, 0}, {2, 0}}), f32, {1, 3}, {0, 0, 1}));
}

TEST_P(Api, AssignmentNeverChangesAnotherArray) {
  Array a = Matrix();
  const Array copy = a;
  const Array row = a(0);
  a.at(0, slice()) = 0;
  eval(a);
  a.at(slice(), slice(none, none, 2)) += asarray({10.0, 20.0});
  a *= 2;
  EXPECT_TRUE(Holds(a, f32, {2, 3}, {20, 0, 40, 28, 10, 52}));
  EXPECT_TRUE(Holds(copy, {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(Holds(row, {1, 2, 3}));
}

TEST_P(Api, RepeatedPositionsAccumulate) {
  const Array labels = asarray({1, 0, 1});
  Array totals = zeros({2, 2});
  totals.at(labels) += transpose(Matrix());
  EXPECT_TRUE(Holds(totals, {2, 5, 4, 10}));
  totals.at(0, labels).max(asarray({9, 1, 7}));
  totals.at(1, labels) = asarray({-1, -2, -3});
  EXPECT_TRUE(Holds(totals, {2, 9, -2, -3}));
}

TEST_P(Api, AMaskIsEvaluatedOnlyWhenItMustBeCounted) {
  Array m = Matrix();
  const int64_t before = stats().evaluations;
  m.at(m > 4) = 0;
  m.at(m < 2) += 10;
  EXPECT_EQ(stats().evaluations, before);
  EXPECT_TRUE(Holds(m(m > 3), f32, {4}, {11, 4, 10, 10}));
}

TEST_P(Api, ComplexNumbersCrossAsStdComplex) {
  using namespace std::complex_literals;
  const Array z = asarray(std::vector<std::complex<float>>{{1, 2}, {0, -1}});
  EXPECT_EQ((z * 1.0i).dtype(), c64);
  EXPECT_EQ((ones(1, f64) * 1.0i).dtype(), c128);
  EXPECT_EQ((z * 1.0i).to_vector<std::complex<double>>(),
            (std::vector<std::complex<double>>{-2.0 + 1.0i, 1}));
  EXPECT_EQ(item<std::complex<float>>(asarray(2.5)), 2.5F);
  EXPECT_TRUE(z(1));
  EXPECT_ERROR(DTypeError, z.to_vector<float>(), "take real() or abs()");
  EXPECT_ERROR(DTypeError, z < 1, "less: takes no complex numbers");
  EXPECT_ERROR(DTypeError, max(z), "no order");
}

TEST_P(Api, BracedListsChooseTheRightOverload) {
  const Array m = Matrix();
  EXPECT_EQ(split(m, 3, 1).size(), 3);
  EXPECT_EQ(split(m, {1}, 1)[1].shape(), Shape({2, 2}));
  EXPECT_TRUE(Holds(einsum("ij,ij->i", m, m), {14, 77}));
  EXPECT_TRUE(Holds(tensordot(m, m, {1}, {1}), {14, 32, 32, 77}));
  EXPECT_TRUE(Holds(pad(m(0), {1, 0}, PadMode::wrap), {3, 1, 2, 3}));
  EXPECT_TRUE(Holds(dynamic_slice(m, asarray(1), 2, 1), {2, 3, 5, 6}));
}

TEST_P(Api, AFailedAssignmentLeavesTheArrayAsItWas) {
  Array a = arange(3);
  EXPECT_ERROR(DTypeError, a /= 2, "cannot store floats in an array of i64");
  EXPECT_ERROR(DTypeError, a.at(0) = 0.5, "cannot store floats");
  EXPECT_ERROR(ShapeError, a += zeros({2, 3}, i64), "has shape (2, 3)");
  EXPECT_ERROR(ShapeError, a.at(slice(2)) = a, "selected shape (2,)");
  EXPECT_ERROR(IndexError, a.at(a) %= 2, "cannot accumulate");
  EXPECT_ERROR(IndexError, a.at(ones(2, bool_)) = 2, "a mask of shape (2,)");
  EXPECT_TRUE(Holds(a, i64, {3}, {0, 1, 2}));
}

TEST_P(Api, NothingRunsUntilAValueIsNeededAndThenOnlyOnce) {
  const int64_t before = stats().evaluations;
  const Array y = Matrix() * 2;
  EXPECT_EQ(y.shape(-1), 3);
  EXPECT_EQ(y.nbytes(), 24);
  EXPECT_EQ(stats().evaluations, before);
  EXPECT_TRUE(Holds(y, {2, 4, 6, 8, 10, 12}));
  EXPECT_EQ(y.to_vector<int>()[5], 12);
  EXPECT_EQ(stats().evaluations, before + 1);
}

TEST_P(Api, EvalTakesNestsOfArraysTogether) {
  const Array m = Matrix();
  const std::vector<Array> list = {m + 1, m + 2};
  const std::map<std::string, std::pair<Array, Array>> map = {
      {"pair", {m + 3, m + 4}}};
  const int64_t before = stats().evaluations;
  eval(list, map, m);
  EXPECT_EQ(list[1].to_vector<float>()[0], 3);
  EXPECT_EQ(map.at("pair").second.to_vector<float>()[0], 5);
  EXPECT_EQ(stats().evaluations, before + 1);
}

TEST_P(Api, ExplainRunsNothing) {
  const Array y = exp(Matrix()) + 1;
  const int64_t before = stats().evaluations;
  EXPECT_TRUE(explain(y).starts_with("1 kernel for ")) << explain(y);
  EXPECT_EQ(stats().evaluations, before);
}

TEST_P(Api, OneElementConvertsToAHostValue) {
  EXPECT_TRUE(max(abs(Matrix())) > 5.5);
  EXPECT_FALSE(any(Matrix() < 0));
  EXPECT_EQ(item<float>(full({1, 1}, 1.5, bf16)), 1.5F);
  std::ostringstream out;
  out << Matrix() << Matrix().shape() << Matrix().dtype();
  EXPECT_EQ(out.str(), "[[1. 2. 3.]\n [4. 5. 6.]](2, 3)f32");
}

TEST_P(Api, AShapeCountsNegativeAxesFromTheEnd) {
  Shape shape = Matrix().shape();
  EXPECT_EQ(shape[-1], 3);
  shape[-2] = 7;
  EXPECT_EQ(std::as_const(shape)[size_t{0}], 7);
  EXPECT_ERROR(ShapeError, shape[2], "axis 2 is out of range");
  EXPECT_ERROR(ShapeError, shape[-3], "axis -3 is out of range");
}

TEST_P(Api, AVectorTooLargeForTheHostIsTarrysError) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer ends the process where `new` would throw";
#endif
  const Array huge = ones(int64_t{1} << 56);
  EXPECT_ERROR(OutOfMemoryError, huge.to_vector<double>(),
               "72057594037927936 elements");
}

TEST_P(Api, HistogramTakesItsArgumentsInNumPysOrder) {
  const Array x = asarray({0.5, 1.0, 3.0});
  const Array w = asarray({1.0, 2.0, 1.0});
  const Array edges = asarray({0.0, 2.0, 4.0});
  EXPECT_TRUE(
      Holds(histogram(x, 2, {{0, 4}}, density, w).hist, {0.375, 0.125}));
  EXPECT_TRUE(Holds(histogram(x, 2, {{0, 4}}, w).hist, {3, 1}));
  EXPECT_TRUE(Holds(histogram(x, edges, density, w).hist, {0.375, 0.125}));
  EXPECT_TRUE(Holds(histogram(x, edges, w).hist, {3, 1}));
}

TEST_P(Api, AStreamOrEventThatWasMovedFromSaysSo) {
  std::vector<Stream> streams(1);
  std::vector<Event> events(1, streams[0].record());
  const Stream stream = std::move(streams[0]);
  const Event event = std::move(events[0]);
  EXPECT_ERROR(ValueError, streams[0].wait(event), "the stream was moved from");
  EXPECT_ERROR(ValueError, stream.wait(events[0]), "the event was moved from");
}

TEST_P(Api, RankSixteenWorks) {
  const Array x = reshape(arange(1 << 16), std::vector<int>(16, 2));
  EXPECT_TRUE(Holds(ravel(transpose(x))(slice(3)), {0, 1 << 15, 1 << 14}));
}

TEST_P(Api, ScopesNestAndBelongToTheirThread) {
  {
    const Scope outer{"cpu", Math::fast};
    {
      const Scope inner{Math::strict};
      EXPECT_EQ(math_mode(), Math::strict);
      EXPECT_EQ(zeros(1).device(), "cpu");
      std::thread([] { EXPECT_EQ(math_mode(), Math::standard); }).join();
    }
    EXPECT_EQ(math_mode(), Math::fast);
  }
  EXPECT_ERROR(DeviceError, const Scope scope(Math::fast, "tpu"), "tpu");
  EXPECT_EQ(math_mode(), Math::standard);
  EXPECT_EQ(default_device(), GetParam());
}

TEST_P(Api, AnArrayFromOneStreamIsRightOnAnother) {
  const Stream stream;
  Array x;
  {
    const Scope scope{stream};
    x = Matrix() + 1;
    eval(x);
  }
  EXPECT_TRUE(Holds(x + 1, {3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(stream.device(), GetParam());
}

TEST_P(Api, DataMovesBetweenDevicesOnlyWhenAsked) {
  const Array here = Matrix();
  const Array host = here.to("cpu");
  EXPECT_EQ((host + 1).device(), "cpu");
  EXPECT_TRUE(Holds(host.to(GetParam()) - here, {0, 0, 0, 0, 0, 0}));
  if (GetParam() != "cpu") {
    EXPECT_ERROR(DeviceError, here + host, "different devices, cuda:0 and cpu");
  }
}

TEST_P(Api, AnIndexFromDataThrowsWhenReadAndSpoilsNothingElse) {
  const Array m = Matrix();
  const Array picked = take(m, asarray({0, 6}));
  EXPECT_ERROR(IndexError, picked.to_vector<float>(), "out of range");
  EXPECT_ERROR(IndexError, wait(m(asarray({UINT64_MAX}))), "out of range");
  EXPECT_TRUE(Holds(take(m, asarray({0, 5})), {1, 6}));
}

TEST_P(Api, ErrorsNameTheOperationAndTheValues) {
  const Array m = Matrix();
  const Array bytes = zeros(2, u8);
  EXPECT_ERROR(ShapeError, m + bytes, "add: shapes (2, 3) and (2,)");
  EXPECT_ERROR(ShapeError, sum(m, 2), "sum: axis 2 is out of range");
  EXPECT_ERROR(ShapeError, mean(m, {0, -2}), "mean: axis 0 is repeated");
  EXPECT_ERROR(ShapeError, max(zeros({0, 2}), 0), "max: has no value");
  EXPECT_ERROR(ShapeError, reshape(m, {4, -1}), "6 elements");
  EXPECT_ERROR(ShapeError, reshape(m, {-1, -1}), "only one size");
  EXPECT_ERROR(ShapeError, matmul(m, m), "inner sizes are 3 and 2");
  EXPECT_ERROR(ShapeError, concat({m, bytes}),
               "concat: shapes (2, 3) and (2,)");
  EXPECT_ERROR(ShapeError, permute_dims(m, 0), "do not name each axis");
  EXPECT_ERROR(ShapeError, squeeze(m, 1), "axis 1 has size 3");
  EXPECT_ERROR(ShapeError, take_along_axis(m, bytes), "take_along_axis");
  EXPECT_ERROR(ShapeError, asarray({1, 2}, {3}), "2 values do not fill");
  EXPECT_ERROR(ShapeError, zeros({2, -1}), "negative size");
  EXPECT_ERROR(ShapeError, zeros({1L << 40, 0, 1L << 40}), "too large");
  EXPECT_ERROR(ShapeError, zeros(SIZE_MAX), "too large");
  EXPECT_ERROR(ShapeError, zeros(std::vector<int>(33, 1)), "at most 32 axes");
  EXPECT_ERROR(ShapeError, item<float>(m), "f32[2, 3]");
  EXPECT_ERROR(ShapeError, std::ignore = bool(m), "any() or all()");
  EXPECT_ERROR(DTypeError, bytes + 256,
               "add: the scalar 256 does not fit in u8");
  EXPECT_ERROR(DTypeError, bytes * -1, "-1 does not fit");
  EXPECT_ERROR(DTypeError, zeros(1, u64) + arange(1), "u64 and i64");
  EXPECT_ERROR(DTypeError, m & 1, "bitwise_and: takes integers or bools");
  EXPECT_ERROR(DTypeError, m(m), "holds integers, but got f32");
  EXPECT_ERROR(IndexError, m(0, 0, 0), "3 indices are too many");
  EXPECT_ERROR(ValueError, m(slice(0, 1, 0)), "step");
  EXPECT_ERROR(ValueError, pow(bytes, -1), "negative power");
  EXPECT_ERROR(ValueError, pad(m, -1), "pad: widths (-1, -1)");
  EXPECT_ERROR(ValueError, arange(0, NAN), "no usable length");
  EXPECT_ERROR(ValueError, Array() + 1, "holds nothing");
  EXPECT_ERROR(IoError, load("no/such.npy"), "'no/such.npy'");
}

}  // namespace
}  // namespace tarry::test
