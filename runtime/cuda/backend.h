#ifndef TARRY_RUNTIME_CUDA_BACKEND_H_
#define TARRY_RUNTIME_CUDA_BACKEND_H_

#include "runtime/device/device.h"

namespace tarry::runtime::cuda {

// The GPUs that the driver shows, usable or not. 0 if it does not start.
int CountDevices();

// Whether there is a GPU that the user has not hidden, usable or not.
bool MachineHasGpu();

// With no NVRTC, a GPU still holds arrays and runs bundles.
enum class Needs : uint8_t { kCompiler, kDriver };

// Throws DeviceError, with the cause and the remedy, if it is not usable.
Device& GetDevice(int ordinal, Needs needs = Needs::kCompiler);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_BACKEND_H_
