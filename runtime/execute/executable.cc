#include "runtime/execute/executable.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/compile.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/routines.h"
#include "runtime/os/log.h"

namespace tarry::runtime {

Results Execute(const std::shared_ptr<const Executable>& executable,
                const Arguments& arguments, Stream& stream) {
  stream.device().resources().error_flags.ThrowIfGraphFailed();
  Results results = executable->Run(arguments, stream);
  if (arguments.capture == 0) return results;
  struct Needed {
    std::shared_ptr<const Executable> executable;
    std::vector<BufferRef> buffers;
    std::vector<std::shared_ptr<const void>> scratch;
  };
  Needed needed = {executable, {}, std::move(results.scratch)};
  for (Buffer* input : arguments.buffers) needed.buffers.emplace_back(input);
  for (const BufferRef& result : results.buffers)
    needed.buffers.push_back(result);
  stream.KeepForCapture(std::make_shared<Needed>(std::move(needed)));
  return results;
}

BufferRef CopyOf(Buffer& buffer, Stream& stream) {
  BufferRef copy =
      stream.device().resources().memory.Allocate(buffer.bytes(), stream);
  if (buffer.bytes() > 0)
    stream.Copy(copy->data(), buffer.data(), buffer.bytes());
  copy->set_ticket(stream.EndWork());
  copy->set_capture(stream.CaptureId());
  if (copy->capture() != 0)
    stream.KeepForCapture(std::make_shared<BufferRef>(copy));
  return copy;
}

void Detach(Results& results, Stream& stream) {
  for (BufferRef& result : results.buffers) {
    if (result->shared()) result = CopyOf(*result.get(), stream);
  }
}

void Deliver(Results& results, absl::Span<const BufferRef> targets,
             Stream& stream) {
  std::vector<size_t> astray;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (results.buffers[i]->data() != targets[i]->data()) astray.push_back(i);
  }
  // A result may be an input, in the way of some copy.
  for (const size_t i : astray) {
    BufferRef& result = results.buffers[i];
    if (result->shared() && std::ranges::any_of(astray, [&](size_t k) {
          return result->Overlaps(*targets[k].get());
        })) {
      result = CopyOf(*result.get(), stream);
    }
  }
  for (const size_t i : astray) {
    stream.Copy(targets[i]->data(), results.buffers[i]->data(),
                targets[i]->bytes());
  }
  if (!astray.empty()) stream.EndWork();
}

codegen::Plan PlanFor(const ir::Graph& graph, Device& device,
                      codegen::CompileOptions options) {
  const Activity activity(
      Topic::kCompiles,
      absl::StrCat("plan ", graph.size(), " nodes for ", device.name()));
  while (true) {
    codegen::Plan plan = codegen::Compile(graph, device.target(), options);
    const size_t known = options.declined.size();
    FindDeclined(graph, plan, device, options.declined);
    if (options.declined.size() == known) return plan;
  }
}

std::shared_ptr<const Executable> BuildExecutable(ir::Graph graph,
                                                  Device& device) {
  counters.plans.Add();
  if (device.backend().interprets()) return Interpret(std::move(graph));
  return LoadPlan(graph, PlanFor(graph, device), device, Caches::kUse);
}

std::shared_ptr<const Executable> FindOrBuild(
    const Digest& key, Device& device,
    absl::FunctionRef<ir::Graph()> build_graph) {
  LruCache<Executable>& plans = device.resources().plans;
  if (auto executable = plans.Find(key)) {
    counters.plan_cache_hits.Add();
    return executable;
  }
  ir::Graph graph = build_graph();
  const int64_t weight = DeviceResources::kPlanWeight + graph.size();
  auto executable = BuildExecutable(std::move(graph), device);
  plans.Insert(key, executable, weight);
  return executable;
}

}  // namespace tarry::runtime
