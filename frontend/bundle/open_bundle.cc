#include "frontend/bundle/open_bundle.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "frontend/grad/record.h"
#include "frontend/ops/check.h"
#include "frontend/transforms/ordering.h"
#include "runtime/cuda/helpers.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/routines.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/live_node.h"
#include "runtime/os/host.h"

namespace tarry::detail {
namespace {

namespace bundle = frontend::bundle;
using bundle::Folder;
using bundle::Manifest;
using bundle::Variant;
using codegen::Plan;
using frontend::Fail;

// Past this many variants, one is read from the file again when it is needed.
constexpr size_t kMostLoaded = 4096;

// Higher is better, and 0 cannot run. Code for sm_90 has its own instructions.
int FitOf(const Manifest::Target& stored, const codegen::Target& device) {
  if (device.kind == codegen::Target::kCuda) {
    const bool runs = stored.arch / 10 == device.arch / 10 &&
                      stored.arch <= device.arch &&
                      (stored.arch != 90 || device.arch == 90);
    return runs ? stored.arch : 0;
  }
  const auto sets = runtime::cpu::InstructionSets();
  const auto set =
      std::ranges::find(sets, stored.name, &runtime::cpu::InstructionSet::name);
  return set != sets.end() && set->present
             ? static_cast<int>(set - sets.begin()) + 1
             : 0;
}

bool CanLaunch(const codegen::Launch& launch, const Manifest::Target& stored,
               const codegen::Target& device) {
  return launch.cluster <= device.max_cluster &&
         launch.dynamic_shared_bytes <= device.most_shared_bytes &&
         (!launch.cooperative ||
          (device.cooperates && device.processors >= stored.processors));
}

}  // namespace

struct OpenBundle::Loaded {
  std::vector<Variant::Input> inputs;
  std::vector<runtime::NodeRef> constants;  // For each input, or null.
  std::vector<Variant::Scalar> scalars;
  std::vector<frontend::KeyTrace::Step> keys;
  std::vector<ir::Operation> outputs;
  std::shared_ptr<const runtime::Executable> executable;
};

std::optional<size_t> OpenBundle::TargetFor(runtime::Device& device) const {
  const std::vector<Manifest::Target>& targets = manifest().targets;
  const auto fit = [&](const Manifest::Target& x) {
    return FitOf(x, device.target());
  };
  const auto best = std::ranges::max_element(targets, {}, fit);
  if (best == targets.end() || fit(*best) == 0) return std::nullopt;
  return best - targets.begin();
}

Variant OpenBundle::Read(const Manifest::Function& function,
                         int64_t number) const {
  const Manifest::Page& page = *std::prev(std::ranges::upper_bound(
      function.pages, number, {}, &Manifest::Page::first_variant));
  const std::string bytes = archive_.Read(Folder::kPages, page.entry);
  Variant variant;
  archive_.Decode([&] {
    variant = bundle::DecodeVariant(
        bundle::VariantInPage(bytes, number - page.first_variant));
    const auto is_lost = [&](const Variant::Input& x) {
      return !x.is_constant &&
             (x.number < 0 ||
              x.number >= std::ssize(function.signature.parameters()));
    };
    if (variant.plans.size() != manifest().targets.size() ||
        variant.graph.outputs.size() != function.results.size() ||
        std::ranges::any_of(variant.inputs, is_lost))
      throw ValueError("a variant does not match the manifest");
  });
  return variant;
}

runtime::NodeRef OpenBundle::Constant(int64_t number, const ir::Operation& type,
                                      runtime::Device& device) {
  const std::lock_guard lock(loading_);
  runtime::NodeRef& node = constants_[{&device, number}];
  if (node.get() != nullptr && node->operation().bytes() == type.bytes())
    return node;
  const std::string bytes = archive_.Read(Folder::kConstants, number);
  if (std::ssize(bytes) != type.bytes())
    frontend::Refuse(archive_.label(),
                     "the bundle is damaged: a constant has the wrong size");
  return node = runtime::MakeFromHost(bytes.data(), type.dtype, type.shape,
                                      device);
}

std::shared_ptr<const runtime::Executable> OpenBundle::LoadStored(
    Variant& variant, size_t index, runtime::Device& device) const {
  const Manifest::Target& target = manifest().targets[index];
  for (const auto& [text, kernel] : target.helpers)
    runtime::cuda::ProvideHelper(text, target.arch,
                                 archive_.Read(Folder::kKernels, kernel));
  for (Plan& plan : variant.plans[index]) {
    std::vector<ir::Operation> declined;
    runtime::FindDeclined(variant.graph, plan, device, declined);
    bool fits = declined.empty();
    bundle::ForEachPlan(plan, [&](Plan& each) {
      for (const codegen::Step& step : each.steps) {
        if (const auto* launch = std::get_if<codegen::Launch>(&step.action))
          fits &= CanLaunch(*launch, target, device.target());
      }
      for (codegen::Source& source : each.sources) {
        int64_t number = -1;
        if (fits && absl::SimpleAtoi(source.text, &number))
          source.text = archive_.Read(Folder::kKernels, number);
      }
    });
    if (fits)
      return LoadPlan(variant.graph, plan, device, runtime::Caches::kCompiled);
  }
  throw DeviceError(absl::StrCat("its kernels for ", target.name,
                                 " ask for more than ", device.description(),
                                 " has"));
}

std::shared_ptr<const runtime::Executable> OpenBundle::Prepare(
    Variant& variant, runtime::Device& device) const {
  std::string cause;
  try {
    if (const std::optional<size_t> target = TargetFor(device))
      return LoadStored(variant, *target, device);
    cause = absl::StrCat(
        "it has code for ",
        absl::StrJoin(manifest().targets, ", ",
                      [](std::string* out, auto& x) { *out += x.name; }),
        ", but not for ", device.description());
  } catch (const DeviceError& error) {
    cause = error.what();
  }
  try {
    return BuildExecutable(variant.graph, device);
  } catch (const DeviceError& error) {
    if (cause == error.what()) throw;
    throw DeviceError(
        absl::StrCat("cannot run ", archive_.label(), ": ", cause,
                     ". Compiling it failed too: ", error.what()));
  }
}

std::shared_ptr<const OpenBundle::Loaded> OpenBundle::Load(
    size_t function, int64_t number, runtime::Device& device) {
  const Key key = {&device, function, number};
  {
    const std::lock_guard lock(finding_);
    if (const auto found = loaded_.find(key); found != loaded_.end())
      return found->second;
  }
  Variant variant = Read(manifest().functions[function], number);
  const ir::Graph& graph = variant.graph;
  auto loaded = std::make_shared<Loaded>(Loaded{.inputs = variant.inputs,
                                                .scalars = variant.scalars,
                                                .keys = variant.keys});
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const auto [is_constant, which] = variant.inputs[i];
    loaded->constants.push_back(
        is_constant ? Constant(which, graph[graph.inputs[i].node], device)
                    : runtime::NodeRef());
  }
  for (const ir::NodeId id : graph.outputs)
    loaded->outputs.push_back(graph[id]);
  loaded->executable = Prepare(variant, device);
  const std::lock_guard lock(finding_);
  if (loaded_.size() >= kMostLoaded) loaded_.erase(loaded_.begin());
  return loaded_[key] = std::move(loaded);
}

