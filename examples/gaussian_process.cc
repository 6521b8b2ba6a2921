// Gaussian-process regression on noisy samples of a curve. The kernel's length
// and the noise are learnt by the gradient of the marginal likelihood, which
// passes through a Cholesky factorisation.

#include <tarry/tarry.h>

#include <iostream>

namespace ta = tarry;
namespace linalg = tarry::linalg;

constexpr int kSamples = 300;
constexpr double kNoise = 0.2;

ta::Array curve(const ta::Array& x) { return sin(x) + 0.5 * cos(2 * x); }

// `logs` holds the logarithms of the length and of the noise.
ta::Array covariance(const ta::Array& logs, const ta::Array& a,
                     const ta::Array& b) {
  return exp(-0.5 * square((expand_dims(a, 1) - b) / exp(logs(0))));
}

ta::Array factor(const ta::Array& logs, const ta::Array& x) {
  return linalg::cholesky(covariance(logs, x, x) +
                          exp(2 * logs(1)) * ta::eye(kSamples));
}

int main() {
  const ta::Array x =
      astype(10 * ta::random::uniform(ta::random::key(0), {kSamples}), ta::f64);
  const ta::Array y =
      curve(x) + kNoise * ta::random::normal(ta::random::key(1), {kSamples});

  const auto surprise = [&](const ta::Array& logs) {
    const ta::Array l = factor(logs, x);
    return mean(0.5 * y * linalg::cho_solve(l, y) + log(linalg::diagonal(l)));
  };
  ta::Array logs = ta::zeros({2}, ta::f64);
  for (int step = 0; step < 60; ++step) {
    logs = logs - 0.3 * ta::grad(surprise)(logs);
    ta::eval(logs);
  }

  const ta::Array at = astype(ta::linspace(0, 10, 1000), ta::f64);
  const ta::Array across = covariance(logs, x, at);
  const ta::Array l = factor(logs, x);
  const ta::Array error = matmul(linalg::cho_solve(l, y), across) - curve(at);
  const ta::Array explained =
      linalg::solve_triangular(l, across, linalg::Triangle::lower);
  std::cout << "learnt noise: " << exp(logs(1)).item<double>()
            << "\nactual error: " << sqrt(mean(square(error))).item<double>()
            << "\nits own guess: "
            << sqrt(mean(1 - sum(square(explained), 0))).item<double>() << "\n";
}
