// What mpirun, srun and torchrun tell the processes that they start.

#ifndef TARRY_RUNTIME_DIST_LAUNCHER_H_
#define TARRY_RUNTIME_DIST_LAUNCHER_H_

#include <cstdint>
#include <string>

namespace tarry::runtime::dist {

struct Launcher {
  enum Kind : uint8_t { kNone, kTorchrun, kOpenMpi, kMpich, kSlurm };

  Kind kind = kNone;
  int rank = 0;
  int size = 1;
  int local_rank = 0;  // Among those on this machine.
  // Where rank 0 may listen, unless the launcher is an MPI's.
  std::string host = "";
  int port = 0;

  // From the environment. Throws ValueError if that contradicts itself.
  static Launcher Find();
};

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_LAUNCHER_H_
