#include "codegen/cuda/tiles/tiling.h"

#include <algorithm>
#include <cmath>

#include "codegen/cuda/tiles/layout.h"
#include "codegen/kernel/cost.h"

namespace tarry::codegen::cuda {
namespace {

using Factor = TileKernel::Factor;
using Use = TileKernel::Use;

// For addresses, counters and values in flight.
constexpr int kSpareRegisters = 34;
// A deeper left factor leaves no room for the rings.
constexpr int64_t kMostResidentBytes = 512;
constexpr int64_t kMostFp8Depth = 128;
constexpr int64_t kMostParts = 256;
// Shares of the libraries' rate. On Hopper, mma.sync cannot fill the tensor
// cores.
constexpr double kWgmmaShare = 1.09;
constexpr double kMmaSyncShare = 0.6;
// What a multiprocessor can read from the L2 for each instruction that one of
// its lanes runs.
constexpr double kCacheBytesInCycle = 40;
// Starting and ending an item, and inserting one element into a selection.
constexpr double kItemCycles = 2000;
constexpr double kInsertionCycles = 60;
// The share of tiles that a mask is taken to leave.
constexpr double kLiveShare = 0.7;
// Of the shorter of two things that overlap, this much still shows.
constexpr double kShowing = 0.3;

double Overlapped(double a, double b) {
  return std::max(a, b) + kShowing * std::min(a, b);
}

// In cycles of a warp's scheduler. Special functions have a slower unit.
double CyclesOf(const Kernel& body, absl::Span<const ValueId> values) {
  constexpr double kSpecialCycles = 8;
  double plain = 0;
  double special = 0;
  for (const ValueId id : values) {
    const Value& value = body[id];
    const bool near = value.math == Math::fast &&
                      (value.Is(Op::kExp) || value.Is(Op::kDivide));
    plain += near                            ? 3
             : value.kind == Value::kCarried ? 0
                                             : InstructionCost(value);
    special += near ? kSpecialCycles : 0;
  }
  return std::max(plain, special);
}

class Chooser {
 public:
  Chooser(const TileKernel& kernel, bool masked, const Target& target)
      : kernel_(kernel),
        masked_(masked),
        target_(target),
        values_(kernel),
        wgmma_(target.tensor_cores == Target::kWgmma),
        cycle_(128 * target.processors / target.instructions_per_second) {
    std::vector<ValueId> roots;
    for (const Use& use : kernel.uses) roots.push_back(use.value[1]);
    std::vector<ValueId> each = Needed(
        kernel.body, roots, [&](ValueId id) { return values_.is_ready[id]; });
    std::erase_if(each, [&](ValueId id) { return values_.is_ready[id]; });
    element_cycles_ =
        CyclesOf(kernel.body, each) + 1.5 * static_cast<double>(roots.size());
    for (const ValueId id : each) {
      const Value& value = kernel.body[id];
      if (value.kind != Value::kLoad) continue;
      // Such loads are narrow, and little hides their latency.
      element_cycles_ += 16;
      element_bytes_ += itemsize(value.dtype);
      other_bytes_ += Bytes(value);
    }
    for (const Use& use : kernel.uses)
      element_bytes_ += use.kind == Use::kStore ? itemsize(use.dtype) : 0;
    for (const Factor& factor : kernel.factors) {
      other_bytes_ += static_cast<double>(
          std::min(factor.matrices, kernel.batches()) * factor.other *
          (factor.on_rows ? kernel.rows : kernel.columns) *
          itemsize(factor.dtype));
    }
    if (kernel.computed) MeasureComputed(*kernel.computed);
  }

