#include "runtime/node.h"

#include <utility>

#include "runtime/device_resources.h"
#include "runtime/live_node.h"
#include "runtime/retention.h"

namespace tarry::runtime {
namespace {

thread_local int keep_pending_scopes = 0;

}  // namespace

NodeRef::NodeRef(const NodeRef& other) : node_(other.node_) {
  if (node_ != nullptr) node_->Ref();
}

NodeRef::NodeRef(NodeRef&& other) noexcept : node_(other.Release()) {}

NodeRef& NodeRef::operator=(NodeRef other) noexcept {
  std::swap(node_, other.node_);
  return *this;
}

NodeRef::~NodeRef() {
  if (node_ != nullptr) node_->Unref();
}

NodeRef NodeRef::Adopt(Node* node) {
  NodeRef reference;
  reference.node_ = node;
  return reference;
}

NodeRef NodeRef::Share(Node* node) {
  if (node != nullptr) node->Ref();
  return Adopt(node);
}

Node* NodeRef::Release() { return std::exchange(node_, nullptr); }

DType DTypeOf(const Node& node) { return node.operation().dtype; }
ir::ShapeSpan ShapeOf(const Node& node) { return node.operation().shape; }
Device& DeviceOf(const Node& node) { return node.device(); }
bool IsStored(const Node& node) { return node.stored(); }

std::optional<ir::Literal> ScalarOf(const Node& node) {
  if (node.operation().op != ir::Op::kScalar) return std::nullopt;
  return ir::Literal{static_cast<uint64_t>(node.operation().attrs[0])};
}

NodeRef MakeNode(ir::Operation operation, absl::Span<Node* const> operands,
                 Device& device) {
  NodeRef node =
      NodeRef::Adopt(new Node(std::move(operation), operands, device));
  if (keep_pending_scopes == 0) BoundBacklog(*node);
  return node;
}

NodeRef MakeScalar(ir::Literal value, DType dtype, Device& device) {
  return NodeRef::Adopt(new Node(
      {.op = ir::Op::kScalar, .dtype = dtype, .attrs = {value.as_int()}}, {},
      device));
}

NodeRef MakeFromHost(const void* data, DType dtype, ir::ShapeSpan shape,
                     Device& device) {
  const int64_t bytes = ir::ElementCount(shape) * itemsize(dtype);
  Stream& stream = CurrentStream(device);
  BufferRef buffer = device.resources().memory.Allocate(bytes, stream);
  if (bytes > 0) stream.CopyFromHost(buffer->data(), data, bytes);
  counters.copies.Add();
  return NodeRef::Adopt(new Node(dtype, shape, std::move(buffer), nullptr));
}

KeepPendingScope::KeepPendingScope() { ++keep_pending_scopes; }
KeepPendingScope::~KeepPendingScope() { --keep_pending_scopes; }

NodeRef MakePlaceholder(DType dtype, ir::ShapeSpan shape, Device& device) {
  return NodeRef::Adopt(new Node(
      {.dtype = dtype, .shape = {shape.begin(), shape.end()}}, {}, device));
}

}  // namespace tarry::runtime
