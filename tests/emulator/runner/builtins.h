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

// One step of a product. The types have their names in PTX. The rest is for
// wgmma.
struct EmulatedStep {
  const char* left;
  const char* right;
  int columns = 8;
  int left_deep = 1;
  int right_deep = 1;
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

void* emulated_dynamic_shared();
// The `count` words, at most 8, of each lane of the warp.
const unsigned (*emulated_exchange(const unsigned* words, int count))[8];

// A barrier's phase ends when all have arrived and no bytes are outstanding.
void emulated_barrier_start(void* barrier, int arrivals);
void emulated_barrier_count(void* barrier, int arrivals, int bytes);
void emulated_barrier_wait(void* barrier, unsigned parity);

// A copy lands at once, and a wgmma runs only when it is awaited. So a slot
// that is released too early gives a wrong result, and so do sums that are read
// too early.
void emulated_copy_box(unsigned char* shared, unsigned at,
                       const void* matrix_words, int x, int y, int z);
void emulated_wgmma(EmulatedStep step, void* sums, const unsigned* left_words,
                    unsigned left, unsigned right, bool adds);
void emulated_wgmma_commit();
void emulated_wgmma_wait(int pending);
void emulated_load_matrices(unsigned* to, const void* line, bool transposed);
void emulated_mma(EmulatedStep step, void* sums, const unsigned* left,
                  const unsigned* right);

double emulated_erfinv(double y);
float emulated_widen_f16(unsigned short bits);
unsigned short emulated_narrow_f16(float value);
unsigned short emulated_narrow_bf16(float value);

}  // extern "C"

#endif  // TARRY_TESTS_EMULATOR_RUNNER_BUILTINS_H_