  std::optional<Tiling> Run() && {
    for (const int groups : {2, 1, 3, 4}) {
      if (groups > 1 && kernel_.rows <= 64 * int64_t{groups - 1}) continue;
      if (groups == 4 && !(kernel_.computed && wgmma_)) continue;
      for (const int columns : {256, 192, 128, 64, 32, 16}) {
        // Few rows are bound by memory, which more and smaller slots keep busy.
        if (kernel_.rows < 64 && columns > 128) continue;
        if (columns > 16 && kernel_.columns <= columns / 2) continue;
        for (const bool resident : {true, false}) {
          for (const bool overlaps : {true, false})
            Try({.groups = groups,
                 .columns = columns,
                 .resident = resident,
                 .overlaps = overlaps});
        }
      }
    }
    return best_;
  }

 private:
  double Bytes(const Value& load) const {
    return static_cast<double>(
        std::min(load.memory.size, kernel_.body.Extent(load.vars)) *
        itemsize(load.dtype));
  }

  void MeasureComputed(const TileKernel::Computed& computed) {
    const std::vector<ValueId> all =
        Needed(kernel_.body, computed.values, [](ValueId) { return false; });
    for (const ValueId id : all) {
      const Value& value = kernel_.body[id];
      if (value.kind == Value::kLoad) other_bytes_ += Bytes(value);
      if ((value.vars & Bit(computed.piece)) == 0) continue;
      // Narrow values are computed two at a time.
      computed_cycles_ +=
          value.kind == Value::kLoad || itemsize(value.dtype) <= 2
              ? 0.75
              : InstructionCost(value);
    }
  }

  bool MayReside() const {
    return !kernel_.computed && !kernel_.Has(Use::kStore) &&
           std::ranges::all_of(kernel_.products, [&](const auto& product) {
             const Factor& right = kernel_.factors[product.right];
             return right.other * itemsize(right.dtype) <= kMostResidentBytes &&
                    (!ir::IsFp8(right.dtype) || right.other <= kMostFp8Depth);
           });
  }

  int Registers(const Tiling& tiling, const TileLayout& layout) const {
    const int tile = tiling.columns / 2;
    int sums = 0;
    int promoted = 0;
    int widest = 0;
    for (const Multiplication& each : layout.multiplications) {
      const int own = tile * static_cast<int>(each.products.size());
      sums += own;
      widest = std::max(widest, own);
      if (each.promotes) promoted = std::max(promoted, own);
    }
    int held = 0;  // For a whole item.
    int kept = 0;  // For a tile. They replace the sums as those are consumed.
    for (const Use& use : kernel_.uses) {
      if (use.kind == Use::kProduct)
        held += WidthOf(kernel_.factors[use.factor]) / 2 +
                (tiling.overlaps ? tile / 2 : 0);
      if (use.kind == Use::kProduct)
        widest = std::max(widest, WidthOf(kernel_.factors[use.factor]) / 2);
      if (use.kind == Use::kProduct && !use.shifted_by)
        kept += tiling.overlaps ? tile : tile / 2;
      if (use.shift || use.kind == Use::kSelect) kept += tile;
      if (use.kind == Use::kReduce || use.kind == Use::kSelect)
        held += 2 + static_cast<int>(use.kept);
    }
    for (const ValueId id : values_.of_rows)
      held += (kernel_.body[id].vars & Bit(kernel_.row)) != 0 ? 1 : 0;
    if (kernel_.Has(Use::kProduct))
      held += 2 * static_cast<int>(values_.of_columns.size()) +
              (tile > 64 ? 16 : 0);
    constexpr int kForComputed = 64;
    // Each instruction must fit the registers that the block is launched with.
    const int at_launch =
        static_cast<int>(target_.registers) / (128 * (tiling.groups + 1));
    if (wgmma_ && widest + kSpareRegisters - 2 > at_launch) return INT32_MAX;
    return kSpareRegisters + held + std::max(sums + promoted, kept) +
           (kernel_.computed ? kForComputed - kSpareRegisters / 2 : 0);
  }

