// The solvers of ir/solver.h, for one small matrix in one thread. On a GPU
// every loop over elements unrolls, and rows move by choices and never by a
// computed index, so that all of it stays in registers.

// helper: Numbers Problem Complex
#ifdef __CUDA_ARCH__
#define TA_EACH(i, first, end) \
  _Pragma("unroll") for (int i = first; i < end; ++i)
#else
#define TA_EACH(i, first, end) for (int i = first; i < end; ++i)
#endif

template <typename T, int kCount>
struct Numbers {
  T at[kCount];
};

template <typename T>
struct Complex {
  T re, im;

  friend TA_FN Complex operator+(Complex a, Complex b) {
    return {a.re + b.re, a.im + b.im};
  }
  friend TA_FN Complex operator-(Complex a, Complex b) {
    return {a.re - b.re, a.im - b.im};
  }
  friend TA_FN Complex operator*(Complex a, T b) {
    return {a.re * b, a.im * b};
  }
  friend TA_FN Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend TA_FN Complex operator/(Complex a, T b) {
    return {a.re / b, a.im / b};
  }
  friend TA_FN Complex operator/(Complex a, Complex b) {
    const T size = hypot(b.re, b.im);
    return a * Complex{b.re / size, -b.im / size} / size;
  }
};

// Each of these takes a real number too.
template <typename T>
TA_FN T real_of(T x) {
  return x;
}
template <typename T>
TA_FN T real_of(Complex<T> x) {
  return x.re;
}
template <typename T>
TA_FN T imag_of(T) {
  return 0;
}
template <typename T>
TA_FN T imag_of(Complex<T> x) {
  return x.im;
}
template <typename T>
TA_FN T conjugate(T x) {
  return x;
}
template <typename T>
TA_FN Complex<T> conjugate(Complex<T> x) {
  return {x.re, -x.im};
}
template <typename T>
TA_FN T modulus(T x) {
  return fabs(x);
}
template <typename T>
TA_FN T modulus(Complex<T> x) {
  return hypot(x.re, x.im);
}
// The measure by which LAPACK picks pivots.
template <typename T>
TA_FN T rough_size(T x) {
  return fabs(x);
}
template <typename T>
TA_FN T rough_size(Complex<T> x) {
  return fabs(x.re) + fabs(x.im);
}
// a * b + c.
template <typename T>
TA_FN T plus_product(T a, T b, T c) {
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}
template <typename T>
TA_FN Complex<T> plus_product(Complex<T> a, Complex<T> b, Complex<T> c) {
  return {plus_product(a.re, b.re, plus_product(-a.im, b.im, c.re)),
          plus_product(a.re, b.im, plus_product(a.im, b.re, c.im))};
}
// c - a * b, with the product rounded, so that equal rows cancel exactly.
template <typename S>
TA_FN S less_product(S a, S b, S c) {
  return c - a * b;
}

template <typename S>
TA_FN void swap_if(bool condition, S& a, S& b) {
  const S first = a;
  a = condition ? b : a;
  b = condition ? first : b;
}

template <typename S, int kRows, int kColumns>
struct Matrix {
  using T = decltype(real_of(S{}));
  static constexpr int kParts = sizeof(S) / sizeof(T);
  static constexpr int kWidth = kParts * kRows * kColumns;
  S at[kColumns][kRows];

  TA_FN S& operator()(int row, int column) { return at[column][row]; }

  static TA_FN Matrix identity() {
    Matrix x;
    TA_EACH(j, 0, kColumns) TA_EACH(i, 0, kRows) x(i, j) = S{(T)(i == j)};
    return x;
  }
  static TA_FN Matrix read(const T* from) {
    Matrix x;
    TA_EACH(j, 0, kColumns) TA_EACH(i, 0, kRows) {
      const T* parts = from + kParts * (j * kRows + i);
      if constexpr (kParts == 2) {
        x(i, j) = {parts[0], parts[1]};
      } else {
        x(i, j) = parts[0];
      }
    }
    return x;
  }
  TA_FN void write(T* to) {
    TA_EACH(j, 0, kColumns) TA_EACH(i, 0, kRows) {
      to[kParts * (j * kRows + i)] = real_of(at[j][i]);
      if constexpr (kParts == 2) to[2 * (j * kRows + i) + 1] = at[j][i].im;
    }
  }

  TA_FN void swap_rows(bool condition, int a, int b) {
    TA_EACH(j, 0, kColumns) swap_if(condition, at[j][a], at[j][b]);
  }
  TA_FN void swap_columns(bool condition, int a, int b) {
    TA_EACH(i, 0, kRows) swap_if(condition, at[a][i], at[b][i]);
  }
};

