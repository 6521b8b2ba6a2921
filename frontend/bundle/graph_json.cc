// Graphs in a bundle; see frontend/bundle/json.h.

#include <algorithm>
#include <bit>

#include "frontend/bundle/json.h"
#include "frontend/embed/source_functions.h"
#include "frontend/ops/check.h"
#include "frontend/transforms/loop.h"
#include "ir/region.h"

namespace tarry::frontend::bundle {
namespace {

using ir::Op;

constexpr int kMostDepth = 64;

bool StartsWithAddress(Op op) { return op == Op::kLoop || op == Op::kSource; }

Json ToJson(const ir::Node& node) {
  Json json = bundle::ToJson(static_cast<const ir::Operation&>(node));
  json.push_back(Integers(node.operands));
  if (node.op == Op::kLoop) {
    const ir::Region& region = ir::Region::Of(node);
    json.push_back({{"body", bundle::ToJson(region.body)},
                    {"carries", region.carries},
                    {"sliced", region.sliced},
                    {"stops", region.stops},
                    {"reverse", region.reverse}});
  } else if (node.op == Op::kSource) {
    const auto& [name, parameters, body] =
        ir::SourceFunction::Of(node.attrs[0]);
    json.push_back(
        {{"name", name}, {"parameters", parameters}, {"body", body}});
  }
  return json;
}

int64_t AddressFor(Op op, const Json& json, int depth) {
  if (op == Op::kSource) {
    return InternFunction(
               {json.at("name"), json.at("parameters"), json.at("body")})
        ->ToAttr();
  }
  ir::Region region = {GraphOf(json.at("body"), depth + 1)};
  const size_t inputs = region.body.inputs.size();
  region.carries = Below(json.at("carries"), inputs, "a loop's carries");
  region.sliced =
      Below(json.at("sliced"), inputs - region.carries, "a loop's slices");
  region.stops = json.at("stops");
  region.reverse = json.at("reverse");
  Require(region.results() >= region.carries, "a loop's results");
  return std::bit_cast<int64_t>(InternRegion(std::move(region)));
}

}  // namespace

void RequireStorable(const ir::Graph& graph) {
  for (const ir::Node& node : graph.nodes) {
    if (node.op == Op::kLoop) RequireStorable(ir::Region::Of(node).body);
    if (node.op == Op::kCustom || node.op == Op::kCollective) {
      Fail<ValueError>("export", "a bundle cannot hold a ",
                       ir::Info(node.op).name,
                       ", which belongs to this process");
    }
  }
}

ir::Shape IntegersOf(const Json& list) {
  const auto all = list.get<std::vector<int64_t>>();
  return {all.begin(), all.end()};
}

ir::Shape ShapeOf(const Json& list) {
  ir::Shape shape = IntegersOf(list);
  CheckShape("a shape", shape);
  return shape;
}

DType DTypeOf(const Json& name) {
  const std::optional<DType> dtype = ir::ParseDType(name.get<std::string>());
  if (!dtype) throw std::invalid_argument("a dtype is unknown");
  return *dtype;
}

Json ToJson(const ir::Operation& operation) {
  return {ir::Info(operation.op).name, name(operation.dtype),
          static_cast<int>(operation.math), Integers(operation.shape),
          Integers(absl::MakeSpan(operation.attrs)
                       .subspan(StartsWithAddress(operation.op) ? 1 : 0))};
}

ir::Operation OperationOf(const Json& json) {
  const absl::Span<const ir::OpInfo> all = ir::AllOps();
  const auto* info =
      std::ranges::find(all, json.at(0).get<std::string>(), &ir::OpInfo::name);
  // The others would take their attributes or operands for addresses.
  if (info == all.end() || info->op == Op::kCustom || info->op == Op::kTiles ||
      info->op == Op::kCollective)
    throw std::invalid_argument("an operation is unknown");
  ir::Operation operation = {info->op, DTypeOf(json.at(1)),
                             Below<Math>(json.at(2), 3, "a math mode"),
                             ShapeOf(json.at(3))};
  if (StartsWithAddress(info->op)) operation.attrs = {0};
  for (const int64_t attr : IntegersOf(json.at(4)))
    operation.attrs.push_back(attr);
  return operation;
}

Json ToJson(const ir::Graph& graph) {
  const auto known = [](std::optional<double> x) {
    return x ? Json(*x) : Json();
  };
  return {
      {"nodes",
       ToList(graph.nodes, [](const ir::Node& n) { return ToJson(n); })},
      {"inputs", ToList(graph.inputs, [](auto& input) { return input.node; })},
      {"scalars", graph.scalars},
      {"outputs", graph.outputs},
      {"known", ToList(graph.known_scalars, known)}};
}

ir::Graph GraphOf(const Json& json, int depth) {
  Require(depth < kMostDepth, "the depth of loops");
  ir::Graph graph;
  const auto earlier = [&](const Json& id) {
    return Below(id, graph.nodes.size(), "a node");
  };
  for (const Json& each : json.at("nodes")) {
    ir::Node node = {OperationOf(each)};
    for (const ir::NodeId id : FromList(each.at(5), earlier))
      node.operands.push_back(id);
    if (StartsWithAddress(node.op))
      node.attrs[0] = AddressFor(node.op, each.at(6), depth);
    graph.Append(std::move(node));
  }
  for (const ir::NodeId id : FromList(json.at("inputs"), earlier))
    graph.inputs.push_back({id});
  graph.scalars = FromList(json.at("scalars"), earlier);
  graph.outputs = FromList(json.at("outputs"), earlier);
  graph.known_scalars = FromList(json.at("known"), [](const Json& x) {
    return x.is_null() ? std::nullopt : std::optional(x.get<double>());
  });
  return graph;
}

}  // namespace tarry::frontend::bundle