  // An instruction reads both factors from shared memory, which binds it unless
  // it has many columns.
  double ProductCycles(const Tiling& tiling, int columns, int64_t steps,
                       bool reads_left) const {
    const double flops_in_cycle = target_.half_flops / target_.processors *
                                  cycle_ *
                                  (wgmma_ ? kWgmmaShare : kMmaSyncShare);
    const int bound =
        std::max(columns + (reads_left ? 16 : 0), reads_left ? 96 : 32);
    return static_cast<double>(steps) * tiling.rows() * bound * kStepBytes /
           flops_in_cycle;
  }

  double TileCycles(const Tiling& tiling, const TileLayout& layout) const {
    double products = 0;
    double arithmetic = element_cycles_ * tiling.columns / 2 + 200;
    double bytes = 0;
    for (size_t i = 0; i < layout.multiplications.size(); ++i) {
      const Multiplication& each = layout.multiplications[i];
      const int columns =
          tiling.columns * static_cast<int>(each.products.size());
      products += ProductCycles(tiling, columns, each.pieces * each.steps,
                                !kernel_.computed);
      arithmetic += 2 * computed_cycles_ * static_cast<double>(each.pieces);
    }
    for (const TileRing& ring : layout.rings) {
      if (ring.role == TileRing::kLeft) continue;
      for (size_t i = 0; i < ring.fillings.size(); ++i) {
        for (const TilePlace& place : ring.fillings[i]) {
          bytes += static_cast<double>(place.bytes() *
                                       (ring.role == TileRing::kStreamed
                                            ? layout.multiplications[i].pieces
                                            : 1)) /
                   (kernel_.factors[place.factor].on_rows ? 1 : tiling.cluster);
        }
      }
    }
    for (const Use& use : kernel_.uses) {
      if (use.kind != Use::kProduct) continue;
      const int width = WidthOf(kernel_.factors[use.factor]);
      products += ProductCycles(tiling, width, tiling.columns / 16, false);
      if (use.shifted_by) arithmetic += width / 2.0;
    }
    // One warp for each scheduler leaves gaps between its instructions.
    arithmetic *= tiling.groups + (tiling.resident ? 0.5 : 0.2);
    // The blocks reach their epilogues together, and then wait for memory.
    if (kernel_.Has(Use::kStore)) {
      arithmetic =
          Overlapped(arithmetic, element_bytes_ * tiling.rows() *
                                     tiling.columns * target_.processors /
                                     (target_.bytes_per_second * cycle_));
    }
    const bool alternates =
        tiling.groups > 1 && (tiling.resident || kernel_.computed);
    double cycles = alternates || tiling.overlaps
                        ? Overlapped(products, arithmetic)
                        : products + arithmetic;
    if (tiling.overlaps) cycles *= 0.94;
    if (tiling.groups == 1) cycles *= 1.1;
    return std::max(cycles, bytes / kCacheBytesInCycle);
  }

  double Seconds(const Tiling& tiling, double tile_cycles) const {
    const auto tiles = static_cast<double>(TilesInPart(kernel_, tiling));
    const double live = masked_ ? kLiveShare : 1;
    double item =
        (tiling.resident || kernel_.computed ? kItemCycles : kItemCycles / 4) +
        live * tiles * tile_cycles;
    double written = 0;  // For a row of an item.
    for (const Use& use : kernel_.uses) {
      const auto kept = static_cast<double>(use.kept);
      if (use.kind == Use::kSelect)
        item += kInsertionCycles * 8 * kept *
                (2 + std::log1p(tiles * tiling.columns / kept));
      written += use.kind == Use::kStore
                     ? tiles * tiling.columns * itemsize(use.dtype)
                 : use.kind == Use::kProduct
                     ? 4.0 * WidthOf(kernel_.factors[use.factor])
                     : 4 + 12 * kept;
    }
    const auto lines = static_cast<double>(kernel_.batches() * tiling.parts);
    const double items =
        lines * static_cast<double>(ir::RoundUp(
                    ir::CeilDiv(kernel_.rows, tiling.rows()), tiling.cluster));
    const double waves = masked_
                             ? std::max(items / target_.processors + 0.5, 1.0)
                             : std::ceil(items / target_.processors);
    written *= lines * static_cast<double>(kernel_.rows);
    const bool combines = tiling.parts > 1 && !kernel_.Has(Use::kStore);
    // A few idle multiprocessors cost no bandwidth.
    const double busy = std::min(
        1.0, (masked_ ? 1 : 1.15) * items / (waves * target_.processors));
    const double memory =
        (live * other_bytes_ + written) / (target_.bytes_per_second * busy);
    return target_.launch_seconds + std::max(waves * item * cycle_, memory) +
           0.05 * std::min(waves * item * cycle_, memory) +
           (combines
                ? target_.launch_seconds + written / target_.bytes_per_second
                : 0);
  }

