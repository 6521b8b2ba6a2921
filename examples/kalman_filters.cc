// Tracks many objects, each by its own Kalman filter, from noisy positions. All
// the steps, with their products and solves, are one kernel.
//
//   kalman_filters [COUNT]

#include <tarry/tarry.h>

#include <cstdlib>
#include <iostream>
#include <utility>

namespace ta = tarry;

constexpr int kSteps = 100;

// The mean [count, 4, 1] and covariance of each position and velocity.
using Belief = std::pair<ta::Array, ta::Array>;

int main(int argc, char** argv) {
  const int count = argc == 2 ? std::atoi(argv[1]) : 100000;
  if (argc > 2 || count < 1) {
    std::cerr << "usage: kalman_filters [COUNT]\n";
    return 2;
  }
  const ta::Array velocity =
      ta::random::normal(ta::random::key(0), {count, 2, 1});
  const ta::Array times = reshape(ta::arange(1, kSteps + 1), {kSteps, 1, 1, 1});
  const ta::Array seen =
      times * velocity +
      ta::random::normal(ta::random::key(1), {kSteps, count, 2, 1});
  const ta::Array move = ta::eye(4) + ta::eye(4, 4, 2);
  const ta::Array look = ta::eye(2, 4);
  Belief belief = {ta::zeros({count, 4, 1}),
                   broadcast_to(10 * ta::eye(4), {count, 4, 4})};
  ta::eval(seen, move, look, belief.first, belief.second);

  const auto launches = ta::stats().launches;
  belief = ta::fori_loop(
      0, kSteps,
      [&](const ta::Array& t, const Belief& last) {
        const ta::Array x = matmul(move, last.first);
        const ta::Array p =
            matmul(matmul(move, last.second), matrix_transpose(move));
        const ta::Array shown = matmul(look, p);
        const ta::Array gain = matrix_transpose(ta::linalg::solve(
            matmul(shown, matrix_transpose(look)) + ta::eye(2), shown));
        return Belief{x + matmul(gain, seen(t) - matmul(look, x)),
                      p - matmul(gain, shown)};
      },
      belief);
  ta::eval(belief.first, belief.second);
  std::cout << "kernels: " << ta::stats().launches - launches << "\n";

  const ta::Array error = matmul(look, belief.first) - kSteps * velocity;
  std::cout << "actual error: " << sqrt(mean(square(error))).item<double>()
            << "\nits own guess: "
            << sqrt(belief.second(0, 0, 0)).item<double>() << "\n";
}
