#include "codegen/chains/draft.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/fusion/roots.h"
#include "ir/movement.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::Node;
using ir::NodeId;
using Factor = TileKernel::Factor;

// The same values from before any casts that widened them.
Expression Unwidened(const Editor& editor, const Expression& x, bool to_fp8) {
  ir::Graph& graph = x.graph();
  Node node = graph[x.id()];
  if (editor.is_taken(x.id()) || (!node.is_view() && node.op != Op::kCast))
    return x;
  const Expression operand(graph, node.operands[0]);
  const DType from = operand.dtype();
  if (node.op == Op::kCast) {
    const bool widens = itemsize(from) < itemsize(node.dtype) &&
                        operand.shape() == node.shape &&
                        (ir::IsFloat(node.dtype)
                             ? ir::IsHalf(from) || (to_fp8 && ir::IsFp8(from))
                             : ir::IsInteger(from) && node.dtype != u16);
    return widens ? Unwidened(editor, operand, to_fp8) : x;
  }
  const Expression narrow = Unwidened(editor, operand, to_fp8);
  return narrow.dtype() == from ? x
                                : narrow.Make(node.op, narrow.dtype(),
                                              node.shape, node.attrs, {narrow});
}

}  // namespace

Draft::Draft(Editor& editor, ir::Shape shape)
    : editor_(editor), shape_(std::move(shape)) {
  kernel.rows = shape_.end()[-2];
  kernel.columns = shape_.back();
}

void Draft::Inline(const Expression& x, int most_nodes) {
  std::deque<NodeId> unread = {x.id()};
  for (; !unread.empty() && most_nodes > 0; unread.pop_front()) {
    const NodeId id = editor_.BehindViews(unread.front());
    const Node& node = editor_.graph()[id];
    const bool moves = node.op == Op::kPad || node.op == Op::kGather ||
                       (node.op == Op::kConcat && !HasPieces(node));
    if (editor_.is_taken(id) || !(moves || ir::Info(node.op).elementwise) ||
        !inlined_.insert(id).second)
      continue;
    --most_nodes;
    unread.insert(unread.end(),
                  node.operands.begin() + (node.op == Op::kGather ? 1 : 0),
                  node.operands.end());
  }
}

int Draft::AddOperand(NodeId id) {
  if (std::ranges::count(operands_, id) == 0) operands_.push_back(id);
  return static_cast<int>(std::ranges::find(operands_, id) - operands_.begin());
}

bool Draft::Lower(absl::FunctionRef<void(Kernel&, ElementLowering)> write) {
  const ir::Graph& graph = editor_.graph();
  editor_.At(0).Iota({});  // LowerElements needs a node with no axes.
  Kernel* body = nullptr;
  const auto load = [&](NodeId id, Index position) -> std::optional<ValueId> {
    const Node& node = graph[id];
    if (node.is_view() || inlined_.contains(id) ||
        (node.operands.empty() && node.op != Op::kInput))
      return std::nullopt;
    Memory memory = MemoryOf(graph, id);
    memory.buffer = AddOperand(id);
    return body->Add({.kind = Value::kLoad,
                      .dtype = node.dtype,
                      .index = position,
                      .memory = memory});
  };
  auto lowered =
      LowerElements(graph, load, [&](Kernel& own, ElementLowering element) {
        body = &own;
        for (size_t axis = 0; axis + 2 < shape_.size(); ++axis) {
          if (shape_[axis] > 1)
            kernel.batch.push_back(own.indices.NewVar(shape_[axis]));
          batch_.push_back(shape_[axis] > 1
                               ? own.indices.Var(kernel.batch.back())
                               : Index{});
        }
        kernel.row = own.indices.NewVar(std::max<int64_t>(kernel.rows, 2));
        kernel.column =
            own.indices.NewVar(std::max<int64_t>(kernel.columns, 2));
        write(own, element);
      });
  if (std::holds_alternative<Refusal>(lowered)) return false;
  kernel.body = std::get<Kernel>(std::move(lowered));
  return true;
}

Index Draft::Position(ir::IndexPool& pool, const ir::Shape& shape, Index a,
                      Index b) const {
  ir::Indices coordinates(batch_.begin(),
                          batch_.begin() + std::ssize(shape) - 2);
  coordinates.insert(coordinates.end(), {a, b});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) coordinates[axis] = {};
  }
  return pool.Flatten(coordinates, shape);
}

