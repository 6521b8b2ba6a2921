#include "codegen/fusion/lower.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/fusion/placement.h"
#include "codegen/fusion/roots.h"
#include "codegen/kernel/combine.h"
#include "codegen/kernel/transform.h"
#include "ir/movement.h"
#include "ir/solver.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// Limits on a merged kernel. They bound its compile time, the depth of the
// recursion below, and its arguments.
constexpr ValueId kMaxValues = 448;
constexpr size_t kMaxVisits = 1536;
constexpr size_t kMaxElementVisits = 6000;
constexpr size_t kMaxLeaves = 256;

// The elements of one array that the thread of a small solver may store.
constexpr int64_t kMaxItemWidth = 72;

constexpr const char* kSizesDiffer =
    "the two kernels store arrays of different sizes";
constexpr const char* kSelects = "a selection is the only result of its kernel";

class Lowering {
 public:
  Lowering(const Candidate& candidate, Domain domain)
      : candidate_(candidate),
        graph_(candidate.graph()),
        anchor_(domain.anchor),
        nests_(domain.nests) {
    if (!domain.by_items)
      placement_.emplace(candidate, domain.anchor, domain.combines, kernel_);
  }

  Kernel Run() && {
    if (placement_) {
      for (const Task* task : candidate_.stored()) AddStore(*task, *placement_);
    } else {
      AddItemStores();
    }
    if (nests_ && kernel_.nested.empty())
      throw Refused{"no reduction is nested"};
    CheckSize();
    return Normalize(kernel_);
  }

  Kernel RunElements(Interception intercept,
                     absl::FunctionRef<void(Kernel&, ElementLowering)> use) && {
    intercept_.emplace(intercept);
    use(kernel_,
        [this](NodeId id, Index position) { return ValueAt(id, position); });
    return std::move(kernel_);
  }

  // The domain is that of the node's values.
  Scatter RunScatter(NodeId id) && {
    const Node& node = graph_[id];
    const Node gather = ir::GatherOf(graph_, node);
    const Index point = PositionOf(node.operands[1]);
    const int64_t width = ir::ElementCount(
        ir::ShapeSpan(node.shape).subspan(gather.operands.size() - 1));
    const Address address = AddressOf(gather, point);
    const Index entry = pool().Quotient(point, width);
    const ValueId slot = kernel_.Apply(
        Op::kWhere, i64,
        {address.valid,
         kernel_.IndexValue(pool().Quotient(address.position, width)),
         kernel_.Constant(ir::Literal::FromInt(-1, i64), i64)});
    kernel_.stores = {{{}, point, ValueAt(node.operands[1], point)},
                      {{}, entry, slot}};
    return {.kernel = Normalize(kernel_),
            .target = MemoryOf(graph_, id),
            .width = width,
            .combiner = node.attrs[0] == ir::kReplace
                            ? std::nullopt
                            : std::optional(node.combiner()),
            .math = node.math,
            .distinct = (pool().vars(entry) & ~address.told_apart) == 0};
  }

 private:
  // Where a gather reads.
  struct Address {
    Index position{};
    ValueId valid = 0;
    // The variables that are coordinates of the position by themselves.
    VarSet told_apart = 0;
  };

  ir::IndexPool& pool() { return kernel_.indices; }

  // Of a node that has the domain's size.
  Index PositionOf(NodeId id) const {
    return placement_ ? placement_->Position(id).value_or(Index{}) : Index{};
  }

  NodeId BufferOf(NodeId loaded) const {
    const Task& task = candidate_.tasks().list[candidate_.members()[0]];
    return task.patch.base == loaded ? task.root : loaded;
  }

