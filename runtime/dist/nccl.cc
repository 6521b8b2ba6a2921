#include "runtime/dist/nccl.h"

#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "runtime/device/device_resources.h"
#include "runtime/dist/flag_merger.h"
#include "runtime/dist/nccl_library.h"
#include "runtime/dist/nccl_queue.h"
#include "runtime/dist/sockets.h"
#include "runtime/os/environment.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

using ir::Collective;

// Making a communicator waits for every rank, and NCCL sets no limit.
void* Connect(Device& device, std::function<int(void**)> make) {
  std::packaged_task<void*()> task([&device, make = std::move(make)] {
    void* communicator = nullptr;
    NcclQueue::Of(device).stream().Call(
        [&](void*) { GetNccl().Check(make(&communicator)); });
    return communicator;
  });
  std::future<void*> made = task.get_future();
  std::thread(std::move(task)).detach();
  if (made.wait_until(Deadline()) != std::future_status::ready)
    ThrowLate("the ranks did not all meet");
  return made.get();
}

class NcclTransport final : public Transport {
 public:
  NcclTransport(void* communicator, Device& device)
      : communicator_(communicator), queue_(NcclQueue::Of(device)) {
    queue_.Adopt(communicator);
    nccl_.Check(nccl_.CommUserRank(communicator, &rank));
    nccl_.Check(nccl_.CommCount(communicator, &size));
  }

  // NCCL makes one kernel of a group of calls, with no copy.
  void Start(absl::Span<const Transfer> transfers, Stream& stream,
             uint32_t* flag, const Suspects* suspects) override {
    FlagMerger* const merger = suspects != nullptr ? &queue_.merger() : nullptr;
    const auto launch = [&](void* handle) {
      void* const faults =
          merger != nullptr ? merger->Gather(suspects->words()) : nullptr;
      nccl_.Check(nccl_.GroupStart());
      absl::Cleanup end = [&] { nccl_.GroupEnd(); };
      for (const Transfer& transfer : transfers) Add(transfer, handle);
      if (merger != nullptr) Add(Transfer::OfFaults(faults, faults), handle);
      std::move(end).Cancel();
      nccl_.Check(nccl_.GroupEnd());
      if (merger != nullptr) merger->PassOn(flag);
    };
    queue_.Start(
        stream,
        {transfers.back().result, flag,
         suspects != nullptr ? suspects->owners() : std::vector<IndexChecks>()},
        launch);
  }

  void Await(const void* result, Stream& stream) override {
    queue_.Await(result, stream);
  }

  std::unique_ptr<Transport> Split(int color, int own) override {
    queue_.stream().Synchronize();
    return SplitOf(communicator_, color, own, queue_.stream().device());
  }

  static std::unique_ptr<NcclTransport> SplitOf(void* communicator, int color,
                                                int own, Device& device) {
    const auto split = [=](void** part) {
      return GetNccl().CommSplit(communicator, color, own, part, nullptr);
    };
    return std::make_unique<NcclTransport>(Connect(device, split), device);
  }

  void Drain() override { queue_.Drain(); }
  void Close() override { queue_.Close(); }

  std::vector<std::string> Gather(const std::string& own) {
    Stream& stream = queue_.stream();
    MemoryPool& pool = stream.device().resources().memory;
    const auto bytes = static_cast<int64_t>(own.size());
    const BufferRef sent = pool.Allocate(bytes, stream);
    const BufferRef gathered = pool.Allocate(size * bytes, stream);
    stream.CopyFromHost(sent->data(), own.data(), bytes);
    Start(
        {{{Collective::kAllGather}, u8, bytes, sent->data(), gathered->data()}},
        stream, nullptr, nullptr);
    std::vector<std::string> all(size, own);
    for (int i = 0; i < size; ++i)
      stream.CopyToHost(all[i].data(), gathered->data() + i * bytes, bytes);
    queue_.Check();
    return all;
  }

  int rank = 0;
  int size = 0;

