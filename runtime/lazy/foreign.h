// Reading and writing memory that is not Tarry's, and lending Tarry's own.

#ifndef TARRY_RUNTIME_LAZY_FOREIGN_H_
#define TARRY_RUNTIME_LAZY_FOREIGN_H_

#include <functional>
#include <memory>

#include "absl/types/span.h"
#include "runtime/device/index_check.h"
#include "runtime/lazy/node.h"

namespace tarry::runtime {

// A stored node for row-major memory that is ready in the order of the current
// stream. `release` may be null.
NodeRef MakeForeign(const void* data, DType dtype, ir::ShapeSpan shape,
                    Device& device, std::function<void()> release);

// Writes the nodes, which are of one device and not empty, in row-major order
// to `places`, which are apart from each other. No node is stored.
IndexChecks EvaluateInto(absl::Span<Node* const> nodes,
                         absl::Span<void* const> places);

// Evaluates the node, and gives a stored one with a buffer of its own.
NodeRef StoreCopy(Node& node);

// A node's memory, which stays as it is until this is destroyed.
class Loan {
 public:
  // Evaluates the node. It is ready in the order of the current stream.
  explicit Loan(Node& node);
  // The same for the queue with this handle.
  Loan(Node& node, void* native_stream);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  void* data() const;
  const IndexChecks& checks() const;

 private:
  void Lend(std::shared_ptr<Stream> reader);

  // It outlives the node, whose memory is reused after its work.
  std::shared_ptr<Stream> reader_;
  NodeRef node_;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_LAZY_FOREIGN_H_
