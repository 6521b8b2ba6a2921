#include "codegen/kernel/cost.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/solver.h"

namespace tarry::codegen {
namespace {

// The elements that an access reaches, at most.
int64_t Footprint(const Kernel& kernel, Index index, const Memory& memory) {
  const ir::Range range = kernel.indices.range(index);
  return std::min({kernel.Extent(kernel.indices.vars(index)),
                   range.max - range.min + 1, memory.size});
}

// Each step goes over all the operands, and Jacobi's method takes some sweeps.
double SolverCost(const Value& value) {
  constexpr double kJacobiPasses = 24;
  const ir::Solver solver = ir::Solver::FromWord(value.number);
  const bool iterates =
      solver.kind == ir::Solver::kEigh || solver.kind == ir::Solver::kSvd;
  return static_cast<double>(solver.least() * std::ssize(value.operands)) *
         InstructionCost(Op::kFma, value.dtype) *
         (iterates ? kJacobiPasses : 1);
}

}  // namespace

double InstructionCost(Op op, DType dtype) {
  const int cost = ir::Info(op).cost;
  if (itemsize(dtype) == 8) return cost * (cost > 4 ? 4 : 2);
  return ir::IsNarrow(dtype) ? cost + 1 : cost;
}

double InstructionCost(const Value& value) {
  switch (value.kind) {
    case Value::kScalar:
    case Value::kConstant:
    case Value::kElement:
      return 0;
    case Value::kSolved:
      return SolverCost(value);
    case Value::kApply:
      return InstructionCost(value.op, value.dtype);
    case Value::kCheckedIndex:
    case Value::kScan:
      return 6;
    case Value::kReduce:
      return value.reducer().cuda.instructions;
    default:
      return 1;
  }
}

Work MeasureWork(const Kernel& kernel) {
  Work work;
  const auto rows = static_cast<double>(kernel.row_count());
  const double points = rows * static_cast<double>(kernel.column_count());
  const VarSet columns = kernel.column_set();
  absl::flat_hash_map<BufferId, int64_t> elements_read;
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kReduce || (value.vars & columns) != 0) {
      work.instructions += points * InstructionCost(value);
    } else if (value.vars != 0) {
      work.instructions += rows * InstructionCost(value);
    }
    if (value.kind != Value::kLoad) continue;
    int64_t& read = elements_read[value.memory.buffer];
    const int64_t fresh = std::min(Footprint(kernel, value.index, value.memory),
                                   value.memory.size - read);
    read += fresh;
    work.bytes_read += fresh * itemsize(value.dtype);
  }
  absl::flat_hash_map<BufferId, int64_t> elements_written;
  for (const Store& store : kernel.stores) {
    int64_t& written = elements_written[store.memory.buffer];
    const int64_t fresh = std::min(Footprint(kernel, store.index, store.memory),
                                   store.memory.size - written);
    written += fresh;
    work.bytes_written += fresh * itemsize(kernel[store.value].dtype);
  }
  return work;
}

double Seconds(const Work& work, const Target& target) {
  // Memory and arithmetic overlap, but never perfectly.
  constexpr double kExposedShare = 0.2;
  const double memory =
      static_cast<double>(work.bytes_read + work.bytes_written) /
      target.bytes_per_second;
  const double arithmetic = work.instructions / target.instructions_per_second;
  return target.launch_seconds + std::max(memory, arithmetic) +
         kExposedShare * std::min(memory, arithmetic);
}

VarId FastestVar(const Kernel& kernel) {
  std::vector<VarId> vars = kernel.rows;
  vars.insert(vars.end(), kernel.columns.begin(), kernel.columns.end());
  if (vars.empty()) return -1;
  std::vector<int64_t> bytes(kernel.indices.var_count());
  const auto vote = [&](Index index, const Memory& memory, DType dtype) {
    VarId best = -1;
    int64_t least = 0;
    for (VarId var : vars) {
      const int64_t slope = std::abs(kernel.indices.Slope(index, var));
      if (slope != 0 && (best < 0 || slope <= least)) {
        best = var;
        least = slope;
      }
    }
    if (best >= 0) {
      bytes[best] += Footprint(kernel, index, memory) * itemsize(dtype);
    }
  };
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad) {
      vote(value.index, value.memory, value.dtype);
    }
  }
  for (const Store& store : kernel.stores) {
    vote(store.index, store.memory, kernel[store.value].dtype);
  }
  return *std::max_element(vars.rbegin(), vars.rend(), [&](VarId a, VarId b) {
    return bytes[a] < bytes[b];
  });
}

}  // namespace tarry::codegen
