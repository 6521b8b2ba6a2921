#ifndef TARRY_CODEGEN_KERNEL_SERIAL_H_
#define TARRY_CODEGEN_KERNEL_SERIAL_H_

#include <vector>

#include "codegen/kernel/kernel.h"

namespace tarry::codegen {

// A kernel's work by when it is done. Values are in order, without the
// kCarried.
struct SerialParts {
  SerialParts(const Kernel& kernel, const SerialAxis& serial);

  std::vector<ValueId> before;
  std::vector<ValueId> in_step;
  // The loads of `in_step` that need no value, and so can be made early.
  std::vector<ValueId> ahead;
  std::vector<Store> step_stores;
  std::vector<Store> last_stores;
};

// The instructions of one step, with each value computed once.
double StepInstructions(const Kernel& kernel, const SerialParts& parts);

// Steps between looks at whether a row has settled.
inline constexpr int kSettlingPeriod = 16;

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_KERNEL_SERIAL_H_
