#include "codegen/plan/buffers.h"

#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

namespace tarry::codegen {
namespace {

// Best fit over gaps that join when they touch.
class Arena {
 public:
  int64_t Take(int64_t bytes) {
    bytes = ir::RoundUp(bytes, kBufferAlignment);
    auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) {
      // Grow, starting from the last gap if it reaches the end.
      const int64_t offset = UsedEnd();
      if (offset < size_) Remove(offset);
      size_ = offset + bytes;
      return offset;
    }
    const auto [offset, length] = Remove(fit->second);
    if (length > bytes) Insert(offset + bytes, length - bytes);
    return offset;
  }

  void Give(int64_t offset, int64_t bytes) {
    int64_t end = offset + ir::RoundUp(bytes, kBufferAlignment);
    if (gaps_.contains(end)) end += Remove(end).second;
    if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
      const auto [start, length] = *--before;
      if (start + length == offset) offset = Remove(start).first;
    }
    Insert(offset, end - offset);
  }

  int64_t size() const { return size_; }

  // Its length and its offset.
  std::pair<int64_t, int64_t> LargestGap() const {
    return by_size_.empty() ? std::pair<int64_t, int64_t>()
                            : *by_size_.rbegin();
  }

  // Where the last buffer in use ends.
  int64_t UsedEnd() const {
    if (gaps_.empty()) return size_;
    const auto [start, length] = *gaps_.rbegin();
    return start + length == size_ ? start : size_;
  }

 private:
  void Insert(int64_t offset, int64_t length) {
    gaps_[offset] = length;
    by_size_.insert({length, offset});
  }

  std::pair<int64_t, int64_t> Remove(int64_t offset) {
    const int64_t length = gaps_.extract(offset).mapped();
    by_size_.erase({length, offset});
    return {offset, length};
  }

  int64_t size_ = 0;
  std::map<int64_t, int64_t> gaps_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

}  // namespace

Plan AssignBuffers(const ir::Graph& graph, NamedSteps named) {
  Plan plan;
  const size_t names = graph.size() + named.scratch_bytes.size();
  // A chain of patches goes by the name of its first base.
  std::vector<BufferId> home(names);
  std::iota(home.begin(), home.end(), 0);
  for (const auto [base, result] : named.takeovers) home[result] = home[base];
  std::vector<size_t> first_use(names, named.steps.size());
  std::vector<size_t> last_use(names);
  for (size_t i = 0; i < named.steps.size(); ++i) {
    ForEachBuffer(named.steps[i], [&](BufferId& name) {
      name = home[name];
      last_use[name] = i;
      first_use[name] = std::min(first_use[name], i);
    });
  }
  std::vector<BufferId> buffer_of(names, -1);
  const auto add = [&](BufferId name, PlanBuffer::Kind kind) {
    buffer_of[name] = static_cast<BufferId>(plan.buffers.size());
    plan.buffers.push_back(
        {kind, name < graph.size() ? graph[name].bytes()
                                   : named.scratch_bytes[name - graph.size()]});
  };

  std::vector<bool> spare(names);
  std::vector<bool> is_output(names);
  for (ir::NodeId id : graph.outputs) is_output[home[id]] = true;
  for (const ir::InputInfo& input : graph.inputs) {
    add(input.node, PlanBuffer::kInput);
    spare[input.node] = input.donatable && !is_output[input.node];
  }
  plan.first_overwrite = named.steps.size();
  std::vector<bool> patched(names);
  for (const auto [base, result] : named.takeovers) {
    if (buffer_of[base] < 0) continue;
    plan.buffers[buffer_of[base]].overwritten = true;
    patched[result] = true;
  }
  for (size_t i = named.steps.size(); i-- > 0;) {
    for (const ir::NodeId id : named.steps[i].report.stored) {
      if (patched[id]) plan.first_overwrite = i;
    }
  }
  const auto hand_over = [&](BufferId input, BufferId result, size_t step) {
    if (!is_output[result] || buffer_of[result] >= 0 || !spare[input]) return;
    const int32_t successor = graph.inputs[buffer_of[input]].successor;
    if (successor >= 0 && home[graph.outputs[successor]] != result) return;
    buffer_of[result] = buffer_of[input];
    plan.buffers[buffer_of[input]].overwritten = true;
    spare[input] = false;
    plan.first_overwrite = std::min(plan.first_overwrite, step);
  };
  for (const auto [step, result, operand, may_fail] : named.in_place) {
    if (last_use[home[operand]] == step && !may_fail)
      hand_over(home[operand], result, step);
  }
  for (const ir::InputInfo& input : graph.inputs) {
    if (input.successor < 0 || input.alignment < ir::kVectorBytes) continue;
    const BufferId result = home[graph.outputs[input.successor]];
    const size_t step = first_use[result];
    // A library may have been promised more alignment than an input has.
    if (last_use[input.node] < step && step < named.steps.size() &&
        std::holds_alternative<Launch>(named.steps[step].action)) {
      hand_over(input.node, result, step);
    }
  }
  for (ir::NodeId id : graph.outputs) {
    id = home[id];
    if (buffer_of[id] < 0) add(id, PlanBuffer::kResult);
    plan.results.push_back(buffer_of[id]);
  }

  Arena arena;
  auto in_place = named.in_place.begin();
  std::vector<std::pair<LibraryCall*, int64_t>> used_ends;
  for (size_t i = 0; i < named.steps.size(); ++i) {
    // A temporary that ends here may leave its place to one that starts.
    for (; in_place != named.in_place.end() && in_place->step == i;
         ++in_place) {
      const BufferId result = in_place->result;
      const BufferId operand = home[in_place->operand];
      if (last_use[operand] != i || buffer_of[result] >= 0 ||
          buffer_of[operand] < 0 ||
          plan.buffers[buffer_of[operand]].kind != PlanBuffer::kTemporary) {
        continue;
      }
      add(result, PlanBuffer::kTemporary);
      plan.buffers.back().offset = plan.buffers[buffer_of[operand]].offset;
      last_use[operand] = named.steps.size();
    }
    std::set<BufferId> ending;
    ForEachBuffer(named.steps[i], [&](BufferId& name) {
      if (buffer_of[name] < 0) {
        add(name, PlanBuffer::kTemporary);
        plan.buffers.back().offset = arena.Take(plan.buffers.back().bytes);
      }
      if (last_use[name] == i) ending.insert(buffer_of[name]);
      name = buffer_of[name];
    });
    if (auto* call = std::get_if<LibraryCall>(&named.steps[i].action)) {
      std::tie(call->gap_bytes, call->gap_offset) = arena.LargestGap();
      used_ends.emplace_back(call, arena.UsedEnd());
    }
    for (BufferId id : ending) {
      const PlanBuffer& buffer = plan.buffers[id];
      if (buffer.kind == PlanBuffer::kTemporary) {
        arena.Give(buffer.offset, buffer.bytes);
      }
    }
  }
  plan.arena_bytes = arena.size();
  for (const auto& [call, end] : used_ends) {
    if (plan.arena_bytes - end <= call->gap_bytes) continue;
    call->gap_offset = end;
    call->gap_bytes = plan.arena_bytes - end;
  }
  plan.steps = std::move(named.steps);
  plan.sources = std::move(named.sources);
  return plan;
}

}  // namespace tarry::codegen
