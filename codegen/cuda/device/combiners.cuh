// The running state of each kind of reduction. The kernel gives each its
// identity, `add`s elements, `merge`s other threads' states and reads `result`.

// helper: Sum
template <typename T>
struct Sum {
  T value;
  TA_FN void add(T x) {
    if constexpr ((T)0.5 != 0) {
      value += x;
    } else {
      value = (T)((u64)value + (u64)x);
    }
  }
  TA_FN void add(T a, T b) { value = fma(a, b, value); }
  TA_FN void merge(Sum other) { add(other.value); }
  TA_FN T result() const { return value; }
};

// helper: Prod
template <typename T>
struct Prod {
  T value;
  TA_FN void add(T x) {
    if constexpr ((T)0.5 != 0) {
      value *= x;
    } else {
      value = (T)((u64)value * (u64)x);
    }
  }
  TA_FN void merge(Prod other) { add(other.value); }
  TA_FN T result() const { return value; }
};

// helper: Max
template <typename T>
struct Max {
  T value;
  TA_FN void add(T x) { value = maximum(value, x); }
  TA_FN void merge(Max other) { add(other.value); }
  TA_FN T result() const { return value; }
};

// helper: Min
template <typename T>
struct Min {
  T value;
  TA_FN void add(T x) { value = minimum(value, x); }
  TA_FN void merge(Min other) { add(other.value); }
  TA_FN T result() const { return value; }
};

// helper: Best
// The position of the greatest or least element. It starts at -1, which as an
// unsigned number loses every tie.
template <typename T, typename Position, bool GREATEST>
struct Best {
  T value;
  Position position;
  TA_FN bool beaten_by(T x) const {
    return !(GREATEST ? x <= value : x >= value) && value == value;
  }
  // For an element that comes after all that this state has seen.
  TA_FN void add_later(T x, Position at) {
    if constexpr (sizeof(T) == 4 && (T)0.5 != 0) {
      // One selection fewer. Adding zero makes -0.0 tie with 0.0, and the first
      // NaN's bits then stay.
      const T best = GREATEST ? maximum(value, x + 0) : minimum(value, x + 0);
      if (float_to_bits(best) != float_to_bits(value)) position = at;
      value = best;
    } else if (beaten_by(x)) {
      *this = {x, at};
    }
  }
  TA_FN void add(T x, Position at) {
    const bool tied = x == value || (x != x && value != value);
    if (beaten_by(x) || (tied && at < position)) *this = {x, at};
  }
  TA_FN void merge(Best other) { add(other.value, other.position); }
  // If nothing beat the worst value, every element ties with the first.
  TA_FN i64 result(T worst) const { return value == worst ? 0 : position; }
};

// helper: SquaredDeviation
// The sum of (x - c)^2 for a c that is known only afterwards. Elements are
// taken relative to the first, so a large mean costs no accuracy. After a few
// `add`s, `seal` turns the plain sums into a mean and squares about it, which
// is the form that merges stably (Chan, Golub and LeVeque).
template <typename T>
struct SquaredDeviation {
  T count, origin, mean, squares;
  TA_FN void add(T x) {
    if (count == 0) origin = x;
    const T d = x - origin;
    count += 1;
    mean += d;
    squares = fma(d, d, squares);
  }
  TA_FN void seal() {
    const T sum = mean;
    mean = count == 0 ? 0 : divide_fast(sum, count);
    // An overflow must stay infinite.
    if (squares - squares == 0)
      squares = maximum(fma(-sum, mean, squares), (T)0);
  }
  TA_FN void merge(SquaredDeviation other) {
    origin = count == 0 ? other.origin : origin;
    other.origin = other.count == 0 ? origin : other.origin;
    const T gap = (other.origin - origin) + (other.mean - mean);
    const T share =
        count == 0 ? 1 : divide_fast(other.count, count + other.count);
    squares += fma(gap * count, gap * share, other.squares);
    mean = fma(gap, share, mean);
    count += other.count;
  }
  TA_FN T result(T c) const {
    const T gap = (origin - c) + mean;
    return fma(gap * count, gap, squares);
  }
};

// helper: ShiftedExp
// The sum of exp(x - c) for a c that is known only afterwards, kept relative to
// the greatest element so far. The fast exponential's error grows only where
// its result is too small to matter.
template <typename T>
struct ShiftedExp {
  T greatest, sum;
  TA_FN void merge(ShiftedExp other) {
    const T gap = other.greatest == greatest ? 0 : other.greatest - greatest;
    const T scale = exp_fast(-fabs(gap));
    sum = gap > 0 ? fma(sum, scale, other.sum) : fma(other.sum, scale, sum);
    greatest = maximum(greatest, other.greatest);
  }
  TA_FN void add(T x) { merge({x, 1}); }
  TA_FN T result(T c) const { return sum * exp(greatest - c); }
};

// helper: same_bits
template <typename T>
TA_FN bool same_bits(T a, T b) {
  return a == b;
}
TA_FN bool same_bits(float a, float b) {
  return float_to_bits(a) == float_to_bits(b);
}
TA_FN bool same_bits(double a, double b) {
  return __double_as_longlong(a) == __double_as_longlong(b);
}
