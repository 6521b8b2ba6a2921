#include "runtime/dist/mpi.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstring>
#include <map>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "runtime/dist/mpi_library.h"
#include "runtime/os/interrupt.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

using ir::Collective;
using Handle = Mpi::Handle;

// Sums up to this size are copied into one message.
constexpr int64_t kMostPackedBytes = 64 << 10;
// Larger ones go in pieces that stay in the cache. Only MPI's nonblocking calls
// can be given up on, and whole they take up to twice as long as the others.
constexpr int64_t kPieceBytes = 512 << 10;

// MPI moves data only while it is called. Ranks may outnumber the cores, and
// one that is not there soon may be minutes away.
bool Wait(Handle& request, Clock::time_point deadline, bool may_sleep) {
  constexpr int kSpins = 256;
  constexpr int kYields = 16384;
  const Mpi& mpi = GetMpi();
  for (int tries = 0;; tries += int{tries < kYields}) {
    int done = 0;
    mpi.Check(mpi.Test(&request, &done, mpi.no_status));
    if (done != 0) return true;
    if (tries < kSpins) continue;
    if (Clock::now() > deadline) return false;
    if (may_sleep && tries == kYields) {
      PollForInterrupt();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    } else {
      std::this_thread::yield();
    }
  }
}

Handle Duplicate(Handle communicator) {
  const Mpi& mpi = GetMpi();
  Handle copy = 0;
  mpi.Check(mpi.Comm_dup(communicator, &copy));
  mpi.Check(mpi.Comm_set_errhandler(copy, mpi.errors_return));
  return copy;
}

class MpiChannel final : public Channel {
 public:
  explicit MpiChannel(Handle communicator) : communicator_(communicator) {}

  std::string Exchange(int to, std::string_view message, int from,
                       Clock::time_point deadline) override {
    const Mpi& mpi = GetMpi();
    if (!mpi.IsRunning()) {
      throw DeviceError(
          "a collective came after MPI_Finalize; call dist::barrier before "
          "that");
    }
    const auto bytes = static_cast<int>(message.size());
    sent_ = message;
    received_.resize(bytes);
    Handle sending = 0;
    Handle receiving = 0;
    mpi.Check(mpi.Irecv(received_.data(), bytes, mpi.TypeOf(u8), from, 0,
                        communicator_, &receiving));
    mpi.Check(mpi.Isend(sent_.data(), bytes, mpi.TypeOf(u8), to, 0,
                        communicator_, &sending));
    if (!Wait(receiving, deadline, true))
      ThrowLate(absl::StrCat("rank ", from, " did not answer"));
    if (!Wait(sending, deadline, true))
      ThrowLate(absl::StrCat("rank ", to, " did not answer"));
    return received_;
  }

 private:
  const Handle communicator_;
  // They outlive a request that is given up on.
  std::string sent_;
  std::string received_;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(Handle communicator, bool finalizes)
      : communicator_(communicator), finalizes_(finalizes) {
    mpi_.Check(mpi_.Comm_rank(communicator, &rank));
    mpi_.Check(mpi_.Comm_size(communicator, &size));
  }

  void Start(absl::Span<const Transfer> transfers, Stream&, uint32_t* flag,
             const Suspects* suspects) override {
    std::map<std::pair<DType, int64_t>, std::vector<Transfer>> small;
    for (const Transfer& t : transfers) {
      if (t.item.kind == Collective::kAllReduce &&
          BytesOf(t) <= kMostPackedBytes) {
        small[{t.dtype, t.item.parameter}].push_back(t);
      } else {
        RunInPieces(t);
      }
    }
    for (const auto& [type, some] : small) RunPacked(some);
    if (suspects == nullptr) return;
    const uint32_t own = suspects->Raised();
    std::array<uint8_t, sizeof own> all = {};
    Run(Transfer::OfFaults(&own, all.data()));
    for (uint8_t& fault : all) fault |= fault != 0 ? kPassedOn : 0;
    *flag |= std::bit_cast<uint32_t>(all);
  }

  std::unique_ptr<Transport> Split(int color, int own) override {
    Handle part = 0;
    mpi_.Check(mpi_.Comm_split(communicator_, color, own, &part));
    return std::make_unique<MpiTransport>(part, false);
  }

  void Close() override {
    if (finalizes_ && mpi_.IsRunning()) mpi_.Finalize();
  }

  int rank = 0;
  int size = 0;

 private:
  static int64_t BytesOf(const Transfer& t) {
    return t.count * itemsize(t.dtype);
  }

