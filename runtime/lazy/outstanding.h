// The collectives that have been made and have not run.
//
// Each must run exactly once on every rank, in the order in which they were
// made, whatever a rank reads or drops. So their results are held here, and an
// evaluation that needs one of them stores them all. What is left runs when the
// thread that made it ends.

#ifndef TARRY_RUNTIME_LAZY_OUTSTANDING_H_
#define TARRY_RUNTIME_LAZY_OUTSTANDING_H_

#include <vector>

#include "absl/types/span.h"
#include "runtime/lazy/node.h"

namespace tarry::runtime {

// The token for the next collective.
NodeRef LatestToken(Device& device);
// Takes the results of a node that has taken that token, and its own token.
void AddOutstanding(absl::Span<Node* const> results, Node& token);

// All the results, if some root needs one; else none.
std::vector<NodeRef> OutstandingFor(absl::Span<Node* const> roots);
// Call it after storing those, so that their memory can go.
void ForgetStoredResults();

// These evaluate them. The second is for a caller that computes the roots
// without storing them.
void RunOutstanding();
void RunOutstandingFor(absl::Span<Node* const> roots);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_LAZY_OUTSTANDING_H_
