#include "runtime/lazy/binding.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/container/fixed_array.h"
#include "tarry/error.h"

namespace tarry::runtime {

Binding::Binding(const Walk& walk, Walk::Ids outputs, const Stream* donate_on)
    : walk_(walk), outputs_(std::move(outputs)) {
  bool has_library_call = false;
  for (ir::NodeId id = 0; id < walk.size(); ++id) {
    const Walk::Entry& entry = walk[id];
    if (entry.stored) {
      Buffer& buffer = entry.node->buffer();
      inputs_.push_back({.node = id,
                         .alignment = buffer.alignment(),
                         .donatable = donate_on != nullptr && !entry.survives &&
                                      buffer.IsExclusiveTo(*donate_on)});
      if (entry.node->checks() != nullptr) {
        arguments_.checks.emplace_back(arguments_.buffers.size(),
                                       entry.node->checks());
      }
      arguments_.buffers.push_back(&buffer);
    } else if (entry.is_input()) {
      inputs_.push_back({.node = id});
      has_placeholder_ = true;
    } else if (entry.operation().op == ir::Op::kScalar) {
      const std::optional<ir::Literal> value = ScalarOf(*entry.node);
      arguments_.scalars.push_back(value.value_or(ir::Literal()));
      has_placeholder_ |= !value;
    } else {
      has_library_call |= ir::IsLibraryCall(entry.operation().op);
    }
  }
  for (ir::NodeId id = 0; has_library_call && id < walk.size(); ++id) {
    const ir::Operation& operation = walk[id].operation();
    if (walk[id].is_input() || operation.op != ir::Op::kScalar) continue;
    const std::optional<ir::Literal> value = ScalarOf(*walk[id].node);
    known_scalars_.push_back(value ? ir::KnownScalarOf(*value, operation.dtype)
                                   : std::nullopt);
  }
}

void Binding::Offer(const Buffer& input) {
  inputs_[std::ranges::find(arguments_.buffers, &input) -
          arguments_.buffers.begin()]
      .donatable = true;
}

Digest Binding::Key() const {
  // Halves keep a small graph's key within the hash's quick path.
  size_t most =
      1 + inputs_.size() + 2 * known_scalars_.size() + outputs_.size();
  for (const Walk::Entry& entry : walk_.entries()) {
    const ir::Operation& operation = entry.operation();
    most += 2 + 3 * (operation.shape.size() + operation.attrs.size()) +
            (entry.end_edge - entry.first_edge);
  }
  absl::FixedArray<uint32_t, 1024> words(most);
  uint32_t* end = words.data();
  const auto append_long = [&end](uint64_t value) {
    *end++ = static_cast<uint32_t>(value);
    *end++ = static_cast<uint32_t>(value >> 32);
  };
  const auto append = [&](absl::Span<const int64_t> values) {
    for (const uint64_t value : values) {
      *end++ = static_cast<uint32_t>(std::min<uint64_t>(value, UINT32_MAX));
      if (value >= UINT32_MAX) append_long(value);
    }
  };
  *end++ = walk_.size();
  for (const Walk::Entry& entry : walk_.entries()) {
    const ir::Operation& operation = entry.operation();
    const ir::Op op = entry.stored ? ir::Op::kInput : operation.op;
    // The lengths make the encoding unambiguous. Each field fits its bits.
    uint32_t& header = *end++;
    header = static_cast<uint32_t>(op) |
             static_cast<uint32_t>(operation.dtype) << 8 |
             operation.rank() << 13;
    append(operation.shape);
    if (op == ir::Op::kInput || op == ir::Op::kScalar) continue;
    header |= static_cast<uint32_t>(operation.math) << 19 |
              static_cast<uint32_t>(operation.attrs.size()) << 21;
    append(operation.attrs);
    *end++ = entry.end_edge - entry.first_edge;
    for (const ir::NodeId operand : walk_.operands(entry)) *end++ = operand;
  }
  for (const ir::InputInfo& input : inputs_) {
    *end++ = input.alignment << 1 | int{input.donatable};
  }
  for (const std::optional<double>& known_scalar : known_scalars_) {
    append_long(known_scalar ? std::bit_cast<uint64_t>(*known_scalar)
                             : UINT64_MAX);
  }
  for (const ir::NodeId output : outputs_) *end++ = output;
  return Digest::Of({reinterpret_cast<const char*>(words.data()),
                     (end - words.data()) * sizeof(uint32_t)});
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
  graph.known_scalars = known_scalars_;
  return graph;
}

const Arguments& Binding::arguments() const {
  if (has_placeholder_) {
    throw ValueError(
        "an array's values cannot be read inside a compiled function, a loop, "
        "a branch or vmap, nor can "
        "a shape depend on them: an argument that is being traced, like an "
        "input that is only explained, has no data");
  }
  return arguments_;
}

}  // namespace tarry::runtime
