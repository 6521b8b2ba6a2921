// Live nodes: the pending computation behind an Array, or its stored result.

#ifndef TARRY_RUNTIME_NODE_H_
#define TARRY_RUNTIME_NODE_H_

#include <optional>

#include "absl/types/span.h"
#include "ir/graph.h"

namespace tarry::runtime {

class Device;
class Node;

// A counted reference, one pointer wide. Threads share nodes by shared_ptr's
// rule. Dropping the last reference to a deep graph does not recurse.
class NodeRef {
 public:
  NodeRef() = default;
  NodeRef(const NodeRef& other);
  NodeRef(NodeRef&& other) noexcept;
  NodeRef& operator=(NodeRef other) noexcept;
  ~NodeRef();

  // For the public Array, which holds a bare Node* that owns one count.
  static NodeRef Adopt(Node* node);  // Takes over a count.
  static NodeRef Share(Node* node);  // Adds a count.
  Node* Release();                   // Gives up this one's count.

  Node* get() const { return node_; }
  Node* operator->() const { return node_; }
  Node& operator*() const { return *node_; }

 private:
  Node* node_ = nullptr;
};

// None of these changes when the node is evaluated.
DType DTypeOf(const Node& node);
ir::ShapeSpan ShapeOf(const Node& node);
Device& DeviceOf(const Node& node);

// Whether the node has a buffer, though the device may still be filling it.
bool IsStored(const Node& node);

// The value of a node from MakeScalar, and nothing for any other.
std::optional<ir::Literal> ScalarOf(const Node& node);

// A pending operation, which must keep the rules in ir/graph.h. `device` is
// that of the operands, which the caller has checked. It may evaluate the
// operands, to keep pending work bounded.
NodeRef MakeNode(ir::Operation operation, absl::Span<Node* const> operands,
                 Device& device);

// A rank-0 value that reaches kernels as an argument.
NodeRef MakeScalar(ir::Literal value, DType dtype, Device& device);

// Copies row-major host memory to the device. `data` is free for reuse on
// return.
NodeRef MakeFromHost(const void* data, DType dtype, ir::ShapeSpan shape,
                     Device& device);

// While one lives, MakeNode starts no evaluation on this thread, so that a
// whole program can be measured however large it is.
class KeepPendingScope {
 public:
  KeepPendingScope();
  KeepPendingScope(const KeepPendingScope&) = delete;
  KeepPendingScope& operator=(const KeepPendingScope&) = delete;
  ~KeepPendingScope();
};

// An input with a type and no data, for planning. Evaluating it is an error, so
// MakeNode never starts an evaluation that depends on one.
NodeRef MakePlaceholder(DType dtype, ir::ShapeSpan shape, Device& device);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_NODE_H_
