#include "tests/differential/interpreter.h"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "codegen/compile.h"
#include "codegen/fusion/groups.h"
#include "codegen/kernel/transform.h"
#include "codegen/library/call.h"
#include "ir/reference/combine.h"
#include "ir/reference/library.h"
#include "ir/reference/scalar.h"

namespace tarry::differential {
namespace {

using codegen::Kernel;
using codegen::Value;
using codegen::ValueId;
using ir::Literal;
using ir::Op;
using Array = std::vector<std::optional<Literal>>;

// Larger kernels are not unrolled further.
constexpr int64_t kMaxUnrolledValues = 2000;

void Require(bool condition, const char* fault) {
  if (!condition) throw std::runtime_error(fault);
}

Literal Load(const Array& array, int64_t index) {
  Require(index >= 0 && index < std::ssize(array), "a load is out of range");
  Require(array[index].has_value(), "an element is never stored");
  return array[index].value_or(Literal{});
}

Kernel Rewrite(Kernel kernel, Random& random) {
  const auto unrolls = [&](int64_t factor) {
    return !kernel.Has(Value::kColumnReduce) &&
           kernel.size() * factor <= kMaxUnrolledValues;
  };
  for (int round = 0; round < 3; ++round) {
    const int64_t choice = random.Below(8);
    if (choice == 0 && !kernel.rows.empty()) kernel = FlattenRows(kernel);
    if (choice == 1 && !kernel.columns.empty()) kernel = FlattenColumns(kernel);
    if (choice == 2) kernel = Normalize(kernel);
    if (choice == 3 && unrolls(kernel.column_count())) {
      kernel = UnrollColumns(kernel);
    }
    if (choice < 4 || kernel.rows.empty()) continue;
    const ir::VarId var = random.Pick(kernel.rows);
    const int64_t extent = kernel.indices.extent(var);
    const int64_t factor = std::min<int64_t>(extent, random.Between(2, 5));
    if (choice == 4 && factor < extent && extent % factor == 0) {
      kernel = Split(kernel, var, factor);
    } else if (choice == 5 && unrolls(factor)) {
      kernel = Unroll(kernel, var, factor);
    }
  }
  return kernel;
}

// Computes each value at every point of the domain, in turn.
class KernelRun {
 public:
  KernelRun(const Kernel& kernel, const Case& test, std::vector<Array>& memory)
      : kernel_(kernel),
        test_(test),
        memory_(memory),
        rows_(kernel.row_count()),
        columns_(kernel.column_count()),
        depth_(kernel.Extent(kernel.nested_set())),
        var_strides_(kernel.indices.var_count()) {
    int64_t stride = depth_ * rows_ * columns_;
    for (const auto* vars : {&kernel.nested, &kernel.rows, &kernel.columns}) {
      for (ir::VarId var : *vars) {
        var_strides_[var] = stride /= kernel.indices.extent(var);
      }
    }
  }

  // Returns whether there was an index error.
  bool Run() {
    for (const Value& value : kernel_.values()) {
      std::vector<Literal> result =
          value.kind == Value::kNestedReduce ? Nested(value)
          : value.kind >= Value::kReduce     ? Combined(value)
                                             : Pointwise(value);
      // A reduction is the same all along the nested axes.
      for (size_t i = 0; std::ssize(result) < depth_ * rows_ * columns_; ++i)
        result.push_back(result[i]);
      values_.push_back(std::move(result));
    }
    for (const codegen::Store& store : kernel_.stores) {
      Array& array = memory_[store.memory.buffer];
      for (int64_t point = 0; point < rows_ * columns_; ++point) {
        const int64_t index = IndexAt(store.index, point);
        Require(index >= 0 && index < std::ssize(array),
                "a store is out of range");
        array[index] = values_[store.value][point];
      }
    }
    return index_error_;
  }

