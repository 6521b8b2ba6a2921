#include "frontend/plan_text.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "codegen/library/descriptor.h"
#include "ir/print.h"

namespace tarry::frontend {
namespace {

using codegen::Plan;
using codegen::Step;

constexpr size_t kLineWidth = 80;

template <typename Action>
bool Is(const Step& step) {
  return std::holds_alternative<Action>(step.action);
}

// A labelled line of a step, wrapped between its items.
std::string Field(std::string_view label,
                  const std::vector<std::string>& items) {
  if (items.empty()) return "";
  std::string text;
  std::string line = absl::StrFormat("  %-9s", std::string(label));
  const size_t indent = line.size();
  for (size_t i = 0; i < items.size(); ++i) {
    if (line.size() > indent &&
        line.size() + items[i].size() + 2 > kLineWidth) {
      absl::StrAppend(&text, std::exchange(line, std::string(indent, ' ')),
                      "\n");
    }
    absl::StrAppend(&line, " ", items[i], i + 1 < items.size() ? "," : "");
  }
  return absl::StrCat(text, line, "\n");
}

// The step's operations in order of first use, with counts: "3 multiply".
std::vector<std::string> Operations(const Plan& plan, const Step& step) {
  std::vector<std::string_view> names = step.report.operations;
  for (ir::NodeId id : step.report.nodes) {
    const ir::Node& node = plan.graph[id];
    if (!node.operands.empty() && node.op != ir::Op::kReshape &&
        node.op != ir::Op::kTiles)
      names.push_back(ir::OperationName(node));
  }
  std::vector<std::pair<std::string_view, int>> counts;
  for (const std::string_view name : names) {
    const auto known = std::ranges::find_if(
        counts, [&](const auto& entry) { return entry.first == name; });
    if (known == counts.end()) {
      counts.emplace_back(name, 1);
    } else {
      ++known->second;
    }
  }
  std::vector<std::string> items;
  for (const auto& [name, count] : counts) {
    items.push_back(count == 1 ? std::string(name)
                               : absl::StrCat(count, " ", name));
  }
  return items;
}

std::string ValueText(const Plan& plan, ir::NodeId id) {
  const ir::Node& node = plan.graph[id];
  return absl::StrCat("%", id, " = ", ir::OperationName(node), " ",
                      ir::TypeText(node.dtype, node.shape));
}

std::string SendingText(const codegen::StepReport& report) {
  return absl::StrFormat("%s from each rank, in about %.0f us",
                         BytesText(report.bytes_sent),
                         1e6 * report.sending_seconds);
}

std::string StepText(const Plan& plan, const Step& step,
                     std::string_view title) {
  const codegen::StepReport& report = step.report;
  std::vector<std::string> stored;
  for (ir::NodeId id : report.stored) stored.push_back(ValueText(plan, id));
  return absl::StrCat(
      "\n", title, ": ", report.schedule,
      report.detail.empty() ? "" : absl::StrCat(" (", report.detail, ")"), "\n",
      Field("computes", Operations(plan, step)), Field("stores", stored),
      Field("traffic", {"reads " + BytesText(report.bytes_read),
                        "writes " + BytesText(report.bytes_written)}),
      report.sending_seconds > 0 ? Field("sends", {SendingText(report)}) : "");
}

bool NeedsHost(const Plan& plan) {
  return std::ranges::any_of(plan.steps, [](const Step& step) {
    const auto* call = std::get_if<codegen::LibraryCall>(&step.action);
    if (call == nullptr) return false;
    return call->loop != nullptr ? NeedsHost(*call->loop->plan)
                                 : codegen::NeedsHost(*call);
  });
}

std::string_view PlaceOf(const codegen::RepeatedPlan& loop,
                         const codegen::Target& target) {
  return target.kind == codegen::Target::kCuda && !NeedsHost(*loop.plan)
             ? "a graph's WHILE node"
             : "the host";
}

std::string Indented(std::string_view text) {
  std::string lines;
  for (const std::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty()))
    absl::StrAppend(&lines, "    ", line, "\n");
  return lines;
}

std::string Summary(const Plan& plan, const codegen::Target& target) {
  std::string text = CountText(CountKernels(plan), "kernel");
  std::array<int64_t, 2> calls = {};
  codegen::StepReport sent;
  for (const Step& step : plan.steps) {
    if (const auto* call = std::get_if<codegen::LibraryCall>(&step.action))
      calls[call->loop != nullptr] += int{!call->awaits};
    sent.bytes_sent += step.report.bytes_sent;
    sent.sending_seconds += step.report.sending_seconds;
  }
  if (calls[0] > 0)
    absl::StrAppend(&text, " and ", CountText(calls[0], "library call"));
  if (calls[1] > 0)
    absl::StrAppend(&text, " and ", CountText(calls[1], "repeated plan"));
  absl::StrAppend(&text, " for ", target.Name(), ": ",
                  BytesText(plan.bytes_moved), " moved");
  if (plan.bytes_moved > plan.minimum_bytes && plan.minimum_bytes > 0) {
    absl::StrAppendFormat(&text, ", %.2f times the minimum of %s",
                          static_cast<double>(plan.bytes_moved) /
                              static_cast<double>(plan.minimum_bytes),
                          BytesText(plan.minimum_bytes));
  } else if (plan.bytes_moved > 0) {
    text += ", the minimum";
  }
  if (sent.sending_seconds > 0)
    absl::StrAppend(&text, "\ncollectives send ", SendingText(sent));
  return text + "\n";
}

}  // namespace

