#ifndef TARRY_FRONTEND_CLI_MEASURE_H_
#define TARRY_FRONTEND_CLI_MEASURE_H_

#include <cstdint>
#include <optional>
#include <string>

#include "frontend/program/program.h"

namespace tarry::cli {

struct Measurement {
  std::string name;
  double seconds = 0;
  int64_t bytes_moved = 0;
  int64_t minimum_bytes = 0;
  int kernels = 0;
  int library_calls = 0;
  double compile_seconds = 0;
  // From building the graph to the finished result, with no cache.
  double first_result_seconds = 0;
  // Nothing if the unfused form does not fit in memory.
  std::optional<double> unfused_seconds;
  std::string checked_against;

  double BandwidthShare(double copy_bandwidth) const {
    return static_cast<double>(minimum_bytes) / seconds / copy_bandwidth;
  }
};

// Checks a program's results and times it, on the thread's device. Throws if a
// result is wrong.
Measurement Measure(const frontend::Program& program,
                    const frontend::GivenInputs& given);

}  // namespace tarry::cli

#endif  // TARRY_FRONTEND_CLI_MEASURE_H_
