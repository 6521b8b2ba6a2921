#include "frontend/ops/selection.h"

#include <algorithm>

#include "frontend/ops/check.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"

namespace tarry::frontend {
namespace {

template <typename T>
bool Is(const Index& index) {
  return std::holds_alternative<T>(index.value());
}

// NumPy counts integers among the array indices here.
bool IsAdvanced(const Index& index) {
  return Is<Array>(index) || Is<int64_t>(index);
}

// Null unless the index is an array of bools.
const Array* MaskOf(const Index& index) {
  const auto* array = std::get_if<Array>(&index.value());
  return array != nullptr && array->dtype() == bool_ ? array : nullptr;
}

// As in NumPy, an empty axis of a mask fits any axis, and picks nothing.
bool MaskFits(ir::ShapeSpan mask, ir::ShapeSpan axes) {
  return std::ranges::equal(mask, axes, [](int64_t own, int64_t size) {
    return own == size || own == 0;
  });
}

int AxesNamedBy(const Index& index) {
  if (const Array* mask = MaskOf(index)) return mask->ndim();
  return Is<Ellipsis>(index) || Is<NewAxis>(index) ? 0 : 1;
}

struct Range {
  int64_t start;
  int64_t step;
  int64_t count;
};

// Python's `slice.indices`.
Range Resolve(const Slice& slice, int64_t size) {
  const int64_t step =
      std::clamp<int64_t>(slice.step.value_or(1), -size - 1, size + 1);
  if (step == 0) Fail<ValueError>("index", "the step of a slice is zero");
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = step > 0 ? size : size - 1;
  const auto end = [&](std::optional<Int> given, int64_t otherwise) {
    if (!given) return otherwise;
    const int64_t position = *given;
    return std::clamp(position < 0 ? position + size : position, low, high);
  };
  const int64_t start = end(slice.start, step > 0 ? low : high);
  const int64_t stop = end(slice.stop, step > 0 ? high : low);
  const int64_t span = step > 0 ? stop - start : start - stop;
  if (span <= 0) return {0, 1, 0};
  const int64_t count = ir::CeilDiv(span, std::abs(step));
  return {start, count == 1 ? 1 : step, count};
}

// Whether the advanced indices stand side by side, and so keep their place.
bool Adjacent(const std::vector<Index>& indices) {
  const auto first = std::ranges::find_if(indices, IsAdvanced);
  const auto after = std::find_if_not(first, indices.end(), IsAdvanced);
  return std::none_of(after, indices.end(), IsAdvanced);
}

}  // namespace

Selection Select(ir::ShapeSpan shape, const std::vector<Index>& indices) {
  const int64_t ellipses = std::ranges::count_if(indices, Is<Ellipsis>);
  if (ellipses > 1) Fail<IndexError>("index", "only one ellipsis is allowed");
  int64_t named = 0;
  for (const Index& index : indices) named += AxesNamedBy(index);
  if (named > std::ssize(shape)) {
    Fail<IndexError>("index", named, " indices are too many for shape ",
                     ShapeText(shape));
  }

  Selection selection;
  int axis = 0;
  const auto keep = [&](Range range) {
    selection.shape.push_back(range.count);
    selection.map.axes.push_back({axis++, range.step});
    selection.map.starts.push_back(range.start);
  };
  const auto add_axis = [&] {
    selection.shape.push_back(1);
    selection.map.axes.push_back({});
  };
  const auto pick = [&](const Array& positions) {
    selection.arrays.push_back(positions);
    selection.array_axes.push_back(std::ssize(selection.shape));
  };
  const auto keep_unnamed = [&] {
    for (int64_t i = named; i < std::ssize(shape); ++i) {
      keep({0, 1, shape[axis]});
    }
  };
  for (const Index& index : indices) {
    if (const auto* position = std::get_if<int64_t>(&index.value())) {
      const int64_t size = shape[axis];
      if (*position < -size || *position >= size) {
        throw IndexError(absl::StrCat("index ", *position,
                                      " is out of range for axis ", axis,
                                      " with size ", size));
      }
      selection.map.starts.push_back(*position + (*position < 0 ? size : 0));
      ++axis;
    } else if (const auto* slice = std::get_if<Slice>(&index.value())) {
      keep(Resolve(*slice, shape[axis]));
    } else if (const Array* mask = MaskOf(index)) {
      if (!MaskFits(ShapeOf(*mask), shape.subspan(axis, mask->ndim()))) {
        Fail<IndexError>("index", "a mask of shape ", ShapeText(ShapeOf(*mask)),
                         " does not match shape ", ShapeText(shape),
                         " from axis ", axis);
      }
      // A mask with no axes picks a new axis once, or not at all.
      const bool lone = mask->ndim() == 0;
      for (const Array& positions : nonzero(lone ? ravel(*mask) : *mask)) {
        pick(positions);
        lone ? add_axis() : keep({0, 1, shape[axis]});
      }
    } else if (const auto* array = std::get_if<Array>(&index.value())) {
      pick(*array);
      keep({0, 1, shape[axis]});
    } else if (Is<NewAxis>(index)) {
      add_axis();
    } else {
      keep_unnamed();
    }
  }
  if (ellipses == 0) keep_unnamed();
  if (!selection.arrays.empty() && Adjacent(indices)) {
    selection.arrays_at = static_cast<int>(selection.array_axes[0]);
  }
  return selection;
}

}  // namespace tarry::frontend
