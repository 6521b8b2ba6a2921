#include "ir/library.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "ir/attention.h"
#include "tarry/error.h"

namespace tarry::ir {
namespace {

// The epilogue, the role, the layout and the groups.
constexpr size_t kLeadingAttrs = 4;

bool ValidMatmul(const Node& node, const Node& a, const Node& b) {
  const int rank = node.rank();
  if (rank < 2 || a.rank() != rank) return false;
  Shape left = node.shape;
  Shape right = node.shape;
  left[rank - 1] = right[rank - 2] = a.shape.back();
  return a.shape == left && b.shape == right;
}

bool ValidConvolution(const Node& node, const Node& a, const Node& b) {
  const int rank = node.rank();
  if (rank < 3 || rank > 5 || a.rank() != rank || b.rank() != rank ||
      node.attrs.size() != kLeadingAttrs + 3 * (node.shape.size() - 2)) {
    return false;
  }
  const Convolution c = Convolution::Of(node);
  const auto [image, filter, output] = c.ByRole(a.shape, b.shape, node.shape);
  for (int i = 0; i < c.spatial_rank(); ++i) {
    const int axis = c.spatial_axis(i);
    if (c.stride[i] < 1 || c.dilation[i] < 1 || c.padding[i] < 0 ||
        output[axis] != c.OutputSize(i, image[axis], filter[axis])) {
      return false;
    }
  }
  const int channel = c.channel_axis();
  return c.groups >= 1 && image[0] == output[0] &&
         image[channel] == filter[channel] * c.groups &&
         output[channel] == filter[0] && filter[0] % c.groups == 0;
}

bool ValidGroupedMatmul(const Graph& graph, const Node& node) {
  if (node.operands.size() != 3 || node.rank() < 2 || !IsFloat(node.dtype))
    return false;
  const Node& a = graph[node.operands[0]];
  const Node& b = graph[node.operands[1]];
  const Node& ends = graph[node.operands[2]];
  if (a.rank() != 2 || ends.rank() != 1 || ends.dtype != i32 ||
      b.dtype != node.dtype)
    return false;
  Shape right = {a.shape[1], node.shape.back()};
  Shape result = {a.shape[0], node.shape.back()};
  Shape& grouped = GroupingOf(node) == Grouping::kRows ? right : result;
  grouped.insert(grouped.begin(), ends.size());
  return b.shape == right && node.shape == result;
}

}  // namespace

std::optional<double> KnownScalarOf(Literal scalar, DType dtype) {
  if (!IsFloat(dtype)) return std::nullopt;
  for (const double number : {0.0, 0.5, 1.0, 2.0, 3.0, kGeluSlope, kGeluCubic,
                              kGeluSlope * kGeluCubic}) {
    if (scalar == Literal::FromDouble(number, dtype)) return number;
  }
  if (std::isfinite(scalar.as_double()) && scalar.as_double() <= kLargeFill)
    return kLargeFill;
  return std::nullopt;
}

Epilogue Epilogue::Of(const Operation& node) {
  const int64_t bits =
      HasResults(node.op) || node.attrs.empty() ? 0 : node.attrs[0];
  return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0,
          static_cast<Activation>(bits >> 3)};
}

int64_t Epilogue::ToAttr() const {
  return int{scale} | int{residual} << 1 | int{bias} << 2 |
         static_cast<int>(activation) << 3;
}

Convolution Convolution::Of(const Operation& node) {
  Convolution c = {static_cast<Role>(node.attrs[1]), node.attrs[2] != 0,
                   node.attrs[3]};
  for (size_t i = kLeadingAttrs; i < node.attrs.size(); i += 3) {
    c.stride.push_back(node.attrs[i]);
    c.padding.push_back(node.attrs[i + 1]);
    c.dilation.push_back(node.attrs[i + 2]);
  }
  return c;
}

Attrs Convolution::ToAttrs() const {
  Attrs attrs = {0, gives, int{channels_last}, groups};
  for (int i = 0; i < spatial_rank(); ++i) {
    attrs.insert(attrs.end(), {stride[i], padding[i], dilation[i]});
  }
  return attrs;
}

int64_t Convolution::OutputSize(int i, int64_t image_size,
                                int64_t filter_size) const {
  const int64_t slack =
      image_size + 2 * padding[i] - dilation[i] * (filter_size - 1) - 1;
  return slack < 0 ? 0 : slack / stride[i] + 1;
}

void CheckGroupEnds(absl::Span<const int32_t> ends, int64_t size) {
  for (size_t g = 0; g < ends.size(); ++g) {
    const int32_t start = g == 0 ? 0 : ends[g - 1];
    if (ends[g] < start || ends[g] > size) {
      throw ValueError(absl::StrCat("grouped_matmul: group ", g, " ends at ",
                                    ends[g], ", but must end between ", start,
                                    " and ", size));
    }
  }
}

bool IsValidLibraryCall(const Graph& graph, const Node& node) {
  if (HasResults(node.op)) return IsValidAttention(graph, node);
  if (node.op == Op::kGroupedMatmul) return ValidGroupedMatmul(graph, node);
  const DType first = graph[node.operands[0]].dtype;
  const bool widens = node.op == Op::kMatmul && node.operands.size() == 2 &&
                      IsHalf(first) && node.dtype == f32;
  const bool integers = node.op == Op::kMatmul && node.dtype == i32;
  if (!(IsFloat(node.dtype) || IsComplex(node.dtype) || integers) ||
      std::ranges::any_of(node.operands, [&](NodeId id) {
        return graph[id].dtype != (widens ? first : node.dtype) &&
               graph[id].op != Op::kScalar;
      })) {
    return false;
  }
  if (std::ssize(node.operands) != 2 + Epilogue::Of(node).operands()) {
    return false;
  }
  const Node& a = graph[node.operands[0]];
  const Node& b = graph[node.operands[1]];
  return node.op == Op::kMatmul ? ValidMatmul(node, a, b)
                                : ValidConvolution(node, a, b);
}

}  // namespace tarry::ir
