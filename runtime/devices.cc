#include "runtime/devices.h"

#include <atomic>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "runtime/cpu/backend.h"
#include "runtime/cuda/backend.h"
#include "runtime/os/environment.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

std::atomic<Device*> given_default = nullptr;

Device& ChooseDefaultDevice() {
  const std::string name = GetVariable("TARRY_DEVICE");
  if (name.empty()) {
    const std::string why = WhyCudaIsUnusable();
    if (why.empty()) return cuda::GetDevice(0);
    if (cuda::MachineHasGpu()) {
      std::fprintf(stderr,
                   "tarry: running on the CPU, since it %s. TARRY_DEVICE=cpu "
                   "hides this message.\n",
                   std::string(absl::StripSuffix(why, ".")).c_str());
    }
    return CpuDevice();
  }
  try {
    return FindDevice(name);
  } catch (const DeviceError& error) {
    throw DeviceError(absl::StrCat("TARRY_DEVICE: ", error.what()));
  }
}

}  // namespace

Device& FindDevice(std::string_view name) {
  if (name == "cpu") return CpuDevice();
  if (name == "cuda") return cuda::GetDevice(0, cuda::Needs::kDriver);
  std::string_view number = name;
  int ordinal = 0;
  if (absl::ConsumePrefix(&number, "cuda:") && !number.empty() &&
      absl::ascii_isdigit(number.front()) &&
      absl::SimpleAtoi(number, &ordinal)) {
    return cuda::GetDevice(ordinal, cuda::Needs::kDriver);
  }
  throw DeviceError(absl::StrCat("unknown device '", name,
                                 "'; the names are cpu, cuda and cuda:N"));
}

Device& CpuDevice() {
  static Device* const device = [] {
    std::unique_ptr<Device> cpu = cpu::CreateDevice();
    cpu->resources();  // So that no fork can meet it half open.
    return cpu.release();
  }();
  return *device;
}

Device& DefaultDevice() {
  if (Device* const given = given_default) return *given;
  static Device& device = ChooseDefaultDevice();
  return device;
}

void SetDefaultDevice(Device& device) { given_default = &device; }

std::vector<Device*> AvailableDevices() {
  std::vector<Device*> devices = {&CpuDevice()};
  for (int ordinal = 0; ordinal < cuda::CountDevices(); ++ordinal) {
    try {
      devices.push_back(&cuda::GetDevice(ordinal));
    } catch (const DeviceError&) {
      // FindDevice gives the cause to whoever asks for this one.
    }
  }
  return devices;
}

std::string WhyCudaIsUnusable() {
  try {
    cuda::GetDevice(0);
    return "";
  } catch (const DeviceError& error) {
    return error.what();
  }
}

}  // namespace tarry::runtime