template <typename Scalar, int kM, int kN, int kK, bool kIsUpper, bool kIsUnit,
          bool kIsAdjoint, bool kHasVectors>
struct Problem {
  using S = Scalar;
  using T = decltype(real_of(S{}));
  using A = Matrix<S, kM, kN>;
  using B = Matrix<S, kM, kK == 0 ? 1 : kK>;
  using Square = Matrix<S, kN, kN>;
  static constexpr int m = kM, n = kN, k = kK, least = kM < kN ? kM : kN;
  static constexpr bool upper = kIsUpper, unit = kIsUnit, adjoint = kIsAdjoint,
                        vectors = kHasVectors;
  static constexpr T kEpsilon = sizeof(T) == 4 ? 0x1p-24 : 0x1p-53;
};

// helper: small_cholesky
template <typename P, typename Out, typename In>
TA_FN Out small_cholesky(const In& in) {
  using S = typename P::S;
  using T = typename P::T;
  auto a = P::A::read(in.at);
  T info = 0;
  TA_EACH(j, 0, P::n) {
    const T pivot = real_of(a(j, j));
    info = info == 0 && !(pivot > 0) ? j + 1 : info;
    const T root = sqrt(pivot);
    const T inverse = 1 / root;
    a(j, j) = S{root};
    TA_EACH(i, j + 1, P::n) a(i, j) = a(i, j) * inverse;
    TA_EACH(c, j + 1, P::n) TA_EACH(i, c, P::n) {
      a(i, c) = plus_product(a(i, j), conjugate(a(c, j)) * (T)-1, a(i, c));
    }
  }
  Out out;
  a.write(out.at);
  out.at[P::A::kWidth] = info;
  return out;
}

// helper: small_lu
template <typename P, typename Out, typename In>
TA_FN Out small_lu(const In& in) {
  using T = typename P::T;
  auto a = P::A::read(in.at);
  Out out;
  T info = 0;
  TA_EACH(j, 0, P::least) {
    int best = j;
    T greatest = rough_size(a(j, j));
    TA_EACH(i, j + 1, P::m) {
      const T size = rough_size(a(i, j));
      best = size > greatest ? i : best;
      greatest = size > greatest ? size : greatest;
    }
    TA_EACH(i, j + 1, P::m) a.swap_rows(best == i, j, i);
    out.at[P::A::kWidth + j] = best + 1;
    info = info == 0 && greatest == 0 ? j + 1 : info;
    TA_EACH(i, j + 1, P::m) {
      const auto ratio = a(i, j) / a(j, j);
      a(i, j) = greatest == 0 ? a(i, j) : ratio;
      TA_EACH(c, j + 1, P::n) a(i, c) = less_product(a(i, j), a(j, c), a(i, c));
    }
  }
  a.write(out.at);
  out.at[P::A::kWidth + P::least] = info;
  return out;
}

// helper: substitute
template <typename P, bool kUpper, bool kUnit>
TA_FN void substitute(typename P::A& a, typename P::B& b) {
  using T = typename P::T;
  constexpr bool kBackwards = kUpper != P::adjoint;
  TA_EACH(step, 0, P::n) {
    const int j = kBackwards ? P::n - 1 - step : step;
    TA_EACH(c, 0, P::k) {
      if (!kUnit)
        b(j, c) = b(j, c) / (P::adjoint ? conjugate(a(j, j)) : a(j, j));
      TA_EACH(later, step + 1, P::n) {
        const int i = kBackwards ? P::n - 1 - later : later;
        b(i, c) = plus_product(P::adjoint ? conjugate(a(j, i)) : a(i, j),
                               b(j, c) * (T)-1, b(i, c));
      }
    }
  }
}

// helper: small_solve_triangular
template <typename P, typename Out, typename In>
TA_FN Out small_solve_triangular(const In& in) {
  auto b = P::B::read(in.at);
  auto a = P::A::read(in.at + P::B::kWidth);
  substitute<P, P::upper, P::unit>(a, b);
  Out out;
  b.write(out.at);
  return out;
}

// helper: small_lu_solve
template <typename P, typename Out, typename In>
TA_FN Out small_lu_solve(const In& in) {
  auto b = P::B::read(in.at);
  auto a = P::A::read(in.at + P::B::kWidth);
  if constexpr (P::adjoint) {
    substitute<P, true, false>(a, b);
    substitute<P, false, true>(a, b);
  }
  TA_EACH(step, 0, P::n) {
    const int j = P::adjoint ? P::n - 1 - step : step;
    const auto pivot = in.at[P::B::kWidth + P::A::kWidth + j];
    TA_EACH(i, j + 1, P::n) b.swap_rows(pivot == i + 1, j, i);
  }
  if constexpr (!P::adjoint) {
    substitute<P, false, true>(a, b);
    substitute<P, true, false>(a, b);
  }
  Out out;
  b.write(out.at);
  return out;
}

