#ifndef TARRY_IR_GRAPH_H_
#define TARRY_IR_GRAPH_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "ir/op.h"
#include "ir/shape.h"
#include "tarry/math_mode.h"

namespace tarry::ir {

using NodeId = int32_t;
using Attrs = absl::InlinedVector<int64_t, 4>;

// What a node computes, apart from its operands. Elementwise primitives are in
// ir/primitives.def. The others, with their `attrs`:
//
// kInput    {position in Graph::inputs}. A row-major buffer.
// kScalar   {position in Graph::scalars}. Rank 0; its value is an argument.
// kConstant {Literal::bits}. Any shape; its value is compiled in.
// kIota     i64 of any shape: each element's row-major position.
// kReshape  The same elements in row-major order.
// kView     See ViewMap. Permutes, slices, flips, broadcasts and windows.
// kPad      (x, rank-0 fill), {elements before x on each axis}.
// kConcat   {axis}.
// kGather   (x, i0 .. ik-1): x[i0, .., ik-1] in NumPy. The indices are i64 and
//           broadcast together to S, giving S + x.shape[k:]. Negative ones
//           count from the end. One out of range reads zero and raises the
//           index error of the outputs that depend on it. An indexed axis is
//           never empty. The compiler adds {flag}; see index_flag(). With
//           {flag, Fault}, it raises that in place of the index error.
// kReduce   {Combiner, bit mask of axes}. Reduced axes stay, with size 1. The
//           dtype is the operand's, or i64 for an index, which is the row-major
//           position among the reduced axes. f16 and bf16 accumulate in f32.
//           Only kSum and kProd may reduce an empty axis; they do not take
//           bool.
// kScan     {Combiner, axis}. Inclusive; kSum, kProd, kMax or kMin; types as
//           for kReduce.
// kMatmul   [batch..., m, k] and [batch..., k, n], with equal batch shapes and
//           one float dtype, or i32. The compiler may have halves give f32. See
//           ir/library.h for its epilogue, and for kGroupedMatmul and
//           kConvolution; and ir/attention.h for kAttention and its gradient.
// kCustom   (handle, operands...). See ir/user_code.h, also for kSource.
// kUpdate   (x, values), with a ViewMap for a view of x that has the shape of
//           `values` and shows no element twice: x with that view replaced.
// kScatter  (x, values, i0 .. ik-1), {Combiner or kReplace}: x, with `values`
//           combined into x[i0, .., ik-1]. The indices are as for kGather, and
//           `values` has the shape of that gather. A write out of range is
//           dropped and raises the index error. The combiner is kSum, kProd,
//           kMax or kMin, and takes in every duplicate, in row-major order
//           under Math::strict; with kReplace the last duplicate wins.
// kSort     {axis, 1 if descending, k}. Has two results: the first k values in
//           sorted order, and their i64 positions along the axis. Stable. NaN
//           is greatest; -0.0 equals 0.0.
// kSelect   {k, the last axis}. The k greatest of each row of u64, descending.
//           Only the compiler adds it.
// kSparse   See ir/sparse.h.
// kSolver   See ir/solver.h, also for kSmallSolver; and ir/fourier.h for
//           kFourier.
// kLoop     See ir/region.h; and ir/collective.h for kCollective.
// kTiles    {the address of a codegen::TileKernel}. Products and what is fused
//           with them. Only the compiler adds it.
// kResult   {which}. One result of a node that has several, and no axes of its
//           own. See ir/results.h.
// kComplex  (real, imaginary), both of the node's shape and its PartType.
// kPart     {0 for the real part of the operand, 1 for the imaginary}.
//
// A complex dtype is allowed on kInput and kComplex, and on the nodes that
// treat the two parts alike: kReshape, kView, kPad, kConcat, kGather, kUpdate,
// kWhere, kAdd, kSubtract, kNegative, a kScatter that replaces or sums, and a
// kReduce or kScan that sums; and on kCustom, kSolver and kFourier.
// ExpandComplex removes them all before anything else runs.
struct Operation {
  Op op = Op::kInput;
  DType dtype = f32;
  Math math = Math::standard;
  Shape shape = {};
  Attrs attrs = {};

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return ElementCount(shape); }
  int64_t bytes() const { return size() * itemsize(dtype); }