std::optional<Factor> Draft::InPlace(const Expression& x, bool on_rows,
                                     NodeId& stored) {
  const ir::Graph& graph = editor_.graph();
  ir::IndexPool& pool = kernel.body.indices;
  const VarId side = on_rows ? kernel.row : kernel.column;
  const VarId other = pool.NewVar(x.shape(-1));
  Index position = Position(pool, x.shape(), pool.Var(side), pool.Var(other));
  for (NodeId id = x.id(); id != stored && graph[id].is_view();
       id = graph[id].operands[0])
    position = OperandPosition(pool, graph[id], graph[graph[id].operands[0]],
                               position);
  if (stored < 0) stored = editor_.BehindViews(x.id());
  if ((pool.NonlinearVars(position) & (Bit(side) | Bit(other))) != 0)
    return std::nullopt;

  const int64_t side_stride = pool.Stride(position, side);
  const int64_t other_stride = pool.Stride(position, other);
  const bool deep = other_stride == 1 || x.shape(-1) == 1;
  const int64_t unit = ir::kVectorBytes / itemsize(x.dtype());
  const int64_t length = x.shape(deep ? -1 : -2);
  Factor factor = {.dtype = x.dtype(),
                   .on_rows = on_rows,
                   .other_is_contiguous = deep,
                   .other = x.shape(-1),
                   .offset = pool[position].constant,
                   .line_stride = x.shape(deep ? -2 : -1) == 1
                                      ? ir::RoundUp(length, unit)
                                  : deep ? side_stride
                                         : other_stride};
  const Index batch =
      pool.Offset(pool.Add(pool.Add(position, pool.Var(side), -side_stride),
                           pool.Var(other), -other_stride),
                  -factor.offset);
  for (const ir::Term term : pool[batch].terms)
    factor.matrix_stride = std::gcd(factor.matrix_stride, term.weight);
  if (factor.matrix_stride == 0) factor.matrix_stride = factor.line_stride;
  if ((!deep && (side_stride != 1 || !ir::IsHalf(x.dtype()))) ||
      factor.line_stride < length || pool.range(batch).min < 0 ||
      factor.offset < 0 ||
      std::gcd(factor.offset,
               std::gcd(factor.line_stride, factor.matrix_stride)) %
              unit !=
          0 ||
      MemoryOf(graph, editor_.BehindViews(stored)).alignment <
          ir::kVectorBytes) {
    return std::nullopt;
  }
  factor.matrix = pool.Quotient(batch, factor.matrix_stride);
  factor.matrices = pool.range(factor.matrix).max + 1;
  return factor.matrices <= INT32_MAX ? std::optional(factor) : std::nullopt;
}

int Draft::AddFactor(const Expression& x, bool on_rows) {
  NodeId stored = -1;
  std::optional<Factor> factor = InPlace(x, on_rows, stored);
  if (!factor) {
    const int64_t unit = ir::kVectorBytes / itemsize(x.dtype());
    ir::Shape padded = x.shape();
    // Without padding, the copy of a misaligned input might be simplified away.
    const bool misaligned =
        MemoryOf(editor_.graph(), stored).alignment < ir::kVectorBytes;
    padded.back() = ir::RoundUp(padded.back() + (misaligned ? 1 : 0), unit);
    const Expression copy = x.Pad(padded);
    stored = copy.id();
    copied_bytes += static_cast<double>(editor_.graph()[stored].bytes());
    factor = InPlace(copy.Slice(-1, 0, x.shape(-1)), on_rows, stored);
    if (!factor) throw Refused{"a factor has too many matrices"};
  }
  factor->operand = AddOperand(stored);
  std::vector<Factor>& factors = kernel.factors;
  if (std::ranges::count(factors, *factor) == 0) factors.push_back(*factor);
  return static_cast<int>(std::ranges::find(factors, *factor) -
                          factors.begin());
}

void Draft::Commit(std::deque<TileKernel>& kernels) {
  const TileKernel& kept = kernels.emplace_back(kernel);
  node_ = editor_.At(editor_.graph().Add(
      {.op = Op::kTiles, .attrs = {std::bit_cast<int64_t>(&kept)}}, operands_));
}

Expression Draft::Result(int result, DType dtype, const ir::Shape& tail) const {
  ir::Shape shape(shape_.begin(), shape_.end() - 1);
  shape.insert(shape.end(), tail.begin(), tail.end());
  return node_.Make(Op::kResult, dtype, shape, {result}, {node_});
}

std::optional<std::array<Expression, 2>> ForTensorCores(
    const Editor& editor, std::array<Expression, 2> factors, Math math,
    bool coarse_sums, const Target& target) {
  constexpr int kFirstWithFp8 = 89;
  if (factors[0].dtype() == f64) return std::nullopt;
  for (const bool to_fp8 : {true, false}) {
    const std::array narrow = {Unwidened(editor, factors[0], to_fp8),
                               Unwidened(editor, factors[1], to_fp8)};
    const DType a = narrow[0].dtype();
    const DType b = narrow[1].dtype();
    if ((ir::IsFp8(a) && ir::IsFp8(b) && coarse_sums &&
         target.arch >= kFirstWithFp8) ||
        (ir::IsHalf(a) && a == b) ||
        (ir::IsInteger(a) && itemsize(a) == 1 && itemsize(b) == 1)) {
      return narrow;
    }
  }
  const bool allows_tf32 = factors[0].dtype() == f32 && math == Math::fast;
  return allows_tf32 ? std::optional(factors) : std::nullopt;
}

double UnfusedSeconds(double batches, double m, double n, double k,
                      DType factors, DType result, const Target& target) {
  const double rate = ir::IsHalf(factors) ? target.half_flops
                      : factors == f32    ? target.half_flops / 2
                                          : target.instructions_per_second;
  const double arithmetic = 2 * batches * m * n * k / rate;
  const double memory =
      batches * ((m + n) * k * itemsize(factors) + m * n * itemsize(result)) /
      target.bytes_per_second;
  return target.launch_seconds + std::max(arithmetic, memory) +
         0.1 * std::min(arithmetic, memory);
}

}  // namespace tarry::codegen
