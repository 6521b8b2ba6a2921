// Checking users' arguments. `op` is the public name that an error begins with.

#ifndef TARRY_FRONTEND_OPS_CHECK_H_
#define TARRY_FRONTEND_OPS_CHECK_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "frontend/access.h"
#include "ir/shape.h"
#include "tarry/array.h"
#include "tarry/error.h"

namespace tarry::frontend {

template <typename E, typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(std::string_view op,
                                                 const Parts&... parts) {
  throw E(absl::StrCat(op, ": ", parts...));
}

// "(2, 3)", "f32[2, 3]" and "0.5".
std::string ShapeText(ir::ShapeSpan shape);
std::string TypeText(const Array& x);
std::string ScalarText(Scalar value);

Shape PublicShape(ir::ShapeSpan shape);

// Throws unless an array may have this shape.
void CheckShape(std::string_view op, ir::ShapeSpan shape);

// Throws if a list of this many arrays is surely a mistake.
void CheckPartCount(std::string_view op, int64_t count);

// The axis, counted from the front.
int CheckAxis(std::string_view op, int64_t axis, int rank);

// Distinct axes, counted from the front, in the order given; and as bits.
ir::Shape CheckAxes(std::string_view op, const Axes& axes, int rank);
int64_t AxisMask(std::string_view op, const Axes& axes, int rank);

inline bool InMask(int64_t mask, int axis) { return (mask >> axis & 1) != 0; }

// Throws if the dtype is complex.
void CheckOrdered(std::string_view op, DType dtype);

// Throws unless `x` is on `device`.
void CheckDevice(std::string_view op, const runtime::Device& device,
                 const Array& x);

// The shape to which both broadcast.
ir::Shape Broadcast(std::string_view op, ir::ShapeSpan a, ir::ShapeSpan b);

bool BroadcastsTo(ir::ShapeSpan from, ir::ShapeSpan to);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_CHECK_H_
