#include "codegen/plan/target.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tarry::codegen {

std::string Target::Name() const {
  return kind == kCpu ? "cpu" : absl::StrCat("sm_", arch);
}

Target CudaTarget(int arch) {
  // The figures are an H100's for data-centre parts from Hopper on, and a
  // mid-range card's for the rest.
  const bool large = arch >= 90 && arch < 110;
  const int processors = large ? 132 : 80;
  return {.kind = Target::kCuda,
          .arch = arch,
          .processors = processors,
          .cache_bytes = int64_t{large ? 50 : 6} << 20,
          .bytes_per_second = large ? 3e12 : 0.9e12,
          .instructions_per_second = processors * 128 * 1.7e9,
          .launch_seconds = 3e-6,
          .max_cluster = arch >= 90 ? (large ? 16 : 8) : 1,
          .max_argument_bytes = arch >= 90 ? 32764 : 4096,
          .most_shared_bytes = int64_t{1024} * (large                      ? 227
                                                : arch == 80 || arch == 87 ? 163
                                                : arch > 80 ? 99
                                                            : 64),
          .tensor_cores = arch == 90   ? Target::kWgmma
                          : arch >= 80 ? Target::kMmaSync
                                       : Target::kUnused,
          .half_flops = processors * (arch >= 100 && large ? 9e12
                                      : large              ? 5.6e12
                                      : arch == 80         ? 2.4e12
                                                           : 1.1e12)};
}

Target CpuTarget(int threads) {
  // Memory saturates long before a large machine runs out of cores.
  constexpr int kThreadsThatSaturateMemory = 8;
  return {
      .kind = Target::kCpu,
      .processors = threads,
      .cache_bytes = 1 << 20,
      .bytes_per_second = 12e9 * std::min(threads, kThreadsThatSaturateMemory),
      .instructions_per_second = 40e9 * threads,
      .launch_seconds = 2e-6};
}

std::optional<Target> ParseTarget(std::string_view text, int cpu_threads) {
  if (text == "cpu") return CpuTarget(cpu_threads);
  int arch = 0;
  if (absl::ConsumePrefix(&text, "sm_") && absl::SimpleAtoi(text, &arch) &&
      arch >= 70 && arch < 1000) {
    return CudaTarget(arch);
  }
  return std::nullopt;
}

}  // namespace tarry::codegen
