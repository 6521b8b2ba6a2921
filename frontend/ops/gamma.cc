// The gamma function and its relatives, of tarry/special.h.

#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "frontend/grad/nodes.h"
#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/special.h"
#include "frontend/transforms/loop.h"
#include "tarry/creation.h"
#include "tarry/grad.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/special.h"

namespace tarry::frontend {
namespace {

using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kMostOrder = 16;
// B(2), B(4), ...
constexpr double kBernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                 5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
// From here on, Stirling's series with those is right to f64's rounding.
constexpr int kFar = 10;

// The `n`th derivative of pi cot(pi x), which is a polynomial in the cotangent.
Array CotangentDerivative(int n, const Array& x) {
  std::vector<double> terms = {0, pi};
  for (int order = 0; order < n; ++order) {
    std::vector<double> next(terms.size() + 1);
    for (size_t k = 1; k < terms.size(); ++k) {
      for (const size_t power : {k - 1, k + 1})
        next[power] -= pi * static_cast<double>(k) * terms[k];
    }
    terms = next;
  }
  const Array part = x - round(x);
  return Polynomial(where(abs(part) == 0.5, 0, reciprocal(tan(pi * part))),
                    terms);
}

// Reflected to the right of zero, stepped up by its recurrence, and then the
// derivative of Stirling's series.
Array Polygamma(int n, const Array& x) {
  const Array reflected = x < 0;
  const Array one = Number(1, x);
  Array z = where(reflected, one - x, x);
  const auto raised = [](const Array& base, int power) {
    Array y = base;
    while (--power > 0) y *= base;
    return y;
  };
  Array steps = Number(0, x);
  for (int step = 0; step < kFar + 2 * n; ++step) {
    steps = steps + raised(reciprocal(z), n + 1);
    z += one;
  }
  // All of this is over (-1)^(n + 1) n!.
  std::vector<double> terms = {0};
  for (int k = 1; k <= std::ssize(kBernoulli); ++k) {
    terms.push_back(kBernoulli[k - 1] * std::tgamma(2 * k + n) /
                    (std::tgamma(2 * k + 1) * std::tgamma(n + 1)));
  }
  const Array inverse = reciprocal(z);
  const Array series = Polynomial(square(inverse), terms) + 0.5 * inverse;
  const Array tail =
      n == 0 ? series - log(z) : (series + 1.0 / n) * raised(inverse, n);
  const Array right =
      (steps + tail) * ((n % 2 == 0 ? -1 : 1) * std::tgamma(n + 1));
  const Array y =
      where(reflected,
            (n % 2 == 0 ? right : -right) - CotangentDerivative(n, x), right);
  return WithGradient(
      y, {x},
      [n](const Array& g, const Array&, absl::Span<const Array> in, int) {
        return g * Polygamma(n + 1, in[0]);
      });
}

// What Stirling's formula leaves of lgamma(x), from kFar on.
Array StirlingRest(const Array& x) {
  std::vector<double> terms;
  for (int k = 1; k <= std::ssize(kBernoulli); ++k)
    terms.push_back(kBernoulli[k - 1] / (2 * k * (2 * k - 1)));
  return Polynomial(reciprocal(square(x)), terms) / x;
}

// Where one argument is large, the two large logarithms are cancelled first.
Array LogBeta(const std::vector<Array>& in) {
  const Array low = minimum(in[0], in[1]);
  const Array high = maximum(in[0], in[1]);
  const Array both = low + high;
  const Array far = StirlingRest(high) - StirlingRest(both) +
                    low * (1 - log(high)) - (both - 0.5) * log1p(low / high);
  const Array y = lgamma(low) + where((high >= kFar) & (both >= kFar),
                                      where(isinf(high), -low * kInfinity, far),
                                      lgamma(high) - lgamma(both));
  return WithGradient(
      y, in,
      [](const Array& g, const Array&, absl::Span<const Array> at, int i) {
        return SumTo(g * (Polygamma(0, at[i]) - Polygamma(0, at[0] + at[1])),
                     ShapeOf(at[i]));
      });
}

Array GammaSign(const Array& x) {
  return where((x < 0) & (remainder(floor(x), 2) != 0), -1, 1);
}

// x^a exp(-x) / gamma(a), with the large terms cancelled first if a is large.
Array GammaWeight(const Array& a, const Array& x) {
  const Array large = maximum(a, kFar);
  const Array ratio = x / large;
  const Array excess = (x - large) / large;
  const Array far =
      large * (where(ratio < 0.5, log(ratio), log1p(excess)) - excess) +
      0.5 * log(large / (2 * pi)) - StirlingRest(large);
  return exp(where(a < kFar, a * log(x) - x - lgamma(a), far));
}

// Below a + 1 the power series gives the lower function, and above it Lentz's
// form of the continued fraction gives the upper. Each takes about 9 sqrt(a)
// steps at worst, and an element stops once a step changes nothing.
Array IncompleteGamma(const std::vector<Array>& in, bool upper) {
  constexpr int64_t kMostSteps = 1 << 24;
  constexpr double kSettled = 0x1p-53;
  const std::vector<Array> given = broadcast_arrays(in);
  const Array regular =
      (given[0] > 0) & (given[1] > 0) & isfinite(given[0] + given[1]);
  const Array a = where(regular, given[0], 1);
  const Array x = where(regular, given[1], 1);
  const Array series = x < a + 1;
  const Array first = reciprocal(where(series, a, x + 1 - a));
  // The total, the last term or Lentz's D, the inverse of his C, and whether it
  // goes on.
  const Arrays state = Loop(
      "gammainc", {.carries = 4, .stops = true},
      {Count(kMostSteps, DeviceOf(a)), first, first, zeros_like(a),
       ones_like(a, bool_)},
      [&](const Arrays& now) {
        const Array k = astype(now[0] + 1, f64);
        const Array numerator = where(series, 0, k * (a - k));
        const Array denominator = where(series, 1, x + 1 - a + 2 * k);
        const Array d = where(series, now[2] * x / (a + k),
                              reciprocal(numerator * now[2] + denominator));
        const Array c = denominator + numerator * now[3];
        const Array total = where(series, now[1] + d, now[1] * (c * d));
        // A whole `a` ends the fraction, but not its derivative by `a`.
        const Array settled =
            where(series, d <= total * kSettled,
                  (abs(c * d - 1) <= 4 * kSettled) &
                      ((a != round(a)) | (k > a + 100) | (k < a)));
        const Array& live = now[4];
        const Array goes_on = live & !settled;
        return Arrays{where(live, total, now[1]), where(live, d, now[2]),
                      where(live, reciprocal(c), now[3]), goes_on, goes_on};
      });
  const Array part = state[0] * GammaWeight(a, x);
  const Array value = where(series == upper, 1 - part, part);
  const Array none_yet =
      ((given[1] == 0) & (given[0] > 0)) |
      ((given[0] == kInfinity) & (given[1] >= 0) & isfinite(given[1]));
  const Array all =
      ((given[0] == 0) & (given[1] > 0)) |
      ((given[1] == kInfinity) & (given[0] >= 0) & isfinite(given[0]));
  return where(
      regular & !state[3], value,
      where(none_yet | all, Cast(upper ? none_yet : all, f64), std::nan("")));
}

}  // namespace
}  // namespace tarry::frontend

