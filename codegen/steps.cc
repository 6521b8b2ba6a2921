#include "codegen/steps.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "codegen/cuda/pack.h"
#include "codegen/library/call.h"
#include "ir/check.h"

namespace tarry::codegen {
namespace {

using ir::NodeId;

// A group that frees less keeps its place, where it may share a launch.
constexpr int64_t kLeastBytesToHurry = 256 << 10;

// The only load of its buffer, if it reads just the elements that `store`
// overwrites, each before it is overwritten.
std::vector<BufferId> OverwritableLoads(const Kernel& kernel,
                                        const Store& store) {
  std::vector<BufferId> buffers;
  const Value& stored = kernel[store.value];
  if (store.memory.size != kernel.row_count() * kernel.column_count() ||
      stored.phase + 1 != kernel.passes() || kernel.Has(Value::kCheckedIndex)) {
    return buffers;
  }
  absl::flat_hash_map<BufferId, int> loads;
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad) ++loads[value.memory.buffer];
  }
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad && loads[value.memory.buffer] == 1 &&
        value.index == store.index && value.memory.size == store.memory.size &&
        value.memory.alignment == store.memory.alignment &&
        itemsize(value.dtype) == itemsize(stored.dtype)) {
      buffers.push_back(value.memory.buffer);
    }
  }
  return buffers;
}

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

class Sequencer {
 public:
  Sequencer(const ir::Graph& graph, const std::vector<Group>& groups,
            const Target& target, bool pack)
      : graph_(graph),
        groups_(groups),
        target_(target),
        pack_(pack),
        emitted_(groups.size()),
        awaited_(groups.size()),
        writers_left_(graph.size()),
        readers_(graph.size()),
        taker_(graph.size(), groups.size()),
        readers_left_(graph.size()),
        reusable_(graph.size()),
        endings_(groups.size()) {}

  NamedSteps Run() && {
    for (size_t g = 0; g < groups_.size(); ++g) {
      for (NodeId id : groups_[g].stored) ++writers_left_[id];
      for (Takeover takeover : groups_[g].takeovers) taker_[takeover.base] = g;
    }
    for (size_t g = 0; g < groups_.size(); ++g) {
      for (NodeId id : groups_[g].reads) {
        readers_[id].push_back(g);
        if (writers_left_[id] > 0) ++awaited_[g];
        if (HoldsUpTaker(g, id)) ++awaited_[taker_[id]];
      }
    }
    FindEndings();
    for (size_t g = 0; g < groups_.size(); ++g) {
      if (awaited_[g] == 0) MakeReady(g);
    }
    size_t done = 0;
    while (!ready_.empty()) {
      const std::vector<size_t> batch = TakeBatch();
      AddSteps(batch);
      for (size_t g : batch) Retire(g);
      done += batch.size();
    }
    TARRY_CHECK(done == groups_.size());
    return std::move(out_);
  }

 private:
  // What running a group now would do to the memory in use.
  struct Ending {
    int64_t freed_bytes = 0;  // Of the buffers that it is the last to read.
    // Donated inputs that others have yet to read, so it cannot overwrite them.
    int shared_donations = 0;
    bool done = false;
  };

