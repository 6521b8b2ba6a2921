#include "frontend/grad/backward.h"

#include <optional>
#include <utility>

#include "frontend/grad/cotangent.h"
#include "frontend/grad/nodes.h"
#include "frontend/grad/record.h"
#include "frontend/grad/rules.h"
#include "frontend/grad/shifts.h"
#include "frontend/ops/build.h"
#include "frontend/ops/default_float.h"
#include "ir/movement.h"
#include "tarry/device.h"
#include "tarry/operators.h"

namespace tarry::frontend {
namespace {

using ir::Op;

// Whether the rule of an elementwise primitive rounds at most once.
bool RoundsOnce(Op op) {
  return op == Op::kCast || op == Op::kWhere || op == Op::kAdd ||
         op == Op::kSubtract || op == Op::kNegative || op == Op::kMultiply ||
         op == Op::kMaximum || op == Op::kMinimum || op == Op::kAbs;
}

// The share of operand `i` of an elementwise node. Halves are widened, so that
// it is rounded once. A complex function has the conjugate of its derivative.
Share ElementwiseShare(const TapeEntry& entry, const Share& g, int i) {
  const ir::Operation& node = entry.operation;
  const bool widens = ir::IsNarrow(node.dtype) && !RoundsOnce(node.op);
  const bool conjugates = ir::IsComplex(node.dtype) && !RoundsOnce(node.op);
  const auto wide = [&](const Array& x) { return widens ? Cast(x, f32) : x; };
  absl::InlinedVector<Array, 3> operands;
  for (const Array& x : entry.operands) operands.push_back(wide(x));
  Share share = RuleOf(node.op)(
      {node, operands, i, operands[i], wide(entry.result),
       conjugates ? conj(g.value) : wide(g.value), !IsNothing(g.gate)});
  if (IsNothing(share.value)) return share;
  if (conjugates) share.value = conj(share.value);
  if (!IsNothing(g.gate)) {
    share.gate = IsNothing(share.gate) ? g.gate : g.gate & share.gate;
  }
  // If this is itself being differentiated, each step must tell the next pass
  // where it was not taken.
  if (!IsNothing(share.gate) && IsRecorded({&share.value, 1}))
    share.value = Gated(share);
  const Array& x = entry.operands[i];
  if (ShapeOf(share.value) != ShapeOf(x))
    share = SumTo(Gated(share), ShapeOf(x));
  share.value = IsDouble(x.dtype()) ? astype(share.value, x.dtype())
                                    : Cast(share.value, x.dtype());
  return share;
}

// The gate of a node's operand, if the node's rule only moves its cotangent
// about in a way that the gate can follow.
Array CarriedGate(const TapeEntry& entry, const Array& gate) {
  const ir::Operation& node = entry.operation;
  const Array& x = entry.operands[0];
  if (IsNothing(gate) || x.device() != gate.device()) return {};
  if (node.op == Op::kReduce && node.combiner() == ir::Combiner::kSum) {
    return gate;
  }
  if (node.op != Op::kReshape) return {};
  return Reshape(kGrad, BroadcastTo(kGrad, gate, node.shape), ShapeOf(x));
}

bool TransposesMatrices(const TapeEntry& entry) {
  const ir::Operation& node = entry.operation;
  const int rank = node.rank();
  if (node.op != Op::kView || rank < 2 || entry.operands[0].ndim() != rank ||
      entry.operands[0].size() != node.size()) {
    return false;
  }
  ir::ViewMap map = ir::IdentityMap(rank);
  std::swap(map.axes[rank - 2], map.axes[rank - 1]);
  return node.attrs == map.ToAttrs();
}

class Sweep {
 public:
  explicit Sweep(Tape tape)
      : tape_(std::move(tape)), cotangents_(tape_.entries.size()) {}

