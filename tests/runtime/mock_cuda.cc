#include "tests/runtime/mock_cuda.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

struct CUctx_st {};
struct CUstream_st {};
struct CUevent_st {
  CUstream stream = nullptr;
  CUgraph capture = nullptr;
};
struct CUfunc_st {
  std::string name;
  bool large_clusters = false;
  int most_shared_bytes = 48 << 10;
};
struct CUmod_st {
  CUfunc_st function;
};

namespace tarry::runtime {

MockCuda& Mock() {
  static auto* const mock = new MockCuda;
  return *mock;
}

namespace {

CUctx_st primary;

}  // namespace

CUresult InMockContext() {
  if (!Mock().context_stack.empty() &&
      Mock().context_stack.back() == &primary) {
    return CUDA_SUCCESS;
  }
  ADD_FAILURE() << "a call was made outside the primary context";
  return CUDA_ERROR_INVALID_CONTEXT;
}

MockLaunch DescribeLaunch(CUfunction function, unsigned blocks,
                          unsigned threads, void** parameters) {
  const auto* words = static_cast<const uint64_t*>(parameters[0]);
  return {.name = function->name,
          .function = function,
          .blocks = blocks,
          .threads = threads,
          .words = {words, words + Mock().words_to_record}};
}

CUresult InMockContextAndSafe() {
  EXPECT_TRUE(!IsHostCapturing() ||
              Mock().capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED);
  return InMockContext();
}

namespace {

template <typename T, typename V>
CUresult Give(T* out, V value) {
  *out = value;
  return CUDA_SUCCESS;
}

// Device memory, which must lie inside one allocation.
void* Range(CUdeviceptr address, size_t bytes) {
  const auto after = Mock().memory.upper_bound(address);
  EXPECT_TRUE(after != Mock().memory.begin() &&
              address + bytes <=
                  std::prev(after)->first + std::prev(after)->second);
  return reinterpret_cast<void*>(address);
}

CUresult Copy(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return InMockContext();
}

CUresult GetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, Mock().arch / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, Mock().arch % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, Mock().processors},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 40 << 20},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, Mock().arch >= 90}};
  if (!values.contains(attribute)) return CUDA_ERROR_INVALID_VALUE;
  return Give(value, values.at(attribute));
}

CUresult Allocate(CUdeviceptr* address, size_t bytes) {
  size_t total = bytes;
  for (const auto& block : Mock().memory) total += block.second;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (total > Mock().memory_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  void* memory = nullptr;
  EXPECT_EQ(posix_memalign(&memory, 256, bytes), 0);
  std::memset(memory, 0xff, bytes);
  *address = reinterpret_cast<CUdeviceptr>(memory);
  Mock().memory[*address] = bytes;
  ++Mock().allocations;
  return InMockContextAndSafe();
}

CUresult DescribePointer(unsigned count, CUpointer_attribute* asked,
                         void** answers, CUdeviceptr address) {
  const auto after = Mock().memory.upper_bound(address);
  const bool known =
      after != Mock().memory.begin() &&
      address < std::prev(after)->first + std::prev(after)->second;
  for (unsigned i = 0; i < count; ++i) {
    *static_cast<int*>(answers[i]) =
        known && asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE
            ? CU_MEMORYTYPE_DEVICE
            : 0;
  }
  return InMockContext();
}

CUresult Launch(const CUlaunchConfig* config, CUfunction function,
                void** parameters, void** extra) {
  if (Mock().launch_result != CUDA_SUCCESS) return Mock().launch_result;
  EXPECT_EQ(extra, nullptr);
  MockLaunch launch = DescribeLaunch(
      function, config->gridDimX * config->gridDimY * config->gridDimZ,
      config->blockDimX * config->blockDimY * config->blockDimZ, parameters);
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const CUlaunchAttributeValue& value = config->attrs[i].value;
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      launch.cluster =
          value.clusterDim.x * value.clusterDim.y * value.clusterDim.z;
    } else if (config->attrs[i].id ==
               CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      launch.programmatic = value.programmaticStreamSerializationAllowed == 1;
    }
  }
  if (launch.cluster > 8 && !function->large_clusters) {
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  }
  if (std::cmp_greater(config->sharedMemBytes, function->most_shared_bytes))
    return CUDA_ERROR_INVALID_VALUE;
  Enqueue(config->hStream, {.launch = launch});
  return InMockContext();
}

