// Circular functions and their inverses, for float and double. Each polynomial
// is a minimax fit, weighted by its share of the result.

// helper: Angle
// An angle as a count of quarter turns and what is left, at most pi / 4.
template <typename T>
struct Angle {
  // Below this, the count times 33 bits of pi / 2 is exact in a double.
  static constexpr T kLimit = 1e6;

  TA_FN explicit Angle(T x) {
    constexpr T kRounder = kSingle<T> ? 0x1.8p23 : 0x1.8p52;
    T r;
    if constexpr (kSingle<T>) {
      const double n =
          mul_add<double>(x, 0.6366197723675814, 0x1.8p52) - 0x1.8p52;
      quarters = to_bits((T)n + kRounder);
      r = (T)mul_add(n, -0x1.0b4611a626331p-34,
                     mul_add<double>(n, -0x1.921fb544p0, x));
      const T z = r * r;
      sine = mul_add(
          r * z, polynomial(z, -0.16666655f, 0.008332176f, -0.00019516952f), r);
      cosine = polynomial(z, 1.0f, -0.5f, 0.041666623f, -0.0013886761f,
                          2.4390061e-05f);
    } else {
      const T rounded = mul_add(x, 0.6366197723675814, kRounder);
      const T n = rounded - kRounder;
      quarters = to_bits(rounded);
      const T first = mul_add(n, -0x1.921fb544p0, x);
      const T second = first - n * 0x1.0b4611a6p-34;
      const T third = second - n * 0x1.3198a2ep-69;
      const T lost = (first - second - n * 0x1.0b4611a6p-34) +
                     (second - third - n * 0x1.3198a2ep-69);
      r = third + mul_add(n, -0x1.b839a252049c1p-104, lost);
      const T z = r * r;
      sine = mul_add(r * z,
                     polynomial(z, -0.16666666666666632, 0.008333333333322457,
                                -0.0001984126982981746, 2.7557313689288745e-06,
                                -2.5050757001580255e-08, 1.589669878058465e-10),
                     r);
      cosine =
          polynomial(z, 1.0, -0.5, 0.04166666666666649, -0.001388888888886396,
                     2.480158728500654e-05, -2.755731333306188e-07,
                     2.087560732246309e-09, -1.1354434068182458e-11);
    }
    sine = choose(x == 0, x, sine);
  }

  // The sine of the whole angle plus `more` quarter turns.
  TA_FN T turned(int more) const {
    const auto turns = quarters + more;
    const T size = choose((turns & 1) != 0, cosine, sine);
    return from_bits(to_bits(size) ^ (turns >> 1 << (8 * sizeof(T) - 1)));
  }

  decltype(to_bits(T())) quarters;
  T sine, cosine;  // Of what is left.
};

// helper: Circular
// `F::near` vectorises, and the C library's `F::far` takes the rare large
// angles.
template <typename F>
struct Circular {
  template <typename T>
  static TA_FN T one(T x) {
    return fabs(x) > Angle<T>::kLimit ? (T)F::far(x) : F::near(Angle<T>(x));
  }

  template <typename T>
  static __attribute__((noinline)) void strip(T* y, const T* x, i64 n) {
    decltype(to_bits(T())) any_far = 0;
#pragma omp simd reduction(| : any_far)
    for (i64 j = 0; j < n; ++j) {
      y[j] = F::near(Angle<T>(x[j]));
      any_far |= fabs(x[j]) > Angle<T>::kLimit;
    }
    for (i64 j = 0; any_far && j < n; ++j) {
      if (fabs(x[j]) > Angle<T>::kLimit) y[j] = (T)F::far(x[j]);
    }
  }
};

// helper: sin sin_strip
struct Sine : Circular<Sine> {
  template <typename T>
  static TA_FN T near(const Angle<T>& a) {
    return a.turned(0);
  }
  static double far(double x) { return __builtin_sin(x); }
};
template <typename T>
TA_FN T sin(T x) {
  return Sine::one(x);
}
template <typename T>
TA_FN void sin_strip(T* y, const T* x, i64 n) {
  Sine::strip(y, x, n);
}

// helper: cos cos_strip
struct Cosine : Circular<Cosine> {
  template <typename T>
  static TA_FN T near(const Angle<T>& a) {
    return a.turned(1);
  }
  static double far(double x) { return __builtin_cos(x); }
};
template <typename T>
TA_FN T cos(T x) {
  return Cosine::one(x);
}
template <typename T>
TA_FN void cos_strip(T* y, const T* x, i64 n) {
  Cosine::strip(y, x, n);
}

// helper: tan tan_strip
struct Tangent : Circular<Tangent> {
  template <typename T>
  static TA_FN T near(const Angle<T>& a) {
    return a.turned(0) / a.turned(1);
  }
  static double far(double x) { return __builtin_tan(x); }
};
template <typename T>
TA_FN T tan(T x) {
  return Tangent::one(x);
}
template <typename T>
TA_FN void tan_strip(T* y, const T* x, i64 n) {
  Tangent::strip(y, x, n);
}

// helper: first_quadrant
// The angle of (x, y), neither of which is negative.
template <typename T>
TA_FN T first_quadrant(T y, T x) {
  const bool steep = y > x;
  T t = choose(steep, x, y) / choose(steep, y, x);
  t = choose<T>(x == y, choose<T>(x == 0, 0, 1), t);
  const T z = t * t;
  T higher;
  if constexpr (kSingle<T>) {
    higher = polynomial(z, -0.33333302f, 0.19998664f, -0.14265487f, 0.10958738f,
                        -0.0842264f, 0.05828617f, -0.03150488f, 0.011089851f,
                        -0.0018327086f);
  } else {
    higher = polynomial(
        z, -0.33333333333333126, 0.1999999999995991, -0.1428571428301387,
        0.11111111018997354, -0.09090907202957854, 0.07692282070138158,
        -0.06666421628245026, 0.05880629254906033, -0.052539591115413786,
        0.047237873527999706, -0.04222952851808169, 0.03671765584079442,
        -0.030022425882648765, 0.022128953416792333, -0.014035039834884043,
        0.007290973870480281, -0.0029332220012964145, 0.0008482814116714431,
        -0.0001558157547889824, 1.3589472308026527e-05);
  }
  // The diagonal gives the nearest number to pi / 4, which people compare with.
  const T angle =
      choose<T>(t == 1, 0.7853981633974483, mul_add(t * z, higher, t));
  return choose<T>(steep, (T)1.5707963267948966 - angle, angle);
}

// helper: atan
template <typename T>
TA_FN T atan(T x) {
  return copysign(first_quadrant<T>(fabs(x), 1), x);
}

// helper: atan2
template <typename T>
TA_FN T atan2(T y, T x) {
  const T angle = first_quadrant(fabs(y), fabs(x));
  return copysign(
      choose<T>(copysign((T)1, x) < 0, (T)3.141592653589793 - angle, angle), y);
}

// helper: other_leg
// sqrt(1 - x * x), without the cancellation near 1.
template <typename T>
TA_FN T other_leg(T x) {
  const T gap = 1 - fabs(x);
  return sqrt(
      choose(gap > 0.5f, mul_add<T>(-x, x, 1), mul_add(-gap, gap, 2 * gap)));
}

// helper: asin
template <typename T>
TA_FN T asin(T x) {
  return copysign(first_quadrant(fabs(x), other_leg(x)), x);
}

// helper: acos
template <typename T>
TA_FN T acos(T x) {
  return atan2(other_leg(x), x);
}
