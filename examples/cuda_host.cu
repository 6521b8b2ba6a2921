// A CUDA program with its own kernels, buffers and stream, which runs Tarry
// between two of those kernels: first directly, then captured in a CUDA graph.
//
//   nvcc -std=c++17 -arch=native cuda_host.cu -I PREFIX/include -L PREFIX/lib
//        -Xlinker -rpath=PREFIX/lib -ltarry

#include <cuda_runtime.h>
#include <tarry/tarry.h>

#include <cstdio>
#include <cstdlib>

namespace ta = tarry;

namespace {

constexpr int kCount = 1 << 20;
constexpr int kThreads = 256;

void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

// Moves each point along a direction of its own.
__global__ void Advance(float* points) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  points[3 * i + i % 3] += 1.0f;
}

__global__ void Accumulate(const float* distances, double* total) {
  *total += distances[0];
}

struct Simulation {
  cudaStream_t stream = nullptr;
  float* points = nullptr;     // [kCount, 3]
  float* distances = nullptr;  // Of each point from the centre.
  double* total = nullptr;

  // Queues one step. Nothing is copied, and nothing waits.
  void Step() const {
    Advance<<<kCount / kThreads, kThreads, 0, stream>>>(points);

    const ta::Scope scope{ta::Stream::borrow(stream, "cuda:0")};
    const ta::Array p = ta::borrow({points, {kCount, 3}, ta::f32});
    const ta::Array offsets = p - mean(p, 0);
    ta::eval_into(sqrt(sum(offsets * offsets, -1)),
                  {distances, {kCount}, ta::f32});

    Accumulate<<<1, 1, 0, stream>>>(distances, total);
  }

  void Report(const char* label) const {
    double value = 0;
    Check(cudaMemcpyAsync(&value, total, sizeof value, cudaMemcpyDeviceToHost,
                          stream));
    Check(cudaStreamSynchronize(stream));
    std::printf("%s: %.2f\n", label, value);
  }
};

}  // namespace

int main() {
  Simulation s;
  Check(cudaStreamCreate(&s.stream));
  Check(cudaMalloc(&s.points, 3 * kCount * sizeof(float)));
  Check(cudaMalloc(&s.distances, kCount * sizeof(float)));
  Check(cudaMalloc(&s.total, sizeof(double)));
  Check(cudaMemsetAsync(s.points, 0, 3 * kCount * sizeof(float), s.stream));
  Check(cudaMemsetAsync(s.total, 0, sizeof(double), s.stream));

  // After step k, a point is k * sqrt(2 / 3) from the centre.
  for (int i = 0; i < 4; ++i) s.Step();
  s.Report("4 steps");

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  Check(cudaStreamBeginCapture(s.stream, cudaStreamCaptureModeGlobal));
  s.Step();
  Check(cudaStreamEndCapture(s.stream, &graph));
  Check(cudaGraphInstantiateWithFlags(&replay, graph, 0));
  for (int i = 0; i < 6; ++i) Check(cudaGraphLaunch(replay, s.stream));
  s.Report("and 6 from a graph");
  std::printf("copies by Tarry: %d\n", static_cast<int>(ta::stats().copies));

  Check(cudaGraphExecDestroy(replay));
  Check(cudaGraphDestroy(graph));
  Check(cudaFree(s.points));
  Check(cudaFree(s.distances));
  Check(cudaFree(s.total));
  Check(cudaStreamDestroy(s.stream));
}
