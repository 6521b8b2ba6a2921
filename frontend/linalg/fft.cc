#include "tarry/fft.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "ir/fourier.h"
#include "tarry/creation.h"
#include "tarry/device.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry::fft {
namespace {

using frontend::Fail;
using frontend::ShapeOf;
using ir::Fourier;

DType ComplexType(DType dtype) {
  return frontend::RealType(dtype) == f64 ? c128 : c64;
}

// How many frequencies each of a real signal's stands for: its own, and but for
// the two ends its negative.
Array Multiplicity(const Fourier& fourier, const Array& spectrum) {
  const Array twice =
      frontend::Positions(spectrum, static_cast<int>(fourier.axes.back())) * 2;
  const Array part = real(spectrum);
  return where((twice == 0) | (twice == fourier.length),
               frontend::Number(1, part), frontend::Number(2, part));
}

// The node, whose gradient is its adjoint.
Array Unscaled(std::string_view op, const Fourier& fourier, const Array& x) {
  const Array y = frontend::MakeResults(op,
                                        {.op = ir::Op::kFourier,
                                         .dtype = ComplexType(x.dtype()),
                                         .attrs = fourier.ToAttrs()},
                                        {x})[0];
  return frontend::WithGradient(
      y, {x},
      [fourier](const Array& g, const Array&, absl::Span<const Array>, int) {
        constexpr Fourier::Kind kAdjoints[] = {
            Fourier::kBackward, Fourier::kForward, Fourier::kToReal,
            Fourier::kFromReal};
        Fourier adjoint = fourier;
        adjoint.kind = kAdjoints[fourier.kind];
        const Array back = Unscaled(frontend::kGrad, adjoint,
                                    fourier.kind == Fourier::kFromReal
                                        ? g / Multiplicity(fourier, g)
                                        : g);
        return fourier.kind == Fourier::kToReal
                   ? back * Multiplicity(fourier, back)
                   : back;
      });
}

// The same where an axis may have one point, along which nothing is to be done.
Array WithoutUnitAxes(std::string_view op, Fourier fourier, const Array& x) {
  const bool to_real = fourier.kind == Fourier::kToReal;
  const ir::Shape signal = fourier.SignalShape(ShapeOf(x));
  if (fourier.is_real() && fourier.length == 1) {
    fourier.kind = to_real ? Fourier::kBackward : Fourier::kForward;
    const Array y =
        WithoutUnitAxes(op, fourier, frontend::Cast(x, ComplexType(x.dtype())));
    return to_real ? real(y) : y;
  }
  fourier.axes.erase(
      std::remove_if(fourier.axes.begin(), fourier.axes.end(),
                     [&](int64_t axis) { return signal[axis] == 1; }),
      fourier.axes.end());
  return fourier.axes.empty() ? x : Unscaled(op, fourier, x);
}

Array Resized(const Array& x, int axis, int64_t length) {
  if (length <= x.shape(axis))
    return frontend::SliceAxis(x, axis, slice(length));
  return frontend::PadAxis(x, axis, 0, length - x.shape(axis));
}

ir::Shape ChooseAxes(std::string_view op, const Array& x,
                     const std::optional<Shape>& s, const Axes& axes) {
  ir::Shape chosen = frontend::CheckAxes(op, axes, x.ndim());
  if (!s) return chosen;
  if (axes.all() && s->size() <= chosen.size())
    chosen.erase(chosen.begin(), chosen.end() - std::ssize(*s));
  if (s->size() != chosen.size())
    Fail<ShapeError>(op, "got ", s->size(), " lengths for ", chosen.size(),
                     " axes");
  return chosen;
}

// `inverse` says which of the two directions `norm` takes it for.
Array Transform(std::string_view op, Fourier::Kind kind, bool inverse, Array x,
                const std::optional<Shape>& s, const Axes& axes, Norm norm) {
  Fourier fourier = {kind, ChooseAxes(op, x, s, axes)};
  const DType dtype = ir::ComputeType(frontend::PromoteToFloat({x}));
  if (kind == Fourier::kFromReal && ir::IsComplex(dtype))
    Fail<DTypeError>(op, "takes real numbers, but got ", frontend::TypeText(x));
  if (fourier.is_real() && fourier.axes.empty())
    Fail<ShapeError>(op, "needs an axis");
  x = frontend::Cast(op, x,
                     kind == Fourier::kFromReal ? dtype : ComplexType(dtype));
  double points = 1;
  for (size_t i = 0; i < fourier.axes.size(); ++i) {
    const int axis = static_cast<int>(fourier.axes[i]);
    const bool halved =
        kind == Fourier::kToReal && i + 1 == fourier.axes.size();
    fourier.length = !s ? (halved ? 2 * (x.shape(axis) - 1) : x.shape(axis))
                     : (*s)[i] == -1 ? x.shape(axis)
                                     : (*s)[i];
    if (fourier.length < 1 || fourier.length > ir::kMaxElements) {
      Fail<ValueError>(op, "cannot transform ", fourier.length,
                       " points, along axis ", axis, " of ",
                       frontend::TypeText(x));
    }
    x = Resized(x, axis, halved ? fourier.length / 2 + 1 : fourier.length);
    points *= static_cast<double>(fourier.length);
  }
  const double scale = norm == Norm::ortho ? 1 / std::sqrt(points)
                       : (norm == Norm::backward) == inverse ? 1 / points
                                                             : 1;
  if (scale == 1) return WithoutUnitAxes(op, fourier, x);
  // The operand of kToReal is copied anyway, so it takes the scale for nothing.
  return kind == Fourier::kToReal ? WithoutUnitAxes(op, fourier, x * scale)
                                  : WithoutUnitAxes(op, fourier, x) * scale;
}

std::optional<Shape> Lengths(std::string_view op, std::optional<Int> n) {
  if (!n) return std::nullopt;
  if (*n < 1) Fail<ValueError>(op, "cannot transform ", int64_t{*n}, " points");
  return Shape(int64_t{*n});
}

Array Frequencies(std::string_view op, bool halved, int64_t n, double d,
                  std::optional<DType> dtype) {
  if (n < 1) Fail<ValueError>(op, "needs at least one sample, but got ", n);
  if (dtype && !ir::IsFloat(*dtype))
    Fail<DTypeError>(op, "gives real floats, but was asked for ", name(*dtype));
  const Array k = arange(halved ? n / 2 + 1 : n);
  const Array cycles = halved ? k : where(2 * k < n, k, k - n);
  const double span = static_cast<double>(n) * d;
  return dtype ? astype(astype(cycles, f64) / span, *dtype) : cycles / span;
}

Array Shifted(std::string_view op, const Array& x, const Axes& axes,
              int direction) {
  Array y = x;
  for (const int64_t axis : frontend::CheckAxes(op, axes, x.ndim()))
    y = roll(y, direction * (x.shape(axis) / 2), axis);
  return y;
}

}  // namespace

