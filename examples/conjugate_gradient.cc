// Solves Poisson's equation on a square by conjugate gradients. The test for
// convergence is part of the loop, so the host waits only for the answer.
//
//   conjugate_gradient

#include <tarry/tarry.h>

#include <iostream>

namespace ta = tarry;
using ta::none;
using ta::slice;

constexpr int kSide = 255;  // Points inside the boundary.
constexpr double kTolerance = 1e-10;
constexpr int kMostSteps = 5000;

struct Search {
  ta::Array x, residual, direction, squared_norm, steps;
  TARRY_NEST(x, residual, direction, squared_norm, steps)
};

// Solves apply(x) = b, for any symmetric positive definite `apply`.
template <typename Operator>
Search solve(Operator apply, const ta::Array& b) {
  const ta::Array norm_of_b = sum(b * b);
  const auto unfinished = [&](const Search& s) {
    return (s.squared_norm > kTolerance * kTolerance * norm_of_b) &
           (s.steps < kMostSteps);
  };
  const auto step = [&](const Search& s) {
    const ta::Array image = apply(s.direction);
    const ta::Array length = s.squared_norm / sum(s.direction * image);
    const ta::Array residual = s.residual - length * image;
    const ta::Array squared_norm = sum(residual * residual);
    return Search{s.x + length * s.direction, residual,
                  residual + squared_norm / s.squared_norm * s.direction,
                  squared_norm, s.steps + 1};
  };
  return ta::while_loop(
      unfinished, step,
      Search{zeros_like(b), b, b, norm_of_b, ta::zeros({}, ta::i32)});
}

// Minus the Laplacian, with zeros on the boundary.
ta::Array stiffness(const ta::Array& u) {
  const ta::Array p = pad(u, 1);
  const auto before = slice(none, -2), inner = slice(1, -1),
             after = slice(2, none);
  return (kSide + 1) * (kSide + 1) *
         (4 * u - p(before, inner) - p(after, inner) - p(inner, before) -
          p(inner, after));
}

int main() {
  try {
    const Search found = solve(stiffness, ta::ones({kSide, kSide}, ta::f64));
    ta::eval(found);
    std::cout << "centre: " << found.x(kSide / 2, kSide / 2)
              << "\nsteps: " << found.steps << "\n";
  } catch (const ta::Error& error) {
    std::cerr << "conjugate_gradient: " << error.what() << "\n";
    return 1;
  }
}
