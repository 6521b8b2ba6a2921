// Exponentials, logarithms and what is made of them, for float and double.
// Each polynomial is a minimax fit, weighted by its share of the result.

// helper: Exponential
// e^(x + low) as 2^n * (1 + rest), where |log(1 + rest)| <= log(2) / 2.
template <typename T>
struct Exponential {
  // Adding this rounds to a whole number, and leaves n + 2 * bias in the low
  // bits.
  static constexpr T kRounder =
      (kSingle<T> ? 0x1.8p23 : 0x1.8p52) + 2 * kBias<T>;
  // At kLowest both factors in `scale` are zero, so no slow underflow occurs.
  static constexpr T kLowest = kSingle<T> ? -176.0 : -1418.2;
  static constexpr T kHighest = kSingle<T> ? 90.0 : 711.0;

  TA_FN explicit Exponential(T x, T low = -0.0) {
    const T rounded = mul_add<T>(x, 1.4426950408889634, kRounder);
    const T n = rounded - kRounder;
    biased = to_bits(rounded);
    if constexpr (kSingle<T>) {
      const T r = mul_add(n, -0x1.0bfbe8p-15f, mul_add(n, -0x1.62ep-1f, x));
      rest = mul_add(r * r,
                     polynomial(r, 0.49999997f, 0.16666543f, 0.041667197f,
                                0.008366568f, 0.0013882767f),
                     r);
    } else {
      const T r = mul_add(n, 0x1.8432a1b0e2634p-43,
                          mul_add(n, -0x1.62e42fefa4p-1, x) + low);
      rest = mul_add(r * r,
                     polynomial(r, 0.5000000000000006, 0.16666666666666588,
                                0.04166666666657654, 0.008333333333389571,
                                0.00138888889316815, 0.0001984126971911138,
                                2.4801505094680198e-05, 2.7557407237478777e-06,
                                2.7626121060297936e-07, 2.5053957747249303e-08),
                     r);
    }
  }

  // Keeps NaN.
  static TA_FN T clamp(T x) {
    return choose(x > kHighest, kHighest, choose(x < kLowest, kLowest, x));
  }

  // 2^n, which must be a normal number.
  TA_FN T two_to_n() const {
    return from_bits((biased - kBias<T>) << kFraction<T>);
  }

  // 2^(n - halvings) * (1 + rest), in two steps to reach both ends of the
  // range.
  TA_FN T scale(int halvings = 0) const {
    const auto first = biased >> 1 << kFraction<T>;
    const auto second = ((biased - halvings) << kFraction<T>)-first;
    return mul_add(rest, from_bits(first), from_bits(first)) *
           from_bits(second);
  }

  decltype(to_bits(T())) biased;
  T rest;
};

// helper: exp
template <typename T>
TA_FN T exp(T x) {
  return Exponential<T>(Exponential<T>::clamp(x)).scale();
}

// helper: expm1
template <typename T>
TA_FN T expm1(T x) {
  // Beyond 40 either way, one of the two terms is lost in rounding.
  const Exponential<T> e(choose<T>(x < -40, -40, Exponential<T>::clamp(x)));
  const T near = mul_add(e.two_to_n(), e.rest, e.two_to_n() - 1);
  return copysign(choose(x > 40, e.scale(), near), x);
}

// helper: sinh
template <typename T>
TA_FN T sinh(T x) {
  const T size = fabs(x);
  const Exponential<T> e(Exponential<T>::clamp(size));
  const T m = mul_add(e.two_to_n(), e.rest, e.two_to_n() - 1);
  // Twice the result is m + m / (m + 1). For small m it is better to correct m.
  const T ratio = m / (m + 1);
  const T near =
      choose<T>(m < 1, mul_add<T>(-0.5f * m, ratio, m), 0.5f * (m + ratio));
  return copysign(choose(size > 40, e.scale(1), near), x);
}

// helper: cosh
template <typename T>
TA_FN T cosh(T x) {
  const T half = Exponential<T>(Exponential<T>::clamp(fabs(x))).scale(1);
  return half + 0.25f / half;
}

// helper: tanh
template <typename T>
TA_FN T tanh(T x) {
  const T twice = 2 * fabs(x);
  const Exponential<T> e(choose<T>(twice > 40, 40, twice));
  const T m = mul_add(e.two_to_n(), e.rest, e.two_to_n() - 1);
  return copysign(m / (m + 2), x);
}

