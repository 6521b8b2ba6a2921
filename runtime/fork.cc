#include "runtime/fork.h"

#include <pthread.h>

#include <atomic>
#include <vector>

namespace tarry::runtime {
namespace {

std::atomic<int> generation{0};

struct Registry {
  std::mutex mutex;
  std::vector<std::mutex*> members;
};

Registry& GetRegistry();

void LockAll() {
  Registry& registry = GetRegistry();
  registry.mutex.lock();
  for (std::mutex* member : registry.members) member->lock();
}

void UnlockAll() {
  Registry& registry = GetRegistry();
  for (std::mutex* member : registry.members) member->unlock();
  registry.mutex.unlock();
}

Registry& GetRegistry() {
  static Registry* const registry = [] {
    pthread_atfork(LockAll, UnlockAll, [] {
      generation.fetch_add(1, std::memory_order_relaxed);
      UnlockAll();
    });
    return new Registry;
  }();
  return *registry;
}

}  // namespace

int ForkGeneration() {
  GetRegistry();
  return generation.load(std::memory_order_relaxed);
}

ForkSafeMutex::ForkSafeMutex() {
  Registry& registry = GetRegistry();
  std::lock_guard lock(registry.mutex);
  registry.members.push_back(this);
}

}  // namespace tarry::runtime