const MockFunctions& Functions() {
  static const auto* const functions = new MockFunctions{
      TARRY_MOCK(cuInit,
                 [](unsigned) {
                   ++Mock().inits;
                   return Mock().init_result;
                 }),
      TARRY_MOCK(
          cuGetErrorName,
          [](CUresult, const char** name) { return Give(name, "MOCK"); }),
      TARRY_MOCK(
          cuGetErrorString,
          [](CUresult, const char** text) { return Give(text, "it broke"); }),
      TARRY_MOCK(cuDeviceGetCount,
                 [](int* count) { return Give(count, Mock().devices); }),
      TARRY_MOCK(cuDeviceGet,
                 [](CUdevice* device, int i) { return Give(device, i); }),
      TARRY_MOCK(cuDeviceGetName,
                 [](char* name, int size, CUdevice) {
                   std::strncpy(name, "Mock Card", size);
                   return CUDA_SUCCESS;
                 }),
      TARRY_MOCK(cuDeviceGetAttribute, GetAttribute),
      TARRY_MOCK(
          cuDeviceTotalMem,
          [](size_t* out, CUdevice) { return Give(out, Mock().memory_bytes); }),
      TARRY_MOCK(cuDevicePrimaryCtxRetain,
                 [](CUcontext* out, CUdevice device) {
                   Mock().opened.push_back(device);
                   *out = &primary;
                   return Mock().retain_result;
                 }),
      TARRY_MOCK(cuOccupancyMaxPotentialClusterSize,
                 [](int* out, CUfunction, const CUlaunchConfig*) {
                   return Give(out, Mock().largest_cluster);
                 }),
      TARRY_MOCK(cuCtxGetCurrent,
                 [](CUcontext* out) {
                   const auto& stack = Mock().context_stack;
                   return Give(out, stack.empty() ? nullptr : stack.back());
                 }),
      TARRY_MOCK(cuCtxPushCurrent,
                 [](CUcontext context) {
                   Mock().context_stack.push_back(context);
                   return CUDA_SUCCESS;
                 }),
      TARRY_MOCK(cuCtxPopCurrent,
                 [](CUcontext*) {
                   Mock().context_stack.pop_back();
                   return CUDA_SUCCESS;
                 }),
      TARRY_MOCK(cuCtxSynchronize,
                 [] {
                   EXPECT_FALSE(IsHostCapturing());
                   ++Mock().context_synchronisations;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuThreadExchangeStreamCaptureMode,
                 [](CUstreamCaptureMode* mode) {
                   std::swap(*mode, Mock().capture_mode);
                   return CUDA_SUCCESS;
                 }),
      TARRY_MOCK(cuStreamIsCapturing,
                 [](CUstream stream, CUstreamCaptureStatus* status) {
                   if (stream == nullptr && IsHostCapturing())
                     return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
                   return Give(status, IsCapturing(stream)
                                           ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                           : CU_STREAM_CAPTURE_STATUS_NONE);
                 }),
      TARRY_MOCK(cuPointerGetAttributes, DescribePointer),
      TARRY_MOCK(cuMemAlloc, Allocate),
      TARRY_MOCK(cuMemFree,
                 [](CUdeviceptr address) {
                   EXPECT_EQ(Mock().memory.erase(address), 1);
                   std::free(reinterpret_cast<void*>(address));
                   return InMockContextAndSafe();
                 }),
      TARRY_MOCK(cuMemHostAlloc,
                 [](void** out, size_t bytes, unsigned) {
                   *out = std::memset(std::malloc(bytes), 0xff, bytes);
                   ++Mock().host_allocations;
                   return InMockContextAndSafe();
                 }),
      TARRY_MOCK(
          cuMemcpyHtoDAsync,
          [](CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
            EXPECT_FALSE(IsCapturing(stream));
            return Copy(Range(to, bytes), from, bytes);
          }),
      TARRY_MOCK(cuMemcpyDtoHAsync,
                 [](void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
                   EXPECT_FALSE(IsCapturing(stream));
                   return Copy(to, Range(from, bytes), bytes);
                 }),
      TARRY_MOCK(
          cuMemcpyDtoDAsync,
          [](CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
            Enqueue(stream, {[=] {
                      std::memcpy(Range(to, bytes), Range(from, bytes), bytes);
                    }});
            return InMockContext();
          }),
      TARRY_MOCK(cuMemsetD8Async,
                 [](CUdeviceptr to, unsigned char value, size_t bytes,
                    CUstream stream) {
                   Enqueue(stream, {[=] {
                             std::memset(Range(to, bytes), value, bytes);
                           }});
                   return InMockContext();
                 }),
      TARRY_MOCK(cuStreamCreate,
                 [](CUstream* out, unsigned flags) {
                   EXPECT_EQ(flags, CU_STREAM_NON_BLOCKING);
                   *out = new CUstream_st;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuStreamSynchronize,
                 [](CUstream stream) {
                   EXPECT_FALSE(IsCapturing(stream));
                   ++Mock().synchronisations;
                   return InMockContextAndSafe();
                 }),
      TARRY_MOCK(cuStreamWaitEvent,
                 [](CUstream stream, CUevent event, unsigned) {
                   if (event->capture != nullptr && !IsCapturing(stream)) {
                     ++Mock().joined_captures;
                     JoinCapture(stream, event->capture);
                   }
                   EXPECT_EQ(CaptureOf(stream), event->capture);
                   Mock().waits.emplace_back(stream, event->stream);
                   return InMockContext();
                 }),
      TARRY_MOCK(cuEventCreate,
                 [](CUevent* out, unsigned) {
                   *out = new CUevent_st;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuEventDestroy,
                 [](CUevent event) {
                   delete event;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuEventRecord,
                 [](CUevent event, CUstream stream) {
                   EXPECT_FALSE(stream == nullptr && IsHostCapturing());
                   *event = {stream, CaptureOf(stream)};
                   return InMockContext();
                 }),
      TARRY_MOCK(cuEventQuery,
                 [](CUevent event) {
                   EXPECT_EQ(event->capture, nullptr);
                   InMockContextAndSafe();
                   return Mock().event_result;
                 }),
      TARRY_MOCK(cuEventSynchronize,
                 [](CUevent event) {
                   EXPECT_EQ(event->capture, nullptr);
                   ++Mock().synchronisations;
                   return InMockContextAndSafe();
                 }),
      TARRY_MOCK(cuStreamGetCtx,
                 [](CUstream, CUcontext* out) { return Give(out, &primary); }),
      TARRY_MOCK(cuEventElapsedTime,
                 [](float* out, CUevent, CUevent) { return Give(out, 2.0F); }),
      TARRY_MOCK(cuModuleLoadData,
                 [](CUmodule* out, const void* image) {
                   EXPECT_TRUE(std::memcmp(image, "\177ELF", 4) == 0 ||
                               std::memcmp(image, ".version", 8) == 0);
                   *out = new CUmod_st;
                   ++Mock().modules;
                   return InMockContextAndSafe();
                 }),
      TARRY_MOCK(cuModuleUnload,
                 [](CUmodule module) {
                   delete module;
                   --Mock().modules;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuModuleGetFunction,
                 [](CUfunction* out, CUmodule module, const char* name) {
                   module->function.name = name;
                   return Give(out, &module->function);
                 }),
      TARRY_MOCK(
          cuFuncSetAttribute,
          [](CUfunction function, CUfunction_attribute attribute, int value) {
            if (attribute ==
                CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
              function->large_clusters = value == 1;
            }
            if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
              function->most_shared_bytes = value;
            return InMockContext();
          }),
      TARRY_MOCK(cuLaunchKernelEx, Launch),
      TARRY_MOCK(cuTensorMapEncodeTiled,
                 [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; }),
  };
  return *functions;
}

}  // namespace
}  // namespace tarry::runtime

using tarry::runtime::Mock;

CUresult cuDriverGetVersion(int* version) {
  return tarry::runtime::Give(version, Mock().version);
}

CUresult cuGetProcAddress(const char* symbol, void** function, int version,
                          cuuint64_t, CUdriverProcAddressQueryResult* status) {
  if (version > Mock().version) return CUDA_ERROR_INVALID_VALUE;
  auto functions = tarry::runtime::GraphFunctions();
  functions.insert(tarry::runtime::Functions().begin(),
                   tarry::runtime::Functions().end());
  const bool has =
      functions.contains(symbol) && symbol != Mock().missing_symbol;
  *function = has ? functions.at(symbol) : nullptr;
  *status =
      has ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

#ifdef __SANITIZE_THREAD__
// NVRTC is not instrumented, so its own synchronisation cannot be seen.
extern "C" const char* __tsan_default_suppressions() {
  return "race:libnvrtc.so";
}
#endif
