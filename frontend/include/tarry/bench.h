// Timing an expression, as `tarry bench` does.

#ifndef TARRY_BENCH_H_
#define TARRY_BENCH_H_

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <vector>

#include "tarry/array.h"
#include "tarry/export.h"
#include "tarry/nest.h"

namespace tarry {

struct Benchmark {
  double seconds = 0;  // The median for one evaluation, on the device's clock.
  std::int64_t bytes_moved = 0;    // The plan's estimate.
  std::int64_t minimum_bytes = 0;  // Each input and each output once.
  // `minimum_bytes` in that time, against a large copy on the same device.
  double bandwidth_share = 0;
  int kernels = 0;
  int library_calls = 0;
  double compile_seconds = 0;  // With no cache.
  // With a kernel for each operation. Nothing if that does not fit in memory.
  std::optional<double> unfused_seconds;
};

// One line.
TARRY_API std::ostream& operator<<(std::ostream& out, const Benchmark& result);

namespace detail {
TARRY_API Benchmark bench(const std::function<std::vector<Array>()>& function);
}  // namespace detail

// Calls `function` once, and times the evaluation of the nest of arrays that it
// returns. All their pending work counts, so evaluate the inputs first. Throws
// ValueError if the function evaluates anything itself.
template <typename Function>
Benchmark bench(Function&& function) {
  return detail::bench([&] { return detail::arrays_of(function()); });
}

}  // namespace tarry

#endif  // TARRY_BENCH_H_