// helper: householder
// Applies 1 - tau v v^H to a column of `x`, where v is 1 and then what is under
// the diagonal in column j of `a`.
template <typename P, typename X>
TA_FN void reflect(typename P::A& a, int j, typename P::S tau, X& x, int c) {
  auto along = x(j, c);
  TA_EACH(i, 0, P::m) {
    if (i > j) along = plus_product(conjugate(a(i, j)), x(i, c), along);
  }
  along = along * tau * (typename P::T) - 1;
  x(j, c) = x(j, c) + along;
  TA_EACH(i, 0, P::m) {
    if (i > j) x(i, c) = plus_product(a(i, j), along, x(i, c));
  }
}

// Leaves R in `a`, and gives Q. The signs are LAPACK's.
template <typename P>
TA_FN typename P::B householder(typename P::A& a) {
  using S = typename P::S;
  using T = typename P::T;
  S taus[P::least];
  TA_EACH(j, 0, P::least) {
    const S first = a(j, j);
    T scale = fabs(imag_of(first));
    TA_EACH(i, j + 1, P::m) scale = maximum(scale, rough_size(a(i, j)));
    const bool done = scale == 0;
    scale = maximum(scale, fabs(real_of(first)));
    T squares = 0;
    TA_EACH(i, j, P::m) {
      const S x = a(i, j) / scale;
      squares += real_of(x * conjugate(x));
    }
    const S beta = S{-copysign(scale * sqrt(squares), real_of(first))};
    taus[j] = done ? S{} : (beta - first) / real_of(beta);
    TA_EACH(i, j + 1, P::m) a(i, j) = done ? S{} : a(i, j) / (first - beta);
    a(j, j) = done ? first : beta;
    TA_EACH(c, j + 1, P::n) reflect<P>(a, j, conjugate(taus[j]), a, c);
  }
  auto q = P::B::identity();
  TA_EACH(step, 0, P::least) {
    const int j = P::least - 1 - step;
    TA_EACH(c, j, P::k) reflect<P>(a, j, taus[j], q, c);
  }
  return q;
}

// helper: small_qr
template <typename P, typename Out, typename In>
TA_FN Out small_qr(const In& in) {
  auto a = P::A::read(in.at);
  auto q = householder<P>(a);
  Out out;
  a.write(out.at);
  if constexpr (P::vectors) q.write(out.at + P::A::kWidth);
  return out;
}

// helper: Rotation
// Jacobi's method converges in far fewer.
constexpr int kMostSweeps = 40;

// What makes the Hermitian matrix {{p, off}, {conj(off), q}} diagonal.
template <typename S, typename T>
struct Rotation {
  T cosine;
  S sine;
  T shift;  // From p to q.

  TA_FN Rotation(T p, T q, S off) {
    const T size = modulus(off);
    const T cotangent = (q * (T)0.5 - p * (T)0.5) / size;
    const T tangent =
        copysign((T)1, cotangent) /
        (fabs(cotangent) + sqrt(plus_product(cotangent, cotangent, (T)1)));
    cosine = 1 / sqrt(plus_product(tangent, tangent, (T)1));
    if constexpr (sizeof(S) == sizeof(T)) {
      sine = copysign((T)1, off) * (tangent * cosine);
    } else {
      sine = off / size * (tangent * cosine);
    }
    shift = tangent * size;
  }

  // Of a row's elements in the two columns.
  TA_FN void turn(S& x, S& y) const {
    const S first = x;
    x = plus_product(conjugate(sine) * (T)-1, y, x * cosine);
    y = plus_product(sine, first, y * cosine);
  }
};

