#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "codegen/compile.h"
#include "codegen/library/descriptor.h"
#include "frontend/bundle/archive.h"
#include "frontend/bundle/json.h"
#include "frontend/captures.h"
#include "frontend/grad/record.h"
#include "frontend/io/stored_array.h"
#include "frontend/ops/check.h"
#include "frontend/transforms/ordering.h"
#include "runtime/cpu/compiler.h"
#include "runtime/cuda/helpers.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/execute/kernel_cache.h"
#include "runtime/lazy/trace.h"
#include "runtime/os/host.h"
#include "runtime/os/in_parallel.h"
#include "tarry/creation.h"

namespace tarry::frontend::bundle {
namespace {

using codegen::Plan;
using runtime::Digest;

constexpr std::string_view kOp = "export";
// A kernel's blocks serve any number of threads; this only guides estimates.
constexpr int kCpuThreads = 16;
constexpr int kPortableCluster = 8;
// Neighbouring variants compress well together, but a first call reads them
// all.
constexpr size_t kPageBytes = 128 << 10;
// This many are traced, and then planned in parallel.
constexpr int64_t kBatch = 32;

std::vector<Manifest::Target> TargetsNamed(
    const std::vector<std::string>& names) {
  const std::vector<runtime::cpu::InstructionSet> sets =
      runtime::cpu::InstructionSets();
  std::vector<Manifest::Target> targets;
  const auto add = [&](Manifest::Target target) {
    if (std::ranges::count(targets, target.name, &Manifest::Target::name) == 0)
      targets.push_back(std::move(target));
  };
  for (const std::string& name : names) {
    bool known = false;
    for (const auto& set : sets) {
      if (name != "cpu" && name != set.name) continue;
      add({std::string(set.name), 0, kCpuThreads});
      known = true;
    }
    if (known) continue;
    const std::optional<codegen::Target> gpu = codegen::ParseTarget(name, 1);
    if (!gpu) {
      Fail<ValueError>(
          kOp, "unknown target ", Quoted(name),
          "; give sm_NN from sm_70 on, cpu, or one of ",
          absl::StrJoin(sets, ", ",
                        [](std::string* out, auto& set) { *out += set.name; }));
    }
    runtime::cuda::ChooseArchitecture(gpu->arch);  // Throws if NVRTC cannot.
    add({gpu->Name(), gpu->arch, gpu->processors});
  }
  if (targets.empty()) Fail<ValueError>(kOp, "it needs a target");
  return targets;
}

// Adds the calls that a library may turn out to lack. Returns whether the plan
// has any, or launches that not every card of its architecture takes.
bool AsksMuch(Plan& plan, std::vector<ir::Operation>& optional) {
  bool much = false;
  ForEachPlan(plan, [&](const Plan& each) {
    for (const codegen::Step& step : each.steps) {
      const auto* call = std::get_if<codegen::LibraryCall>(&step.action);
      if (call != nullptr && call->loop == nullptr &&
          codegen::IsOptional(*call)) {
        optional.push_back(call->operation);
        much = true;
      }
      if (const auto* launch = std::get_if<codegen::Launch>(&step.action))
        much |= launch->cooperative || launch->cluster > kPortableCluster;
    }
  });
  return much;
}

std::vector<Plan> PlansFor(const ir::Graph& graph,
                           const Manifest::Target& named) {
  if (named.arch == 0)
    return {codegen::Compile(graph, codegen::CpuTarget(named.processors))};
  codegen::Target target = codegen::CudaTarget(named.arch);
  std::vector<Plan> plans = {codegen::Compile(graph, target)};
  target.cooperates = false;
  target.max_cluster = std::min(target.max_cluster, kPortableCluster);
  codegen::CompileOptions options;
  while (AsksMuch(plans.back(), options.declined)) {
    plans.resize(2);
    plans[1] = codegen::Compile(graph, target, options);
  }
  return plans;
}

class Exporter {
 public:
  Exporter(std::vector<Manifest::Target> targets, AddEntry add)
      : manifest_{std::move(targets)}, add_(add) {}

