#include "runtime/dist/group.h"

#include <climits>

#include "frontend/ops/check.h"
#include "frontend/transforms/ordering.h"
#include "runtime/devices.h"
#include "runtime/lazy/outstanding.h"
#include "runtime/world.h"
#include "tarry/dist.h"

namespace tarry::dist {
namespace {

using frontend::Fail;

runtime::dist::Group& Inner(Group group) {
  return runtime::dist::Group::Numbered(group.number());
}

int Within(std::string_view op, std::string_view what, int64_t value,
           int64_t least, int64_t most) {
  if (value < least || value > most)
    Fail<ValueError>(op, what, " must be from ", least, " to ", most,
                     ", but is ", value);
  return static_cast<int>(value);
}

// The hosts talk at once, so what was made before must go first.
void CatchUp(std::string_view op) {
  if (frontend::Ordering::Current() != nullptr) {
    Fail<ValueError>(op,
                     "it would happen only once, so it cannot be part of a "
                     "compiled function, a loop or vmap");
  }
  runtime::RunOutstanding();
}

}  // namespace

Group Group::planned(Int size) {
  constexpr int kMostRanks = 1 << 20;
  return Group(runtime::dist::Group::Add(
                   {.size = Within("planned", "the size", size, 1, kMostRanks)})
                   .number());
}

Group Group::of_mpi(uintptr_t communicator, Device device) {
  CatchUp("borrow_mpi");
  return Group(runtime::BorrowedFromMpi(communicator, frontend::Unwrap(device))
                   .number());
}

Group Group::borrow_nccl(void* communicator, Device device) {
  CatchUp("borrow_nccl");
  return Group(runtime::BorrowedFromNccl(communicator, frontend::Unwrap(device))
                   .number());
}

Group Group::numbered(Int number) {
  return Group(runtime::dist::Group::Numbered(number).number());
}

int Group::rank() const { return Inner(*this).rank(); }
int Group::size() const { return Inner(*this).size(); }

Group Group::split(Int color, Int key) const {
  const int checked = Within("split", "the color", color, 0, INT_MAX);
  const int order = Within("split", "the key", key, INT_MIN, INT_MAX);
  CatchUp("split");
  return Group(Inner(*this).Split(checked, order).number());
}

Group init() {
  runtime::Device& device = frontend::CurrentDevice();
  const bool is_default =
      &device != &runtime::CpuDevice() && &device == &runtime::DefaultDevice();
  return Group::numbered(
      runtime::World(is_default ? nullptr : &device).number());
}

void barrier(Group group) {
  CatchUp("barrier");
  if (runtime::Device* device = Inner(group).device())
    runtime::Synchronize(*device);
  Inner(group).Meet("barrier");
}

}  // namespace tarry::dist
