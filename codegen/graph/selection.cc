#include "codegen/graph/selection.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "ir/expression.h"
#include "ir/results.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::NodeId;
using ir::Op;
using ir::Shape;

// Twice this many keys fit a block's shared memory.
constexpr int64_t kMostKept = 2048;
// Shorter rows, or a larger share of one, are sorted as quickly.
constexpr int64_t kLeastLength = 256;
constexpr int64_t kLeastShrinking = 4;
constexpr int64_t kMostLength = int64_t{1} << 31;
// Each part of a split row must be this long, and this many times what is kept.
constexpr int64_t kLeastPart = 16384;
constexpr int64_t kLeastPartShrinking = 64;

struct Sorted {
  Expression values;
  Expression positions;
};

Sorted Sort(const Expression& x, int axis, bool descending) {
  const std::vector<NodeId> results =
      ir::AddWithResults(x.graph(), {{Op::kSort,
                                      x.dtype(),
                                      Math::standard,
                                      {},
                                      {axis, int{descending}, x.shape(axis)}},
                                     {x.id()}});
  return {{x.graph(), results[0]}, {x.graph(), results[1]}};
}

// Of `keys` [rows, length]. A few long rows are split, to occupy the device.
Expression Greatest(Expression keys, int64_t k, const Target& target) {
  const int64_t rows = keys.shape(0);
  const int64_t length = keys.shape(1);
  const int64_t parts = std::min(
      static_cast<int64_t>(
          std::bit_ceil<uint64_t>(ir::CeilDiv(target.processors, rows))),
      static_cast<int64_t>(std::bit_floor<uint64_t>(
          length / std::max(kLeastPart, kLeastPartShrinking * k))));
  if (parts > 1) {
    const int64_t part = ir::CeilDiv(length, parts);
    keys = keys.Pad({rows, parts * part}).Reshape({rows, parts, part});
    keys = keys.Make(Op::kSelect, u64, {rows, parts, k}, {k, 2}, {keys})
               .Reshape({rows, parts * k});
  }
  return keys.Make(Op::kSelect, u64, {rows, k}, {k, 1}, {keys});
}

// Maps elements to unsigned integers of 32 or 64 bits, of which the greatest
// come first in a sort. Both zeros have one, and so have all NaNs.
class Ranks {
 public:
  Ranks(DType dtype, bool descending)
      : dtype_(dtype),
        wide_(itemsize(dtype) >= 4 ? dtype
              : ir::IsFloat(dtype) ? f32
                                   : i32),
        bits_(itemsize(dtype) == 8 ? u64 : u32),
        top_(bits_ == u64 ? INT64_MIN : int64_t{1} << 31),
        flip_((descending ? 0 : -1) ^ (ir::IsSigned(wide_) ? top_ : 0)) {}

  Expression BitsOf(const Expression& x) const {
    return x.Cast(wide_).Bitcast(bits_);
  }

  Expression Of(const Expression& x) const {
    Expression rank = BitsOf(x);
    if (ir::IsFloat(dtype_)) {
      const Expression top = rank.Integer(top_);
      // NOLINTNEXTLINE(misc-redundant-expression): it is false for NaN.
      const Expression is_number = x == x;
      rank = Where(is_number,
                   Where(top < rank, rank.Integer(0) - rank, rank | top),
                   rank.Integer(-1));
    }
    return rank ^ rank.Integer(flip_);
  }

  // `sign` is the top bit of a float's own.
  Expression ElementOf(Expression rank, const Expression& sign) const {
    rank = rank ^ rank.Integer(flip_);
    if (ir::IsFloat(dtype_)) {
      const Expression top = rank.Integer(top_);
      rank = Where(rank < top, top - rank, rank - top) | sign;
    }
    return rank.Bitcast(wide_).Cast(dtype_);
  }

 private:
  DType dtype_;
  DType wide_;
  DType bits_;
  int64_t top_;
  int64_t flip_;
};

// A key is the rank, the inverted position, and the sign that a zero's rank
// loses.
Sorted SelectNarrow(const Expression& x, int64_t k, bool descending,
                    const Target& target) {
  const Ranks ranks(x.dtype(), descending);
  const Expression position = x.Iota({x.shape(1)}).Cast(u32);
  const auto number = [&](int64_t n) { return position.Integer(n); };
  const Expression low =
      (number(-2) - position - position) | (ranks.BitsOf(x) >> number(31));
  const Expression half = low.Cast(u64).Integer(32);
  const Expression keys =
      Greatest((ranks.Of(x).Cast(u64) << half) | low.Cast(u64), k, target);
  const Expression found = keys.Cast(u32);
  return {ranks.ElementOf((keys >> half).Cast(u32), found << number(31)),
          ((number(-1) - found) >> number(1)).Cast(i64)};
}

// A rank fills a key, so one pass finds the last that is kept, and a second
// where those up to it are.
Sorted SelectWide(const Expression& x, int64_t k, bool descending,
                  const Target& target) {
  const Expression ranks = Ranks(x.dtype(), descending).Of(x);
  const Expression last = Greatest(ranks, k, target).Slice(1, k - 1, 1);
  const Expression most = ranks.Integer(UINT32_MAX);
  const Expression standing =
      (last < ranks).Cast(u64) + (last <= ranks).Cast(u64);
  const Expression keys =
      (standing << ranks.Integer(32)) | (most - x.Iota({x.shape(1)}).Cast(u64));
  const Expression positions =
      (most - (Greatest(keys, k, target) & most)).Cast(i64);
  const Sorted sorted = Sort(x.Take(positions), 1, descending);
  return {sorted.values, positions.Take(sorted.positions)};
}

}  // namespace

ir::Graph ChooseSelections(const ir::Graph& graph, const Target& target,
                           bool may_select) {
  return ir::RewriteResults(
      graph,
      [&](ir::Graph& out, NodeId, const ir::Node& node) -> std::vector<NodeId> {
        if (node.op != Op::kSort) return {};
        const Expression x(out, node.operands[0]);
        const auto axis = static_cast<int>(node.attrs[0]);
        const bool descending = node.attrs[1] != 0;
        const int64_t k = node.attrs[2];
        const int64_t length = x.shape(axis);
        const int64_t size = ir::ElementCount(x.shape());
        if (k == length || k == 0 || size == 0) return {};
        if (!may_select || k > kMostKept ||
            length < std::max(kLeastLength, kLeastShrinking * k) ||
            length > kMostLength) {
          const Sorted all = Sort(x, axis, descending);
          return ir::IdsOf(
              {all.values.Slice(axis, 0, k), all.positions.Slice(axis, 0, k)});
        }
        const Expression lines = x.Swap(axis, -1);
        const Sorted kept =
            (itemsize(x.dtype()) == 8 ? SelectWide : SelectNarrow)(
                lines.Reshape({size / length, length}), k, descending, target);
        Shape shape = lines.shape();
        shape.back() = k;
        return ir::IdsOf({kept.values.Reshape(shape).Swap(axis, -1),
                          kept.positions.Reshape(shape).Swap(axis, -1)});
      });
}

}  // namespace tarry::codegen
