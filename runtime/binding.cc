#include "runtime/binding.h"

#include <bit>
#include <utility>

#include "tarry/error.h"

namespace tarry::runtime {

Binding::Binding(const Walk& walk, Walk::Ids outputs, const Stream* donate_on)
    : walk_(walk), outputs_(std::move(outputs)) {
  IndexChecksBuilder checks;
  bool has_library_call = false;
  for (ir::NodeId id = 0; id < walk.size(); ++id) {
    const Walk::Entry& entry = walk[id];
    if (entry.stored) {
      Buffer& buffer = entry.node->buffer();
      inputs_.push_back({.node = id,
                         .donatable = donate_on != nullptr && !entry.survives &&
                                      buffer.IsExclusiveTo(*donate_on)});
      arguments_.buffers.push_back(&buffer);
      checks.Add(entry.node->checks());
    } else if (entry.is_input()) {
      inputs_.push_back({.node = id});
      has_placeholder_ = true;
    } else if (entry.operation().op == ir::Op::kScalar) {
      arguments_.scalars.push_back(*ScalarOf(*entry.node));
    } else {
      has_library_call |= ir::IsLibraryCall(entry.operation().op);
    }
  }
  for (ir::NodeId id = 0; has_library_call && id < walk.size(); ++id) {
    const ir::Operation& operation = walk[id].operation();
    if (walk[id].is_input() || operation.op != ir::Op::kScalar) continue;
    landmarks_.push_back(
        ir::LandmarkOf(arguments_.scalars[landmarks_.size()], operation.dtype));
  }
  arguments_.checks = std::move(checks).Build();
}

Digest Binding::Key() const {
  absl::InlinedVector<int64_t, 384> words;
  const auto append = [&words](const auto& values) {
    for (const int64_t value : values) words.push_back(value);
  };
  words.push_back(walk_.size());
  for (const Walk::Entry& entry : walk_.entries()) {
    const ir::Operation& operation = entry.operation();
    const ir::Op op = entry.stored ? ir::Op::kInput : operation.op;
    const bool is_argument = op == ir::Op::kInput || op == ir::Op::kScalar;
    const auto operands = walk_.operands(entry);
    // The lengths make the encoding unambiguous. Each field fits its bits.
    int64_t header = static_cast<int64_t>(op) |
                     static_cast<int64_t>(operation.dtype) << 8 |
                     int64_t{operation.rank()} << 13;
    if (!is_argument) {
      header |= static_cast<int64_t>(operation.math) << 19 |
                static_cast<int64_t>(operation.attrs.size()) << 21 |
                static_cast<int64_t>(operands.size()) << 31;
    }
    words.push_back(header);
    append(operation.shape);
    if (!is_argument) append(operation.attrs);
    append(operands);
  }
  for (const ir::InputInfo& input : inputs_) {
    words.push_back(input.alignment << 1 | int{input.donatable});
  }
  for (const std::optional<double>& landmark : landmarks_) {
    words.push_back(landmark ? std::bit_cast<int64_t>(*landmark) : -1);
  }
  append(outputs_);
  return Digest::Of({reinterpret_cast<const char*>(words.data()),
                     words.size() * sizeof(int64_t)});
}

ir::Graph Binding::BuildGraph() const {
  ir::Graph graph;
  graph.nodes.reserve(walk_.size());
  for (const Walk::Entry& entry : walk_.entries()) {
    const ir::Operation& operation = entry.operation();
    if (entry.is_input()) {
      graph.Add({.dtype = operation.dtype, .shape = operation.shape});
    } else {
      graph.Add(operation, walk_.operands(entry));
    }
  }
  graph.inputs.assign(inputs_.begin(), inputs_.end());
  graph.outputs.assign(outputs_.begin(), outputs_.end());
  graph.landmarks = landmarks_;
  return graph;
}

const Arguments& Binding::arguments() const {
  if (has_placeholder_) {
    throw ValueError(
        "this needs the values of an input, and an input that is only "
        "explained has no data");
  }
  return arguments_;
}

}  // namespace tarry::runtime
