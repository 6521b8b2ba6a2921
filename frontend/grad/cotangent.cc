#include "frontend/grad/cotangent.h"

#include <algorithm>
#include <optional>

#include "frontend/grad/nodes.h"
#include "frontend/grad/tape.h"
#include "frontend/ops/build.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry::frontend {
namespace {

// Padded blocks fuse into one pass, in which every element tests every block.
// That pays until there are this many tests for each element of the blocks.
constexpr double kMostTestsPerElement = 16;

// Adds up the blocks that cover the same elements, and orders them by position.
void MergeEqual(std::vector<Share>& blocks) {
  const auto place = [](const Share& block) {
    return std::pair(ir::ShapeSpan(block.starts), ShapeOf(block.value));
  };
  std::ranges::stable_sort(blocks, [&](const Share& a, const Share& b) {
    return place(a) < place(b);
  });
  std::vector<Share> merged;
  for (Share& block : blocks) {
    if (!merged.empty() && place(merged.back()) == place(block)) {
      merged.back().value += block.value;
    } else {
      merged.push_back(std::move(block));
    }
  }
  blocks = std::move(merged);
}

// The axis along which ordered blocks follow each other, if they agree on the
// others.
std::optional<int> AxisOfRow(const std::vector<Share>& blocks) {
  const Share& first = blocks[0];
  const int axis = static_cast<int>(
      std::ranges::mismatch(first.starts, blocks[1].starts).in1 -
      first.starts.begin());
  if (axis == first.value.ndim()) return std::nullopt;
  int64_t end = 0;
  for (const Share& block : blocks) {
    for (int a = 0; a < first.value.ndim(); ++a) {
      if (a == axis ? block.starts[a] < end
                    : block.starts[a] != first.starts[a] ||
                          block.value.shape(a) != first.value.shape(a)) {
        return std::nullopt;
      }
    }
    end = block.starts[axis] + block.value.shape(axis);
  }
  return axis;
}

Share Joined(const std::vector<Share>& blocks, int axis) {
  Share row = blocks[0];
  std::vector<Array> parts;
  int64_t end = row.starts[axis];
  for (const Share& block : blocks) {
    parts.push_back(PadAxis(block.value, axis, block.starts[axis] - end, 0));
    end = block.starts[axis] + block.value.shape(axis);
  }
  row.value = concat(parts, axis);
  return row;
}

// Whether copying the factors costs less than adding the product.
bool IsThin(const Share& product) {
  const int64_t m = product.value.shape(-2);
  const int64_t n = product.factor.shape(-1);
  return product.value.shape(-1) <= m * n / (m + n);
}

// Thin products are joined along their inner axis. Here and below, `total` may
// be nothing.
Array AddProducts(Array total, const std::vector<Share>& products) {
  const auto add = [&](Math math, const Array& left, const Array& right) {
    const Scope scope(math);
    total =
        IsNothing(total) ? matmul(left, right) : matmul(left, right) + total;
  };
  // With the inner axis first, each part is a block of the joined array.
  std::vector<Array> lefts;
  std::vector<Array> rights;
  for (const Share& p : products) {
    if (products.size() > 1 && p.math == products[0].math && IsThin(p)) {
      lefts.push_back(matrix_transpose(p.value));
      rights.push_back(p.factor);
    } else {
      add(p.math, p.value, p.factor);
    }
  }
  if (!lefts.empty()) {
    add(products[0].math, matrix_transpose(concat(lefts, -2)),
        concat(rights, -2));
  }
  return total;
}

Array AddBlocks(Array total, std::vector<Share> blocks, const Array& x) {
  MergeEqual(blocks);
  if (blocks.size() > 1) {
    if (const auto axis = AxisOfRow(blocks)) blocks = {Joined(blocks, *axis)};
  }
  double elements = 0;
  for (const Share& block : blocks) {
    elements += static_cast<double>(block.value.size());
  }
  const auto count = static_cast<double>(blocks.size());
  const bool pads =
      count <= kMostTestsPerElement ||
      count * static_cast<double>(x.size()) <= kMostTestsPerElement * elements;
  for (const Share& block : blocks) {
    if (pads || IsNothing(total)) {
      const Array padded = PadTo(block.value, block.starts, ShapeOf(x));
      total = IsNothing(total) ? padded : total + padded;
      continue;
    }
    std::vector<Index> place;
    place.reserve(x.ndim());
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const int64_t start = block.starts[axis];
      place.emplace_back(slice(start, start + block.value.shape(axis)));
    }
    total.at(place) += block.value;
  }
  return total;
}

}  // namespace

Array Gated(const Share& share) {
  return IsNothing(share.gate)
             ? share.value
             : where(share.gate, share.value, Number(0, share.value));
}

void Cotangent::Add(Share share) {
  if (IsNothing(share.value)) return;
  if (!share.starts.empty() || !share.indices.empty() ||
      !IsNothing(share.factor)) {
    undone_.push_back(std::move(share));
  } else if (IsNothing(dense_.value)) {
    dense_ = std::move(share);
  } else if (detail::Access::NodeOf(dense_.gate) ==
             detail::Access::NodeOf(share.gate)) {
    dense_.value += share.value;
  } else if (IsNothing(dense_.gate) || IsNothing(share.gate)) {
    dense_ = Gated(dense_) + Gated(share);
  } else {
    dense_ = {Gated(dense_) + Gated(share), dense_.gate | share.gate};
  }
}

void Cotangent::MoveProductsTo(Cotangent& transposed) {
  for (Share& share : std::exchange(undone_, {})) {
    if (IsNothing(share.factor)) {
      undone_.push_back(std::move(share));
      continue;
    }
    share.value = matrix_transpose(
        std::exchange(share.factor, matrix_transpose(share.value)));
    transposed.Add(std::move(share));
  }
}

Share Cotangent::Total(const Array& x) {
  Share dense = std::exchange(dense_, {});
  if (undone_.empty()) return dense;
  std::vector<Share> products;
  std::vector<Share> blocks;
  std::vector<Share> scattered;
  for (Share& share : std::exchange(undone_, {})) {
    (!IsNothing(share.factor) ? products
     : share.indices.empty()  ? blocks
                              : scattered)
        .push_back(std::move(share));
  }
  Array total =
      AddBlocks(AddProducts(Gated(dense), products), std::move(blocks), x);
  if (IsNothing(total)) total = Zeros(x);
  for (const Share& share : scattered) {
    const Scope scope(share.math);
    total = ScatterInto(total, share.value, share.indices, kScatterSum);
  }
  return total;
}

}  // namespace tarry::frontend
