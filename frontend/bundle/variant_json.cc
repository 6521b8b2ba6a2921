// Variants and their plans; see frontend/bundle/format.h.

#include <memory>

#include "frontend/bundle/format.h"
#include "frontend/bundle/json.h"

namespace tarry::frontend::bundle {
namespace {

using codegen::Argument;
using codegen::Launch;
using codegen::LibraryCall;
using codegen::Plan;
using codegen::PlanBuffer;
using codegen::StridedArray;

constexpr int kMostDepth = 64;

Json PlanJson(const Plan& plan, size_t outputs);

Json ActionJson(const Launch& launch) {
  std::vector<int64_t> words;
  for (const auto& [kind, index, value] : launch.arguments)
    words.insert(words.end(), {kind, index, value});
  return {{"source", launch.source},
          {"arguments", words},
          {"blocks", launch.blocks},
          {"threads", launch.threads},
          {"cluster", launch.cluster},
          {"programmatic", launch.programmatic},
          {"cooperative", launch.cooperative},
          {"shared", launch.dynamic_shared_bytes},
          {"maps", launch.tensor_maps},
          {"size_in_maps", launch.size_in_maps}};
}

Json ActionJson(const codegen::Clear& clear) {
  return {{"clear", clear.buffer}};
}

// Of its step's graph, running a loop takes only these.
Json LoopJson(const codegen::RepeatedPlan& loop) {
  const ir::Graph& step = loop.step;
  return {
      {"plan", PlanJson(*loop.plan, step.outputs.size())},
      {"alignments", ToList(step.inputs, [](auto& x) { return x.alignment; })},
      {"scalars",
       ToList(step.scalars, [&](auto id) { return name(step[id].dtype); })},
      {"started", loop.started},
      {"count_in_memory", loop.count_in_memory},
      {"reverse", loop.reverse}};
}

Json ActionJson(const LibraryCall& call) {
  const auto array = [](const StridedArray& x) -> Json {
    return {x.buffer, x.offset, Integers(x.shape), Integers(x.strides),
            name(x.dtype)};
  };
  Json json = {{"call", ToJson(call.operation)},
               {"arrays", ToList(call.arrays, array)},
               {"results", call.results},
               {"scalars", call.scalars},
               {"gap", {call.gap_offset, call.gap_bytes}}};
  if (call.scale >= 0) json["scale"] = call.scale;
  if (call.index_flag) json["flag"] = *call.index_flag;
  if (call.loop != nullptr) json["loop"] = LoopJson(*call.loop);
  return json;
}

Json PlanJson(const Plan& plan, size_t outputs) {
  const auto buffer = [](const PlanBuffer& x) -> Json {
    return {x.kind, x.bytes, x.offset, x.overwritten};
  };
  const auto kernel = [](const codegen::Source& x) {
    return Json::array({x.name, x.text});
  };
  const auto step = [](const codegen::Step& x) {
    Json json =
        std::visit([](auto& action) { return ActionJson(action); }, x.action);
    json["bytes"] = x.report.bytes_read + x.report.bytes_written;
    return json;
  };
  const auto set = [&](const ir::PositionSet& x) {
    Json positions = Json::array();
    for (size_t i = 0; i < outputs; ++i) {
      if (x.Has(i)) positions.push_back(i);
    }
    return positions;
  };
  return {{"buffers", ToList(plan.buffers, buffer)},
          {"arena", plan.arena_bytes},
          {"results", plan.results},
          {"kernels", ToList(plan.sources, kernel)},
          {"steps", ToList(plan.steps, step)},
          {"output_sets", ToList(plan.output_sets, set)},
          {"input_sets", plan.input_sets},
          {"first_overwrite", plan.first_overwrite}};
}

class PlanReader {
 public:
  PlanReader(const ir::Graph& graph, int depth) : graph_(graph), depth_(depth) {
    Require(depth < kMostDepth, "the depth of loops");
  }

