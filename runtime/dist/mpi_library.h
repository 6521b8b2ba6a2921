#ifndef TARRY_RUNTIME_DIST_MPI_LIBRARY_H_
#define TARRY_RUNTIME_DIST_MPI_LIBRARY_H_

#include <array>
#include <cstdint>

#include "runtime/os/library_report.h"
#include "tarry/dtype.h"

namespace tarry::runtime::dist {

// MPI's functions, without their prefix, and its constants.
struct Mpi {
  // A handle is an int in MPICH and a pointer elsewhere. Either is passed in
  // one word, and fills the low end of a word that was zero.
  using Handle = uintptr_t;

  LibraryReport report;

  int (*Init_thread)(int*, char***, int, int*);
  int (*Initialized)(int*);
  int (*Finalize)();
  int (*Finalized)(int*);
  int (*Error_string)(int, char*, int*);
  int (*Get_library_version)(char*, int*);
  int (*Comm_dup)(Handle, Handle*);
  int (*Comm_rank)(Handle, int*);
  int (*Comm_size)(Handle, int*);
  int (*Comm_split)(Handle, int, int, Handle*);
  int (*Comm_set_errhandler)(Handle, Handle);
  int (*Test)(Handle*, int*, Handle);
  int (*Isend)(const void*, int, Handle, int, int, Handle, Handle*);
  int (*Irecv)(void*, int, Handle, int, int, Handle, Handle*);
  int (*Ibcast)(void*, int, Handle, int, Handle, Handle*);
  int (*Iallreduce)(const void*, void*, int, Handle, Handle, Handle, Handle*);
  int (*Ireduce_scatter_block)(const void*, void*, int, Handle, Handle, Handle,
                               Handle*);
  int (*Iallgather)(const void*, int, Handle, void*, int, Handle, Handle,
                    Handle*);
  int (*Ialltoall)(const void*, int, Handle, void*, int, Handle, Handle,
                   Handle*);

  Handle world;
  Handle errors_return;
  Handle no_status;
  int serialized;                    // The level of thread support.
  std::array<Handle, 4> reductions;  // By ir::Collective::Reduction.
  // The signed integers by size, the unsigned ones, float and double.
  std::array<Handle, 10> types;

  // Any other dtype is only moved, as an unsigned integer.
  Handle TypeOf(DType dtype) const;
  bool IsRunning() const;
  // Throws DeviceError unless it is MPI_SUCCESS.
  void Check(int status) const;
};

// Only `report` is set unless it was found.
const Mpi& GetMpi();

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_MPI_LIBRARY_H_
