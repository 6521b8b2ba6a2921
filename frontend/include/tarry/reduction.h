// Reductions and cumulative operations. A reduction runs over every axis unless
// it is given some, and drops them unless it is given `keepdims`. f16 and bf16
// accumulate in f32.

#ifndef TARRY_REDUCTION_H_
#define TARRY_REDUCTION_H_

#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

struct KeepDims : detail::Flag {
  using Flag::Flag;
};
// Keeps each reduced axis, with size 1.
inline constexpr KeepDims keepdims{true};

// The sum. By default, bools and integers are summed in 64 bits.
TARRY_API Array sum(const Array& x, const Axes& axis,
                    std::optional<DType> dtype,
                    KeepDims keep = KeepDims(false));
inline Array sum(const Array& x, const Axes& axis = all_axes,
                 KeepDims keep = KeepDims(false)) {
  return sum(x, axis, none, keep);
}
inline Array sum(const Array& x, KeepDims keep) {
  return sum(x, all_axes, keep);
}

// The product, with the dtypes of `sum`.
TARRY_API Array prod(const Array& x, const Axes& axis,
                     std::optional<DType> dtype,
                     KeepDims keep = KeepDims(false));
inline Array prod(const Array& x, const Axes& axis = all_axes,
                  KeepDims keep = KeepDims(false)) {
  return prod(x, axis, none, keep);
}
inline Array prod(const Array& x, KeepDims keep) {
  return prod(x, all_axes, keep);
}

// The greatest element, or NaN if there is one. No reduced axis may be empty.
TARRY_API Array max(const Array& x, const Axes& axis = all_axes,
                    KeepDims keep = KeepDims(false));
inline Array max(const Array& x, KeepDims keep) {
  return max(x, all_axes, keep);
}

// The least element, likewise.
TARRY_API Array min(const Array& x, const Axes& axis = all_axes,
                    KeepDims keep = KeepDims(false));
inline Array min(const Array& x, KeepDims keep) {
  return min(x, all_axes, keep);
}

// With `initial` as one more element, so that an axis may be empty.
TARRY_API Array max(const Array& x, const Axes& axis, KeepDims keep,
                    const Operand& initial);
TARRY_API Array min(const Array& x, const Axes& axis, KeepDims keep,
                    const Operand& initial);

// To compare two arrays, write `maximum` or `minimum`.
void max(const Array&, const Array&) = delete;
void min(const Array&, const Array&) = delete;

// The position of the first greatest element, or of the first NaN, as i64. Over
// several axes it counts in row-major order.
TARRY_API Array argmax(const Array& x, const Axes& axis = all_axes,
                       KeepDims keep = KeepDims(false));
inline Array argmax(const Array& x, KeepDims keep) {
  return argmax(x, all_axes, keep);
}

// The position of the first least element, likewise.
TARRY_API Array argmin(const Array& x, const Axes& axis = all_axes,
                       KeepDims keep = KeepDims(false));
inline Array argmin(const Array& x, KeepDims keep) {
  return argmin(x, all_axes, keep);
}

// Whether any element is not zero.
TARRY_API Array any(const Array& x, const Axes& axis = all_axes,
                    KeepDims keep = KeepDims(false));
inline Array any(const Array& x, KeepDims keep) {
  return any(x, all_axes, keep);
}

// Whether no element is zero.
TARRY_API Array all(const Array& x, const Axes& axis = all_axes,
                    KeepDims keep = KeepDims(false));
inline Array all(const Array& x, KeepDims keep) {
  return all(x, all_axes, keep);
}

// The mean. Bools and integers give f32.
TARRY_API Array mean(const Array& x, const Axes& axis = all_axes,
                     KeepDims keep = KeepDims(false));
inline Array mean(const Array& x, KeepDims keep) {
  return mean(x, all_axes, keep);
}

// How many elements are not zero.
TARRY_API Array count_nonzero(const Array& x, const Axes& axis = all_axes,
                              KeepDims keep = KeepDims(false));
inline Array count_nonzero(const Array& x, KeepDims keep) {
  return count_nonzero(x, all_axes, keep);
}

// log(sum(exp(x))), without overflow.
TARRY_API Array logsumexp(const Array& x, const Axes& axis = all_axes,
                          KeepDims keep = KeepDims(false));
inline Array logsumexp(const Array& x, KeepDims keep) {
  return logsumexp(x, all_axes, keep);
}

// The Euclidean norm over any axes, or with `ord` that vector norm along one:
// `norm(x, none, -1)`, `norm(x, 1)`. `ord` may be 0 or infinite.
TARRY_API Array norm(const Array& x, std::optional<double> ord = none,
                     const Axes& axis = all_axes,
                     KeepDims keep = KeepDims(false));

// What `var` and `std` subtract from the number of elements: NumPy's `ddof`.
struct Correction {
  explicit constexpr Correction(double ddof) : value(ddof) {}

  double value;
};
// `correction(1)` gives the sample variance.
constexpr Correction correction(double value) { return Correction(value); }

// The variance, which is stable under a large mean.
TARRY_API Array var(const Array& x, const Axes& axis, Correction correction,
                    KeepDims keep = KeepDims(false));
inline Array var(const Array& x, const Axes& axis = all_axes,
                 KeepDims keep = KeepDims(false)) {
  return var(x, axis, correction(0), keep);
}
inline Array var(const Array& x, KeepDims keep) {
  return var(x, all_axes, keep);
}

// The standard deviation.
TARRY_API Array std(const Array& x, const Axes& axis, Correction correction,
                    KeepDims keep = KeepDims(false));
inline Array std(const Array& x, const Axes& axis = all_axes,
                 KeepDims keep = KeepDims(false)) {
  return std(x, axis, correction(0), keep);
}
inline Array std(const Array& x, KeepDims keep) {
  return std(x, all_axes, keep);
}

struct IncludeInitial : detail::Flag {
  using Flag::Flag;
};
// Puts 0, or 1 for a product, before the first cumulative value.
inline constexpr IncludeInitial include_initial{true};

// Running sums and products, with the dtypes of `sum`. Only a vector may leave
// `axis` out.
TARRY_API Array cumulative_sum(const Array& x, std::optional<Int> axis = none,
                               std::optional<DType> dtype = none,
                               IncludeInitial initial = IncludeInitial(false));
TARRY_API Array cumulative_prod(const Array& x, std::optional<Int> axis = none,
                                std::optional<DType> dtype = none,
                                IncludeInitial initial = IncludeInitial(false));

// NumPy's forms, which ravel `x` if there is no axis.
TARRY_API Array cumsum(const Array& x, std::optional<Int> axis = none,
                       std::optional<DType> dtype = none);
TARRY_API Array cumprod(const Array& x, std::optional<Int> axis = none,
                        std::optional<DType> dtype = none);

// The greatest or least element so far, with `axis` as for `cumulative_sum`.
TARRY_API Array cumulative_max(const Array& x, std::optional<Int> axis = none);
TARRY_API Array cumulative_min(const Array& x, std::optional<Int> axis = none);

// Each element less the one before it, `n` times over. `prepend` and `append`
// are joined on first.
TARRY_API Array diff(const Array& x, Int n = 1, Int axis = -1,
                     std::optional<Operand> prepend = none,
                     std::optional<Operand> append = none);

}  // namespace tarry

#endif  // TARRY_REDUCTION_H_
