#include "ir/reference/movement.h"

#include <algorithm>
#include <vector>

#include "ir/check.h"
#include "ir/reference/cursor.h"

namespace tarry::ir::reference {
namespace {

int64_t Offset(ShapeSpan point, ShapeSpan strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < point.size(); ++axis) {
    offset += point[axis] * strides[axis];
  }
  return offset;
}

// Over a view of `x` with this shape, giving offsets into `x`.
Cursor ViewCursor(const Attrs& attrs, const Shape& shape, const Node& x) {
  const ViewMap map = ViewMap::Of(attrs, static_cast<int>(shape.size()));
  const Shape source_strides = RowMajorStrides(x.shape);
  Shape strides;
  for (const auto [source, step] : map.axes) {
    strides.push_back(step == 0 ? 0 : step * source_strides[source]);
  }
  return {shape, strides, Offset(map.starts, source_strides)};
}

void CopyThrough(Cursor to, const std::byte* data, int64_t width,
                 std::byte* result) {
  for (int64_t left = to.size(); left > 0; --left, data += width) {
    std::copy_n(data, width, result + to.Next() * width);
  }
}

// Copies all of `part` into the result, with its first element at `corner`.
void Place(const Node& node, const Node& part, ShapeSpan corner,
           const std::byte* data, int64_t width, std::byte* result) {
  const Shape strides = RowMajorStrides(node.shape);
  CopyThrough({part.shape, strides, Offset(corner, strides)}, data, width,
              result);
}

}  // namespace

Outcome ForEachIndexed(const Graph& graph, const Node& node,
                       absl::Span<const std::byte* const> operands,
                       absl::FunctionRef<void(int64_t, int64_t)> visit) {
  const bool gathers = node.op == Op::kGather;
  const size_t first = gathers ? 1 : 2;
  const size_t indexed = operands.size() - first;
  const ShapeSpan table = graph[node.operands[0]].shape;
  const ShapeSpan shape = gathers ? node.shape : graph[node.operands[1]].shape;
  const ShapeSpan trailing = table.subspan(indexed);
  const ShapeSpan leading = shape.first(shape.size() - trailing.size());
  const int64_t length = ElementCount(trailing);
  const int64_t size = ElementCount(shape);
  std::vector<Cursor> cursors;
  for (size_t i = first; i < operands.size(); ++i) {
    cursors.push_back(
        Cursor::Broadcasting(graph[node.operands[i]].shape, leading));
  }
  Outcome outcome;
  for (int64_t start = 0; start < size; start += length) {
    int64_t slice = 0;
    bool inside = true;
    for (size_t axis = 0; axis < indexed; ++axis) {
      const std::byte* element =
          operands[first + axis] + cursors[axis].Next() * itemsize(i64);
      int64_t index = Literal::Read(element, i64).as_int();
      if (index < 0) index += table[axis];
      inside = inside && index >= 0 && index < table[axis];
      if (inside) slice = slice * table[axis] + index;
    }
    for (int64_t i = 0; inside && i < length; ++i) {
      visit(start + i, slice * length + i);
    }
    if (!inside) outcome.faults = 1;
  }
  return outcome;
}

Outcome Move(const Graph& graph, const Node& node,
             absl::Span<const std::byte* const> operands, int64_t width,
             std::byte* result) {
  const int64_t size = node.size();
  if (size == 0) return {};
  const Node& x = graph[node.operands[0]];
  switch (node.op) {
    case Op::kReshape:
      std::copy_n(operands[0], size * width, result);
      return {};
    case Op::kView: {
      Cursor from = ViewCursor(node.attrs, node.shape, x);
      for (int64_t i = 0; i < size; ++i) {
        std::copy_n(operands[0] + from.Next() * width, width,
                    result + i * width);
      }
      return {};
    }
    case Op::kUpdate: {
      const Node& values = graph[node.operands[1]];
      std::copy_n(operands[0], size * width, result);
      if (values.size() == 0) return {};
      CopyThrough(ViewCursor(node.attrs, values.shape, x), operands[1], width,
                  result);
      return {};
    }
    case Op::kPad:
      for (int64_t i = 0; i < size; ++i) {
        std::copy_n(operands[1], width, result + i * width);
      }
      Place(node, x, node.attrs, operands[0], width, result);
      return {};
    case Op::kConcat: {
      Shape corner(node.rank());
      for (size_t i = 0; i < operands.size(); ++i) {
        const Node& part = graph[node.operands[i]];
        Place(node, part, corner, operands[i], width, result);
        corner[node.attrs[0]] += part.shape[node.attrs[0]];
      }
      return {};
    }
    case Op::kGather:
      std::fill_n(result, size * width, std::byte{0});
      return ForEachIndexed(graph, node, operands, [&](int64_t i, int64_t at) {
        std::copy_n(operands[0] + at * width, width, result + i * width);
      });
    case Op::kScatter:
      std::copy_n(operands[0], size * width, result);
      return ForEachIndexed(graph, node, operands, [&](int64_t i, int64_t at) {
        std::copy_n(operands[1] + i * width, width, result + at * width);
      });
    default:
      TARRY_UNREACHABLE();
  }
}

}  // namespace tarry::ir::reference
