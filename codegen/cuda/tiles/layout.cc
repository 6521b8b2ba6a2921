#include "codegen/cuda/tiles/layout.h"

#include <algorithm>
#include <utility>

namespace tarry::codegen::cuda {
namespace {

using Factor = TileKernel::Factor;
using Use = TileKernel::Use;

constexpr int kMostColumns = 256;  // Of an instruction.
// More slots hide no more latency.
constexpr int kMostSlots = 8;
constexpr int kBarrierBytes = 16;  // For a slot.

int Whole(int64_t n, int unit) {
  return static_cast<int>(ir::RoundUp(n, unit));
}

class Planner {
 public:
  Planner(const TileKernel& kernel, const Tiling& tiling)
      : kernel_(kernel), tiling_(tiling) {}

  TileLayout Run() && {
    for (int i = 0; i < std::ssize(kernel_.products); ++i) AddProduct(i);
    for (const Use& use : kernel_.uses) {
      if (use.kind != Use::kProduct) continue;
      const bool both = tiling_.resident && IsRightFactor(use.factor);
      if (!both) Place(TileRing::kSecond, use.factor);
    }
    return std::move(layout_);
  }

 private:
  bool IsRightFactor(int factor) const {
    return std::ranges::count(kernel_.products, factor,
                              &TileKernel::Product::right) > 0;
  }

  bool IsSecondFactor(int factor) const {
    return std::ranges::any_of(kernel_.uses, [&](const Use& use) {
      return use.kind == Use::kProduct && use.factor == factor;
    });
  }

  TileRing& RingOf(TileRing::Role role) {
    const auto found = std::ranges::find(layout_.rings, role, &TileRing::role);
    return found != layout_.rings.end()
               ? *found
               : layout_.rings.emplace_back(TileRing{role});
  }

  // Adds `other` of a factor's other axis, or all of it, to the last filling.
  void Place(TileRing::Role role, int index, int other = 0) {
    const Factor& factor = kernel_.factors[index];
    TileRing& ring = RingOf(role);
    if (ring.fillings.empty()) ring.fillings.emplace_back();
    std::vector<TilePlace>& filling = ring.fillings.back();
    if (role != TileRing::kStreamed &&
        std::ranges::count(filling, index, &TilePlace::factor) > 0) {
      return;
    }
    const int in_line = kLineBytes / itemsize(factor.dtype);
    const int side = factor.on_rows ? tiling_.rows() : tiling_.columns;
    if (other == 0)
      other = Whole(factor.other, kStepBytes / itemsize(factor.dtype));
    const TilePlace place = {
        .factor = index,
        .at = filling.empty() ? 0 : filling.back().at + filling.back().bytes(),
        .other = other,
        .boxes =
            Whole(factor.other_is_contiguous ? other : side, in_line) / in_line,
        .lines = factor.other_is_contiguous ? side : other};
    filling.push_back(place);
    ring.slot_bytes = std::max(ring.slot_bytes, place.at + place.bytes());
  }

  bool MayJoinLast(const TileKernel::Product& product) const {
    if (layout_.multiplications.empty()) return false;
    const std::vector<int>& joined = layout_.multiplications.back().products;
    const TileKernel::Product& first = kernel_.products[joined[0]];
    const Factor& a = kernel_.factors[first.right];
    const Factor& b = kernel_.factors[product.right];
    return first.left == product.left && a.dtype == b.dtype &&
           a.other_is_contiguous == b.other_is_contiguous &&
           tiling_.columns % 64 == 0 &&
           (std::ssize(joined) + 1) * tiling_.columns <= kMostColumns;
  }

  void AddProduct(int i) {
    const TileKernel::Product& product = kernel_.products[i];
    const Factor& right = kernel_.factors[product.right];
    const int size = itemsize(right.dtype);
    if (tiling_.resident && product.left) {
      layout_.multiplications.push_back(
          {.products = {i},
           .steps = Whole(right.other * size, kStepBytes) / kStepBytes});
      Place(TileRing::kLeft, *product.left);
      Place(IsSecondFactor(product.right) ? TileRing::kBoth : TileRing::kFirst,
            product.right);
      return;
    }
    const int depth =
        product.left ? kLineBytes / size : TileKernel::Computed::kDepth;
    if (MayJoinLast(product)) {
      layout_.multiplications.back().products.push_back(i);
    } else {
      layout_.multiplications.push_back(
          {.products = {i},
           .pieces = ir::CeilDiv(right.other, depth),
           .steps = depth * size / kStepBytes,
           .promotes = ir::IsFp8(right.dtype)});
      RingOf(TileRing::kStreamed).fillings.emplace_back();
      if (product.left) Place(TileRing::kStreamed, *product.left, depth);
    }
    Place(TileRing::kStreamed, product.right, depth);
  }

