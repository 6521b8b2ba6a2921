#include "codegen/cuda/cost/stencil_loop.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/schedules/serial.h"

namespace tarry::codegen::cuda {
namespace {

constexpr int64_t kMostWords = 64;  // Of a thread's points.
constexpr double kMostInstructions = 3000;
constexpr int64_t kMostSteps = 64;
constexpr int kMostLanes = 4;
// A warp's loads should cover whole lines.
constexpr int64_t kLeastLastThreads = 8;
// To write a word of shared memory, and read it.
constexpr double kFaceInstructions = 5;
constexpr double kShuffleInstructions = 2;
constexpr double kStepInstructions = 30;
// In a kernel that takes one step: for each point's address and store, and for
// each neighbour that it reads.
constexpr double kPointInstructions = 10;
constexpr double kReadInstructions = 5;
constexpr double kTileSeconds = 1.5e-6;
// The share of the lesser of arithmetic and traffic that the greater fails to
// hide.
constexpr double kUnhidden = 0.4;
constexpr double kCacheSpeedup = 2;

class Search {
 public:
  Search(const Kernel& kernel, const SerialAxis& serial, const Target& target)
      : target_(target), points_(static_cast<double>(serial.items)) {
    const SerialParts parts(kernel, serial);
    instructions_ = StepInstructions(kernel, parts);
    for (const VarId var : kernel.rows)
      tiling_.axes.push_back({kernel.indices.extent(var)});
    std::set<ValueId> shown;
    for (const ValueId id : parts.in_step) {
      if (kernel[id].kind != Value::kExchanged) continue;
      --instructions_;
      single_step_extra_ += kReadInstructions;
      if (shown.insert(kernel[id].operands[0]).second)
        shown_words_ += RegisterWords(kernel[id].dtype);
      for (size_t a = 0; a < kernel.rows.size(); ++a) {
        tiling_.axes[a].radius =
            std::max(tiling_.axes[a].radius,
                     std::abs(serial.offsets[kernel[id].number][a]));
      }
    }
    for (const ValueId id : parts.before) {
      if (kernel[id].kind != Value::kLoad ||
          kernel[id].vars != kernel.row_set())
        continue;
      words_ += RegisterWords(kernel[id].dtype);
      bytes_read_ += itemsize(kernel[id].dtype);
    }
    for (const SerialAxis::Carry& carry : serial.carries) {
      if ((kernel[carry.current].vars & kernel.row_set()) != 0)
        bytes_written_ += itemsize(kernel[carry.current].dtype);
    }
    if (tiling_.axes.back().extent % kMostLanes == 0)
      tiling_.lanes = kMostLanes;
  }

  std::optional<StencilTiling> Run() && {
    best_seconds_ = std::max(Traffic(points_),
                             points_ * (instructions_ + single_step_extra_) /
                                 target_.instructions_per_second) +
                    target_.launch_seconds;
    Divide(0, kMostWords / std::max<int64_t>(words_, 1),
           StencilTiling::kThreads);
    return best_;
  }

 private:
  double Traffic(double points_read) const {
    const bool cached = points_ * (bytes_read_ + bytes_written_) <
                        static_cast<double>(target_.cache_bytes) / 2;
    return (points_read * bytes_read_ + points_ * bytes_written_) /
           target_.bytes_per_second / (cached ? kCacheSpeedup : 1);
  }

  // Shares what remains among this axis and the later ones.
  void Divide(size_t a, int64_t most_points, int64_t threads) {
    if (a == tiling_.axes.size()) return Consider();
    StencilTiling::Axis& axis = tiling_.axes[a];
    const bool last = a + 1 == tiling_.axes.size();
    if (last && threads < kLeastLastThreads) return;
    for (axis.points = last ? tiling_.lanes : 1;
         axis.points <= std::min(most_points, axis.extent); axis.points *= 2) {
      if (axis.points < axis.radius) continue;
      if (last && a > 0 &&
          axis.points > std::max<int64_t>(kMostLanes, axis.radius))
        break;
      for (axis.threads = last ? threads : 1; axis.threads <= threads;
           axis.threads *= 2)
        Divide(a + 1, most_points / axis.points, threads / axis.threads);
    }
  }

