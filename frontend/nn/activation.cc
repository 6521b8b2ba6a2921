#include "tarry/activation.h"

#include <numbers>

#include "frontend/nn/support.h"
#include "ir/library.h"
#include "tarry/elementwise.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::nn {
namespace {

using frontend::Fail;
using frontend::Precision;
using frontend::WithBackward;

// Applies `f` to `x` in f32 or f64, and rounds once.
template <typename F>
Array Widened(std::string_view op, const Array& x, F f) {
  const Precision precision(op, {x});
  return precision.Round(f(precision.Widen(x)));
}

// Not `clip`, so that the gradient at either limit is 0.
Array Limited(const Array& x, double low, double high) {
  return where(x <= low, low, where(x >= high, high, x));
}

Array Elu(const Array& x, double alpha, double slope) {
  return where(x > 0, x, alpha * expm1(x * slope));
}

void CheckNotZero(std::string_view op, std::string_view name, double value) {
  if (value == 0) Fail<ValueError>(op, name, " must not be 0");
}

Array ExactGelu(const Array& x) {
  // 1 + erf would cancel for negative x.
  return 0.5 * x * erfc(x * (-std::numbers::sqrt2 / 2));
}

// A GPU's own tanh is as accurate as a half type's would be, and asking for no
// more lets a product's epilogue do all of this.
Array TanhGelu(const Array& x, bool for_half) {
  const Array inner = ir::kGeluSlope * (x + ir::kGeluCubic * (x * x * x));
  const Array bent = [&] {
    const bool rough = for_half && math_mode() != Math::strict;
    const Scope scope{rough ? Math::fast : math_mode()};
    return tanh(inner);
  }();
  return 0.5 * x * (1 + bent);
}

}  // namespace

Array relu(const Array& x) {
  if (ir::IsComplex(x.dtype())) {
    Fail<DTypeError>("relu", "takes real numbers, but got ", name(x.dtype()));
  }
  // The gradient reads the result, so that a library call can keep the input.
  return WithBackward(x, maximum(x, 0),
                      [](const Array& g, const Array& y, const Array&) {
                        return where(y <= 0, 0, g);
                      });
}

Array leaky_relu(const Array& x, const Operand& negative_slope) {
  return Widened("leaky_relu", x, [&](const Array& x) {
    return where(x > 0, x,
                 x * frontend::ToArray("leaky_relu", negative_slope, x.dtype(),
                                       frontend::DeviceOf(x)));
  });
}

Array hardtanh(const Array& x, double min_val, double max_val) {
  frontend::CheckBetween("hardtanh", "max_val", max_val, min_val);
  return Widened("hardtanh", x,
                 [&](const Array& x) { return Limited(x, min_val, max_val); });
}

Array relu6(const Array& x) {
  return Widened("relu6", x, [](const Array& x) { return Limited(x, 0, 6); });
}

Array hardsigmoid(const Array& x) {
  return Widened("hardsigmoid", x,
                 [](const Array& x) { return relu6(x + 3) / 6; });
}

Array hardswish(const Array& x) {
  return Widened("hardswish", x,
                 [](const Array& x) { return x * hardsigmoid(x); });
}

Array elu(const Array& x, double alpha) {
  return Widened("elu", x, [&](const Array& x) { return Elu(x, alpha, 1); });
}

Array celu(const Array& x, double alpha) {
  CheckNotZero("celu", "alpha", alpha);
  return Widened("celu", x,
                 [&](const Array& x) { return Elu(x, alpha, 1 / alpha); });
}

Array selu(const Array& x) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return Widened("selu", x,
                 [](const Array& x) { return kScale * Elu(x, kAlpha, 1); });
}

Array sigmoid(const Array& x) {
  return Widened("sigmoid", x, [](const Array& wide) {
    return WithBackward(wide, 1 / (1 + exp(-wide)),
                        [](const Array& g, const Array& y, const Array&) {
                          return g * (y * (1 - y));
                        });
  });
}

Array log_sigmoid(const Array& x) {
  return Widened("log_sigmoid", x, [](const Array& wide) {
    return WithBackward(wide, minimum(wide, 0) - log1p(exp(-abs(wide))),
                        [](const Array& g, const Array&, const Array& x) {
                          return g * sigmoid(-x);
                        });
  });
}

Array silu(const Array& x) {
  return Widened("silu", x, [](const Array& x) { return x * sigmoid(x); });
}

Array glu(const Array& x, Int axis) {
  const int along = frontend::CheckAxis("glu", axis, x.ndim());
  const int64_t size = x.shape(along);
  if (size % 2 != 0) {
    Fail<ShapeError>("glu", "cannot halve axis ", along, " of shape ",
                     frontend::ShapeText(frontend::ShapeOf(x)));
  }
  return Widened("glu", x, [&](const Array& x) {
    return frontend::SliceAxis(x, along, slice(size / 2)) *
           sigmoid(frontend::SliceAxis(x, along, slice(size / 2, none)));
  });
}

Array softplus(const Array& x, double beta, double threshold) {
  CheckNotZero("softplus", "beta", beta);
  return Widened("softplus", x, [&](const Array& x) {
    const Array scaled = x * beta;
    return where(scaled > threshold, x, log_sigmoid(-scaled) * (-1 / beta));
  });
}

Array mish(const Array& x) {
  return Widened("mish", x,
                 [](const Array& x) { return x * tanh(-log_sigmoid(-x)); });
}

Array softsign(const Array& x) {
  return Widened("softsign", x,
                 [](const Array& x) { return x / (1 + abs(x)); });
}

Array gelu(const Array& x, Approximate approximate) {
  if (approximate == Approximate::none) return Widened("gelu", x, ExactGelu);
  return Widened("gelu", x, [&](const Array& wide) {
    return TanhGelu(wide, ir::IsHalf(x.dtype()));
  });
}

Array softmax(const Array& x, const Axes& axis) {
  const Precision precision("softmax", {x});
  frontend::CheckAxes("softmax", axis, x.ndim());
  const Array wide = precision.Widen(x);
  const Array e = exp(frontend::BelowMaximum(wide, axis));
  return WithBackward(wide, precision.Round(e / sum(e, axis, keepdims)),
                      [axis](const Array& g, const Array& y, const Array&) {
                        return frontend::SoftmaxGradient(g, y, axis);
                      });
}

Array log_softmax(const Array& x, const Axes& axis) {
  frontend::CheckAxes("log_softmax", axis, x.ndim());
  return Widened("log_softmax", x, [&](const Array& x) {
    const Array shifted = frontend::BelowMaximum(x, axis);
    return shifted - log(sum(exp(shifted), axis, keepdims));
  });
}

}  // namespace tarry::nn