 private:
  int64_t AtomAt(const ir::Atom& atom, int64_t point) const {
    const int64_t of = IndexAt(atom.of, point);
    switch (atom.kind) {
      case ir::Atom::kVar:
        return point / var_strides_[atom.id] % atom.n;
      case ir::Atom::kQuotient:
        Require(of >= 0, "a negative index is divided");
        return of / atom.n;
      case ir::Atom::kMin:
        return std::min(of, atom.n);
      case ir::Atom::kConfine:
        return std::clamp<int64_t>(of, 0, atom.n - 1);
      default:
        return std::max<int64_t>(values_[atom.id][point].as_int(), 0);
    }
  }

  int64_t IndexAt(ir::Index index, int64_t point) const {
    if (index == ir::Index{}) return 0;
    const ir::IndexPool& pool = kernel_.indices;
    int64_t total = pool[index].constant;
    for (ir::Term term : pool[index].terms) {
      total += term.weight * AtomAt(pool.atom(term.atom), point);
    }
    Require(total >= pool.range(index).min && total <= pool.range(index).max,
            "an index leaves its stated range");
    return total;
  }

  Literal ValueAt(const Value& value, int64_t point) {
    const int64_t index = IndexAt(value.index, point);
    ir::reference::ScalarOperands x;
    for (size_t i = 0; i < value.operands.size(); ++i) {
      x[i] = values_[value.operands[i]][point];
    }
    switch (value.kind) {
      case Value::kLoad:
        return Load(memory_[value.memory.buffer], index);
      case Value::kScalar:
        return test_.scalars[value.number];
      case Value::kConstant:
        return {static_cast<uint64_t>(value.number)};
      case Value::kIndex:
        return Literal::FromInt(index, i64);
      case Value::kInRange:
        return {index >= 0 && index < value.number};
      case Value::kCheckedIndex: {
        const int64_t i = x[0].as_int();
        const bool inside = i >= -value.number && i < value.number;
        index_error_ |= !inside;
        return Literal::FromInt(inside ? (i + value.number) % value.number : -1,
                                i64);
      }
      default:
        return ir::reference::ApplyScalar(
            value.op, kernel_[value.operands.back()].dtype, value.dtype, x);
    }
  }

  std::vector<Literal> Pointwise(const Value& value) {
    std::vector<Literal> result(depth_ * rows_ * columns_);
    for (int64_t point = 0; point < std::ssize(result); ++point) {
      result[point] = ValueAt(value, point);
    }
    return result;
  }

  std::vector<Literal> Nested(const Value& value) const {
    const DType dtype = value.dtype;
    const int64_t points = rows_ * columns_;
    Bytes matrix(depth_ * points * itemsize(dtype));
    for (int64_t i = 0; i < depth_ * points; ++i) {
      Literal x = values_[value.operands[0]][i];
      if (value.operands.size() == 2)
        x = ir::reference::ApplyScalar(Op::kMultiply, dtype, dtype,
                                       {x, values_[value.operands[1]][i]});
      x.Write(&matrix[i * itemsize(dtype)], dtype);
    }
    const ir::Node node = {
        {.op = Op::kReduce,
         .dtype = dtype,
         .shape = {1, points},
         .attrs = {static_cast<int64_t>(value.combiner), 1}}};
    Bytes totals(node.bytes());
    ir::reference::ReduceOrScan(node,
                                {{.dtype = dtype, .shape = {depth_, points}}},
                                matrix.data(), totals.data());
    std::vector<Literal> result;
    result.reserve(points);
    for (int64_t i = 0; i < points; ++i)
      result.push_back(Literal::Read(&totals[i * itemsize(dtype)], dtype));
    return result;
  }

