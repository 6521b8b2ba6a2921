#ifndef TARRY_RUNTIME_EXECUTE_ROUTINES_H_
#define TARRY_RUNTIME_EXECUTE_ROUTINES_H_

#include <memory>
#include <vector>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"
#include "runtime/execute/kernel_cache.h"

namespace tarry::runtime {

// The routine of each step of `graph`'s plan, from the device's cache if it has
// been prepared before. It is null unless the step is a library call that the
// library accepts.
std::vector<std::shared_ptr<const Routine>> LoadRoutines(
    const ir::Graph& graph, const codegen::Plan& plan, Device& device,
    Caches caches);

// Adds the optional calls that the device's libraries lack.
void FindDeclined(const ir::Graph& graph, const codegen::Plan& plan,
                  Device& device, std::vector<ir::Operation>& declined);

// As Backend::Prepare, but cached.
std::shared_ptr<const Routine> RoutineFor(const codegen::LibraryCall& call,
                                          absl::Span<const int> alignments,
                                          Device& device);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_ROUTINES_H_