  // For kReduce and kScan.
  Combiner combiner() const { return static_cast<Combiner>(attrs[0]); }
  // Whether a kReduce, a kScan or a kSelect runs along `axis`.
  bool combines(int axis) const {
    return op == Op::kReduce ? (attrs[1] >> axis & 1) != 0 : attrs[1] == axis;
  }

  // Whether it may check indices or lose a peer, and so raise one of a plan's
  // flags.
  bool may_index() const {
    return op == Op::kGather || op == Op::kScatter || op == Op::kLoop ||
           op == Op::kTiles || op == Op::kCollective;
  }
  size_t flag_position() const {
    return op == Op::kLoop ? 2 : int{op != Op::kGather};
  }
  int32_t index_flag() const {
    const size_t at = flag_position();
    return attrs.size() > at ? static_cast<int32_t>(attrs[at]) : 0;
  }
  void set_index_flag(int32_t flag) {
    if (attrs.size() == flag_position()) attrs.emplace_back();
    attrs[flag_position()] = flag;
  }
  Fault fault() const {
    return op == Op::kGather && attrs.size() > 1 ? static_cast<Fault>(attrs[1])
                                                 : Fault::kIndex;
  }
  // Whether it only rearranges one operand, and so costs no instruction.
  bool is_view() const { return op == Op::kView || op == Op::kReshape; }
  // Whether each element comes from one element of each operand.
  bool is_pointwise() const { return is_view() || Info(op).elementwise; }

  bool operator==(const Operation&) const = default;
};

// The attribute of a kScatter that overwrites.
inline constexpr int64_t kReplace = -1;

// The attributes of a kView. The operand's index on axis `a` is `starts[a]`
// plus step * i for each result axis, with index i, whose source is `a`. Every
// index so reached is in range.
struct ViewMap {
  struct Axis {
    int64_t source = 0;
    int64_t step = 0;  // 0 for a new or broadcast axis, whose source is unused.
  };

  absl::InlinedVector<Axis, 4> axes;  // One for each axis of the result.
  Shape starts;                       // One for each axis of the operand.

  static ViewMap Of(const Operation& view) {
    return Of(view.attrs, view.rank());
  }
  static ViewMap Of(const Attrs& attrs, int view_rank);
  Attrs ToAttrs() const;
};

struct Node : Operation {
  absl::InlinedVector<NodeId, 3> operands = {};

  bool operator==(const Node&) const = default;

  template <typename H>
  friend H AbslHashValue(H h, const Node& n) {
    return H::combine(std::move(h), n.op, n.dtype, n.math, n.shape, n.attrs,
                      n.operands);
  }
};

// Tarry's own buffers are aligned to at least this, and no kernel needs more.
inline constexpr int kVectorBytes = 16;

struct InputInfo {
  NodeId node = 0;
  // A power of two, at most kVectorBytes, that divides the address.
  int alignment = kVectorBytes;
  // Nothing else can see the buffer, so a result may be written over it.
  bool donatable = false;
  // If not -1, the position of the one output that should get the buffer.
  int32_t successor = -1;
};

// One evaluation, free of values: operands come before their users.
struct Graph {
  std::vector<Node> nodes;
  std::vector<InputInfo> inputs;
  std::vector<NodeId> scalars;
  std::vector<NodeId> outputs;
  // Empty, or for each scalar its KnownScalarOf. Passes do not carry it over.
  std::vector<std::optional<double>> known_scalars;

  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }

  // Appends a node. A kInput or kScalar is given the next position as its
  // attribute, and is entered in `inputs` or `scalars`.
  NodeId Add(Operation operation, absl::Span<const NodeId> operands = {});
  // Appends a node as it is.
  NodeId Append(Node node) {
    nodes.push_back(std::move(node));
    return size() - 1;
  }
};

// Builds a graph in which each node is replaced by what `replace` returns. That
// gets the new graph, the old id, and the node with its operands replaced. It
// must append each input and scalar.
Graph Rewrite(const Graph& graph,
              absl::FunctionRef<NodeId(Graph&, NodeId, Node)> replace);

}  // namespace tarry::ir

#endif  // TARRY_IR_GRAPH_H_
