#ifndef TARRY_FRONTEND_OPS_RANDOM_KEY_H_
#define TARRY_FRONTEND_OPS_RANDOM_KEY_H_

#include <cstdint>

namespace tarry::frontend {

struct RandomGenerator {
  uint64_t seed = 0;
  uint64_t keys_given = 0;
  bool seeded = false;
};

// Gives this thread a freshly seeded generator, and then its own one back.
class SeedScope {
 public:
  explicit SeedScope(uint64_t seed);
  SeedScope(const SeedScope&) = delete;
  SeedScope& operator=(const SeedScope&) = delete;
  ~SeedScope();

 private:
  RandomGenerator outer_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_RANDOM_KEY_H_
