// What cuSOLVER lacks, or does slowly. Matrices are by columns. Before this
// text, T and kParts say what a scalar is made of.

struct Scalar {
  T at[kParts];
};

// Batched calls take lists of addresses, which a graph must be able to make.
struct List {
  char** list;
  char* first;
  long long step, count;
};

extern "C" __global__ void tarry_list(const List w) {
  const long long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < w.count) w.list[i] = w.first + i * w.step;
}

// A block swaps the rows of one column, as the pivots of an LU say.
struct Swaps {
  Scalar* columns;
  const int* pivots;
  long long rows;
};

extern "C" __global__ void tarry_swap(const Swaps w) {
  extern __shared__ Scalar held[];
  Scalar* const column = w.columns + blockIdx.x * w.rows;
  for (int i = threadIdx.x; i < w.rows; i += blockDim.x) held[i] = column[i];
  __syncthreads();
  if (threadIdx.x == 0) {
#pragma unroll 8
    for (int i = 0; i < w.rows; ++i) {
      const int other = __ldg(w.pivots + i) - 1;
      const Scalar x = held[i];
      held[i] = held[other];
      held[other] = x;
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < w.rows; i += blockDim.x) column[i] = held[i];
}

// c + a * b, or with the conjugate of `a`.
__device__ Scalar plus_product(Scalar c, Scalar a, Scalar b, T sign = 1) {
  c.at[0] += a.at[0] * b.at[0];
  if constexpr (kParts == 2) {
    c.at[0] -= sign * a.at[kParts - 1] * b.at[kParts - 1];
    c.at[kParts - 1] +=
        a.at[0] * b.at[kParts - 1] + sign * a.at[kParts - 1] * b.at[0];
  }
  return c;
}

// A warp makes one column of one Q from the reflectors that geqrf leaves.
struct Reflectors {
  Scalar* q;
  const Scalar* vectors;
  const Scalar* taus;
  long long m, n, k, least;
};

extern "C" __global__ void tarry_form_q(const Reflectors w) {
  const long long matrix = blockIdx.x / w.k;
  const long long column = blockIdx.x % w.k;
  Scalar* const q = w.q + blockIdx.x * w.m;
  for (int i = threadIdx.x; i < w.m; i += 32) q[i] = {(T)(i == column)};
  for (long long j = min(column, w.least - 1); j >= 0; --j) {
    const auto element = [&](int i) {
      return i <= j ? Scalar{(T)(i == j)}
                    : w.vectors[(matrix * w.n + j) * w.m + i];
    };
    Scalar along = {};
    for (int i = threadIdx.x; i < w.m; i += 32)
      along = plus_product(along, element(i), q[i], -1);
    for (T& part : along.at) {
      for (int step = 1; step < 32; step *= 2)
        part += __shfl_xor_sync(~0U, part, step);
      part = -part;
    }
    along = plus_product({}, along, w.taus[matrix * w.least + j]);
    for (int i = threadIdx.x; i < w.m; i += 32)
      q[i] = plus_product(q[i], element(i), along);
  }
}

// getrf takes a NaN for a finite number. So one kernel looks for any that is
// not finite beforehand, and another then spoils the last pivot.
struct Doubt {
  T* parts;
  long long count;  // To search, or before the one to spoil.
  int* found;
};

extern "C" __global__ void tarry_find_nonfinite(const Doubt w) {
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < w.count;
       i += gridDim.x * blockDim.x) {
    if (!isfinite(w.parts[i])) *w.found = 1;
  }
}

extern "C" __global__ void tarry_spoil(const Doubt w) {
  if (*w.found) w.parts[w.count] = nan("");
}
