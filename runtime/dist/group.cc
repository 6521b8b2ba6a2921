#include "runtime/dist/group.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "runtime/device/device.h"
#include "runtime/os/fork.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

struct Process {
  std::mutex listing;
  std::vector<Group*> groups;
  std::optional<uint64_t> owner;  // Its lineage, once it has any peer.

  std::recursive_mutex talking;
  std::string failure;
  std::atomic<bool> failed = false;
  bool lost_a_peer = false;
};

Process& GetProcess() {
  static auto* const process = new Process;
  return *process;
}

std::vector<Group*> AllGroups() {
  const std::lock_guard lock(GetProcess().listing);
  return GetProcess().groups;
}

void NoteFailure(std::string_view cause) {
  Process& process = GetProcess();
  if (process.failed) return;
  process.failure = cause;
  process.failed = true;
}

// One rank's proposal, as it travels.
struct Side {
  Digest group;
  Digest first;
  Digest all;
  int32_t process = 0;
  int32_t size = 0;
  char text[136] = {};

  auto Key() const { return std::tuple(first.low, all.low, process); }
};

template <typename T>
T Exchange(Channel& channel, int to, const T& message, int from,
           Clock::time_point deadline) {
  const std::string bytes = channel.Exchange(
      to, {reinterpret_cast<const char*>(&message), sizeof message}, from,
      deadline);
  T received;
  std::memcpy(&received, bytes.data(), sizeof received);
  return received;
}

[[noreturn]] void ThrowMismatch(Side a, Side b) {
  if (b.process < a.process) std::swap(a, b);
  const auto text = [&](Side& side) {
    side.text[sizeof side.text - 1] = 0;
    return absl::StrCat("rank ", side.process, " is at ", side.text,
                        a.group == b.group ? ""
                        : &side == &a
                            ? absl::StrCat(" in a group of ", side.size)
                            : absl::StrCat(" in another group of ", side.size));
  };
  throw ValueError(
      absl::StrCat("the ranks disagree: ", text(a), ", but ", text(b),
                   ". All must call the same collectives, in the "
                   "same order and with the same shapes and keys"));
}

}  // namespace

Proposal Proposal::Of(std::string text) {
  const Digest digest = Digest::Of(text);
  return {std::move(text), digest, digest};
}

Group::Group(Parts parts, int number)
    : parts_(std::move(parts)), number_(number) {
  if (parts_.channel == nullptr) return;
  processes_.resize(size());
  std::iota(processes_.begin(), processes_.end(), 0);
}

Group& Group::Add(Parts parts) {
  Process& process = GetProcess();
  const std::lock_guard lock(process.listing);
  if (parts.channel != nullptr && !std::exchange(process.owner, ForkLineage()))
    std::atexit(CloseAll);
  const auto number = static_cast<int>(process.groups.size());
  return *process.groups.emplace_back(new Group(std::move(parts), number));
}

Group& Group::Numbered(int64_t number) {
  Process& process = GetProcess();
  const std::lock_guard lock(process.listing);
  if (number < 0 || number >= std::ssize(process.groups))
    throw ValueError(absl::StrCat("there is no group ", number));
  return *process.groups[number];
}

bool Group::HasFailed() { return GetProcess().failed; }

void Group::Talk(absl::FunctionRef<void()> talk) {
  if (parts_.channel == nullptr) {
    throw ValueError(
        "a planned group has no other ranks, so its collectives can only be "
        "explained");
  }
  Process& process = GetProcess();
  if (ForkLineage() != process.owner)
    throw DeviceError("a forked process cannot use its parent's groups");
  const std::lock_guard lock(process.talking);
  if (process.failed) {
    throw DeviceError(
        absl::StrCat("an earlier collective failed: ", process.failure));
  }
  try {
    talk();
  } catch (const std::exception& error) {
    process.lost_a_peer = dynamic_cast<const ValueError*>(&error) == nullptr;
    NoteFailure(error.what());
    throw;
  }
}

