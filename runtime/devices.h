// The devices of this machine.

#ifndef TARRY_RUNTIME_DEVICES_H_
#define TARRY_RUNTIME_DEVICES_H_

#include <string>
#include <string_view>
#include <vector>

#include "runtime/device/device.h"

namespace tarry::runtime {

// Takes "cpu", "cuda" (the same as "cuda:0") or "cuda:N". Throws DeviceError,
// with the cause, for any other name and for a device that is not usable. A GPU
// that lacks only NVRTC is found here, for bundles, but not by the rest.
Device& FindDevice(std::string_view name);

// Never touches the CUDA driver.
Device& CpuDevice();

// The device that TARRY_DEVICE names, else cuda:0 if usable, else the CPU.
// If there is a GPU that is not usable, it says why on standard error, once.
Device& DefaultDevice();
// For a process that is one of several on its machine.
void SetDefaultDevice(Device& device);

// The CPU, then each usable GPU.
std::vector<Device*> AvailableDevices();

// Why cuda:0 cannot be used, with the remedy. Empty if it can.
std::string WhyCudaIsUnusable();

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICES_H_
