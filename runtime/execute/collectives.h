#ifndef TARRY_RUNTIME_EXECUTE_COLLECTIVES_H_
#define TARRY_RUNTIME_EXECUTE_COLLECTIVES_H_

#include <memory>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"

namespace tarry::runtime {

// The routine that starts a kCollective, or that awaits it.
std::shared_ptr<const Routine> PrepareCollective(
    const codegen::LibraryCall& call);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_COLLECTIVES_H_
