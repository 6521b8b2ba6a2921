// Discrete Fourier transforms, of any length, with NumPy's names and meanings.
// They compute in f32 or f64: integers give the default float, and narrower
// floats give f32. `n` or `s` gives the signal's length along each axis, to
// which the operand is cut or padded with zeros.

#ifndef TARRY_FFT_H_
#define TARRY_FFT_H_

#include <cstdint>
#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry::fft {

// Which direction is divided by the number of points. With `ortho`, each is
// divided by its square root.
enum class Norm : std::uint8_t { backward, ortho, forward };

// Along one axis.
TARRY_API Array fft(const Array& x, std::optional<Int> n = none, Int axis = -1,
                    Norm norm = Norm::backward);
TARRY_API Array ifft(const Array& x, std::optional<Int> n = none, Int axis = -1,
                     Norm norm = Norm::backward);

// The n / 2 + 1 frequencies of a real signal, and the way back. By default that
// gives an even length.
TARRY_API Array rfft(const Array& x, std::optional<Int> n = none, Int axis = -1,
                     Norm norm = Norm::backward);
TARRY_API Array irfft(const Array& x, std::optional<Int> n = none,
                      Int axis = -1, Norm norm = Norm::backward);

// The real spectrum of a Hermitian signal, of which `x` is half; and the way
// back.
TARRY_API Array hfft(const Array& x, std::optional<Int> n = none, Int axis = -1,
                     Norm norm = Norm::backward);
TARRY_API Array ihfft(const Array& x, std::optional<Int> n = none,
                      Int axis = -1, Norm norm = Norm::backward);

// Along several axes: by default all, or the last that `s` has lengths for. A
// length of -1 keeps the axis as it is. The real ones halve the last of `axes`.
TARRY_API Array fftn(const Array& x, const std::optional<Shape>& s = none,
                     const Axes& axes = all_axes, Norm norm = Norm::backward);
TARRY_API Array ifftn(const Array& x, const std::optional<Shape>& s = none,
                      const Axes& axes = all_axes, Norm norm = Norm::backward);
TARRY_API Array rfftn(const Array& x, const std::optional<Shape>& s = none,
                      const Axes& axes = all_axes, Norm norm = Norm::backward);
TARRY_API Array irfftn(const Array& x, const std::optional<Shape>& s = none,
                       const Axes& axes = all_axes, Norm norm = Norm::backward);

// The same, by default along the last two.
inline Array fft2(const Array& x, const std::optional<Shape>& s = none,
                  const Axes& axes = {-2, -1}, Norm norm = Norm::backward) {
  return fftn(x, s, axes, norm);
}
inline Array ifft2(const Array& x, const std::optional<Shape>& s = none,
                   const Axes& axes = {-2, -1}, Norm norm = Norm::backward) {
  return ifftn(x, s, axes, norm);
}
inline Array rfft2(const Array& x, const std::optional<Shape>& s = none,
                   const Axes& axes = {-2, -1}, Norm norm = Norm::backward) {
  return rfftn(x, s, axes, norm);
}
inline Array irfft2(const Array& x, const std::optional<Shape>& s = none,
                    const Axes& axes = {-2, -1}, Norm norm = Norm::backward) {
  return irfftn(x, s, axes, norm);
}

// The frequencies that `fft` and `rfft` give for `n` samples that are `d`
// apart.
TARRY_API Array fftfreq(Int n, double d = 1, std::optional<DType> dtype = none);
TARRY_API Array rfftfreq(Int n, double d = 1,
                         std::optional<DType> dtype = none);

// Moves frequency zero to the middle, and back.
TARRY_API Array fftshift(const Array& x, const Axes& axes = all_axes);
TARRY_API Array ifftshift(const Array& x, const Axes& axes = all_axes);

}  // namespace tarry::fft

#endif  // TARRY_FFT_H_
