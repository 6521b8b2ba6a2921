#include "tests/differential/case.h"

#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ir/print.h"

namespace tarry::differential {
namespace {

using ir::Literal;

Literal SpecialElement(Random& random, DType dtype) {
  if (ir::IsFloat(dtype)) {
    // The extremes of each float type, and edges of rounding and of casts.
    constexpr double kMagnitudes[] = {
        0,      0,    INFINITY, INFINITY, NAN,    NAN,     1,      0.5,
        2.5,    128,  255.5,    2049,     65504,  65520,   0x1p31, 0x1p63,
        0x1p64, 6e-8, 1e-40,    3.3e38,   5e-324, 1.7e308, 88.5,   1e10};
    const double magnitude = random.Pick(kMagnitudes);
    return Literal::FromDouble(random.Chance(0.5) ? magnitude : -magnitude,
                               dtype);
  }
  const int64_t width = int64_t{8} * itemsize(dtype);
  return Literal::FromInt(
      random.Pick<int64_t>({0, 1, -1, 2, width - 1, width,
                            Literal::Lowest(dtype).as_int(),
                            Literal::Highest(dtype).as_int()}),
      dtype);
}

Literal ElementAt(Random& random, const Filling& filling, DType dtype,
                  int64_t position, int64_t size) {
  const int64_t extent = filling.extent;
  switch (filling.kind) {
    case Filling::kRare:
      if (dtype != bool_ && random.Below(size) < 2) {
        return SpecialElement(random, dtype);
      }
      if (dtype == bool_) return {(random.Below(size) < 2) ^ filling.seed % 2};
      return RandomElement(random, Filling::kOrdinary, dtype);
    case Filling::kLargeMean:
      return Literal::FromDouble(
          (ir::IsHalf(dtype) ? 30 : 3000) + random.Bell(), dtype);
    case Filling::kMasked: {
      const int64_t run = int64_t{1} << filling.seed % 12;
      if (Random(filling.seed + position / run).Chance(0.5)) {
        return Literal::Lowest(dtype);
      }
      return RandomElement(random, Filling::kOrdinary, dtype);
    }
    case Filling::kNearOne:
      if (!ir::IsFloat(dtype)) {
        return Literal::FromInt(2 * random.Between(-2, 2) + 1, dtype);
      }
      return Literal::FromDouble(
          1 + random.Bell() * (random.Below(size) < 50 ? 0.25 : 1e-4), dtype);
    case Filling::kBadIndex:
      if (random.Below(size) < 2) {
        return Literal::FromInt(
            random.Pick<int64_t>(
                {extent, -extent - 1, int64_t{1} << 32, INT64_MIN, INT64_MAX}),
            dtype);
      }
      [[fallthrough]];
    case Filling::kIndex:
      return Literal::FromInt(random.Between(-extent, extent - 1), dtype);
    default:
      return RandomElement(random, filling.kind, dtype);
  }
}

}  // namespace

Literal RandomElement(Random& random, Filling::Kind kind, DType dtype) {
  if (dtype == bool_) return {random.Bits() & 1};
  if (kind == Filling::kSpecial && random.Chance(0.4)) {
    return SpecialElement(random, dtype);
  }
  if (kind == Filling::kAnyBits) {
    const uint64_t bits = random.Bits();
    const Literal element = Literal::Read(&bits, dtype);
    const bool nan = ir::IsFloat(dtype) && std::isnan(element.as_double());
    return nan ? Literal::FromDouble(NAN, dtype) : element;
  }
  if (ir::IsFloat(dtype) && kind != Filling::kWhole) {
    return Literal::FromDouble(random.Bell(), dtype);
  }
  const int64_t limit = kind == Filling::kWhole ? 4 : 100;
  return Literal::FromInt(
      random.Between(ir::IsUnsigned(dtype) ? 0 : -limit, limit), dtype);
}

Inputs::Inputs(const Case& test) {
  for (size_t i = 0; i < test.fillings.size(); ++i) {
    const ir::Node& input = test.graph[test.graph.inputs[i].node];
    const DType dtype =
        ir::IsComplex(input.dtype) ? ir::PartType(input.dtype) : input.dtype;
    const int64_t size = input.bytes() / itemsize(dtype);
    Random random(test.fillings[i].seed);
    Bytes& buffer = buffers_.emplace_back(input.bytes());
    for (int64_t j = 0; j < size; ++j) {
      ElementAt(random, test.fillings[i], dtype, j, size)
          .Write(&buffer[j * itemsize(dtype)], dtype);
    }
    pointers_.push_back(buffer.data());
  }
}

Case Prune(const Case& test, const std::vector<ir::NodeId>& outputs) {
  const ir::Graph& graph = test.graph;
  std::vector<bool> needed(graph.size());
  for (ir::NodeId id : outputs) needed[id] = true;
  for (ir::NodeId id = graph.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (ir::NodeId operand : graph[id].operands) needed[operand] = true;
  }
  Case pruned;
  std::vector<ir::NodeId> renamed(graph.size());
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (!needed[id]) continue;
    ir::Node node = graph[id];
    for (ir::NodeId& operand : node.operands) operand = renamed[operand];
    renamed[id] = pruned.graph.Add(node, node.operands);
    if (node.op == ir::Op::kInput) {
      pruned.graph.inputs.back() = graph.inputs[node.attrs[0]];
      pruned.graph.inputs.back().node = renamed[id];
      pruned.fillings.push_back(test.fillings[node.attrs[0]]);
    } else if (node.op == ir::Op::kScalar) {
      pruned.scalars.push_back(test.scalars[node.attrs[0]]);
    }
  }
  for (ir::NodeId id : outputs) pruned.graph.outputs.push_back(renamed[id]);
  return pruned;
}

