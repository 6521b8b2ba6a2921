#include "runtime/dist/launcher.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "runtime/os/environment.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

struct Variables {
  Launcher::Kind kind;
  const char* sign;  // Set only by this launcher.
  const char* rank;
  const char* size;
  const char* local_rank;
};

// One launcher may start another, so the innermost come first. A batch script
// has Slurm's other variables, but not those of a step.
constexpr Variables kLaunchers[] = {
    {Launcher::kTorchrun, "WORLD_SIZE", "RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {Launcher::kOpenMpi, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {Launcher::kMpich, "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE",
     "MPI_LOCALRANKID"},
    {Launcher::kSlurm, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
    {Launcher::kMpich, "PMI_SIZE", "PMI_RANK", "PMI_SIZE", "PMI_RANK"},
};

bool IsSet(const char* name) { return !GetVariable(name).empty(); }

int Number(const char* name, const char* sign) {
  int number = 0;
  if (!absl::SimpleAtoi(GetVariable(name), &number) || number < 0) {
    throw ValueError(absl::StrCat("init: ", sign, " is set, so ", name,
                                  " must be a number from 0 up, but is '",
                                  GetVariable(name), "'"));
  }
  return number;
}

// "node01" of "node[01-04,09],login".
std::string FirstHost(const std::string& list) {
  std::string host;
  for (size_t i = 0; i < list.size() && list[i] != ','; ++i) {
    if (list[i] != '[') {
      host += list[i];
      continue;
    }
    host += list.substr(i + 1, list.find_first_of("-,]", i) - i - 1);
    i = std::min(list.find(']', i), list.size());
  }
  return host;
}

void FindMeetingPlace(Launcher& launcher, const char* sign) {
  // Below those that Linux gives out by itself.
  constexpr int kFirstPort = 20000;
  constexpr int kPorts = 9000;
  launcher.host = GetVariable("MASTER_ADDR");
  if (launcher.kind == Launcher::kSlurm && launcher.host.empty())
    launcher.host = FirstHost(GetVariable("SLURM_STEP_NODELIST"));
  if (launcher.host.empty())
    throw ValueError(
        absl::StrCat("init: ", sign, " is set, but MASTER_ADDR is not"));
  // torchrun itself listens at MASTER_PORT.
  launcher.port =
      launcher.kind == Launcher::kTorchrun || IsSet("MASTER_PORT")
          ? Number("MASTER_PORT", sign) % 65535 + 1
          : kFirstPort + (Number("SLURM_JOB_ID", sign) % kPorts * 31 +
                          Number("SLURM_STEP_ID", sign) % kPorts) %
                             kPorts;
}

}  // namespace

Launcher Launcher::Find() {
  const auto* found = std::ranges::find_if(kLaunchers, IsSet, &Variables::sign);
  if (found == std::end(kLaunchers)) return {};
  const auto& [kind, sign, rank, size, local_rank] = *found;
  Launcher launcher = {kind, Number(rank, sign), Number(size, sign)};
  if (launcher.rank >= launcher.size) {
    throw ValueError(absl::StrCat("init: ", rank, " is ", launcher.rank,
                                  ", but ", size, " is ", launcher.size));
  }
  launcher.local_rank = Number(IsSet(local_rank) ? local_rank : rank, sign);
  if (launcher.size > 1 && (kind == kTorchrun || kind == kSlurm))
    FindMeetingPlace(launcher, sign);
  return launcher;
}

}  // namespace tarry::runtime::dist