  const TileKernel& kernel_;
  const Tiling& tiling_;
  TileLayout layout_;
};

// Gives each ring the slots that it needs, and then more in turn while they
// fit.
bool ShareOut(std::vector<TileRing>& rings, const Tiling& tiling,
              int64_t free) {
  for (TileRing& ring : rings) {
    const bool held_longer = ring.role == TileRing::kStreamed ||
                             (ring.role == TileRing::kBoth && tiling.overlaps);
    ring.slots = ring.role == TileRing::kLeft ? 1 : held_longer ? 3 : 2;
    free -= int64_t{ring.slots} * ring.slot_bytes;
  }
  if (free < 0) return false;
  for (int round = 0; round < kMostSlots; ++round) {
    for (TileRing& ring : rings) {
      if (ring.slots == (ring.role == TileRing::kLeft ? 2 : kMostSlots) ||
          ring.slot_bytes > free) {
        continue;
      }
      ++ring.slots;
      free -= ring.slot_bytes;
    }
  }
  return true;
}

}  // namespace

std::vector<ValueId> Needed(const Kernel& body, absl::Span<const ValueId> roots,
                            absl::FunctionRef<bool(ValueId)> stops) {
  std::vector<bool> needed(body.size());
  for (const ValueId id : roots) needed[id] = true;
  std::vector<ValueId> values;
  for (ValueId id = body.size(); id-- > 0;) {
    if (!needed[id]) continue;
    values.push_back(id);
    if (stops(id)) continue;
    for (const ValueId use : body.Uses(id)) needed[use] = true;
  }
  std::ranges::reverse(values);
  return values;
}

TileValues::TileValues(const TileKernel& kernel)
    : is_ready(kernel.body.size()) {
  const Kernel& body = kernel.body;
  std::vector<bool> loads(body.size());
  std::vector<bool> carried(body.size());
  for (ValueId id = 0; id < body.size(); ++id) {
    loads[id] = body[id].kind == Value::kLoad &&
                (body[id].vars & Bit(kernel.column)) != 0;
    carried[id] = body[id].kind == Value::kCarried;
    for (const ValueId use : body.Uses(id)) {
      loads[id] = loads[id] || loads[use];
      carried[id] = carried[id] || carried[use];
    }
  }
  std::vector<ValueId> roots;
  for (const Use& use : kernel.uses)
    roots.insert(roots.end(), use.value.begin(), use.value.end());
  const auto stops = [&](ValueId id) {
    const VarSet vars = body[id].vars;
    if (carried[id]) return body[id].kind == Value::kCarried;
    return (vars & Bit(kernel.column)) == 0 ||
           ((vars & Bit(kernel.row)) == 0 && loads[id]);
  };
  for (const ValueId id : Needed(body, roots, stops)) {
    is_ready[id] = stops(id);
    if (is_ready[id] && !carried[id])
      (loads[id] ? of_columns : of_rows).push_back(id);
  }
}

int WidthOf(const Factor& factor) { return Whole(factor.other, 16); }

std::optional<TileLayout> TileLayout::For(const TileKernel& kernel,
                                          const TileValues& values,
                                          const Tiling& tiling,
                                          const Target& target) {
  TileLayout layout = Planner(kernel, tiling).Run();
  std::ranges::sort(layout.rings, {}, &TileRing::role);
  const bool stages = kernel.Has(Use::kStore) || kernel.Has(Use::kProduct);
  const int staging_bytes = stages ? 4 * tiling.groups * kStagingBytes : 0;
  if (!values.of_columns.empty()) layout.rings.push_back({TileRing::kColumns});
  for (const ValueId id : values.of_columns)
    layout.rings.back().slot_bytes +=
        tiling.columns * itemsize(ir::ComputeType(kernel.body[id].dtype));
  const int barrier_bytes = kMostSlots * kBarrierBytes;
  const int note_bytes = kNoteSlots * (4 + kBarrierBytes);
  const int64_t rest =
      staging_bytes + std::ssize(layout.rings) * barrier_bytes + note_bytes;
  if (!ShareOut(layout.rings, tiling, target.most_shared_bytes - rest))
    return std::nullopt;
  const auto take = [&layout](int64_t bytes) {
    return std::exchange(layout.bytes, layout.bytes + static_cast<int>(bytes));
  };
  for (TileRing& ring : layout.rings)
    ring.at = take(int64_t{ring.slots} * ring.slot_bytes);
  layout.staging_at = take(staging_bytes);
  for (TileRing& ring : layout.rings) ring.barriers_at = take(barrier_bytes);
  layout.notes_at = take(note_bytes);
  return layout;
}

}  // namespace tarry::codegen::cuda
