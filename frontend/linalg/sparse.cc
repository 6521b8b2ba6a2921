#include "tarry/sparse.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/grad/record.h"
#include "frontend/linalg/sparse_structure.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/grad.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::sparse {
namespace {

using frontend::Cast;
using frontend::CompressedRows;
using frontend::Fail;
using frontend::ReadPositions;
using frontend::Reshape;
using frontend::SparseStructure;
using frontend::TypeText;

Pattern PatternOf(CompressedRows rows, const Array& data) {
  return {std::make_shared<SparseStructure>(std::move(rows), data.device()),
          false};
}

void CheckSides(std::string_view op, const Shape& shape) {
  if (shape.size() != 2 || std::min(shape[0], shape[1]) < 0 ||
      std::max(shape[0], shape[1]) >= INT32_MAX) {
    Fail<ShapeError>(op,
                     "a sparse matrix has two sides, below 2^31 - 1, but got ",
                     frontend::ShapeText({shape.data(), shape.size()}));
  }
}

// The values in the order of the transpose.
Array Turned(const Pattern& pattern, const Array& data) {
  if (data.size() == 0) return data;
  return frontend::WithGradient(
      take(data, pattern.structure().order(!pattern.transposed())), {data},
      [pattern](const Array& g, const Array&, absl::Span<const Array>, int) {
        return Turned(pattern.flipped(), g);
      });
}

Array RowOfEachEntry(const Pattern& pattern) {
  return Turned(pattern.flipped(), pattern.flipped().indices());
}

Array Product(const Pattern& pattern, const Array& data, const Array& x);

// The entries of a b^T that the pattern has. Its gradient is made of products,
// and so repeats, as that of its gathers would not.
Array Sampled(const Pattern& pattern, const Array& a, const Array& b) {
  const Array y = sum(
      take(a, RowOfEachEntry(pattern), 0) * take(b, pattern.indices(), 0), 1);
  return frontend::WithGradient(
      y, {a, b},
      [pattern](const Array& g, const Array&, absl::Span<const Array> in,
                int i) {
        return i == 0 ? Product(pattern, g, in[1])
                      : Product(pattern.flipped(), Turned(pattern, g), in[0]);
      });
}

// The node: `x` is a matrix, and both have one of its dtypes.
Array Product(const Pattern& pattern, const Array& data, const Array& x) {
  const SparseStructure::Side& side =
      pattern.structure().side(pattern.transposed());
  const Array y = frontend::Make(
      "sparse.matmul",
      {.op = ir::Op::kSparse,
       .dtype = x.dtype(),
       .shape = {pattern.shape()[0], x.shape(1)},
       .attrs = {side.pieces}},
      {x, data, side.columns, side.starts, side.tiles, side.cuts});
  return frontend::WithGradient(
      y, {data, x},
      [pattern](const Array& g, const Array&, absl::Span<const Array> in,
                int i) {
        return i == 0 ? Sampled(pattern, g, in[1])
                      : Product(pattern.flipped(), Turned(pattern, in[0]), g);
      });
}

// For any dtypes. The parts of complex numbers are more columns.
Array Multiply(std::string_view op, const Pattern& pattern, const Array& data,
               const Array& x) {
  const DType dtype = frontend::Promote(op, data.dtype(), x.dtype());
  const int64_t m = pattern.shape()[0];
  const int64_t k = x.shape(1);
  if (data.size() == 0 || k == 0)
    return frontend::Constant(0, dtype, {m, k}, frontend::DeviceOf(x));
  if (ir::IsComplex(data.dtype())) {
    const Array re = Multiply(op, pattern, real(data), x);
    const Array im = Multiply(op, pattern, imag(data), x);
    return complex(real(re) - imag(im), imag(re) + real(im));
  }
  if (ir::IsComplex(x.dtype())) {
    const Array y = Multiply(
        op, pattern, data,
        Reshape(op, stack({real(x), imag(x)}, -1), {x.shape(0), 2 * k}));
    return complex(y(slice(), slice(0, none, 2)),
                   y(slice(), slice(1, none, 2)));
  }
  const DType wide = ir::IsFloat(dtype) ? ir::ComputeType(dtype) : i64;
  return Cast(op, Product(pattern, Cast(op, data, wide), Cast(op, x, wide)),
              dtype);
}

// Sums over `axis` of `x`, whose other axes are all more columns.
Array Along(const Csr& a, const Array& x, int axis) {
  constexpr std::string_view kOp = "sparse.matmul";
  frontend::CheckDevice(kOp, frontend::DeviceOf(a.data()), x);
  const Array moved = moveaxis(x, axis, 0);
  ir::Shape shape = frontend::CopyShape(frontend::ShapeOf(moved));
  const int64_t k = ir::ElementCount(frontend::ShapeOf(moved).subspan(1));
  const Array y =
      Multiply(kOp, a.pattern(), a.data(), Reshape(kOp, moved, {shape[0], k}));
  shape[0] = y.shape(0);
  return moveaxis(Reshape(kOp, y, shape), 0, axis);
}

void CheckFactor(const Csr& a, int side, const Array& x, int axis) {
  if (x.ndim() > 0 && x.shape(axis) == a.shape()[side]) return;
  Fail<ShapeError>("sparse.matmul", "a ", a.shape()[0], " x ", a.shape()[1],
                   " matrix cannot be multiplied by ", TypeText(x), " on the ",
                   side == 0 ? "left" : "right");
}

}  // namespace