  Plan Read(const Json& json) && {
    plan_.arena_bytes = json.at("arena");
    plan_.buffers = FromList(json.at("buffers"), [](const Json& x) {
      return PlanBuffer{Below<PlanBuffer::Kind>(x.at(0), 3, "a buffer's kind"),
                        x.at(1), x.at(2), x.at(3)};
    });
    Require(plan_.buffers.size() >= graph_.inputs.size(), "an input");
    for (size_t i = 0; i < plan_.buffers.size(); ++i) {
      Require((plan_.buffers[i].kind == PlanBuffer::kInput) ==
                  (i < graph_.inputs.size()),
              "an input");
    }
    for (const Json& id : json.at("results"))
      plan_.results.push_back(Buffer(id));
    plan_.sources = FromList(json.at("kernels"), [](const Json& x) {
      return codegen::Source{x.at(0), x.at(1)};
    });
    for (const Json& positions : json.at("output_sets")) {
      ir::PositionSet& set = plan_.output_sets.emplace_back();
      for (const Json& i : positions)
        set.Add(Below(i, plan_.results.size(), "an output"));
    }
    for (const Json& set : json.at("input_sets"))
      plan_.input_sets.push_back(Set(set));
    Require(plan_.input_sets.size() == graph_.inputs.size(), "an input");
    for (const Json& each : json.at("steps")) {
      codegen::Step& step = plan_.steps.emplace_back();
      step.report.bytes_read = each.at("bytes");
      if (each.contains("clear")) {
        step.action = codegen::Clear{Buffer(each.at("clear"))};
      } else if (each.contains("call")) {
        step.action = CallOf(each);
        step.report.schedule = each.at("call").at(0);
      } else {
        step.action = LaunchOf(each);
      }
    }
    plan_.first_overwrite = json.at("first_overwrite");
    return std::move(plan_);
  }

 private:
  int32_t Buffer(const Json& id) const {
    return Below(id, plan_.buffers.size(), "a buffer");
  }
  int32_t ScalarAt(const Json& id) const {
    return Below(id, graph_.scalars.size(), "a scalar");
  }
  int32_t Set(const Json& id) const {
    return Below(id, plan_.output_sets.size(), "a flag");
  }

  Launch LaunchOf(const Json& json) const {
    Launch launch = {
        .source = Below(json.at("source"), plan_.sources.size(), "a kernel"),
        .blocks = json.at("blocks"),
        .threads = json.at("threads"),
        .cluster = json.at("cluster"),
        .programmatic = json.at("programmatic"),
        .cooperative = json.at("cooperative"),
        .dynamic_shared_bytes = json.at("shared"),
        .tensor_maps = json.at("maps"),
        .size_in_maps = json.at("size_in_maps")};
    const Json& words = json.at("arguments");
    for (size_t i = 0; i < words.size(); i += 3) {
      const auto kind =
          Below<Argument::Kind>(words.at(i), Argument::kScratch, "an argument");
      const Json& index = words.at(i + 1);
      launch.arguments.push_back({kind,
                                  kind == Argument::kBuffer   ? Buffer(index)
                                  : kind == Argument::kScalar ? ScalarAt(index)
                                  : kind == Argument::kIndexError ? Set(index)
                                                                  : 0,
                                  words.at(i + 2)});
    }
    return launch;
  }

  LibraryCall CallOf(const Json& json) const {
    LibraryCall call = {.operation = OperationOf(json.at("call")),
                        .gap_offset = json.at("gap").at(0),
                        .gap_bytes = json.at("gap").at(1)};
    call.arrays = FromList(json.at("arrays"), [&](const Json& x) {
      return StridedArray{Buffer(x.at(0)), x.at(1), ShapeOf(x.at(2)),
                          IntegersOf(x.at(3)), DTypeOf(x.at(4))};
    });
    call.results =
        Below<size_t>(json.at("results"), call.arrays.size() + 1, "a result");
    for (const Json& id : json.at("scalars"))
      call.scalars.push_back(ScalarAt(id));
    if (json.contains("scale")) call.scale = ScalarAt(json.at("scale"));
    if (json.contains("flag")) call.index_flag = Set(json.at("flag"));
    if (call.operation.op == ir::Op::kLoop) call.loop = LoopOf(json.at("loop"));
    return call;
  }

