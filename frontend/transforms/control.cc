// The functions of tarry/control.h, over flat lists of arrays.

#include "tarry/control.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/weak.h"
#include "frontend/transforms/loop.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using detail::Arrays;
using detail::ArraysFunction;
using frontend::Count;
using frontend::DeviceOf;
using frontend::Fail;
using frontend::Joined;
using frontend::ShapeOf;
using frontend::Sublist;
using frontend::TypeText;

// A compiled function's numbers are carried as arrays.
Arrays AsArrays(Arrays arrays) {
  for (Array& x : arrays) x = asarray(x);
  return arrays;
}

// `next`, if it begins with arrays like `old`. The two phrases go before the
// types in an error.
Arrays Matching(std::string_view op, Arrays next, const Arrays& old,
                std::string_view was, std::string_view is) {
  for (size_t i = 0; i < old.size(); ++i) {
    if (frontend::IsWeak(next[i]))
      next[i] = frontend::Cast(op, next[i], old[i].dtype());
    const auto message = [&] {
      return absl::StrCat("array ", i, " of ", was, TypeText(old[i]), ", but ",
                          is, TypeText(next[i]));
    };
    if (ShapeOf(next[i]) != ShapeOf(old[i])) Fail<ShapeError>(op, message());
    if (next[i].dtype() != old[i].dtype()) Fail<DTypeError>(op, message());
  }
  return next;
}

Arrays Carried(std::string_view op, Arrays next, const Arrays& old) {
  return Matching(op, std::move(next), old, "the carry starts as ",
                  "the body gives ");
}

// One integer or bool, as an array with no axes.
Array Single(std::string_view op, std::string_view what, const Operand& x,
             DType dtype, runtime::Device& device) {
  const DType given =
      x.array() != nullptr ? x.array()->dtype() : x.scalar().held_as();
  if (dtype == bool_ ? given != bool_ : !ir::IsInteger(given)) {
    Fail<DTypeError>(op, what, " must be ",
                     dtype == bool_ ? "a bool" : "an integer", ", but is ",
                     name(given));
  }
  if (x.array() != nullptr && x.array()->size() != 1)
    Fail<ShapeError>(op, what, " must have one element, but is ",
                     TypeText(*x.array()));
  return frontend::Reshape(op, frontend::ToArray(op, x, dtype, device), {});
}

runtime::Device& DeviceFor(const Arrays& arrays,
                           absl::Span<const Operand> others = {}) {
  return arrays.empty() ? DeviceOf(others) : DeviceOf(arrays[0]);
}

// Whether running it for nothing costs little, and can raise no error.
bool IsCheap(const frontend::Procedure& procedure) {
  constexpr size_t kMostInstructions = 256;
  return procedure.instructions.size() <= kMostInstructions &&
         std::ranges::all_of(
             procedure.instructions, [](const auto& instruction) {
               const ir::Op op = instruction.operation.op;
               // A rule's values come from instructions of their own.
               return instruction.kind != instruction.kLoop &&
                      !ir::IsLibraryCall(op) && op != ir::Op::kGather &&
                      op != ir::Op::kScatter && op != ir::Op::kSort &&
                      op != ir::Op::kSparse;
             });
}

// The odd places of a scan are the scan of neighbouring pairs.
Arrays ScanPairs(const ArraysFunction& combine, const Arrays& xs, int axis) {
  const int64_t length = xs[0].shape(axis);
  if (length < 2) return xs;
  const auto part = [axis](Arrays arrays, int64_t start, int64_t count,
                           int64_t step) {
    for (Array& x : arrays)
      x = frontend::SliceAxis(x, axis,
                              slice(start, start + count * step, step));
    return arrays;
  };
  const auto combined = [&](const Arrays& a, const Arrays& b) {
    return Matching("associative_scan", combine(Joined({a, b})), a,
                    "the elements is ", "combining them gives ");
  };
  const Arrays odd = ScanPairs(
      combine, combined(part(xs, 0, length / 2, 2), part(xs, 1, length / 2, 2)),
      axis);
  const int64_t later = (length - 1) / 2;
  const Arrays even =
      later > 0 ? combined(part(odd, 0, later, 1), part(xs, 2, later, 2))
                : part(odd, 0, 0, 1);
  Arrays results;
  for (size_t i = 0; i < xs.size(); ++i) {
    const Array first = frontend::SliceAxis(xs[i], axis, slice(1));
    const Array pairs =
        stack({concat({first, even[i]}, axis),
               length % 2 == 0 ? odd[i] : concat({odd[i], first}, axis)},
              axis + 1);
    ir::Shape shape = frontend::CopyShape(ShapeOf(xs[i]));
    shape[axis] += length % 2;
    results.push_back(
        frontend::SliceAxis(frontend::Reshape("associative_scan", pairs, shape),
                            axis, slice(length)));
  }
  return results;
}

}  // namespace

Arrays detail::fori_loop(const Operand& lower, const Operand& upper,
                         const ArraysFunction& body, Arrays init) {
  constexpr std::string_view kOp = "fori_loop";
  init = AsArrays(std::move(init));
  runtime::Device& device = DeviceFor(init, {lower, upper});
  const Array first = Single(kOp, "the lower bound", lower, i64, device);
  Array count = Single(kOp, "the upper bound", upper, i64, device) - first;
  frontend::LoopForm form = {.carries = static_cast<int>(init.size()),
                             .numbers_draws = true};
  if (lower.array() == nullptr && upper.array() == nullptr) {
    const auto integer = [&](const Operand& x) -> __int128 {
      return frontend::ToLiteral(kOp, x.scalar(), i64).as_int();
    };
    form.bound = static_cast<int64_t>(
        std::clamp<__int128>(integer(upper) - integer(lower), 0, INT64_MAX));
    count = Count(*form.bound, device);
  }
  return frontend::Loop(
      kOp, form, Joined({{count}, init}), [&](Arrays arguments) {
        arguments[0] = frontend::AsCounter(first + arguments[0]);
        return Carried(kOp, body(std::move(arguments)), init);
      });
}

