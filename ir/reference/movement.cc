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

void View(const Node& node, const Node& x, const std::byte* data, int64_t width,
          std::byte* result) {
  const ViewMap map = ViewMap::Of(node);
  const Shape source_strides = RowMajorStrides(x.shape);
  Shape strides;
  for (const auto [source, step] : map.axes) {
    strides.push_back(step == 0 ? 0 : step * source_strides[source]);
  }
  Cursor from(node.shape, strides, Offset(map.starts, source_strides));
  for (int64_t left = node.size(); left > 0; --left) {
    result = std::copy_n(data + from.Next() * width, width, result);
  }
}

// Copies all of `part` into the result, with its first element at `corner`.
void Place(const Node& node, const Node& part, ShapeSpan corner,
           const std::byte* data, int64_t width, std::byte* result) {
  const Shape strides = RowMajorStrides(node.shape);
  Cursor to(part.shape, strides, Offset(corner, strides));
  for (int64_t left = part.size(); left > 0; --left, data += width) {
    std::copy_n(data, width, result + to.Next() * width);
  }
}

Outcome Gather(const Graph& graph, const Node& node,
               absl::Span<const std::byte* const> operands, int64_t width,
               std::byte* result) {
  const ShapeSpan table = graph[node.operands[0]].shape;
  const size_t indexed = operands.size() - 1;
  const ShapeSpan trailing = table.subspan(indexed);
  const ShapeSpan leading =
      ShapeSpan(node.shape).first(node.shape.size() - trailing.size());
  const int64_t slice_bytes = ElementCount(trailing) * width;
  std::vector<Cursor> cursors;
  for (size_t axis = 0; axis < indexed; ++axis) {
    cursors.push_back(
        Cursor::Broadcasting(graph[node.operands[axis + 1]].shape, leading));
  }
  Outcome outcome;
  for (int64_t left = ElementCount(leading); left > 0; --left) {
    int64_t slice = 0;
    bool inside = true;
    for (size_t axis = 0; axis < indexed; ++axis) {
      const std::byte* element =
          operands[axis + 1] + cursors[axis].Next() * itemsize(i64);
      int64_t index = Literal::Read(element, i64).as_int();
      if (index < 0) index += table[axis];
      inside = inside && index >= 0 && index < table[axis];
      if (inside) slice = slice * table[axis] + index;
    }
    result = inside ? std::copy_n(operands[0] + slice * slice_bytes,
                                  slice_bytes, result)
                    : std::fill_n(result, slice_bytes, std::byte{0});
    outcome.index_error |= !inside;
  }
  return outcome;
}

}  // namespace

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
    case Op::kView:
      View(node, x, operands[0], width, result);
      return {};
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
      return Gather(graph, node, operands, width, result);
    default:
      TARRY_UNREACHABLE();
  }
}

}  // namespace tarry::ir::reference
