#include "codegen/plan/steps.h"

#include <algorithm>
#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "codegen/cuda/pack.h"
#include "codegen/kernel/kernel_text.h"
#include "codegen/library/call.h"
#include "codegen/loop/printer.h"
#include "codegen/plan/batches.h"
#include "codegen/plan/in_place.h"
#include "ir/results.h"

namespace tarry::codegen {

namespace {

using ir::NodeId;

EmittedLaunch& LastToUse(BufferId buffer,
                         std::vector<EmittedLaunch>& launches) {
  for (size_t i = launches.size(); i-- > 1;) {
    for (const Argument& argument : launches[i].launch.arguments) {
      if (argument.kind == Argument::kBuffer && argument.index == buffer) {
        return launches[i];
      }
    }
  }
  return launches[0];
}

class StepMaker {
 public:
  StepMaker(const ir::Graph& graph, const std::vector<Group>& groups,
            const Target& target, StepOptions options)
      : graph_(graph), groups_(groups), target_(target), options_(options) {}

  NamedSteps Run() && {
    emitted_.reserve(groups_.size());
    for (const Group& group : groups_) emitted_.push_back(Emit(group));
    for (const std::vector<size_t>& batch :
         OrderInBatches(graph_, groups_, PackClasses())) {
      for (size_t g : batch) AwaitWhatIsUsedBy(groups_[g]);
      AddSteps(batch);
      for (size_t g : batch)
        std::ranges::copy(groups_[g].takeovers,
                          std::back_inserter(out_.takeovers));
    }
    Await(in_flight_.size());
    return std::move(out_);
  }

 private:
  Emitted Emit(const Group& group) const {
    if (!group.proposal.emit) return {};
    Emitted emitted = group.proposal.emit();
    for (EmittedLaunch& launch : emitted.launches) {
      const auto statements = std::move(launch.statements);
      if (!options_.keep_stages || statements == nullptr) continue;
      if (group.kernel && &launch == emitted.launches.data())
        launch.report.stages = "Kernel:\n" + KernelText(*group.kernel);
      absl::StrAppend(&launch.report.stages, "Statements:\n",
                      loop::Printer().Print(*statements));
    }
    return emitted;
  }

  // Small launches of one source can be packed.
  std::vector<int> PackClasses() const {
    absl::flat_hash_map<std::string_view, int> by_source;
    std::vector<int> classes;
    classes.reserve(emitted_.size());
    for (const Emitted& emitted : emitted_) {
      const bool packs = options_.pack && emitted.launches.size() == 1 &&
                         !emitted.clear_scratch &&
                         cuda::WorthPacking(emitted.launches[0], target_);
      classes.push_back(packs
                            ? by_source
                                  .try_emplace(emitted.launches[0].source.text,
                                               by_source.size())
                                  .first->second
                            : kNotPackable);
    }
    return classes;
  }

  // Gives the group's scratch space a name, and fills in its reports.
  void Prepare(size_t g) {
    Emitted& emitted = emitted_[g];
    const BufferId scratch = AddScratch(emitted.scratch_bytes);
    if (emitted.clear_scratch) out_.steps.push_back({Clear{scratch}, {}});
    for (EmittedLaunch& launch : emitted.launches) {
      for (Argument& argument : launch.launch.arguments) {
        if (argument.kind != Argument::kScratch) continue;
        argument = {Argument::kBuffer, scratch, argument.value};
      }
    }
    emitted.launches.front().report.nodes = groups_[g].nodes;
    for (NodeId id : groups_[g].stored) {
      LastToUse(id, emitted.launches).report.stored.push_back(id);
    }
  }

  BufferId AddScratch(int64_t bytes) {
    out_.scratch_bytes.push_back(bytes);
    return static_cast<BufferId>(graph_.size() + out_.scratch_bytes.size() - 1);
  }

