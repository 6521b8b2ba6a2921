#include "ir/reference/library.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "ir/library.h"
#include "ir/sparse.h"

namespace tarry::ir::reference {
namespace {

Values Multiply(const Node& node, int64_t depth, const Values& a,
                const Values& b) {
  const int64_t m = node.shape[node.rank() - 2];
  const int64_t n = node.shape.back();
  Values c(node.size());
  for (int64_t i = 0; i < node.size(); ++i) {
    const long double* row = a.data() + i / n * depth;
    const long double* column = b.data() + i / n / m * depth * n + i % n;
    long double total = 0;
    for (int64_t k = 0; k < depth; ++k) total += row[k] * column[k * n];
    c[i] = total;
  }
  return c;
}

void MultiplyComplex(const Graph& graph, const Node& node,
                     absl::Span<const std::byte* const> operands,
                     std::byte* result) {
  const DType dtype = PartType(node.dtype);
  const int width = itemsize(dtype);
  const auto product = [&](int left, int right) {
    const auto part = [&](int operand, int which) {
      Values values(graph[node.operands[operand]].size());
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        values[i] =
            Literal::Read(operands[operand] + (2 * i + which) * width, dtype)
                .as_double();
      }
      return values;
    };
    return Multiply(node, graph[node.operands[0]].shape.back(), part(0, left),
                    part(1, right));
  };
  const Values terms[] = {product(0, 0), product(1, 1), product(0, 1),
                          product(1, 0)};
  for (int64_t i = 0; i < node.size(); ++i) {
    for (const long double value :
         {terms[0][i] - terms[1][i], terms[2][i] + terms[3][i]}) {
      Literal::FromDouble(static_cast<double>(value), dtype)
          .Write(result, dtype);
      result += width;
    }
  }
}

void MultiplyIntegers(const Node& node, int64_t depth,
                      absl::Span<const std::byte* const> operands,
                      std::byte* result) {
  const int64_t m = node.shape[node.rank() - 2];
  const int64_t n = node.shape.back();
  const auto at = [&](int operand, int64_t i) {
    return Literal::Read(operands[operand] + i * itemsize(i32), i32).bits;
  };
  for (int64_t i = 0; i < node.size(); ++i) {
    uint64_t total = 0;
    for (int64_t k = 0; k < depth; ++k)
      total +=
          at(0, i / n * depth + k) * at(1, (i / n / m * depth + k) * n + i % n);
    Literal{total}.Write(result + i * itemsize(i32), i32);
  }
}

Shape Coordinates(int64_t position, const Shape& shape) {
  Shape at(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    at[axis] = position % shape[axis];
  }
  return at;
}

// Visits each pair of an output element and a weight of its filter.
Values Convolve(const Graph& graph, const Node& node, Values a, Values b) {
  const Convolution c = Convolution::Of(node);
  const auto [image, filter, output] = c.ByRole(
      graph[node.operands[0]].shape, graph[node.operands[1]].shape, node.shape);
  Values result(node.size());
  const auto [x, w, y] = c.ByRole(a.data(), b.data(), result.data());
  const int channel = c.channel_axis();
  const Shape strides = RowMajorStrides(image);
  const int64_t weights = ElementCount(ShapeSpan(filter).subspan(1));
  std::vector<Shape> taps;
  for (int64_t i = 0; i < weights; ++i) taps.push_back(Coordinates(i, filter));
  for (int64_t o = 0; o < ElementCount(output); ++o) {
    const Shape at = Coordinates(o, output);
    const int64_t group = at[channel] / (filter[0] / c.groups);
    for (int64_t t = 0; t < weights; ++t) {
      int64_t from =
          at[0] * strides[0] +
          (group * filter[channel] + taps[t][channel]) * strides[channel];
      bool inside = true;
      for (int i = 0; i < c.spatial_rank(); ++i) {
        const int axis = c.spatial_axis(i);
        const int64_t position = at[axis] * c.stride[i] - c.padding[i] +
                                 taps[t][axis] * c.dilation[i];
        inside &= position >= 0 && position < image[axis];
        from += position * strides[axis];
      }
      long double padding = 0;
      long double& pixel = inside ? x[from] : padding;
      long double& weight = w[at[channel] * weights + t];
      if (c.gives == Convolution::kOutput) y[o] += pixel * weight;
      if (c.gives == Convolution::kFilter) weight += pixel * y[o];
      if (c.gives == Convolution::kImage) pixel += weight * y[o];
    }
  }
  return result;
}

long double Activate(Activation activation, long double x) {
  if (activation == Activation::kRelu) return x < 0 ? 0 : x;
  if (activation == Activation::kNone) return x;
  const long double slope = std::sqrt(2 / std::numbers::pi_v<long double>);
  return x / 2 * (1 + std::tanh(slope * (x + 0.044715L * x * x * x)));
}

}  // namespace

