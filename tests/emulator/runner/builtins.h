// What the runner exports to kernels. It includes nothing, so that kernels
// compile quickly.

#ifndef TARRY_TESTS_EMULATOR_RUNNER_BUILTINS_H_
#define TARRY_TESTS_EMULATOR_RUNNER_BUILTINS_H_

struct EmulatedDimension {
  unsigned x;
};

struct EmulatedKernel {
  void (*run)(const void* words);
  unsigned long argument_bytes;
};

extern "C" {

extern EmulatedDimension threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
void __syncwarp(unsigned mask = ~0U);
void __nanosleep(unsigned nanoseconds);
void cluster_arrive();
void cluster_wait();

// Gives `value` as passed by `lane`, once the whole warp has called it from the
// same `site`.
unsigned emulated_shuffle(unsigned mask, unsigned value, unsigned lane,
                          const void* site);
// The lanes that pass the same `value`, likewise.
unsigned emulated_match(unsigned mask, unsigned value, const void* site);
// This block's copy of the shared array that `declaration` stands for.
void* emulated_shared(const void* declaration, unsigned long bytes);
void* emulated_peer(const volatile void* address, unsigned rank);

double emulated_erfinv(double y);
float emulated_widen_f16(unsigned short bits);
unsigned short emulated_narrow_f16(float value);
unsigned short emulated_narrow_bf16(float value);

}  // extern "C"

#endif  // TARRY_TESTS_EMULATOR_RUNNER_BUILTINS_H_