 private:
  void Add(const Transfer& t, void* stream) {
    constexpr int kReductions[] = {0, 0, 2, 3};  // As ncclRedOp_t.
    const size_t bytes = t.count * itemsize(t.dtype);
    const int of_bytes = Nccl::TypeOf(u8);
    const auto parameter = static_cast<int>(t.item.parameter);
    const auto trade = [&](int to, int from, size_t at) {
      nccl_.Check(nccl_.Send(static_cast<const char*>(t.operand) + at, bytes,
                             of_bytes, to, communicator_, stream));
      nccl_.Check(nccl_.Recv(static_cast<char*>(t.result) + at, bytes, of_bytes,
                             from, communicator_, stream));
    };
    switch (t.item.kind) {
      case Collective::kAllReduce:
      case Collective::kReduceScatter:
        return nccl_.Check((t.item.kind == Collective::kAllReduce
                                ? nccl_.AllReduce
                                : nccl_.ReduceScatter)(
            t.operand, t.result, t.count, Nccl::TypeOf(t.dtype),
            kReductions[parameter], communicator_, stream));
      case Collective::kAllGather:
        return nccl_.Check(nccl_.AllGather(t.operand, t.result, bytes, of_bytes,
                                           communicator_, stream));
      case Collective::kBroadcast:
        return nccl_.Check(nccl_.Broadcast(t.operand, t.result, bytes, of_bytes,
                                           parameter, communicator_, stream));
      case Collective::kAllToAll:
        for (int peer = 0; peer < size; ++peer) trade(peer, peer, peer * bytes);
        return;
      case Collective::kShift:
        return trade((rank + parameter) % size,
                     (rank + size - parameter) % size, 0);
      case Collective::kNothing:
        return;
    }
  }

  const Nccl& nccl_ = GetNccl();
  void* const communicator_;
  NcclQueue& queue_;
};

std::unique_ptr<NcclTransport> Join(const Nccl::Id& id, int rank, int size,
                                    Device& device) {
  const auto join = [=](void** communicator) {
    return GetNccl().CommInitRank(communicator, size, id, rank);
  };
  return std::make_unique<NcclTransport>(Connect(device, join), device);
}

Group::Parts WithSockets(std::unique_ptr<NcclTransport> transport,
                         const std::string& first_host, Device& device) {
  return {transport->rank,
          transport->size,
          &device,
          ConnectBySockets(
              transport->rank, first_host,
              [&](const std::string& own) { return transport->Gather(own); }),
          std::move(transport),
          true};
}

}  // namespace

const LibraryReport& NcclReport() { return GetNccl().report; }

// After round k, the ranks below 2^(k+1) have rank 0's id.
std::unique_ptr<Transport> StartNccl(const Group::Parts& parts) {
  RequireLibrary(NcclReport());
  const auto [rank, size] = std::pair(parts.rank, parts.size);
  Nccl::Id id = {};
  if (rank == 0) GetNccl().Check(GetNccl().GetUniqueId(&id));
  for (int step = 1; step < size; step *= 2) {
    const std::string heard = parts.channel->Exchange(
        (rank + step) % size, {id.bytes, sizeof id.bytes},
        (rank + size - step) % size, Deadline());
    if (rank >= step) heard.copy(id.bytes, sizeof id.bytes);
  }
  return Join(id, rank, size, *parts.device);
}

// With this variable, every rank gets the same id, which names rank 0's port.
Group::Parts NcclWorld(const Launcher& launcher, Device& device) {
  constexpr const char* kPlace = "NCCL_COMM_ID";
  RequireLibrary(NcclReport());
  const bool chosen = !GetVariable(kPlace).empty();
  if (!chosen)
    setenv(kPlace, absl::StrCat(launcher.host, ":", launcher.port).c_str(), 1);
  const absl::Cleanup restore = [&] {
    if (!chosen) unsetenv(kPlace);
  };
  Nccl::Id id = {};
  GetNccl().Check(GetNccl().GetUniqueId(&id));
  return WithSockets(Join(id, launcher.rank, launcher.size, device),
                     launcher.host, device);
}

Group::Parts BorrowNccl(void* communicator, Device& device) {
  RequireLibrary(NcclReport());
  const Nccl& nccl = GetNccl();
  int ordinal = 0;
  int rank = 0;
  nccl.Check(nccl.CommCuDevice(communicator, &ordinal));
  nccl.Check(nccl.CommUserRank(communicator, &rank));
  if (device.name() != absl::StrCat("cuda:", ordinal)) {
    throw DeviceError(absl::StrCat("borrow_nccl: the communicator is for cuda:",
                                   ordinal, ", not ", device.name()));
  }
  return WithSockets(NcclTransport::SplitOf(communicator, 0, rank, device),
                     GetVariable("MASTER_ADDR"), device);
}

}  // namespace tarry::runtime::dist
