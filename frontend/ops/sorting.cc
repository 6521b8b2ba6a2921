#include "tarry/sorting.h"

#include <limits>
#include <string_view>
#include <vector>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "tarry/creation.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using frontend::CheckOrdered;
using frontend::Fail;
using frontend::ShapeOf;
using frontend::TypeText;

// The first `k`, or all.
TopK Sort(std::string_view op, const Array& x, std::optional<Int> axis,
          bool descends, std::optional<int64_t> k = {}) {
  CheckOrdered(op, x.dtype());
  const Array lines = axis ? x : ravel(x);
  const int along = frontend::CheckAxis(op, axis.value_or(0), lines.ndim());
  const std::vector<Array> results = frontend::MakeResults(
      op,
      {.op = ir::Op::kSort,
       .dtype = x.dtype(),
       .attrs = {along, descends ? 1 : 0, k.value_or(lines.shape(along))}},
      {&lines, 1});
  if (!frontend::IsRecorded({&lines, 1})) return {results[0], results[1]};
  return {frontend::WithGradientOf(results[0], ir::Op::kCast,
                                   {take_along_axis(lines, results[1], along)}),
          results[1]};
}

// Whether `element` stays to the left of an inserted `value`.
Array Precedes(const Array& element, const Array& value, Side side) {
  if (!ir::IsFloat(value.dtype())) {
    return side == Side::left ? element < value : element <= value;
  }
  return side == Side::left ? ~((element >= value) | isnan(element))
                            : (element <= value) | isnan(value);
}

}  // namespace

Array sort(const Array& x, std::optional<Int> axis, Descending order) {
  return Sort("sort", x, axis, static_cast<bool>(order)).values;
}

Array argsort(const Array& x, std::optional<Int> axis, Descending order) {
  return Sort("argsort", x, axis, static_cast<bool>(order)).indices;
}

TopK top_k(const Array& x, Int k, Int axis, Largest largest) {
  constexpr std::string_view kOp = "top_k";
  const int along = frontend::CheckAxis(kOp, axis, x.ndim());
  if (k < 0 || k > x.shape(along)) {
    Fail<ValueError>(kOp, "cannot take ", int64_t{k}, " from axis ", along,
                     " of ", TypeText(x));
  }
  return Sort(kOp, x, along, static_cast<bool>(largest), k);
}

Array searchsorted(const Array& x1, const Operand& x2, Side side,
                   const std::optional<Array>& sorter) {
  constexpr std::string_view kOp = "searchsorted";
  if (x1.ndim() != 1) {
    Fail<ShapeError>(kOp, "searches a vector, but got ", TypeText(x1));
  }
  if (sorter && ShapeOf(*sorter) != ShapeOf(x1)) {
    Fail<ShapeError>(kOp, "the sorter ", TypeText(*sorter), " does not match ",
                     TypeText(x1));
  }
  if (sorter && !ir::IsInteger(sorter->dtype())) {
    Fail<DTypeError>(kOp, "the sorter holds integers, but got ",
                     TypeText(*sorter));
  }
  const DType dtype = frontend::PromoteToCompare(kOp, {x1, x2});
  CheckOrdered(kOp, dtype);
  runtime::Device& device = frontend::DeviceOf(x1);
  const Array values = frontend::ToCompared(kOp, {x1, x2}, 1, dtype);
  const Array sorted = frontend::ToCompared(kOp, {x1, x2}, 0, dtype);
  frontend::CheckDevice(kOp, device, values);

  // The answer is in [low, low + size]. Every value takes the same steps, so
  // the whole search is one fused expression.
  Array low = zeros_like(values, i64);
  for (int64_t size = x1.size(); size > 0; size /= 2) {
    const int64_t step = size - size / 2;
    const Array probe = low + (step - 1);
    const Array element = take(sorted, sorter ? take(*sorter, probe) : probe);
    low = where(Precedes(element, values, side), low + step, low);
  }
  return low;
}

Array isin(const Operand& x1, const Operand& x2) {
  // Up to here, comparing with each costs less than sorting and searching.
  constexpr int64_t kMostCompared = 32;
  const DType dtype = frontend::PromoteToCompare("isin", {x1, x2});
  const Array sought = frontend::ToCompared("isin", {x1, x2}, 0, dtype);
  Array members = ravel(frontend::ToCompared("isin", {x1, x2}, 1, dtype));
  if (members.size() <= kMostCompared || ir::IsComplex(dtype)) {
    return any(equal(expand_dims(sought, -1), members), -1);
  }
  members = sort(members);
  const Array place =
      minimum(searchsorted(members, sought), members.size() - 1);
  return equal(take(members, place), sought);
}

}  // namespace tarry
