#include "tests/differential/combined_range.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

#include "ir/reference/combine.h"
#include "ir/reference/cursor.h"
#include "ir/reference/scalar.h"

namespace tarry::differential {
namespace {

using ir::Combiner;
using ir::Literal;
using ir::Op;

// TF32 keeps 10 fraction bits of each factor, and may truncate.
constexpr double kTf32ProductError = 0x1p-9;

// The greatest power of two that divides x, which is finite and not zero.
double Quantum(double x) {
  const auto bits = std::bit_cast<uint64_t>(x);
  const int exponent = std::max(static_cast<int>(bits >> 52 & 0x7ff), 1);
  return std::ldexp(1, exponent - 1075 + std::countr_zero(bits | 1ULL << 52));
}

// A float sum with at most `depth` roundings on the way from a term to the
// total. If every partial sum in any order is representable, it is exact, which
// is what lets a test see one element dropped among millions.
class Sum {
 public:
  Sum(DType dtype, int64_t depth, bool absorbs)
      : dtype_(dtype), depth_(depth), absorbs_(absorbs) {}

  void Add(const Range& x) {
    ++count_;
    nan_ = std::max(nan_, x.nan);
    if (x.nan == Range::kAlways) return;
    if (absorbs_) slack_ += x.slack;
    const double low = x.low.as_double();
    const double high = x.high.as_double();
    falls_ |= high == -INFINITY;
    rises_ |= low == INFINITY;
    if (std::isinf(low) && low == high) return;
    if (std::isfinite(low)) low_ += low;
    if (std::isfinite(high)) high_ += high;
    magnitude_ += x.magnitude();
    if (low != high) quantum_ = 0;
    if (quantum_ > 0 && low != 0) quantum_ = std::min(quantum_, Quantum(low));
  }

  Range Result() const {
    const Precision precision(dtype_);
    if (nan_ == Range::kAlways) return {.nan = Range::kAlways};
    if (!(magnitude_ + slack_ < precision.greatest / 2)) {
      return Range::Anything(dtype_);
    }
    if (falls_ && rises_) return {.nan = Range::kAlways};
    const bool exact = slack_ == 0 && magnitude_ * precision.unit < quantum_;
    const auto roundings = static_cast<double>(std::min(count_, depth_) + 1);
    const double error = exact
                             ? 0
                             : slack_ + std::expm1(roundings * precision.unit) *
                                            (magnitude_ + slack_);
    const auto low = static_cast<double>(low_ - error);
    const auto high = static_cast<double>(high_ + error);
    // Kernels may or may not start from 0.0, which decides a zero's sign.
    Range sum = falls_   ? Range::Between(-INFINITY, -INFINITY, dtype_)
                : rises_ ? Range::Between(INFINITY, INFINITY, dtype_)
                         : Range::Between(low == 0 ? -0.0 : low,
                                          high == 0 ? 0.0 : high, dtype_);
    sum.nan = nan_;
    return sum;
  }

 private:
  DType dtype_;
  int64_t depth_;
  bool absorbs_;
  int64_t count_ = 0;
  Range::Nan nan_ = Range::kNever;
  bool falls_ = false;  // Some term is surely -inf.
  bool rises_ = false;
  // Of the other terms.
  long double low_ = 0;
  long double high_ = 0;
  double magnitude_ = 0;
  double slack_ = 0;
  double quantum_ = INFINITY;  // Divides them all.
};

// A float product. Each multiplication adds a relative error, unless some order
// could overflow or underflow.
class Product {
 public:
  explicit Product(DType dtype) : dtype_(dtype) {}

  void Add(const Range& x) {
    ++count_;
    nan_ = std::max(nan_, x.nan);
    const Precision precision(dtype_);
    const double low = x.low.as_double();
    const double high = x.high.as_double();
    largest_ *= std::max(1.0, x.magnitude());
    if (x.magnitude() > 0) {
      smallest_ *=
          low * high <= 0 ? 0 : std::min({1.0, std::abs(low), std::abs(high)});
    }
    in_range_ = largest_ < precision.greatest / 2 &&
                smallest_ > 2 * precision.least_normal;
    if (!in_range_) return;
    std::tie(low_, high_) =
        std::minmax({low_ * low, low_ * high, high_ * low, high_ * high});
  }

