#include "ir/reference/combine.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ir/reference/cursor.h"
#include "ir/reference/movement.h"
#include "ir/reference/scalar.h"

namespace tarry::ir::reference {
namespace {

Literal Narrow(long double total, DType dtype) {
  return Literal::FromDouble(
      dtype == f64 ? static_cast<double>(total) : static_cast<float>(total),
      dtype);
}

// Combines the elements of one line, in order.
class Accumulator {
 public:
  Accumulator(Combiner combiner, DType dtype)
      : combiner_(combiner),
        dtype_(dtype),
        wide_(IsFloat(dtype) && combiner <= Combiner::kProd),
        total_(combiner == Combiner::kProd ? 1 : 0) {
    if (!GivesIndex(combiner)) value_ = Identity(combiner, dtype);
  }

  void Add(Literal x) {
    if (wide_) {
      total_ = combiner_ == Combiner::kSum ? total_ + x.as_double()
                                           : total_ * x.as_double();
    } else if (!GivesIndex(combiner_)) {
      value_ = ApplyScalar(CombinerOp(combiner_), dtype_, dtype_, {value_, x});
    } else if (count_ == 0 || Beats(x)) {
      value_ = x;
      position_ = count_;
    }
    ++count_;
  }

  Literal Result() const {
    if (GivesIndex(combiner_)) return Literal::FromInt(position_, i64);
    return wide_ ? Narrow(total_, dtype_) : value_;
  }

 private:
  bool IsNan(Literal x) const {
    return IsFloat(dtype_) && std::isnan(x.as_double());
  }

  bool Beats(Literal x) const {
    if (IsNan(x)) return !IsNan(value_);
    const ScalarOperands pair = combiner_ == Combiner::kArgMax
                                    ? ScalarOperands{value_, x}
                                    : ScalarOperands{x, value_};
    return ApplyScalar(Op::kLess, dtype_, bool_, pair).bits != 0;
  }

  Combiner combiner_;
  DType dtype_;
  bool wide_;  // Whether the state is `total_` and not `value_`.
  long double total_;
  Literal value_;
  int64_t position_ = 0;
  int64_t count_ = 0;
};

}  // namespace

void ReduceOrScan(const Node& node, const Node& x, const std::byte* data,
                  std::byte* result) {
  auto [across, along] = Lines::Of(node, x.shape);
  const int64_t lines = across.size();
  const int64_t length = along.size();
  const int width = itemsize(x.dtype);
  for (int64_t line = 0; line < lines; ++line) {
    const int64_t start = across.Next();
    Accumulator accumulator(node.combiner(), x.dtype);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t offset = (start + along.Next()) * width;
      accumulator.Add(Literal::Read(data + offset, x.dtype));
      if (node.op == Op::kScan) {
        accumulator.Result().Write(result + offset, node.dtype);
      }
    }
    if (node.op == Op::kReduce) {
      accumulator.Result().Write(result + line * itemsize(node.dtype),
                                 node.dtype);
    }
  }
}

bool SortsBefore(Literal a, Literal b, DType dtype) {
  if (IsFloat(dtype)) {
    return !std::isnan(a.as_double()) && !(a.as_double() >= b.as_double());
  }
  return IsSigned(dtype) ? a.as_int() < b.as_int() : a.bits < b.bits;
}

void Sort(const Node& node, const Node& x, const std::byte* data,
          std::byte* result) {
  struct Element {
    Literal value;
    int64_t position;
    int64_t offset;
  };
  auto [across, along] = Lines::Of(node, x.shape);
  const int width = itemsize(x.dtype);
  const bool descending = node.attrs[1] != 0;
  Shape shape = x.shape;
  shape[node.attrs[0]] = node.attrs[2];
  Lines kept = Lines::Of(node, shape);
  std::byte* const positions = result + ElementCount(shape) * width;
  std::vector<Element> line(along.size());
  for (int64_t left = across.size(); left > 0; --left) {
    const int64_t start = across.Next();
    for (int64_t i = 0; i < std::ssize(line); ++i) {
      const int64_t offset = (start + along.Next()) * width;
      line[i] = {Literal::Read(data + offset, x.dtype), i, offset};
    }
    std::ranges::stable_sort(line, [&](const Element& a, const Element& b) {
      return descending ? SortsBefore(b.value, a.value, x.dtype)
                        : SortsBefore(a.value, b.value, x.dtype);
    });
    const int64_t first = kept.across.Next();
    for (const Element& element : absl::MakeSpan(line).first(node.attrs[2])) {
      const int64_t to = first + kept.along.Next();
      std::copy_n(data + element.offset, width, result + to * width);
      Literal::FromInt(element.position, i64)
          .Write(positions + to * itemsize(i64), i64);
    }
  }
}

Outcome ScatterCombining(const Graph& graph, const Node& node,
                         absl::Span<const std::byte* const> operands,
                         std::byte* result) {
  const DType dtype = node.dtype;
  const DType wide = ComputeType(dtype);
  const int width = itemsize(dtype);
  const Op op = CombinerOp(node.combiner());
  std::copy_n(operands[0], node.bytes(), result);
  std::vector<Literal> totals(node.size());
  for (int64_t i = 0; i < std::ssize(totals); ++i) {
    totals[i] = Literal::Read(result + i * width, dtype);
  }
  return ForEachIndexed(graph, node, operands, [&](int64_t i, int64_t at) {
    const Literal x = Literal::Read(operands[1] + i * width, dtype);
    totals[at] = ApplyScalar(op, wide, wide, {totals[at], x});
    totals[at].Write(result + at * width, dtype);
  });
}

}  // namespace tarry::ir::reference