  void Add(const Exported& exported, Signature signature) {
    Manifest::Function function = {exported.name, std::move(signature)};
    const int64_t count = function.signature.variants();
    std::vector<std::string> page;
    size_t bytes = 0;
    for (int64_t first = 0; first < count; first += kBatch) {
      std::vector<Variant> batch;
      for (int64_t i = first; i < std::min(count, first + kBatch); ++i)
        batch.push_back(TraceAt(i, exported, function));
      const std::vector<std::string> encoded = Finish(batch);
      for (int64_t i = first; i < first + std::ssize(batch); ++i) {
        if (page.empty()) function.pages.push_back({i, pages_++});
        bytes += page.emplace_back(encoded[i - first]).size();
        if (bytes < kPageBytes && i + 1 < count) continue;
        add_(Folder::kPages, pages_ - 1, EncodePage(std::exchange(page, {})));
        bytes = 0;
      }
    }
    manifest_.functions.push_back(std::move(function));
  }

  Manifest CompileKernels() && {
    std::vector<std::string> code(sources_.size());
    runtime::RunInParallel(sources_.size(), [&](size_t i) {
      const codegen::Source& source = sources_[i].second;
      const Manifest::Target& target = manifest_.targets[sources_[i].first];
      code[i] = runtime::CompileOrBlame([&] {
        return target.arch == 0
                   ? runtime::cpu::CompileToLibrary(source, target.name)
                   : runtime::cuda::CompileToCubin(source, target.arch);
      });
    });
    for (int64_t i = 0; i < std::ssize(code); ++i)
      add_(Folder::kKernels, i, code[i]);
    return std::move(manifest_);
  }

 private:
  Variant TraceAt(int64_t number, const Exported& exported,
                  Manifest::Function& function) {
    const Signature& signature = function.signature;
    std::vector<Array> arguments;
    std::vector<runtime::Node*> parameters;
    for (size_t i = 0; i < signature.parameters().size(); ++i) {
      const ir::Operation type = signature.TypeIn(number, i);
      arguments.push_back(Wrap(
          runtime::MakePlaceholder(type.dtype, type.shape, CurrentDevice())));
      parameters.push_back(&NodeOf(arguments.back()));
    }
    KeyTrace keys;
    std::vector<std::string> names;
    std::vector<Array> results;
    std::vector<runtime::Node*> outputs;
    for (auto& [name, y] : Call(exported, arguments, keys)) {
      names.push_back(std::move(name));
      outputs.push_back(&NodeOf(results.emplace_back(asarray(y))));
      CheckDevice(kOp, CurrentDevice(), y);
    }
    if (number == 0) function.results = names;
    if (names.empty() || names != function.results) {
      Fail<ValueError>(kOp, Quoted(exported.name), " gives ",
                       names.empty()
                           ? "no array"
                           : "other results at " + signature.SizesText(number) +
                                 " than at " + signature.SizesText(0));
    }
    std::vector<runtime::Node*> variables;
    for (const auto& drawn : keys.drawn())
      variables.push_back(&NodeOf(drawn.variable));
    const runtime::Trace trace(parameters, variables, outputs);
    Variant variant = {.graph = trace.GraphFor({}), .keys = keys.steps()};
    // Before the constants are read, since a callback poses as one.
    RequireStorable(variant.graph);
    for (const auto& [position, constant] : trace.inputs()) {
      variant.inputs.push_back(
          {position < 0, position < 0 ? NumberOf(constant) : position});
    }
    for (const auto& [position, constant] : trace.scalars()) {
      variant.scalars.push_back(
          {position >= 0,
           position >= 0 ? keys.drawn()[position].step : constant.bits});
    }
    return variant;
  }

  // Refuses what the stored function could not do again.
  static Exported::Results Call(const Exported& exported,
                                const std::vector<Array>& arguments,
                                KeyTrace& keys) {
    Captures captures;
    const Ordering ordering;
    Exported::Results results;
    try {
      const KeyTrace::Scope drawing(keys);
      const Captures::Scope watching(captures, {});
      const Exported::Results returned = exported.function(arguments);
      results = returned;
    } catch (...) {
      captures.UndoTracedWrites();
      throw;
    }
    if (captures.UndoTracedWrites()) {
      Fail<ValueError>(
          kOp, Quoted(exported.name),
          " assigns to an array that it captures. Pass the array as "
          "an argument, and return its new value");
    }
    if (ordering.chain)
      Fail<ValueError>(kOp, "a bundle cannot hold a collective");
    return results;
  }

