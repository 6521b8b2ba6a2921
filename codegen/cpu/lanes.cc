#include "codegen/cpu/lanes.h"

#include <algorithm>
#include <cstdlib>

#include "codegen/kernel/cost.h"

namespace tarry::codegen::cpu {
namespace {

// Beyond this stride a run's cache lines are too far apart to be prefetched,
// and tend to fall into the same few cache sets.
constexpr int64_t kFarStrideBytes = 512;

bool IsAffine(const Kernel& kernel, Index index, VarId lane) {
  return (kernel.indices.NonlinearVars(index) & LaneSet(lane)) == 0;
}

Form ApplyForm(const Value& value) {
  switch (value.op) {
    case Op::kFloorDivide:
    case Op::kRemainder:
    case Op::kLgamma:
    case Op::kGamma:
    case Op::kBesselJ0:
    case Op::kBesselJ1:
      return Form::kScalar;
    case Op::kPow:
      return ir::IsFloat(value.dtype) ? Form::kVector : Form::kScalar;
    case Op::kHypot:
      return value.dtype == f64 ? Form::kScalar : Form::kVector;
    case Op::kSin:
    case Op::kCos:
    case Op::kTan:
      return Form::kRoutine;
    default:
      return Form::kVector;
  }
}

}  // namespace

Form AccessForm(const Kernel& kernel, Index index, VarId lane) {
  if (lane < 0) return Form::kVector;
  const int64_t stride = kernel.indices.Stride(index, lane);
  return IsAffine(kernel, index, lane) && stride >= -1 &&
                 stride <= kMaxInterleave
             ? Form::kVector
             : Form::kScalar;
}

Form FormOf(const Kernel& kernel, ValueId id, VarId lane) {
  const Value& value = kernel[id];
  switch (value.kind) {
    case Value::kLoad:
      return AccessForm(kernel, value.index, lane);
    case Value::kIndex:
    case Value::kInRange:
      return IsAffine(kernel, value.index, lane) ? Form::kVector
                                                 : Form::kScalar;
    case Value::kCheckedIndex:
    case Value::kSolved:
    case Value::kElement:
      return Form::kScalar;
    case Value::kApply:
      return ApplyForm(value);
    case Value::kScan:
      return kernel.columns.back() == lane ? Form::kRoutine : Form::kVector;
    default:
      return Form::kVector;
  }
}

double AccessCost(const Kernel& kernel, Index index, DType dtype, VarId lane) {
  const int64_t stride =
      lane < 0 ? 0 : std::abs(kernel.indices.Stride(index, lane));
  if (AccessForm(kernel, index, lane) == Form::kVector) {
    return stride > 1 ? 3 : 1;
  }
  const bool far = stride * itemsize(dtype) > kFarStrideBytes;
  return kScalarInstruction * (far ? 12 : 2);
}

double LaneCost(const Kernel& kernel, ValueId id, VarId lane) {
  const Value& value = kernel[id];
  if (value.kind == Value::kLoad) {
    return AccessCost(kernel, value.index, value.dtype, lane);
  }
  // The table's costs for doubles are a GPU's. Here they just halve the lanes.
  const bool wide = itemsize(value.dtype) == 8;
  double cost = 2;
  if (value.kind == Value::kApply) {
    cost = ir::Info(value.op).cost * (wide ? 2 : 1);
    if (ir::IsNarrow(value.dtype)) cost += 4;
    // A half is held as a float already.
    if (value.Is(Op::kCast) && value.dtype == f32 &&
        ir::IsNarrow(kernel[value.operands[0]].dtype)) {
      cost = 0;
    }
  } else if (value.kind == Value::kSolved) {
    cost = InstructionCost(value) / (wide ? 2 : 1);
  } else if (value.kind == Value::kReduce) {
    cost = value.reducer().cpu.instructions;
  }
  const Form form = FormOf(kernel, id, lane);
  const bool serial = form == Form::kScalar ||
                      (form == Form::kRoutine && value.kind == Value::kScan);
  return serial ? cost * kScalarInstruction : cost;
}

ValueIds Inputs(const Kernel& kernel, ValueId id) {
  const Value& value = kernel[id];
  if (value.kind != Value::kReduce && value.kind != Value::kColumnReduce) {
    return kernel.Uses(id);
  }
  if (value.reducer().centred) return {value.operands[1]};
  return {};
}

ValueList Inputs(const Kernel& kernel, const std::vector<Store>& stores) {
  ValueList inputs;
  for (const Store& store : stores) {
    inputs.push_back(store.value);
    for (ValueId id : kernel.indices.DataValues(store.index)) {
      inputs.push_back(id);
    }
  }
  return inputs;
}

ValueList Reach(const Kernel& kernel, const ValueList& roots,
                const std::function<bool(ValueId)>& stop) {
  std::vector<bool> needed(kernel.size());
  for (ValueId id : roots) needed[id] = true;
  ValueList reached;
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    if (!needed[id] || stop(id)) continue;
    reached.push_back(id);
    for (ValueId input : Inputs(kernel, id)) needed[input] = true;
  }
  std::reverse(reached.begin(), reached.end());
  return reached;
}

ValueList WorthKeeping(const Kernel& kernel, const ValueList& roots, VarId lane,
                       double min_cost,
                       const std::function<bool(ValueId)>& candidate) {
  const auto uniform = [&](ValueId id) {
    return (kernel[id].vars & LaneSet(lane)) == 0;
  };
  // Only inputs with the same variables are computed in the same loop.
  std::vector<double> costs(kernel.size());
  for (ValueId id : Reach(kernel, roots, uniform)) {
    double cost = LaneCost(kernel, id, lane);
    for (ValueId input : Inputs(kernel, id)) {
      if (candidate(input)) cost += costs[input];
    }
    costs[id] = std::min(cost, min_cost);
  }
  ValueList kept;
  Reach(kernel, roots, [&](ValueId id) {
    if (uniform(id)) return true;
    if (!candidate(id)) return false;
    if (costs[id] >= min_cost) kept.push_back(id);
    return true;
  });
  std::reverse(kept.begin(), kept.end());
  return kept;
}

int64_t KeptBytes(const Kernel& kernel, const ValueList& values) {
  int64_t bytes = 0;
  for (ValueId id : values)
    bytes += itemsize(ir::ComputeType(kernel[id].dtype));
  return bytes;
}

}  // namespace tarry::codegen::cpu
