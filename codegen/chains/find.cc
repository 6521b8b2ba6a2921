// Finds a chain in a graph, and writes its terms; declared in chain.h.

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "codegen/chains/chain.h"
#include "codegen/library/call.h"
#include "codegen/library/operands.h"
#include "ir/library.h"

namespace tarry::codegen {
namespace {

using ir::Combiner;
using ir::Expression;
using ir::Node;
using ir::NodeId;
using ir::Op;

// These bound a kernel's size, and keep planning linear.
constexpr size_t kMostNodes = 160;
constexpr size_t kMostTerms = 400;
constexpr size_t kMostSinks = 16;
constexpr int kMostDepth = 24;
// Rows that are a multiple of this fill their tiles with no batch axis folded
// in.
constexpr int64_t kWholeTiles = 128;

// Unwinds a search.
struct NoChain {};

void Require(bool condition) {
  if (!condition) throw NoChain();
}

// Where the digits from `low` on end, as far as they are in these labels.
int64_t EndOfRun(const Labels& labels, int64_t low) {
  for (const Label& label : labels) {
    for (const Digits digits : label) {
      if (digits.low <= low && low < digits.high)
        return EndOfRun(labels, digits.high);
    }
  }
  return low;
}

class Finder {
 public:
  Finder(Editor& editor, NodeId product)
      : editor_(editor),
        graph_(editor.original()),
        chain_{editor, Axes(graph_[product].shape)} {
    labels_[product] = chain_.axes.of_result();
    chain_.nodes = {product};
  }

  Chain Closed(bool joins) && {
    Flood([&](NodeId id) { return joins && IsOfProduct(id, kMostDepth); },
          [](NodeId) { return true; });
    for (const NodeId id : chain_.nodes) {
      Require(!editor_.is_output(id));
      for (const NodeId user : editor_.users(id)) {
        if (!labels_.contains(user)) AddSink(user, id);
      }
    }
    return std::move(*this).Finish();
  }

  Chain Storing(absl::Span<const NodeId> nodes) && {
    const auto is_listed = [&](NodeId id) {
      return std::ranges::count(nodes, id) > 0;
    };
    Flood(is_listed, is_listed);
    for (NodeId id : chain_.nodes) {
      if (!editor_.is_output(id) &&
          std::ranges::all_of(editor_.users(id), is_listed))
        continue;
      // A view or a widening of what is stored costs its readers nothing.
      while (graph_[id].is_view() ||
             (graph_[id].op == Op::kCast && graph_[id].dtype == f32 &&
              ir::IsNarrow(graph_[graph_[id].operands[0]].dtype))) {
        id = graph_[id].operands[0];
      }
      if (std::ranges::count(chain_.sinks, id, &Sink::node) > 0) continue;
      chain_.sinks.push_back(
          {.kind = Sink::kStore, .node = id, .labels = labels_.at(id)});
      consumed_[id] = id;
    }
    return std::move(*this).Finish();
  }

 private:
  bool IsOfProduct(NodeId id, int depth) {
    if (StartsChain(editor_, id)) return true;
    if (depth == 0 || editor_.is_taken(id)) return false;
    if (const auto known = of_product_.find(id); known != of_product_.end())
      return known->second;
    return of_product_[id] =
               std::ranges::any_of(graph_[id].operands, [&](NodeId operand) {
                 return PassesOn(graph_, id, operand) &&
                        IsOfProduct(operand, depth - 1);
               });
  }

