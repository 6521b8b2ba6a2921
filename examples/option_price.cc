// Prices a European call option by Monte Carlo, and checks it against the
// Black-Scholes formula. The draws fuse into the sums, so none is ever stored.
//
//   option_price [PATHS]

#include <tarry/tarry.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>

namespace ta = tarry;

constexpr double kSpot = 100;
constexpr double kStrike = 105;
constexpr double kRate = 0.05;
constexpr double kVolatility = 0.2;
constexpr double kYears = 1;

// The discounted payoff of each path.
ta::Array payoffs(ta::random::Key key, std::int64_t paths) {
  const double drift = (kRate - kVolatility * kVolatility / 2) * kYears;
  const ta::Array z = ta::random::normal(key, {paths});
  const ta::Array price =
      kSpot * exp(drift + kVolatility * std::sqrt(kYears) * z);
  return std::exp(-kRate * kYears) * maximum(price - kStrike, 0);
}

double closed_form() {
  const auto cdf = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
  const double spread = kVolatility * std::sqrt(kYears);
  const double d =
      (std::log(kSpot / kStrike) + kRate * kYears) / spread + spread / 2;
  return kSpot * cdf(d) - kStrike * std::exp(-kRate * kYears) * cdf(d - spread);
}

int main(int argc, char** argv) {
  const std::int64_t paths = argc == 2 ? std::atoll(argv[1]) : 1 << 30;
  if (argc > 2 || paths < 2) {
    std::cerr << "usage: option_price [PATHS, at least 2]\n";
    return 2;
  }
  try {
    const ta::Array payoff = payoffs(ta::random::key(42), paths);
    const ta::Array estimate = mean(payoff);
    const ta::Array error =
        sqrt((mean(square(payoff)) - square(estimate)) / (paths - 1));
    ta::eval(estimate, error);
    std::cout << "Monte Carlo " << ta::item<double>(estimate) << " +- "
              << ta::item<double>(error) << "\nclosed form " << closed_form()
              << "\npeak memory " << ta::stats().peak_bytes_in_use
              << " bytes for " << paths << " paths\n";
  } catch (const ta::Error& error) {
    std::cerr << "option_price: " << error.what() << "\n";
    return 1;
  }
}
