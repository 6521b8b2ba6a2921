#include "runtime/dist/mpi_library.h"

#include <dlfcn.h>

#include <bit>
#include <filesystem>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "ir/dtype.h"
#include "runtime/dist/launcher.h"
#include "runtime/os/process.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

// The longest that any MPI gives for its version or an error.
constexpr size_t kMostText = 8192;

void SetMpichConstants(Mpi& mpi) {
  mpi.world = 0x44000000;
  mpi.errors_return = 0x54000001;
  mpi.no_status = 1;
  mpi.serialized = 2;
  mpi.reductions = {0x58000003, 0x58000003, 0x58000001, 0x58000002};
  mpi.types = {0x4c000137, 0x4c000238, 0x4c000439, 0x4c00083a, 0x4c00013b,
               0x4c00023c, 0x4c00043d, 0x4c00083e, 0x4c00040a, 0x4c00080b};
}

void SetStandardConstants(Mpi& mpi) {
  mpi.world = 0x101;
  mpi.errors_return = 0x143;
  mpi.no_status = 0;
  mpi.serialized = 2048;
  mpi.reductions = {0x21, 0x21, 0x23, 0x22};
  mpi.types = {0x240, 0x248, 0x250, 0x258, 0x241,
               0x249, 0x251, 0x259, 0x210, 0x214};
}

// A program that names one of these has its own copy, which is the one in use.
void SetOpenMpiConstants(Mpi& mpi, const SharedLibrary& file) {
  const auto at = [&](std::string_view name) {
    const std::string symbol = absl::StrCat("ompi_mpi_", name);
    void* address = SharedLibrary(RTLD_DEFAULT).Find(symbol);
    if (address == nullptr) file.Bind(symbol, address);
    return std::bit_cast<Mpi::Handle>(address);
  };
  mpi.world = at("comm_world");
  mpi.errors_return = at("errors_return");
  mpi.no_status = 0;
  mpi.serialized = 2;
  mpi.reductions = {at("op_sum"), at("op_sum"), at("op_max"), at("op_min")};
  mpi.types = {at("int8_t"),  at("int16_t"),  at("int32_t"),  at("int64_t"),
               at("uint8_t"), at("uint16_t"), at("uint32_t"), at("uint64_t"),
               at("float"),   at("double")};
}

// A library with its own interface says -1, if it has this function at all.
bool HasStandardInterface(const SharedLibrary& file) {
  const auto get =
      reinterpret_cast<int (*)(int*, int*)>(file.Find("MPI_Abi_get_version"));
  int major = 0;
  int minor = 0;
  return get != nullptr && get(&major, &minor) == 0 && major > 0;
}

void Bind(const SharedLibrary& file, Mpi& mpi, LibraryReport& report) {
#define TARRY_BIND(name) file.Bind("MPI_" #name, mpi.name)
  TARRY_BIND(Init_thread);
  TARRY_BIND(Initialized);
  TARRY_BIND(Finalize);
  TARRY_BIND(Finalized);
  TARRY_BIND(Error_string);
  TARRY_BIND(Get_library_version);
  TARRY_BIND(Comm_dup);
  TARRY_BIND(Comm_rank);
  TARRY_BIND(Comm_size);
  TARRY_BIND(Comm_split);
  TARRY_BIND(Comm_set_errhandler);
  TARRY_BIND(Test);
  TARRY_BIND(Isend);
  TARRY_BIND(Irecv);
  TARRY_BIND(Ibcast);
  TARRY_BIND(Iallreduce);
  TARRY_BIND(Ireduce_scatter_block);
  TARRY_BIND(Iallgather);
  TARRY_BIND(Ialltoall);
#undef TARRY_BIND
  if (HasStandardInterface(file)) {
    SetStandardConstants(mpi);
  } else if (file.Find("ompi_mpi_comm_world") != nullptr) {
    SetOpenMpiConstants(mpi, file);
  } else {
    SetMpichConstants(mpi);
  }
  char text[kMostText] = {};
  int length = 0;
  mpi.Get_library_version(text, &length);
  const std::string version = text;
  report.version =
      absl::StrReplaceAll(version.substr(0, version.find_first_of(",\n")),
                          {{"\t", " "}, {"Version:", ""}});
  absl::RemoveExtraAsciiWhitespace(&report.version);
  report.path = file.PathOf("MPI_Init_thread");
}

LibraryQuery Query() {
  LibraryQuery query = {
      .name = "MPI",
      .purpose = "joins processes under mpirun, or on the CPU",
      .remedy =
          "Only several processes need it. Install MPICH or Open MPI, or add "
          "the folder of your launcher's library to TARRY_LIBRARY_PATH.",
      .probe = "MPI_Init_thread"};
  const Launcher::Kind launcher = Launcher::Find().kind;
  if (launcher != Launcher::kMpich) query.files = {"libmpi.so.40"};
  if (launcher != Launcher::kOpenMpi)
    query.files.insert(query.files.end(),
                       {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"});
  query.files.emplace_back("libmpi_abi.so.1");
  const std::filesystem::path program = cpu::FindProgram("mpiexec");
  if (!program.empty()) query.folders = {program.parent_path() / "../lib"};
  query.folders.emplace_back("/usr/lib64/*mpi*/lib");
  return query;
}

}  // namespace

Mpi::Handle Mpi::TypeOf(DType dtype) const {
  if (dtype == f32 || dtype == f64) return types[dtype == f32 ? 8 : 9];
  const bool is_signed = dtype >= i8 && dtype <= i64;
  return types[(is_signed ? 0 : 4) +
               std::countr_zero(static_cast<unsigned>(itemsize(dtype)))];
}

bool Mpi::IsRunning() const {
  int started = 0;
  int ended = 0;
  Initialized(&started);
  Finalized(&ended);
  return started != 0 && ended == 0;
}

void Mpi::Check(int status) const {
  if (status == 0) return;
  char text[kMostText] = {};
  int length = 0;
  Error_string(status, text, &length);
  throw DeviceError(absl::StrCat("MPI failed: ", text));
}

const Mpi& GetMpi() {
  static const Mpi* const loaded = [] {
    const LibraryQuery query = Query();
    auto* const mpi = new Mpi();
    mpi->report = LoadLibrary(
        query, [&](const SharedLibrary& file, LibraryReport& report) {
          Bind(file, *mpi, report);
        });
    return mpi;
  }();
  return *loaded;
}

}  // namespace tarry::runtime::dist
