#include <new>
#include <utility>
#include <vector>

#include "ir/reference/evaluate.h"
#include "ir/verify.h"
#include "runtime/device_resources.h"
#include "runtime/executable.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

class Interpreter final : public Executable {
 public:
  explicit Interpreter(ir::Graph graph) : graph_(std::move(graph)) {
    ir::Verify(graph_);
  }

  Results Run(const Arguments& arguments, Stream& stream) const override {
    DeviceResources& resources = stream.device().resources();
    std::vector<const void*> inputs;
    for (Buffer* buffer : arguments.buffers) inputs.push_back(buffer->data());
    Results results = {.checks = arguments.checks};
    std::vector<void*> outputs;
    for (const ir::NodeId output : graph_.outputs) {
      results.buffers.push_back(
          resources.memory.Allocate(graph_[output].bytes(), stream));
      outputs.push_back(results.buffers.back()->data());
    }
    if (RaisesIndexError(inputs, arguments.scalars, outputs)) {
      std::shared_ptr<ErrorFlag> flag = resources.error_flags.Take(stream);
      *flag->word = 1;
      IndexChecksBuilder checks;
      checks.Add(std::move(flag));
      results.checks = std::move(checks).Build();
    }
    counters.evaluations.Add();
    return results;
  }

 private:
  bool RaisesIndexError(absl::Span<const void* const> inputs,
                        absl::Span<const ir::Literal> scalars,
                        absl::Span<void* const> outputs) const {
    try {
      return ir::reference::Evaluate(graph_, inputs, scalars, outputs)
          .index_error;
    } catch (const std::bad_alloc&) {
      throw OutOfMemoryError(
          "cpu is out of memory: the reference evaluator stores every "
          "intermediate array");
    }
  }

  const ir::Graph graph_;
};

}  // namespace

std::shared_ptr<const Executable> Interpret(ir::Graph graph) {
  return std::make_shared<Interpreter>(std::move(graph));
}

}  // namespace tarry::runtime
