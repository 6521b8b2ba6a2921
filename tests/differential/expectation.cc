#include "tests/differential/expectation.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/reference/cursor.h"
#include "ir/reference/evaluate.h"
#include "ir/reference/movement.h"
#include "tests/differential/combined_range.h"

namespace tarry::differential {
namespace {

using ir::Literal;
using ir::Node;
using ir::NodeId;
using ir::Op;
using Ranges = std::vector<Range>;

// A range narrower than this share of its size, or of 1, counts as sharp.
constexpr double kSharpWidth = 1.0 / 16;

Literal ElementOf(const void* data, int64_t i, DType dtype) {
  return Literal::Read(
      static_cast<const std::byte*>(data) + i * itemsize(dtype), dtype);
}

template <typename T>
const std::byte* BytesOf(const std::vector<T>& elements) {
  return reinterpret_cast<const std::byte*>(elements.data());
}

// The slack of `result`. `centres` says that the node adds or subtracts a value
// that waits for a reduction, so that a sum of its squares or exponentials may
// merge with that reduction. The merged sum works on the uncentred values, and
// may err by a small multiple of their rounding.
double Slack(const Node& node, bool centres, const RangeOperands& x,
             const Range& result) {
  if (!ir::IsFloat(node.dtype) || result.nan == Range::kAlways) return 0;
  if (node.op == Op::kMultiply) {
    return ProductSlack(x[0], x[1], result, node.dtype);
  }
  if (node.op == Op::kPow && x[1].exact() && x[1].low.as_double() == 2) {
    return ProductSlack(x[0], x[0], result, node.dtype);
  }
  const Precision precision(node.dtype);
  const double merging = kSumDepth * precision.unit;
  if (centres) {
    const double scale = x[0].magnitude() + x[1].magnitude();
    return std::isinf(scale) ? 0 : merging * scale + precision.tiny;
  }
  const double inherited = std::max({x[0].slack, x[1].slack, x[2].slack});
  if (inherited == 0) return 0;
  if (node.op == Op::kExp) {
    // Beyond this the exponential is zero or infinite.
    const double exponent = std::min(x[0].magnitude(), 1024.0);
    return merging * (1 + exponent) * result.magnitude() + 4 * precision.tiny;
  }
  // The node may simplify to its operand.
  if (node.op == Op::kCast || node.op == Op::kWhere) return inherited;
  return std::min(inherited, precision.unit * result.magnitude());
}

Ranges ElementwiseRanges(const ir::Graph& graph, const Node& node, bool centres,
                         const std::vector<Ranges>& ranges) {
  std::vector<ir::reference::Cursor> cursors;
  for (NodeId id : node.operands) {
    cursors.push_back(
        ir::reference::Cursor::Broadcasting(graph[id].shape, node.shape));
  }
  const DType taken = graph[node.operands.back()].dtype;
  Ranges result(node.size());
  RangeOperands x;
  for (Range& element : result) {
    for (size_t i = 0; i < cursors.size(); ++i) {
      x[i] = ranges[node.operands[i]][cursors[i].Next()];
    }
    element = ApplyToRanges(node.op, node.math, taken, node.dtype, x);
    element.slack = Slack(node, centres, x, element);
  }
  return result;
}

Ranges MovedRanges(const ir::Graph& graph, const Node& node,
                   const std::vector<Ranges>& ranges) {
  std::vector<const std::byte*> operands;
  for (NodeId id : node.operands) operands.push_back(BytesOf(ranges[id]));
  Ranges result(node.size());
  auto* destination = reinterpret_cast<std::byte*>(result.data());
  if (node.op != Op::kGather) {
    ir::reference::Move(graph, node, operands, sizeof(Range), destination);
    return result;
  }

  // A second gather, from a table of ones, reads zero where an index is in
  // doubt.
  std::vector<std::vector<int64_t>> indices(operands.size());
  std::vector<std::vector<int64_t>> probes(operands.size());
  const std::vector<char> ones(ranges[node.operands[0]].size(), 1);
  std::vector<const std::byte*> probe_operands = {BytesOf(ones)};
  for (size_t i = 1; i < operands.size(); ++i) {
    for (const Range& index : ranges[node.operands[i]]) {
      indices[i].push_back(index.low.as_int());
      probes[i].push_back(index.exact() ? 0 : INT64_MAX);
    }
    operands[i] = BytesOf(indices[i]);
    probe_operands.push_back(BytesOf(probes[i]));
  }
  Bytes certain(result.size());
  ir::reference::Move(graph, node, operands, sizeof(Range), destination);
  ir::reference::Move(graph, node, probe_operands, 1, certain.data());
  for (size_t i = 0; i < result.size(); ++i) {
    if (certain[i] == std::byte{0}) result[i] = Range::Anything(node.dtype);
  }
  return result;
}

Ranges ScatterRanges(const ir::Graph& graph, const Node& node,
                     const std::vector<Ranges>& ranges) {
  std::vector<std::vector<int64_t>> indices(node.operands.size());
  std::vector<const std::byte*> operands(indices.size());
  for (size_t i = 2; i < indices.size(); ++i) {
    for (const Range& index : ranges[node.operands[i]]) {
      if (!index.exact())
        return Ranges(node.size(), Range::Anything(node.dtype));
      indices[i].push_back(index.low.as_int());
    }
    operands[i] = BytesOf(indices[i]);
  }
  Ranges result = ranges[node.operands[0]];
  std::vector<Ranges> terms(result.size());
  ir::reference::ForEachIndexed(
      graph, node, operands, [&](int64_t i, int64_t at) {
        if (terms[at].empty()) terms[at].push_back(result[at]);
        terms[at].push_back(ranges[node.operands[1]][i]);
      });
  for (size_t i = 0; i < result.size(); ++i) {
    if (terms[i].empty()) continue;
    result[i] = node.attrs[0] == ir::kReplace ? terms[i].back()
                                              : ScatteredRange(node, terms[i]);
  }
  return result;
}

Ranges LeafRanges(const Case& test, const Inputs& inputs, const Node& node) {
  Ranges result(node.size());
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    Literal value = Literal::FromInt(i, i64);
    if (node.op == Op::kInput) {
      value = ElementOf(inputs.pointers()[node.attrs[0]], i, node.dtype);
    } else if (node.op == Op::kScalar) {
      value = test.scalars[node.attrs[0]];
    } else if (node.op == Op::kConstant) {
      value = {static_cast<uint64_t>(node.attrs[0])};
    }
    result[i] = Range::Exactly(value, node.dtype);
  }
  return result;
}

// Whether the node gives the same bits for the same operands, in any plan.
bool IsRepeatable(const Node& node, const std::vector<Ranges>& ranges,
                  const Ranges& own) {
  // The bits of a NaN are open, as is the sign of the greater of two zeros.
  if ((node.op == Op::kCopySign || node.op == Op::kBitcast) &&
      std::ranges::any_of(ranges[node.operands.back()], [](const Range& x) {
        return x.nan != Range::kNever;
      })) {
    return false;
  }
  if (!ir::IsFloat(node.dtype)) return true;
  if (node.math == Math::fast || node.op == Op::kMatmul) return false;
  const bool combines =
      node.op == Op::kReduce || node.op == Op::kScan ||
      (node.op == Op::kScatter && node.attrs[0] != ir::kReplace);
  if (combines && node.combiner() <= ir::Combiner::kProd) return false;
  if (combines || node.op == Op::kMaximum || node.op == Op::kMinimum) {
    return std::ranges::none_of(own, [&](const Range& x) {
      return x.Allows(Literal::FromDouble(0.0, f64), node.dtype) &&
             x.Allows(Literal::FromDouble(-0.0, f64), node.dtype);
    });
  }
  return true;
}

// Describes the first element of an output for which `complaint` has something
// to say, and counts the others.
template <typename Complaint>
std::string Survey(const ir::Graph& graph, NodeId id, Complaint complaint) {
  const Node& node = graph[id];
  const int64_t size = node.size();
  std::string first;
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) {
    const std::string text = complaint(i);
    if (text.empty() || count++ > 0) continue;
    ir::Shape point = ir::RowMajorStrides(node.shape);
    for (int axis = 0; axis < node.rank(); ++axis) {
      point[axis] = i / point[axis] % node.shape[axis];
    }
    first = absl::StrCat("%", id, "[", absl::StrJoin(point, ", "), "] ", text);
  }
  if (count == 0) return "";
  return absl::StrCat(first, " (", count, " of ", size, " elements)");
}

