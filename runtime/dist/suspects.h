// How a fault in the operands of a collective, such as an index out of range,
// reaches the other ranks, whose results would else be wrong in silence.

#ifndef TARRY_RUNTIME_DIST_SUSPECTS_H_
#define TARRY_RUNTIME_DIST_SUSPECTS_H_

#include <cstdint>
#include <vector>

#include "runtime/device/index_check.h"

namespace tarry::runtime::dist {

// The flags that may spoil what one run sends. The collectives that this thread
// starts while it lives raise their own flags, on every rank, if any rank has
// raised one of these.
class Suspects {
 public:
  Suspects();
  Suspects(const Suspects&) = delete;
  Suspects& operator=(const Suspects&) = delete;
  ~Suspects();

  // The innermost, which must exist.
  static Suspects& Current();

  // A word of this run.
  void Add(const uint32_t* word);
  // Those of earlier runs.
  void Add(const IndexChecks& checks);
  bool Has(const uint32_t* word) const;

  const std::vector<const uint32_t*>& words() const { return words_; }
  // Whoever reads the words later must hold these, or they would be reused.
  const std::vector<IndexChecks>& owners() const { return owners_; }

  // The faults so far, on a device whose work is over when it is given.
  uint32_t Raised() const;

 private:
  Suspects* const outer_;
  std::vector<const uint32_t*> words_;
  std::vector<IndexChecks> owners_;
};

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_SUSPECTS_H_
