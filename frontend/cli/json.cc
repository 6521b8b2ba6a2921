#include "frontend/cli/json.h"

#include <nlohmann/json.hpp>

#include "frontend/plan_text.h"
#include "ir/print.h"

namespace tarry::cli {
namespace {

using Json = nlohmann::ordered_json;

// A file's name need not be UTF-8.
std::string Dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string PlanJson(const codegen::Plan& plan, const codegen::Target& target) {
  Json kernels = Json::array();
  Json calls = Json::array();
  for (const codegen::Step& step : plan.steps) {
    Json entry;
    entry["detail"] = step.report.detail;
    entry["bytes_read"] = step.report.bytes_read;
    entry["bytes_written"] = step.report.bytes_written;
    if (const auto* launch = std::get_if<codegen::Launch>(&step.action)) {
      entry["schedule"] = step.report.schedule;
      entry["tags"] = step.report.tags;
      entry["shared_bytes"] = step.report.shared_bytes;
      entry["blocks"] = launch->blocks;
      entry["threads"] = launch->threads;
      entry["name"] = plan.sources[launch->source].name;
      entry["source"] = plan.sources[launch->source].text;
      kernels.push_back(std::move(entry));
    } else if (const auto* call =
                   std::get_if<codegen::LibraryCall>(&step.action)) {
      entry["library"] = call->library;
      entry["op"] = step.report.schedule;
      if (call->loop != nullptr)
        entry["step"] = Json::parse(PlanJson(*call->loop->plan, target));
      calls.push_back(std::move(entry));
    }
  }
  Json boundaries = Json::array();
  for (const codegen::Boundary& boundary : plan.boundaries) {
    Json entry;
    entry["value"] = ir::NodeText(plan.graph, boundary.node);
    entry["reason"] = boundary.reason;
    boundaries.push_back(std::move(entry));
  }
  Json json;
  json["target"] = target.Name();
  json["kernels"] = std::move(kernels);
  json["library_calls"] = std::move(calls);
  json["bytes_moved"] = plan.bytes_moved;
  json["minimum_bytes"] = plan.minimum_bytes;
  json["boundaries"] = std::move(boundaries);
  return Dump(json);
}

std::string BenchJson(Device device, double copy_bandwidth,
                      const std::vector<Measurement>& measurements,
                      const std::vector<BenchFailure>& failures) {
  Json json;
  json["device"] = device.name();
  json["device_description"] = device.description();
  json["copy_bandwidth"] = copy_bandwidth;
  json["programs"] = Json::array();
  for (const Measurement& m : measurements) {
    Json entry;
    entry["name"] = m.name;
    entry["seconds"] = m.seconds;
    entry["bytes_moved"] = m.bytes_moved;
    entry["minimum_bytes"] = m.minimum_bytes;
    entry["bandwidth_share"] = m.BandwidthShare(copy_bandwidth);
    entry["kernels"] = m.kernels;
    entry["library_calls"] = m.library_calls;
    entry["compile_seconds"] = m.compile_seconds;
    entry["first_result_seconds"] = m.first_result_seconds;
    entry["unfused_seconds"] = nullptr;
    entry["speedup"] = nullptr;
    if (m.unfused_seconds) {
      entry["unfused_seconds"] = *m.unfused_seconds;
      entry["speedup"] = *m.unfused_seconds / m.seconds;
    }
    entry["checked_against"] = m.checked_against;
    json["programs"].push_back(std::move(entry));
  }
  json["failures"] = Json::array();
  for (const BenchFailure& failure : failures) {
    Json entry;
    entry["name"] = failure.name;
    entry["error"] = failure.error;
    json["failures"].push_back(std::move(entry));
  }
  return Dump(json);
}

}  // namespace tarry::cli