// helper: small_eigh
template <typename P, typename Out, typename In>
TA_FN Out small_eigh(const In& in) {
  using S = typename P::S;
  using T = typename P::T;
  auto a = P::A::read(in.at);
  auto v = P::A::identity();
  T w[P::n];
  TA_EACH(i, 0, P::n) w[i] = real_of(a(i, i));
  bool turned = true;
  for (int sweep = 0; turned && sweep < kMostSweeps; ++sweep) {
    turned = false;
    TA_EACH(p, 0, P::n) TA_EACH(q, p + 1, P::n) {
      const T negligible =
          P::kEpsilon / 4 * fabs(w[p]) + P::kEpsilon / 4 * fabs(w[q]);
      if (!(rough_size(a(q, p)) > negligible)) continue;
      turned = true;
      const Rotation<S, T> rotation(w[p], w[q], conjugate(a(q, p)));
      w[p] -= rotation.shift;
      w[q] += rotation.shift;
      a(q, p) = S{};
      TA_EACH(r, 0, P::n) {
        if (P::vectors) rotation.turn(v(r, p), v(r, q));
        if (r == p || r == q) continue;
        S x = r > p ? a(r, p) : conjugate(a(p, r));
        S y = r > q ? a(r, q) : conjugate(a(q, r));
        rotation.turn(x, y);
        a(r > p ? r : p, r > p ? p : r) = r > p ? x : conjugate(x);
        a(r > q ? r : q, r > q ? q : r) = r > q ? y : conjugate(y);
      }
    }
  }
  TA_EACH(pass, 0, P::n) TA_EACH(i, 0, P::n - 1) {
    if (i % 2 != pass % 2) continue;
    const bool swaps = w[i] > w[i + 1];
    swap_if(swaps, w[i], w[i + 1]);
    if (P::vectors) v.swap_columns(swaps, i, i + 1);
  }
  Out out;
  v.write(out.at);
  TA_EACH(i, 0, P::n) out.at[P::A::kWidth + i] = w[i];
  out.at[P::A::kWidth + P::n] = turned;
  return out;
}

// helper: small_svd
// Hestenes's method turns the columns until they are orthogonal. Their QR then
// gives a whole basis, even where some are zero.
template <typename P, typename Out, typename In>
TA_FN Out small_svd(const In& in) {
  using S = typename P::S;
  using T = typename P::T;
  auto a = P::A::read(in.at);
  auto v = P::Square::identity();
  T scale = 0;
  TA_EACH(j, 0, P::n) TA_EACH(i, 0, P::m) {
    scale =
        maximum(scale, maximum(fabs(real_of(a(i, j))), fabs(imag_of(a(i, j)))));
  }
  scale = scale == 0 ? 1 : scale;
  TA_EACH(j, 0, P::n) TA_EACH(i, 0, P::m) a(i, j) = a(i, j) / scale;
  const auto dot = [&](int p, int q) {
    S total = S{};
    TA_EACH(i, 0, P::m)
    total = plus_product(conjugate(a(i, p)), a(i, q), total);
    return total;
  };
  // The square of a column that is only rounding error.
  constexpr T kNothing = P::kEpsilon * P::kEpsilon / 256;
  bool turned = true;
  for (int sweep = 0; turned && sweep < kMostSweeps; ++sweep) {
    turned = false;
    TA_EACH(p, 0, P::n) TA_EACH(q, p + 1, P::n) {
      const T first = real_of(dot(p, p));
      const T second = real_of(dot(q, q));
      const S off = dot(p, q);
      if (first < kNothing || second < kNothing ||
          !(modulus(off) > 4 * P::kEpsilon * sqrt(first * second)))
        continue;
      turned = true;
      const Rotation<S, T> rotation(first, second, off);
      TA_EACH(i, 0, P::m) rotation.turn(a(i, p), a(i, q));
      if (P::vectors) TA_EACH(i, 0, P::n) rotation.turn(v(i, p), v(i, q));
    }
  }
  T s[P::n];
  TA_EACH(j, 0, P::n) s[j] = sqrt(real_of(dot(j, j)));
  TA_EACH(pass, 0, P::n) TA_EACH(j, 0, P::n - 1) {
    if (j % 2 != pass % 2) continue;
    const bool swaps = s[j] < s[j + 1];
    swap_if(swaps, s[j], s[j + 1]);
    if (P::vectors) a.swap_columns(swaps, j, j + 1);
    if (P::vectors) v.swap_columns(swaps, j, j + 1);
  }
  Out out = {};
  TA_EACH(j, 0, P::n) out.at[P::A::kWidth + j] = s[j] * scale;
  out.at[P::A::kWidth + P::n] = turned;
  if constexpr (P::vectors) {
    auto u = householder<P>(a);
    TA_EACH(j, 0, P::n) TA_EACH(i, 0, P::m) {
      u(i, j) = u(i, j) * copysign((T)1, real_of(a(j, j)));
    }
    u.write(out.at + P::A::kWidth + P::n + 1);
    v.write(out.at + P::A::kWidth + P::n + 1 + P::B::kWidth);
  }
  return out;
}
