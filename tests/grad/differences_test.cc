// First and second derivatives against finite differences in f64.

#include "tests/frontend/fixture.h"
#include "tests/grad/cases.h"

namespace tarry::test {
namespace {

class Differences : public testing::TestWithParam<int> {};

// These run on the default device. To compile them for the CPU too, which takes
// minutes, set TARRY_CPU to nothing.
TEST_P(Differences, AgreeOnAListedProgram) {
  const Case c(CaseLines()[GetParam()]);
  EXPECT_EQ(
      CheckDerivatives([&](const Named& x) { return c.Score(x); }, c.floats),
      "")
      << c.text;
}

Named Shifted(const Named& x, const Named& direction, double step) {
  return map_arrays(
      [step](const Array& a, const Array& d) { return a + step * d; }, x,
      direction);
}

// Each transform against plain gradients, or against a loop over the items.
void ExpectTransformsAgree(const Loss& loss, const Named& at) {
  std::mt19937 random(3);
  const Named direction =
      map_arrays([&](const Array& x) { return Noise(x, random); }, at);
  const Loss slope = Slope(loss, direction);
  const Named nearby = Shifted(at, direction, 1e-4);
  const Named both = map_arrays(
      [](const Array& a, const Array& b) { return stack({a, b}); }, at, nearby);
  const Array losses = stack({loss(at), loss(nearby)});
  const Array slopes = stack({slope(at), slope(nearby)});
  const auto expect = [](const char* what, const Array& actual,
                         const Array& expected) {
    EXPECT_TRUE(all(abs(actual - expected) <= 1e-9 * (1 + abs(expected))))
        << what << ": " << actual << " and not " << expected;
  };
  const auto along = [&](const Loss& of_both) {
    return Slope(of_both,
                 map_arrays([](const Array& d) { return stack({d, d}); },
                            direction))(both);
  };
  const auto scanned = [&](const Named& xs) {
    return scan(
               [&](const Array& total, const Named& x) {
                 return std::pair(total + loss(x), std::tuple());
               },
               zeros({}, f64), xs)
        .first;
  };
  expect("jvp", jvp(loss, at, direction).second, slopes(0));
  expect("checkpoint", Slope(checkpoint(loss), direction)(at), slopes(0));
  expect("vmap", vmap(loss)(both), losses);
  expect("vmap of grad", vmap(slope)(both), slopes);
  expect("grad of vmap",
         along([&](const Named& xs) { return sum(vmap(loss)(xs)); }),
         sum(slopes));
  expect("scan", scanned(both), sum(losses));
  expect("grad of scan", along(scanned), sum(slopes));
  for (const auto& [name, x] : both) {
    const auto of_one = [&, name = name](const Array& y) {
      Named all = at;
      all[name] = y;
      return slope(all);
    };
    expect("vmap of one argument", vmap(of_one)(x),
           stack({slopes(0), of_one(x(1))}));
  }
}

TEST_P(Differences, TransformsAgreeOnAListedProgram) {
  const Case c(CaseLines()[GetParam()]);
  SCOPED_TRACE(c.text);
  const Loss loss = [&](const Named& x) { return c.Score(x); };
  const auto has = [&](const char* text) {
    return c.text.find(text) != std::string::npos;
  };
  if (has("[b > 0]") || has("bincount(") || has("unique_")) {
    EXPECT_ERROR(Error, ExpectTransformsAgree(loss, c.floats),
                 "nor can a shape depend on them");
  } else if (has("random.key")) {
    const Array items =
        vmap([&](const Array&) { return loss(c.floats); })(arange(2));
    EXPECT_TRUE(items(0) != items(1));
  } else {
    ExpectTransformsAgree(loss, c.floats);
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, Differences,
                         testing::Range(0,
                                        static_cast<int>(CaseLines().size())));

// Builds the same graph from the same seed, whatever the values. Every step
// keeps them near 1, and some are evaluated on the way.
class RandomGraph {
 public:
  RandomGraph(int seed, const Named& inputs) : random_(seed) {
    for (const auto& [name, x] : inputs) pool_.push_back(x);
  }

  Array Score(bool evaluates) && {
    constexpr int kSteps = 14;
    Array score = zeros({}, f64);
    for (int step = 0; step < kSteps; ++step) {
      Array y = Next(Pick());
      if (y.ndim() == 0 || y.ndim() > 4) y = ravel(y);
      if (y.size() > 200) y = ravel(y)(slice(3, 200, 5));
      if (Below(8) == 0 && evaluates) eval(y);
      if (Below(2) == 0) score += Dot(y, Noise(y, random_));
      pool_.push_back(y);
    }
    return score + sum(sin(pool_.back()));
  }

 private:
  int64_t Below(int64_t n) { return static_cast<int64_t>(random_() % n); }
  Array Pick() { return pool_[Below(std::ssize(pool_))]; }

  Array Indices(int64_t count, int64_t size) {
    std::vector<int64_t> indices(count);
    for (int64_t& i : indices) i = Below(2 * size) - size;
    return asarray(indices);
  }

  // An earlier array's elements, in a shape that broadcasts to that of `x`.
  Array Like(const Array& x) {
    Shape shape = x.shape();
    int64_t size = 1;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (Below(3) == 0) shape[axis] = 1;
      size *= shape[axis];
    }
    const Array flat = ravel(Pick());
    return reshape(tile(flat, size / flat.size() + 1)(slice(size)), shape);
  }

  std::vector<Index> Slices(const Array& x) {
    std::vector<Index> indices;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const int64_t start = Below(x.shape(axis));
      const int64_t step = 1 + Below(3);
      indices.emplace_back(Below(3) == 0
                               ? slice()
                               : slice(start, none, Below(2) ? step : -step));
    }
    return indices;
  }