Array fft(const Array& x, std::optional<Int> n, Int axis, Norm norm) {
  return Transform("fft", Fourier::kForward, false, x, Lengths("fft", n),
                   {axis}, norm);
}

Array ifft(const Array& x, std::optional<Int> n, Int axis, Norm norm) {
  return Transform("ifft", Fourier::kBackward, true, x, Lengths("ifft", n),
                   {axis}, norm);
}

Array rfft(const Array& x, std::optional<Int> n, Int axis, Norm norm) {
  return Transform("rfft", Fourier::kFromReal, false, x, Lengths("rfft", n),
                   {axis}, norm);
}

Array irfft(const Array& x, std::optional<Int> n, Int axis, Norm norm) {
  return Transform("irfft", Fourier::kToReal, true, x, Lengths("irfft", n),
                   {axis}, norm);
}

Array hfft(const Array& x, std::optional<Int> n, Int axis, Norm norm) {
  return Transform("hfft", Fourier::kToReal, false, conj(x), Lengths("hfft", n),
                   {axis}, norm);
}

Array ihfft(const Array& x, std::optional<Int> n, Int axis, Norm norm) {
  return conj(Transform("ihfft", Fourier::kFromReal, true, x,
                        Lengths("ihfft", n), {axis}, norm));
}

Array fftn(const Array& x, const std::optional<Shape>& s, const Axes& axes,
           Norm norm) {
  return Transform("fftn", Fourier::kForward, false, x, s, axes, norm);
}

Array ifftn(const Array& x, const std::optional<Shape>& s, const Axes& axes,
            Norm norm) {
  return Transform("ifftn", Fourier::kBackward, true, x, s, axes, norm);
}

Array rfftn(const Array& x, const std::optional<Shape>& s, const Axes& axes,
            Norm norm) {
  return Transform("rfftn", Fourier::kFromReal, false, x, s, axes, norm);
}

Array irfftn(const Array& x, const std::optional<Shape>& s, const Axes& axes,
             Norm norm) {
  return Transform("irfftn", Fourier::kToReal, true, x, s, axes, norm);
}

Array fftfreq(Int n, double d, std::optional<DType> dtype) {
  return Frequencies("fftfreq", false, n, d, dtype);
}

Array rfftfreq(Int n, double d, std::optional<DType> dtype) {
  return Frequencies("rfftfreq", true, n, d, dtype);
}

Array fftshift(const Array& x, const Axes& axes) {
  return Shifted("fftshift", x, axes, 1);
}

Array ifftshift(const Array& x, const Axes& axes) {
  return Shifted("ifftshift", x, axes, -1);
}

}  // namespace tarry::fft
