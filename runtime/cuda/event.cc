#include "runtime/cuda/event.h"

#include "runtime/cuda/driver.h"

namespace tarry::runtime::cuda {

CudaEvent::CudaEvent(Device& device, CUcontext context, CUevent_flags flags)
    : Event(device), context_(context) {
  Check(ContextScope(context_)->cuEventCreate(&event_, flags),
        "creating an event");
}

CudaEvent::~CudaEvent() {
  ReleaseIn(context_,
            [this](const Driver& driver) { driver.cuEventDestroy(event_); });
}

void CudaEvent::Record(CUstream stream) const {
  Check(ContextScope(context_)->cuEventRecord(event_, stream),
        "recording an event");
}

void CudaEvent::Hold(CUstream stream) const {
  Check(ContextScope(context_)->cuStreamWaitEvent(stream, event_,
                                                  CU_EVENT_WAIT_DEFAULT),
        "ordering two streams");
}

bool CudaEvent::Reached() const {
  const CUresult result = ContextScope(context_)->cuEventQuery(event_);
  if (result == CUDA_ERROR_NOT_READY) return false;
  Check(result, "asking for the GPU's progress");
  return true;
}

void CudaEvent::Synchronize() const {
  Check(ContextScope(context_)->cuEventSynchronize(event_),
        "waiting for the GPU");
}

double CudaEvent::SecondsSince(const Event& start) const {
  float milliseconds = 0;
  Check(ContextScope(context_)->cuEventElapsedTime(
            &milliseconds, static_cast<const CudaEvent&>(start).event_, event_),
        "reading a timer");
  return milliseconds * 1e-3;
}

}  // namespace tarry::runtime::cuda