  void Flood(absl::FunctionRef<bool(NodeId)> takes_operand,
             absl::FunctionRef<bool(NodeId)> takes_user) {
    const auto add = [&](NodeId id, std::optional<Labels> labels) {
      Require(labels && chain_.nodes.size() < kMostNodes &&
              !editor_.is_taken(id));
      labels_[id] = *std::move(labels);
      chain_.nodes.push_back(id);
    };
    for (size_t next = 0; next < chain_.nodes.size(); ++next) {
      const NodeId id = chain_.nodes[next];
      for (const NodeId operand : graph_[id].operands) {
        if (!labels_.contains(operand) && PassesOn(graph_, id, operand) &&
            takes_operand(operand))
          add(operand,
              chain_.axes.OfOperand(graph_[id], labels_[id], graph_[operand]));
      }
      for (const NodeId user : editor_.users(id)) {
        if (!labels_.contains(user) && PassesOn(graph_, user, id) &&
            takes_user(user))
          add(user, chain_.axes.OfUser(graph_[user], graph_[id], labels_[id]));
      }
    }
    std::ranges::sort(chain_.nodes);
    for (const NodeId id : chain_.nodes) {
      if (graph_[id].op != Op::kMatmul) continue;
      for (const NodeId operand : graph_[id].operands)
        Require(!labels_.contains(operand));
    }
  }

  // `along` are the labels of the axes that it consumes.
  void Orient(Sink& sink, const Labels& along) {
    const int64_t columns = chain_.axes.columns()[0].high;
    sink.kept = EndOfRun(along, 1) > 1 ? kRows : kColumns;
    if (sink.kept == kRows) return;
    const int64_t end = EndOfRun(along, columns);
    Require(end > columns);
    row_limit_ = std::min(row_limit_, end);
    wanted_row_end_ = std::max(wanted_row_end_, end);
  }

  // Whether a gather takes one element from each line along the last axis.
  bool Picks(const Node& gather) const {
    const Node& x = graph_[gather.operands[0]];
    if (std::ssize(gather.operands) != 1 + x.rank() ||
        gather.rank() != x.rank() || gather.shape.back() != 1 ||
        gather.size() * x.shape.back() != x.size()) {
      return false;
    }
    for (int axis = 0; axis + 1 < x.rank(); ++axis) {
      ir::Shape line(x.rank(), 1);
      line[axis] = x.shape[axis];
      const Node& index = graph_[gather.operands[1 + axis]];
      if (index.op != Op::kIota || index.shape != line) return false;
    }
    return true;
  }

  void AddSink(NodeId id, NodeId operand) {
    const Node& node = graph_[id];
    Require(!editor_.is_taken(id) && !consumed_.contains(id) &&
            chain_.sinks.size() < kMostSinks);
    consumed_[id] = operand;
    Sink sink = {.kind = Sink::kReduce, .node = id, .labels = labels_[operand]};
    Labels along;
    const auto consume = [&](int axis, Label instead) {
      along.push_back(std::exchange(sink.labels[axis], std::move(instead)));
    };
    const int last = graph_[operand].rank() - 1;
    if (node.op == Op::kReduce) {
      sink.combiner = node.combiner();
      for (int axis = 0; axis <= last; ++axis) {
        if (node.combines(axis)) consume(axis, {});
      }
    } else if (node.op == Op::kGather) {
      Require(node.operands[0] == operand && Picks(node));
      sink.combiner = Combiner::kMax;
      consume(last, {});
    } else if (node.op == Op::kSort) {
      const auto axis = static_cast<int>(node.attrs[0]);
      Require(node.attrs[2] < graph_[operand].shape[axis]);
      sink.kind = Sink::kSelect;
      sink.combiner = node.attrs[1] != 0 ? Combiner::kMax : Combiner::kMin;
      consume(axis, {kOtherAxis});
    } else {
      Require(node.op == Op::kMatmul && node.operands.size() == 2 &&
              !IsComplexProduct(node));
      sink.kind = Sink::kProduct;
      consume(node.operands[0] == operand ? last : last - 1, {kOtherAxis});
    }
    Orient(sink, along);
    if (sink.kind == Sink::kProduct && sink.kept == kRows)
      LimitRows(OtherFactor(sink));
    along_[id] = std::move(along);
    chain_.sinks.push_back(std::move(sink));
  }

  struct Factor {
    NodeId id;
    Labels labels;
  };

  Factor FactorOf(NodeId product, Labels labels, int operand) const {
    labels.end()[operand == 0 ? -1 : -2] = {kOtherAxis};
    return {graph_[product].operands[operand], std::move(labels)};
  }