  // The store is of the first of each row's results.
  void AddSelection(NodeId id) {
    if (id != anchor_ || candidate_.stored().size() > 1)
      throw Refused{kSelects};
    const Node& node = graph_[id];
    const NodeId keys = node.operands[0];
    const Index point = PositionOf(keys);
    const int64_t rows = node.size() / node.attrs[0];
    const Index row =
        ir::CombinedAxes(node, graph_[keys]).Separate(pool(), point).first;
    kernel_.stores.push_back(
        {MemoryOf(graph_, id),
         pool().Flatten({row, Index{}}, {rows, node.attrs[0]}),
         kernel_.Add({.kind = Value::kReduce,
                      .dtype = u64,
                      .combiner = Combiner::kGreatest,
                      .operands = {ValueAt(keys, point)},
                      .number = node.attrs[0]})});
  }

  void AddStore(const Task& task, const Placement& placement) {
    if (graph_[task.value].op == Op::kSelect && !task.is_piece())
      return AddSelection(task.value);
    const std::optional<Index> placed = placement.Position(task.value);
    if (!placed) throw Refused{kSizesDiffer};
    const Node& node = graph_[task.value];
    const Placement::Reduction* along = placement.FindReduction(task.value);
    const ValueId value = along != nullptr && along->over_rows
                              ? Reduction(node, *placed, *along)
                              : ValueAt(task.value, *placed);
    AddStoreAt(task, *placed, value);
  }

  void AddItemStores() {
    const int64_t items = graph_[anchor_].size() / graph_[anchor_].shape.back();
    if (items > 1) kernel_.rows = {pool().NewVar(items)};
    const Index item = items > 1 ? pool().Var(kernel_.rows[0]) : Index{};
    for (const Task* task : candidate_.stored()) {
      const Node& node = graph_[task->value];
      const int64_t width = node.size() / items;
      if (node.size() % items != 0 ||
          (width > kMaxItemWidth && node.op != Op::kSmallSolver))
        throw Refused{kSizesDiffer};
      for (int64_t i = 0; i < width; ++i) {
        const Index position = pool().Add(pool().Constant(i), item, width);
        AddStoreAt(*task, position, ValueAt(task->value, position));
      }
    }
  }

  // `position` is among the elements of the task's value.
  void AddStoreAt(const Task& task, Index position, ValueId value) {
    const Node& node = graph_[task.value];
    if (task.patch.exists()) {
      const Node& update = graph_[task.root];
      position =
          OperandPosition(pool(), ir::ViewOf(graph_, update), update, position);
    } else if (task.is_piece()) {
      const Node& whole = graph_[task.root];
      ir::Indices coordinates = pool().Unflatten(position, node.shape);
      Index& on_axis = coordinates[whole.attrs[0]];
      on_axis = pool().Offset(on_axis, task.start);
      position = pool().Flatten(coordinates, whole.shape);
    }
    kernel_.stores.push_back({MemoryOf(graph_, task.root), position, value});
  }

  // A chain adds its values only as the recursion returns, so this is called at
  // the end too.
  void CheckSize() const {
    if (intercept_ &&
        (visits_ > kMaxElementVisits || leaves_.size() > kMaxLeaves))
      throw Refused{"one item's step would be too large"};
    const bool too_long =
        placement_ ? visits_ > kMaxVisits || kernel_.size() > kMaxValues
                   : visits_ > kMaxElementVisits;
    if (candidate_.members().size() > 1 &&
        (too_long || leaves_.size() > kMaxLeaves)) {
      throw Refused{"one kernel would be too large"};
    }
  }

  ValueId ValueAt(NodeId id, Index position) {
    if (const auto it = values_.find({id, position}); it != values_.end()) {
      return it->second;
    }
    ++visits_;
    CheckSize();
    if (candidate_.members().size() != 1 &&
        pool().complexity(position) > kMaxIndexComplexity) {
      throw Refused{"one kernel would need too much index arithmetic"};
    }
    const ValueId value = Compute(id, position);
    return values_[{id, position}] = value;
  }

