#ifndef TARRY_RUNTIME_CUDA_STREAM_H_
#define TARRY_RUNTIME_CUDA_STREAM_H_

#include <cuda.h>

#include <atomic>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "runtime/backend.h"
#include "runtime/cuda/event.h"
#include "runtime/stream.h"

namespace tarry::runtime::cuda {

class Staging;

// The one function of a loaded cubin.
class CudaKernel final : public Kernel {
 public:
  CudaKernel(CUcontext context, const std::string& name,
             std::string_view cubin);
  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;
  ~CudaKernel() override;

  CUfunction function() const { return function_; }

 private:
  friend class CudaStream;

  const CUcontext context_;
  const std::string launching_;  // For errors.
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  mutable std::atomic<bool> allows_large_clusters_{false};
};

class CudaStream final : public Stream {
 public:
  CudaStream(Device& device, CUcontext context, Staging& staging);

  CUstream handle() const { return stream_; }
  // Whether launches may be programmatic.
  void set_may_start_early(bool may) { may_start_early_ = may; }

  void Launch(const Kernel& kernel, const codegen::Launch& launch,
              const uint64_t* words) override;
  void Clear(void* to, int64_t bytes) override;
  void Copy(void* to, const void* from, int64_t bytes) override;
  void CopyFromHost(void* to, const void* from, int64_t bytes) override;
  void CopyToHost(void* to, const void* from, int64_t bytes) override;
  void* KernelCounters() override { return counters_; }
  void WaitFor(Stream& other) override;
  void WaitFor(const Event& event) override;
  std::unique_ptr<Event> RecordEvent() override;
  void* native_handle() const override { return stream_; }
  void Borrow(void* native_handle) override;
  void EndBorrowing() override { MoveTo(own_stream_); }

 private:
  void Drain() override;
  void SetMarker() override;
  bool MarkerReached() override { return marker_.Reached(); }

  void MoveTo(CUstream stream);

  const CUcontext context_;
  Staging& staging_;
  const CudaEvent marker_;
  const CudaEvent moved_;
  CUstream own_stream_ = nullptr;
  // Shared by the calls that a buffer's holder may make while `stream_` moves.
  std::shared_mutex moving_;
  CUstream stream_ = nullptr;
  bool may_start_early_ = true;
  void* counters_ = nullptr;
};

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_STREAM_H_