  // That of a first product which runs along this side.
  Factor FactorAlong(NodeId product, const Labels& labels, Side side) const {
    const bool turned = labels.back() != chain_.axes.columns();
    Require(!turned || labels.end()[-2] == chain_.axes.columns());
    return FactorOf(product, labels, (side == kColumns) != turned ? 1 : 0);
  }

  Factor OtherFactor(const Sink& sink) const {
    const NodeId own = consumed_.at(sink.node);
    const int operand = graph_[sink.node].operands[0] == own ? 1 : 0;
    Labels labels = labels_.at(own);
    labels.end()[operand == 1 ? -2 : -1] = {kOtherAxis};
    std::swap(labels.end()[-1], labels.end()[-2]);
    return {graph_[sink.node].operands[operand], std::move(labels)};
  }

  // The same without the batch axes along which it is only repeated.
  Factor Unrepeated(Factor factor) {
    const std::optional<StridedArray> array = FoldViews(graph_, factor.id);
    Expression x = editor_.At(factor.id);
    for (int axis = 0; array && axis + 2 < x.rank(); ++axis) {
      if (array->strides[axis] != 0) continue;
      x = x.Slice(axis, 0, 1);
      factor.labels[axis].clear();
    }
    return {x.id(), std::move(factor.labels)};
  }

  // The rows must be axes along which a factor of the columns does not change.
  void LimitRows(const Factor& factor) {
    for (const Label& label : Unrepeated(factor).labels) {
      for (const Digits digits : label) {
        if (digits.high > chain_.axes.columns()[0].high)
          row_limit_ = std::min(row_limit_, digits.low);
      }
    }
  }

  Expression Placed(const Factor& given, Side side) {
    const Factor factor = Unrepeated(given);
    const Expression x =
        chain_.axes.Placed(editor_.At(factor.id), factor.labels);
    ir::Shape shape = x.shape();
    Require(shape.end()[AxisOf(Opposite(side)) - 1] == 1);
    shape.erase(shape.end() + AxisOf(Opposite(side)) - 1);
    const Expression matrices = x.Reshape(shape);
    shape.end()[-2] = chain_.size(side);
    return matrices.Broadcast(shape);
  }

  void FixRows() {
    row_limit_ = std::min(row_limit_, graph_[chain_.nodes[0]].size());
    for (const NodeId id : chain_.nodes) {
      if (graph_[id].op == Op::kMatmul)
        LimitRows(FactorAlong(id, labels_[id], kColumns));
    }
    const int64_t least = chain_.axes.least_row_end();
    Require(least <= row_limit_);
    const bool fills = least / chain_.axes.columns()[0].high % kWholeTiles == 0;
    chain_.axes.Fix(fills && wanted_row_end_ <= least ? least : row_limit_);
    chain_.shape = chain_.axes.shape();
  }

  Chain Finish() && {
    FixRows();
    std::ranges::sort(chain_.sinks, {}, &Sink::node);
    for (Sink& sink : chain_.sinks) {
      if (sink.kind == Sink::kStore) continue;
      sink.is_partial = !chain_.axes.Covers(sink.labels, sink.kept == kRows);
      const bool counts = sink.kind == Sink::kSelect ||
                          ir::GivesIndex(sink.combiner) ||
                          graph_[sink.node].op == Op::kGather;
      Label along;
      for (const Label& label : along_[sink.node])
        along.insert(along.end(), label.begin(), label.end());
      Require(!counts || along == (sink.kept == kRows ? chain_.axes.columns()
                                                      : chain_.axes.rows()));
      if (sink.kind == Sink::kProduct)
        sink.factor = Placed(OtherFactor(sink), Opposite(sink.kept));
    }
    for (Sink& sink : chain_.sinks) {
      const NodeId operand = consumed_[sink.node];
      sink.term = TermOf(operand, labels_[operand], kMostDepth);
      if (sink.kind != Sink::kStore && graph_[sink.node].op == Op::kGather)
        sink.term = Picked(sink);
    }
    return std::move(chain_);
  }

