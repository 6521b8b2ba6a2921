#include "codegen/chains/tiled_pass.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "codegen/chains/masks.h"
#include "codegen/chains/term_values.h"
#include "codegen/cuda/tiles/tiling.h"
#include "ir/print.h"
#include "ir/results.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::NodeId;
using Use = TileKernel::Use;

constexpr int64_t kMostKept = 128;
constexpr size_t kMostProducts = 6;
constexpr int kMostInlinedNodes = 12;
// A copy of a factor is read and written.
constexpr double kCopyPasses = 2;

ir::Shape FacingShape(Side kept, ir::Shape shape) {
  if (kept == kColumns) std::swap(shape.end()[-1], shape.end()[-2]);
  return shape;
}

class PassTiler {
 public:
  PassTiler(Chain& chain, const Pass& pass, std::vector<Total> totals,
            const Target& target)
      : chain_(chain),
        pass_(pass),
        totals_(std::move(totals)),
        target_(target),
        draft_(chain.editor, FacingShape(pass.kept, chain.shape)),
        kernel_(draft_.kernel) {}

  std::optional<double> Plan() {
    if (!std::ranges::all_of(totals_,
                             [&](const Total& total) { return Suits(total); }))
      return std::nullopt;
    if (!ChooseTypes()) return std::nullopt;
    const std::optional<Masks> masks = MasksFor({});
    std::map<TermId, ValueId> products;
    InlineLeaves();
    const bool lowered = draft_.Lower([&](Kernel& body,
                                          ElementLowering element) {
      TermValues values(chain_, pass_, totals_, draft_, body, element);
      for (int t = 0; t < std::ssize(totals_); ++t)
        AddUse(t, values, masks ? masks->assumed : std::map<TermId, bool>());
      products = values.products();
    });
    if (!lowered) return std::nullopt;
    AddFactors(products);
    const std::optional<Tiling> tiling =
        cuda::ChooseTiling(kernel_, masks.has_value(), target_);
    if (!tiling) return std::nullopt;
    kernel_.tiling = *tiling;
    return tiling->seconds +
           kCopyPasses * draft_.copied_bytes / target_.bytes_per_second +
           (draft_.copied_bytes > 0 ? target_.launch_seconds : 0) +
           (masks ? target_.launch_seconds / 2 : 0);
  }

  void Commit(std::deque<TileKernel>& kernels) {
    if (const std::optional<Masks> masks = MasksFor(kernel_.tiling))
      AddStates(masks->states);
    for (size_t t = 0; t < totals_.size(); ++t) {
      Use& use = kernel_.uses[t];
      if (use.kind != Use::kProduct) continue;
      const Sink& sink = SinkOf(totals_[t]);
      if (kernel_.tiling.parts > 1) use.scale.reset();
      if (kernel_.tiling.parts == 1 && !sink.is_partial)
        use.dtype = NodeOf(sink).dtype;
    }
    NameOperations();
    draft_.Commit(kernels);
    for (int t = 0; t < std::ssize(totals_); ++t) {
      if (totals_[t].sink) Replace(t);
    }
  }

 private:
  const Sink& SinkOf(const Total& total) const {
    return chain_.sinks[total.sink.value_or(0)];
  }
  const ir::Node& NodeOf(const Sink& sink) const {
    return chain_.editor.original()[sink.node];
  }

  bool Suits(const Total& total) const {
    if (!total.sink) return true;
    const Sink& sink = SinkOf(total);
    if (sink.kind != Sink::kStore && NodeOf(sink).math == Math::strict)
      return false;
    if (sink.kind == Sink::kProduct)
      return ir::IsHalf(sink.factor.dtype()) &&
             sink.factor.shape(-1) <= Target::kMostTiledWidth;
    return sink.kind != Sink::kSelect || (chain_[total.term].dtype() == f32 &&
                                          NodeOf(sink).attrs[2] <= kMostKept);
  }

  std::optional<Masks> MasksFor(const Tiling& tiling) const {
    std::array<int64_t, 2> tile = {};
    tile[pass_.kept] = tiling.rows();
    tile[Opposite(pass_.kept)] = tiling.columns;
    return FindMasks(chain_, totals_, pass_.kept, tile, target_);
  }

