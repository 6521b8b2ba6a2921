#include "frontend/cli/agreement.h"

#include <algorithm>

#include "frontend/ops/promotion.h"
#include "ir/library.h"
#include "tarry/dtype_info.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::cli {
namespace {

using ir::Op;

// Near ties may change one element in this many.
constexpr int64_t kElementsPerTie = 1000;
// A smaller result is too unlikely to hold a near tie to be excused one.
constexpr int64_t kFewestWithTie = 64;

// In the tolerance of a half type.
constexpr double kRoundings = 4;

// Two units in the last place for the narrow floats, which accumulate in f32.
// For the others, a wide margin over the error of a long reordered sum.
double Tolerance(DType dtype) {
  if (dtype == f64) return 1e-11;
  return ir::IsNarrow(dtype) ? 2 * finfo(dtype).eps : 1e-4;
}

bool IsSum(const ir::Node& node) {
  if (node.op == Op::kScatter)
    return node.attrs[0] != ir::kReplace &&
           node.combiner() <= ir::Combiner::kProd;
  return ir::IsLibraryCall(node.op) || node.op == Op::kSparse ||
         ((node.op == Op::kReduce || node.op == Op::kScan) &&
          node.combiner() <= ir::Combiner::kProd);
}

bool IsStep(Op op) {
  return op == Op::kFloor || op == Op::kCeil || op == Op::kTrunc ||
         op == Op::kRound || op == Op::kFloorDivide || op == Op::kRemainder;
}

Array Magnitude(const Array& x) { return where(isfinite(x), abs(x), 0); }

// One axis and one of two dtypes, so that a few kernels check every program.
Array Comparable(const Array& x) {
  if (ir::IsComplex(x.dtype())) return ravel(stack({real(x), imag(x)}, -1));
  return astype(ravel(x), ir::ComputeType(x.dtype()) == f32 ? f32 : f64);
}

}  // namespace

std::vector<Slack> OutputSlack(const ir::Graph& graph, bool same_functions) {
  std::vector<Slack> slacks;
  for (const ir::Node& node : graph.nodes) {
    Slack slack;
    for (ir::NodeId operand : node.operands) {
      slack.relative = std::max(slack.relative, slacks[operand].relative);
      slack.jumps |= slacks[operand].jumps;
      slack.rounds_terms |= slacks[operand].rounds_terms;
    }
    // So does a product of what came from a product of halves.
    slack.rounds_terms |=
        (node.op == Op::kAttention || node.op == Op::kAttentionGradient ||
         (node.op == Op::kMatmul && slack.relative >= Tolerance(f16))) &&
        ir::IsHalf(node.dtype);
    const bool moved = slack.relative > 0 || slack.jumps;
    const bool approximate = ir::Info(node.op).elementwise &&
                             (node.math == Math::fast || !same_functions);
    if (const DType dtype = frontend::RealType(node.dtype);
        ir::IsFloat(dtype)) {
      if (moved || approximate || IsSum(node)) {
        slack.relative = std::max(slack.relative, Tolerance(dtype));
      }
      slack.jumps |= moved && IsStep(node.op);
    } else if (moved) {
      // An index is right or wrong, but a count moves a little with each tie.
      const bool from_floats = ir::IsFloat(graph[node.operands[0]].dtype);
      if (from_floats) slack.relative = 0;
      if (IsSum(node)) slack.relative = Tolerance(f32);
      slack.jumps = true;
    }
    slacks.push_back(slack);
  }
  std::vector<Slack> outputs;
  for (ir::NodeId id : graph.outputs) outputs.push_back(slacks[id]);
  return outputs;
}

int64_t CountDisagreements(const Array& result, const Array& expected,
                           Slack slack, double noise) {
  if (result.size() == 0) return 0;
  Array agrees;
  if (slack.relative == 0 && !ir::IsFloat(frontend::RealType(result.dtype()))) {
    agrees = ravel(result) == ravel(expected);
  } else {
    const Array a = Comparable(result);
    const Array b = Comparable(expected);
    const double typical =
        slack.relative > 0 ? item<double>(mean(Magnitude(b))) : 0;
    if (slack.rounds_terms)
      noise += item<double>(max(Magnitude(b))) * slack.relative / kRoundings;
    const Array allowed =
        Magnitude(b) * slack.relative + (typical * slack.relative + noise);
    agrees = (a == b) | (isnan(a) & isnan(b)) | (abs(a - b) <= allowed);
  }
  const int64_t count = agrees.size() - item<int64_t>(sum(agrees));
  const int64_t ties = slack.jumps && result.size() >= kFewestWithTie
                           ? ir::CeilDiv(result.size(), kElementsPerTie)
                           : 0;
  return count <= ties ? 0 : count;
}

double LargestDifference(const Array& a, const Array& b) {
  return item<double>(max(Magnitude(Comparable(a) - Comparable(b))));
}

}  // namespace tarry::cli
