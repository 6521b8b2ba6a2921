#ifndef TARRY_TESTS_DIFFERENTIAL_RANDOM_H_
#define TARRY_TESTS_DIFFERENTIAL_RANDOM_H_

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace tarry::differential {

// SplitMix64, with its own distributions, since the standard library's differ
// between versions and a seed must mean the same everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) { state_ = Bits(); }

  uint64_t Bits() {
    uint64_t x = state_ += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  int64_t Below(int64_t count) { return static_cast<int64_t>(Bits() % count); }
  // Both ends are included.
  int64_t Between(int64_t low, int64_t high) {
    return low + Below(high - low + 1);
  }
  double Unit() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }
  bool Chance(double probability) { return Unit() < probability; }
  // Bell-shaped, with mean 0 and variance 1.
  double Bell() {
    double total = 0;
    for (int i = 0; i < 3; ++i) total += 2 * Unit() - 1;
    return total;
  }

  template <typename List>
  auto Pick(const List& list) {
    return list[Below(std::ssize(list))];
  }
  template <typename T>
  T Pick(std::initializer_list<T> list) {
    return list.begin()[Below(std::ssize(list))];
  }

 private:
  uint64_t state_;
};

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_RANDOM_H_
