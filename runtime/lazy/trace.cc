#include "runtime/lazy/trace.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ir/collective.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/executable.h"
#include "runtime/lazy/binding.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/foreign.h"
#include "runtime/lazy/live_node.h"
#include "runtime/lazy/outstanding.h"
#include "runtime/lazy/retention.h"
#include "runtime/lazy/walk.h"
#include "tarry/error.h"

namespace tarry::runtime {

Trace::Trace(absl::Span<Node* const> parameters,
             absl::Span<Node* const> variables, absl::Span<Node* const> outputs,
             std::vector<int32_t> replaced)
    : device_(outputs[0]->device()), replaced_(std::move(replaced)) {
  RunOutstandingFor(outputs);
  StoreConstants(outputs);
  absl::flat_hash_map<const Node*, int32_t> positions;
  for (const auto nodes : {parameters, variables}) {
    for (int32_t i = 0; i < std::ssize(nodes); ++i) positions[nodes[i]] = i;
  }
  const auto position = [&](const Node* node) {
    const auto found = positions.find(node);
    if (found == positions.end()) {
      throw ValueError(
          "compile: the function uses an array that has no data. It was made "
          "while a compiled function was traced, and kept outside it");
    }
    return found->second;
  };
  const Walk walk(outputs, Walk::Purpose::kInspect);
  for (const Walk::Entry& entry : walk.entries()) {
    if (entry.stored) {
      inputs_.push_back({.constant = NodeRef::Share(entry.node)});
    } else if (entry.is_input()) {
      inputs_.push_back({.position = position(entry.node)});
    } else if (const auto value = ScalarOf(*entry.node)) {
      scalars_.push_back({.constant = *value});
    } else if (entry.operation().op == ir::Op::kScalar) {
      scalars_.push_back({.position = position(entry.node)});
    }
  }
  const Binding binding(walk, walk.outputs(), nullptr);
  key_ = binding.Key();
  graph_ = binding.BuildGraph();
  communicates_ = std::ranges::any_of(graph_.nodes, ir::Communicates);
  if (std::ranges::any_of(replaced_, [](int32_t i) { return i >= 0; })) {
    std::vector<int32_t> successors(parameters.size(), -1);
    for (int32_t i = 0; i < std::ssize(replaced_); ++i) {
      if (replaced_[i] >= 0) successors[replaced_[i]] = i;
    }
    std::string text = key_.Hex();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].position >= 0)
        graph_.inputs[i].successor = successors[inputs_[i].position];
      absl::StrAppend(&text, " ", graph_.inputs[i].successor);
    }
    key_ = Digest::Of(text);
  }
  counters.traces.Add();
}

Results Trace::Launch(absl::Span<const Argument> arguments,
                      absl::Span<const ir::Literal> variables, Host* host,
                      Stream& stream) const {
  device_.resources().releases.Collect();
  std::vector<Node*> pending;
  for (const Source<NodeRef>& input : inputs_) {
    if (input.position >= 0 && !arguments[input.position].node->stored()) {
      pending.push_back(arguments[input.position].node);
    }
  }
  Evaluate(pending);
  if (communicates_) RunOutstanding();

  // With a count for each argument, one given twice is seen to be shared.
  std::vector<NodeRef> held;
  held.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    held.push_back(NodeRef::Share(argument.node));
  }
  Arguments bound = {.capture = stream.CaptureId(), .host = host};

  std::string uses(inputs_.size(), 0);
  bound.buffers.reserve(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto [node, given_up] = inputs_[i].position < 0
                                      ? Argument{inputs_[i].constant.get()}
                                      : arguments[inputs_[i].position];
    const bool donated =
        graph_.inputs[i].successor >= 0 ||
        (given_up && bound.capture == 0 && node->references() == 2 &&
         node->buffer().IsExclusiveTo(stream));
    uses[i] = static_cast<char>(2 * node->buffer().alignment() + int{donated});
    bound.buffers.push_back(&node->buffer());
    if (node->checks() != nullptr) bound.checks.emplace_back(i, node->checks());
  }

  bound.scalars.reserve(scalars_.size());
  for (const auto& [position, constant] : scalars_) {
    bound.scalars.push_back(position < 0 ? constant : variables[position]);
  }
  return Execute(ExecutableFor(uses), bound, stream);
}

