#include "runtime/world.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "runtime/cuda/backend.h"
#include "runtime/devices.h"
#include "runtime/dist/launcher.h"
#include "runtime/dist/mpi.h"
#include "runtime/dist/nccl.h"
#include "runtime/os/environment.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

using dist::Group;
using dist::Launcher;

bool IsCpu(const Device& device) { return &device == &CpuDevice(); }

// Slurm may show each process only its own GPU.
Device& OwnDevice(const Launcher& launcher) {
  if (!IsCpu(DefaultDevice()) &&
      !absl::StrContains(GetVariable("TARRY_DEVICE"), ':')) {
    SetDefaultDevice(
        cuda::GetDevice(launcher.local_rank % cuda::CountDevices()));
  }
  return DefaultDevice();
}

Group& OverMpi(Group::Parts parts, Device& device) {
  parts.device = parts.size > 1 ? &device : nullptr;
  Group::Parts of_gpus = {parts.rank, parts.size, parts.device, parts.channel};
  Group& hosts = Group::Add(std::move(parts));
  hosts.Meet(IsCpu(device) ? "its start, on the CPU" : "its start, on a GPU");
  if (IsCpu(device) || hosts.size() == 1) return hosts;
  of_gpus.transport = dist::StartNccl(of_gpus);
  return Group::Add(std::move(of_gpus));
}

Group& Join(Device* chosen) {
  const Launcher launcher = Launcher::Find();
  if (launcher.size == 1) return Group::Add({});
  Device& device = chosen != nullptr ? *chosen : OwnDevice(launcher);
  if (!IsCpu(device) && !launcher.host.empty())
    return Group::Add(dist::NcclWorld(launcher, device));
  if (launcher.kind == Launcher::kTorchrun) {
    throw DeviceError(
        "init: under torchrun the ranks need GPUs, but this one runs on the "
        "CPU. Start processes for the CPU with mpirun or srun");
  }
  Group::Parts parts = dist::MpiWorld();
  if (parts.size != launcher.size) {
    throw DeviceError(absl::StrCat(
        "init: the launcher started ", launcher.size, " processes, but ",
        dist::MpiReport().path, " sees ", parts.size,
        ". Put the launcher's own MPI in TARRY_LIBRARY_PATH, or give srun its "
        "--mpi option"));
  }
  return OverMpi(std::move(parts), device);
}

}  // namespace

Group& World(Device* device) {
  static Group& world = Join(device);
  return world;
}

Group& BorrowedFromMpi(uintptr_t communicator, Device& device) {
  return OverMpi(dist::BorrowMpi(communicator), device);
}

Group& BorrowedFromNccl(void* communicator, Device& device) {
  if (communicator == nullptr)
    throw ValueError("borrow_nccl: the communicator is null");
  Group::Parts parts = dist::BorrowNccl(communicator, device);
  if (parts.size == 1) parts.device = nullptr;
  return Group::Add(std::move(parts));
}

}  // namespace tarry::runtime