  std::vector<Array> Run(absl::Span<const Array> seeds) && {
    const std::vector<bool> cancelled = FindCancelledShifts(tape_);
    for (size_t i = 0; i < seeds.size(); ++i) {
      const int result = tape_.results[i];
      if (result != kUnrecorded) cotangents_[result].Add(seeds[i]);
    }
    for (int id = static_cast<int>(tape_.entries.size()) - 1;
         id >= tape_.arguments; --id) {
      if (tape_.entries[id].operands.empty()) continue;
      const TapeEntry entry = std::move(tape_.entries[id]);
      std::optional<Scope> scope;
      if (entry.operation.math != math_mode())
        scope.emplace(entry.operation.math);
      if (entry.call != nullptr) {
        PassCall(entry, id);
      } else if (cancelled[id]) {
        cotangents_[id] = {};
      } else if (entry.result.size() > 0) {
        Cotangent& cotangent = cotangents_[id];
        if (TransposesMatrices(entry))
          cotangent.MoveProductsTo(cotangents_[entry.sources[0]]);
        if (!cotangent.empty()) Pass(entry, cotangent.Total(entry.result));
      }
    }
    std::vector<Array> gradients;
    gradients.reserve(tape_.arguments);
    for (int id = 0; id < tape_.arguments; ++id) {
      const Array& x = tape_.entries[id].result;
      gradients.push_back(Like(x, Take(id, x)));
    }
    for (const auto& [id, twin] : tape_.twins) {
      if (cotangents_[twin].empty()) continue;
      gradients[id] = Take(twin, tape_.entries[twin].result) + gradients[id];
    }
    return gradients;
  }

 private:
  Array Take(int id, const Array& x) {
    return cotangents_[id].empty() ? Zeros(x) : Gated(cotangents_[id].Total(x));
  }

  static bool Wants(const TapeEntry& entry, int i) {
    return entry.sources[i] != kUnrecorded && entry.operands[i].size() > 0 &&
           HasGradient(entry.operands[i].dtype());
  }

  void Pass(const TapeEntry& entry, const Share& g) {
    const ir::Operation& node = entry.operation;
    const bool elementwise = ir::Info(node.op).elementwise;
    const Array carried = CarriedGate(entry, g.gate);
    const Array value = elementwise || !IsNothing(carried) ? g.value : Gated(g);
    ir::Shape starts(node.rank());
    for (int i = 0; i < std::ssize(entry.operands); ++i) {
      const Array& x = entry.operands[i];
      if (Wants(entry, i)) {
        Share share =
            elementwise ? ElementwiseShare(entry, g, i)
                        : RuleOf(node.op)({node, entry.operands, i, x,
                                           entry.result, value, false, starts});
        if (!IsNothing(carried)) share.gate = carried;
        cotangents_[entry.sources[i]].Add(std::move(share));
      }
      if (node.op == Op::kConcat)
        starts[node.attrs[0]] += x.shape(node.attrs[0]);
    }
  }

  // The rule runs at the call's first entry, which is the last to be reached.
  void PassCall(const TapeEntry& entry, int id) {
    const std::vector<Array>& results = entry.call->results;
    if (&NodeOf(entry.result) != &NodeOf(results[0])) return;
    const int count = static_cast<int>(results.size());
    bool reached = entry.must_run;
    for (int i = 0; i < count; ++i) reached |= !cotangents_[id + i].empty();
    if (!reached) return;
    std::vector<Array> given;
    given.reserve(count);
    for (int i = 0; i < count; ++i) given.push_back(Take(id + i, results[i]));
    std::vector<bool> wanted(entry.operands.size());
    for (int i = 0; i < std::ssize(wanted); ++i) wanted[i] = Wants(entry, i);
    const std::vector<Array> shares =
        entry.call->rule(std::move(given), results, entry.operands, wanted);
    for (int i = 0; i < std::ssize(wanted); ++i) {
      if (wanted[i]) cotangents_[entry.sources[i]].Add(shares[i]);
    }
  }

  Tape tape_;
  std::vector<Cotangent> cotangents_;
};

}  // namespace

std::vector<Array> Backward(Tape tape, absl::Span<const Array> cotangents) {
  return Sweep(std::move(tape)).Run(cotangents);
}

}  // namespace tarry::frontend
