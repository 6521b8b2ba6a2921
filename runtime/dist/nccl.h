#ifndef TARRY_RUNTIME_DIST_NCCL_H_
#define TARRY_RUNTIME_DIST_NCCL_H_

#include "runtime/dist/group.h"
#include "runtime/dist/launcher.h"
#include "runtime/os/library_report.h"

namespace tarry::runtime::dist {

const LibraryReport& NcclReport();

// Gives the processes of `parts`, which has a device and a channel, a transport
// between their GPUs.
std::unique_ptr<Transport> StartNccl(const Group::Parts& parts);

// A whole group, for a launcher that has no MPI.
Group::Parts NcclWorld(const Launcher& launcher, Device& device);
// The same from a copy of the host's ncclComm_t.
Group::Parts BorrowNccl(void* communicator, Device& device);

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_NCCL_H_
