#include "runtime/lazy/evaluate.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/executable.h"
#include "runtime/lazy/binding.h"
#include "runtime/lazy/live_node.h"
#include "runtime/lazy/outstanding.h"
#include "runtime/lazy/retention.h"
#include "runtime/lazy/walk.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

constinit thread_local int64_t evaluations = 0;

// What is the same in every launch of a captured graph is computed at once,
// outside it, and so keeps its value.
bool IsConstant(const Walk::Entry& entry) {
  return !entry.stored || entry.node->buffer().constant();
}

void EvaluateOn(Device& device, absl::Span<Node* const> roots) {
  device.resources().releases.Collect();
  const Walk walk(roots, Walk::Purpose::kStore);
  if (walk.outputs().empty()) return;
  ++evaluations;
  Stream* stream = &CurrentStream(device);
  uint64_t capture = stream->CaptureId();
  if (capture != 0 && std::ranges::all_of(walk.entries(), IsConstant)) {
    stream = &UncapturedStream(device);
    capture = 0;
  }
  Walk::Ids outputs = walk.outputs();
  if (capture == 0) AddRecomputedNodes(walk, outputs);

  // A graph that overwrote its input could be launched only once.
  Binding binding(walk, std::move(outputs), capture == 0 ? stream : nullptr);
  binding.set_capture(capture);
  const Arguments& arguments = binding.arguments();
  Results results = Execute(
      FindOrBuild(binding.Key(), device, [&] { return binding.BuildGraph(); }),
      arguments, *stream);
  Detach(results, *stream);

  for (size_t i = 0; i < results.buffers.size(); ++i) {
    const Walk::Entry& entry = walk[binding.outputs()[i]];
    entry.node->Store(entry.claimed, std::move(results.buffers[i]),
                      results.checks_of(i));
  }
  for (const Walk::Entry& entry : walk.entries()) {
    if (entry.survives && !entry.is_leaf()) entry.node->NoteComputed();
  }
}

// A captured buffer's ticket may pass without any write.
void CheckReadable(const Node& node) {
  Buffer& buffer = node.buffer();
  buffer.PrepareRead(buffer.stream());
}

// Neither stream needs any ordering, since the copy is over on return.
void Read(const Node& node, void* out) {
  Buffer& buffer = node.buffer();
  CheckReadable(node);
  Stream& stream = buffer.stream().Finished(buffer.ticket())
                       ? *node.device().resources().download_stream
                       : buffer.stream();
  const int64_t bytes = node.operation().bytes();
  if (bytes > 0) stream.CopyToHost(out, buffer.data(), bytes);
  counters.copies.Add();
}

}  // namespace

void Evaluate(absl::Span<Node* const> nodes) {
  absl::InlinedVector<Node*, 8> roots;
  for (size_t first = 0; first < nodes.size(); ++first) {
    if (nodes[first]->stored()) continue;
    Device& device = nodes[first]->device();
    roots.clear();
    for (Node* node : nodes.subspan(first)) {
      if (&node->device() == &device) roots.push_back(node);
    }
    const std::vector<NodeRef> outstanding = OutstandingFor(roots);
    for (const NodeRef& result : outstanding) roots.push_back(result.get());
    EvaluateOn(device, roots);
    if (!outstanding.empty()) ForgetStoredResults();
  }
}

int64_t EvaluationsByThisThread() { return evaluations; }

void Wait(absl::Span<Node* const> nodes) {
  Evaluate(nodes);
  for (const Node* node : nodes) {
    const Buffer& buffer = node->buffer();
    if (!buffer.stream().Finished(buffer.ticket())) {
      buffer.stream().Synchronize();
    }
    CheckReadable(*node);
    ThrowIfRaised(node->checks());
    NoteWaited(node->device());
  }
}

void CopyToHost(Node& node, void* out) {
  if (const auto scalar = ScalarOf(node)) {
    scalar->Write(out, DTypeOf(node));
    return;
  }
  Evaluate({&node});
  ThrowIfRaised(node.checks());
  Read(node, out);
  NoteWaited(node.device());
}

NodeRef MoveTo(Node& node, Device& device) {
  if (&node.device() == &device) return NodeRef::Share(&node);
  Evaluate({&node});
  const int64_t bytes = node.operation().bytes();
  Stream& stream = UncapturedStream(device);
  BufferRef moved = device.resources().memory.Allocate(bytes, stream);
  if (device.target().kind == codegen::Target::kCpu) {
    Read(node, moved->data());
  } else {
    // The host is the one path that any two devices have.
    const bool is_on_host =
        node.device().target().kind == codegen::Target::kCpu;
    const auto staged =
        std::make_unique_for_overwrite<std::byte[]>(is_on_host ? 0 : bytes);
    if (!is_on_host) Read(node, staged.get());
    if (bytes > 0)
      stream.CopyFromHost(moved->data(),
                          is_on_host ? node.buffer().data() : staged.get(),
                          bytes);
    moved->set_ticket(stream.EndWork());
    counters.copies.Add();
  }
  return NodeRef::Adopt(
      new Node(DTypeOf(node), ShapeOf(node), std::move(moved),
               RaisedWord(node.checks()) != 0 ? node.checks() : nullptr));
}

ir::Graph CaptureGraph(absl::Span<Node* const> nodes) {
  const Walk walk(nodes, Walk::Purpose::kInspect);
  return Binding(walk, walk.outputs(), nullptr).BuildGraph();
}

}  // namespace tarry::runtime