  std::vector<TermId> Terms() const {
    std::vector<TermId> roots;
    for (const Total& total : totals_) roots.push_back(total.term);
    return chain_.Needed(roots);
  }

  // The terms have all the arithmetic on wide leaves that is worth repeating.
  void InlineLeaves() {
    for (const TermId id : Terms()) {
      const Term& term = chain_[id];
      if (term.kind != Term::kLeaf) continue;
      const ir::Op op =
          chain_.editor.graph()[chain_.editor.BehindViews(term.arrays[0].id())]
              .op;
      if (!term.is_wide() || op == Op::kGather)
        draft_.Inline(term.arrays[0], kMostInlinedNodes);
    }
  }

  void AddUse(int t, TermValues& values,
              const std::map<TermId, bool>& assumed) {
    const Total& total = totals_[t];
    constexpr Use::Kind kKinds[] = {Use::kStore, Use::kReduce, Use::kProduct,
                                    Use::kSelect};
    Use use = {
        .kind = kKinds[total.kind],
        .value = {values.Of(total.term), values.Of(total.term, assumed)},
        .result = 2 * t,
        .dtype =
            total.kind == Sink::kProduct ? f32 : chain_[total.term].dtype(),
        .combiner = total.combiner,
        .kept =
            total.kind == Sink::kSelect ? NodeOf(SinkOf(total)).attrs[2] : 0,
        .shifted_by = total.shifted_by};
    if (total.kind == Sink::kReduce) use.total = values.TotalOf(t);
    if (total.kind == Sink::kProduct && total.scale)
      use.scale = values.Of(*total.scale);
    if (std::ranges::count(totals_, std::optional(t), &Total::shifted_by) > 0)
      use.shift = values.ShiftOf(t);
    kernel_.uses.push_back(use);
  }

  // fp8 sums keep about 14 bits, which only a narrow result hides.
  bool MayHaveCoarseSums(const Term& product) const {
    return ir::IsNarrow(product.dtype()) ||
           product.operation.math == Math::fast ||
           std::ranges::all_of(chain_.sinks, [&](const Sink& sink) {
             return sink.kind == Sink::kStore &&
                    ir::IsNarrow(NodeOf(sink).dtype);
           });
  }

  bool ChooseTypes() {
    for (const TermId id : Terms()) {
      const Term& product = chain_[id];
      if (product.kind != Term::kProduct) continue;
      const auto factors =
          ForTensorCores(chain_.editor, product.arrays, product.operation.math,
                         MayHaveCoarseSums(product), target_);
      if (!factors) return false;
      factors_[id] = *factors;
    }
    return !factors_.empty() && factors_.size() <= kMostProducts;
  }

  void AddFactors(const std::map<TermId, ValueId>& products) {
    for (const auto& [id, sums] : products) {
      const int left = draft_.AddFactor(factors_[id][pass_.kept], true);
      kernel_.products.push_back(
          {left, draft_.AddFactor(factors_[id][Opposite(pass_.kept)], false),
           sums});
    }
    for (size_t t = 0; t < totals_.size(); ++t) {
      if (totals_[t].kind == Sink::kProduct)
        kernel_.uses[t].factor =
            draft_.AddFactor(SinkOf(totals_[t]).factor, false);
    }
  }

  void AddStates(const Expression& states) {
    const Expression facing = Facing(pass_.kept, states);
    ir::Shape shape = facing.shape();
    shape.back() = ir::CeilDiv(kernel_.columns, kernel_.tiling.columns);
    kernel_.states = {
        .operand = draft_.AddOperand(facing.Broadcast(shape).id()),
        .first = draft_.Position(kernel_.body.indices, shape, {}, {}),
        .row_stride = shape.end()[-2] == 1 ? 0 : shape.back(),
        .last_rows_first = pass_.kept == kRows};
  }

  void NameOperations() {
    std::vector<TermId> roots;
    for (const int sink : pass_.sinks) roots.push_back(chain_.sinks[sink].term);
    for (const TermId id : chain_.Needed(roots)) {
      if (chain_[id].kind == Term::kApply || chain_[id].kind == Term::kProduct)
        kernel_.operations.push_back(ir::OperationName(chain_[id].operation));
    }
    for (const int s : pass_.sinks) {
      const Sink& sink = chain_.sinks[s];
      if (sink.kind != Sink::kStore)
        kernel_.operations.push_back(ir::OperationName(NodeOf(sink)));
    }
  }

