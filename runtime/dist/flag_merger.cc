#include "runtime/dist/flag_merger.h"

#include <bit>

#include "absl/strings/substitute.h"
#include "runtime/device/device.h"
#include "runtime/device/device_resources.h"
#include "runtime/device/index_check.h"

namespace tarry::runtime::dist {
namespace {

constexpr size_t kFlagsOfLaunch = 16;

// A thread for each byte. Only those that are raised are written, since other
// kernels may be raising the rest.
constexpr std::string_view kMerge = R"(
struct Words { unsigned char* to; const volatile unsigned char* from[$0]; };
extern "C" __global__ void tarry_merge(const Words w) {
  const int byte = threadIdx.x % 4;
  const unsigned char fault = w.from[threadIdx.x / 4][byte];
  if (fault != 0) w.to[byte] = fault | $1;
}
)";

}  // namespace

FlagMerger::FlagMerger(Stream& stream)
    : stream_(stream),
      word_(stream.device().resources().memory.Allocate(sizeof(uint32_t),
                                                        stream)) {
  const codegen::Source source = {
      "tarry_merge", absl::Substitute(kMerge, kFlagsOfLaunch, int{kPassedOn})};
  Backend& backend = stream.device().backend();
  kernel_ = backend.Load(source.name, backend.Compile(source));
}

void* FlagMerger::Gather(absl::Span<const uint32_t* const> flags) {
  stream_.Clear(word_->data(), sizeof(uint32_t));
  for (size_t i = 0; i < flags.size(); i += kFlagsOfLaunch)
    Merge(word_->data(), flags.subspan(i, kFlagsOfLaunch));
  return word_->data();
}

void FlagMerger::PassOn(uint32_t* flag) {
  Merge(flag, {reinterpret_cast<const uint32_t*>(word_->data())});
}

void FlagMerger::Merge(void* to, absl::Span<const uint32_t* const> flags) {
  uint64_t words[1 + kFlagsOfLaunch] = {std::bit_cast<uint64_t>(to)};
  for (size_t i = 0; i < flags.size(); ++i)
    words[1 + i] = std::bit_cast<uint64_t>(flags[i]);
  stream_.Launch(*kernel_,
                 {.threads = static_cast<int>(sizeof(uint32_t) * flags.size())},
                 words);
}

}  // namespace tarry::runtime::dist
