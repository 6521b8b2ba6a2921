#include "frontend/transforms/loop.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "frontend/grad/record.h"
#include "frontend/locks.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/transforms/loop_gradient.h"
#include "ir/results.h"

namespace tarry::frontend {
namespace {

using Instruction = Procedure::Instruction;

ir::Operation OperationOf(const LoopSpec& spec) {
  const bool stacks = spec.sliced > 0 || spec.region->results() > spec.carries;
  return {.op = ir::Op::kLoop,
          .dtype = i64,
          .attrs = {std::bit_cast<int64_t>(spec.region),
                    stacks ? spec.bound.value_or(0) : 0}};
}

// Equal regions have one address, so that plans are found by it. They are kept
// for good, but numbers and counts are no part of them.
const ir::Region* Intern(ir::Region region) {
  using Key = std::tuple<std::vector<ir::Node>, std::vector<ir::NodeId>, int,
                         int, bool, bool>;
  static auto* const regions = new absl::node_hash_map<Key, ir::Region>;
  Key key = {region.body.nodes, region.body.outputs, region.carries,
             region.sliced,     region.stops,        region.reverse};
  const std::lock_guard lock(GetLocks().tapes);
  return &regions->try_emplace(std::move(key), std::move(region)).first->second;
}

}  // namespace

ir::Graph ValuesOf(const Procedure& procedure) {
  ir::Graph graph;
  std::vector<ir::NodeId> ids(procedure.types.size());
  for (const int slot : procedure.inputs)
    ids[slot] = graph.Add(procedure.types[slot]);
  for (const Instruction& instruction : procedure.instructions) {
    ir::Node node = {instruction.loop ? OperationOf(*instruction.loop)
                                      : instruction.operation};
    for (const int slot : instruction.operands)
      node.operands.push_back(ids[slot]);
    std::vector<ir::NodeId> results(node.operands.begin(), node.operands.end());
    if (instruction.kind == Instruction::kOperation ||
        instruction.kind == Instruction::kLoop) {
      results = ir::HasResults(node.op)
                    ? ir::AddWithResults(graph, std::move(node))
                    : std::vector{graph.Append(std::move(node))};
    }
    for (size_t i = 0; i < instruction.results.size(); ++i)
      ids[instruction.results[i]] = results[i];
  }
  for (const int slot : procedure.outputs) graph.outputs.push_back(ids[slot]);
  return graph;
}

Array Count(int64_t value, runtime::Device& device) {
  return ToArray("loop", value, i64, device);
}

Arrays Loop(std::string_view op, const LoopForm& form, const Arrays& operands,
            const ArraysFunction& body) {
  Arrays like = operands;
  for (int i = 1 + form.carries; i < std::ssize(like); ++i)
    like[i] = StandInForPart(like[i]);
  const auto [procedure, captured] = Trace(
      op, body, like,
      {.numbers_draws = form.numbers_draws, .takes_all = form.bound == 1});
  const ir::Region* region = Intern({ValuesOf(*procedure), form.carries,
                                     form.sliced, form.stops, form.reverse});
  return MakeLoop(
      std::make_shared<const LoopSpec>(LoopSpec{form, procedure, region}),
      Joined({operands, captured}));
}

Arrays MakeLoop(const std::shared_ptr<const LoopSpec>& spec,
                const Arrays& operands) {
  Arrays results = MakeResults("loop", OperationOf(*spec), operands);
  for (size_t i = 0; i < results.size(); ++i) {
    if (spec->body->defaulted[i])
      NoteFidelity(NodeOf(results[i]), Fidelity::kRounded);
  }
  // A trace needs no rule of the tape's, since running the loop again gives
  // one.
  if (IsRecorded(operands) && !results.empty()) {
    auto rule = [spec](const Arrays& cotangents, const Arrays&,
                       absl::Span<const Array> given,
                       const std::vector<bool>& wanted) {
      return LoopGradient(spec, Joined({given}), wanted, cotangents);
    };
    results =
        RecordUntracedCall({std::move(results), std::move(rule)}, operands);
  }
  NoteInstruction({.kind = Instruction::kLoop,
                   .operation = {.math = math_mode()},
                   .loop = spec},
                  operands, results);
  return results;
}

}  // namespace tarry::frontend
