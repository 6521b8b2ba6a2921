// Shapes and lists of axes.

#ifndef TARRY_SHAPE_H_
#define TARRY_SHAPE_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <vector>

#include "tarry/export.h"
#include "tarry/scalar.h"

namespace tarry {

// Any integer type, so that `{n, 3}` needs no cast.
class Int {
 public:
  template <typename T, detail::IfInteger<T> = 0>
  constexpr Int(T value) : value_(detail::to_int64(value)) {}
  constexpr operator std::int64_t() const { return value_; }

 private:
  std::int64_t value_;
};

// The size of each axis: `{n, 3}`, a lone integer, a vector, or `{}` for rank
// 0.
class Shape {
 public:
  using value_type = std::int64_t;
  using const_iterator = const std::int64_t*;

  Shape() = default;
  Shape(std::initializer_list<Int> sizes)
      : sizes_(sizes.begin(), sizes.end()) {}
  template <typename T, detail::IfInteger<T> = 0>
  Shape(T size) : sizes_{detail::to_int64(size)} {}
  template <typename T, detail::IfInteger<T> = 0>
  Shape(const std::vector<T>& sizes) {
    sizes_.reserve(sizes.size());
    for (T size : sizes) sizes_.push_back(detail::to_int64(size));
  }

  // The number of axes.
  std::size_t size() const { return sizes_.size(); }
  bool empty() const { return sizes_.empty(); }
  // A negative axis counts from the end. One out of range throws ShapeError.
  std::int64_t operator[](Int axis) const { return sizes_[position(axis)]; }
  std::int64_t& operator[](Int axis) { return sizes_[position(axis)]; }
  const std::int64_t* data() const { return sizes_.data(); }
  const_iterator begin() const { return data(); }
  const_iterator end() const { return data() + size(); }
  void push_back(Int size) { sizes_.push_back(size); }

  friend bool operator==(const Shape& a, const Shape& b) {
    return a.sizes_ == b.sizes_;
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

 private:
  TARRY_API std::size_t position(Int axis) const;

  std::vector<std::int64_t> sizes_;
};

// Prints "(2, 3)", as Python does.
TARRY_API std::ostream& operator<<(std::ostream& out, const Shape& shape);

// The type of `all_axes`.
struct AllAxes {
  explicit AllAxes() = default;
};

// NumPy's `axis=None`.
inline constexpr AllAxes all_axes{};

// One axis, `{0, 2}`, a vector of axes, or `all_axes`. Negative axes count from
// the end.
class Axes {
 public:
  // `{}` could mean no axis or every axis.
  Axes() = delete;
  Axes(AllAxes) : all_(true) {}
  Axes(std::initializer_list<Int> axes) : list_(axes) {}
  template <typename T, detail::IfInteger<T> = 0>
  Axes(T axis) : list_(axis) {}
  template <typename T, detail::IfInteger<T> = 0>
  Axes(const std::vector<T>& axes) : list_(axes) {}

  bool all() const { return all_; }
  const Shape& list() const { return list_; }

 private:
  Shape list_;
  bool all_ = false;
};

}  // namespace tarry

#endif  // TARRY_SHAPE_H_