  ValueId Compute(NodeId id, Index position) {
    const Node& node = graph_[id];
    if (const auto value =
            intercept_ ? (*intercept_)(id, position) : std::nullopt)
      return *value;
    if (candidate_.Loads(id)) {
      leaves_.insert(id);
      return kernel_.Add({.kind = Value::kLoad,
                          .dtype = node.dtype,
                          .index = position,
                          .memory = MemoryOf(graph_, BufferOf(id))});
    }
    switch (node.op) {
      case Op::kScalar:
        leaves_.insert(id);
        return kernel_.Add({.kind = Value::kScalar,
                            .dtype = node.dtype,
                            .number = node.attrs[0]});
      case Op::kConstant:
        return kernel_.Constant({static_cast<uint64_t>(node.attrs[0])},
                                node.dtype);
      case Op::kIota:
        return kernel_.IndexValue(position);
      case Op::kPad:
        return Overlay(node, node.operands[0], node.attrs, position,
                       ValueAt(node.operands[1], {}));
      case Op::kConcat:
        return Concat(node, position);
      case Op::kUpdate:
        return Select(node, position);
      case Op::kGather:
        return Gather(node, position);
      case Op::kReduce:
        return Reduce(id, position);
      case Op::kScan:
        return Scan(node, position);
      case Op::kSelect:
        throw Refused{kSelects};
      case Op::kSmallSolver:
        return SolverElement(id, position);
      default:
        break;
    }
    const auto read = [&](NodeId operand) {
      return ValueAt(operand,
                     OperandPosition(pool(), node, graph_[operand], position));
    };
    if (node.is_view()) return read(node.operands[0]);
    ValueIds operands;
    for (NodeId operand : node.operands) operands.push_back(read(operand));
    if (node.op == Op::kSource) {
      return kernel_.Add({.kind = Value::kApply,
                          .dtype = node.dtype,
                          .op = node.op,
                          .operands = std::move(operands),
                          .number = node.attrs[0]});
    }
    return kernel_.Apply(node.op, node.dtype, std::move(operands), node.math);
  }

  ValueId SolverElement(NodeId id, Index position) {
    const Node& node = graph_[id];
    const int64_t width = node.shape.back();
    const Index element = pool().Remainder(position, width);
    if (!pool().IsConstant(element))
      throw Refused{"a thread that solves a matrix must use all of it"};
    const Index item = pool().Quotient(position, width);
    if (!solved_.contains({id, item})) {
      ValueIds operands;
      for (const NodeId operand : node.operands) {
        const int64_t count = graph_[operand].size() / (node.size() / width);
        for (int64_t i = 0; i < count; ++i) {
          const Index at = pool().Add(pool().Constant(i), item, count);
          operands.push_back(kernel_.Cast(ValueAt(operand, at), node.dtype));
        }
      }
      solved_[{id, item}] =
          kernel_.Add({.kind = Value::kSolved,
                       .dtype = node.dtype,
                       .operands = std::move(operands),
                       .number = ir::Solver::Of(node).ToWord()});
    }
    return kernel_.Add({.kind = Value::kElement,
                        .dtype = node.dtype,
                        .operands = {solved_[{id, item}]},
                        .number = pool()[element].constant});
  }

  // The operand where it covers `position`, and `elsewhere` outside it. With no
  // `elsewhere`, any of its elements will do there.
  ValueId Overlay(const Node& node, NodeId operand, ir::ShapeSpan starts,
                  Index position, std::optional<ValueId> elsewhere) {
    const Node& x = graph_[operand];
    const ir::Overlap region = Locate(pool(), node, x, starts, position);
    const ValueId value = ValueAt(operand, region.position);
    if (!elsewhere) return value;
    ValueId inside = kernel_.Constant({1}, bool_);
    for (int axis = 0; axis < node.rank(); ++axis) {
      if (x.shape[axis] == node.shape[axis]) continue;
      inside = AndInRange(inside, region.coordinates[axis], x.shape[axis]);
    }
    return kernel_.Apply(Op::kWhere, node.dtype, {inside, value, *elsewhere});
  }

  ValueId AndInRange(ValueId so_far, Index index, int64_t extent) {
    return kernel_.Apply(Op::kAnd, bool_,
                         {so_far, kernel_.Add({.kind = Value::kInRange,
                                               .dtype = bool_,
                                               .index = index,
                                               .number = extent})});
  }

