#include "tarry/optimizer.h"

#include <cmath>

#include "frontend/nn/support.h"
#include "frontend/ops/assignment.h"
#include "frontend/ops/build.h"
#include "tarry/elementwise.h"
#include "tarry/operators.h"

namespace tarry::nn {
namespace {

using frontend::CheckBetween;
using frontend::Fail;

// Checks the arguments of one update, and holds them in f32 or f64.
class Update {
 public:
  Update(std::string_view op, const Array& parameter, const Array& gradient,
         const Operand& lr, double weight_decay)
      : op_(op), old_(parameter), precision_(op, {parameter}) {
    parameter_ = State("the parameter", parameter);
    gradient_ = State("the gradient", gradient);
    lr_ = Number("lr", lr, 0);
    CheckBetween(op, "weight_decay", weight_decay, 0);
    if (weight_decay > 0) gradient_ = gradient_ + weight_decay * parameter_;
  }

  std::string_view op() const { return op_; }
  const Array& gradient() const { return gradient_; }
  const Array& lr() const { return lr_; }

  Array State(std::string_view name, const Array& x) const {
    frontend::CheckHasShape(op_, name, x, frontend::ShapeOf(old_));
    frontend::CheckDevice(op_, frontend::DeviceOf(old_), x);
    if (!ir::IsFloat(x.dtype())) {
      Fail<DTypeError>(op_, name, " must hold floats, but is ",
                       tarry::name(x.dtype()));
    }
    return precision_.Widen(x);
  }

  Array Number(std::string_view name, const Operand& x, double least) const {
    if (x.array() == nullptr) {
      CheckBetween(op_, name, x.scalar().as_double(), least);
    } else {
      frontend::CheckHasShape(op_, name, *x.array(), {});
    }
    return frontend::ToArray(op_, x, precision_.wide(),
                             frontend::DeviceOf(old_));
  }

  void Shrink(double weight_decay) {
    CheckBetween(op_, "weight_decay", weight_decay, 0);
    parameter_ = parameter_ * (1 - lr_ * weight_decay);
  }

  // The new parameter.
  Array Move(const Array& step) const {
    return precision_.Round(parameter_ + step);
  }
  Array Descend(const Array& direction) const {
    return precision_.Round(parameter_ - lr_ * direction);
  }