// helper: Logarithm
// A positive finite x as 2^n * (1 + f), with 1 + f within a factor of sqrt(2)
// of 1.
template <typename T>
struct Logarithm {
  TA_FN explicit Logarithm(T x) {
    constexpr T kWhole = kSingle<T> ? 0x1p23 : 0x1p52;
    const bool subnormal = x < (T)(kSingle<T> ? 0x1p-126 : 0x1p-1022);
    const auto least = to_bits((T)0.7071067811865476);
    const auto moved =
        to_bits(choose(subnormal, x * kWhole, x)) + (to_bits((T)1) - least);
    const auto exponent = moved >> kFraction<T>;
    n = from_bits(to_bits(kWhole) | exponent) -
        choose(subnormal, kWhole + (kBias<T> + kFraction<T>),
               kWhole + kBias<T>);
    f = from_bits(moved - (exponent << kFraction<T>)+least) - 1;
  }

  // log(1 + f).
  TA_FN T rest() const {
    if constexpr (kSingle<T>) {
      return mul_add(f * f,
                     polynomial(f, -0.4999999f, 0.33333308f, -0.2500146f,
                                0.20002979f, -0.16612391f, 0.14164548f,
                                -0.13200657f, 0.12996525f, -0.07832381f),
                     f);
    } else {
      // 2 * atanh(s), whose first term 2 * s equals f - s * f.
      const T s = f / (2 + f);
      return mul_add(
          s,
          mul_add(s * s,
                  polynomial(s * s, 0.6666666666666734, 0.39999999999415575,
                             0.28571428742415383, 0.22222198552827413,
                             0.18183566123195843, 0.15313988460660027,
                             0.1479671288040164),
                  -f),
          f);
    }
  }

  // log(x) + low.
  TA_FN T natural(T low = -0.0) const {
    constexpr T kHigh = kSingle<T> ? 0x1.62ep-1 : 0x1.62e42fefa4p-1;
    constexpr T kLow = kSingle<T> ? 0x1.0bfbe8p-15 : -0x1.8432a1b0e2634p-43;
    return mul_add(n, kHigh, mul_add(n, kLow, rest() + low));
  }

  // `result` if x is positive and finite, and otherwise any logarithm of x.
  static TA_FN T or_special(T x, T result) {
    const T special = choose<T>(x == 0, -kInfinity, choose<T>(x < 0, kNan, x));
    return choose((x > 0) & (x < kInfinity), result, special);
  }

  T n, f;
};

// helper: log
template <typename T>
TA_FN T log(T x) {
  return Logarithm<T>::or_special(x, Logarithm<T>(x).natural());
}

// helper: log2
template <typename T>
TA_FN T log2(T x) {
  const Logarithm<T> l(x);
  return l.or_special(x, mul_add<T>(l.rest(), 1.4426950408889634, l.n));
}

// helper: log10
template <typename T>
TA_FN T log10(T x) {
  constexpr T kHigh = kSingle<T> ? 0x1.344p-2 : 0x1.34413509f8p-2;
  constexpr T kLow = kSingle<T> ? 0x1.3509f8p-18 : -0x1.80433b83b532ap-44;
  const Logarithm<T> l(x);
  return l.or_special(
      x, mul_add(l.n, kHigh,
                 mul_add<T>(l.rest(), 0.4342944819032518, l.n * kLow)));
}

// helper: log1p
template <typename T>
TA_FN T log1p(T x) {
  const T sum = 1 + x;
  const T lost = x - (sum - 1);
  return Logarithm<T>::or_special(
      sum, copysign(Logarithm<T>(sum).natural(lost / sum), x));
}

// helper: asinh
template <typename T>
TA_FN T asinh(T x) {
  const T size = fabs(x);
  const bool huge = size > 0x1p30f;  // The result is then log(2 * size).
  const T near = size + size * size / (1 + sqrt(mul_add<T>(size, size, 1)));
  return copysign(log1p(choose(huge, size - 1, near)) +
                      choose<T>(huge, 0.6931471805599453, 0),
                  x);
}

// helper: acosh
template <typename T>
TA_FN T acosh(T x) {
  const bool huge = x > 0x1p30f;  // The result is then log(2 * x).
  const T over = x - 1;
  const T near = over + sqrt(mul_add(over, over, 2 * over));
  const T result =
      log1p(choose(huge, over, near)) + choose<T>(huge, 0.6931471805599453, 0);
  return choose<T>(x < 1, kNan, result);
}

