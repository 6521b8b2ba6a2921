#include "runtime/cuda/kernel.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "runtime/cuda/graph.h"

namespace tarry::runtime::cuda {

namespace {

constexpr int kLargestPortableCluster = 8;

CUtensorMap Encode(const codegen::MatrixWords& matrices) {
  constexpr uint64_t kLineBytes = 128;
  const cuuint32_t box[] = {
      static_cast<cuuint32_t>(kLineBytes / matrices.item_bytes),
      static_cast<cuuint32_t>(matrices.box_lines), 1};
  const cuuint32_t steps[] = {1, 1, 1};
  CUtensorMap map;
  // Only TF32 is more than bytes to the copy, which rounds it.
  Check(GetDriver().cuTensorMapEncodeTiled(
            &map,
            matrices.item_bytes == 4   ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
            : matrices.item_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                       : CU_TENSOR_MAP_DATA_TYPE_UINT8,
            std::size(box), std::bit_cast<void*>(matrices.address),
            matrices.sizes, matrices.strides, box, steps,
            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
            CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describing a matrix to the copy engine");
  // Drivers up to 13.1 let the engine read beyond a small tensor, unless this
  // bit is cleared.
  constexpr int kLastFaultyDriver = 13010;
  constexpr uint64_t kSmallBytes = 128 << 10;
  const uint64_t bytes = matrices.sizes[0] * matrices.item_bytes +
                         (matrices.sizes[1] - 1) * matrices.strides[0] +
                         (matrices.sizes[2] - 1) * matrices.strides[1];
  if (bytes < kSmallBytes && DriverVersion() <= kLastFaultyDriver)
    map.opaque[1] &= ~(uint64_t{1} << 21);
  return map;
}

}  // namespace

CudaKernel::CudaKernel(CUcontext context, const std::string& name,
                       std::string_view cubin)
    : context_(context), launching_(absl::StrCat("launching kernel ", name)) {
  const ContextScope driver(context_);
  const std::string loading = absl::StrCat("loading kernel ", name);
  Check(driver->cuModuleLoadData(&module_, cubin.data()), loading);
  const CUresult result =
      driver->cuModuleGetFunction(&function_, module_, name.c_str());
  if (result != CUDA_SUCCESS) driver->cuModuleUnload(module_);
  Check(result, loading);
}

CudaKernel::~CudaKernel() {
  ReleaseIn(context_, [this](const Driver& driver) {
    const std::lock_guard lock(CaptureMutex());
    driver.cuCtxSynchronize();  // A launch may still be queued.
    driver.cuModuleUnload(module_);
  });
}

void CudaKernel::AllowCluster(int blocks) const {
  if (blocks <= kLargestPortableCluster || allows_large_clusters_) return;
  Check(GetDriver().cuFuncSetAttribute(
            function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
        launching_);
  allows_large_clusters_ = true;
}

void CudaKernel::Allow(const codegen::Launch& launch) const {
  AllowCluster(launch.cluster);
  // The attribute is a limit, which a smaller launch must not lower.
  if (launch.dynamic_shared_bytes <= allowed_shared_bytes_) return;
  const std::lock_guard lock(allowing_);
  if (launch.dynamic_shared_bytes <= allowed_shared_bytes_) return;
  Check(GetDriver().cuFuncSetAttribute(
            function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            launch.dynamic_shared_bytes),
        launching_);
  allowed_shared_bytes_ = launch.dynamic_shared_bytes;
}

KernelArguments::KernelArguments(const codegen::Launch& launch,
                                 const uint64_t* words)
    : encoded_(launch.size_in_maps), first_(const_cast<uint64_t*>(words)) {
  if (encoded_.empty()) return;
  first_ = std::memcpy(encoded_.data(), words,
                       encoded_.size() * sizeof(CUtensorMap));
  for (int i = 0; i < launch.tensor_maps; ++i)
    encoded_[i] = Encode(std::bit_cast<codegen::MatrixWords>(encoded_[i]));
}

int LargestCluster(CUcontext context) {
  constexpr int kMostBlocks = 16;
  constexpr int kMostThreads = 1024;
  // The driver answers for a kernel. This one is never unloaded, since that
  // would wait for the whole device.
  const auto& probe =
      *new CudaKernel(context, "probe",
                      ".version 7.8\n.target sm_90\n.address_size 64\n"
                      ".visible .entry probe() { ret; }\n");
  const ContextScope driver(context);
  probe.AllowCluster(kMostBlocks);
  const CUlaunchConfig config = {.gridDimX = kMostBlocks,
                                 .gridDimY = 1,
                                 .gridDimZ = 1,
                                 .blockDimX = kMostThreads,
                                 .blockDimY = 1,
                                 .blockDimZ = 1};
  int blocks = 1;
  Check(driver->cuOccupancyMaxPotentialClusterSize(&blocks, probe.function(),
                                                   &config),
        "asking for the largest cluster");
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::max(blocks, 1))));
}

}  // namespace tarry::runtime::cuda
