#include "frontend/linalg/sparse_structure.h"

#include <numeric>
#include <utility>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "ir/sparse.h"
#include "tarry/creation.h"

namespace tarry::frontend {

CompressedRows CompressedRows::Transposed(std::vector<int32_t>& order) const {
  CompressedRows turned = {std::ssize(starts) - 1,
                           std::vector<int32_t>(width + 1),
                           std::vector<int32_t>(columns.size())};
  for (const int32_t column : columns) ++turned.starts[column + 1];
  std::partial_sum(turned.starts.begin(), turned.starts.end(),
                   turned.starts.begin());
  std::vector<int32_t> next = turned.starts;
  order.resize(columns.size());
  for (int32_t row = 0; row < turned.width; ++row) {
    for (int32_t j = starts[row]; j < starts[row + 1]; ++j) {
      const int32_t place = next[columns[j]]++;
      turned.columns[place] = row;
      order[place] = j;
    }
  }
  return turned;
}

std::vector<int32_t> ReadPositions(std::string_view op, std::string_view what,
                                   const Array& x, int64_t most) {
  if (x.ndim() != 1)
    Fail<ShapeError>(op, what, " is a vector, but got ", TypeText(x));
  if (x.size() >= INT32_MAX)
    Fail<ShapeError>(op, "takes fewer than 2^31 - 1 entries, but ", what,
                     " is ", TypeText(x));
  if (x.size() == 0) return {};
  if (!ir::IsInteger(x.dtype()))
    Fail<DTypeError>(op, what, " holds integers, but got ", TypeText(x));
  const std::vector<int64_t> wide = x.to_vector<int64_t>();
  for (size_t i = 0; i < wide.size(); ++i) {
    if (wide[i] < 0 || wide[i] > most) {
      Fail<IndexError>(op, what, "[", i, "] is ", wide[i],
                       ", but must be at least 0 and below ", most + 1);
    }
  }
  return {wide.begin(), wide.end()};
}

SparseStructure::SparseStructure(CompressedRows rows, Device device)
    : device_(device),
      height_(std::ssize(rows.starts) - 1),
      width_(rows.width),
      entries_(std::ssize(rows.columns)),
      host_(std::move(rows)) {
  sides_[0] = Upload(host_);
}

const SparseStructure::Side& SparseStructure::side(bool transposed) {
  if (transposed) Transpose();
  return sides_[int{transposed}];
}

const Array& SparseStructure::order(bool transposed) {
  Transpose();
  return orders_[int{transposed}];
}

Array SparseStructure::Upload(const std::vector<int32_t>& values,
                              const Shape& shape) const {
  const Scope scope{device_};
  return asarray(values, shape);
}

SparseStructure::Side SparseStructure::Upload(
    const CompressedRows& rows) const {
  const ir::Sparse::Tiling tiling = ir::Sparse::Tile(rows.starts);
  return {Upload(rows.columns, rows.columns.size()),
          Upload(rows.starts, rows.starts.size()),
          Upload(tiling.tiles, {tiling.tiles.size() / 4, 4}),
          Upload(tiling.cuts, {tiling.cuts.size() / 4, 4}), tiling.pieces};
}

void SparseStructure::Transpose() {
  std::call_once(transposed_, [this] {
    std::vector<int32_t> order;
    sides_[1] = Upload(host_.Transposed(order));
    std::vector<int32_t> back(order.size());
    for (int32_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
    orders_[1] = Upload(order, order.size());
    orders_[0] = Upload(back, back.size());
    host_ = {};
  });
}

}  // namespace tarry::frontend