  ValueId Select(const Node& update, Index position) {
    const ir::Cover cover = LocateUpdate(pool(), graph_, update, position);
    ValueId inside = kernel_.Constant({1}, bool_);
    for (const auto& [index, extent] : cover.tests) {
      inside = AndInRange(inside, index, extent);
    }
    return kernel_.Apply(Op::kWhere, update.dtype,
                         {inside, ValueAt(update.operands[1], cover.position),
                          ValueAt(update.operands[0], position)});
  }

  ValueId Concat(const Node& node, Index position) {
    ir::Shape starts(node.rank());
    std::optional<ValueId> value;
    for (NodeId operand : node.operands) {
      value = Overlay(node, operand, starts, position, value);
      starts[node.attrs[0]] += graph_[operand].shape[node.attrs[0]];
    }
    return value.value_or(0);
  }

  Address AddressOf(const Node& node, Index position) {
    const Node& source = graph_[node.operands[0]];
    Address address = {.valid = kernel_.Constant({1}, bool_)};
    const auto coordinate = [&](int axis, Index at) {
      const int64_t extent = source.shape[axis];
      const ValueId index = ValueAt(node.operands[axis + 1], at);
      // An index that is itself a coordinate stays index arithmetic.
      if (const Value& v = kernel_[index]; v.kind == Value::kIndex) {
        const ir::Range range = pool().range(v.index);
        if (range.min >= 0 && range.max < extent) {
          if (pool()[v.index].terms.size() == 1 &&
              pool().NonlinearVars(v.index) == 0) {
            address.told_apart |= v.vars;
          }
          return v.index;
        }
      }
      const ValueId checked = kernel_.Add({.kind = Value::kCheckedIndex,
                                           .dtype = i64,
                                           .fault = node.fault(),
                                           .flag = node.index_flag(),
                                           .operands = {index},
                                           .number = extent});
      const ValueId ok = kernel_.Apply(Op::kLessEqual, bool_,
                                       {kernel_.Constant({}, i64), checked});
      address.valid = kernel_.Apply(Op::kAnd, bool_, {address.valid, ok});
      return pool().Data(checked, extent, kernel_[checked].vars);
    };
    address.position =
        GatherPosition(pool(), graph_, node, position, coordinate);
    return address;
  }

  ValueId Gather(const Node& node, Index position) {
    const Address address = AddressOf(node, position);
    const ValueId value = ValueAt(node.operands[0], address.position);
    return kernel_.Apply(
        Op::kWhere, node.dtype,
        {address.valid, value, kernel_.Constant({}, node.dtype)});
  }

  ValueIds ElementOf(const Node& reduce, Index kept, Index combined) {
    const NodeId operand = reduce.operands[0];
    const ir::CombinedAxes axes(reduce, graph_[operand]);
    const ValueId element = ValueAt(operand, axes.Join(pool(), kept, combined));
    return ReductionOperands(kernel_, reduce.combiner(), reduce.math, element,
                             combined);
  }

  ValueId Reduction(const Node& node, Index position,
                    const Placement::Reduction& along) {
    if (along.over_rows &&
        (ir::GivesIndex(node.combiner()) || ir::IsNarrow(node.dtype))) {
      throw Refused{"the two reductions run along different axes"};
    }
    const ValueId total = kernel_.Add(
        {.kind = along.over_rows ? Value::kColumnReduce : Value::kReduce,
         .dtype = ir::ComputeType(node.dtype),
         .combiner = node.combiner(),
         .math = node.math,
         .operands = ElementOf(node, position, along.combined)});
    return kernel_.Cast(total, node.dtype);
  }

