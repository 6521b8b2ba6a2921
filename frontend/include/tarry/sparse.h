// Sparse matrices in compressed rows, and reductions over segments. All their
// results repeat bit for bit.

#ifndef TARRY_SPARSE_H_
#define TARRY_SPARSE_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// Row i of the result combines the rows of `data` whose `segment_ids` are i, in
// any order. An empty segment gives 0, or the dtype's least or greatest value.
// The ids are checked like any index.
TARRY_API Array segment_sum(const Array& data, const Array& segment_ids,
                            Int num_segments);
TARRY_API Array segment_max(const Array& data, const Array& segment_ids,
                            Int num_segments);
TARRY_API Array segment_min(const Array& data, const Array& segment_ids,
                            Int num_segments);

namespace frontend {
class SparseStructure;
}  // namespace frontend

namespace sparse {

// Where a matrix has its entries. It has been checked, and never changes.
class TARRY_API Pattern {
 public:
  Pattern(std::shared_ptr<frontend::SparseStructure> structure, bool transposed)
      : structure_(std::move(structure)), transposed_(transposed) {}

  Shape shape() const;
  std::int64_t nnz() const;
  Array indices() const;  // The column of each entry, as i32.
  Array indptr() const;   // Where each row starts, and where the last ends.

  frontend::SparseStructure& structure() const { return *structure_; }
  bool transposed() const { return transposed_; }
  Pattern flipped() const { return {structure_, !transposed_}; }

 private:
  std::shared_ptr<frontend::SparseStructure> structure_;
  bool transposed_;
};

// A pattern, and a value for each of its entries. To differentiate by those, or
// to pass them to a compiled function, take `data()` and use `with_data`.
class TARRY_API Csr {
 public:
  Csr(const Array& data, Pattern pattern);

  const Array& data() const { return data_; }
  const Pattern& pattern() const { return pattern_; }
  Shape shape() const { return pattern_.shape(); }
  Csr with_data(const Array& data) const { return {data, pattern_}; }

 private:
  Array data_;
  Pattern pattern_;
};

// These three evaluate the positions and wait, to check them. The values stay
// lazy, and have gradients. Sides and entries number fewer than 2^31.

// Row i has the entries from indptr[i] up to indptr[i + 1]. Its columns may be
// in any order, and those that repeat add up.
TARRY_API Csr csr(const Array& data, const Array& indices, const Array& indptr,
                  const Shape& shape);
// Entries in any order. Those at one place are added.
TARRY_API Csr from_coo(const Array& data, const Array& row, const Array& col,
                       const Shape& shape);
// The elements that are not zero.
TARRY_API Csr from_dense(const Array& x);

TARRY_API Array to_dense(const Csr& a);
TARRY_API Csr transpose(const Csr& a);

// Products with a vector, a matrix or a stack of matrices, which are dense.
TARRY_API Array matmul(const Csr& a, const Array& x);
TARRY_API Array matmul(const Array& x, const Csr& a);

}  // namespace sparse
}  // namespace tarry

#endif  // TARRY_SPARSE_H_