// helper: atanh
template <typename T>
TA_FN T atanh(T x) {
  const T size = fabs(x);
  const T result = copysign((T)0.5 * log1p(2 * size / (1 - size)), x);
  return choose<T>(size > 1, kNan, result);
}

// helper: Twofold
// high + low, with about twice a double's digits.
struct Twofold {
  // Exact, if a is zero or no smaller than b.
  static TA_FN Twofold sum(double a, double b) {
    return {a + b, b - (a + b - a)};
  }

  static TA_FN Twofold product(double a, double b) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return {a * b, fma(a, b, -(a * b))};
#else
    const double a1 = from_bits(to_bits(a) >> 27 << 27), a2 = a - a1;
    const double b1 = from_bits(to_bits(b) >> 27 << 27), b2 = b - b1;
    return {a * b, a1 * b1 - a * b + a1 * b2 + a2 * b1 + a2 * b2};
#endif
  }

  double high, low;
};

// helper: pow
// x^y for a positive finite x and a finite y.
TA_FN float positive_pow(float x, float y) {
  return (float)exp(y * Logarithm<double>(x).natural());
}
TA_FN double positive_pow(double x, double y) {
  // y magnifies an error in the logarithm up to 700 times, so the first two
  // terms of 2 * atanh(s) are carried in twofold precision.
  const Logarithm<double> l(x);
  const Twofold divisor = Twofold::sum(2, l.f);
  const double inverse = 1 / divisor.high;
  const double s = l.f * inverse;
  const Twofold back = Twofold::product(s, divisor.high);
  const double s_low = (l.f - back.high - back.low - s * divisor.low) * inverse;
  const Twofold square = Twofold::product(s, s);
  const Twofold cube = Twofold::product(square.high, s);
  const Twofold second = Twofold::product(cube.high, 0x1.5555555555555p-1);
  const double second_low = second.low + cube.high * 0x1.5555555555555p-55 +
                            (cube.low + square.low * s) * 0x1.5555555555555p-1;
  const double higher =
      cube.high * square.high *
      polynomial(square.high, 0.3999999999999998, 0.28571428571444885,
                 0.22222222217577903, 0.18181818866468094, 0.15384557070692442,
                 0.13336311598497205, 0.11674906610834987, 0.11988483121747033);
  const double shift = 2 * s_low * polynomial(square.high, 1.0, 1.0, 1.0);
  const Twofold a = Twofold::sum(l.n * 0x1.62e42fefa4p-1, 2 * s);
  const Twofold b = Twofold::sum(a.high, second.high);
  const Twofold total =
      Twofold::sum(b.high, a.low + b.low + second_low + shift -
                               l.n * 0x1.8432a1b0e2634p-43 + higher);
  const Twofold e = Twofold::product(total.high, y);
  const double clamped = Exponential<double>::clamp(e.high);
  return Exponential<double>(clamped, choose(clamped == e.high,
                                             mul_add(total.low, y, e.low), 0.0))
      .scale();
}
template <typename T>
TA_FN T pow(T x, T y) {
  const T size = fabs(x);
  // No condition mixes x and y, which GCC cannot vectorise when one is uniform.
  const T huge = 0x1p100f;
  const T bounded = choose(y > huge, huge, choose(y < -huge, -huge, y));
  const T at_infinity = choose<T>(y < 0, 0, y * kInfinity);
  const T sign = choose<T>(fabs(y / 2 - rint(y / 2)) == 0.5f, -1, 1);
  const T negative = choose<T>(rint(y) == y, sign, kNan);
  const T inner = positive_pow(size, bounded) * choose<T>(x < 0, negative, 1);
  // For the sizes that doubling does not raise: zero and infinity.
  const T edge = choose(size < 1, 1 / at_infinity, at_infinity) *
                 choose<T>(copysign((T)1, x) < 0, sign, 1);
  const T result = choose(size + size > size, inner, choose(x == x, edge, x));
  return choose<T>(y == 0, 1, choose<T>(x == 1, 1, result));
}

// helper: exp_fast
TA_FN float exp_fast(float x) { return exp(x); }

// helper: log_fast
TA_FN float log_fast(float x) { return log(x); }

// helper: tanh_fast
TA_FN float tanh_fast(float x) { return tanh(x); }

// helper: divide_fast
TA_FN float divide_fast(float a, float b) { return a / b; }

// helper: sqrt_fast
TA_FN float sqrt_fast(float x) { return sqrt(x); }

// helper: rsqrt_fast
TA_FN float rsqrt_fast(float x) { return rsqrt(x); }