  void FindEndings() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      reusable_[id] = graph_[id].op != Op::kInput;
      readers_left_[id] = static_cast<int>(readers_[id].size());
    }
    for (const ir::InputInfo& input : graph_.inputs) {
      reusable_[input.node] = input.donatable;
    }
    for (NodeId id : graph_.outputs) reusable_[id] = false;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!reusable_[id]) continue;
      for (size_t g : readers_[id]) {
        if (graph_[id].op == Op::kInput) ++endings_[g].shared_donations;
      }
      if (readers_left_[id] == 1) NoteLastReader(id);
    }
  }

  void NoteLastReader(NodeId id) {
    for (size_t g : readers_[id]) {
      if (endings_[g].done) continue;
      endings_[g].freed_bytes += graph_[id].bytes();
      if (graph_[id].op == Op::kInput) --endings_[g].shared_donations;
      if (ready_.contains(g)) HurryIfItFrees(g);
    }
  }

  void HurryIfItFrees(size_t g) {
    int64_t stored_bytes = 0;
    for (NodeId id : groups_[g].stored) stored_bytes += graph_[id].bytes();
    if (endings_[g].shared_donations == 0 &&
        endings_[g].freed_bytes > std::max(stored_bytes, kLeastBytesToHurry)) {
      if (const std::string key = PackKey(g); !key.empty())
        packable_[key].erase(g);
      hurried_.insert(g);
      OfferToPack(g);
    }
  }

  // Whether another group waits to write over `id`, which group `g` reads.
  bool HoldsUpTaker(size_t g, NodeId id) const {
    return taker_[id] < groups_.size() && taker_[id] != g;
  }

  // Launches with equal keys can be packed. Empty for the others.
  std::string PackKey(size_t g) const {
    const Emitted& emitted = emitted_[g];
    if (!pack_ || emitted.launches.size() != 1 || emitted.clear_scratch ||
        !cuda::WorthPacking(emitted.launches[0], target_)) {
      return "";
    }
    return absl::StrCat(hurried_.contains(g), emitted.launches[0].source.text);
  }

  void OfferToPack(size_t g) {
    if (std::string key = PackKey(g); !key.empty()) packable_[key].insert(g);
  }

  void MakeReady(size_t g) {
    ready_.insert(g);
    if (groups_[g].proposal.emit) emitted_[g] = groups_[g].proposal.emit();
    OfferToPack(g);
    HurryIfItFrees(g);
  }

  // The earliest ready group, which keeps temporaries short-lived, and all that
  // can share its launch. Those that free more than they store go first, such
  // as a weight's gradient, which ends an activation's life.
  std::vector<size_t> TakeBatch() {
    std::vector<size_t> batch = {
        *(hurried_.empty() ? ready_ : hurried_).begin()};
    if (const std::string key = PackKey(batch[0]); !key.empty()) {
      const std::set<size_t> all = std::move(packable_.extract(key).mapped());
      batch.assign(all.begin(), all.end());
    }
    for (size_t g : batch) {
      ready_.erase(g);
      hurried_.erase(g);
      endings_[g].done = true;
    }
    return batch;
  }

  void Retire(size_t g) {
    emitted_[g] = {};
    std::ranges::copy(groups_[g].takeovers, std::back_inserter(out_.takeovers));
    for (NodeId id : groups_[g].reads) {
      if (--readers_left_[id] == 1 && reusable_[id]) NoteLastReader(id);
      if (HoldsUpTaker(g, id) && --awaited_[taker_[id]] == 0) {
        MakeReady(taker_[id]);
      }
    }
    for (NodeId id : groups_[g].stored) {
      if (--writers_left_[id] > 0) continue;
      for (size_t reader : readers_[id]) {
        if (--awaited_[reader] == 0) MakeReady(reader);
      }
    }
  }

  // Gives the group's scratch space a name, and fills in its reports.
  void Prepare(size_t g) {
    Emitted& emitted = emitted_[g];
    const auto scratch =
        static_cast<BufferId>(graph_.size() + out_.scratch_bytes.size());
    if (emitted.scratch_bytes > 0) {
      out_.scratch_bytes.push_back(emitted.scratch_bytes);
    }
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

  void AddSteps(const std::vector<size_t>& batch) {
    if (!groups_[batch[0]].proposal.emit) {
      out_.steps.push_back(
          LibraryStep(graph_, groups_[batch[0]].stored[0], target_));
      return;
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
      const std::optional<Kernel>& kernel = groups_[g].kernel;
      if (!kernel || !emitted_[g].allows_in_place ||
          !groups_[g].takeovers.empty()) {
        continue;
      }
      for (const Store& store : kernel->stores) {
        for (BufferId operand : OverwritableLoads(*kernel, store)) {
          // Packed kernels run at once, so another may still be reading.
          if (readers[operand] > 1) continue;
          out_.in_place.push_back(
              {out_.steps.size(), store.memory.buffer, operand});
        }
      }
    }
  }

  const ir::Graph& graph_;
  const std::vector<Group>& groups_;
  const Target& target_;
  bool pack_;
  std::vector<Emitted> emitted_;
  std::vector<int> awaited_;
  std::vector<int> writers_left_;
  std::vector<std::vector<size_t>> readers_;
  std::vector<size_t> taker_;  // Of each base.
  std::vector<int> readers_left_;
  std::vector<bool> reusable_;  // Once the node's last reader has run.
  std::vector<Ending> endings_;
  std::set<size_t> ready_;
  std::set<size_t> hurried_;  // Some of those that are ready.
  absl::flat_hash_map<std::string, std::set<size_t>> packable_;
  absl::flat_hash_map<std::string, int32_t> source_ids_;
  NamedSteps out_;
};

}  // namespace

NamedSteps MakeSteps(const ir::Graph& graph, const std::vector<Group>& groups,
                     const Target& target, bool pack) {
  return Sequencer(graph, groups, target, pack).Run();
}

}  // namespace tarry::codegen
