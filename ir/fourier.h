// The kFourier node: a discrete Fourier transform, with no scaling.

#ifndef TARRY_IR_FOURIER_H_
#define TARRY_IR_FOURIER_H_

#include <cstdint>
#include <vector>

#include "ir/graph.h"

namespace tarry::ir {

// The node's dtype is complex, and its first result is the transform.
//
// A real transform's spectrum has length / 2 + 1 values along the last of
// `axes`. kToReal transforms the other axes first, and then ignores the
// imaginary parts that a real signal could not have given. Its second result
// is a place in which a library may spoil the operand.
struct Fourier {
  enum Kind : uint8_t { kForward, kBackward, kFromReal, kToReal };

  Kind kind = kForward;
  Shape axes = {};     // Distinct. The signal has at least 2 points on each.
  int64_t length = 0;  // Of the real signal, along the last of them.
  // Set by ExpandComplex: complex arrays have a last axis for their two parts.
  bool interleaved = false;

  static Fourier Of(const Operation& node);
  Attrs ToAttrs() const;

  bool is_real() const { return kind == kFromReal || kind == kToReal; }
  // The shapes on the two sides of the transform, in whole elements.
  Shape SignalShape(ShapeSpan operand) const;
  Shape SpectrumShape(ShapeSpan operand) const;
};

std::vector<Operation> FourierResults(const Operation& node,
                                      const Operation& operand);
bool IsValidFourier(const Graph& graph, const Node& node);

}  // namespace tarry::ir

#endif  // TARRY_IR_FOURIER_H_