  Range Result() const {
    if (nan_ == Range::kAlways) return {.nan = Range::kAlways};
    if (!in_range_ || nan_ == Range::kMaybe) return Range::Anything(dtype_);
    if (low_ == 0 && high_ == 0) return Range::Between(-0.0, 0.0, dtype_);
    const long double error =
        std::expm1(static_cast<double>(count_) * Precision(dtype_).unit) *
        std::max(-low_, high_);
    return Range::Between(static_cast<double>(low_ - error),
                          static_cast<double>(high_ + error), dtype_);
  }

 private:
  DType dtype_;
  int64_t count_ = 0;
  Range::Nan nan_ = Range::kNever;
  long double low_ = 1;
  long double high_ = 1;
  // The extremes that a partial product could reach, zero aside.
  double largest_ = 1;
  double smallest_ = 1;
  bool in_range_ = true;
};

// A combiner whose result does not depend on the order.
class Fold {
 public:
  Fold(Combiner combiner, DType dtype)
      : op_(ir::CombinerOp(combiner)),
        dtype_(dtype),
        total_(Range::Exactly(ir::Identity(combiner, dtype), dtype)) {}

  void Add(const Range& x) {
    total_ = ApplyToRanges(op_, Math::standard, dtype_, dtype_, {total_, x});
  }
  Range Result() const { return total_; }

 private:
  Op op_;
  DType dtype_;
  Range total_;
};

// From the first to the last position that could win.
class Position {
 public:
  Position(Combiner combiner, DType dtype)
      : greatest_(combiner == Combiner::kArgMax), dtype_(dtype) {}

  void Add(const Range& x) { line_.push_back(x); }

  Range Result() const {
    int64_t leader = 0;  // The first with the best worst case.
    for (int64_t i = 0; i < std::ssize(line_); ++i) {
      if (line_[i].nan == Range::kMaybe) return Span(0, std::ssize(line_) - 1);
      if (line_[i].nan == Range::kAlways) return Span(i, i);
      if (Beats(Worst(i), Worst(leader))) leader = i;
    }
    int64_t first = 0;
    int64_t last = std::ssize(line_) - 1;
    while (Beats(Worst(leader), Best(first))) ++first;
    while (last > leader && !Beats(Best(last), Worst(leader))) --last;
    return Span(first, last);
  }

 private:
  static Range Span(int64_t first, int64_t last) {
    return {Literal::FromInt(first, i64), Literal::FromInt(last, i64)};
  }
  Literal Best(int64_t i) const {
    return greatest_ ? line_[i].high : line_[i].low;
  }
  Literal Worst(int64_t i) const {
    return greatest_ ? line_[i].low : line_[i].high;
  }
  bool Beats(Literal a, Literal b) const {
    if (greatest_) std::swap(a, b);
    return ir::reference::ApplyScalar(Op::kLess, dtype_, bool_, {a, b}).bits !=
           0;
  }

  bool greatest_;
  DType dtype_;
  std::vector<Range> line_;
};

template <typename Accumulator>
std::vector<Range> OverLines(const ir::Node& node, const ir::Node& x,
                             const std::vector<Range>& elements,
                             const Accumulator& fresh) {
  auto [across, along] = ir::reference::Lines::Of(node, x.shape);
  const int64_t lines = across.size();
  const int64_t length = along.size();
  std::vector<Range> result(node.size());
  for (int64_t line = 0; line < lines; ++line) {
    const int64_t start = across.Next();
    Accumulator accumulator = fresh;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t offset = start + along.Next();
      accumulator.Add(elements[offset]);
      if (node.op == Op::kScan) result[offset] = accumulator.Result();
    }
    if (node.op == Op::kReduce) result[line] = accumulator.Result();
  }
  // Combining one element may be simplified away, leaving it to be absorbed.
  for (int64_t i = 0; length == 1 && x.dtype == node.dtype && i < lines; ++i) {
    result[i].slack = elements[i].slack;
  }
  return result;
}

// The sorted line, as values or as positions.
std::vector<Range> SortLine(const ir::Node& node, bool positions, DType dtype,
                            const std::vector<Range>& line) {
  const int64_t size = std::ssize(line);
  const bool descending = node.attrs[1] != 0;
  const auto end = [&](int64_t i, Literal Range::* which) {
    return line[i].nan == Range::kAlways ? Literal::FromDouble(NAN, f64)
                                         : line[i].*which;
  };
  const auto order_by = [&](Literal Range::* which) {
    std::vector<int64_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
      if (descending) std::swap(a, b);
      return ir::reference::SortsBefore(end(a, which), end(b, which), dtype);
    });
    return order;
  };
  std::vector<Range> sorted(size, Range::Anything(positions ? i64 : dtype));
  if (std::ranges::count(line, Range::kMaybe, &Range::nan) > 0) return sorted;
  const bool exact = std::ranges::all_of(line, &Range::exact);
  const std::vector<int64_t> lows = order_by(&Range::low);
  const std::vector<int64_t> highs = exact ? lows : order_by(&Range::high);
  for (int64_t i = 0; i < size; ++i) {
    if (positions) {
      sorted[i] = {Literal::FromInt(exact ? lows[i] : 0, i64),
                   Literal::FromInt(exact ? lows[i] : size - 1, i64)};
      continue;
    }
    // Each place lies between the same place of the low ends and of the high.
    sorted[i] = {line[lows[i]].low, line[highs[i]].high, 0, line[lows[i]].nan};
    if (!exact && ir::IsFloat(dtype) && sorted[i].nan == Range::kNever) {
      const double low = sorted[i].low.as_double();
      const double high = sorted[i].high.as_double();
      sorted[i] =
          Range::Between(low == 0 ? -0.0 : low, high == 0 ? 0.0 : high, dtype);
    }
  }
  return sorted;
}