  // [batch..., rows, parts], and then the width if it is a product.
  Expression PartsOf(int t) const {
    const Use& use = kernel_.uses[t];
    ir::Shape tail = {kernel_.tiling.parts};
    if (use.kind == Use::kProduct)
      tail.push_back(kernel_.factors[use.factor].other);
    return draft_.Result(use.result, use.dtype, tail);
  }

  // [batch..., rows, 1 or the width]. Each part's sum is under its own maximum.
  Expression Combined(int t) const {
    const Total& total = totals_[t];
    Expression parts = PartsOf(t);
    const bool has_width = total.kind == Sink::kProduct;
    if (total.shifted_by && kernel_.tiling.parts > 1) {
      const Expression most = Combined(*total.shifted_by);
      const Expression empty =
          most == most.Float(-std::numeric_limits<double>::infinity());
      const Expression repair = Apply(
          Op::kExp,
          {PartsOf(*total.shifted_by) - Where(empty, most.Float(0), most)});
      ir::Shape shape = repair.shape();
      if (has_width) shape.push_back(1);
      parts = parts * repair.Reshape(shape);
    }
    if (!has_width) return parts.Reduce(total.combiner, -1);
    ir::Shape shape = parts.shape();
    shape.erase(shape.end() - 2);
    return parts.Reduce(Combiner::kSum, -2).Reshape(shape);
  }

  Expression ScaleOf(TermId scale) const {
    return Facing(pass_.kept, chain_.Evaluate(scale, [&](const Term& term) {
      return term.kind == Term::kTotal
                 ? Facing(pass_.kept, Combined(term.index))
                 : term.arrays[0];
    }));
  }

  // The parts are in the order of their positions, so ties go as they should.
  void ReplaceSelection(const Sink& sink, const Use& use) const {
    const int64_t parts = kernel_.tiling.parts;
    Expression values =
        draft_.Result(use.result, use.dtype, {parts * use.kept});
    Expression positions =
        draft_.Result(use.result + 1, i64, {parts * use.kept});
    if (parts > 1) {
      const std::vector<NodeId> best = ir::AddWithResults(
          values.graph(),
          {{Op::kSort,
            use.dtype,
            Math::standard,
            {},
            {values.rank() - 1, NodeOf(sink).attrs[1], use.kept}},
           {values.id()}});
      values = chain_.editor.At(best[0]);
      positions = positions.Take(chain_.editor.At(best[1]));
    }
    chain_.Replace(sink, values, 0);
    chain_.Replace(sink, positions, 1);
  }

  void Replace(int t) const {
    const Total& total = totals_[t];
    const Sink& sink = SinkOf(total);
    const Use& use = kernel_.uses[t];
    if (sink.kind == Sink::kSelect) return ReplaceSelection(sink, use);
    if (sink.kind == Sink::kStore)
      return chain_.Replace(
          sink, draft_.Result(use.result, use.dtype, {kernel_.columns}));
    if (ir::GivesIndex(sink.combiner)) {
      const Expression positions =
          draft_.Result(use.result + 1, i64, {kernel_.tiling.parts});
      return chain_.Replace(sink, kernel_.tiling.parts == 1
                                      ? positions
                                      : positions.Take(Combined(t)));
    }
    chain_.Replace(sink, total.scale && !use.scale
                             ? Combined(t) * ScaleOf(*total.scale)
                             : Combined(t));
  }

  Chain& chain_;
  const Pass& pass_;
  const std::vector<Total> totals_;
  const Target& target_;
  Draft draft_;
  TileKernel& kernel_;
  std::map<TermId, std::array<Expression, 2>> factors_;
};

}  // namespace

std::optional<double> TilePass(Chain& chain, const Pass& pass,
                               const Target& target,
                               std::deque<TileKernel>* kernels) {
  std::optional<std::vector<Total>> totals = FactorPass(chain, pass);
  if (!totals) return std::nullopt;
  PassTiler tiler(chain, pass, *std::move(totals), target);
  try {
    const std::optional<double> seconds = tiler.Plan();
    if (seconds && kernels != nullptr) tiler.Commit(*kernels);
    return seconds;
  } catch (const Refused&) {
    return std::nullopt;
  }
}

}  // namespace tarry::codegen