Arrays detail::while_loop(const ArraysFunction& condition,
                          const ArraysFunction& body, Arrays init) {
  constexpr std::string_view kOp = "while_loop";
  init = AsArrays(std::move(init));
  runtime::Device& device = DeviceFor(init);
  // One trace serves both uses, so that the condition is called once.
  const auto [test, captured] = frontend::Trace(
      kOp,
      [&](const Arrays& arguments) {
        return Arrays{Single(kOp, "the condition",
                             condition(Sublist(arguments, 1))[0], bool_,
                             device)};
      },
      Joined({{Count(0, device)}, init}), {.numbers_draws = true});
  const auto holds = [&](const Array& step, const Arrays& state) {
    return frontend::Run(*test, Joined({{step}, state, captured}))[0];
  };
  const Array count =
      where(holds(Count(-1, device), init), Count(INT64_MAX, device), 0);
  const frontend::LoopForm form = {.carries = static_cast<int>(init.size()),
                                   .stops = true,
                                   .numbers_draws = true};
  return frontend::Loop(
      kOp, form, Joined({{count}, init}), [&](const Arrays& arguments) {
        const Arrays next = Carried(kOp, body(Sublist(arguments, 1)), init);
        return Joined({next, {holds(arguments[0], next)}});
      });
}

Arrays detail::scan(const ArraysFunction& body, Arrays init, const Arrays& xs,
                    std::optional<Int> length, bool reverse) {
  constexpr std::string_view kOp = "scan";
  init = AsArrays(std::move(init));
  for (size_t i = 0; i < xs.size(); ++i) {
    if (xs[i].ndim() == 0 ||
        xs[i].shape(0) != length.value_or(xs[i].shape(0))) {
      Fail<ShapeError>(
          kOp, "array ", i, " of xs is ", TypeText(xs[i]),
          length ? absl::StrCat(", but the length is ", int64_t{*length})
                 : ", which has no axis to scan");
    }
    length = xs[i].shape(0);
  }
  if (!length || *length < 0)
    Fail<ValueError>(kOp, "with no xs, it needs a length of 0 or more");
  const frontend::LoopForm form = {.carries = static_cast<int>(init.size()),
                                   .sliced = static_cast<int>(xs.size()),
                                   .reverse = reverse,
                                   .bound = *length,
                                   .numbers_draws = true};
  const Arrays arrays = Joined({init, xs});
  return frontend::Loop(
      kOp, form, Joined({{Count(*length, DeviceFor(arrays))}, arrays}),
      [&](const Arrays& arguments) {
        return Carried(kOp, body(Sublist(arguments, 1)), init);
      });
}

// A costly branch is a loop of one step or none. Cheap ones are all computed,
// and so fuse with what is around them.
Arrays detail::branch(std::string_view op, const Operand& index,
                      const std::vector<ArraysFunction>& branches,
                      Arrays operands) {
  if (branches.empty()) Fail<ValueError>(op, "it needs at least one branch");
  operands = AsArrays(std::move(operands));
  runtime::Device& device = DeviceFor(operands, {index});
  const Array chosen =
      op == "cond"
          ? astype(!Single(op, "the predicate", index, bool_, device), i64)
          : clip(Single(op, "the index", index, i64, device), 0,
                 std::ssize(branches) - 1);
  Arrays results;
  for (int64_t k = 0; k < std::ssize(branches); ++k) {
    const auto [procedure, captured] = frontend::Trace(
        op,
        [&](const Arrays& arguments) {
          return Matching(op, branches[k](Sublist(arguments, 1)), results,
                          "the result is ", "another branch gives ");
        },
        Joined({{chosen}, operands}), {.takes_all = true});
    Arrays inputs = Joined({{chosen}, operands, captured});
    if (k == 0) {
      for (const int slot : procedure->outputs)
        results.push_back(frontend::Constant(0, procedure->types[slot].dtype,
                                             procedure->types[slot].shape,
                                             device));
    }
    const Array taken = chosen == k;
    if (IsCheap(*procedure)) {
      // No gradient gets back from a branch that is not taken, not even a NaN.
      for (Array& x : inputs)
        x = frontend::IsRecorded({x}) ? where(taken, x, stop_gradient(x)) : x;
      const Arrays values = frontend::Run(*procedure, inputs);
      for (size_t i = 0; i < values.size(); ++i)
        results[i] = where(taken, values[i], results[i]);
    } else {
      results = frontend::Loop(
          op, {.carries = static_cast<int>(results.size()), .bound = 1},
          Joined({{astype(taken, i64)}, results}),
          [&](const Arrays&) { return frontend::Run(*procedure, inputs); });
    }
  }
  return results;
}

Arrays detail::associative_scan(const ArraysFunction& combine, Arrays xs,
                                Int axis, bool reverse) {
  constexpr std::string_view kOp = "associative_scan";
  if (xs.empty()) return xs;
  const int along = frontend::CheckAxis(kOp, axis, xs[0].ndim());
  for (Array& x : xs) {
    if (frontend::CheckAxis(kOp, axis, x.ndim()) != along ||
        x.shape(along) != xs[0].shape(along)) {
      Fail<ShapeError>(kOp, TypeText(xs[0]), " and ", TypeText(x),
                       " differ along axis ", int64_t{axis});
    }
    if (reverse) x = flip(x, along);
  }
  Arrays results = ScanPairs(combine, xs, along);
  for (Array& y : results) y = reverse ? flip(y, along) : y;
  return results;
}

}  // namespace tarry