// An output that is a view of another must hold the very same values, however
// wide their ranges: a value computed twice is rounded the same way both times.
std::string Inconsistency(const ir::Graph& graph, const Results& results,
                          size_t k) {
  const Node& node = graph[graph.outputs[k]];
  if (node.op != Op::kView) return "";
  const auto source = std::ranges::find(graph.outputs, node.operands[0]);
  if (source == graph.outputs.end()) return "";
  Bytes moved(node.bytes());
  ir::reference::Move(graph, node,
                      {results.outputs[source - graph.outputs.begin()].data()},
                      itemsize(node.dtype), moved.data());
  return Survey(graph, graph.outputs[k], [&](int64_t i) -> std::string {
    const Literal a = ElementOf(results.outputs[k].data(), i, node.dtype);
    const Literal b = ElementOf(moved.data(), i, node.dtype);
    // The greater of two zeros may be either.
    if (Range::Exactly(a, node.dtype).Allows(b, node.dtype) ||
        (ir::IsFloat(node.dtype) && a.as_double() == b.as_double())) {
      return "";
    }
    return absl::StrCat("is ", ElementText(a, node.dtype), ", but ",
                        ElementText(b, node.dtype), " in %", *source);
  });
}

}  // namespace

Results RunReference(const Case& test, const Inputs& inputs) {
  Results results;
  std::vector<void*> outputs;
  for (NodeId id : test.graph.outputs) {
    outputs.push_back(
        results.outputs.emplace_back(test.graph[id].bytes()).data());
  }
  results.index_error = ir::reference::Evaluate(test.graph, inputs.pointers(),
                                                test.scalars, outputs)
                            .faults != 0;
  return results;
}

