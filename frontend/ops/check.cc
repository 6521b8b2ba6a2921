#include "frontend/ops/check.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "absl/strings/str_join.h"

namespace tarry::frontend {

std::string ShapeText(ir::ShapeSpan shape) {
  return absl::StrCat("(", absl::StrJoin(shape, ", "),
                      shape.size() == 1 ? ",)" : ")");
}

std::string TypeText(const Array& x) {
  return ir::TypeText(x.dtype(), ShapeOf(x));
}

std::string ScalarText(Scalar value) {
  if (value.held_as() == c128) {
    return absl::StrCat(ScalarText(value.as_double()),
                        std::signbit(value.imaginary()) ? "" : "+",
                        ScalarText(value.imaginary()), "j");
  }
  if (value.held_as() == u64) return absl::StrCat(value.bits());
  if (value.held_as() != f64) {
    return absl::StrCat(static_cast<int64_t>(value.bits()));
  }
  char text[32];
  return {text, std::to_chars(text, std::end(text), value.as_double()).ptr};
}

Shape PublicShape(ir::ShapeSpan shape) {
  return std::vector<int64_t>(shape.begin(), shape.end());
}

void CheckShape(std::string_view op, ir::ShapeSpan shape) {
  if (shape.size() > ir::kMaxRank) {
    Fail<ShapeError>(op, "an array has at most ", ir::kMaxRank,
                     " axes, and this one would have ", shape.size());
  }
  // Empty axes count as 1, since strides are products of the other sizes.
  int64_t count = 1;
  for (int64_t size : shape) {
    if (size < 0) {
      Fail<ShapeError>(op, "shape ", ShapeText(shape), " has a negative size");
    }
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) ||
        count > ir::kMaxElements) {
      Fail<ShapeError>(op, "shape ", ShapeText(shape),
                       " is too large: an array has at most 2^56 elements");
    }
  }
}

void CheckPartCount(std::string_view op, int64_t count) {
  constexpr int64_t kMaxParts = 1'000'000;
  if (count > kMaxParts) {
    Fail<ShapeError>(op, "gives at most ", kMaxParts, " arrays, not ", count);
  }
}

int CheckAxis(std::string_view op, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    Fail<ShapeError>(op, "axis ", axis,
                     " is out of range for an array of rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

ir::Shape CheckAxes(std::string_view op, const Axes& axes, int rank) {
  ir::Shape checked;
  if (axes.all()) {
    checked.resize(rank);
    std::iota(checked.begin(), checked.end(), 0);
  }
  for (int64_t given : axes.list()) {
    const int axis = CheckAxis(op, given, rank);
    if (std::ranges::count(checked, axis) > 0) {
      Fail<ShapeError>(op, "axis ", axis, " is repeated in ",
                       ShapeText(axes.list()));
    }
    checked.push_back(axis);
  }
  return checked;
}

int64_t AxisMask(std::string_view op, const Axes& axes, int rank) {
  int64_t mask = 0;
  for (int64_t axis : CheckAxes(op, axes, rank)) mask |= int64_t{1} << axis;
  return mask;
}

void CheckOrdered(std::string_view op, DType dtype) {
  if (ir::IsComplex(dtype)) {
    Fail<DTypeError>(op, "complex numbers have no order, but got ", name(dtype),
                     "; take real() or abs()");
  }
}

void CheckDevice(std::string_view op, const runtime::Device& device,
                 const Array& x) {
  if (&DeviceOf(x) != &device) {
    Fail<DeviceError>(op, "the operands are on different devices, ",
                      device.name(), " and ", DeviceOf(x).name(),
                      "; move one with to()");
  }
}

ir::Shape Broadcast(std::string_view op, ir::ShapeSpan a, ir::ShapeSpan b) {
  const ir::ShapeSpan longer = a.size() < b.size() ? b : a;
  const ir::ShapeSpan shorter = a.size() < b.size() ? a : b;
  ir::Shape shape(longer.begin(), longer.end());
  int64_t* size = shape.data() + (longer.size() - shorter.size());
  for (int64_t other : shorter) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) {
      Fail<ShapeError>(op, "shapes ", ShapeText(a), " and ", ShapeText(b),
                       " do not broadcast together");
    }
    ++size;
  }
  return shape;
}

bool BroadcastsTo(ir::ShapeSpan from, ir::ShapeSpan to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

}  // namespace tarry::frontend
