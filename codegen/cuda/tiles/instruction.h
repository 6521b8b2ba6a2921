#ifndef TARRY_CODEGEN_CUDA_TILES_INSTRUCTION_H_
#define TARRY_CODEGEN_CUDA_TILES_INSTRUCTION_H_

#include <string>
#include <string_view>

#include "tarry/dtype.h"

namespace tarry::codegen::cuda {

// One step of a product. f32 factors are TF32.
struct Instruction {
  DType left = f16;
  DType right = f16;
  int columns = 0;
  bool left_in_registers = false;
  // Whether the depth is contiguous. Only halves can do without.
  bool left_deep = true;
  bool right_deep = true;

  // The struct that multiply_async or multiply_in_warp takes.
  std::string Definition(std::string_view name, bool wgmma) const;
};

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_TILES_INSTRUCTION_H_