  ValueId Reduce(NodeId id, Index position) {
    const Node& node = graph_[id];
    if (const Placement::Reduction* along =
            placement_ ? placement_->FindReduction(id) : nullptr) {
      if (along->over_rows) {
        throw Refused{"it is not known until every row has been read"};
      }
      if ((pool().vars(position) & kernel_.column_set()) != 0) {
        throw Refused{"each row needs the results of other rows"};
      }
      return Reduction(node, position, *along);
    }
    const int64_t count = graph_[node.operands[0]].size() / node.size();
    if (nests_ && count >= kLeastNested && !ir::GivesIndex(node.combiner()) &&
        pool().vars(position) != 0 &&
        (pool().vars(position) & kernel_.nested_set()) == 0) {
      return Nested(node, position, count);
    }
    if (count > kMaxUnrolledReduction) {
      throw Refused{"the two kernels run along different axes"};
    }
    std::vector<ValueIds> elements;
    elements.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
      elements.push_back(ElementOf(node, position, pool().Constant(i)));
    }
    return kernel_.Cast(
        CombineAll(kernel_, node.combiner(), std::move(elements)), node.dtype);
  }

  // All of a kernel's nested reductions share one axis, and so one loop.
  ValueId Nested(const Node& node, Index position, int64_t count) {
    if (kernel_.nested.empty()) kernel_.nested = {pool().NewVar(count)};
    if (pool().extent(kernel_.nested[0]) != count)
      throw Refused{"the two kernels run along different axes"};
    const ValueId total = kernel_.Add(
        {.kind = Value::kNestedReduce,
         .dtype = ir::ComputeType(node.dtype),
         .combiner = node.combiner(),
         .math = node.math,
         .operands = ElementOf(node, position, pool().Var(kernel_.nested[0]))});
    return kernel_.Cast(total, node.dtype);
  }

  ValueId Scan(const Node& node, Index position) {
    const ir::CombinedAxes axes(node, graph_[node.operands[0]]);
    const auto [kept, along] = axes.Separate(pool(), position);
    if (kernel_.columns.size() != 1 ||
        along != pool().Var(kernel_.columns[0]) ||
        (pool().vars(kept) & kernel_.column_set()) != 0) {
      throw Refused{"a scan's results are not read in the order they are made"};
    }
    const ValueId element = ValueAt(node.operands[0], position);
    const DType wide = ir::ComputeType(node.dtype);
    return kernel_.Cast(
        kernel_.Add({.kind = Value::kScan,
                     .dtype = wide,
                     .combiner = node.combiner(),
                     .operands = {kernel_.Cast(element, wide)}}),
        node.dtype);
  }

  const Candidate& candidate_;
  const ir::Graph& graph_;
  const NodeId anchor_;
  const bool nests_;
  std::optional<Interception> intercept_;
  Kernel kernel_;
  std::optional<Placement> placement_;  // Absent for a domain of items.
  absl::flat_hash_map<std::pair<NodeId, Index>, ValueId> solved_;
  absl::flat_hash_map<std::pair<NodeId, Index>, ValueId> values_;
  absl::flat_hash_set<NodeId> leaves_;
  size_t visits_ = 0;
};

}  // namespace

std::variant<Kernel, Refusal> Lower(const Candidate& candidate, Domain domain) {
  try {
    return Lowering(candidate, domain).Run();
  } catch (const Refused& refused) {
    return Refusal{refused.reason};
  }
}

std::variant<Kernel, Refusal> LowerElements(
    const ir::Graph& graph, Interception intercept,
    absl::FunctionRef<void(Kernel&, ElementLowering)> use) {
  const Tasks tasks = {.why_root = std::vector<std::string_view>(graph.size())};
  const Candidate candidate(graph, tasks, {});
  // A node with no axes gives the kernel no variable.
  const auto anchor = std::ranges::find(graph.nodes, 0, &Node::rank);
  try {
    return Lowering(candidate,
                    {static_cast<NodeId>(anchor - graph.nodes.begin())})
        .RunElements(intercept, use);
  } catch (const Refused& refused) {
    return Refusal{refused.reason};
  }
}

Scatter LowerScatter(const Candidate& candidate) {
  const NodeId id = candidate.tasks().list[candidate.members()[0]].root;
  return Lowering(candidate, {candidate.graph()[id].operands[1]})
      .RunScatter(id);
}

}  // namespace tarry::codegen
