#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using X = const Array&;
using Lengths = const std::optional<Shape>&;
using Name = std::optional<std::string_view>;

constexpr std::string_view kOne = "x, n=None, axis=-1, norm='backward'";
constexpr std::string_view kMany = "x, s=None, axes=None, norm='backward'";
constexpr std::string_view kNorm = "norm: str | None";

fft::Norm NormOf(Name name) {
  return Choose<fft::Norm>("fft", name.value_or("backward"),
                           {"backward", "ortho", "forward"});
}

template <auto kTransform>
Array One(X x, std::optional<Int> n, Int axis, Name norm) {
  return kTransform(x, n, axis, NormOf(norm));
}

template <auto kTransform>
Array Many(X x, Lengths s, const Axes& axes, Name norm) {
  return kTransform(x, s, axes, NormOf(norm));
}

template <auto kTransform>
Array Two(X x, Lengths s, const Axes& axes, Name norm) {
  return kTransform(x, s, axes.all() ? Axes{-2, -1} : axes, NormOf(norm));
}

}  // namespace

std::vector<Function> FourierFunctions() {
  return {
      Plain("fft.fft", One<fft::fft>, kOne)
          .Doc("The transform along one axis, cut or padded to `n` points.",
               kNorm),
      Plain("fft.ifft", One<fft::ifft>, kOne)
          .Doc("The inverse of `fft`.", kNorm),
      Plain("fft.rfft", One<fft::rfft>, kOne)
          .Doc("The n // 2 + 1 frequencies of a real signal.", kNorm),
      Plain("fft.irfft", One<fft::irfft>, kOne)
          .Doc("The inverse of `rfft`. By default it gives an even length.",
               kNorm),
      Plain("fft.hfft", One<fft::hfft>, kOne)
          .Doc("The real spectrum of a Hermitian signal, of which `x` is half.",
               kNorm),
      Plain("fft.ihfft", One<fft::ihfft>, kOne)
          .Doc("The inverse of `hfft`.", kNorm),
      Plain("fft.fftn", Many<fft::fftn>, kMany)
          .Doc("The transform along several axes, cut or padded to the lengths "
               "`s`.",
               kNorm),
      Plain("fft.ifftn", Many<fft::ifftn>, kMany)
          .Doc("The inverse of `fftn`.", kNorm),
      Plain("fft.rfftn", Many<fft::rfftn>, kMany)
          .Doc("The same of real numbers, with the last of `axes` halved.",
               kNorm),
      Plain("fft.irfftn", Many<fft::irfftn>, kMany)
          .Doc("The inverse of `rfftn`.", kNorm),
      Plain("fft.fft2", Two<fft::fftn>, kMany)
          .Doc("`fftn`, by default along the last two axes.", kNorm),
      Plain("fft.ifft2", Two<fft::ifftn>, kMany)
          .Doc("`ifftn`, by default along the last two axes.", kNorm),
      Plain("fft.rfft2", Two<fft::rfftn>, kMany)
          .Doc("`rfftn`, by default along the last two axes.", kNorm),
      Plain("fft.irfft2", Two<fft::irfftn>, kMany)
          .Doc("`irfftn`, by default along the last two axes.", kNorm),
      Plain("fft.fftfreq", fft::fftfreq, "n, d=1.0, dtype=None")
          .Doc("The frequencies that `fft` gives for `n` samples that are `d` "
               "apart."),
      Plain("fft.rfftfreq", fft::rfftfreq, "n, d=1.0, dtype=None")
          .Doc("The frequencies that `rfft` gives."),
      Plain("fft.fftshift", fft::fftshift, "x, axes=None")
          .Doc("Moves frequency zero to the middle."),
      Plain("fft.ifftshift", fft::ifftshift, "x, axes=None")
          .Doc("The inverse of `fftshift`."),
  };
}

}  // namespace tarry::frontend