Expectation::Expectation(const Case& test, const Inputs& inputs)
    : graph_(SplitComplex(test).graph),
      reference_(RunReference(test, inputs)),
      ranges_(graph_.size()),
      repeatable_(graph_.size()) {
  std::vector<int> uses(graph_.size());
  for (NodeId id : graph_.outputs) ++uses[id];
  for (const Node& node : graph_.nodes) {
    for (NodeId operand : node.operands) ++uses[operand];
  }
  std::vector<bool> waits(graph_.size());  // For a reduction.
  for (NodeId id = 0; id < graph_.size(); ++id) {
    const Node& node = graph_[id];
    const auto& operands = node.operands;
    waits[id] =
        node.op == Op::kReduce ||
        std::ranges::any_of(operands, [&](NodeId o) { return waits[o]; });
    if (operands.empty()) {
      ranges_[id] = LeafRanges(test, inputs, node);
    } else if (ir::Info(node.op).elementwise) {
      const bool centres =
          waits[id] && (node.op == Op::kSubtract || node.op == Op::kAdd);
      ranges_[id] = ElementwiseRanges(graph_, node, centres, ranges_);
    } else if (node.op == Op::kReduce || node.op == Op::kScan) {
      ranges_[id] =
          ReduceOrScanRanges(node, graph_[operands[0]], ranges_[operands[0]]);
    } else if (node.op == Op::kSort) {
      ranges_[id] = ranges_[operands[0]];
    } else if (node.op == Op::kResult) {
      ranges_[id] = SortRanges(graph_[operands[0]], node, ranges_[operands[0]]);
    } else if (node.op == Op::kScatter) {
      ranges_[id] = ScatterRanges(graph_, node, ranges_);
    } else if (node.op == Op::kMatmul) {
      ranges_[id] = MatmulRanges(node, graph_[operands[0]].shape.back(),
                                 ranges_[operands[0]], ranges_[operands[1]]);
    } else {
      ranges_[id] = MovedRanges(graph_, node, ranges_);
    }
    repeatable_[id] = std::ranges::all_of(
                          operands, [&](NodeId o) { return repeatable_[o]; }) &&
                      IsRepeatable(node, ranges_, ranges_[id]);
    for (NodeId operand : operands) {
      if (--uses[operand] == 0) ranges_[operand] = Ranges();
    }
  }
}

