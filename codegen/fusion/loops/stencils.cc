// LowerAsStencil. Rolls, pads and writes to slices all lower to selects by
// position. Where each side of those is taken, a read must be at a fixed
// offset, modulo the grid. So boundaries of any such kind hold at every step.

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "codegen/fusion/loops/step_lowering.h"

namespace tarry::codegen {
namespace {

using ir::NodeId;

constexpr const char* kNoStencil = "its step is no stencil";
// A first or last axis up to this long holds the fields of each point.
constexpr int64_t kMostFields = 9;
constexpr size_t kMostAxes = 3;
constexpr size_t kMostVisits = 20000;

// For each axis, the first point and the one after the last.
using Box = std::vector<std::pair<int64_t, int64_t>>;

class StencilLowering final : public StepLowering {
 public:
  StencilLowering(const LoopBody& body, const ir::Graph& graph,
                  const ir::Shape& grid, bool leading)
      : StepLowering(body, graph, ir::ElementCount(grid), leading),
        grid_(grid) {}

 private:
  static constexpr int64_t kUnresolved = -1;

  Index Begin() override {
    serial_->form = SerialAxis::kStencil;
    ir::Indices coordinates;
    for (const int64_t extent : grid_)
      coordinates.push_back(
          pool().Var(kernel_->rows.emplace_back(pool().NewVar(extent))));
    return pool().Flatten(coordinates, grid_);
  }

  ValueId ReadCarry(int input, Index position) override {
    const Share share = ShareOfInput(input);
    if (share.kind == Share::kWhole)
      return StepLowering::ReadCarry(input, position);
    const bool first = share.kind == Share::kItemsFirst;
    const ir::Indices parts =
        pool().Unflatten(position, first ? ir::Shape{items_, share.width}
                                         : ir::Shape{share.width, items_});
    if (!pool().IsConstant(parts[int{first}])) throw Refused{kNoStencil};
    const ValueId own = Carried(input, parts[int{first}]);
    return kernel_->Add({.kind = Value::kExchanged,
                         .dtype = (*kernel_)[own].dtype,
                         .operands = {own},
                         .index = parts[int{!first}],
                         .number = kUnresolved});
  }

  ValueId Output(NodeId id, Index position) override {
    Box all;
    for (const int64_t extent : grid_) all.emplace_back(0, extent);
    return Resolve(At(id, position), all);
  }

  // The index where an axis's variable is `x`, if it has no other, and rises by
  // one or not at all when that does.
  std::optional<int64_t> Rising(Index index, size_t axis, int64_t x) const {
    const ir::Sum& sum = pool()[index];
    if (sum.terms.empty()) return sum.constant;
    if (sum.terms.size() > 1 || sum.terms[0].weight != 1 ||
        pool().vars(index) != Bit(kernel_->rows[axis]))
      return std::nullopt;
    const ir::Atom& atom = pool().atom(sum.terms[0].atom);
    if (atom.kind == ir::Atom::kVar) return x + sum.constant;
    const auto inner = atom.kind == ir::Atom::kConfine
                           ? Rising(atom.of, axis, x)
                           : std::nullopt;
    return inner ? std::optional(std::clamp<int64_t>(*inner, 0, atom.n - 1) +
                                 sum.constant)
                 : std::nullopt;
  }

  // A part of the box that has all its points where the condition is `truth`.
  Box Where(const Value& condition, bool truth, Box box) const {
    if (truth && condition.Is(Op::kAnd)) {
      return Where(
          (*kernel_)[condition.operands[0]], true,
          Where((*kernel_)[condition.operands[1]], true, std::move(box)));
    }
    for (size_t axis = 0;
         condition.kind == Value::kInRange && axis < box.size(); ++axis) {
      if (!Rising(condition.index, axis, 0)) continue;
      auto& [begin, end] = box[axis];
      const auto reaches = [&](int64_t least) {
        const auto points = std::views::iota(box[axis].first, box[axis].second);
        return *std::ranges::partition_point(points, [&](int64_t x) {
          return Rising(condition.index, axis, x) < least;
        });
      };
      const int64_t first = reaches(0);
      const int64_t last = reaches(condition.number);
      if (truth) {
        box[axis] = {first, last};
      } else if (first == begin) {
        begin = last;
      } else if (last == end) {
        end = first;
      }
    }
    return box;
  }

  ValueId Neighbour(const Value& read, const Box& box) {
    const ir::Indices coordinates = pool().Unflatten(read.index, grid_);
    ir::Shape offset;
    for (size_t axis = 0; axis < grid_.size(); ++axis) {
      const auto [begin, end] = box[axis];
      const auto first = Rising(coordinates[axis], axis, begin);
      if (!first || Rising(coordinates[axis], axis, end - 1) !=
                        *first + (end - 1 - begin))
        throw Refused{kNoStencil};
      const int64_t extent = grid_[axis];
      offset.push_back((*first - begin + extent + extent / 2) % extent -
                       extent / 2);
    }
    if (offset == ir::Shape(grid_.size())) return read.operands[0];
    std::vector<ir::Shape>& offsets = serial_->offsets;
    const int64_t number = std::ranges::find(offsets, offset) - offsets.begin();
    if (number == std::ssize(offsets)) offsets.push_back(offset);
    return kernel_->Add({.kind = Value::kExchanged,
                         .dtype = read.dtype,
                         .operands = read.operands,
                         .number = number});
  }

  // What the value is within the box, with its reads as offsets.
  ValueId Resolve(ValueId id, const Box& box) {
    if ((*kernel_)[id].phase == 0) return id;
    if (const auto known = resolved_.find({id, box}); known != resolved_.end())
      return known->second;
    if (resolved_.size() > kMostVisits) throw Refused{kNoStencil};
    const ValueId result = Rebuilt((*kernel_)[id], box);
    return resolved_[{id, box}] = result;
  }

  ValueId Rebuilt(Value value, const Box& box) {
    if (value.kind == Value::kExchanged) return Neighbour(value, box);
    // Points in a halo hold rubbish, which must not be an index.
    if (value.kind != Value::kApply) throw Refused{kNoStencil};
    std::vector<Box> boxes(value.operands.size(), box);
    for (int i = 1; value.Is(Op::kWhere) && i <= 2; ++i) {
      boxes[i] = Where((*kernel_)[value.operands[0]], i == 1, box);
      const bool never = std::ranges::any_of(
          boxes[i], [](const auto& side) { return side.first >= side.second; });
      if (never) return Resolve(value.operands[3 - i], box);
    }
    for (size_t i = 0; i < boxes.size(); ++i)
      value.operands[i] = Resolve(value.operands[i], boxes[i]);
    return kernel_->Add(std::move(value));
  }

  const ir::Shape grid_;
  std::map<std::pair<ValueId, Box>, ValueId> resolved_;
};

}  // namespace

Lowered LowerAsStencil(const LoopBody& body, const ir::Graph& graph) {
  if (body.region.stops || body.needed.back() >= body.region.carries)
    return Refusal{kNoStencil};
  ir::Shape grid =
      graph[*std::ranges::max_element(graph.outputs, {}, [&](NodeId id) {
        return graph[id].size();
      })].shape;
  grid.erase(std::remove(grid.begin(), grid.end(), 1), grid.end());
  const bool leading = !grid.empty() && grid.front() > kMostFields;
  if (!grid.empty() && !leading) grid.erase(grid.begin());
  if (leading && grid.back() <= kMostFields) grid.pop_back();
  if (grid.empty() || grid.size() > kMostAxes) return Refusal{kNoStencil};
  return StencilLowering(body, graph, grid, leading).Run();
}

}  // namespace tarry::codegen
