// Runs one job (see job.h). It is linked with AddressSanitizer, and leaves only
// the buffers that a step names unpoisoned while that step runs.

#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "tests/emulator/runner/grid.h"

extern "C" {

const char* __asan_default_options() {
  // Fibers have no fake stacks, and nothing here is freed at exit.
  return "detect_stack_use_after_return=0:detect_leaks=0:quarantine_size_mb=16:"
         "redzone=512:print_legend=0:verify_asan_link_order=0";
}

// erf is concave, so Newton's method climbs to the root from zero.
double emulated_erfinv(double y) {
  const long double size = fabs(y);
  if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
  long double x = 0;
  for (long double step = 1; step > x * 0x1p-60L; x += step) {
    step = (size < 0.5 ? size - erfl(x) : erfcl(x) - (1 - size)) * expl(x * x) /
           M_2_SQRTPIl;
  }
  return copysign(static_cast<double>(x), y);
}

float emulated_widen_f16(unsigned short bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float value = fraction == 0 ? INFINITY : NAN;
  if (exponent == 0) {
    value = ldexpf(fraction, -24);
  } else if (exponent < 31) {
    value = ldexpf(1024 + fraction, exponent - 25);
  }
  return bits >> 15 ? -value : value;
}

unsigned short emulated_narrow_f16(float value) {
  if (isnan(value)) return 0x7fff;
  const int sign = signbit(value) ? 0x8000 : 0;
  value = fabsf(value);
  if (value >= 65520) return sign | 0x7c00;
  const int exponent = value < 0x1p-14F ? -14 : ilogbf(value);
  return sign |
         (((exponent + 14) << 10) + lrintf(ldexpf(value, 10 - exponent)));
}

unsigned short emulated_narrow_bf16(float value) {
  if (isnan(value)) return 0x7fff;
  const auto bits = __builtin_bit_cast(unsigned, value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

}  // extern "C"

namespace tarry::emulator {
namespace {

// Ends a kernel that loops for ever without sleeping.
constexpr rlim_t kCpuSeconds = 120;

char* file;

template <typename T>
T* At(int64_t position) {
  return reinterpret_cast<T*>(file + position);
}

void RunLaunch(const Job& job, const JobLaunch& launch) {
  void* library = dlopen(At<char>(launch.library), RTLD_NOW);
  if (library == nullptr) Fail(dlerror());
  const auto* kernel =
      static_cast<EmulatedKernel*>(dlsym(library, At<char>(launch.symbol)));
  if (kernel == nullptr) Fail(dlerror());

  __asan_poison_memory_region(file + job.memory.start, job.memory.bytes);
  std::vector<uint64_t> words;
  for (int64_t i = 0; i < launch.argument_count; ++i) {
    const auto& [is_address, word, buffer] =
        At<JobArgument>(launch.arguments)[i];
    words.push_back(is_address ? reinterpret_cast<uint64_t>(file) + word
                               : word);
    __asan_unpoison_memory_region(file + buffer.start, buffer.bytes);
  }
  if (kernel->argument_bytes != words.size() * sizeof(uint64_t)) {
    Fail("the kernel's parameter is not the size of its arguments");
  }
  RunGrid(job, launch, *kernel, words.data());
  __asan_unpoison_memory_region(file + job.memory.start, job.memory.bytes);

  for (int64_t i = 0; i < job.counters.bytes; ++i) {
    if (file[job.counters.start + i] != 0) Fail("a counter was not left zero");
  }
}

template <typename T>
T& ElementOf(const JobMatrix& matrix, int64_t batch, int64_t row,
             int64_t column) {
  const uint64_t index = matrix.offset + batch * matrix.batch_stride +
                         row * matrix.row_stride +
                         column * matrix.column_stride;
  if (index >= matrix.buffer.bytes / sizeof(T)) {
    Fail("a matrix reaches outside its buffer");
  }
  return At<T>(matrix.buffer.start)[index];
}

template <typename T, typename Widen, typename Narrow>
void Multiply(const JobGemm& gemm, Widen widen, Narrow narrow) {
  for (int64_t batch = 0; batch < gemm.batch; ++batch) {
    for (int64_t i = 0; i < gemm.m; ++i) {
      for (int64_t j = 0; j < gemm.n; ++j) {
        decltype(widen(T{})) total = 0;
        for (int64_t k = 0; k < gemm.k; ++k) {
          total += widen(ElementOf<T>(gemm.a, batch, i, k)) *
                   widen(ElementOf<T>(gemm.b, batch, k, j));
        }
        ElementOf<T>(gemm.c, batch, i, j) = narrow(total);
      }
    }
  }
}

void RunGemm(const JobGemm& gemm) {
  const auto same = [](auto x) { return x; };
  const auto widen_bf16 = [](uint32_t bits) {
    return __builtin_bit_cast(float, bits << 16);
  };
  switch (gemm.element) {
    case Element::kF16:
      return Multiply<uint16_t>(gemm, emulated_widen_f16, emulated_narrow_f16);
    case Element::kBf16:
      return Multiply<uint16_t>(gemm, widen_bf16, emulated_narrow_bf16);
    case Element::kF32:
      return Multiply<float>(gemm, same, same);
    case Element::kF64:
      return Multiply<double>(gemm, same, same);
  }
}

void RunJob(const char* path) {
  const rlimit limit = {kCpuSeconds, kCpuSeconds};
  setrlimit(RLIMIT_CPU, &limit);
  const int descriptor = open(path, O_RDWR);
  void* mapping = mmap(nullptr, lseek(descriptor, 0, SEEK_END),
                       PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (mapping == MAP_FAILED) Fail("cannot map the job");
  file = static_cast<char*>(mapping);

  for (Job& job = *At<Job>(0); job.current_step < job.step_count;
       ++job.current_step) {
    const JobStep& step = At<JobStep>(job.steps)[job.current_step];
    if (step.kind == JobStep::kLaunch) {
      RunLaunch(job, step.launch);
    } else if (step.kind == JobStep::kGemm) {
      RunGemm(step.gemm);
    } else {
      std::memset(file + step.clear.start, 0, step.clear.bytes);
    }
  }
}

}  // namespace
}  // namespace tarry::emulator

// With no job it only shows that it can start.
int main(int argc, char** argv) {
  if (argc > 1) tarry::emulator::RunJob(argv[1]);
}
