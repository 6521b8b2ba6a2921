#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {

std::vector<Function> SpecialFunctions() {
  return {
      Plain("special.erf", special::erf, "x").Doc("The error function."),
      Plain("special.erfc", special::erfc, "x")
          .Doc("1 - erf(x), accurate for large `x`."),
      Plain("special.erfinv", special::erfinv, "x")
          .Doc("The inverse of `erf`."),
      Plain("special.erfcx", special::erfcx, "x").Doc("exp(x ** 2) erfc(x)."),
      Plain("special.gamma", special::gamma, "x").Doc("The gamma function."),
      Plain("special.gammaln", special::gammaln, "x")
          .Doc("The logarithm of the magnitude of `gamma`."),
      Plain("special.digamma", special::digamma, "x")
          .Doc("The derivative of `gammaln`."),
      Plain("special.polygamma", special::polygamma, "n, x")
          .Doc("The `n`th derivative of `digamma`, for n up to 16."),
      Plain("special.beta", special::beta, "a, b")
          .Doc("gamma(a) gamma(b) / gamma(a + b)."),
      Plain("special.betaln", special::betaln, "a, b")
          .Doc("The logarithm of the magnitude of `beta`."),
      Plain("special.gammainc", special::gammainc, "a, x")
          .Doc("The regularised lower incomplete gamma function."),
      Plain("special.gammaincc", special::gammaincc, "a, x")
          .Doc("1 - gammainc(a, x), accurate where it is small."),
      Plain("special.j0", special::j0, "x")
          .Doc("Bessel's function of the first kind, of order 0."),
      Plain("special.j1", special::j1, "x")
          .Doc("Bessel's function of the first kind, of order 1."),
      Plain("special.i0", special::i0, "x")
          .Doc("The modified Bessel function of order 0."),
      Plain("special.i1", special::i1, "x")
          .Doc("The modified Bessel function of order 1."),
      Plain("special.i0e", special::i0e, "x").Doc("i0(x) exp(-abs(x))."),
      Plain("special.i1e", special::i1e, "x").Doc("i1(x) exp(-abs(x))."),
      Plain("special.ndtr", special::ndtr, "x")
          .Doc("The standard normal distribution function."),
      Plain("special.log_ndtr", special::log_ndtr, "x")
          .Doc("The logarithm of `ndtr`, accurate in both tails."),
      Plain("special.ndtri", special::ndtri, "p").Doc("The inverse of `ndtr`."),
  };
}

}  // namespace tarry::frontend