  void Try(Tiling tiling) {
    const bool seconds = kernel_.Has(Use::kProduct);
    if (tiling.resident != MayReside() && (tiling.resident || best_)) return;
    if (tiling.overlaps && !(seconds && tiling.resident && wgmma_)) return;
    if (kernel_.Has(Use::kSelect) && tiling.columns > 128) return;
    const bool shares = wgmma_ && target_.max_cluster > 1 && !masked_ &&
                        !tiling.resident && !kernel_.computed && !seconds &&
                        tiling.columns >= 128 &&
                        ir::CeilDiv(kernel_.rows, tiling.rows()) % 2 == 0 &&
                        target_.processors % 2 == 0;
    tiling.cluster = shares ? 2 : 1;
    const std::optional<TileLayout> layout =
        TileLayout::For(kernel_, values_, tiling, target_);
    if (!layout ||
        Registers(tiling, *layout) > RegisterLimit(tiling.groups, target_))
      return;
    const double tile_cycles = TileCycles(tiling, *layout);
    const int64_t tiles = ir::CeilDiv(kernel_.columns, tiling.columns);
    const bool stores = kernel_.Has(Use::kStore);
    for (int64_t parts = stores ? tiles : 1;
         parts <= (stores ? tiles : std::min(tiles, kMostParts));
         parts += 1 + parts / 8) {
      tiling.parts = ir::CeilDiv(tiles, ir::CeilDiv(tiles, parts));
      tiling.seconds = Seconds(tiling, tile_cycles);
      const bool countable =
          static_cast<double>(kernel_.batches() * tiling.parts) *
              static_cast<double>(ir::CeilDiv(kernel_.rows, tiling.rows())) <
          0x1p30;
      if (countable && (!best_ || tiling.seconds < best_->seconds))
        best_ = tiling;
    }
  }

  const TileKernel& kernel_;
  const bool masked_;
  const Target& target_;
  const TileValues values_;
  const bool wgmma_;
  const double cycle_;  // In seconds.
  double element_cycles_ = 0;
  double element_bytes_ = 0;    // Loaded and stored.
  double computed_cycles_ = 0;  // For a row's values in a piece.
  double other_bytes_ = 0;      // Read from memory.
  std::optional<Tiling> best_;
};

}  // namespace

int RegisterLimit(int groups, const Target& target) {
  constexpr int kWithWgmma[] = {255, 240, 160, 112};
  constexpr int kOtherwise[] = {255, 168, 128, 96};
  return (target.tensor_cores == Target::kWgmma ? kWithWgmma
                                                : kOtherwise)[groups - 1];
}

int64_t TilesInPart(const TileKernel& kernel, const Tiling& tiling) {
  return ir::CeilDiv(ir::CeilDiv(kernel.columns, tiling.columns), tiling.parts);
}

std::optional<Tiling> ChooseTiling(const TileKernel& kernel, bool masked,
                                   const Target& target) {
  if (std::max(kernel.rows, kernel.columns) >= int64_t{1} << 30)
    return std::nullopt;
  return Chooser(kernel, masked, target).Run();
}

}  // namespace tarry::codegen::cuda
