#ifndef TARRY_CODEGEN_PLAN_TARGET_H_
#define TARRY_CODEGEN_PLAN_TARGET_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tarry/dtype.h"

namespace tarry::codegen {

// All that planning may know about a device. A plan is a pure function of a
// graph and a target, so nothing here is measured.
struct Target {
  enum Kind : uint8_t { kCpu, kCuda };

  Kind kind = kCpu;
  // CUDA: 10 * major + minor compute capability.
  int arch = 0;
  // Multiprocessors, or CPU threads.
  int processors = 1;
  // The L2 of a GPU, or the cache that one CPU core has to itself.
  int64_t cache_bytes = 0;
  // Nominal rates for the whole device, used only to compare choices.
  double bytes_per_second = 0;
  double instructions_per_second = 0;  // Scalar f32 operations.
  double launch_seconds = 0;
  // CUDA: the most blocks in a cluster; 1 where there are no clusters.
  int max_cluster = 1;
  // CUDA: whether a launch can have a block on every multiprocessor at once.
  bool cooperates = true;
  // CUDA: the most bytes of arguments in one launch.
  int max_argument_bytes = 4096;
  // CUDA: the static shared memory that schedules may give a block, which
  // leaves a little for flags.
  int64_t shared_bytes = int64_t{47} * 1024;
  // CUDA: a multiprocessor's registers, and the threads with which it hides
  // latency well.
  int64_t registers = 65536;
  int64_t busy_threads = 512;
  // CUDA: the most shared memory that a block can ask for.
  int64_t most_shared_bytes = int64_t{48} * 1024;
  // CUDA: the instructions by which generated kernels use the tensor cores, and
  // the rate at which libraries multiply halves.
  enum TensorCores : uint8_t { kUnused, kMmaSync, kWgmma };
  TensorCores tensor_cores = kUnused;
  double half_flops = 0;
  // CUDA: the widest result of a tiled kernel's second product.
  static constexpr int64_t kMostTiledWidth = 256;
  // For tests and benchmarks: products are tiled or cut into blocks wherever
  // they can be, whatever the estimates say, and a wait that hangs traps.
  bool always_tiles = false;
  bool traps_hangs = false;

  // "cpu" or "sm_90".
  std::string Name() const;

  // CUDA: a contraction of fewer rows would leave the card idle.
  int64_t LeastContractionRows() const { return int64_t{8} * processors; }

  // Whether its libraries multiply and convolve this float type as it is.
  bool Multiplies(DType dtype) const {
    return dtype == bf16 ? kind == kCuda && arch >= 80
                         : dtype != f16 || kind == kCuda;
  }
};

// A typical card of this architecture. The runtime corrects it with what the
// driver reports.
Target CudaTarget(int arch);
Target CpuTarget(int threads);

// Reads "sm_NN" from sm_70 on, or "cpu", which gets `cpu_threads`.
std::optional<Target> ParseTarget(std::string_view text, int cpu_threads);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_PLAN_TARGET_H_
