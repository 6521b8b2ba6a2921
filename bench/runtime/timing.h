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

// For one call: the median of 7 batches, after one that warms up.
template <typename Call>
double Microseconds(int calls, Call&& call) {
  const auto batch = [&] {
    for (int i = 0; i < calls; ++i) call();
  };
  batch();
  std::array<double, 7> times = {};
  for (double& time : times) time = Seconds(batch);
  std::ranges::sort(times);
  return times[times.size() / 2] / calls * 1e6;
}

#endif  // TARRY_BENCH_RUNTIME_TIMING_H_
