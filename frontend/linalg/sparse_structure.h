// The positions of a sparse matrix's entries, checked and arranged on the host.

#ifndef TARRY_FRONTEND_LINALG_SPARSE_STRUCTURE_H_
#define TARRY_FRONTEND_LINALG_SPARSE_STRUCTURE_H_

#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "tarry/array.h"
#include "tarry/device.h"

namespace tarry::frontend {

struct CompressedRows {
  int64_t width = 0;  // The matrix's columns.
  std::vector<int32_t> starts = {};
  std::vector<int32_t> columns = {};

  // The transpose. `order` gets the place here of each of its entries, and
  // those of one row keep their order.
  CompressedRows Transposed(std::vector<int32_t>& order) const;
};

// A vector of integers, each of which must be from 0 to `most`. An error names
// the entry as `what[i]`.
std::vector<int32_t> ReadPositions(std::string_view op, std::string_view what,
                                   const Array& x, int64_t most);

// Shared by a matrix and its transpose.
class SparseStructure {
 public:
  // The operands of a kSparse, for one of the two.
  struct Side {
    Array columns, starts, tiles, cuts;
    int64_t pieces = 0;
  };

  SparseStructure(CompressedRows rows, Device device);

  const Side& side(bool transposed);
  // For each entry of that side, its place on the other.
  const Array& order(bool transposed);
  int64_t rows(bool transposed) const { return transposed ? width_ : height_; }
  int64_t entries() const { return entries_; }
  Device device() const { return device_; }

 private:
  Array Upload(const std::vector<int32_t>& values, const Shape& shape) const;
  Side Upload(const CompressedRows& rows) const;
  void Transpose();

  const Device device_;
  const int64_t height_;
  const int64_t width_;
  const int64_t entries_;
  CompressedRows host_;  // Until the transpose is first needed.
  std::once_flag transposed_;
  Side sides_[2];
  Array orders_[2];
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_LINALG_SPARSE_STRUCTURE_H_
