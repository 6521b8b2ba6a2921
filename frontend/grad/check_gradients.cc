#include "tarry/check_gradients.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "frontend/grad/tape.h"
#include "frontend/nn/support.h"
#include "tarry/device.h"
#include "tarry/elementwise.h"
#include "tarry/operators.h"
#include "tarry/random.h"
#include "tarry/reduction.h"

namespace tarry::detail {
namespace {

using frontend::Fail;
using frontend::HasGradient;

constexpr std::string_view kOp = "check_gradients";
// One direction could miss an error by chance.
constexpr int kDirections = 3;
// What rounding may do to a result, as a share of it.
constexpr double kRounding = 16 * std::numeric_limits<double>::epsilon();

class Draws {
 public:
  Array Like(const Array& x) {
    const Scope beside{x.device()};
    const auto part = [&] {
      return random::normal(random::key(count_++), x.shape(), f64);
    };
    const Array first = part();
    return astype(ir::IsComplex(x.dtype()) ? complex(first, part()) : first,
                  x.dtype());
  }

 private:
  uint64_t count_ = 0;
};

double Dot(const Array& a, const Array& b) {
  return sum(real(a * conj(b))).item<double>();
}

}  // namespace

double check_gradients(const ArraysFunction& function, Arrays inputs,
                       const std::vector<std::string>& names, double step,
                       double tolerance) {
  frontend::CheckPositive(kOp, "step", step);
  frontend::CheckPositive(kOp, "tolerance", tolerance);
  const Scope exact{f64};
  std::vector<size_t> varied;
  Arrays floats;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!HasGradient(inputs[i].dtype())) continue;
    varied.push_back(i);
    floats.push_back(
        astype(inputs[i], ir::IsComplex(inputs[i].dtype()) ? c128 : f64));
  }
  Arrays results;
  const auto call = [&](Arrays given) {
    for (size_t i = 0; i < varied.size(); ++i) inputs[varied[i]] = given[i];
    results = function(inputs);
    std::erase_if(results,
                  [](const Array& y) { return !HasGradient(y.dtype()); });
    return results;
  };
  if (floats.empty()) Fail<DTypeError>(kOp, "no input holds floats");
  const ArraysFunction backward = pullback(call, floats);
  if (results.empty()) Fail<DTypeError>(kOp, "no result holds floats");
  Draws draws;
  Arrays weights;
  double noise = 0;
  for (const Array& y : results) {
    if (y.dtype() != f64 && y.dtype() != c128) {
      Fail<DTypeError>(
          kOp, "a result is ", name(y.dtype()),
          ", which is too coarse for differences; keep the inputs' f64");
    }
    weights.push_back(draws.Like(y));
    noise += kRounding / step * std::sqrt(Dot(y, y));
  }
  const Arrays gradients = backward(weights);
  double worst = 0;
  for (size_t i = 0; i < floats.size(); ++i) {
    // The typical slope, since one may be near 0 by chance.
    const double size = std::sqrt(Dot(gradients[i], gradients[i]));
    for (int trial = 0; trial < kDirections; ++trial) {
      const Array direction = draws.Like(floats[i]);
      const auto moved = [&](double distance) {
        Arrays given = floats;
        given[i] = given[i] + distance * direction;
        return call(given);
      };
      const Arrays up = moved(step);
      const Arrays down = moved(-step);
      double measured = 0;
      for (size_t k = 0; k < up.size(); ++k)
        measured += Dot(up[k] - down[k], weights[k]) / (2 * step);
      const double claimed = Dot(gradients[i], direction);
      const double gap = std::abs(claimed - measured);
      const double error =
          gap == 0
              ? 0
              : gap / std::max({size, std::abs(measured), noise / tolerance});
      if (!(error <= tolerance)) {
        const std::string& path = names[varied[i]];
        Fail<ValueError>(
            kOp, "along a random direction of ",
            path.empty() ? "the input" : "'" + path + "'",
            " the gradient gives a slope of ", frontend::ScalarText(claimed),
            ", but differences give ", frontend::ScalarText(measured));
      }
      worst = std::max(worst, error);
    }
  }
  return worst;
}

}  // namespace tarry::detail