std::string Expectation::Mismatch(const Results& results) const {
  if (results.outputs.size() != graph_.outputs.size()) {
    return "the number of outputs is wrong";
  }
  for (size_t k = 0; k < graph_.outputs.size(); ++k) {
    const NodeId id = graph_.outputs[k];
    const DType dtype = graph_[id].dtype;
    if (std::ssize(results.outputs[k]) != graph_[id].bytes()) {
      return absl::StrCat("%", id, " has the wrong size");
    }
    std::string text = Survey(graph_, id, [&](int64_t i) -> std::string {
      // Reading a bool as u8 shows any byte other than 0 and 1.
      const Literal value =
          ElementOf(results.outputs[k].data(), i, dtype == bool_ ? u8 : dtype);
      if (ranges_[id][i].Allows(value, dtype)) return "";
      const Literal reference =
          ElementOf(reference_.outputs[k].data(), i, dtype);
      return absl::StrCat("is ", ElementText(value, dtype), ", not ",
                          ranges_[id][i].Text(dtype), "; the reference gives ",
                          ElementText(reference, dtype));
    });
    if (!text.empty()) return text;
  }
  for (size_t k = 0; k < graph_.outputs.size(); ++k) {
    std::string text = Inconsistency(graph_, results, k);
    if (!text.empty()) return text;
  }
  if (results.index_error == reference_.index_error) return "";
  return results.index_error ? "an index error is raised wrongly"
                             : "an index error is missed";
}

std::string Expectation::Disagreement(const Results& fused,
                                      const Results& unfused) const {
  for (size_t k = 0; k < graph_.outputs.size(); ++k) {
    const NodeId id = graph_.outputs[k];
    const DType dtype = graph_[id].dtype;
    if (!repeatable_[id]) continue;
    std::string text = Survey(graph_, id, [&](int64_t i) -> std::string {
      const Literal a = ElementOf(fused.outputs[k].data(), i, dtype);
      const Literal b = ElementOf(unfused.outputs[k].data(), i, dtype);
      if (Range::Exactly(a, dtype).Allows(b, dtype)) return "";
      return absl::StrCat("is ", ElementText(a, dtype), " fused but ",
                          ElementText(b, dtype), " unfused");
    });
    if (!text.empty()) return text;
  }
  return "";
}

double Expectation::Sharpness() const {
  double total = 0;
  for (NodeId id : graph_.outputs) {
    const auto sharp = std::ranges::count_if(ranges_[id], [&](const Range& x) {
      if (x.nan != Range::kNever) return false;
      if (x.exact() || !ir::IsFloat(graph_[id].dtype)) return x.exact();
      return x.high.as_double() - x.low.as_double() <
             kSharpWidth * std::max(1.0, x.magnitude());
    });
    total += ranges_[id].empty() ? 1
                                 : static_cast<double>(sharp) /
                                       static_cast<double>(ranges_[id].size());
  }
  return total / static_cast<double>(graph_.outputs.size());
}

}  // namespace tarry::differential