  std::shared_ptr<codegen::RepeatedPlan> LoopOf(const Json& json) const {
    auto loop = std::make_shared<codegen::RepeatedPlan>();
    for (const Json& alignment : json.at("alignments")) {
      loop->step.Add({});
      loop->step.inputs.back().alignment = alignment;
    }
    for (const Json& dtype : json.at("scalars"))
      loop->step.Add({ir::Op::kScalar, DTypeOf(dtype)});
    loop->plan = std::make_shared<Plan>(
        PlanReader(loop->step, depth_ + 1).Read(json.at("plan")));
    loop->started =
        Below<size_t>(json.at("started"), loop->step.inputs.size(), "a carry");
    loop->count_in_memory = json.at("count_in_memory");
    loop->reverse = json.at("reverse");
    return loop;
  }

  const ir::Graph& graph_;
  const int depth_;
  Plan plan_;
};

std::string Cbor(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

}  // namespace

std::string Encode(const Variant& variant) {
  const auto plans = [&](const std::vector<Plan>& some) {
    return ToList(some, [&](const Plan& plan) {
      return PlanJson(plan, variant.graph.outputs.size());
    });
  };
  return Cbor(
      {{"graph", ToJson(variant.graph)},
       {"inputs",
        ToList(variant.inputs,
               [](auto& x) -> Json { return {x.is_constant, x.number}; })},
       {"scalars", ToList(variant.scalars,
                          [](auto& x) -> Json { return {x.is_key, x.value}; })},
       {"keys", ToList(variant.keys,
                       [](auto& x) -> Json {
                         return {x.kind, x.data, x.parent, x.purpose};
                       })},
       {"plans", ToList(variant.plans, plans)}});
}

Variant DecodeVariant(std::string_view bytes) {
  using Step = KeyTrace::Step;
  const Json json = Json::from_cbor(bytes);
  Variant variant = {GraphOf(json.at("graph"))};
  const ir::Graph& graph = variant.graph;
  for (const Json& x : json.at("keys")) {
    const Step step = {Below<Step::Kind>(x.at(0), Step::kDerive + 1, "a key"),
                       x.at(1), x.at(2), x.at(3)};
    Require(step.kind != Step::kArgument && step.parent <= variant.keys.size(),
            "a key");
    variant.keys.push_back(step);
  }
  for (const Json& x : json.at("inputs"))
    variant.inputs.push_back({x.at(0), x.at(1)});
  for (const Json& x : json.at("scalars")) {
    const Variant::Scalar scalar = {x.at(0), x.at(1)};
    Require(!scalar.is_key || scalar.value < variant.keys.size(), "a key");
    variant.scalars.push_back(scalar);
  }
  Require(variant.inputs.size() == graph.inputs.size() &&
              variant.scalars.size() == graph.scalars.size(),
          "an input");
  variant.plans = FromList(json.at("plans"), [&](const Json& some) {
    return FromList(some, [&](const Json& each) {
      Plan plan = PlanReader(graph, 0).Read(each);
      Require(plan.results.size() == graph.outputs.size(), "an output");
      return plan;
    });
  });
  return variant;
}

std::string EncodePage(const std::vector<std::string>& variants) {
  return Cbor(ToList(variants, [](const std::string& bytes) {
    return Json::binary({bytes.begin(), bytes.end()});
  }));
}

std::string VariantInPage(std::string_view page, size_t position) {
  const Json all = Json::from_cbor(page);
  const Json::binary_t& bytes = all.at(position).get_binary();
  return {bytes.begin(), bytes.end()};
}

void ForEachPlan(Plan& plan, const std::function<void(Plan&)>& visit) {
  visit(plan);
  for (codegen::Step& step : plan.steps) {
    const auto* call = std::get_if<LibraryCall>(&step.action);
    if (call == nullptr || call->loop == nullptr) continue;
    auto inner = std::make_shared<Plan>(*call->loop->plan);
    ForEachPlan(*inner, visit);
    call->loop->plan = std::move(inner);
  }
}

}  // namespace tarry::frontend::bundle
