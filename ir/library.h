// The attributes of the nodes that libraries compute.

#ifndef TARRY_IR_LIBRARY_H_
#define TARRY_IR_LIBRARY_H_

#include <array>
#include <cstdint>
#include <optional>

#include "ir/graph.h"

namespace tarry::ir {

enum class Activation : uint8_t { kNone, kRelu, kTanhGelu };

// GELU's tanh form is x / 2 * (1 + tanh(slope * (x + cubic * x^3))).
inline constexpr double kGeluSlope = 0.7978845608028654;
inline constexpr double kGeluCubic = 0.044715;

// Masks are filled with finite numbers such as -1e4 and -1e30. This stands for
// all that are no greater.
inline constexpr double kLargeFill = -4096;

// Scalars are arguments, but an activation can only be recognised by its
// numbers. So a plan with a library node depends on which scalars are one of
// those few, rounded to their dtype. This gives that number, unrounded, or
// kLargeFill.
std::optional<double> KnownScalarOf(Literal scalar, DType dtype);

// What a kMatmul or a kConvolution does with its sums before it rounds them:
// activation(scale * sum + residual + bias). It is the node's first attribute,
// if it has one. The parts that are present are further operands, in this
// order. Only the compiler adds them.
struct Epilogue {
  bool scale = false;     // A kScalar.
  bool residual = false;  // As many elements as the result.
  bool bias = false;      // One element for each column, or each channel.
  Activation activation = Activation::kNone;

  static Epilogue Of(const Operation& node);
  int64_t ToAttr() const;
  int operands() const { return int{scale} + int{residual} + int{bias}; }

  bool operator==(const Epilogue&) const = default;
};

// A convolution ties three arrays together, with one to three spatial axes:
//
//   image  [N, C, S...]    filter  [F, C / groups, K...]    output  [N, F,
//   O...]
//
// or with the second axis of each moved to the end. Output position o meets
// image position o * stride - padding + k * dilation through tap k. A
// kConvolution gives one of the three by summing the products of the other two,
// which are its operands in this order. So its gradients are kConvolutions too.
struct Convolution {
  enum Role : uint8_t { kImage, kFilter, kOutput };

  Role gives = kOutput;
  bool channels_last = false;
  int64_t groups = 1;
  Shape stride = {};
  Shape padding = {};  // On both sides.
  Shape dilation = {};

  static Convolution Of(const Operation& node);
  Attrs ToAttrs() const;  // With no epilogue.

  int spatial_rank() const { return static_cast<int>(stride.size()); }
  int channel_axis() const { return channels_last ? spatial_rank() + 1 : 1; }
  int spatial_axis(int i) const { return i + (channels_last ? 1 : 2); }
  // O along spatial axis `i`. It is 0 if the filter does not fit.
  int64_t OutputSize(int i, int64_t image_size, int64_t filter_size) const;

  // Puts a node's first operand, second operand and result in Role's order.
  template <typename T>
  std::array<T, 3> ByRole(T first, T second, T result) const {
    if (gives == kImage) return {result, first, second};
    if (gives == kFilter) return {first, result, second};
    return {first, second, result};
  }
};

// A kGroupedMatmul takes a, b and `ends`, i32 [G]. Group g runs from the end of
// the one before, or 0, up to ends[g].
//
//   kRows   a [M, K] and b [G, K, N] give [M, N]: each group of rows by its own
//           matrix. Rows after the last group give zeros.
//   kDepth  a [M, K] and b [K, N] give [G, M, N]: a sum over each group of K.
enum class Grouping : uint8_t { kRows, kDepth };
inline Grouping GroupingOf(const Operation& node) {
  return node.rank() == 2 ? Grouping::kRows : Grouping::kDepth;
}
// Throws ValueError unless the ends never fall, and are from 0 to `size`.
void CheckGroupEnds(absl::Span<const int32_t> ends, int64_t size);

// Whether a library node keeps these rules.
bool IsValidLibraryCall(const Graph& graph, const Node& node);

}  // namespace tarry::ir

#endif  // TARRY_IR_LIBRARY_H_
