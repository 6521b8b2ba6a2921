#include <new>
#include <utility>
#include <vector>

#include "codegen/library/call.h"
#include "ir/reference/evaluate.h"
#include "ir/verify.h"
#include "runtime/device/device_resources.h"
#include "runtime/dist/suspects.h"
#include "runtime/execute/executable.h"
#include "runtime/execute/routines.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

class Interpreter final : public Executable {
 public:
  explicit Interpreter(ir::Graph graph) : graph_(std::move(graph)) {
    ir::Verify(graph_);
    dependents_ = ir::FindDependents(graph_);
  }

  Results Run(const Arguments& arguments, Stream& stream) const override {
    DeviceResources& resources = stream.device().resources();
    std::vector<const void*> inputs;
    for (Buffer* buffer : arguments.buffers) inputs.push_back(buffer->data());
    Results results;
    std::vector<void*> outputs;
    for (const ir::NodeId output : graph_.outputs) {
      results.buffers.push_back(
          resources.memory.Allocate(graph_[output].bytes(), stream));
      outputs.push_back(results.buffers.back()->data());
    }
    std::vector<PartialChecks> parts;
    const auto add = [&](ir::NodeId id, IndexChecks checks) {
      parts.push_back(
          {&dependents_.sets[dependents_.set_of[id]], std::move(checks)});
    };
    std::vector<uint32_t> spoiled(inputs.size());
    for (const auto& [input, checks] : arguments.checks) {
      add(graph_.inputs[input].node, checks);
      spoiled[input] = RaisedWord(checks);
    }
    for (const auto& [failed, word] :
         Evaluate(inputs, arguments.scalars, outputs, spoiled, stream).failed) {
      const std::shared_ptr<ErrorFlag> flag =
          resources.error_flags.Take(stream);
      *flag->word = word;
      add(failed, ChecksOf(flag));
    }
    results.checks = ChecksOfOutputs(parts, outputs.size());
    counters.evaluations.Add();
    return results;
  }

 private:
  ir::reference::Outcome Evaluate(absl::Span<const void* const> inputs,
                                  absl::Span<const ir::Literal> scalars,
                                  absl::Span<void* const> outputs,
                                  absl::Span<const uint32_t> spoiled,
                                  Stream& stream) const {
    const auto library = [&](const ir::Graph& graph, const ir::Node& node,
                             absl::Span<void* const> arrays, uint32_t own) {
      const auto routine =
          RoutineFor(codegen::CallOf(graph, node, 0), {}, stream.device());
      const BufferRef workspace = stream.device().resources().memory.Allocate(
          routine->workspace_bytes(), stream);
      dist::Suspects suspects;
      suspects.Add(&own);
      uint32_t flag = 0;
      std::vector<void*> words(arrays.begin(), arrays.end());
      if (node.op == ir::Op::kCollective) words.push_back(&flag);
      routine->Run(stream, words, 1, workspace->data());
      return flag;
    };
    try {
      return ir::reference::Evaluate(graph_, inputs, scalars, outputs, library,
                                     spoiled);
    } catch (const std::bad_alloc&) {
      throw OutOfMemoryError(
          "cpu is out of memory: the reference evaluator stores every "
          "intermediate array");
    }
  }

  const ir::Graph graph_;
  ir::Dependents dependents_;
};

}  // namespace

std::shared_ptr<const Executable> Interpret(ir::Graph graph) {
  return std::make_shared<Interpreter>(std::move(graph));
}

}  // namespace tarry::runtime