 private:
  const std::string_view op_;
  const Array& old_;
  const frontend::Precision precision_;
  Array parameter_;
  Array gradient_;
  Array lr_;
};

Array Blend(double share, const Array& old, const Array& fresh) {
  return share * old + (1 - share) * fresh;
}

Array Kept(const Array& old, const Array& state) {
  return frontend::Assigned("update", old, state);
}

// 1 / (1 - beta^step), which makes up for a running mean's start at 0.
Array BiasCorrection(const Update& update, std::string_view name, double beta,
                     const Operand& step) {
  if (!(beta >= 0 && beta < 1)) {
    Fail<ValueError>(update.op(), name, " must be at least 0 and below 1, ",
                     "but is ", frontend::ScalarText(beta));
  }
  const Array steps = update.Number("step", step, 1);
  if (step.array() != nullptr) return -1 / expm1(steps * std::log(beta));
  return update.Number(name,
                       1 / (1 - std::pow(beta, step.scalar().as_double())), 0);
}

template <typename Options>
std::tuple<Array, Array, Array> Adam(const Update& update, const Array& mean,
                                     const Array& square_mean,
                                     const Operand& step,
                                     const Options& options) {
  CheckBetween(update.op(), "eps", options.eps, 0);
  const Array& g = update.gradient();
  const Array m =
      options.beta1 * update.State("mean", mean) + (1 - options.beta1) * g;
  const Array v = options.beta2 * update.State("square_mean", square_mean) +
                  (1 - options.beta2) * (g * g);
  const Array top = m * BiasCorrection(update, "beta1", options.beta1, step);
  const Array power = v * BiasCorrection(update, "beta2", options.beta2, step);
  return {update.Descend(top / (sqrt(power) + options.eps)), Kept(mean, m),
          Kept(square_mean, v)};
}

}  // namespace

Array sgd(const Array& parameter, const Array& gradient, const Operand& lr,
          double weight_decay) {
  const Update update("sgd", parameter, gradient, lr, weight_decay);
  return update.Descend(update.gradient());
}

std::tuple<Array, Array> sgd_momentum(const Array& parameter,
                                      const Array& gradient,
                                      const Array& velocity, const Operand& lr,
                                      const MomentumOptions& options) {
  const Update update("sgd_momentum", parameter, gradient, lr,
                      options.weight_decay);
  CheckBetween(update.op(), "momentum", options.momentum, 0);
  const Array& g = update.gradient();
  const Array v = options.momentum * update.State("velocity", velocity) + g;
  return {update.Descend(options.nesterov ? g + options.momentum * v : v),
          Kept(velocity, v)};
}

std::tuple<Array, Array> adagrad(const Array& parameter, const Array& gradient,
                                 const Array& square_sum, const Operand& lr,
                                 const AdagradOptions& options) {
  const Update update("adagrad", parameter, gradient, lr, options.weight_decay);
  CheckBetween(update.op(), "eps", options.eps, 0);
  const Array& g = update.gradient();
  const Array total = update.State("square_sum", square_sum) + g * g;
  return {update.Descend(g / (sqrt(total) + options.eps)),
          Kept(square_sum, total)};
}

std::tuple<Array, Array> rmsprop(const Array& parameter, const Array& gradient,
                                 const Array& square_mean, const Operand& lr,
                                 const RmspropOptions& options) {
  const Update update("rmsprop", parameter, gradient, lr, options.weight_decay);
  CheckBetween(update.op(), "eps", options.eps, 0);
  CheckBetween(update.op(), "alpha", options.alpha, 0, 1);
  const Array& g = update.gradient();
  const Array power =
      Blend(options.alpha, update.State("square_mean", square_mean), g * g);
  return {update.Descend(g / (sqrt(power) + options.eps)),
          Kept(square_mean, power)};
}

std::tuple<Array, Array, Array> adam(const Array& parameter,
                                     const Array& gradient, const Array& mean,
                                     const Array& square_mean,
                                     const Operand& step, const Operand& lr,
                                     const AdamOptions& options) {
  const Update update("adam", parameter, gradient, lr, options.weight_decay);
  return Adam(update, mean, square_mean, step, options);
}

std::tuple<Array, Array, Array> adamw(const Array& parameter,
                                      const Array& gradient, const Array& mean,
                                      const Array& square_mean,
                                      const Operand& step, const Operand& lr,
                                      const AdamwOptions& options) {
  Update update("adamw", parameter, gradient, lr, 0);
  update.Shrink(options.weight_decay);
  return Adam(update, mean, square_mean, step, options);
}

std::tuple<Array, Array, Array> adadelta(const Array& parameter,
                                         const Array& gradient,
                                         const Array& square_mean,
                                         const Array& step_square_mean,
                                         const Operand& lr,
                                         const AdadeltaOptions& options) {
  const Update update("adadelta", parameter, gradient, lr,
                      options.weight_decay);
  CheckBetween(update.op(), "eps", options.eps, 0);
  CheckBetween(update.op(), "rho", options.rho, 0, 1);
  const Array& g = update.gradient();
  const Array power =
      Blend(options.rho, update.State("square_mean", square_mean), g * g);
  const Array steps = update.State("step_square_mean", step_square_mean);
  const Array step = g * sqrt((steps + options.eps) / (power + options.eps));
  return {update.Descend(step), Kept(square_mean, power),
          Kept(step_square_mean, Blend(options.rho, steps, step * step))};
}

std::tuple<Array, Array, Array, Array> smorms3(
    const Array& parameter, const Array& gradient, const Array& mean,
    const Array& square_mean, const Array& memory, const Operand& lr,
    const Smorms3Options& options) {
  const Update update("smorms3", parameter, gradient, lr, options.weight_decay);
  CheckBetween(update.op(), "eps", options.eps, 0);
  const Array& g = update.gradient();
  const Array span = update.State("memory", memory) + 1;
  const Array share = reciprocal(span + 1);
  const Array first = (1 - share) * update.State("mean", mean) + share * g;
  const Array second =
      (1 - share) * update.State("square_mean", square_mean) + share * (g * g);
  const Array signal = first * first / (second + options.eps);
  return {update.Move(-g * minimum(update.lr(), signal) /
                      (sqrt(second) + options.eps)),
          Kept(mean, first), Kept(square_mean, second),
          Kept(memory, span * (1 - signal))};
}

std::tuple<Array, Array, Array, Array> rmsprop_graves(
    const Array& parameter, const Array& gradient, const Array& mean,
    const Array& square_mean, const Array& velocity, const Operand& lr,
    const GravesOptions& options) {
  const Update update("rmsprop_graves", parameter, gradient, lr,
                      options.weight_decay);
  CheckBetween(update.op(), "eps", options.eps, 0);
  CheckBetween(update.op(), "alpha", options.alpha, 0, 1);
  CheckBetween(update.op(), "momentum", options.momentum, 0);
  const Array& g = update.gradient();
  const Array first = Blend(options.alpha, update.State("mean", mean), g);
  const Array second =
      Blend(options.alpha, update.State("square_mean", square_mean), g * g);
  // Rounding can take the variance below 0.
  const Array variance = maximum(second - first * first, 0);
  const Array step = options.momentum * update.State("velocity", velocity) -
                     update.lr() * g * rsqrt(variance + options.eps);
  return {update.Move(step), Kept(mean, first), Kept(square_mean, second),
          Kept(velocity, step)};
}

}  // namespace tarry::nn
