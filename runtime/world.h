// The groups that a program starts from.

#ifndef TARRY_RUNTIME_WORLD_H_
#define TARRY_RUNTIME_WORLD_H_

#include <cstdint>

#include "runtime/device/device.h"
#include "runtime/dist/group.h"

namespace tarry::runtime {

// All the processes that the launcher started. The first call joins them, on
// `device`; if that is null, on the default device, which it first makes the
// GPU of this rank.
dist::Group& World(Device* device);

// `communicator` is the host's MPI_Comm. GPUs get NCCL beside it.
dist::Group& BorrowedFromMpi(uintptr_t communicator, Device& device);
dist::Group& BorrowedFromNccl(void* communicator, Device& device);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_WORLD_H_
