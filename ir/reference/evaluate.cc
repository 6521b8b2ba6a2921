#include "ir/reference/evaluate.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "ir/check.h"
#include "ir/reference/attention.h"
#include "ir/reference/combine.h"
#include "ir/reference/cursor.h"
#include "ir/reference/library.h"
#include "ir/reference/movement.h"
#include "ir/reference/scalar.h"
#include "ir/region.h"
#include "ir/results.h"
#include "ir/user_code.h"
#include "tarry/error.h"

namespace tarry::ir::reference {
namespace {

using Operands = absl::Span<const std::byte* const>;

template <typename ElementAt>
void Fill(const Node& node, std::byte* result, ElementAt element_at) {
  const int64_t size = node.size();
  const int width = itemsize(node.dtype);
  for (int64_t i = 0; i < size; ++i) {
    element_at(i).Write(result + i * width, node.dtype);
  }
}

void Elementwise(const Graph& graph, const Node& node, Operands operands,
                 std::byte* result) {
  std::vector<Cursor> cursors;
  for (NodeId operand : node.operands) {
    cursors.push_back(Cursor::Broadcasting(graph[operand].shape, node.shape));
  }
  if (node.op == Op::kWhere || node.op == Op::kBitcast) {
    // Plain copies, since a Literal does not keep every bit of a NaN.
    const int width = itemsize(node.dtype);
    for (int64_t left = node.size(); left > 0; --left) {
      std::array<int64_t, 3> at = {};
      for (size_t i = 0; i < cursors.size(); ++i) at[i] = cursors[i].Next();
      size_t from = 0;
      if (node.op == Op::kWhere)
        from = operands[0][at[0]] != std::byte{0} ? 1 : 2;
      result = std::copy_n(operands[from] + at[from] * width, width, result);
    }
    return;
  }
  const DType taken = graph[node.operands.back()].dtype;
  Fill(node, result, [&](int64_t) {
    ScalarOperands x;
    for (size_t i = 0; i < operands.size(); ++i) {
      const DType dtype = graph[node.operands[i]].dtype;
      x[i] = Literal::Read(operands[i] + cursors[i].Next() * itemsize(dtype),
                           dtype);
    }
    return ApplyScalar(node.op, taken, node.dtype, x);
  });
}

// A node's results are kept one after the other.
int64_t BytesOfResults(const Graph& graph, const Node& node, int64_t before) {
  int64_t bytes = 0;
  for (const Operation& result : ResultsOf(graph, node)) {
    if (result.attrs[0] < before) bytes += result.bytes();
  }
  return bytes;
}

// These two move one part of each element of a complex array.
void TakePart(const Node& whole, int64_t part, const std::byte* from,
              std::byte* to) {
  const int width = itemsize(PartType(whole.dtype));
  for (int64_t i = whole.size(); i-- > 0;) {
    std::copy_n(from + (2 * i + part) * width, width, to + i * width);
  }
}

void PutPart(const Node& whole, int64_t part, const std::byte* from,
             std::byte* to) {
  const int width = itemsize(PartType(whole.dtype));
  for (int64_t i = whole.size(); i-- > 0;) {
    std::copy_n(from + i * width, width, to + (2 * i + part) * width);
  }
}

Outcome Compute(const Graph& graph, const Node& node, Operands operands,
                absl::Span<const Literal> scalars, std::byte* result,
                const Library& library, uint32_t spoiled);

// Computes a complex node that treats its parts alike, as two real ones.
Outcome ComputeByParts(const Graph& graph, const Node& node, Operands operands,
                       std::byte* result) {
  Graph parts;
  Node real = node;
  real.dtype = PartType(node.dtype);
  for (NodeId& id : real.operands) {
    const Node& x = graph[id];
    id = parts.Add(
        {.dtype = IsComplex(x.dtype) ? real.dtype : x.dtype, .shape = x.shape});
  }
  Outcome outcome;
  for (int part : {0, 1}) {
    std::vector<const std::byte*> taken(operands.begin(), operands.end());
    std::vector<std::vector<std::byte>> planes(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const Node& x = graph[node.operands[i]];
      if (!IsComplex(x.dtype)) continue;
      planes[i].resize(x.bytes() / 2);
      TakePart(x, part, operands[i], planes[i].data());
      taken[i] = planes[i].data();
    }
    std::vector<std::byte> plane(real.bytes());
    outcome = Compute(parts, real, taken, {}, plane.data(), nullptr, 0);
    PutPart(node, part, plane.data(), result);
  }
  return outcome;
}

// Each array gets memory of its own, since a library needs it aligned.
Outcome Delegate(const Graph& graph, const Node& node, Operands operands,
                 std::byte* results, const Library& library, uint32_t spoiled) {
  TARRY_CHECK(library != nullptr);
  if (graph[node.operands[0]].size() == 0) return {};
  std::vector<std::vector<std::byte>> held;
  for (size_t i = 0; i < operands.size(); ++i)
    held.emplace_back(operands[i],
                      operands[i] + graph[node.operands[i]].bytes());
  for (const Operation& result : ResultsOf(graph, node))
    held.emplace_back(result.bytes());
  std::vector<void*> arrays;
  arrays.reserve(held.size());
  for (std::vector<std::byte>& array : held) arrays.push_back(array.data());
  const uint32_t faults = library(graph, node, arrays, spoiled);
  for (size_t i = operands.size(); i < held.size(); ++i)
    results = std::ranges::copy(held[i], results).out;
  return {faults};
}

Outcome Repeat(const Graph& graph, const Node& loop, Operands operands,
               std::byte* results, const Library& library, uint32_t spoiled) {
  const Region& region = Region::Of(loop);
  const Graph& body = region.body;
  std::vector<std::byte*> places;
  for (const Operation& result : ResultsOf(graph, loop))
    places.push_back(std::exchange(results, results + result.bytes()));
  std::vector<std::vector<std::byte>> next;
  std::vector<void*> outputs;
  for (const NodeId id : body.outputs)
    outputs.push_back(next.emplace_back(body[id].bytes()).data());
  int64_t position = 0;
  std::vector<const void*> inputs(operands.begin(), operands.end());
  inputs[0] = &position;
  for (int i = 0; i < region.carries; ++i) {
    std::copy_n(operands[1 + i], next[i].size(), places[i]);
    inputs[1 + i] = places[i];
  }
  Outcome outcome;
  const int64_t count = Literal::Read(operands[0], i64).as_int();
  for (int64_t step = 0; step < count; ++step) {
    position = region.reverse ? count - 1 - step : step;
    for (int i = 1 + region.carries; i < region.first_invariant(); ++i)
      inputs[i] = operands[i] + position * body[body.inputs[i].node].bytes();
    const std::vector<uint32_t> so_far(inputs.size(), spoiled | outcome.faults);
    outcome.faults |=
        Evaluate(body, inputs, {}, outputs, library, so_far).faults;
    for (int i = 0; i < region.results(); ++i) {
      std::ranges::copy(
          next[i],
          places[i] +
              (i < region.carries ? 0 : position * std::ssize(next[i])));
    }
    if (region.stops && std::ranges::count(next.back(), std::byte{1}) == 0)
      break;
  }
  return outcome;
}

Outcome Compute(const Graph& graph, const Node& node, Operands operands,
                absl::Span<const Literal> scalars, std::byte* result,
                const Library& library, uint32_t spoiled) {
  if (IsComplex(node.dtype) && node.op != Op::kComplex &&
      node.op != Op::kMatmul && node.op != Op::kCustom &&
      node.op != Op::kResult && !HasResults(node.op)) {
    return ComputeByParts(graph, node, operands, result);
  }
  switch (node.op) {
    case Op::kComplex:
      for (int part : {0, 1}) PutPart(node, part, operands[part], result);
      return {};
    case Op::kPart:
      TakePart(graph[node.operands[0]], node.attrs[0], operands[0], result);
      return {};
    case Op::kSort:
      Sort(node, graph[node.operands[0]], operands[0], result);
      return {};
    case Op::kScatter:
      return node.attrs[0] == kReplace
                 ? Move(graph, node, operands, itemsize(node.dtype), result)
                 : ScatterCombining(graph, node, operands, result);
    case Op::kScalar:
      scalars[node.attrs[0]].Write(result, node.dtype);
      return {};
    case Op::kConstant:
      Fill(node, result, [&](int64_t) {
        return Literal{static_cast<uint64_t>(node.attrs[0])};
      });
      return {};
    case Op::kIota:
      Fill(node, result, [](int64_t i) { return Literal::FromInt(i, i64); });
      return {};
    case Op::kReduce:
    case Op::kScan:
      ReduceOrScan(node, graph[node.operands[0]], operands[0], result);
      return {};
    case Op::kMatmul:
    case Op::kConvolution:
      SumProducts(graph, node, operands, result);
      return {};
    case Op::kGroupedMatmul:
      MultiplyGroups(graph, node, operands, result);
      return {};
    case Op::kAttention:
    case Op::kAttentionGradient:
      Attend(graph, node, operands, result);
      return {};
    case Op::kLoop:
      return Repeat(graph, node, operands, result, library, spoiled);
    case Op::kSolver:
    case Op::kFourier:
    case Op::kCollective:
      return Delegate(graph, node, operands, result, library, spoiled);
    case Op::kSparse:
      MultiplySparse(graph, node, operands, result);
      return {};
    case Op::kResult:
      std::copy_n(operands[0] + BytesOfResults(graph, graph[node.operands[0]],
                                               node.attrs[0]),
                  node.bytes(), result);
      return {};
    case Op::kCustom: {
      const std::vector<const void*> inputs(operands.begin() + 1,
                                            operands.end());
      if (node.size() == 0) return {};
      reinterpret_cast<const Callback*>(operands[0])
          ->Call(inputs, result, nullptr);
      return {};
    }
    case Op::kSource:
      throw DeviceError(
          SourceFunction::Of(node.attrs[0]).name +
          ": a function that is given as source needs a C++ compiler, but the "
          "cpu is using the reference evaluator; `tarry doctor` says why");
    default:
      if (!Info(node.op).elementwise) {
        return Move(graph, node, operands, itemsize(node.dtype), result);
      }
      Elementwise(graph, node, operands, result);
      return {};
  }
}

// How often each node is read on the way to the outputs, or is one.
std::vector<int> CountUses(const Graph& graph) {
  std::vector<int> uses(graph.size());
  for (NodeId output : graph.outputs) ++uses[output];
  for (NodeId id = graph.size(); id-- > 0;) {
    if (uses[id] == 0) continue;
    for (NodeId operand : graph[id].operands) ++uses[operand];
  }
  return uses;
}

}  // namespace

Outcome Evaluate(const Graph& graph, absl::Span<const void* const> inputs,
                 absl::Span<const Literal> scalars,
                 absl::Span<void* const> outputs, const Library& library,
                 absl::Span<const uint32_t> spoiled) {
  TARRY_CHECK(inputs.size() == graph.inputs.size() &&
              scalars.size() == graph.scalars.size() &&
              outputs.size() == graph.outputs.size());
  std::vector<int> uses = CountUses(graph);
  std::vector<std::vector<std::byte>> values(graph.size());
  const auto data = [&](NodeId id) -> const std::byte* {
    if (graph[id].op != Op::kInput) return values[id].data();
    return static_cast<const std::byte*>(inputs[graph[id].attrs[0]]);
  };

  std::vector<uint32_t> carried(graph.size());
  for (size_t i = 0; i < spoiled.size(); ++i)
    carried[graph.inputs[i].node] = spoiled[i];

  Outcome outcome;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (uses[id] == 0 || node.op == Op::kInput) continue;
    std::vector<const std::byte*> operands;
    for (NodeId operand : node.operands) {
      operands.push_back(data(operand));
      carried[id] |= carried[operand];
    }
    values[id].resize(HasResults(node.op)
                          ? BytesOfResults(graph, node, INT64_MAX)
                          : node.bytes());
    const uint32_t faults = Compute(graph, node, operands, scalars,
                                    values[id].data(), library, carried[id])
                                .faults
                            << 8 * static_cast<int>(node.fault());
    outcome.faults |= faults;
    carried[id] |= faults;
    if (faults != 0) outcome.failed.emplace_back(id, faults);
    for (NodeId operand : node.operands) {
      if (--uses[operand] == 0) values[operand] = std::vector<std::byte>();
    }
  }

  // One output may overwrite an input that is itself another output.
  for (NodeId id : graph.outputs) {
    if (graph[id].op != Op::kInput) continue;
    values[id].assign(data(id), data(id) + graph[id].bytes());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::ranges::copy(values[graph.outputs[i]],
                      static_cast<std::byte*>(outputs[i]));
  }
  return outcome;
}

}  // namespace tarry::ir::reference
