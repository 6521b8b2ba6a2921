#include "runtime/lazy/foreign.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/device/device_resources.h"
#include "runtime/execute/executable.h"
#include "runtime/lazy/binding.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/live_node.h"
#include "runtime/lazy/outstanding.h"
#include "runtime/lazy/walk.h"

namespace tarry::runtime {

NodeRef MakeForeign(const void* data, DType dtype, ir::ShapeSpan shape,
                    Device& device, std::function<void()> release) {
  return NodeRef::Adopt(
      new Node(dtype, shape,
               MemoryPool::Wrap(data, ir::ElementCount(shape) * itemsize(dtype),
                                CurrentStream(device), std::move(release)),
               nullptr));
}

NodeRef StoreCopy(Node& node) {
  Evaluate({&node});
  Stream& stream = node.buffer().constant() ? UncapturedStream(node.device())
                                            : CurrentStream(node.device());
  node.buffer().PrepareRead(stream);
  return NodeRef::Adopt(new Node(DTypeOf(node), ShapeOf(node),
                                 CopyOf(node.buffer(), stream), node.checks()));
}

IndexChecks EvaluateInto(absl::Span<Node* const> nodes,
                         absl::Span<void* const> places) {
  Device& device = nodes[0]->device();
  device.resources().releases.Collect();
  RunOutstandingFor(nodes);
  Stream& stream = CurrentStream(device);
  const Walk walk(nodes, Walk::Purpose::kInspect);
  Binding binding(walk, walk.outputs(), nullptr);
  const Arguments& arguments = binding.arguments();

  std::vector<BufferRef> targets;
  std::vector<Buffer*> free_targets;
  for (size_t i = 0; i < nodes.size(); ++i) {
    Buffer& target =
        *targets
             .emplace_back(MemoryPool::Wrap(
                 places[i], nodes[i]->operation().bytes(), stream, nullptr))
             .get();
    std::vector<const Buffer*> met;
    for (const Buffer* input : arguments.buffers) {
      if (input->Overlaps(target)) met.push_back(input);
    }
    free_targets.push_back(met.empty() ? &target : nullptr);
    if (nodes.size() == 1 && met.size() == 1 && met[0]->foreign() &&
        met[0]->data() == target.data() && met[0]->bytes() == target.bytes()) {
      binding.Offer(*met[0]);
    }
  }
  binding.set_targets(free_targets);
  binding.set_capture(stream.CaptureId());
  Results results = Execute(
      FindOrBuild(binding.Key(), device, [&] { return binding.BuildGraph(); }),
      arguments, stream);
  Deliver(results, targets, stream);
  return Join(results.checks);
}

Loan::Loan(Node& node) : node_(NodeRef::Share(&node)) {
  Lend(ShareCurrentStream(node.device()));
}

Loan::Loan(Node& node, void* native_stream) : node_(NodeRef::Share(&node)) {
  Device& device = node.device();
  if (Stream& current = CurrentStream(device);
      current.immediate() || current.native_handle() == native_stream) {
    Lend(ShareCurrentStream(device));
    return;
  }
  Lend(BorrowStream(device, native_stream));
  if (native_stream == nullptr) return;
  // Its owner may destroy that queue at any time.
  node.buffer().set_read_elsewhere();
  reader_ = nullptr;
}

void Loan::Lend(std::shared_ptr<Stream> reader) {
  Evaluate({node_.get()});
  node_->buffer().PrepareRead(*reader);
  if (reader->CaptureId() != 0)
    reader->KeepForCapture(std::make_shared<NodeRef>(node_));
  reader_ = std::move(reader);
}

// The borrower's reads are work that Tarry has not counted.
Loan::~Loan() {
  if (reader_ != nullptr) reader_->TakeTicket();
}

void* Loan::data() const { return node_->buffer().data(); }

const IndexChecks& Loan::checks() const { return node_->checks(); }

}  // namespace tarry::runtime
