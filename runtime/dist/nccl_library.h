#ifndef TARRY_RUNTIME_DIST_NCCL_LIBRARY_H_
#define TARRY_RUNTIME_DIST_NCCL_LIBRARY_H_

#include <cstddef>

#include "runtime/os/library_report.h"
#include "tarry/dtype.h"

namespace tarry::runtime::dist {

// NCCL's functions, without their prefix. Its enumerations are ints here.
struct Nccl {
  struct Id {
    char bytes[128];
  };

  LibraryReport report;

  int (*GetVersion)(int*);
  const char* (*GetErrorString)(int);
  const char* (*GetLastError)(void*);
  int (*GetUniqueId)(Id*);
  int (*CommInitRank)(void**, int, Id, int);
  int (*CommSplit)(void*, int, int, void**, void*);
  int (*CommAbort)(void*);
  int (*CommCount)(void*, int*);
  int (*CommCuDevice)(void*, int*);
  int (*CommUserRank)(void*, int*);
  int (*CommGetAsyncError)(void*, int*);
  int (*GroupStart)();
  int (*GroupEnd)();
  int (*AllReduce)(const void*, void*, size_t, int, int, void*, void*);
  int (*ReduceScatter)(const void*, void*, size_t, int, int, void*, void*);
  int (*Broadcast)(const void*, void*, size_t, int, int, void*, void*);
  int (*AllGather)(const void*, void*, size_t, int, void*, void*);
  int (*Send)(const void*, size_t, int, int, void*, void*);
  int (*Recv)(void*, size_t, int, int, void*, void*);

  // Of a dtype that NCCL reduces.
  static int TypeOf(DType dtype);
  // Throws DeviceError unless it is ncclSuccess.
  void Check(int status) const;
};

// Only `report` is set unless it was found.
const Nccl& GetNccl();

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_NCCL_LIBRARY_H_
