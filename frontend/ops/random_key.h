#ifndef TARRY_FRONTEND_OPS_RANDOM_KEY_H_
#define TARRY_FRONTEND_OPS_RANDOM_KEY_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "frontend/access.h"
#include "tarry/random.h"

namespace tarry::frontend {

struct RandomGenerator {
  uint64_t seed = 0;
  uint64_t keys_given = 0;
  bool seeded = false;
  uint64_t lineage = 0;  // Of the process that seeded it.
};

// Gives the generators that nobody seeds streams of this worker process's own.
void SetWorker(uint64_t worker);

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

// How a traced function gets its keys, so that each call can derive its own in
// the same way. The function sees stand-ins, whose bits name the steps.
class KeyTrace {
 public:
  struct Step {
    enum Kind : uint8_t { kArgument, kNextKey, kSeed, kDerive };

    Kind kind = kArgument;
    uint64_t data = 0;  // A position, a seed, or an index to derive.
    size_t parent = 0;
    uint64_t purpose = 0;
  };

  // A key that a draw uses, and the scalar through which it does.
  struct Drawn {
    size_t step;
    Array variable;
  };

  // While it lives, this thread's keys are traced.
  class Scope {
   public:
    explicit Scope(KeyTrace& trace);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

  // Whether this thread is tracing a compiled function.
  static bool IsActive();

  // A key as a draw's u64 operand.
  static Array OperandFor(random::Key key, runtime::Device& device);

  random::Key Add(const Step& step);
  // Nothing for a key that is a constant.
  std::optional<size_t> StepOf(random::Key key) const;
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Drawn>& drawn() const { return drawn_; }

  // The key of each step, using this thread's generator as the function would.
  static std::vector<random::Key> Replay(
      absl::Span<const Step> steps, absl::Span<const random::Key> arguments);

 private:
  std::vector<Step> steps_;
  absl::flat_hash_map<uint64_t, size_t> stand_ins_;
  std::vector<Drawn> drawn_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_RANDOM_KEY_H_