  Array Next(Array x) {
    const int axis = static_cast<int>(Below(x.ndim()));
    const int64_t size = x.shape(axis);
    const Array other = Like(x);
    switch (Below(18)) {
      case 0:
        return tanh(x * other);
      case 1:
        return x - sin(other);
      case 2:
        return x / (1 + square(other));
      case 3:
        return where(Noise(other, random_) > 0, cos(x), other);
      case 4:
        return maximum(x, other + Noise(x, random_));
      case 5:
        return moveaxis(x, axis, Below(x.ndim()));
      case 6:
        return x(Slices(x));
      case 7: {
        const Array windows = sliding_window_view(x, 1 + Below(size), axis);
        return windows(Slices(windows));
      }
      case 8:
        return concat({x, x * other}, axis);
      case 9:
        return pad(x, {Below(2), 1}, ravel(other)(0));
      case 10:
        return take(x, Indices(3, size), axis);
      case 11: {
        const std::vector<Index> part = Slices(x);
        x.at(part) = Like(x(part));
        return x;
      }
      case 12: {
        const Array rows = Indices(3, x.shape(0));
        const Array values = Like(x(rows));
        Below(2) ? x.at(rows) += values : x.at(rows) = values;
        return x;
      }
      case 13:
        return Below(2) ? mean(x, axis) : prod(cos(x), axis, keepdims);
      case 14: {
        const Array e = exp(x - max(x + Noise(x, random_), axis, keepdims));
        return e / sum(e, Below(x.ndim()), keepdims);
      }
      case 15:
        return Below(2) ? cumsum(x, axis) / size : cumprod(cos(x), axis);
      case 16: {
        const Array apart = x + Noise(x, random_);
        return Below(2) ? sort(apart, axis) : cumulative_max(apart, axis);
      }
      default:
        return tanh(matmul(
            x, broadcast_to(Like(zeros({x.shape(-1), 3})), {x.shape(-1), 3})));
    }
  }

  std::mt19937 random_;
  std::vector<Array> pool_;
};

class RandomGraphs : public testing::TestWithParam<int> {};

TEST_P(RandomGraphs, AgreeWithFiniteDifferences) {
  const int seed = GetParam();
  std::mt19937 random(seed);
  const Named inputs = {{"a", Noise(zeros({3, 4, 2}), random)},
                        {"b", Noise(zeros({5, 3}), random)},
                        {"c", Noise(zeros({23}), random)}};
  const Loss loss = [&](const Named& x) {
    return RandomGraph(seed, x).Score(true);
  };
  EXPECT_EQ(CheckDerivatives(loss, inputs), "");
  ExpectTransformsAgree(
      [&](const Named& x) { return RandomGraph(seed, x).Score(false); },
      inputs);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphs, testing::Range(0, 300));

}  // namespace

}  // namespace tarry::test