Shape Pattern::shape() const {
  return {structure_->rows(transposed_), structure_->rows(!transposed_)};
}

int64_t Pattern::nnz() const { return structure_->entries(); }

Array Pattern::indices() const { return structure_->side(transposed_).columns; }

Array Pattern::indptr() const { return structure_->side(transposed_).starts; }

Csr::Csr(const Array& data, Pattern pattern)
    : data_(data), pattern_(std::move(pattern)) {
  if (data.ndim() != 1 || data.size() != pattern_.nnz()) {
    Fail<ShapeError>("sparse", "a matrix with ", pattern_.nnz(),
                     " entries needs a vector of that many values, but got ",
                     TypeText(data));
  }
  frontend::CheckDevice("sparse",
                        frontend::Unwrap(pattern_.structure().device()), data);
}

Csr csr(const Array& data, const Array& indices, const Array& indptr,
        const Shape& shape) {
  constexpr std::string_view kOp = "sparse.csr";
  CheckSides(kOp, shape);
  CompressedRows rows = {shape[1],
                         ReadPositions(kOp, "indptr", indptr, indices.size()),
                         ReadPositions(kOp, "indices", indices, shape[1] - 1)};
  const std::vector<int32_t>& starts = rows.starts;
  if (std::ssize(starts) != shape[0] + 1) {
    Fail<ShapeError>(kOp, "for ", shape[0], " rows, indptr has ", shape[0] + 1,
                     " entries, but got ", starts.size());
  }
  for (const auto& [at, wanted] :
       {std::pair<int64_t, int64_t>(0, 0), {shape[0], indices.size()}}) {
    if (starts[at] != wanted)
      Fail<ValueError>(kOp, "indptr[", at, "] is ", starts[at],
                       ", but must be ", wanted);
  }
  if (const auto fall = std::ranges::is_sorted_until(starts);
      fall != starts.end()) {
    Fail<ValueError>(kOp, "indptr[", fall - starts.begin(), "] is ", *fall,
                     ", which is less than the ", fall[-1], " before it");
  }
  return {data, PatternOf(std::move(rows), data)};
}

Csr from_coo(const Array& data, const Array& row, const Array& col,
             const Shape& shape) {
  constexpr std::string_view kOp = "sparse.from_coo";
  CheckSides(kOp, shape);
  const std::vector<int32_t> rows =
      ReadPositions(kOp, "row", row, shape[0] - 1);
  const std::vector<int32_t> columns =
      ReadPositions(kOp, "col", col, shape[1] - 1);
  if (data.shape() != row.shape() || data.shape() != col.shape()) {
    Fail<ShapeError>(
        kOp, "data, row and col are vectors of one length, but got ",
        TypeText(data), ", ", TypeText(row), " and ", TypeText(col));
  }
  // A matrix that has one row of entries transposes into their buckets.
  const auto count = static_cast<int32_t>(rows.size());
  std::vector<int32_t> order;
  const CompressedRows buckets =
      CompressedRows{shape[0], {0, count}, rows}.Transposed(order);
  CompressedRows merged = {shape[1], {0}};
  CompressedRows sources = {count};
  for (int64_t r = 0; r < shape[0]; ++r) {
    const int32_t begin = buckets.starts[r];
    const int32_t end = buckets.starts[r + 1];
    std::sort(order.begin() + begin, order.begin() + end,
              [&](int32_t a, int32_t b) {
                return std::pair(columns[a], a) < std::pair(columns[b], b);
              });
    for (int32_t j = begin; j < end; ++j) {
      if (j > begin && columns[order[j]] == merged.columns.back()) continue;
      merged.columns.push_back(columns[order[j]]);
      sources.starts.push_back(j);
    }
    merged.starts.push_back(static_cast<int32_t>(merged.columns.size()));
  }
  sources.starts.push_back(count);
  sources.columns = std::move(order);
  const Pattern gathers = PatternOf(std::move(sources), data);
  const Array values = count == 0 ? data
                       : gathers.shape()[0] == count
                           ? take(data, gathers.indices())
                           : matmul(Csr(ones_like(real(data)), gathers), data);
  return {values, PatternOf(std::move(merged), data)};
}

Csr from_dense(const Array& x) {
  CheckSides("sparse.from_dense", x.shape());
  const std::vector<Array> at = nonzero(stop_gradient(x));
  return from_coo(x(at[0], at[1]), at[0], at[1], x.shape());
}

Array to_dense(const Csr& a) {
  const Shape shape = a.shape();
  const Array places =
      Cast(RowOfEachEntry(a.pattern()), i64) * shape[1] + a.pattern().indices();
  return reshape(segment_sum(a.data(), places, shape[0] * shape[1]), shape);
}

Csr transpose(const Csr& a) {
  return {Turned(a.pattern(), a.data()), a.pattern().flipped()};
}

Array matmul(const Csr& a, const Array& x) {
  const int axis = x.ndim() == 1 ? -1 : -2;
  CheckFactor(a, 1, x, axis);
  return Along(a, x, axis);
}

Array matmul(const Array& x, const Csr& a) {
  CheckFactor(a, 0, x, -1);
  return Along(transpose(a), x, -1);
}

}  // namespace tarry::sparse
