// A fused kernel before it has a schedule: a scalar body over a domain of
// rows x columns. Reductions run along the columns, once for each row. A kernel
// with no reduction or scan has no columns. At each point, further reductions
// may run along nested axes. Or else each row repeats the body along a serial
// axis, which carries values from one step to the next.

#ifndef TARRY_CODEGEN_KERNEL_KERNEL_H_
#define TARRY_CODEGEN_KERNEL_KERNEL_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "codegen/kernel/reducer.h"
#include "codegen/plan/plan.h"
#include "ir/index.h"
#include "ir/op.h"

namespace tarry::codegen {

using ir::Bit;
using ir::Combiner;
using ir::Index;
using ir::Op;
using ir::VarId;
using ir::VarSet;
using ValueId = int32_t;
using ValueIds = absl::InlinedVector<ValueId, 3>;

// An array in memory, as a kernel sees it.
struct Memory {
  BufferId buffer = 0;
  int alignment = ir::kVectorBytes;
  int64_t size = 0;  // In elements.

  bool operator==(const Memory&) const = default;
};

struct Value {
  enum Kind : uint8_t {
    kLoad,      // memory[index]. Always in range.
    kScalar,    // Graph::scalars[number].
    kConstant,  // The Literal with bits `number`.
    kIndex,     // `index`, as an i64.
    kInRange,   // Whether 0 <= index < number.
    // Operand 0, an i64, as an index into an axis of size `number`; -1 if it is
    // out of range, which also raises `fault` in the Argument::kIndexError of
    // `flag`.
    kCheckedIndex,
    // What the serial axis carries, by `number`. `index` has its variables.
    kCarried,
    // Another thread's operand 0. In a team, that has the variable `number`,
    // and `index` says which element. In a stencil, it is at
    // SerialAxis::offsets[number].
    kExchanged,
    kApply,  // `op` of the operands. For kSource, `number` is the attribute.
    // All the results of the ir::Solver whose word is `number`, for one matrix.
    // The operands are the elements of the node's. Only a kElement uses it.
    kSolved,
    kElement,  // Element `number` of operand 0.
    // `combiner` of operand 0 over the columns.
    //   kSum               Has two operands when it absorbs their product.
    //   kArgMax, kArgMin   Operand 1 is the element's position, a kIndex.
    //   kSquaredDeviation  The sum of (operand 0 - operand 1)^2.
    //   kShiftedExp        The sum of exp(operand 0 - operand 1).
    //   kGreatest          The `number` greatest, in order from the index of
    //                      the kernel's only store.
    // In kSquaredDeviation and kShiftedExp, operand 1 is the same along the row
    // and is needed only when the pass has ended. They come from
    // MergeDependentReductions alone.
    kReduce,
    // kSum, kProd, kMax or kMin of operand 0 over the rows, for each column.
    // Only a store uses it. A kSum may have two operands, as above.
    kColumnReduce,
    // The inclusive scan of operand 0 along the only column variable.
    kScan,
    // kSum, kProd, kMax or kMin of operand 0 over the nested variables, at each
    // point. A kSum may have two operands.
    kNestedReduce,
  };

  Kind kind = kConstant;
  // Reductions and scans, and their operands, are never narrow floats: casts to
  // and from f32 stand around them.
  DType dtype = f32;
  Op op = Op::kAdd;
  Combiner combiner = Combiner::kSum;
  Math math = Math::standard;
  ir::Fault fault = ir::Fault::kIndex;
  int32_t flag = 0;
  ValueIds operands = {};
  Index index{};
  int64_t number = 0;
  Memory memory = {};

  // Derived by Kernel::Add.
  // The variables that the value depends on. A kReduce has every row variable,
  // a kColumnReduce every column variable, and a kScan both.
  VarSet vars = 0;
  // How many passes over the row must end before the value is known. So the
  // operands of a kReduce of phase p + 1 are combined during pass p.
  int phase = 0;

  const Reducer& reducer() const { return ReducerOf(combiner); }
  bool Is(Op apply) const { return kind == kApply && op == apply; }
  bool operator==(const Value&) const = default;

