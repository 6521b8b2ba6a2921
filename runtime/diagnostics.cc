#include "runtime/diagnostics.h"

#include "runtime/cache/disk_cache.h"
#include "runtime/cpu/blas.h"
#include "runtime/cpu/compiler.h"
#include "runtime/cpu/fft.h"
#include "runtime/cuda/cublas.h"
#include "runtime/cuda/cudnn.h"
#include "runtime/cuda/cufft.h"
#include "runtime/cuda/cusolver.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/dist/mpi.h"
#include "runtime/dist/nccl.h"

namespace tarry::runtime {

std::vector<LibraryReport> ReportLibraries() {
  return {cuda::DriverReport(),  cuda::NvrtcReport(),    cuda::CublasReport(),
          cuda::CudnnReport(),   cuda::CusolverReport(), cuda::CufftReport(),
          cpu::CompilerReport(), cpu::BlasReport(),      cpu::FftReport(),
          dist::NcclReport(),    dist::MpiReport()};
}

DiskCacheInfo GetDiskCacheInfo() { return DiskCache::FromEnvironment().Info(); }

DiskCacheInfo ClearDiskCache() { return DiskCache::FromEnvironment().Clear(); }

}  // namespace tarry::runtime
