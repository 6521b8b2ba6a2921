#include "runtime/dist/nccl_library.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/check.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

// 2.18 is the first that splits communicators, and so the first that binds.
void Bind(const SharedLibrary& file, Nccl& nccl, LibraryReport& report) {
#define TARRY_BIND(name) file.Bind("nccl" #name, nccl.name)
  TARRY_BIND(GetVersion);
  TARRY_BIND(GetErrorString);
  TARRY_BIND(GetLastError);
  TARRY_BIND(GetUniqueId);
  TARRY_BIND(CommInitRank);
  TARRY_BIND(CommSplit);
  TARRY_BIND(CommAbort);
  TARRY_BIND(CommCount);
  TARRY_BIND(CommCuDevice);
  TARRY_BIND(CommUserRank);
  TARRY_BIND(CommGetAsyncError);
  TARRY_BIND(GroupStart);
  TARRY_BIND(GroupEnd);
  TARRY_BIND(AllReduce);
  TARRY_BIND(ReduceScatter);
  TARRY_BIND(Broadcast);
  TARRY_BIND(AllGather);
  TARRY_BIND(Send);
  TARRY_BIND(Recv);
#undef TARRY_BIND
  int version = 0;
  nccl.GetVersion(&version);
  report.version = absl::StrCat(version / 10000, ".", version / 100 % 100, ".",
                                version % 100);
  report.path = file.PathOf("ncclGetVersion");
}

}  // namespace

int Nccl::TypeOf(DType dtype) {
  constexpr DType kInOrder[] = {i8,  u8,  i32, u32, i64,
                                u64, f16, f32, f64, bf16};
  const DType* found = std::ranges::find(kInOrder, dtype);
  TARRY_CHECK(found != std::end(kInOrder));
  return static_cast<int>(found - kInOrder);
}

void Nccl::Check(int status) const {
  if (status == 0) return;
  throw DeviceError(absl::StrCat("NCCL failed with ", GetErrorString(status),
                                 ": ", GetLastError(nullptr)));
}

const Nccl& GetNccl() {
  static const Nccl* const loaded = [] {
    LibraryQuery query = {
        .name = "NCCL",
        .purpose = "exchanges arrays between GPUs",
        .remedy =
            "Only several GPUs need it. Install NCCL 2.18 or later, as with "
            "'pip install nvidia-nccl-cu13', or add its folder to "
            "TARRY_LIBRARY_PATH.",
        .files = {"libnccl.so.2"},
        .probe = "ncclGetVersion"};
    AddToolkitFolders(query, "nccl");
    auto* const nccl = new Nccl();
    nccl->report = LoadLibrary(
        query, [&](const SharedLibrary& file, LibraryReport& report) {
          Bind(file, *nccl, report);
        });
    return nccl;
  }();
  return *loaded;
}

}  // namespace tarry::runtime::dist