// As in Evaluate, what is the same in every launch stays out of a capture.
Stream& Trace::StreamFor(absl::Span<const Argument> arguments) const {
  Stream& current = CurrentStream(device_);
  if (current.CaptureId() == 0) return current;
  std::vector<Node*> nodes;
  nodes.reserve(inputs_.size());
  for (const auto& [position, constant] : inputs_) {
    nodes.push_back(position < 0 ? constant.get() : arguments[position].node);
  }
  Evaluate(nodes);
  const auto is_constant = [](const Node* x) { return x->buffer().constant(); };
  return std::ranges::all_of(nodes, is_constant) ? UncapturedStream(device_)
                                                 : current;
}

std::vector<NodeRef> Trace::Run(absl::Span<const Argument> arguments,
                                absl::Span<const ir::Literal> variables) const {
  Stream& stream = StreamFor(arguments);
  Results results = Launch(arguments, variables, nullptr, stream);
  Detach(results, stream);
  std::vector<NodeRef> nodes;
  nodes.reserve(results.buffers.size());
  for (size_t i = 0; i < results.buffers.size(); ++i) {
    const ir::Node& output = graph_[graph_.outputs[i]];
    nodes.push_back(NodeRef::Adopt(new Node(output.dtype, output.shape,
                                            std::move(results.buffers[i]),
                                            results.checks_of(i))));
  }
  return nodes;
}

ir::Graph Trace::GraphFor(const std::vector<bool>& given_up) const {
  ir::Graph graph = graph_;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const int32_t position = inputs_[i].position;
    graph.inputs[i].donatable =
        position >= 0 && position < std::ssize(given_up) && given_up[position];
  }
  return graph;
}

// Translates between the graph's inputs and the arguments.
class Trace::HostOfInputs final : public Host {
 public:
  HostOfInputs(const Trace& trace, Host& host) : trace_(trace), host_(host) {}

  void* PlaceOf(size_t output) override {
    return trace_.replaced_[output] < 0 ? host_.PlaceOf(output) : nullptr;
  }
  void* Allocate(int64_t bytes) override { return host_.Allocate(bytes); }
  void Free(void* memory) override { host_.Free(memory); }
  void Release(size_t input) override {
    const int32_t position = trace_.inputs_[input].position;
    if (position >= 0 && trace_.graph_.inputs[input].successor < 0)
      host_.Release(position);
  }

 private:
  const Trace& trace_;
  Host& host_;
};

IndexChecks Trace::RunFor(Host& host, absl::Span<const Argument> arguments,
                          absl::Span<const ir::Literal> variables) const {
  Stream& stream = CurrentStream(device_);
  HostOfInputs translated(*this, host);
  Results results = Launch(arguments, variables, &translated, stream);
  std::vector<BufferRef> targets;
  targets.reserve(replaced_.size());
  for (size_t i = 0; i < replaced_.size(); ++i) {
    const void* place = replaced_[i] < 0
                            ? host.PlaceOf(i)
                            : arguments[replaced_[i]].node->buffer().data();
    const BufferRef& result = results.buffers[i];
    targets.push_back(
        result->data() == place
            ? result
            : MemoryPool::Wrap(place, result->bytes(), stream, nullptr));
  }
  Deliver(results, targets, stream);
  return Join(results.checks);
}

std::shared_ptr<const Executable> Trace::ExecutableFor(
    const std::string& uses) const {
  // Only tried, so that a forked child never waits for a thread that is gone.
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock.owns_lock()) {
    if (executable_ != nullptr && uses_ == uses) {
      counters.plan_cache_hits.Add();
      return executable_;
    }
    lock.unlock();
  }
  auto executable = FindOrBuild(Digest::Of(key_.Hex() + uses), device_, [&] {
    ir::Graph graph = graph_;
    for (size_t i = 0; i < uses.size(); ++i) {
      graph.inputs[i].alignment = uses[i] / 2;
      graph.inputs[i].donatable = uses[i] % 2 != 0;
    }
    return graph;
  });
  std::shared_ptr<const Executable> dropped;
  if (lock.try_lock()) {
    uses_ = uses;
    dropped = std::exchange(executable_, executable);
    lock.unlock();
  }
  return executable;
}

}  // namespace tarry::runtime