  // Equal constants are stored once. The first of them is held, so that it is
  // known by its address at other sizes.
  int64_t NumberOf(const runtime::NodeRef& node) {
    if (const auto found = held_.find(node.get()); found != held_.end())
      return found->second.second;
    const HostElements elements(Wrap(node));
    const auto [entry, is_new] =
        constants_.try_emplace(Digest::Of(elements.bytes()), constants_.size());
    if (is_new) {
      add_(Folder::kConstants, entry->second, elements.bytes());
      held_[node.get()] = {node, entry->second};
    }
    return entry->second;
  }

  std::vector<std::string> Finish(std::vector<Variant>& batch) {
    const std::vector<Manifest::Target>& targets = manifest_.targets;
    runtime::RunInParallel(batch.size(), [&](size_t i) {
      for (const Manifest::Target& target : targets)
        batch[i].plans.push_back(PlansFor(batch[i].graph, target));
    });
    for (Variant& variant : batch) {
      for (size_t t = 0; t < targets.size(); ++t) {
        for (Plan& plan : variant.plans[t])
          ForEachPlan(plan, [&](Plan& each) { NumberKernels(each, t); });
      }
    }
    std::vector<std::string> encoded(batch.size());
    runtime::RunInParallel(batch.size(),
                           [&](size_t i) { encoded[i] = Encode(batch[i]); });
    return encoded;
  }

  void NumberKernels(Plan& plan, size_t t) {
    const auto number = [&](const codegen::Source& source) {
      const auto [entry, is_new] =
          kernels_.try_emplace({t, Digest::Of(source.text)}, sources_.size());
      if (is_new) sources_.emplace_back(t, source);
      return std::pair(entry->second, is_new);
    };
    for (codegen::Source& source : plan.sources)
      source.text = absl::StrCat(number(source).first);
    Manifest::Target& target = manifest_.targets[t];
    for (const codegen::Step& step : plan.steps) {
      const auto* call = std::get_if<codegen::LibraryCall>(&step.action);
      if (call == nullptr || target.arch == 0) continue;
      for (const codegen::Source& helper : runtime::cuda::HelpersOf(*call)) {
        if (const auto [kernel, is_new] = number(helper); is_new)
          target.helpers.push_back({Digest::Of(helper.text), kernel});
      }
    }
  }

  Manifest manifest_;
  const AddEntry add_;
  int64_t pages_ = 0;
  absl::flat_hash_map<const runtime::Node*,
                      std::pair<runtime::NodeRef, int64_t>>
      held_;
  absl::flat_hash_map<Digest, int64_t> constants_;
  // Each is for one target.
  absl::flat_hash_map<std::pair<size_t, Digest>, int64_t> kernels_;
  std::vector<std::pair<size_t, codegen::Source>> sources_;
};

void Export(const std::string& path, const std::vector<Exported>& functions,
            const std::vector<std::string>& target_names,
            const std::vector<VariableAxis>& axes) {
  if (KeyTrace::IsActive() || IsRecording())
    Fail<ValueError>(kOp, "it cannot run inside another transform");
  if (functions.empty()) Fail<ValueError>(kOp, "it needs a function");
  std::vector<Signature> signatures;
  for (const Exported& function : functions) {
    if (function.name.empty() ||
        std::ranges::count(functions, function.name, &Exported::name) > 1)
      Fail<ValueError>(kOp, "each function needs a name of its own, unlike ",
                       Quoted(function.name));
    signatures.emplace_back(function.parameters, axes);
  }
  for (const VariableAxis& axis : axes) {
    if (std::ranges::none_of(signatures, [&](const Signature& x) {
          return std::ranges::count(x.axes(), axis.name, &VariableAxis::name) >
                 0;
        }))
      Fail<ValueError>(kOp, "no parameter has the axis ", Quoted(axis.name));
  }
  const std::vector<Manifest::Target> targets = TargetsNamed(target_names);
  WriteArchive(path, [&](AddEntry add) {
    Exporter exporter(targets, add);
    for (size_t i = 0; i < functions.size(); ++i)
      exporter.Add(functions[i], signatures[i]);
    return std::move(exporter).CompileKernels();
  });
}

}  // namespace
}  // namespace tarry::frontend::bundle

void tarry::export_bundle(const std::string& path,
                          const std::vector<Exported>& functions,
                          const std::vector<std::string>& targets,
                          const std::vector<VariableAxis>& axes) {
  frontend::bundle::Export(path, functions, targets, axes);
}
