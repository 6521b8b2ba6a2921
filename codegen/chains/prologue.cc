#include "codegen/chains/prologue.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "codegen/chains/draft.h"
#include "codegen/cuda/tiles/tiling.h"
#include "codegen/kernel/cost.h"
#include "ir/print.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::NodeId;
using Computed = TileKernel::Computed;

constexpr int kMostInlinedNodes = 40;
// With more columns, the product repays writing its factor out.
constexpr int64_t kMostColumns = 256;
constexpr double kPackedShare = 0.7;
constexpr int64_t kMostSplits = 32;
// For each term of a sum of halves in an ordinary kernel, whose conversions are
// slow.
constexpr double kSumInstructions = 10;

// Whether two values are computed alike, from different elements.
bool AreAlike(const Kernel& body, ValueId a, ValueId b, int depth = 12) {
  const Value& x = body[a];
  const Value& y = body[b];
  if (a == b || depth == 0) return true;
  if (x.kind != y.kind || x.op != y.op || x.dtype != y.dtype ||
      x.operands.size() != y.operands.size())
    return false;
  for (size_t i = 0; i < x.operands.size(); ++i) {
    const bool is_count = i == 1 &&
                          (x.Is(Op::kShiftLeft) || x.Is(Op::kShiftRight)) &&
                          itemsize(x.dtype) == 1;
    if (is_count ? x.operands[i] != y.operands[i]
                 : !AreAlike(body, x.operands[i], y.operands[i], depth - 1))
      return false;
  }
  return true;
}

// The kernel for one way to split the depth, which becomes a last batch axis.
class SplitKernel {
 public:
  // Both are [batch..., side, depth], with a depth of whole pieces.
  // If `turned`, the result is [batch..., columns, rows].
  SplitKernel(Editor& editor, const Expression& computed,
              const Expression& other, int64_t splits, bool turned, DType dtype)
      : computed_(computed),
        other_(other),
        splits_(splits),
        turned_(turned),
        dtype_(dtype),
        draft_(editor, Shape()) {}

  std::optional<double> Plan(const Target& target) {
    TileKernel& kernel = draft_.kernel;
    draft_.Inline(computed_, kMostInlinedNodes);
    if (!draft_.Lower([&](Kernel& body, ElementLowering element) {
          Write(body, element);
        }))
      return std::nullopt;
    kernel.products[0].right = draft_.AddFactor(Permuted(), false);
    const std::optional<Tiling> tiling =
        cuda::ChooseTiling(kernel, false, target);
    if (!tiling) return std::nullopt;
    kernel.tiling = *tiling;
    const double sums = 4.0 * static_cast<double>(ir::ElementCount(Shape()));
    return tiling->seconds + target.launch_seconds / 2 +
           2 * draft_.copied_bytes / target.bytes_per_second +
           (splits_ > 1 ? target.launch_seconds + sums / target.bytes_per_second
                        : 0);
  }

  // For one element of the factor.
  double Instructions() const {
    double total = 0;
    for (const Value& value : draft_.kernel.body.values())
      total += InstructionCost(value);
    return total / Computed::kValues;
  }

  // What the factor is computed from.
  double SourceBytes() const {
    std::map<BufferId, int64_t> bytes;
    for (const Value& value : draft_.kernel.body.values()) {
      if (value.kind == Value::kLoad)
        bytes[value.memory.buffer] =
            std::min(value.memory.size, ir::ElementCount(computed_.shape())) *
            itemsize(value.dtype);
    }
    double total = 0;
    for (const auto& [buffer, own] : bytes) total += static_cast<double>(own);
    return total;
  }

  Expression Commit(std::deque<TileKernel>& kernels) {
    TileKernel& kernel = draft_.kernel;
    for (const Value& value : kernel.body.values()) {
      if (value.kind == Value::kApply &&
          std::ranges::count(kernel.operations, ir::Info(value.op).name) == 0)
        kernel.operations.push_back(ir::Info(value.op).name);
    }
    kernel.operations.push_back(ir::Info(Op::kMatmul).name);
    draft_.Commit(kernels);
    ir::Shape shape = Shape();
    if (turned_) std::swap(shape.end()[-1], shape.end()[-2]);
    const Expression parts =
        draft_.Result(0, kernel.uses[0].dtype, {kernel.columns}).Reshape(shape);
    shape.erase(shape.end() - 3);
    return parts.Reduce(Combiner::kSum, -3).Reshape(shape).Cast(dtype_);
  }

 private:
  int64_t pieces() const {
    return computed_.shape(-1) / Computed::kDepth / splits_;
  }

  ir::Shape Shape() const {
    ir::Shape shape = computed_.shape();
    shape.back() = other_.shape(-2);
    shape.insert(shape.end() - 2, splits_);
    return shape;
  }

