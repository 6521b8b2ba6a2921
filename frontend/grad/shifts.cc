// The proof adds an unknown array d to the maximum, and follows its effect on
// each later node until none is left.

#include "frontend/grad/shifts.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"

namespace tarry::frontend {
namespace {

using ir::Op;

// A proof gives up after this many nodes, which keeps the search linear.
constexpr size_t kMostNodes = 64;

// A node gains `rate * d`, or is multiplied by exp(rate * d).
struct Effect {
  double rate = 0;
  bool scales = false;
  ir::ShapeSpan shape = {};  // In which d is broadcast to the node.

  bool adds_or_none() const { return rate == 0 || !scales; }
  bool scales_or_none() const { return rate == 0 || scales; }
};

// Nothing, if it is neither of those.
using Outcome = std::optional<Effect>;

Outcome Combined(const Effect& a, const Effect& b, double sign) {
  if (a.rate != 0 && b.rate != 0 && a.shape != b.shape) return std::nullopt;
  Effect effect = a.rate != 0 ? a : b;
  effect.rate = a.rate + sign * b.rate;
  return effect;
}

Outcome OfProduct(const TapeEntry& entry, const Effect& a, const Effect& b) {
  const bool divides = entry.operation.op == Op::kDivide;
  if (a.scales_or_none() && b.scales_or_none()) {
    return Combined(a, b, divides ? -1 : 1);
  }
  if (divides && b.rate != 0) return std::nullopt;
  const auto number =
      runtime::ScalarOf(NodeOf(entry.operands[a.rate != 0 ? 1 : 0]));
  if (!number) return std::nullopt;
  Effect effect = a.rate != 0 ? a : b;
  effect.rate *= divides ? 1 / number->as_double() : number->as_double();
  return std::isnormal(effect.rate) ? Outcome(effect) : std::nullopt;
}

// Whether d is the same all along an axis of the node's first operand.
bool IsLevel(const Effect& effect, const TapeEntry& entry, int axis) {
  const int64_t at = axis - entry.operands[0].ndim() + std::ssize(effect.shape);
  return at < 0 || effect.shape[at] == 1;
}

// From the effects on the first two operands, not both of which are none.
Outcome EffectOn(const TapeEntry& entry, Effect a, const Effect& b) {
  const ir::Operation& node = entry.operation;
  if (entry.call != nullptr) return std::nullopt;
  switch (node.op) {
    case Op::kCast:
      return a;
    case Op::kReshape:
      if (ShapeOf(entry.result) == ShapeOf(entry.operands[0])) return a;
      if (ir::ElementCount(a.shape) != entry.result.size()) break;
      a.shape = ShapeOf(entry.result);
      return a;
    case Op::kNegative:
      if (!a.scales) a.rate = -a.rate;
      return a;
    case Op::kAdd:
    case Op::kSubtract:
      if (!a.adds_or_none() || !b.adds_or_none()) break;
      return Combined(a, b, node.op == Op::kAdd ? 1 : -1);
    case Op::kMultiply:
    case Op::kDivide:
      return OfProduct(entry, a, b);
    case Op::kExp:
    case Op::kLog:
      if (a.scales != (node.op == Op::kLog)) break;
      a.scales = !a.scales;
      return a;
    case Op::kReduce:
      for (int axis = 0; axis < node.rank(); ++axis) {
        if (node.combines(axis) && !IsLevel(a, entry, axis))
          return std::nullopt;
      }
      if (a.scales && node.combiner() == ir::Combiner::kSum) return a;
      break;
    case Op::kMatmul:
      if (b.rate == 0 && a.scales && IsLevel(a, entry, node.rank() - 1))
        return a;
      break;
    default:
      break;
  }
  return std::nullopt;
}

bool IsExtreme(const TapeEntry& entry) {
  const ir::Operation& node = entry.operation;
  return node.op == Op::kReduce && (node.combiner() == ir::Combiner::kMax ||
                                    node.combiner() == ir::Combiner::kMin);
}

class Prover {
 public:
  explicit Prover(const Tape& tape)
      : tape_(tape),
        is_result_(tape.entries.size()),
        users_(tape.entries.size()) {
    for (const int id : tape.results) {
      if (id != kUnrecorded) is_result_[id] = true;
    }
    for (int id = static_cast<int>(users_.size()) - 1; id >= 0; --id) {
      if (!is_result_[id] && users_[id].empty()) continue;
      for (const int source : tape.entries[id].sources) {
        if (source != kUnrecorded) users_[source].push_back(id);
      }
    }
  }

  bool Cancels(int extreme) const {
    absl::flat_hash_map<int, Effect> effects;
    absl::btree_set<int> waiting = {extreme};
    const auto effect_on = [&](const TapeEntry& entry, size_t i) {
      const auto found = i < entry.sources.size()
                             ? effects.find(entry.sources[i])
                             : effects.end();
      return found == effects.end() ? Effect() : found->second;
    };
    while (!waiting.empty()) {
      const int id = waiting.extract(waiting.begin()).value();
      const TapeEntry& entry = tape_.entries[id];
      const Outcome effect =
          id == extreme
              ? Effect{1, false, ShapeOf(entry.result)}
              : EffectOn(entry, effect_on(entry, 0), effect_on(entry, 1));
      if (!effect) return false;
      if (effect->rate == 0) continue;
      if (is_result_[id] || effects.size() + users_[id].size() > kMostNodes) {
        return false;
      }
      effects[id] = *effect;
      waiting.insert(users_[id].begin(), users_[id].end());
    }
    return true;
  }

 private:
  const Tape& tape_;
  std::vector<bool> is_result_;
  std::vector<absl::InlinedVector<int, 2>> users_;  // That lead to a result.
};

}  // namespace

std::vector<bool> FindCancelledShifts(const Tape& tape) {
  std::vector<bool> cancelled(tape.entries.size());
  if (std::ranges::none_of(tape.entries, IsExtreme)) return cancelled;
  const Prover prover(tape);
  for (int id = 0; id < std::ssize(cancelled); ++id) {
    cancelled[id] = IsExtreme(tape.entries[id]) && prover.Cancels(id);
  }
  return cancelled;
}

}  // namespace tarry::frontend