  void Consider() {
    int64_t hidden = 1;
    int64_t shuffles = 0;
    for (size_t a = 0; a < tiling_.axes.size(); ++a) {
      const StencilTiling::Axis& axis = tiling_.axes[a];
      hidden *= tiling_.IsInWarp(a)
                    ? axis.points
                    : std::max<int64_t>(axis.points - 2 * axis.radius, 0);
      if (tiling_.IsInWarp(a))
        shuffles +=
            2 * axis.radius * tiling_.points() / axis.points * shown_words_;
    }
    const int64_t face_words = (tiling_.points() - hidden) * shown_words_;
    const double each = static_cast<double>(tiling_.points()) * instructions_ +
                        static_cast<double>(face_words) * kFaceInstructions +
                        static_cast<double>(shuffles) * kShuffleInstructions +
                        kStepInstructions;
    if (2 * 4 * face_words * StencilTiling::kThreads > target_.shared_bytes ||
        each > kMostInstructions)
      return;
    for (tiling_.steps = 1; tiling_.steps <= kMostSteps; ++tiling_.steps) {
      for (StencilTiling::Axis& axis : tiling_.axes)
        axis.halo = axis.radius * tiling_.steps;
      tiling_.axes.back().halo =
          ir::RoundUp(tiling_.axes.back().halo, tiling_.lanes);
      if (std::ranges::any_of(
              tiling_.axes, [](const auto& axis) { return axis.inner() <= 0; }))
        return;
      const auto steps = static_cast<double>(tiling_.steps);
      const auto turns =
          static_cast<double>(ir::CeilDiv(tiling_.tiles(), target_.processors));
      const double arithmetic =
          turns * steps * each *
          std::max(kLoneInstructionSeconds,
                   StencilTiling::kThreads * target_.processors /
                       target_.instructions_per_second);
      // Neighbouring tiles find half of their halos in the cache.
      const double traffic = std::max(
          Traffic((points_ +
                   static_cast<double>(tiling_.tiles() * tiling_.points() *
                                       StencilTiling::kThreads)) /
                  2),
          turns * kTileSeconds / StencilTiling::kResidentBlocks);
      tiling_.seconds = (std::max(arithmetic, traffic) +
                         kUnhidden * std::min(arithmetic, traffic) +
                         kGridBarrierSeconds + kTileSeconds) /
                        steps;
      if (tiling_.seconds >= best_seconds_) continue;
      best_seconds_ = tiling_.seconds;
      best_ = tiling_;
    }
  }

  const Target& target_;
  const double points_;
  // For each point.
  double instructions_ = 0;
  double single_step_extra_ = kPointInstructions;
  double bytes_read_ = 0;
  double bytes_written_ = 0;
  int64_t words_ = 0;
  int64_t shown_words_ = 0;
  StencilTiling tiling_;
  double best_seconds_ = 0;
  std::optional<StencilTiling> best_;
};

}  // namespace

int64_t StencilTiling::tiles() const {
  int64_t product = 1;
  for (const Axis& axis : axes) product *= axis.tiles();
  return product;
}

bool StencilTiling::IsInWarp(size_t axis) const {
  int64_t threads = 1;
  for (; axis < axes.size(); ++axis) threads *= axes[axis].threads;
  return threads <= kWarpThreads;
}

int64_t StencilTiling::points() const {
  int64_t product = 1;
  for (const Axis& axis : axes) product *= axis.points;
  return product;
}

std::optional<StencilTiling> ChooseStencilTiling(const Kernel& kernel,
                                                 const SerialAxis& serial,
                                                 const Target& target) {
  return Search(kernel, serial, target).Run();
}

}  // namespace tarry::codegen::cuda
