// Machine code that is loaded on a GPU.

#ifndef TARRY_RUNTIME_CUDA_KERNEL_H_
#define TARRY_RUNTIME_CUDA_KERNEL_H_

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cuda/driver.h"
#include "runtime/device/backend.h"

namespace tarry::runtime::cuda {

class CudaKernel final : public Kernel {
 public:
  CudaKernel(CUcontext context, const std::string& name,
             std::string_view cubin);
  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;
  ~CudaKernel() override;

  CUfunction function() const { return function_; }
  // For errors.
  const std::string& launching() const { return launching_; }

  // Call it in the context, before a launch with clusters of this many blocks.
  void AllowCluster(int blocks) const;
  // The same for all that a launch asks.
  void Allow(const codegen::Launch& launch) const;

 private:
  const CUcontext context_;
  const std::string launching_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  mutable std::atomic<bool> allows_large_clusters_{false};
  mutable std::mutex allowing_;
  mutable std::atomic<int> allowed_shared_bytes_{0};
};

// A launch's words as its kernel takes them: with their tensor maps encoded.
class KernelArguments {
 public:
  KernelArguments(const codegen::Launch& launch, const uint64_t* words);
  KernelArguments(const KernelArguments&) = delete;
  KernelArguments& operator=(const KernelArguments&) = delete;

  void** pointers() { return &first_; }

 private:
  std::vector<CUtensorMap> encoded_;  // And then the other words.
  void* first_;
};

// The most blocks, of any size, that the device can run as one cluster.
int LargestCluster(CUcontext context);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_KERNEL_H_
