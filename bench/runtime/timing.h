#ifndef TARRY_BENCH_RUNTIME_TIMING_H_
#define TARRY_BENCH_RUNTIME_TIMING_H_

#include <algorithm>
#include <array>
#include <chrono>

#include "tarry/device.h"

// The host's time from an idle device until `work` has finished there.
template <typename Work>
double Seconds(Work&& work) {
  tarry::default_device().synchronize();
  const auto start = std::chrono::steady_clock::now();
  work();
  tarry::default_device().synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

// For one call of each: the median of 7 batches, after one that warms up. The
// batches take turns, so that a change in the host's pace affects all alike.
template <typename... Call>
std::array<double, sizeof...(Call)> EachMicroseconds(int calls,
                                                     Call&&... call) {
  const auto batch = [calls](auto& one) {
    return Seconds([&] {
      for (int i = 0; i < calls; ++i) one();
    });
  };
  (batch(call), ...);
  constexpr size_t kBatches = 7;
  std::array<std::array<double, kBatches>, sizeof...(Call)> times = {};
  for (size_t turn = 0; turn < kBatches; ++turn) {
    size_t which = 0;
    ((times[which++][turn] = batch(call)), ...);
  }
  std::array<double, sizeof...(Call)> medians = {};
  for (size_t which = 0; which < medians.size(); ++which) {
    std::ranges::sort(times[which]);
    medians[which] = times[which][kBatches / 2] / calls * 1e6;
  }
  return medians;
}

template <typename Call>
double Microseconds(int calls, Call&& call) {
  return EachMicroseconds(calls, call)[0];
}

#endif  // TARRY_BENCH_RUNTIME_TIMING_H_
