#include "runtime/dist/links.h"

#include "absl/strings/str_cat.h"
#include "runtime/os/environment.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

int TimeoutSeconds() {
  // One rank may compile, or save a model, while the others wait.
  constexpr int kDefault = 600;
  static const int seconds = GetCount("TARRY_DIST_TIMEOUT", 1 << 24, kDefault);
  return seconds;
}

}  // namespace

Clock::time_point Deadline() {
  return Clock::now() + std::chrono::seconds(TimeoutSeconds());
}

void ThrowLate(std::string_view what) {
  throw DeviceError(absl::StrCat(
      what, " within ", TimeoutSeconds(),
      " s. A rank has died, is slow, or has left out a collective; "
      "TARRY_DIST_TIMEOUT sets the seconds to wait"));
}

}  // namespace tarry::runtime::dist
