// Reductions in progress. Each type holds N lanes as arrays, so that a loop
// over lanes vectorises and the result does not depend on the vector width.
//
//   start(n)        empties the first n lanes
//   add(j, x...)    gives lane j an element
//   flush(n)        moves recent elements into the totals; it must follow every
//                   few dozen adds, and come before all that is below
//   get(j)          lane j's State, which `merge` of any lane takes
//   result(j)

// helper: TA_LANES
#define TA_LANES(n) TA_SIMD for (i64 j = 0; j < (n); ++j)

// helper: fold
// Merges the first N lanes, a power of two, into lane 0.
template <int N, typename Lanes>
TA_FN void fold(Lanes& lanes) {
  if constexpr (N > 1) {
    TA_LANES(N / 2) lanes.merge(j, lanes.get(j + N / 2));
    fold<N / 2>(lanes);
  }
}

// helper: Plus
struct Plus {
  template <typename T>
  static TA_FN T of(T a, T b) {
    return (T)((u64)a + (u64)b);
  }
};

// helper: Times
struct Times {
  template <typename T>
  static TA_FN T of(T a, T b) {
    return (T)((u64)a * (u64)b);
  }
  static TA_FN float of(float a, float b) { return a * b; }
  static TA_FN double of(double a, double b) { return a * b; }
};

// helper: Greatest
struct Greatest {
  template <typename T>
  static TA_FN T of(T a, T b) {
    return maximum(a, b);
  }
  template <typename T>
  static TA_FN bool beats(T a, T b) {
    return a > b;
  }
};

// helper: Least
struct Least {
  template <typename T>
  static TA_FN T of(T a, T b) {
    return minimum(a, b);
  }
  template <typename T>
  static TA_FN bool beats(T a, T b) {
    return a < b;
  }
};

// helper: Combined
// For a combiner whose error does not grow with the order of the elements.
template <typename T, int N, typename Combiner>
struct Combined {
  using State = T;
  TA_FN void start(i64 n, T identity) { TA_LANES(n) total[j] = identity; }
  TA_FN void add(i64 j, T x) { total[j] = Combiner::of(total[j], x); }
  TA_FN void flush(i64) {}
  TA_FN State get(i64 j) const { return total[j]; }
  TA_FN void merge(i64 j, State s) { add(j, s); }
  TA_FN T result(i64 j) const { return total[j]; }

  alignas(64) T total[N];
};

// helper: Total
// Sums whose own rounding is negligible: floats in a double, and doubles with
// the sum of what each addition lost.
template <typename T, int N>
struct Total {
  using State = double;
  TA_FN void start(i64 n) { TA_LANES(n) high[j] = 0; }
  TA_FN void add(i64 j, T x) { high[j] += x; }
  TA_FN State get(i64 j) const { return high[j]; }
  TA_FN void merge(i64 j, State s) { high[j] += s; }
  TA_FN T result(i64 j) const { return (T)high[j]; }

  alignas(64) double high[N];
};
template <int N>
struct Total<double, N> {
  using State = Twofold;
  TA_FN void start(i64 n) { TA_LANES(n) high[j] = low[j] = 0; }
  TA_FN void add(i64 j, double x) {
    const double sum = high[j] + x;
    const double taken = sum - high[j];
    low[j] += (high[j] - (sum - taken)) + (x - taken);
    high[j] = sum;
  }
  TA_FN State get(i64 j) const { return {high[j], low[j]}; }
  TA_FN void merge(i64 j, State s) {
    add(j, s.high);
    low[j] += s.low;
  }
  // An infinite sum has lost NaN.
  TA_FN double result(i64 j) const {
    return high[j] + choose(low[j] == low[j], low[j], 0.0);
  }

  alignas(64) double high[N], low[N];
};

// helper: Sum
template <typename T, int N>
struct Sum : Total<T, N> {
  TA_FN void start(i64 n) {
    Total<T, N>::start(n);
    TA_LANES(n) recent[j] = 0;
  }
  TA_FN void add(i64 j, T x) { recent[j] += x; }
  TA_FN void add(i64 j, T x, T y) { recent[j] = mul_add(x, y, recent[j]); }
  TA_FN void flush(i64 n) {
    TA_LANES(n) {
      Total<T, N>::add(j, recent[j]);
      recent[j] = 0;
    }
  }

  alignas(64) T recent[N];
};

// helper: Position
// Where the best element is. NaN is best, and ties go to the lowest position.
template <typename T, int N, typename Order, typename I>
struct Position {
  struct State {
    T best;
    I at;
  };
  TA_FN void start(i64 n, T worst) {
    TA_LANES(n) {
      best[j] = worst;
      at[j] = (I)(~0ULL >> (65 - 8 * sizeof(I)));
    }
  }
  TA_FN void add(i64 j, T x, I position) {
    const T old = best[j];
    const bool better = Order::beats(x, old) | ((x != x) & (old == old));
    const bool takes = better | (((x == old) | (x != x)) & (position < at[j]));
    best[j] = choose(takes, x, old);
    at[j] = choose(takes, position, at[j]);
  }
  TA_FN void flush(i64) {}
  TA_FN State get(i64 j) const { return {best[j], at[j]}; }
  TA_FN void merge(i64 j, State s) { add(j, s.best, s.at); }
  TA_FN i64 result(i64 j) const { return at[j]; }

  alignas(64) T best[N];
  alignas(64) I at[N];
};

