#include "ir/fourier.h"

#include <algorithm>

namespace tarry::ir {
namespace {

constexpr int kLeadingAttrs = 3;

}  // namespace

Fourier Fourier::Of(const Operation& node) {
  return {static_cast<Kind>(node.attrs[0]),
          {node.attrs.begin() + kLeadingAttrs, node.attrs.end()},
          node.attrs[1],
          node.attrs[2] != 0};
}

Attrs Fourier::ToAttrs() const {
  Attrs attrs = {kind, is_real() ? length : 0, int{interleaved}};
  attrs.insert(attrs.end(), axes.begin(), axes.end());
  return attrs;
}

Shape Fourier::SignalShape(ShapeSpan operand) const {
  Shape shape(operand.begin(),
              operand.end() - int{interleaved && kind != kFromReal});
  if (is_real()) shape[axes.back()] = length;
  return shape;
}

Shape Fourier::SpectrumShape(ShapeSpan operand) const {
  Shape shape = SignalShape(operand);
  if (is_real()) shape[axes.back()] = length / 2 + 1;
  return shape;
}

std::vector<Operation> FourierResults(const Operation& node,
                                      const Operation& operand) {
  const Fourier fourier = Fourier::Of(node);
  Operation spectrum = {.dtype = node.dtype,
                        .shape = fourier.SpectrumShape(operand.shape)};
  if (fourier.interleaved) spectrum.shape.push_back(2);
  if (fourier.kind != Fourier::kToReal) return {spectrum};
  return {{.dtype = fourier.interleaved ? node.dtype : PartType(node.dtype),
           .shape = fourier.SignalShape(operand.shape)},
          spectrum};
}

bool IsValidFourier(const Graph& graph, const Node& node) {
  if (node.operands.size() != 1 || std::ssize(node.attrs) <= kLeadingAttrs)
    return false;
  const Fourier fourier = Fourier::Of(node);
  const Node& x = graph[node.operands[0]];
  if (IsComplex(node.dtype) == fourier.interleaved ||
      std::ranges::any_of(fourier.axes, [&](int64_t axis) {
        return axis < 0 || axis >= x.rank() ||
               std::ranges::count(fourier.axes, axis) > 1;
      })) {
    return false;
  }
  return fourier.kind == Fourier::kFromReal
             ? IsFloat(x.dtype) && x.shape == fourier.SignalShape(x.shape)
             : x.dtype == node.dtype &&
                   x.shape == FourierResults(node, x).back().shape;
}

}  // namespace tarry::ir