std::vector<Array> OpenBundle::Call(size_t index,
                                    const std::vector<Array>& arguments,
                                    runtime::Device& device) {
  const Manifest::Function& function = manifest().functions[index];
  const int64_t number = function.signature.VariantOf(function.name, arguments);
  if (frontend::Ordering::Current() != nullptr ||
      frontend::IsRecorded(arguments)) {
    Fail<ValueError>(function.name,
                     "a bundle's function cannot be traced or differentiated. "
                     "Export the transformed function");
  }
  absl::InlinedVector<runtime::Node*, 8> nodes;
  for (const Array& x : arguments) {
    frontend::CheckDevice(function.name, device, x);
    nodes.push_back(&frontend::NodeOf(x));
  }
  const std::shared_ptr<const Loaded> loaded = Load(index, number, device);
  device.resources().releases.Collect();
  runtime::Evaluate(nodes);

  runtime::Stream& stream = runtime::CurrentStream(device);
  runtime::Arguments bound = {.capture = stream.CaptureId()};
  std::vector<runtime::BufferRef> aligned;
  for (size_t i = 0; i < loaded->inputs.size(); ++i) {
    const auto [is_constant, which] = loaded->inputs[i];
    const runtime::Node& node =
        is_constant ? *loaded->constants[i] : *nodes[which];
    runtime::Buffer* buffer = &node.buffer();
    if (buffer->alignment() < ir::kVectorBytes) {
      buffer->PrepareRead(stream);
      buffer = aligned.emplace_back(CopyOf(*buffer, stream)).get();
    }
    bound.buffers.push_back(buffer);
    if (node.checks() != nullptr) bound.checks.emplace_back(i, node.checks());
  }
  const std::vector<random::Key> keys =
      frontend::KeyTrace::Replay(loaded->keys, {});
  for (const auto& [is_key, value] : loaded->scalars)
    bound.scalars.push_back({is_key ? keys[value].bits() : value});
  runtime::Results results = Execute(loaded->executable, bound, stream);
  Detach(results, stream);
  std::vector<Array> arrays;
  arrays.reserve(loaded->outputs.size());
  for (size_t i = 0; i < loaded->outputs.size(); ++i) {
    const ir::Operation& type = loaded->outputs[i];
    arrays.push_back(frontend::Wrap(runtime::NodeRef::Adopt(
        new runtime::Node(type.dtype, type.shape, std::move(results.buffers[i]),
                          results.checks_of(i)))));
  }
  return arrays;
}

}  // namespace tarry::detail