// helper: Deviation
// The sum of (x - center)^2, for a center that is known only at the end. Recent
// elements are measured from the first of them, so a large mean cancels at
// once.
template <typename T, int N>
struct Deviation {
  struct State {
    double count, mean, squares;
  };
  TA_FN void start(i64 n) {
    TA_LANES(n) {
      seen[j] = origin[j] = first[j] = second[j] = 0;
      count[j] = mean[j] = squares[j] = 0;
    }
  }
  TA_FN void add(i64 j, T x) {
    const T from = choose((seen[j] == 0) & (fabs(x) < kInfinity), x, origin[j]);
    origin[j] = from;
    seen[j] += 1;
    first[j] += x - from;
    second[j] = mul_add(x - from, x - from, second[j]);
  }
  TA_FN void flush(i64 n) {
    TA_LANES(n) {
      // Infinity and NaN live in `squares` alone.
      const double sum = choose<T>(second[j] < kInfinity, first[j], 0);
      const double offset = sum / choose<T>(seen[j] == 0, 1, seen[j]);
      merge(j, {seen[j], origin[j] + offset, second[j] - sum * offset});
      seen[j] = first[j] = second[j] = 0;
    }
  }
  TA_FN State get(i64 j) const { return {count[j], mean[j], squares[j]}; }
  TA_FN void merge(i64 j, State s) {
    const double both = count[j] + s.count;
    const double gap = s.mean - mean[j];
    const double step = gap * (s.count / choose(both == 0, 1.0, both));
    squares[j] += s.squares + step * count[j] * gap;
    mean[j] += step;
    count[j] = both;
  }
  TA_FN T result(i64 j, T center) const {
    const double gap = mean[j] - center;
    // An infinite element less an infinite center is NaN.
    const double clash = choose<T>(squares[j] < kInfinity, 0, center - center);
    return (T)(squares[j] + count[j] * gap * gap + clash);
  }

  // The padding keeps one lane's fields out of the same cache set.
  alignas(64) T seen[N + 16], origin[N + 16], first[N + 16], second[N + 16];
  alignas(64) double count[N], mean[N], squares[N];
};

// helper: ShiftedExp
// The sum of e^(x - shift), for a shift that is known only at the end. Until
// then the greatest element so far stands in for it.
template <typename T, int N>
struct ShiftedExp {
  static constexpr T kLowest = kSingle<T> ? -__FLT_MAX__ : -__DBL_MAX__;
  struct State {
    double peak, sum;
  };
  template <typename U>
  static TA_FN void absorb(U& peak, U& sum, U other_peak, U other_sum) {
    const bool rises = other_peak > peak;
    const U ratio =
        exp(choose<U>(other_peak == peak, 0, -fabs(other_peak - peak)));
    sum = mul_add(choose(rises, sum, other_sum), ratio,
                  choose(rises, other_sum, sum));
    peak = choose(rises, other_peak, peak);
  }
  TA_FN void start(i64 n) {
    TA_LANES(n) {
      peak[j] = recent_peak[j] = kLowest;
      sum[j] = recent[j] = 0;
    }
  }
  TA_FN void add(i64 j, T x) { absorb<T>(recent_peak[j], recent[j], x, 1); }
  TA_FN void flush(i64 n) {
    TA_LANES(n) {
      merge(j, {recent_peak[j], recent[j]});
      recent[j] = 0;
    }
  }
  TA_FN State get(i64 j) const { return {peak[j], sum[j]}; }
  TA_FN void merge(i64 j, State s) { absorb(peak[j], sum[j], s.peak, s.sum); }
  TA_FN T result(i64 j, T shift) const {
    // With a finite shift, elements that are all minus infinity add up to zero.
    const bool empty = (sum[j] == 0) & (shift > -kInfinity);
    return choose<T>(empty, 0, (T)(sum[j] * exp(peak[j] - shift)));
  }

  alignas(64) T recent_peak[N], recent[N];
  alignas(64) double peak[N], sum[N];
};

// helper: scan_strip
// Continues the scan that lane 0 of `lanes` holds.
template <typename T, typename Lanes>
TA_FN void scan_strip(T* y, const T* x, i64 n, Lanes& lanes) {
  TA_SCALAR
  for (i64 j = 0; j < n; ++j) {
    lanes.add(0, x[j]);
    y[j] = lanes.result(0);
  }
}

// helper: Selection
// The greatest keys so far, in a heap whose first is the least. No key is below
// 0, so it stands for those that are missing.
struct Selection {
  u64* heap;
  i64 size;

  void start(u64* results, i64 kept) {
    heap = results;
    size = kept;
    for (i64 i = 0; i < size; ++i) heap[i] = 0;
  }

  void replace_least(u64 key) {
    i64 at = 0;
    for (i64 child = 1; child < size; child = 2 * at + 1) {
      child += child + 1 < size && heap[child + 1] < heap[child];
      if (key <= heap[child]) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = key;
  }

  void offer(const u64* keys, i64 n) {
    const u64 bar = heap[0];
    u64 passing = 0;
#pragma omp simd reduction(+ : passing)
    for (i64 j = 0; j < n; ++j) passing += keys[j] > bar;
    for (i64 j = 0; passing > 0 && j < n; ++j) {
      if (keys[j] > heap[0]) replace_least(keys[j]);
    }
  }

  // Leaves them in descending order.
  void finish() {
    while (--size > 0) {
      const u64 least = heap[0];
      replace_least(heap[size]);
      heap[size] = least;
    }
  }
};

// helper: any_lane
template <typename T>
TA_FN bool any_lane(const T* lanes, i64 n) {
  T any = 0;
  for (i64 j = 0; j < n; ++j) any |= lanes[j];
  return any != 0;
}

// helper: same_lanes
template <typename T>
TA_FN bool same_lanes(const T* a, const T* b, i64 n) {
  return __builtin_memcmp(a, b, n * sizeof(T)) == 0;
}
