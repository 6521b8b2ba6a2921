#include "frontend/grad/cotangent.h"

#include <algorithm>
#include <optional>

#include "frontend/grad/nodes.h"
#include "frontend/grad/tape.h"
#include "frontend/ops/build.h"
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

// `total` may be nothing.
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

Array Dense(Share share, const Array& x) {
  Cotangent cotangent;
  cotangent.Add(std::move(share));
  return Gated(std::move(cotangent).Total(x));
}

void Cotangent::Add(Share share) {
  if (IsNothing(share.value)) return;
  if (!share.starts.empty() || !share.indices.empty()) {
    sparse_.push_back(std::move(share));
    return;
  }
  if (dense_.empty()) {
    dense_.push_back(std::move(share));
    return;
  }
  Share& sum = dense_[0];
  if (detail::Access::NodeOf(sum.gate) == detail::Access::NodeOf(share.gate)) {
    sum.value += share.value;
  } else if (IsNothing(sum.gate) || IsNothing(share.gate)) {
    sum = Gated(sum) + Gated(share);
  } else {
    sum = {Gated(sum) + Gated(share), sum.gate | share.gate};
  }
}

Share Cotangent::Total(const Array& x) && {
  Share dense = dense_.empty() ? Share() : std::move(dense_[0]);
  dense_ = {};
  if (sparse_.empty()) return dense;
  Array total = Gated(dense);
  std::vector<Share> blocks;
  std::vector<Share> scattered;
  for (Share& share : std::exchange(sparse_, {})) {
    (share.indices.empty() ? blocks : scattered).push_back(std::move(share));
  }
  total = AddBlocks(std::move(total), std::move(blocks), x);
  if (IsNothing(total)) total = Zeros(x);
  for (const Share& share : scattered) {
    total = ScatterInto(total, share.value, share.indices, kScatterSum);
  }
  return total;
}

}  // namespace tarry::frontend