void SumProducts(const Graph& graph, const Node& node,
                 absl::Span<const std::byte* const> operands,
                 std::byte* result) {
  if (node.size() == 0) return;
  if (node.dtype == i32) {
    return MultiplyIntegers(node, graph[node.operands[0]].shape.back(),
                            operands, result);
  }
  if (IsComplex(node.dtype))
    return MultiplyComplex(graph, node, operands, result);
  size_t next = 0;
  const auto take = [&](bool present) {
    if (!present) return Values();
    ++next;
    return Read(graph[node.operands[next - 1]], operands[next - 1]);
  };
  const Values a = take(true);
  const Values b = take(true);
  const bool product = node.op == Op::kMatmul;
  Values sums = a.empty() || b.empty() ? Values(node.size())
                : product
                    ? Multiply(node, graph[node.operands[0]].shape.back(), a, b)
                    : Convolve(graph, node, a, b);
  const Epilogue epilogue = Epilogue::Of(node);
  const Values scale = take(epilogue.scale);
  const Values residual = take(epilogue.residual);
  const Values bias = take(epilogue.bias);
  const int64_t bias_stride =
      product
          ? 1
          : RowMajorStrides(node.shape)[Convolution::Of(node).channel_axis()];
  for (int64_t i = 0; i < node.size(); ++i) {
    long double& value = sums[i];
    if (epilogue.scale) value *= scale[0];
    if (epilogue.residual) value += residual[i];
    if (epilogue.bias) value += bias[i / bias_stride % bias.size()];
    value = Activate(epilogue.activation, value);
  }
  Write(sums, node.dtype, result);
}

Values Read(const Operation& node, const std::byte* data) {
  Values values(node.size());
  for (long double& value : values) {
    value = Literal::Read(data, node.dtype).as_double();
    data += itemsize(node.dtype);
  }
  return values;
}

std::byte* Write(const Values& values, DType dtype, std::byte* to) {
  for (const long double value : values) {
    Literal::FromDouble(
        dtype == f64 ? static_cast<double>(value) : static_cast<float>(value),
        dtype)
        .Write(to, dtype);
    to += itemsize(dtype);
  }
  return to;
}

void MultiplySparse(const Graph& graph, const Node& node,
                    absl::Span<const std::byte* const> operands,
                    std::byte* result) {
  const auto at = [&](Sparse::Operand which, int64_t i) {
    const DType dtype = graph[node.operands[which]].dtype;
    return Literal::Read(operands[which] + i * itemsize(dtype), dtype);
  };
  const int64_t k = node.shape[1];
  for (int64_t i = 0; i < node.size(); ++i) {
    long double total = 0;
    uint64_t wrapped = 0;
    const int64_t end = at(Sparse::kStarts, i / k + 1).as_int();
    for (int64_t j = at(Sparse::kStarts, i / k).as_int(); j < end; ++j) {
      const Literal a = at(Sparse::kValues, j);
      const Literal b =
          at(Sparse::kDense, at(Sparse::kColumns, j).as_int() * k + i % k);
      total += static_cast<long double>(a.as_double()) * b.as_double();
      wrapped += a.bits * b.bits;
    }
    std::byte* const place = result + i * itemsize(node.dtype);
    if (node.dtype == i64) {
      Literal{wrapped}.Write(place, i64);
    } else {
      Write({total}, node.dtype, place);
    }
  }
}

void MultiplyGroups(const Graph& graph, const Node& node,
                    absl::Span<const std::byte* const> operands,
                    std::byte* result) {
  const Node& left = graph[node.operands[0]];
  const Values a = Read(left, operands[0]);
  const Values b = Read(graph[node.operands[1]], operands[1]);
  std::vector<int32_t> ends(graph[node.operands[2]].size());
  std::copy_n(operands[2], ends.size() * sizeof(int32_t),
              reinterpret_cast<std::byte*>(ends.data()));
  const bool by_rows = GroupingOf(node) == Grouping::kRows;
  const int64_t m = left.shape[0];
  const int64_t k = left.shape[1];
  const int64_t n = node.shape.back();
  CheckGroupEnds(ends, by_rows ? m : k);
  Values c(node.size());
  for (int64_t i = 0; i < m * k; ++i) {
    const int64_t row = i / k;
    const int64_t term = i % k;
    const int64_t g =
        std::ranges::upper_bound(ends, by_rows ? row : term) - ends.begin();
    for (int64_t j = 0; g < std::ssize(ends) && j < n; ++j) {
      c[((by_rows ? 0 : g * m) + row) * n + j] +=
          a[i] * b[((by_rows ? g * k : 0) + term) * n + j];
    }
  }
  Write(c, node.dtype, result);
}

}  // namespace tarry::ir::reference
