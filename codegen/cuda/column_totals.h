#ifndef TARRY_CODEGEN_CUDA_COLUMN_TOTALS_H_
#define TARRY_CODEGEN_CUDA_COLUMN_TOTALS_H_

#include <cstdint>
#include <vector>

#include "codegen/schedule.h"

namespace tarry::codegen::cuda {

// Where a kernel leaves the teams' totals for one of its kColumnReduce stores:
// a row-major [teams, columns] array, `offset` bytes into its scratch space.
struct PartialTotals {
  int store = 0;
  int64_t offset = 0;
};

// Adds to `emitted` the small kernel that combines them and makes those stores.
void FinishColumnTotals(const Kernel& kernel, int64_t teams,
                        const std::vector<PartialTotals>& partials,
                        const Target& target, Emitted& emitted);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_COLUMN_TOTALS_H_
