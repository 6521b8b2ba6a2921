// Comes before kernel text, to make it plain C++.

#ifndef TARRY_TESTS_EMULATOR_RUNNER_PRELUDE_H_
#define TARRY_TESTS_EMULATOR_RUNNER_PRELUDE_H_

#include "tests/emulator/runner/builtins.h"

#define TARRY_EMULATOR 1
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __grid_constant__

#define TA_SHARED(Type, name, count)         \
  static char name##_declaration;            \
  auto& name = *static_cast<Type(*)[count]>( \
      emulated_shared(&name##_declaration, sizeof(Type[count])))

// Only one fiber runs at a time, so memory is always in order.
inline void __threadfence() {}

// `operand` does not take part in deducing T.
#define TARRY_DEFINE_ATOMIC(name, updated)    \
  template <class T>                          \
  T name(T* address, decltype(T{}) operand) { \
    const T old = *address;                   \
    *address = (updated);                     \
    return old;                               \
  }
TARRY_DEFINE_ATOMIC(atomicAdd, static_cast<T>(0.5) != 0
                                   ? static_cast<T>(old + operand)
                                   : static_cast<T>(0ULL + old + operand))
TARRY_DEFINE_ATOMIC(atomicExch, operand)
TARRY_DEFINE_ATOMIC(atomicMax, old > operand ? old : operand)
TARRY_DEFINE_ATOMIC(atomicMin, old < operand ? old : operand)
TARRY_DEFINE_ATOMIC(atomicAnd, old& operand)
TARRY_DEFINE_ATOMIC(atomicOr, old | operand)

template <class T>
T atomicCAS(T* address, decltype(T{}) expected, decltype(T{}) desired) {
  const T old = *address;
  if (old == expected) *address = desired;
  return old;
}

inline unsigned atomicInc(unsigned* address, unsigned limit) {
  const unsigned old = *address;
  *address = old >= limit ? 0 : old + 1;
  return old;
}

inline unsigned __shfl_sync(unsigned mask, unsigned value, unsigned lane,
                            unsigned width = 32) {
  return emulated_shuffle(mask, value,
                          threadIdx.x % 32 / width * width + lane % width,
                          __builtin_return_address(0));
}

inline unsigned __shfl_xor_sync(unsigned mask, unsigned value, unsigned bits,
                                unsigned width = 32) {
  const unsigned own = threadIdx.x % 32;
  const unsigned other = own ^ bits;
  return emulated_shuffle(mask, value,
                          other / width > own / width ? own : other,
                          __builtin_return_address(0));
}

inline unsigned __shfl_up_sync(unsigned mask, unsigned value, unsigned delta,
                               unsigned width = 32) {
  const unsigned own = threadIdx.x % 32;
  return emulated_shuffle(mask, value, own % width < delta ? own : own - delta,
                          __builtin_return_address(0));
}

inline unsigned __match_any_sync(unsigned mask, unsigned value) {
  return emulated_match(mask, value, __builtin_return_address(0));
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  const unsigned alike =
      emulated_match(mask, predicate != 0, __builtin_return_address(0));
  return predicate != 0 ? alike : ~alike;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }

inline void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

template <class T>
T* cluster_peer(T* shared_address, unsigned rank) {
  return static_cast<T*>(emulated_peer(shared_address, rank));
}

inline float __uint_as_float(unsigned x) {
  return __builtin_bit_cast(float, x);
}
inline unsigned __float_as_uint(float x) {
  return __builtin_bit_cast(unsigned, x);
}
inline double __longlong_as_double(long long x) {
  return __builtin_bit_cast(double, x);
}
inline long long __double_as_longlong(double x) {
  return __builtin_bit_cast(long long, x);
}

inline float __expf(float x) { return __builtin_exp2f(x * 1.44269504F); }
inline float __logf(float x) { return __builtin_log2f(x) * 0.693147181F; }
inline float __fdividef(float a, float b) { return a * (1 / b); }

inline float rsqrt(float x) { return 1 / __builtin_sqrt(x); }
inline double rsqrt(double x) { return 1 / __builtin_sqrtl(x); }
inline float erfinv(float x) { return emulated_erfinv(x); }
inline double erfinv(double x) { return emulated_erfinv(x); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}

// clang-format off
#define TARRY_UNARY_MATH(X)                                                   \
  X(fabs) X(floor) X(ceil) X(trunc) X(rint) X(sqrt) X(exp) X(exp2) X(expm1)   \
  X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos)       \
  X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf)       \
  X(erfc) X(lgamma) X(tgamma) X(j0) X(j1)
#define TARRY_BINARY_MATH(X)                                                  \
  X(fmod) X(pow) X(copysign) X(atan2) X(hypot) X(fmax) X(fmin)

#define TARRY_DEFINE_UNARY(name)                                              \
  inline float name(float x) { return __builtin_##name##f(x); }               \
  inline double name(double x) { return __builtin_##name(x); }
#define TARRY_DEFINE_BINARY(name)                                             \
  inline float name(float a, float b) { return __builtin_##name##f(a, b); }   \
  inline double name(double a, double b) { return __builtin_##name(a, b); }
TARRY_UNARY_MATH(TARRY_DEFINE_UNARY)
TARRY_BINARY_MATH(TARRY_DEFINE_BINARY)

// Each kernel is in a namespace of its own, where its overloads would otherwise
// hide these.
#define TARRY_USE(name) using ::name;
#define TARRY_USE_MATH                                                        \
  TARRY_UNARY_MATH(TARRY_USE) TARRY_BINARY_MATH(TARRY_USE)                    \
  TARRY_USE(rsqrt) TARRY_USE(fma) TARRY_USE(erfinv)
// clang-format on

template <auto Entry>
struct EmulatedEntry;

template <class Words, void (*Entry)(Words)>
struct EmulatedEntry<Entry> {
  static void Run(const void* words) {
    Entry(*static_cast<const Words*>(words));
  }
  static constexpr EmulatedKernel kKernel = {Run, sizeof(Words)};
};

#endif  // TARRY_TESTS_EMULATOR_RUNNER_PRELUDE_H_
