#include "codegen/cuda/schedules/reuse.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "codegen/kernel/transform.h"

namespace tarry::codegen::cuda {
namespace {

constexpr int kRounds = 3;
// A larger body takes longer to compile, so it must pay by a clear margin.
constexpr double kRequiredGain = 0.975;

// The longest run of `var` within which no pad or concat changes operand.
int64_t SeamSpacing(const Kernel& kernel, VarId var) {
  int64_t spacing = kernel.indices.extent(var);
  for (const Value& value : kernel.values()) {
    if (value.kind != Value::kInRange || value.vars != Bit(var) ||
        kernel.indices.Stride(value.index, var) != 1) {
      continue;
    }
    spacing = std::gcd(
        spacing, std::gcd(kernel.indices[value.index].constant, value.number));
  }
  return spacing;
}

int64_t SizeAfter(const Kernel& kernel, VarId var, int64_t factor) {
  return kernel.size() +
         (factor - 1) *
             std::ranges::count_if(kernel.values(), [&](const Value& value) {
               return (value.vars & Bit(var)) != 0;
             });
}

}  // namespace

Kernel ExposeReuse(Kernel kernel, bool contracts,
                   absl::FunctionRef<double(const Kernel&)> seconds) {
  double best_seconds = seconds(kernel);
  for (int round = 0; round < kRounds; ++round) {
    std::optional<Kernel> best;
    const auto consider = [&](const Kernel& from, size_t row, int64_t factor) {
      if (SizeAfter(from, from.rows[row], factor) > kMaxUnrolledValues) return;
      Kernel unrolled = Unroll(from, from.rows[row], factor);
      const double estimate = seconds(unrolled);
      if (estimate < best_seconds * (best && !contracts ? 1 : kRequiredGain)) {
        best_seconds = estimate;
        best = std::move(unrolled);
      }
    };
    for (size_t row = 0; row < kernel.rows.size(); ++row) {
      const VarId var = kernel.rows[row];
      const int64_t extent = kernel.indices.extent(var);
      if (extent <= kShortAxis) {
        consider(kernel, row, extent);
        continue;
      }
      if (contracts && extent <= kThinAxis) consider(kernel, row, extent);
      const int64_t spacing = SeamSpacing(kernel, var);
      if (spacing < extent && extent / spacing <= kShortAxis) {
        consider(Split(kernel, var, spacing), row, extent / spacing);
      }
      if (contracts || row + 1 < kernel.rows.size()) {
        for (int64_t factor : {2, 4}) consider(kernel, row, factor);
      }
    }
    if (!best) break;
    kernel = std::move(*best);
  }
  return kernel;
}

}  // namespace tarry::codegen::cuda
