#ifndef TARRY_CODEGEN_CUDA_COST_STENCIL_LOOP_H_
#define TARRY_CODEGEN_CUDA_COST_STENCIL_LOOP_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/kernel/serial.h"
#include "codegen/plan/target.h"

namespace tarry::codegen::cuda {

// How a block takes a tile of a stencil through several steps.
struct StencilTiling {
  static constexpr int kThreads = 256;
  static constexpr int kResidentBlocks = 2;

  struct Axis {
    int64_t extent = 1;
    int64_t radius = 0;
    int64_t points = 1;  // Of each thread.
    int64_t threads = 1;
    int64_t halo = 0;

    int64_t inner() const { return points * threads - 2 * halo; }
    int64_t tiles() const { return ir::CeilDiv(extent, inner()); }
  };

  int64_t tiles() const;
  int64_t points() const;
  // Whether the threads along an axis all lie in one warp.
  bool IsInWarp(size_t axis) const;

  std::vector<Axis> axes = {};
  int lanes =
      1;  // Points along the last axis that are never parted by an edge.
  int64_t steps = 1;
  double seconds = 0;  // For a step.
};

// The quickest, unless a pass over memory for each step is as quick.
std::optional<StencilTiling> ChooseStencilTiling(const Kernel& kernel,
                                                 const SerialAxis& serial,
                                                 const Target& target);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_COST_STENCIL_LOOP_H_