  template <typename H>
  friend H AbslHashValue(H h, const Value& v) {
    return H::combine(std::move(h), v.kind, v.dtype, v.op, v.combiner,
                      v.operands, v.index, v.number, v.memory.buffer);
  }
};

// memory[index] = value. Its index has every row variable (once for each row),
// every variable (once for each element), or, for a kColumnReduce, every column
// variable. No two stores reach the same element.
struct Store {
  Memory memory;
  Index index{};
  ValueId value = 0;
};

// Stores whose index has the variable are made in each step, and others after
// the last. The kernel has no columns.
struct SerialAxis {
  enum Form : uint8_t {
    kThreads,  // Each row is an item that needs nothing of the others.
    kTeams,    // The same, but an item's arrays are spread over threads.
    kStencil,  // The rows are a periodic grid, whose points read their
               // neighbours.
  };

  struct Carry {
    ValueId current;  // A kCarried.
    ValueId initial;
    ValueId next;
    int array;  // Which of the loop's carries it is part of.
  };

  // The elements of a team's arrays of one size. A kReduce has such a variable
  // as its `number`, and so has a kNestedReduce, which runs along the `terms`
  // of each.
  struct Spread {
    VarId var;
    std::optional<VarId> terms = {};
  };

  Form form = kThreads;
  // It gives the position only to indices, so its extent does not bound the
  // count.
  VarId var = 0;
  int64_t items = 1;  // The row variable's extent is at least 2, unlike this.
  ValueId count = 0;
  ValueId position = 0;  // A kCarried, of i64.
  bool reverse = false;
  std::vector<Carry> carries = {};
  std::optional<ValueId> goes_on = {};  // A bool. Where false, the row is done.
  // Each step is the same function of the carries, so a row that one step
  // leaves as it was is done, and the body looks made for that.
  bool may_settle = false;
  std::vector<Spread> spreads = {};
  std::vector<ir::Shape> offsets = {};
};

// A store of every element in the last pass may later be given the buffer of a
// load that has the same index, when that is the buffer's only load.
class Kernel {
 public:
  // Appends a value, or returns an equal or simpler one.
  ValueId Add(Value value);
  ValueId Apply(Op op, DType dtype, ValueIds operands,
                Math math = Math::standard);
  ValueId Cast(ValueId value, DType dtype);
  ValueId Constant(ir::Literal literal, DType dtype);
  ValueId IndexValue(Index position);

  const Value& operator[](ValueId id) const { return values_[id]; }
  // Values come after all that they use. In a kernel that a schedule is given,
  // each leads to a store.
  const std::vector<Value>& values() const { return values_; }
  ValueId size() const { return static_cast<ValueId>(values_.size()); }
  // A value's operands, and the values that its index reads.
  ValueIds Uses(ValueId id) const;
  bool Has(Value::Kind kind) const;
  // The index of every load, kIndex, kInRange and store, and those nested in
  // their atoms, each once.
  std::vector<Index> AllIndices() const;

  VarSet row_set() const;
  VarSet column_set() const;
  VarSet nested_set() const;
  int64_t Extent(VarSet vars) const;  // The product of their extents.
  int64_t row_count() const { return Extent(row_set()); }
  int64_t column_count() const { return Extent(column_set()); }
  // How many passes over a row the kernel needs; 1 if it has no columns.
  int passes() const;
  bool Selects() const {
    return values_[stores[0].value].combiner == Combiner::kGreatest;
  }
  // Whether it has a scan, and also a reduction or a scan of a scan.
  bool MixesScans() const;

  ir::IndexPool indices;
  // Outermost first, ordered so that the last moves least through memory. Each
  // extent is at least 2. Either list may be empty.
  std::vector<VarId> rows;
  std::vector<VarId> columns;
  // Those of a kNestedReduce, which no store has.
  std::vector<VarId> nested;
  std::optional<SerialAxis> serial;
  std::vector<Store> stores;

 private:
  std::optional<ValueId> Fold(const Value& value);

  std::vector<Value> values_;
  absl::flat_hash_map<Value, ValueId> ids_;
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_KERNEL_KERNEL_H_
