#include "frontend/ops/random_key.h"

#include <atomic>

#include "frontend/ops/check.h"
#include "frontend/transforms/procedure.h"
#include "runtime/os/fork.h"
#include "tarry/random.h"

namespace tarry {
namespace {

// The high half of Philox's counter. Draws use small values, so no derived key
// is also some draw's bits.
enum Purpose : uint64_t {
  kFoldIn = uint64_t{1} << 63,
  kSplit,
  kGenerator,
  kThread,
  kStandIn,
  kProcess,
};

// More are cheaper to make one at a time, with fold_in.
constexpr int64_t kMostSplitKeys = 1'000'000;

std::atomic<uint64_t> first_seed = 0;
thread_local frontend::RandomGenerator generator;
constinit thread_local frontend::KeyTrace* key_trace = nullptr;

// The low half of Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Keys are
// derived on the host, so that a loop's kernels see one as a plain argument.
uint64_t Derive(uint64_t key, uint64_t index, Purpose purpose) {
  const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  uint32_t k0 = low(key);
  uint32_t k1 = low(key >> 32);
  uint64_t first = index;
  uint64_t second = purpose;
  for (int round = 0; round < 10; ++round, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
    const uint64_t a = uint64_t{low(first)} * 0xD2511F53;
    const uint64_t b = uint64_t{low(second)} * 0xCD9E8D57;
    first = b << 32 | (low((b ^ first) >> 32) ^ k0);
    second = a << 32 | (low((a ^ second) >> 32) ^ k1);
  }
  return first;
}

random::Key DeriveKey(random::Key parent, uint64_t index, Purpose purpose) {
  if (key_trace != nullptr) {
    if (const auto step = key_trace->StepOf(parent)) {
      return key_trace->Add(
          {frontend::KeyTrace::Step::kDerive, index, *step, purpose});
    }
  }
  return random::key(Derive(parent.bits(), index, purpose));
}

}  // namespace

void frontend::SetWorker(uint64_t worker) {
  first_seed = Derive(0, ~worker, kProcess);
}

frontend::SeedScope::SeedScope(uint64_t seed) : outer_(generator) {
  random::seed(seed);
}

frontend::SeedScope::~SeedScope() { generator = outer_; }

namespace frontend {

KeyTrace::Scope::Scope(KeyTrace& trace) { key_trace = &trace; }
KeyTrace::Scope::~Scope() { key_trace = nullptr; }

bool KeyTrace::IsActive() { return key_trace != nullptr; }

Array KeyTrace::OperandFor(random::Key key, runtime::Device& device) {
  const auto step = IsActive() ? key_trace->StepOf(key) : std::nullopt;
  if (!step)
    return NumberedKey(Wrap(runtime::MakeScalar({key.bits()}, u64, device)));
  key_trace->drawn_.push_back(
      {*step, Wrap(runtime::MakeVariable(u64, device))});
  return NumberedKey(key_trace->drawn_.back().variable);
}

random::Key KeyTrace::Add(const Step& step) {
  const uint64_t bits = Derive(0, steps_.size(), kStandIn);
  stand_ins_[bits] = steps_.size();
  steps_.push_back(step);
  return random::key(bits);
}

std::optional<size_t> KeyTrace::StepOf(random::Key key) const {
  const auto found = stand_ins_.find(key.bits());
  if (found == stand_ins_.end()) return std::nullopt;
  return found->second;
}

std::vector<random::Key> KeyTrace::Replay(
    absl::Span<const Step> steps, absl::Span<const random::Key> arguments) {
  std::vector<random::Key> keys(steps.size(), random::key(0));
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto& [kind, data, parent, purpose] = steps[i];
    switch (kind) {
      case Step::kArgument:
        keys[i] = arguments[data];
        break;
      case Step::kNextKey:
        keys[i] = random::next_key();
        break;
      case Step::kSeed:
        random::seed(data);
        break;
      case Step::kDerive:
        keys[i] = DeriveKey(keys[parent], data, static_cast<Purpose>(purpose));
        break;
    }
  }
  return keys;
}

}  // namespace frontend

namespace random {

Key fold_in(Key parent, uint64_t data) {
  return DeriveKey(parent, data, kFoldIn);
}

std::vector<Key> split(Key parent, Int count) {
  if (count < 0 || count > kMostSplitKeys) {
    frontend::Fail<ValueError>("split", "the count, ", int64_t{count},
                               ", must be from 0 to ", kMostSplitKeys);
  }
  std::vector<Key> keys;
  keys.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    keys.push_back(DeriveKey(parent, i, kSplit));
  }
  return keys;
}

void seed(uint64_t seed) {
  if (key_trace != nullptr) {
    key_trace->Add({frontend::KeyTrace::Step::kSeed, seed});
  } else {
    generator = {
        .seed = seed, .seeded = true, .lineage = runtime::ForkLineage()};
  }
}

Key next_key() {
  if (key_trace != nullptr) {
    return key_trace->Add({frontend::KeyTrace::Step::kNextKey});
  }
  if (!generator.seeded) {
    static std::atomic<uint64_t> threads = 0;
    const uint64_t thread = threads++;
    generator = {.seed = thread == 0 ? first_seed.load()
                                     : Derive(first_seed, thread, kThread),
                 .seeded = true};
  }
  // A forked child would otherwise draw what its parent and its siblings do.
  if (const uint64_t lineage = runtime::ForkLineage();
      generator.lineage != lineage) {
    seed(Derive(generator.seed, lineage, kProcess));
  }
  return key(Derive(generator.seed, generator.keys_given++, kGenerator));
}

}  // namespace random
}  // namespace tarry
