// Poisson counts with a fixed amount of work for each, since a kernel has no
// loop that depends on data.

#include "frontend/ops/check.h"
#include "frontend/ops/random_draw.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::random {
namespace {

using frontend::Draw;
using frontend::UnitInterval;

constexpr std::string_view kOp = "poisson";

// The rejection method holds from here on.
constexpr double kLargeRate = 10;

// Below that rate, a greater count has a probability under 2^-53.
constexpr int kGreatestSmallCount = 47;

// Three attempts in four succeed, so all fail for 2 elements in 10^10.
constexpr int kAttempts = 16;

// Beyond it, f64 cannot tell the probabilities of neighbouring counts apart.
constexpr double kGreatestRate = 1e12;

// Counts the steps of the distribution function that lie below a uniform value.
Array ByInversion(const Draw& draw, const Array& rate) {
  Array left = UnitInterval(draw.Low(), f64);
  Array probability = exp(-rate);
  Array count = draw.Parameter(0, i32);
  for (int k = 1; k <= kGreatestSmallCount; ++k) {
    left = left - probability;
    count = count + astype(left >= 0, i32);
    probability = probability * rate * (1.0 / k);
  }
  return astype(count, f64);
}

// One attempt of the transformed rejection method (Hoermann, 1993), whose
// letters and constants these are.
class Attempt {
 public:
  Attempt(const Draw& draw, const Array& position, const Array& number,
          const Array& rate)
      : rate_(rate),
        b_(sqrt(rate) * 2.53 + 0.931),
        a_(b_ * 0.02483 - 0.059),
        u_(UnitInterval(draw.Half(ir::Op::kPhiloxLow, position, number), f64) -
           0.5),
        v_(UnitInterval(draw.Half(ir::Op::kPhiloxHigh, position, number), f64)),
        us_(0.5 - abs(u_)),
        k_(floor((a_ * 2 / us_ + b_) * u_ + rate + 0.43)) {}

  const Array& count() const { return k_; }

  Array Accepted() const {
    const Array hat = (1.1328 / (b_ - 3.4) + 1.1239) / (a_ / square(us_) + b_);
    const Array log_probability = k_ * log(rate_) - rate_ - lgamma(k_ + 1);
    return (k_ >= 0) & (log(v_ * hat) <= log_probability);
  }

 private:
  const Array rate_, b_, a_, u_, v_, us_, k_;
};

// The attempts lie along a new axis, and the first that succeeds is made again.
Array ByRejection(const Draw& draw, const Array& rate) {
  const Array numbers = astype(frontend::Iota({kAttempts}, draw.device()), u64);
  const Attempt all(draw, expand_dims(draw.position(), -1), numbers,
                    expand_dims(rate, -1));
  const Array first = astype(argmax(all.Accepted(), -1), u64);
  return maximum(Attempt(draw, draw.position(), first, rate).count(), 0);
}

}  // namespace

Array poisson(Key key, const Shape& shape, const Operand& rate, DType dtype) {
  const Draw draw(kOp, key, shape, {rate});
  draw.CheckRange("rate", rate, 0, kGreatestRate);
  if (!ir::IsInteger(dtype) && !ir::IsFloat(dtype)) {
    frontend::Fail<DTypeError>(kOp, "gives counts, but the dtype is ",
                               name(dtype));
  }
  const Array mean = draw.Parameter(rate, f64);
  if (rate.array() == nullptr) {
    return astype(rate.scalar().as_double() < kLargeRate
                      ? ByInversion(draw, mean)
                      : ByRejection(draw, mean),
                  dtype);
  }
  return astype(where(mean >= kLargeRate, ByRejection(draw, mean),
                      ByInversion(draw, where(mean > 0, mean, 0))),
                dtype);
}

}  // namespace tarry::random
