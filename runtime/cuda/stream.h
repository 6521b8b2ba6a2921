#ifndef TARRY_RUNTIME_CUDA_STREAM_H_
#define TARRY_RUNTIME_CUDA_STREAM_H_

#include <cuda.h>

#include <atomic>
#include <string>
#include <string_view>

#include "runtime/backend.h"
#include "runtime/stream.h"

namespace tarry::runtime::cuda {

// The one function of a loaded cubin.
class CudaKernel final : public Kernel {
 public:
  CudaKernel(CUcontext context, const std::string& name,
             std::string_view cubin);
  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;
  ~CudaKernel() override;

 private:
  friend class CudaStream;

  const CUcontext context_;
  const std::string launching_;  // For errors.
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  mutable std::atomic<bool> allows_large_clusters_{false};
};

class Event {
 public:
  Event(CUcontext context, CUevent_flags flags);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  CUevent get() const { return event_; }
  void Record(CUstream stream) const;

 private:
  const CUcontext context_;
  CUevent event_ = nullptr;
};

class CudaStream final : public Stream {
 public:
  CudaStream(Device& device, CUcontext context);

  CUstream handle() const { return stream_; }

  void Launch(const Kernel& kernel, const codegen::Launch& launch,
              const uint64_t* words) override;
  void Clear(void* to, int64_t bytes) override;
  void Copy(void* to, const void* from, int64_t bytes) override;
  void CopyFromHost(void* to, const void* from, int64_t bytes) override;
  void CopyToHost(void* to, const void* from, int64_t bytes) override;
  void* KernelCounters() override { return counters_; }
  void WaitFor(Stream& other) override;
  double Time(absl::FunctionRef<void()> enqueue) override;

 private:
  void Drain() override;
  void SetMarker() override { marker_.Record(stream_); }
  bool MarkerReached() override;

  const CUcontext context_;
  const Event marker_;
  CUstream stream_ = nullptr;
  void* counters_ = nullptr;
};

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_STREAM_H_
