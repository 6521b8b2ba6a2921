// MPI, in any of its three binary interfaces: MPICH's, Open MPI's, and that of
// the standard.

#ifndef TARRY_RUNTIME_DIST_MPI_H_
#define TARRY_RUNTIME_DIST_MPI_H_

#include <cstdint>

#include "runtime/dist/group.h"
#include "runtime/os/library_report.h"

namespace tarry::runtime::dist {

// Loads the library that suits the launcher, but does not start it.
const LibraryReport& MpiReport();

// All but the device, for MPI_COMM_WORLD. Starts MPI unless the host has.
Group::Parts MpiWorld();
// The same for a duplicate of the host's MPI_Comm.
Group::Parts BorrowMpi(uintptr_t communicator);

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_MPI_H_