// In round k, a rank tells the one 2^k above it the least and the greatest
// proposal that it has heard of. After the last, all have heard of all.
Group::Agreement Group::Agree(const Proposal& proposal,
                              Clock::time_point deadline, bool suspect) {
  Side own = {name_, proposal.first, proposal.all, processes_[rank()], size()};
  proposal.text.copy(own.text, sizeof own.text - 1);
  struct Known {
    Side least;
    Side greatest;
    int64_t suspect;
  } known = {own, own, int{suspect}};
  for (int step = 1; step < size(); step *= 2) {
    const Known heard =
        Exchange(*parts_.channel, processes_[(rank() + step) % size()], known,
                 processes_[(rank() + size() - step) % size()], deadline);
    if (heard.least.group != name_) ThrowMismatch(own, heard.least);
    if (heard.least.Key() < known.least.Key()) known.least = heard.least;
    if (known.greatest.Key() < heard.greatest.Key())
      known.greatest = heard.greatest;
    known.suspect |= heard.suspect;
  }
  if (known.least.first != known.greatest.first)
    ThrowMismatch(known.least, known.greatest);
  return {known.least.all == known.greatest.all, known.suspect != 0};
}

// Ranks that read their arrays at different points have different buckets.
// They then go one by one, until the rest of their buckets are the same.
void Group::Start(absl::Span<const Transfer> transfers,
                  absl::Span<const Proposal> proposals, Stream& stream,
                  uint32_t* flag) {
  Suspects& suspects = Suspects::Current();
  Talk([&] {
    for (size_t done = 0; done < transfers.size();) {
      const auto [whole, suspect] =
          Agree(proposals[done], Deadline(),
                stream.immediate() ? suspects.Raised() != 0
                                   : !suspects.words().empty());
      const auto some = transfers.subspan(done, whole ? transfers.size() : 1);
      parts_.transport->Start(some, stream, flag,
                              suspect ? &suspects : nullptr);
      // What it receives may go on to the ranks of another group.
      if (suspect) suspects.Add(flag);
      done += some.size();
    }
  });
}

void Group::Await(const void* result, Stream& stream) {
  parts_.transport->Await(result, stream);
}

void Group::Meet(std::string text) {
  if (size() == 1) return;
  Talk([&] { Agree(Proposal::Of(std::move(text)), Deadline()); });
}

Group& Group::Split(int color, int key) {
  if (size() == 1) return *this;
  struct Member {
    int color;
    int key;
    int rank;
    auto operator<=>(const Member&) const = default;
  };
  Group* part = nullptr;
  Talk([&] {
    Agree(Proposal::Of("split"), Deadline());
    std::vector<Member> members = {{color, key, rank()}};
    while (std::ssize(members) < size()) {
      members.push_back(Exchange(
          *parts_.channel, processes_[(rank() + 1) % size()], members.back(),
          processes_[(rank() + size() - 1) % size()], Deadline()));
    }
    std::erase_if(members, [&](const Member& m) { return m.color != color; });
    std::ranges::sort(members);
    const auto own = static_cast<int>(
        std::ranges::find(members, rank(), &Member::rank) - members.begin());
    part = &Add({own, static_cast<int>(members.size()),
                 members.size() > 1 ? device() : nullptr, parts_.channel,
                 parts_.transport->Split(color, own)});
    for (size_t i = 0; i < members.size(); ++i)
      part->processes_[i] = processes_[members[i].rank];
    part->name_ =
        Digest::Of(absl::StrCat(name_.Hex(), " ", splits_++, " ", color));
  });
  return *part;
}

void Group::Abandon(Stream& stream) noexcept {
  const std::lock_guard lock(GetProcess().talking);
  try {
    for (Group* group : AllGroups()) {
      if (group->device() != &stream.device()) continue;
      NoteFailure("its evaluation was stopped by another error");
      group->Await(nullptr, stream);
    }
  } catch (const std::exception&) {
    // The device has failed, and the caller reports why.
  }
}

// A rank that ends early so tells the others, and one with more to do is not
// cut short by a launcher that sees the others go.
void Group::CloseAll() {
  Process& process = GetProcess();
  if (ForkLineage() != process.owner) return;
  const std::unique_lock lock(process.talking, std::try_to_lock);
  if (!lock.owns_lock()) return;
  const std::vector<Group*> groups = AllGroups();
  try {
    for (Group* group : groups) {
      if (group->device() != nullptr) group->parts_.transport->Drain();
    }
    for (Group* group : groups) {
      if (!group->parts_.meets_at_exit || process.failed) continue;
      group->Talk([&] {
        group->Agree(Proposal::Of("the end of its program"),
                     Clock::time_point::max());
      });
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "tarry: %s\n", error.what());
  }
  if (process.lost_a_peer) return;
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    if ((*group)->parts_.transport != nullptr)
      (*group)->parts_.transport->Close();
  }
}

}  // namespace tarry::runtime::dist