  // The one element, among others that lose to it.
  TermId Picked(Sink& sink) {
    const Node& gather = graph_[sink.node];
    const Expression index = editor_.At(gather.operands.back());
    const Side along = Opposite(sink.kept);
    const Expression all = index.Iota({chain_.size(along)});
    // That checks the index, and counts from the end.
    const Expression place =
        index.Make(Op::kGather, i64, index.shape(), {}, {all, index})
            .Reshape(Ranked(index.shape(), gather.rank()));
    ir::Shape line(chain_.shape.size(), 1);
    line.end()[AxisOf(along)] = chain_.size(along);
    const TermId chosen = chain_.Leaf(chain_.axes.Placed(
        place.Cast(i32).Broadcast(gather.shape), sink.labels));
    const TermId here = chain_.Apply(
        Op::kEqual, {chain_.Leaf(all.Cast(i32).Reshape(line)), chosen});
    sink.picks = {sink.term, chosen};
    return chain_.Apply(
        Op::kWhere, {here, sink.term,
                     chain_.Constant(-std::numeric_limits<double>::infinity(),
                                     gather.dtype)});
  }

  static ir::Shape Ranked(ir::Shape shape, int rank) {
    shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
  }

  // Whether it follows element by element from a sink.
  bool IsOfSink(NodeId id, int depth) {
    if (consumed_.contains(id)) return !labels_.contains(id);
    const Node& node = graph_[id];
    if (depth == 0 || id < chain_.nodes[0] || !node.is_pointwise())
      return false;
    if (const auto known = of_sink_.find(id); known != of_sink_.end())
      return known->second;
    return of_sink_[id] = std::ranges::any_of(
               node.operands,
               [&](NodeId operand) { return IsOfSink(operand, depth - 1); });
  }

  // Whether it is computed from smaller arrays alone, like a mask.
  bool IsGenerated(NodeId id, int depth) {
    const Node& node = graph_[id];
    if (depth == 0 || editor_.is_taken(id) || !node.is_pointwise())
      return node.op == Op::kIota || node.op == Op::kConstant;
    if (const auto known = generated_.find(id); known != generated_.end())
      return known->second;
    return generated_[id] =
               std::ranges::all_of(node.operands, [&](NodeId operand) {
                 return graph_[operand].size() < node.size() ||
                        IsGenerated(operand, depth - 1);
               });
  }

  bool LooksInside(NodeId id, const Labels& labels, int depth) {
    const Node& node = graph_[id];
    if (labels_.contains(id)) return true;
    if (depth <= 0 || editor_.is_taken(id)) return false;
    if (node.is_view()) return true;
    if (!ir::Info(node.op).elementwise) return false;
    const int64_t columns = chain_.axes.columns()[0].high;
    const bool wide = EndOfRun(labels, 1) > 1 && chain_.size(kRows) > 1 &&
                      EndOfRun(labels, columns) > columns;
    const bool only_here =
        editor_.users(id).size() == 1 && !editor_.is_output(id);
    const bool widens =
        node.op == Op::kCast && graph_[node.operands[0]].bytes() < node.bytes();
    return IsOfSink(id, kMostDepth) ||
           (wide && (only_here || widens || IsGenerated(id, kMostDepth)));
  }

  TermId TermOf(NodeId id, const Labels& labels, int depth) {
    Require(chain_.terms.size() < kMostTerms);
    const auto key = std::pair(id, labels);
    if (const auto known = terms_.find(key); known != terms_.end())
      return known->second;
    const TermId term = NewTerm(id, labels, depth);
    return terms_[key] = term;
  }

