// A stand-in for the CUDA driver and cuBLASLt. Its memory is the host's. It
// records launches and does not run them, multiplies f32 matrices as cuBLASLt's
// manual says, and fails the test when a call lacks the right context.

#ifndef TARRY_TESTS_RUNTIME_MOCK_CUDA_H_
#define TARRY_TESTS_RUNTIME_MOCK_CUDA_H_

#include <cuda.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tarry::runtime {

struct MockLaunch {
  std::string name;
  CUstream stream = nullptr;
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned cluster = 1;
  bool programmatic = false;
  std::vector<uint64_t> words;
};

struct MockCuda {
  // Set by the test.
  int version = 13000;
  int arch = 90;
  std::string missing_symbol;
  CUresult init_result = CUDA_SUCCESS;
  CUresult launch_result = CUDA_SUCCESS;
  size_t memory_bytes = 1 << 30;
  size_t words_to_record = 0;

  // What happened.
  int inits = 0;
  int allocations = 0;
  int host_allocations = 0;
  int synchronisations = 0;
  std::map<CUdeviceptr, size_t> memory;
  std::vector<CUcontext> context_stack;
  std::vector<MockLaunch> launches;
  // The stream that waits, and the one that it waits for.
  std::vector<std::pair<CUstream, CUstream>> waits;
};

MockCuda& Mock();

}  // namespace tarry::runtime

#endif  // TARRY_TESTS_RUNTIME_MOCK_CUDA_H_