namespace tarry::special {

using frontend::OfReals;
using Arrays = std::vector<Array>;

Array gamma(const Array& x) {
  return OfReals("gamma", {x}, false, [](const Arrays& in) {
    return frontend::Elementwise("gamma", ir::Op::kGamma, in[0].dtype(),
                                 {in[0]});
  });
}

Array digamma(const Array& x) {
  return OfReals("digamma", {x}, false, [](const Arrays& in) {
    return frontend::Polygamma(0, in[0]);
  });
}

Array polygamma(Int n, const Array& x) {
  if (n < 0 || n > frontend::kMostOrder) {
    frontend::Fail<ValueError>("polygamma", "the order is from 0 to ",
                               frontend::kMostOrder, ", but got ", int64_t{n});
  }
  return OfReals("polygamma", {x}, n > 2, [&](const Arrays& in) {
    return frontend::Polygamma(static_cast<int>(n), in[0]);
  });
}

Array beta(const Operand& a, const Operand& b) {
  return OfReals("beta", {a, b}, true, [](const Arrays& in) {
    using frontend::GammaSign;
    return exp(frontend::LogBeta(in)) *
           (GammaSign(in[0]) * GammaSign(in[1]) * GammaSign(in[0] + in[1]));
  });
}

Array betaln(const Operand& a, const Operand& b) {
  return OfReals("betaln", {a, b}, true, frontend::LogBeta);
}

Array gammainc(const Operand& a, const Operand& x) {
  return OfReals("gammainc", {a, x}, true, [](const Arrays& in) {
    return frontend::IncompleteGamma(in, false);
  });
}

Array gammaincc(const Operand& a, const Operand& x) {
  return OfReals("gammaincc", {a, x}, true, [](const Arrays& in) {
    return frontend::IncompleteGamma(in, true);
  });
}

}  // namespace tarry::special
