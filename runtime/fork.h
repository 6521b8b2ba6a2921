// What lets a forked child go on using Tarry.

#ifndef TARRY_RUNTIME_FORK_H_
#define TARRY_RUNTIME_FORK_H_

#include <mutex>

namespace tarry::runtime {

// Zero in the first process, and one more in each forked child.
int ForkGeneration();

// A mutex that fork takes, so that no child inherits it locked. It is never
// destroyed, and whoever holds one takes no other and calls no library.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_FORK_H_
