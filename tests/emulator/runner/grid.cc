#include "tests/emulator/runner/grid.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

// Saves the callee-saved registers on this stack, and its pointer in `*from`,
// then resumes the stack `to`. swapcontext would make a system call each time.
extern "C" void emulated_switch(void** from, void* to);
#ifdef __x86_64__
asm(R"(
  .pushsection .text
emulated_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");
#endif

namespace tarry::emulator {
namespace {

constexpr int kSavedRegisters = 6;
constexpr int kWarpSize = 32;
constexpr size_t kSharedLimit = 48 << 10;  // For static shared memory.
// Unoptimised, instrumented kernels have large frames.
constexpr size_t kStackBytes = 512 << 10;
constexpr size_t kPageBytes = 4096;
// Rounds in which threads only slept, after which they are taken to be stuck.
constexpr int kMaxIdleRounds = 10000;

struct Barrier {
  int arrived = 0;
  uint64_t generation = 0;
  const void* site = nullptr;
};

// An mbarrier.
struct Phases {
  Barrier barrier;
  int expected = 0;
  int bytes = 0;
};

struct Fiber {
  void* stack = nullptr;
  bool finished = false;
  // It can run once `barrier` has left `generation`.
  const Barrier* barrier = nullptr;
  uint64_t generation = 0;
  // Between cluster_arrive and cluster_wait.
  bool in_cluster_barrier = false;
  uint64_t cluster_generation = 0;
};

struct Warp {
  Barrier barrier;
  // By the generation's parity: a lane may start the next shuffle before
  // another has read this one.
  unsigned shuffled[2][kWarpSize] = {};
  unsigned exchanged[2][kWarpSize][8] = {};
  Fiber lanes[kWarpSize];
};

struct Block {
  unsigned index = 0;
  bool started = false;
  int unfinished = 0;
  Barrier barrier;
  std::vector<Warp> warps;
  std::vector<char*>
      shared;  // One for each SharedArray, until the block exits.
};

struct SharedArray {
  const void* declaration;
  size_t bytes;
};

// The cluster being run. Kernels reach it through the builtins.
struct Machine {
  const EmulatedKernel* kernel = nullptr;
  const void* words = nullptr;
  unsigned char garbage = 0;
  uint64_t random = 0;
  size_t dynamic_shared_bytes = 0;

  std::vector<Block> blocks;
  std::vector<SharedArray> shared;
  std::map<const void*, Phases> phases;
  Barrier cluster_barrier;
  Barrier clock;  // Advances when only sleeping threads are left.

  std::vector<char*> stacks;
  void* scheduler = nullptr;
  Block* block = nullptr;
  Warp* warp = nullptr;
  Fiber* fiber = nullptr;
} machine;

unsigned Random() {
  machine.random = machine.random * 6364136223846793005 + 1442695040888963407;
  return machine.random >> 33;
}

// Calls `turn` on [0, count), up or down from a random start. Returns whether
// any call returned true.
template <typename Turn>
bool TakeTurns(size_t count, Turn turn) {
  const size_t step = Random() % 2 == 0 ? 1 : count - 1;
  size_t next = Random() % count;
  bool any = false;
  for (size_t i = 0; i < count; ++i) {
    any |= turn(next);
    next += next + step < count ? step : step - count;
  }
  return any;
}

[[noreturn]] void FailInThread(const char* message) {
  std::fprintf(stderr, "block %u, thread %u: ", blockIdx.x, threadIdx.x);
  Fail(message);
}

void WaitFor(const Barrier& barrier, uint64_t generation) {
  machine.fiber->barrier = &barrier;
  machine.fiber->generation = generation;
  emulated_switch(&machine.fiber->stack, machine.scheduler);
}

// Returns the generation that the caller has joined.
uint64_t Arrive(Barrier& barrier, int expected, const void* site) {
  if (barrier.arrived > 0 && barrier.site != site) {
    FailInThread("divergent barrier: threads wait at different places");
  }
  barrier.site = site;
  if (++barrier.arrived < expected) return barrier.generation;
  barrier.arrived = 0;
  return barrier.generation++;
}

uint64_t SyncWarp(unsigned mask, const void* site) {
  if (mask != ~0U) FailInThread("only the full warp mask is emulated");
  Barrier& barrier = machine.warp->barrier;
  const uint64_t generation = Arrive(barrier, kWarpSize, site);
  WaitFor(barrier, generation);
  return generation;
}

Phases& PhasesAt(const void* barrier) {
  const auto found = machine.phases.find(barrier);
  if (found == machine.phases.end())
    FailInThread("a barrier was never started");
  return found->second;
}

void FiberMain() {
  machine.kernel->run(machine.words);
  machine.fiber->finished = true;
  if (--machine.block->unfinished == 0) {
    // From now on AddressSanitizer reports a peer's access.
    for (char* array : machine.block->shared) std::free(array);
  }
  emulated_switch(&machine.fiber->stack, machine.scheduler);
}

// Returns stack number `index`, ready to be switched into FiberMain.
void* FreshStack(size_t index) {
  if (index == machine.stacks.size()) {
    void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED || mprotect(stack, kPageBytes, PROT_NONE) != 0) {
      Fail("cannot allocate a fiber's stack");
    }
    machine.stacks.push_back(static_cast<char*>(stack));
  }
  // Staggered, so that the tops do not all fall in one set of the cache.
  char* top = machine.stacks[index] + kStackBytes - index % 16 * 64;
  void** frame = reinterpret_cast<void**>(top) - 2 - kSavedRegisters;
  std::memset(frame, 0, top - reinterpret_cast<char*>(frame));
  frame[kSavedRegisters] = reinterpret_cast<void*>(&FiberMain);
  return frame;
}

// These three run what can run, and return whether anything could.
bool RunLane(size_t warp, size_t lane) {
  Fiber& fiber = machine.warp->lanes[lane];
  if (fiber.finished || (fiber.barrier != nullptr &&
                         fiber.barrier->generation == fiber.generation)) {
    return false;
  }
  machine.fiber = &fiber;
  threadIdx.x = warp * kWarpSize + lane;
  emulated_switch(&machine.scheduler, fiber.stack);
  return true;
}

bool RunWarp(size_t warp) {
  machine.warp = &machine.block->warps[warp];
  bool ran = false;
  while (TakeTurns(kWarpSize, [=](size_t i) { return RunLane(warp, i); })) {
    ran = true;
  }
  return ran;
}

bool RunBlock(size_t rank) {
  Block& block = machine.blocks[rank];
  machine.block = &block;
  blockIdx.x = block.index;
  for (size_t i = 0; !block.started && i < block.shared.size(); ++i) {
    __asan_unpoison_memory_region(block.shared[i], machine.shared[i].bytes);
  }
  block.started = true;
  bool ran = false;
  while (block.unfinished > 0 && TakeTurns(block.warps.size(), RunWarp)) {
    ran = true;
  }
  return ran;
}

void RunCluster(const JobLaunch& launch, int64_t cluster) {
  machine.blocks.assign(launch.cluster, {});
  machine.shared.clear();
  machine.phases.clear();
  machine.cluster_barrier = {};
  size_t stacks = 0;
  for (int rank = 0; rank < launch.cluster; ++rank) {
    Block& block = machine.blocks[rank];
    block.index = cluster * launch.cluster + rank;
    block.unfinished = launch.threads;
    block.warps.resize(launch.threads / kWarpSize);
    for (Warp& warp : block.warps) {
      for (Fiber& fiber : warp.lanes) fiber.stack = FreshStack(stacks++);
    }
  }
  for (int round = 0; round < kMaxIdleRounds; ++round) {
    if (round > 0 && !TakeTurns(launch.cluster, RunBlock)) {
      Fail("deadlock: threads wait at a barrier that others never reach");
    }
    while (TakeTurns(launch.cluster, RunBlock)) continue;
    int unfinished = 0;
    for (const Block& block : machine.blocks) unfinished += block.unfinished;
    if (unfinished == 0) return;
    ++machine.clock.generation;
  }
  Fail("deadlock: threads spin on something that never happens");
}

}  // namespace

void Fail(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::_Exit(1);
}

void RunGrid(const Job& job, const JobLaunch& launch,
             const EmulatedKernel& kernel, const void* words) {
  machine.kernel = &kernel;
  machine.words = words;
  machine.dynamic_shared_bytes = launch.dynamic_shared_bytes;
  machine.garbage = job.garbage;
  machine.random = (job.seed * 1009 + job.current_step) * 0x9e3779b97f4a7c15;
  blockDim.x = launch.threads;
  gridDim.x = launch.blocks;
  const int64_t clusters = launch.blocks / launch.cluster;
  const bool backwards = !launch.waits_for_earlier_blocks && Random() % 2 == 0;
  for (int64_t i = 0; i < clusters; ++i) {
    RunCluster(launch, backwards ? clusters - 1 - i : i);
  }
}

extern "C" {

EmulatedDimension threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads() {
  Barrier& barrier = machine.block->barrier;
  WaitFor(barrier, Arrive(barrier, blockDim.x, __builtin_return_address(0)));
}

void __syncwarp(unsigned mask) { SyncWarp(mask, __builtin_return_address(0)); }

void __nanosleep(unsigned) { WaitFor(machine.clock, machine.clock.generation); }

void cluster_arrive() {
  Fiber& fiber = *machine.fiber;
  if (fiber.in_cluster_barrier) FailInThread("cluster_arrive with no wait");
  fiber.in_cluster_barrier = true;
  fiber.cluster_generation = Arrive(
      machine.cluster_barrier, blockDim.x * machine.blocks.size(), nullptr);
}

void cluster_wait() {
  Fiber& fiber = *machine.fiber;
  if (!fiber.in_cluster_barrier) FailInThread("cluster_wait with no arrive");
  fiber.in_cluster_barrier = false;
  WaitFor(machine.cluster_barrier, fiber.cluster_generation);
}

unsigned emulated_shuffle(unsigned mask, unsigned value, unsigned lane,
                          const void* site) {
  Warp& warp = *machine.warp;
  warp.shuffled[warp.barrier.generation % 2][threadIdx.x % kWarpSize] = value;
  return warp.shuffled[SyncWarp(mask, site) % 2][lane % kWarpSize];
}

unsigned emulated_match(unsigned mask, unsigned value, const void* site) {
  Warp& warp = *machine.warp;
  warp.shuffled[warp.barrier.generation % 2][threadIdx.x % kWarpSize] = value;
  const unsigned* values = warp.shuffled[SyncWarp(mask, site) % 2];
  unsigned lanes = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (values[lane] == value) lanes |= 1U << lane;
  }
  return lanes;
}

void* emulated_shared(const void* declaration, unsigned long bytes) {
  size_t total = bytes;
  for (size_t i = 0; i < machine.shared.size(); ++i) {
    if (machine.shared[i].declaration == declaration) {
      return machine.block->shared[i];
    }
    total += (machine.shared[i].bytes + 15) / 16 * 16;
  }
  if (total > kSharedLimit + machine.dynamic_shared_bytes)
    FailInThread("too much shared memory");
  machine.shared.push_back({declaration, bytes});
  for (Block& block : machine.blocks) {
    char* array = static_cast<char*>(std::malloc(bytes));
    std::memset(array, machine.garbage, bytes);
    if (!block.started) __asan_poison_memory_region(array, bytes);
    block.shared.push_back(array);
    if (block.unfinished == 0) std::free(array);
  }
  return machine.block->shared.back();
}

void* emulated_dynamic_shared() {
  return emulated_shared(&machine.dynamic_shared_bytes,
                         machine.dynamic_shared_bytes);
}

const unsigned (*emulated_exchange(const unsigned* words, int count))[8] {
  Warp& warp = *machine.warp;
  std::memcpy(
      warp.exchanged[warp.barrier.generation % 2][threadIdx.x % kWarpSize],
      words, count * sizeof(unsigned));
  return warp.exchanged[SyncWarp(~0U, __builtin_return_address(0)) % 2];
}

void emulated_barrier_start(void* barrier, int arrivals) {
  machine.phases[barrier] = {{}, arrivals};
}

void emulated_barrier_count(void* barrier, int arrivals, int bytes) {
  Phases& phases = PhasesAt(barrier);
  phases.bytes += bytes;
  phases.barrier.arrived += arrivals;
  if (phases.barrier.arrived > phases.expected)
    FailInThread("too many arrive at a barrier");
  if (phases.barrier.arrived < phases.expected || phases.bytes != 0) return;
  phases.barrier.arrived = 0;
  ++phases.barrier.generation;
}

void emulated_barrier_wait(void* barrier, unsigned parity) {
  const Barrier& own = PhasesAt(barrier).barrier;
  while (own.generation % 2 == parity) WaitFor(own, own.generation);
  machine.fiber->barrier = nullptr;
}

void* emulated_peer(const volatile void* address, unsigned rank) {
  if (rank >= machine.blocks.size()) FailInThread("no such block in cluster");
  for (size_t i = 0; i < machine.shared.size(); ++i) {
    const size_t offset = reinterpret_cast<size_t>(address) -
                          reinterpret_cast<size_t>(machine.block->shared[i]);
    if (offset < machine.shared[i].bytes) {
      return machine.blocks[rank].shared[i] + offset;
    }
  }
  FailInThread("cluster_peer of an address outside shared memory");
}

}  // extern "C"

}  // namespace tarry::emulator
