// The state of what Tarry needs from the machine, for `doctor` and `cache`.

#ifndef TARRY_RUNTIME_DIAGNOSTICS_H_
#define TARRY_RUNTIME_DIAGNOSTICS_H_

#include <cstdint>
#include <string>
#include <vector>

namespace tarry::runtime {

struct LibraryReport {
  std::string name;     // "NVRTC".
  std::string purpose;  // "compiles GPU kernels".
  bool found = false;   // And usable.
  std::string version;
  std::string path;
  std::vector<std::string> searched;  // The places tried, in order.
  // If not found: the cause, and what the user can do.
  std::string problem;
  std::string remedy;
};

// The CUDA driver, NVRTC, cuBLASLt, cuDNN, the C++ compiler and OpenBLAS. Loads
// each.
std::vector<LibraryReport> ReportLibraries();

struct DiskCacheInfo {
  std::string directory;
  std::string problem;  // Why it is not used. Empty if it is.
  int64_t entries = 0;
  int64_t bytes = 0;
  int64_t limit_bytes = 0;
};

DiskCacheInfo GetDiskCacheInfo();

// Removes the cache's own files and no others. Returns what there was. Throws
// IoError if one cannot be removed.
DiskCacheInfo ClearDiskCache();

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DIAGNOSTICS_H_