  TermId NewTerm(NodeId id, const Labels& labels, int depth) {
    const Node& node = graph_[id];
    const bool is_member = labels_.contains(id);
    if (is_member && node.op == Op::kMatmul) return ProductTerm(id, labels);
    if (LooksInside(id, labels, depth)) {
      std::vector<TermId> operands;
      for (const NodeId operand : node.operands) {
        const std::optional<Labels> own =
            chain_.axes.OfOperand(node, labels, graph_[operand]);
        Require(own || !is_member);
        if (own)
          operands.push_back(
              TermOf(operand, *own, is_member ? kMostDepth : depth - 1));
      }
      if (!operands.empty())
        return node.is_view() ? operands[0]
                              : chain_.Add({Term::kApply, node, operands});
    }
    const Expression placed = chain_.axes.Placed(editor_.At(id), labels);
    const auto sink = std::ranges::find(chain_.sinks, id, &Sink::node);
    if (sink == chain_.sinks.end() || sink->kind != Sink::kReduce ||
        sink->is_partial || ir::GivesIndex(sink->combiner) ||
        sink->labels != labels) {
      return chain_.Leaf(placed);
    }
    return chain_.Add({.kind = Term::kSink,
                       .operation = {.dtype = node.dtype},
                       .arrays = {placed},
                       .index = static_cast<int>(sink - chain_.sinks.begin())});
  }

  TermId ProductTerm(NodeId id, const Labels& labels) {
    const Node& node = graph_[id];
    const ir::Epilogue epilogue = ir::Epilogue::Of(node);
    const bool plain = epilogue == ir::Epilogue();
    TermId term = chain_.Add(
        {.kind = Term::kProduct,
         .operation = {Op::kMatmul, plain ? node.dtype : f32, node.math},
         .arrays = {Placed(FactorAlong(id, labels, kRows), kRows),
                    Placed(FactorAlong(id, labels, kColumns), kColumns)}});
    const NodeId* next = node.operands.data() + 2;
    const auto with = [&](Op op, const ir::Shape& shape, const Labels& own) {
      const TermId leaf = chain_.Leaf(
          chain_.axes.Placed(editor_.At(*next++).Reshape(shape), own));
      term = chain_.Apply(op, {term, chain_.Cast(leaf, f32)});
    };
    if (epilogue.scale) with(Op::kMultiply, {}, {});
    if (epilogue.residual) with(Op::kAdd, node.shape, labels);
    if (epilogue.bias) with(Op::kAdd, {node.shape.back()}, {labels.back()});
    if (epilogue.activation == ir::Activation::kRelu)
      term = chain_.Apply(Op::kMaximum, {term, chain_.Constant(0, f32)});
    return chain_.Cast(term, node.dtype);
  }

  Editor& editor_;
  const ir::Graph& graph_;
  Chain chain_;
  std::map<NodeId, Labels> labels_;  // Of the chain's nodes.
  // For each sink's node: the one that it consumes, and along which axes.
  std::map<NodeId, NodeId> consumed_;
  std::map<NodeId, Labels> along_;
  // The rows end at this stride at most. A sink would have them reach the
  // other.
  int64_t row_limit_ = std::numeric_limits<int64_t>::max();
  int64_t wanted_row_end_ = 0;
  std::map<NodeId, bool> of_product_, of_sink_, generated_;
  std::map<std::pair<NodeId, Labels>, TermId> terms_;
};

template <typename Search>
std::optional<Chain> Attempt(Search search) {
  try {
    return search();
  } catch (const NoChain&) {
    return std::nullopt;
  }
}

}  // namespace

bool StartsChain(const Editor& editor, NodeId id) {
  const Node& node = editor.original()[id];
  return node.op == Op::kMatmul && !editor.is_taken(id) &&
         !IsComplexProduct(node) &&
         (node.math != Math::strict || node.dtype == i32) &&
         node.shape.back() > 1 &&
         ir::Epilogue::Of(node).activation != ir::Activation::kTanhGelu;
}

std::optional<Chain> FindClosedChain(Editor& editor, NodeId product,
                                     bool joins) {
  return Attempt([&] { return Finder(editor, product).Closed(joins); });
}

std::optional<Chain> FindStoringChain(Editor& editor,
                                      absl::Span<const NodeId> nodes) {
  return Attempt([&] { return Finder(editor, nodes[0]).Storing(nodes); });
}

}  // namespace tarry::codegen
