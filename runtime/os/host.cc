#include "runtime/os/host.h"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/shape.h"
#include "runtime/os/environment.h"
#include "runtime/os/file.h"

namespace tarry::runtime::cpu {
namespace {

constexpr int kMostThreads = 1024;

// The positive numbers that a file starts with. "max" and -1 mean no limit.
std::vector<int64_t> ReadLimits(const std::string& path) {
  const std::string text = ReadFile(path).value_or("");
  std::vector<int64_t> numbers;
  for (std::string_view word : absl::StrSplit(text, ' ')) {
    int64_t number = 0;
    if (!absl::SimpleAtoi(word, &number) || number <= 0) break;
    numbers.push_back(number);
  }
  return numbers;
}

// This process's version 2 control group and those above it, which all bind.
std::vector<std::string> ControlGroups() {
  const std::string root = "/sys/fs/cgroup";
  std::vector<std::string> groups = {root};
  const std::string text = ReadFile("/proc/self/cgroup").value_or("");
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    if (!absl::ConsumePrefix(&line, "0::/")) continue;
    for (std::string_view part : absl::StrSplit(line, '/', absl::SkipEmpty())) {
      groups.push_back(absl::StrCat(groups.back(), "/", part));
    }
  }
  return groups;
}

int CountProcessors() {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  for (const std::string& group : ControlGroups()) {
    const std::vector<int64_t> limit = ReadLimits(group + "/cpu.max");
    if (limit.size() == 2) {
      count = std::min(count, ir::CeilDiv(limit[0], limit[1]));
    }
  }
  // Version 1, as a container sees it.
  const auto quota = ReadLimits("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  const auto period = ReadLimits("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  if (!quota.empty() && !period.empty()) {
    count = std::min(count, ir::CeilDiv(quota[0], period[0]));
  }
  return static_cast<int>(std::clamp<int64_t>(count, 1, kMostThreads));
}

// The first processor's alone, since a large machine is slow to list them all.
std::map<std::string, std::string> ReadProcessorFields() {
  std::map<std::string, std::string> fields;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::pair<std::string_view, std::string_view> field =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    fields.emplace(absl::StripAsciiWhitespace(field.first),
                   absl::StripAsciiWhitespace(field.second));
  }
  return fields;
}

}  // namespace

int UsableProcessors() {
  static const int count = CountProcessors();
  return count;
}

int ThreadCount() {
  static const int count =
      GetCount("TARRY_THREADS", kMostThreads, UsableProcessors());
  return count;
}

int64_t MemoryBytes() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::vector<std::string> files = {
      "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
  for (const std::string& group : ControlGroups()) {
    files.push_back(group + "/memory.max");
  }
  for (const std::string& file : files) {
    for (const int64_t limit : ReadLimits(file)) bytes = std::min(bytes, limit);
  }
  return bytes;
}

std::string ProcessorName() {
  const std::string name = ReadProcessorFields()["model name"];
  return name.empty() || name == "unknown" ? "processor" : name;
}

std::string ProcessorFeatures() {
  std::map<std::string, std::string> fields = ReadProcessorFields();
  std::string features =
      absl::StrCat(getauxval(AT_HWCAP), " ", getauxval(AT_HWCAP2));
  for (const char* name : {"vendor_id", "cpu family", "model", "flags",
                           "CPU implementer", "CPU part", "Features"}) {
    absl::StrAppend(&features, "\n", fields[name]);
  }
  return features;
}

// The system reads a signal mask before it sees that the request is invalid, so
// this call changes nothing, and its error tells the two cases apart.
std::vector<InstructionSet> InstructionSets() {
#if defined(__x86_64__)
#define TARRY_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  const bool v2 = TARRY_HAS("sse4.2") && TARRY_HAS("popcnt");
  const bool v3 =
      v2 && TARRY_HAS("avx2") && TARRY_HAS("fma") && TARRY_HAS("bmi2");
  const bool v4 = v3 && TARRY_HAS("avx512bw") && TARRY_HAS("avx512cd") &&
                  TARRY_HAS("avx512dq") && TARRY_HAS("avx512vl");
#undef TARRY_HAS
  return {{"x86-64", true},
          {"x86-64-v2", v2},
          {"x86-64-v3", v3},
          {"x86-64-v4", v4}};
#else
  return {{"armv8-a", true}};
#endif
}

bool IsReadable(const void* address) {
  constexpr uintptr_t kMaskBytes = 8;
  constexpr int kNoSuchRequest = -1;
  const uintptr_t word = reinterpret_cast<uintptr_t>(address) & -kMaskBytes;
  return word != 0 && (syscall(SYS_rt_sigprocmask, kNoSuchRequest, word,
                               nullptr, kMaskBytes) == 0 ||
                       errno != EFAULT);
}

}  // namespace tarry::runtime::cpu