Case SplitComplex(const Case& test) {
  using ir::Op;
  Case real = {.fillings = test.fillings, .scalars = test.scalars};
  ir::Graph& graph = real.graph;
  const auto extended = [](Op op, const ir::Node& node, int64_t last) {
    ir::Operation longer = {op, node.dtype, node.math, node.shape};
    longer.shape.push_back(last);
    return longer;
  };
  // A real node is both of its own parts.
  std::vector<std::array<ir::NodeId, 2>> parts;
  for (ir::Node node : test.graph.nodes) {
    const bool complex = ir::IsComplex(node.dtype);
    if (complex) node.dtype = ir::PartType(node.dtype);
    const ir::NodeId pairs = complex && node.op == Op::kInput
                                 ? graph.Add(extended(Op::kInput, node, 2))
                                 : -1;
    const auto add = [&](int part) {
      if (node.op == Op::kComplex) return parts[node.operands[part]][0];
      if (node.op == Op::kPart) return parts[node.operands[0]][node.attrs[0]];
      if (pairs >= 0) {
        ir::ViewMap map = {.starts = ir::Shape(node.rank())};
        map.starts.push_back(part);
        for (int a = 0; a < node.rank(); ++a) map.axes.push_back({a, 1});
        return graph.Add(
            {Op::kView, node.dtype, node.math, node.shape, map.ToAttrs()},
            {pairs});
      }
      auto operands = node.operands;
      for (ir::NodeId& id : operands) id = parts[id][part];
      return graph.Add(node, operands);
    };
    const ir::NodeId first = add(0);
    parts.push_back({first, complex ? add(1) : first});
  }
  for (ir::NodeId id : test.graph.outputs) {
    if (!ir::IsComplex(test.graph[id].dtype)) {
      graph.outputs.push_back(parts[id][0]);
      continue;
    }
    const ir::Node node = graph[parts[id][0]];
    std::array<ir::NodeId, 2> columns = parts[id];
    for (ir::NodeId& column : columns) {
      column = graph.Add(extended(Op::kReshape, node, 1), {column});
    }
    ir::Operation joined = extended(Op::kConcat, node, 2);
    joined.attrs = {node.rank()};
    graph.outputs.push_back(graph.Add(joined, columns));
  }
  return real;
}

std::string ElementText(Literal element, DType dtype) {
  if (ir::IsFloat(dtype)) {
    return absl::StrFormat("%.*g", dtype == f64 ? 17 : 9, element.as_double());
  }
  return ir::IsSigned(dtype) ? absl::StrCat(element.as_int())
                             : absl::StrCat(element.bits);
}

std::string CaseText(const Case& test) {
  constexpr const char* kFillings[] = {
      "ordinary",   "whole",  "special",  "rare",  "any bits",
      "large mean", "masked", "near one", "index", "bad index"};
  std::string text;
  for (ir::NodeId id = 0; id < test.graph.size(); ++id) {
    const ir::Node& node = test.graph[id];
    absl::StrAppend(&text, "  ", ir::NodeText(test.graph, id));
    if (node.op == ir::Op::kInput) {
      const ir::InputInfo& input = test.graph.inputs[node.attrs[0]];
      absl::StrAppend(&text, "  # ",
                      kFillings[test.fillings[node.attrs[0]].kind],
                      ", aligned to ", input.alignment,
                      input.donatable ? ", donatable" : "");
    } else if (node.op == ir::Op::kScalar) {
      absl::StrAppend(&text, "  # ",
                      ElementText(test.scalars[node.attrs[0]], node.dtype));
    }
    text += '\n';
  }
  text += "  return";
  for (ir::NodeId id : test.graph.outputs) absl::StrAppend(&text, " %", id);
  return text + '\n';
}

}  // namespace tarry::differential
