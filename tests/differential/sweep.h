// Runs many cases on a back end. Each failure is a GoogleTest failure.

#ifndef TARRY_TESTS_DIFFERENTIAL_SWEEP_H_
#define TARRY_TESTS_DIFFERENTIAL_SWEEP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tests/differential/backend.h"
#include "tests/differential/case.h"

namespace tarry::differential {

// Enough for several blocks of every schedule, and quick in the emulator.
inline constexpr int64_t kDefaultBudget = 20000;

// docs/building.md describes the variables that set these.
struct Settings {
  static Settings FromEnvironment(int64_t default_count,
                                  int64_t default_budget = kDefaultBudget);

  uint64_t first_seed = 0;
  int64_t count = 0;
  std::string family;  // Empty for all.
  int64_t budget = 0;
  int64_t threads = 1;
  int64_t seconds = 0;
  int64_t shard = 0;
  int64_t shards = 1;
  bool show_progress = false;
  bool show_source = false;
  // Skips a case whose steps all look like those of earlier ones.
  bool only_novel = false;
  // Whether the seeds are the default ones.
  bool standard = true;
};

// Checks one case, fused and perhaps unfused. Returns what is wrong, or
// nothing.
std::string Check(const Backend& backend, const codegen::Target& target,
                  const Case& test, uint64_t seed, bool also_unfused);

// Checks the seeds of `settings`. To the default seeds it adds others, picked
// by planning alone, so that each of `features` is reached `times` times, and
// fails if there are none. A feature is a schedule's name, or a word in a
// step's detail.
void Sweep(const Backend& backend, const Settings& settings,
           const std::vector<std::string>& features = {}, int times = 1);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_SWEEP_H_
