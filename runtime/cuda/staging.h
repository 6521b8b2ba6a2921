// Copies between a GPU and ordinary host memory, through pinned pieces.

#ifndef TARRY_RUNTIME_CUDA_STAGING_H_
#define TARRY_RUNTIME_CUDA_STAGING_H_

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include "runtime/cuda/event.h"

namespace tarry::runtime::cuda {

// One for each device, shared by its threads and never destroyed.
class Staging {
 public:
  explicit Staging(CUcontext context);

  // Returns once `from` has been read, and waits for the GPU only when every
  // piece is in flight. A large piece crosses the bus on a stream of its own,
  // into a landing place, while earlier work on `stream` runs. Only the short
  // copy from there to `to` takes its turn on `stream`.
  void Upload(Device& device, CUstream stream, CUdeviceptr to, const void* from,
              int64_t bytes);

  // Returns when the copy is over. Each piece is copied out while the next
  // crosses the bus.
  void Download(Device& device, CUstream stream, void* to, CUdeviceptr from,
                int64_t bytes);

  // Frees the landing places, once their copies are over.
  void Trim();

 private:
  struct Piece {
    Piece(Device& device, CUcontext context) : idle(device, context) {}

    void* pinned = nullptr;
    CUdeviceptr landing = 0;  // Zero if it has none.
    CudaEvent idle;           // Reached when no queued copy uses the piece.
  };

  struct Pool {
    const int64_t piece_bytes;
    const size_t most_pieces;
    std::deque<Piece*> pieces = {};  // The least recently used first.
  };

  struct Returner {
    void operator()(Piece* piece) const;
    Staging* staging;
    Pool* pool;
  };
  using Lease = std::unique_ptr<Piece, Returner>;

  // An idle piece.
  Lease Take(Device& device, Pool& pool);

  const CUcontext context_;
  CUstream bus_ = nullptr;
  std::mutex mutex_;
  Pool small_;
  Pool large_;
};

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_STAGING_H_
