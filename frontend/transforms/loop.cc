#include "frontend/transforms/loop.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "frontend/dist/collective.h"
#include "frontend/grad/record.h"
#include "frontend/locks.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/transforms/loop_gradient.h"
#include "frontend/transforms/ordering.h"
#include "ir/results.h"

namespace tarry::frontend {
namespace {

using Instruction = Procedure::Instruction;

ir::Operation OperationOf(const LoopSpec& spec) {
  const bool stacks =
      spec.sliced > 0 || spec.region->results() > spec.region->carries;
  return {.op = ir::Op::kLoop,
          .dtype = i64,
          .attrs = {std::bit_cast<int64_t>(spec.region),
                    stacks ? spec.bound.value_or(0) : 0}};
}

TokenPlaces TokenPlacesOf(const LoopSpec& spec) {
  const auto carries = static_cast<size_t>(spec.carries);
  return {1 + carries, carries};
}

}  // namespace

ir::Graph ValuesOf(const Procedure& procedure, size_t carries) {
  ir::Graph graph;
  std::vector<ir::NodeId> ids(procedure.types.size());
  ir::NodeId token = 0;
  for (const int slot : procedure.inputs) {
    ids[slot] = graph.Add(procedure.types[slot]);
    if (procedure.communicates && graph.inputs.size() == 1 + carries)
      token = graph.Add({.dtype = bool_});
  }
  for (const Instruction& instruction : procedure.instructions) {
    ir::Node node = {instruction.loop ? OperationOf(*instruction.loop)
                                      : instruction.operation};
    for (const int slot : instruction.operands)
      node.operands.push_back(ids[slot]);
    std::vector<ir::NodeId> results(node.operands.begin(), node.operands.end());
    if (instruction.communicates()) {
      const auto [operand, result] =
          instruction.loop ? TokenPlacesOf(*instruction.loop) : kOfCollective;
      node.operands.insert(node.operands.begin() + operand, token);
      results = ir::AddWithResults(graph, std::move(node));
      token = results[result];
      std::erase(results, token);
    } else if (instruction.kind == Instruction::kOperation ||
               instruction.kind == Instruction::kLoop) {
      results = ir::HasResults(node.op)
                    ? ir::AddWithResults(graph, std::move(node))
                    : std::vector{graph.Append(std::move(node))};
    }
    for (size_t i = 0; i < instruction.results.size(); ++i)
      ids[instruction.results[i]] = results[i];
  }
  for (const int slot : procedure.outputs) graph.outputs.push_back(ids[slot]);
  if (procedure.communicates)
    graph.outputs.insert(
        graph.outputs.begin() + static_cast<ptrdiff_t>(carries), token);
  return graph;
}

const ir::Region* InternRegion(ir::Region region) {
  using Key = std::tuple<std::vector<ir::Node>, std::vector<ir::NodeId>, int,
                         int, bool, bool>;
  static auto* const regions = new absl::node_hash_map<Key, ir::Region>;
  Key key = {region.body.nodes, region.body.outputs, region.carries,
             region.sliced,     region.stops,        region.reverse};
  const std::lock_guard lock(GetLocks().tapes);
  return &regions->try_emplace(std::move(key), std::move(region)).first->second;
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
  const ir::Region* region =
      InternRegion({ValuesOf(*procedure, form.carries),
                    form.carries + int{procedure->communicates}, form.sliced,
                    form.stops, form.reverse, procedure->communicates});
  return MakeLoop(
      std::make_shared<const LoopSpec>(LoopSpec{form, procedure, region}),
      Joined({operands, captured}));
}

Arrays MakeLoop(const std::shared_ptr<const LoopSpec>& spec,
                const Arrays& operands) {
  const Procedure& body = *spec->body;
  Arrays results = body.communicates
                       ? MakeInOrder("loop", OperationOf(*spec), operands,
                                     TokenPlacesOf(*spec), body.is_planned)
                       : MakeResults("loop", OperationOf(*spec), operands);
  for (size_t i = 0; i < results.size(); ++i) {
    if (body.defaulted[i]) NoteFidelity(NodeOf(results[i]), Fidelity::kRounded);
  }
  // A trace needs no rule of the tape's, since running the loop again gives
  // one.
  if (IsRecorded(operands) && !results.empty()) {
    auto rule = [spec](const Arrays& cotangents, const Arrays&,
                       absl::Span<const Array> given,
                       const std::vector<bool>& wanted) {
      return LoopGradient(spec, Joined({given}), wanted, cotangents);
    };
    results = RecordUntracedCall(
        {std::move(results), std::move(rule), body.communicates}, operands);
  }
  NoteInstruction({.kind = Instruction::kLoop,
                   .operation = {.math = math_mode()},
                   .loop = spec},
                  operands, results);
  return results;
}

}  // namespace tarry::frontend