  // Lays the elements out as a matrix for the reference evaluator.
  std::vector<Literal> Combined(const Value& value) const {
    const DType dtype = kernel_[value.operands[0]].dtype;
    Bytes matrix(rows_ * columns_ * itemsize(dtype));
    for (int64_t point = 0; point < rows_ * columns_; ++point) {
      Literal x = values_[value.operands[0]][point];
      const Literal second = values_[value.operands.back()][point];
      int64_t place = point;
      if (ir::GivesIndex(value.combiner)) {
        Require(second.bits < static_cast<uint64_t>(columns_),
                "a position is out of range");
        place += second.as_int() - point % columns_;
      } else if (value.operands.size() == 2) {
        x = ir::reference::ApplyScalar(Op::kMultiply, dtype, dtype,
                                       {x, second});
      }
      x.Write(&matrix[place * itemsize(dtype)], dtype);
    }

    const bool scans = value.kind == Value::kScan;
    const bool over_rows = value.kind == Value::kColumnReduce;
    const ir::Node operand = {{.dtype = dtype, .shape = {rows_, columns_}}};
    const ir::Node node = {
        {.op = scans ? Op::kScan : Op::kReduce,
         .dtype = value.dtype,
         .shape = {over_rows ? 1 : rows_, scans || over_rows ? columns_ : 1},
         .attrs = {static_cast<int64_t>(value.combiner),
                   scans || over_rows ? 1 : 2}}};
    Bytes totals(node.bytes());
    ir::reference::ReduceOrScan(node, operand, matrix.data(), totals.data());
    std::vector<Literal> result;
    for (int64_t point = 0; point < rows_ * columns_; ++point) {
      const int64_t i = scans       ? point
                        : over_rows ? point % columns_
                                    : point / columns_;
      result.push_back(
          Literal::Read(&totals[i * itemsize(value.dtype)], value.dtype));
    }
    return result;
  }

