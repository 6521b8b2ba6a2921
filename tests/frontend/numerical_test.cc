// The spellings that C++ and program text have for solvers, transforms and
// sparse matrices. tests/python/numerical checks their values in depth.

#include <cmath>

#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

using Numerical = OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(Numerical);

Array Definite() { return reshape(asarray({4, 2, 2, 5}, f64), {2, 2}); }

TEST_P(Numerical, FactorisationsGiveNamedParts) {
  const Array a = Definite();
  const Array upper = linalg::cholesky(a, linalg::Triangle::upper);
  EXPECT_TRUE(Holds(upper, {2, 1, 0, 2}));
  const Array b = asarray({8.0, 12.0}, f64);
  EXPECT_TRUE(
      Holds(linalg::cho_solve(upper, b, linalg::Triangle::upper), {1, 2}));
  EXPECT_TRUE(Holds(linalg::lu_solve(linalg::lu_factor(a), b, linalg::adjoint),
                    {1, 2}));
  const auto [u, s, vh] = linalg::svd(a, linalg::thin);
  EXPECT_LT(max(abs(matmul(u * s, vh) - a)).item<double>(), 1e-14);
}

TEST_P(Numerical, ABadMatrixThrowsWhenReadOrSetsItsStatus) {
  const Array batch = reshape(asarray({2.0, 0.0}, f64), {2, 1, 1});
  const Array pending = linalg::inv(batch);
  EXPECT_ERROR(LinAlgError, pending.to_vector<double>(), "singular");
  Array status;
  EXPECT_TRUE(Holds(linalg::inv(batch, &status), {0.5, NAN}));
  EXPECT_TRUE(Holds(status, i32, {2}, {0, 1}));
}

TEST_P(Numerical, ASparseMatrixHasAGradientByItsData) {
  const sparse::Csr a = sparse::from_dense(triu(Definite()));
  const Array x = asarray({1.0, 10.0}, f64);
  EXPECT_TRUE(Holds(sparse::matmul(x, a), {4, 52}));
  const auto total = [&](const Array& data) {
    return sum(sparse::matmul(a.with_data(data), x));
  };
  EXPECT_TRUE(Holds(grad(total)(a.data()), {1, 10, 10}));
}

TEST_P(Numerical, ProgramTextHasEveryNamespace) {
  const std::vector<Array> y = RunText(
      "s = sparse.from_dense(a)\n"
      "l, status = linalg.cholesky(-a, status=True)\n"
      "return linalg.det(a), real(fft.fft(a[0], norm='forward')), s.T @ a[1], "
      "status, special.gamma(a[1])",
      {{"a", Definite()}});
  EXPECT_TRUE(Holds(y[0], {16}));
  EXPECT_TRUE(Holds(y[1], {3, 1}));
  EXPECT_TRUE(Holds(y[2], {18, 29}));
  EXPECT_TRUE(Holds(y[3], {1}));
  EXPECT_TRUE(Holds(round(y[4]), {1, 24}));
}

}  // namespace
}  // namespace tarry::test
