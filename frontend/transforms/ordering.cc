#include "frontend/transforms/ordering.h"

#include <utility>

#include "frontend/ops/build.h"
#include "runtime/lazy/outstanding.h"

namespace tarry::frontend {
namespace {

constinit thread_local Ordering* current = nullptr;

Array NextToken(runtime::Device& device, bool is_planned) {
  if (current != nullptr && current->chain) return current->chain->last;
  if (current == nullptr && !is_planned)
    return Wrap(runtime::LatestToken(device));
  const Array first = Wrap(runtime::MakeVariable(bool_, device));
  if (current != nullptr) current->chain = {first, first};
  return first;
}

}  // namespace

Ordering::Ordering() : outer_(std::exchange(current, this)) {}
Ordering::~Ordering() { current = outer_; }
Ordering* Ordering::Current() { return current; }

std::vector<Array> MakeInOrder(std::string_view op, ir::Operation operation,
                               std::vector<Array> operands, TokenPlaces places,
                               bool is_planned) {
  const Array earlier = NextToken(DeviceOf(operands[0]), is_planned);
  operands.insert(operands.begin() + static_cast<ptrdiff_t>(places.operand),
                  earlier);
  std::vector<Array> results;
  {
    // No result may be evaluated before the others are known.
    const runtime::KeepPendingScope pending;
    results = MakeResults(op, std::move(operation), operands);
  }
  const Array token = results[places.result];
  results.erase(results.begin() + static_cast<ptrdiff_t>(places.result));
  if (current != nullptr && current->chain) {
    current->chain->last = token;
    current->chain->is_planned |= is_planned;
  } else if (!runtime::NeedsPlaceholder(NodeOf(token))) {
    std::vector<runtime::Node*> nodes;
    nodes.reserve(results.size());
    for (const Array& y : results) nodes.push_back(&NodeOf(y));
    runtime::AddOutstanding(nodes, NodeOf(token));
  }
  return results;
}

}  // namespace tarry::frontend
