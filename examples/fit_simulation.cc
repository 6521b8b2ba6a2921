// Recovers the four rates of a predator and prey model from noisy counts, by
// gradient descent through the simulation.
//
//   fit_simulation

#include <tarry/tarry.h>

#include <iostream>
#include <tuple>
#include <utility>

namespace ta = tarry;

constexpr int kSteps = 2000;
constexpr double kTimeStep = 0.002;
constexpr int kRounds = 600;

// The populations after each step of Euler's method.
ta::Array simulate(const ta::Array& rates) {
  const auto step = [&](const ta::Array& y, std::tuple<>) {
    const ta::Array growth =
        ta::stack({rates(0) - rates(1) * y(1), rates(2) * y(0) - rates(3)});
    const ta::Array next = y + kTimeStep * growth * y;
    return std::pair(next, next);
  };
  return ta::scan(step, ta::asarray({2.0, 1.0}), std::tuple<>(), kSteps).second;
}

ta::Array misfit(const ta::Array& rates, const ta::Array& counts) {
  return mean(square(simulate(rates) - counts));
}

int main() {
  try {
    const ta::Scope doubles(ta::f64);
    const ta::Array counts =
        simulate(ta::asarray({1.5, 1.0, 0.75, 1.25})) +
        0.05 * ta::random::normal(ta::random::key(1), {kSteps, 2});
    ta::eval(counts);

    ta::Array rates = ta::ones({4}), m = zeros_like(rates), v = m;
    for (int round = 1; round <= kRounds; ++round) {
      const ta::Array gradient = ta::grad(misfit)(rates, counts);
      std::tie(rates, m, v) = ta::nn::adam(rates, gradient, m, v, round, 0.03);
      ta::eval(rates, m, v);
    }
    std::cout << "rates: " << rates << "\n";
  } catch (const ta::Error& error) {
    std::cerr << "fit_simulation: " << error.what() << "\n";
    return 1;
  }
}