template <typename Accumulator>
Range Total(Accumulator accumulator, const std::vector<Range>& terms) {
  for (const Range& term : terms) accumulator.Add(term);
  return accumulator.Result();
}

}  // namespace

std::vector<Range> SortRanges(const ir::Node& node, const ir::Node& x,
                              const std::vector<Range>& elements) {
  auto [across, along] = ir::reference::Lines::Of(node, x.shape);
  std::vector<Range> result(x.size());
  std::vector<Range> line(along.size());
  for (int64_t left = across.size(); left > 0; --left) {
    const int64_t start = across.Next();
    for (Range& element : line) element = elements[start + along.Next()];
    for (const Range& element :
         SortLine(node, x.attrs[0] == 1, node.dtype, line)) {
      result[start + along.Next()] = element;
    }
  }
  return result;
}

Range ScatteredRange(const ir::Node& node, const std::vector<Range>& terms) {
  const Combiner combiner = node.combiner();
  if (ir::IsFloat(node.dtype) && node.math != Math::strict) {
    if (combiner == Combiner::kProd) return Total(Product(node.dtype), terms);
    if (combiner == Combiner::kSum) {
      return Total(Sum(node.dtype, INT64_MAX, /*absorbs=*/false), terms);
    }
  }
  const DType wide = ir::ComputeType(node.dtype);
  Range total = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    total = ApplyToRanges(ir::CombinerOp(combiner), Math::standard, wide, wide,
                          {total, terms[i]});
  }
  return ApplyToRanges(Op::kCast, Math::standard, wide, node.dtype, {total});
}

std::vector<Range> ReduceOrScanRanges(const ir::Node& node, const ir::Node& x,
                                      const std::vector<Range>& elements) {
  const Combiner combiner = node.combiner();
  if (ir::GivesIndex(combiner)) {
    return OverLines(node, x, elements, Position(combiner, x.dtype));
  }
  if (!ir::IsFloat(x.dtype) || combiner > Combiner::kProd) {
    return OverLines(node, x, elements, Fold(combiner, x.dtype));
  }
  if (combiner == Combiner::kProd) {
    return OverLines(node, x, elements, Product(x.dtype));
  }
  // A scan may be sequential, as NumPy's is.
  return OverLines(node, x, elements,
                   Sum(x.dtype, node.op == Op::kScan ? INT64_MAX : kSumDepth,
                       /*absorbs=*/node.math != Math::strict));
}

std::vector<Range> MatmulRanges(const ir::Node& node, int64_t depth,
                                const std::vector<Range>& a,
                                const std::vector<Range>& b) {
  const DType compute = ir::ComputeType(node.dtype);
  const bool tf32 = node.dtype == f32 && node.math == Math::fast;
  const int64_t m = node.shape[node.rank() - 2];
  const int64_t n = node.shape[node.rank() - 1];
  std::vector<Range> result(node.size());
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    Sum sum(node.dtype, depth, /*absorbs=*/true);
    for (int64_t k = 0; k < depth; ++k) {
      const Range& x = a[i / n * depth + k];
      const Range& y = b[(i / n / m * depth + k) * n + i % n];
      Range term = ApplyToRanges(Op::kMultiply, Math::standard, compute,
                                 compute, {x, y});
      term.slack = ProductSlack(x, y, term, compute);
      if (tf32) term.slack += kTf32ProductError * term.magnitude();
      sum.Add(term);
    }
    result[i] = sum.Result();
  }
  return result;
}

}  // namespace tarry::differential
