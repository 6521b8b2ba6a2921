#ifndef TARRY_RUNTIME_EXECUTE_GROUPS_H_
#define TARRY_RUNTIME_EXECUTE_GROUPS_H_

#include <memory>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"

namespace tarry::runtime {

// A kGroupedMatmul as one product for each group. A run waits for the groups'
// ends, since the libraries take sizes from the host.
std::shared_ptr<const Routine> PrepareGroups(const codegen::LibraryCall& call,
                                             Device& device);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_GROUPS_H_