  void RunInPieces(const Transfer& whole) {
    if (whole.item.kind != Collective::kAllReduce) return Run(whole);
    const int64_t bytes = BytesOf(whole);
    for (int64_t at = 0; at < bytes; at += kPieceBytes) {
      Run({whole.item, whole.dtype,
           std::min(kPieceBytes, bytes - at) / itemsize(whole.dtype),
           static_cast<const char*>(whole.operand) + at,
           static_cast<char*>(whole.result) + at});
    }
  }

  void RunPacked(const std::vector<Transfer>& some) {
    Transfer all = some[0];
    all.count = 0;
    packed_.clear();
    for (const Transfer& t : some) {
      packed_.append(static_cast<const char*>(t.operand), BytesOf(t));
      all.count += t.count;
    }
    reduced_.resize(packed_.size());
    all.operand = packed_.data();
    all.result = reduced_.data();
    Run(all);
    const char* next = reduced_.data();
    for (const Transfer& t : some)
      std::memcpy(t.result, std::exchange(next, next + BytesOf(t)), BytesOf(t));
  }

  void Run(const Transfer& t) {
    if (t.count > INT_MAX) {
      throw ValueError(absl::StrCat("MPI takes at most ", INT_MAX,
                                    " elements at once, not ", t.count));
    }
    const auto count = static_cast<int>(t.count);
    const auto parameter = static_cast<int>(t.item.parameter);
    const Handle type = mpi_.TypeOf(t.dtype);
    Handle request = 0;
    std::optional<Handle> second;
    switch (t.item.kind) {
      case Collective::kAllReduce:
        mpi_.Check(mpi_.Iallreduce(t.operand, t.result, count, type,
                                   mpi_.reductions[parameter], communicator_,
                                   &request));
        break;
      case Collective::kAllGather:
        mpi_.Check(mpi_.Iallgather(t.operand, count, type, t.result, count,
                                   type, communicator_, &request));
        break;
      case Collective::kReduceScatter:
        mpi_.Check(mpi_.Ireduce_scatter_block(t.operand, t.result, count, type,
                                              mpi_.reductions[parameter],
                                              communicator_, &request));
        break;
      case Collective::kAllToAll:
        mpi_.Check(mpi_.Ialltoall(t.operand, count, type, t.result, count, type,
                                  communicator_, &request));
        break;
      case Collective::kBroadcast:
        if (rank == parameter) std::memcpy(t.result, t.operand, BytesOf(t));
        mpi_.Check(mpi_.Ibcast(t.result, count, type, parameter, communicator_,
                               &request));
        break;
      case Collective::kShift:
        mpi_.Check(mpi_.Irecv(t.result, count, type,
                              (rank + size - parameter) % size, 0,
                              communicator_, &request));
        mpi_.Check(mpi_.Isend(t.operand, count, type, (rank + parameter) % size,
                              0, communicator_, &second.emplace()));
        break;
      case Collective::kNothing:
        return;
    }
    const Clock::time_point deadline = Deadline();
    if (!Wait(request, deadline, false) ||
        (second && !Wait(*second, deadline, false)))
      ThrowLate("a collective did not finish");
  }

  const Mpi& mpi_ = GetMpi();
  const Handle communicator_;
  const bool finalizes_;
  std::string packed_;
  std::string reduced_;
};

Group::Parts PartsOf(Handle communicator, bool finalizes) {
  auto transport =
      std::make_unique<MpiTransport>(Duplicate(communicator), finalizes);
  return {transport->rank,
          transport->size,
          nullptr,
          std::make_shared<MpiChannel>(Duplicate(communicator)),
          std::move(transport),
          finalizes};
}

}  // namespace

const LibraryReport& MpiReport() { return GetMpi().report; }

Group::Parts MpiWorld() {
  const Mpi& mpi = GetMpi();
  RequireLibrary(mpi.report);
  const bool starts = !mpi.IsRunning();
  int provided = 0;
  if (starts)
    mpi.Check(mpi.Init_thread(nullptr, nullptr, mpi.serialized, &provided));
  return PartsOf(mpi.world, starts);
}

Group::Parts BorrowMpi(uintptr_t communicator) {
  RequireLibrary(MpiReport());
  if (!GetMpi().IsRunning())
    throw ValueError("borrow_mpi: the program has not called MPI_Init");
  return PartsOf(communicator, false);
}

}  // namespace tarry::runtime::dist