std::string PlanText(const Plan& plan, const codegen::Target& target) {
  std::string text = Summary(plan, target);
  int kernels = 0;
  for (const Step& step : plan.steps) {
    if (Is<codegen::Launch>(step)) {
      text += StepText(plan, step, absl::StrCat("kernel ", ++kernels));
    } else if (const auto* call =
                   std::get_if<codegen::LibraryCall>(&step.action)) {
      if (call->awaits) {
        text += "\nawaits the oldest collective that is still running\n";
        continue;
      }
      text += StepText(
          plan, step,
          call->loop != nullptr ? PlaceOf(*call->loop, target) : call->library);
      if (call->loop != nullptr)
        text += Indented("each step: " + PlanText(*call->loop->plan, target));
    }
  }
  std::vector<std::string> donated;
  for (size_t i = 0; i < plan.graph.inputs.size(); ++i) {
    const ir::InputInfo& input = plan.graph.inputs[i];
    if (input.donatable)
      donated.push_back(absl::StrCat(
          "  ", ValueText(plan, input.node),
          plan.buffers[i].overwritten ? ": overwritten\n" : ": only read\n"));
  }
  if (!donated.empty())
    absl::StrAppend(&text, "\ndonated:\n", absl::StrJoin(donated, ""));
  if (!plan.boundaries.empty()) text += "\nnot fused:\n";
  for (const codegen::Boundary& boundary : plan.boundaries) {
    absl::StrAppend(&text, "  ", ValueText(plan, boundary.node), ": ",
                    boundary.reason, "\n");
  }
  return text;
}

std::string PlanDot(const Plan& plan) {
  const ir::Graph& graph = plan.graph;
  std::string text = "digraph plan {\n  node [shape=box];\n";
  // A recomputed node is drawn once, in the first step that has it.
  std::vector<bool> drawn(graph.size());
  const auto draw = [&](ir::NodeId id, std::string_view indent) {
    if (drawn[id]) return;
    drawn[id] = true;
    const bool output = std::ranges::count(graph.outputs, id) > 0;
    absl::StrAppend(&text, indent, "n", id, " [label=\"", ValueText(plan, id),
                    "\"", output ? ", peripheries=2" : "", "];\n");
  };
  for (const ir::InputInfo& input : graph.inputs) draw(input.node, "  ");
  int number = 0;
  for (const Step& step : plan.steps) {
    if (Is<codegen::Clear>(step)) continue;
    ++number;
    absl::StrAppend(&text, "  subgraph cluster_", number, " {\n    label=\"",
                    number, ": ", step.report.schedule, "\";\n");
    for (ir::NodeId id : step.report.nodes) draw(id, "    ");
    text += "  }\n";
  }
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    draw(id, "  ");
    for (ir::NodeId operand : graph[id].operands) {
      absl::StrAppend(&text, "  n", operand, " -> n", id, ";\n");
    }
  }
  return text + "}\n";
}

int CountKernels(const Plan& plan) {
  return static_cast<int>(
      std::ranges::count_if(plan.steps, Is<codegen::Launch>));
}

std::string BytesText(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  double amount = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; amount >= 1024; amount /= 1024) ++prefix;
  const int decimals = amount < 10 ? 2 : amount < 100 ? 1 : 0;
  return absl::StrFormat("%.*f %ciB", decimals, amount, *prefix);
}

std::string CountText(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace tarry::frontend
