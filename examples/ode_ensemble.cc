// Integrates many damped pendulums, each with steps of its own length. The code
// is written for one, and vmap makes a kernel in which each stops by itself.
//
//   ode_ensemble

#include <tarry/tarry.h>

#include <iostream>

namespace ta = tarry;

constexpr int kPendulums = 100000;
constexpr double kDamping = 0.1;
constexpr double kEnd = 10;
constexpr double kTolerance = 1e-7;  // For each step.

struct State {
  ta::Array y;  // The angle and its rate.
  ta::Array time, step, attempts;
  TARRY_NEST(y, time, step, attempts)
};

ta::Array slope(const ta::Array& y) {
  return ta::stack({y(1), -sin(y(0)) - kDamping * y(1)});
}

// Bogacki and Shampine's method, of order 3 with an estimate of order 2.
State attempt(const State& s) {
  const ta::Array h = minimum(s.step, kEnd - s.time);
  const ta::Array a = slope(s.y);
  const ta::Array b = slope(s.y + h / 2 * a);
  const ta::Array c = slope(s.y + 3 * h / 4 * b);
  const ta::Array y = s.y + h / 9 * (2 * a + 3 * b + 4 * c);
  const ta::Array error =
      max(abs(h / 72 * (-5 * a + 6 * b + 8 * c - 9 * slope(y)))) / kTolerance;
  const ta::Array accepted = error <= 1;
  return {where(accepted, y, s.y), where(accepted, s.time + h, s.time),
          h * clip(0.9 * pow(error, -1.0 / 3), 0.2, 5), s.attempts + 1};
}

State swing(const ta::Array& angle) {
  const State start = {ta::stack({angle, zeros_like(angle)}), ta::zeros({}),
                       ta::full({}, 0.01), ta::zeros({}, ta::i32)};
  return ta::while_loop([](const State& s) { return s.time < kEnd; }, attempt,
                        start);
}

int main() {
  try {
    const ta::Scope doubles(ta::f64);
    const State last = ta::vmap(swing)(ta::linspace(0.1, 3, kPendulums));
    ta::eval(last);
    std::cout << "first and last angles: " << last.y(0, 0) << " "
              << last.y(-1, 0) << "\nattempts: " << min(last.attempts) << " to "
              << max(last.attempts) << "\n";
  } catch (const ta::Error& error) {
    std::cerr << "ode_ensemble: " << error.what() << "\n";
    return 1;
  }
}
