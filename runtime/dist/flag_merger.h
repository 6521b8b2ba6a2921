#ifndef TARRY_RUNTIME_DIST_FLAG_MERGER_H_
#define TARRY_RUNTIME_DIST_FLAG_MERGER_H_

#include <cstdint>
#include <memory>

#include "absl/types/span.h"
#include "runtime/device/memory.h"
#include "runtime/device/stream.h"

namespace tarry::runtime::dist {

// Gathers flags into one word on a GPU's stream, so that the host need not wait
// for the kernels that may raise them.
class FlagMerger {
 public:
  explicit FlagMerger(Stream& stream);

  // Returns the word, which the next call reuses.
  void* Gather(absl::Span<const uint32_t* const> flags);
  // Raises in `flag` what the word then has.
  void PassOn(uint32_t* flag);

 private:
  void Merge(void* to, absl::Span<const uint32_t* const> flags);

  Stream& stream_;
  std::shared_ptr<const Kernel> kernel_;
  const BufferRef word_;
};

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_FLAG_MERGER_H_