  const Kernel& kernel_;
  const Case& test_;
  std::vector<Array>& memory_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  std::vector<int64_t> var_strides_;  // In points.
  std::vector<std::vector<Literal>> values_;
  bool index_error_ = false;
};

Array ToArray(const void* data, const ir::Node& node) {
  Array array;
  for (int64_t i = 0; i < node.bytes(); i += itemsize(node.dtype)) {
    array.emplace_back(
        Literal::Read(static_cast<const std::byte*>(data) + i, node.dtype));
  }
  return array;
}

Bytes ToBytes(const Array& array, const ir::Node& node) {
  Bytes bytes(node.bytes());
  for (int64_t i = 0; i < node.size(); ++i) {
    Load(array, i).Write(&bytes[i * itemsize(node.dtype)], node.dtype);
  }
  return bytes;
}

// Reads the operands through the call's strides, as a library would.
void RunLibraryCall(const ir::Graph& graph, ir::NodeId id,
                    std::vector<Array>& memory) {
  const codegen::LibraryCall call = codegen::CallOf(graph, graph[id], id);
  const DType dtype = graph[id].dtype;
  std::vector<Bytes> operands;
  for (const codegen::StridedArray& x : call.arrays) {
    if (x.buffer == id) break;
    const int64_t size = ir::ElementCount(x.shape);
    Bytes& bytes = operands.emplace_back(size * itemsize(dtype));
    for (int64_t i = 0; i < size; ++i) {
      int64_t at = x.offset;
      for (int64_t axis = std::ssize(x.shape), rest = i; axis-- > 0;
           rest /= x.shape[axis]) {
        at += rest % x.shape[axis] * x.strides[axis];
      }
      Load(memory[x.buffer], at).Write(&bytes[i * itemsize(dtype)], dtype);
    }
  }
  std::vector<const std::byte*> pointers;
  for (const Bytes& bytes : operands) pointers.push_back(bytes.data());
  Bytes result(graph[id].bytes());
  ir::reference::SumProducts(graph, graph[id], pointers, result.data());
  memory[id] = ToArray(result.data(), graph[id]);
}

void RunSort(const ir::Graph& graph, const codegen::Group& group,
             std::vector<Array>& memory) {
  const ir::Node& sort = graph[group.nodes[0]];
  const ir::Node& x = graph[sort.operands[0]];
  Bytes sorted(x.bytes() + x.size() * itemsize(i64));
  ir::reference::Sort(sort, x, ToBytes(memory[group.reads[0]], x).data(),
                      sorted.data());
  for (ir::NodeId id : group.stored)
    memory[id] = ToArray(&sorted[graph[id].attrs[0] * x.bytes()], graph[id]);
}

// Returns whether there was an index error.
bool RunScatter(const codegen::Scatter& scatter, const Case& test,
                std::vector<Array>& memory) {
  Kernel kernel = scatter.kernel;
  for (codegen::Store& store : kernel.stores) {
    store.memory.buffer = static_cast<codegen::BufferId>(memory.size());
    memory.emplace_back(kernel.row_count());
  }
  const bool index_error = KernelRun(kernel, test, memory).Run();
  const DType dtype = scatter.dtype();
  const DType wide = ir::ComputeType(dtype);
  Array& target = memory[scatter.target.buffer];
  std::vector<bool> written(target.size());
  for (int64_t i = 0; i < kernel.row_count(); ++i) {
    const int64_t slot = Load(memory.back(), i / scatter.width).as_int();
    if (slot < 0) continue;
    const int64_t at = slot * scatter.width + i % scatter.width;
    const Literal old = Load(target, at);
    const Literal value = Load(memory.end()[-2], i);
    Require(!scatter.distinct || !written[at], "distinct entries meet");
    written[at] = true;
    target[at] = scatter.combiner ? ir::reference::ApplyScalar(
                                        ir::CombinerOp(*scatter.combiner), wide,
                                        wide, {old, value})
                                  : value;
  }
  for (int64_t at = 0; wide != dtype && at < std::ssize(target); ++at) {
    target[at] =
        ir::reference::ApplyScalar(Op::kCast, wide, dtype, {Load(target, at)});
  }
  return index_error;
}

// Removes and returns a group that reads nothing that the others write, and
// takes over nothing that they read.
codegen::Group TakeReady(std::vector<codegen::Group>& groups) {
  const auto pending = [&](ir::NodeId id) {
    return std::ranges::any_of(groups, [id](const codegen::Group& group) {
      return std::ranges::count(group.stored, id) > 0;
    });
  };
  const auto ready = std::ranges::find_if(groups, [&](const auto& group) {
    const auto still_read = [&](codegen::Takeover takeover) {
      return std::ranges::any_of(groups, [&](const codegen::Group& other) {
        return &other != &group &&
               std::ranges::count(other.reads, takeover.base) > 0;
      });
    };
    return std::ranges::none_of(group.reads, pending) &&
           std::ranges::none_of(group.takeovers, still_read);
  });
  Require(ready != groups.end(), "kernels wait for each other");
  codegen::Group group = std::move(*ready);
  groups.erase(ready);
  return group;
}

}  // namespace

Results Interpret(const Case& test, const Inputs& inputs,
                  const codegen::Target& target, uint64_t seed) {
  codegen::Fusion fusion = codegen::Fuse(
      codegen::Optimize(test.graph, target, {.library_extras = false}), target,
      /*merge=*/true);
  const ir::Graph& graph = fusion.graph;
  std::vector<Array> memory;
  for (const ir::Node& node : graph.nodes) {
    memory.push_back(node.op == Op::kInput
                         ? ToArray(inputs.pointers()[node.attrs[0]], node)
                         : Array(node.size()));
  }
  Results results;
  Random random(seed);
  while (!fusion.groups.empty()) {
    const codegen::Group group = TakeReady(fusion.groups);
    for (const auto [base, result] : group.takeovers) {
      memory[result] = std::exchange(memory[base], {});
    }
    if (group.kernel) {
      results.index_error |=
          KernelRun(Rewrite(*group.kernel, random), test, memory).Run();
    } else if (group.scatter) {
      results.index_error |= RunScatter(*group.scatter, test, memory);
    } else if (ir::IsLibraryCall(graph[group.stored[0]].op)) {
      RunLibraryCall(graph, group.stored[0], memory);
    } else {
      RunSort(graph, group, memory);
    }
  }
  for (ir::NodeId id : graph.outputs) {
    results.outputs.push_back(ToBytes(memory[id], graph[id]));
  }
  return results;
}

}  // namespace tarry::differential