  // A library writes all its results, even those that nothing reads.
  void AddCall(const Group& group) {
    const NodeId id = group.nodes[0];
    Step& step = out_.steps.emplace_back(
        group.call ? *group.call
                   : LibraryStep(graph_, id, group.stored, target_));
    LibraryCall& call = std::get<LibraryCall>(step.action);
    for (StridedArray& array : call.arrays) {
      if (array.buffer == id && ir::HasResults(graph_[id].op))
        array.buffer = AddScratch(array.bytes());
    }
    if (IsCollective(graph_, group)) {
      call.index_flag = graph_[id].index_flag();
      if (target_.kind == Target::kCuda) in_flight_.push_back(call);
    }
    const std::optional<int> in_place = ir::InPlaceResult(graph_[id]);
    const StridedArray& first = call.arrays[0];
    if (in_place && graph_[first.buffer].bytes() == first.bytes() &&
        std::ranges::count(call.arrays, first.buffer, &StridedArray::buffer) ==
            1) {
      const size_t result = call.arrays.size() - call.results + *in_place;
      out_.in_place.push_back({out_.steps.size() - 1,
                               call.arrays[result].buffer, first.buffer, true});
    }
  }

  // The step that awaits a collective names its arrays, which so live until
  // then.
  void Await(size_t count) {
    for (; count > 0; --count) {
      in_flight_.front().awaits = true;
      out_.steps.push_back({std::move(in_flight_.front()), {"await"}});
      in_flight_.pop_front();
    }
  }

  // Collectives share one queue, and so need not await each other.
  void AwaitWhatIsUsedBy(const Group& group) {
    if (IsCollective(graph_, group)) return;
    for (size_t count = in_flight_.size(); count > 0; --count) {
      const LibraryCall& call = in_flight_[count - 1];
      for (size_t i = 0; i < call.arrays.size(); ++i) {
        const BufferId buffer = call.arrays[i].buffer;
        if (i + call.results >= call.arrays.size()
                ? std::ranges::count(group.reads, buffer) > 0
                : std::ranges::count(group.takeovers, buffer, &Takeover::base) >
                      0)
          return Await(count);
      }
    }
  }

  void AddSteps(const std::vector<size_t>& batch) {
    if (!groups_[batch[0]].proposal.emit) {
      NoteInPlace(batch);
      return AddCall(groups_[batch[0]]);
    }
    std::vector<EmittedLaunch> launches;
    for (size_t g : batch) {
      Prepare(g);
      std::ranges::move(emitted_[g].launches, std::back_inserter(launches));
    }
    if (batch.size() > 1) launches = cuda::Pack(std::move(launches), target_);
    NoteInPlace(batch);
    for (EmittedLaunch& launch : launches) {
      const auto [it, added] = source_ids_.try_emplace(
          launch.source.text, static_cast<int32_t>(out_.sources.size()));
      if (added) out_.sources.push_back(std::move(launch.source));
      launch.launch.source = it->second;
      out_.steps.push_back(
          {std::move(launch.launch), std::move(launch.report)});
    }
  }

  void NoteInPlace(const std::vector<size_t>& batch) {
    absl::flat_hash_map<NodeId, int> readers;
    for (size_t g : batch) {
      for (NodeId id : groups_[g].reads) ++readers[id];
    }
    for (size_t g : batch) {
      for (const auto& [base, result] : groups_[g].in_place)
        out_.in_place.push_back(
            {out_.steps.size(), result, base, groups_[g].call.has_value()});
      const std::optional<Kernel>& kernel = groups_[g].kernel;
      if (!kernel || !emitted_[g].allows_in_place ||
          !groups_[g].takeovers.empty()) {
        continue;
      }
      for (const Store& store : kernel->stores) {
        for (BufferId operand : OverwritableLoads(*kernel, store)) {
          // Packed kernels run at once, so another may still be reading.
          if (readers[operand] > 1) continue;
          out_.in_place.push_back({out_.steps.size(), store.memory.buffer,
                                   operand, kernel->Has(Value::kCheckedIndex)});
        }
      }
    }
  }

  const ir::Graph& graph_;
  const std::vector<Group>& groups_;
  const Target& target_;
  StepOptions options_;
  std::vector<Emitted> emitted_;
  absl::flat_hash_map<std::string, int32_t> source_ids_;
  std::deque<LibraryCall> in_flight_;  // Collectives not yet awaited.
  NamedSteps out_;
};

}  // namespace

NamedSteps MakeSteps(const ir::Graph& graph, const std::vector<Group>& groups,
                     const Target& target, StepOptions options) {
  return StepMaker(graph, groups, target, options).Run();
}

}  // namespace tarry::codegen
