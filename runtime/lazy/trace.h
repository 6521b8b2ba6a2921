// A function recorded once on placeholders, and then run on any arguments of
// their types with no nodes built and no walk.

#ifndef TARRY_RUNTIME_LAZY_TRACE_H_
#define TARRY_RUNTIME_LAZY_TRACE_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "ir/graph.h"
#include "runtime/cache/digest.h"
#include "runtime/device/index_check.h"
#include "runtime/lazy/node.h"

namespace tarry::runtime {

class Buffer;
class Executable;
class Host;
struct Results;

// Threads may run one at once.
class Trace {
 public:
  struct Argument {
    Node* node = nullptr;
    // The caller drops its count after a run that succeeds, so a result may be
    // written over a buffer that nothing else can see.
    bool given_up = false;
  };

  // `parameters` are from MakePlaceholder and `variables` from MakeVariable.
  // There is at least one output, and all are on one device. Costly parts that
  // depend on neither are evaluated now. Throws ValueError if an output depends
  // on some other placeholder. For RunFor, `replaced` has for each output the
  // parameter that it succeeds, or -1.
  Trace(absl::Span<Node* const> parameters, absl::Span<Node* const> variables,
        absl::Span<Node* const> outputs, std::vector<int32_t> replaced = {});

  // Evaluates the arguments, and queues the work on the current stream. Returns
  // a stored node for each output.
  std::vector<NodeRef> Run(absl::Span<const Argument> arguments,
                           absl::Span<const ir::Literal> variables) const;

  // The same, but into the host's places, of which none is empty. An output
  // that succeeds an argument goes over that one instead. The host's inputs are
  // the arguments.
  IndexChecks RunFor(Host& host, absl::Span<const Argument> arguments,
                     absl::Span<const ir::Literal> variables) const;

  // What Run would compile, if no other array shared those that are given up.
  ir::Graph GraphFor(const std::vector<bool>& given_up) const;
  Device& device() const { return device_; }

  // Where one of Graph::inputs or Graph::scalars gets its value.
  template <typename T>
  struct Source {
    int32_t position = -1;  // Among the parameters or variables, or else:
    T constant = {};
  };
  const std::vector<Source<NodeRef>>& inputs() const { return inputs_; }
  const std::vector<Source<ir::Literal>>& scalars() const { return scalars_; }

 private:
  Results Launch(absl::Span<const Argument> arguments,
                 absl::Span<const ir::Literal> variables, Host* host,
                 Stream& stream) const;

  Stream& StreamFor(absl::Span<const Argument> arguments) const;
  // `uses` has a byte for each input: twice its alignment, plus 1 if donated.
  std::shared_ptr<const Executable> ExecutableFor(
      const std::string& uses) const;

  class HostOfInputs;

  Device& device_;
  const std::vector<int32_t> replaced_;
  ir::Graph graph_;
  bool communicates_ = false;
  Digest key_;
  std::vector<Source<NodeRef>> inputs_;
  std::vector<Source<ir::Literal>> scalars_;

  // The latest plan, which stays whatever the plan cache drops.
  mutable std::mutex mutex_;
  mutable std::string uses_;
  mutable std::shared_ptr<const Executable> executable_;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_LAZY_TRACE_H_