  void Write(Kernel& body, ElementLowering element) {
    TileKernel& kernel = draft_.kernel;
    ir::IndexPool& pool = body.indices;
    Computed computed = {.piece = pool.NewVar(pieces()),
                         .quarter = pool.NewVar(4)};
    const Index split = splits_ > 1 ? pool.Var(kernel.batch.back()) : Index{};
    for (int i = 0; i < Computed::kValues; ++i) {
      const Index depth =
          pool.Flatten({split, pool.Var(computed.piece),
                        pool.Var(computed.quarter), pool.Constant(i)},
                       {splits_, pieces(), 4, Computed::kValues});
      computed.values.push_back(element(
          computed_.id(), draft_.Position(pool, computed_.shape(),
                                          pool.Var(kernel.row), depth)));
    }
    for (const int distance : {8, 4, 2, 1}) {
      if (AreAlike(body, computed.values[0], computed.values[distance]))
        computed.distance = distance;
    }
    kernel.computed = std::move(computed);
    const ValueId sums = body.Add(
        {.kind = Value::kCarried,
         .index = pool.Add(pool.Var(kernel.row), pool.Var(kernel.column))});
    kernel.products = {{.sums = sums}};
    const ValueId stored = body.Cast(sums, splits_ == 1 ? dtype_ : f32);
    kernel.uses = {{.value = {stored, stored},
                    .dtype = body[stored].dtype,
                    .transposes = turned_}};
  }

  // [batch..., splits, columns, depth], in the order in which the threads hold
  // the depth.
  Expression Permuted() const {
    const int64_t distance =
        draft_.kernel.computed.value_or(Computed()).distance;
    ir::Shape shape = other_.shape();
    shape.pop_back();
    const auto first = static_cast<int64_t>(shape.size()) - 1;
    ir::Shape order(first);
    std::iota(order.begin(), order.end(), 0);
    // After the columns: the split, piece, quarter, and a value's three digits.
    shape.insert(shape.end(),
                 {splits_, pieces(), 4, Computed::kValues / (2 * distance), 2,
                  distance});
    for (const int axis : {1, 0, 2, 4, 6, 3, 5}) order.push_back(first + axis);
    ir::Shape matrices(shape.begin(), shape.begin() + first);
    matrices.insert(matrices.end(),
                    {splits_, other_.shape(-2), pieces() * Computed::kDepth});
    return other_.Reshape(shape).Permute(order).Reshape(matrices);
  }

  Expression computed_;
  Expression other_;
  int64_t splits_;
  bool turned_;
  DType dtype_;
  Draft draft_;
};

}  // namespace

bool FusePrologue(Editor& editor, NodeId product, bool only_packed,
                  const Target& target,
                  absl::FunctionRef<bool(double, double)> pays,
                  std::deque<TileKernel>& kernels) {
  const ir::Node& node = editor.original()[product];
  const Expression a = editor.At(node.operands[0]);
  const Expression b = editor.At(node.operands[1]).Swap(-1, -2);
  const bool turned = b.shape(-2) > a.shape(-2);
  const Expression& computed = turned ? b : a;
  const Expression& other = turned ? a : b;
  const NodeId source = editor.BehindViews(computed.id());
  const ir::Node& factor = editor.original()[source];
  const int64_t elements = ir::ElementCount(computed.shape());
  if (!ir::IsHalf(a.dtype()) || other.shape(-2) > kMostColumns ||
      editor.is_taken(source) ||
      !(ir::Info(factor.op).elementwise || factor.op == Op::kGather) ||
      factor.size() < elements ||
      (!only_packed &&
       (editor.users(source).size() > 1 || editor.is_output(source)))) {
    return false;
  }
  const auto whole = [](const Expression& x) {
    ir::Shape shape = x.shape();
    shape.back() = ir::RoundUp(shape.back(), Computed::kDepth);
    return x.Pad(shape);
  };
  const Expression left = whole(computed);
  const Expression right = whole(other);
  const int64_t pieces = left.shape(-1) / Computed::kDepth;
  const double bytes = 2.0 * static_cast<double>(elements);
  std::optional<SplitKernel> best;
  double least = 0;
  for (int64_t splits = 1; splits <= std::min(pieces, kMostSplits); ++splits) {
    if (pieces % splits != 0) continue;
    SplitKernel candidate(editor, left, right, splits, turned, node.dtype);
    const std::optional<double> seconds = candidate.Plan(target);
    if (!seconds ||
        (only_packed && candidate.SourceBytes() > kPackedShare * bytes))
      break;
    if (best && least <= *seconds) continue;
    least = *seconds;
    best.emplace(std::move(candidate));
  }
  if (!best) return false;
  const auto size = [](int64_t n) { return static_cast<double>(n); };
  // A product with a vector becomes a sum, which does not store the factor
  // either.
  const bool is_sum = other.shape(-2) == 1;
  const Work making = {
      .bytes_read = static_cast<int64_t>(best->SourceBytes()),
      .bytes_written = is_sum ? 0 : 2 * elements,
      .instructions = (best->Instructions() + (is_sum ? kSumInstructions : 1)) *
                      size(elements)};
  const double unfused =
      Seconds(making, target) +
      (is_sum
           ? 0
           : UnfusedSeconds(size(node.size() / (a.shape(-2) * b.shape(-2))),
                            size(a.shape(-2)), size(b.shape(-2)),
                            size(a.shape(-1)), a.dtype(), node.dtype, target));
  if (!pays(least, unfused)) return false;
  editor.Replace(product, best->Commit(kernels));
  return true;
}

}  // namespace tarry::codegen
