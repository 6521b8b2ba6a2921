#ifndef TARRY_RUNTIME_EXECUTE_REPEATED_PLAN_H_
#define TARRY_RUNTIME_EXECUTE_REPEATED_PLAN_H_

#include <memory>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"
#include "runtime/execute/kernel_cache.h"

namespace tarry::runtime {

// Runs a codegen::RepeatedPlan as a Script. The device repeats it by itself
// where it can be recorded, unless the host could queue it all at once.
std::shared_ptr<const Routine> PrepareRepetition(
    const codegen::LibraryCall& call, Device& device, Caches caches);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_REPEATED_PLAN_H_
