// Loops and branches that are part of the graph, with JAX's names and order of
// arguments. Each function that they take is called once, on stand-ins, and may
// capture arrays. States are nests (see tarry/nest.h).

#ifndef TARRY_CONTROL_H_
#define TARRY_CONTROL_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/grad.h"
#include "tarry/nest.h"

namespace tarry {

namespace detail {

// The body gets the counter, and then the carry.
TARRY_API Arrays fori_loop(const Operand& lower, const Operand& upper,
                           const ArraysFunction& body, Arrays init);
TARRY_API Arrays while_loop(const ArraysFunction& condition,
                            const ArraysFunction& body, Arrays init);
// The carry comes first, in the body's arguments and results and in these.
TARRY_API Arrays scan(const ArraysFunction& body, Arrays init, const Arrays& xs,
                      std::optional<Int> length, bool reverse);
// For "cond", `index` is a bool that chooses the first branch.
TARRY_API Arrays branch(std::string_view op, const Operand& index,
                        const std::vector<ArraysFunction>& branches,
                        Arrays operands);
TARRY_API Arrays associative_scan(const ArraysFunction& combine, Arrays xs,
                                  Int axis, bool reverse);

// The arrays of `nest`, which must have the lengths and keys of `like`.
template <typename Nest>
Arrays arrays_like(const char* op, const Nest& nest, const Nest& like) {
  if (!same_structure(nest, like)) {
    throw ValueError(
        std::string(op) +
        ": two nests that must be alike differ in their lengths or keys");
  }
  return arrays_of(nest);
}

template <typename Result, typename Operands, typename Branch>
ArraysFunction flat_branch(const char* op, std::optional<Result>& result,
                           const Operands& operands, Branch& branch) {
  return [op, &result, &operands, &branch](Arrays arrays) {
    const Result value =
        std::apply(branch, with_arrays(operands, std::move(arrays)));
    if (!result) result = value;
    return arrays_like(op, value, *result);
  };
}

}  // namespace detail

// `carry = body(i, carry)` for each i from `lower` up to `upper`, which are
// integers or arrays. `i` is an i64 array with no axes.
template <typename Body, typename Carry>
Carry fori_loop(const Operand& lower, const Operand& upper, Body&& body,
                const Carry& init) {
  const auto flat = [&](detail::Arrays arrays) {
    const Array i = arrays[0];
    arrays.erase(arrays.begin());
    return detail::arrays_like<Carry>(
        "fori_loop", body(i, detail::with_arrays(init, std::move(arrays))),
        init);
  };
  return detail::with_arrays(
      init, detail::fori_loop(lower, upper, flat, detail::arrays_of(init)));
}

// `carry = body(carry)` for as long as `condition(carry)`, a bool array with
// one element, is true.
template <typename Condition, typename Body, typename Carry>
Carry while_loop(Condition&& condition, Body&& body, const Carry& init) {
  const auto test = [&](detail::Arrays arrays) {
    return detail::Arrays{
        condition(detail::with_arrays(init, std::move(arrays)))};
  };
  const auto flat = [&](detail::Arrays arrays) {
    return detail::arrays_like<Carry>(
        "while_loop", body(detail::with_arrays(init, std::move(arrays))), init);
  };
  return detail::with_arrays(
      init, detail::while_loop(test, flat, detail::arrays_of(init)));
}

// `[carry, y] = body(carry, x)` for each x along the first axis of `xs`.
// Returns the pair of the last carry and the stacked ys. An empty tuple stands
// for no xs or ys.
template <typename Body, typename Carry, typename Xs>
auto scan(Body&& body, const Carry& init, const Xs& xs,
          std::optional<Int> length = none, bool reverse = false) {
  using Ys = std::decay_t<
      std::tuple_element_t<1, std::invoke_result_t<Body&, Carry, Xs>>>;
  std::optional<std::pair<Carry, Ys>> like;
  const auto flat = [&](detail::Arrays arrays) {
    auto given = detail::with_arrays(std::pair(init, xs), std::move(arrays));
    auto result = body(std::move(given.first), std::move(given.second));
    like.emplace(std::get<0>(result), std::get<1>(result));
    detail::arrays_like("scan", like->first, init);
    return detail::arrays_of(*like);
  };
  detail::Arrays results = detail::scan(flat, detail::arrays_of(init),
                                        detail::arrays_of(xs), length, reverse);
  return detail::with_arrays(std::move(like).value(), std::move(results));
}

// `if_true(operands...)` or `if_false(operands...)`, which give nests of the
// same types.
template <typename IfTrue, typename IfFalse, typename... Nests>
auto cond(const Operand& predicate, IfTrue&& if_true, IfFalse&& if_false,
          const Nests&... operands) {
  const std::tuple<Nests...> given(operands...);
  std::optional<std::decay_t<std::invoke_result_t<IfTrue&, Nests...>>> like;
  detail::Arrays results =
      detail::branch("cond", predicate,
                     {detail::flat_branch("cond", like, given, if_true),
                      detail::flat_branch("cond", like, given, if_false)},
                     detail::arrays_of(given));
  return detail::with_arrays(std::move(like).value(), std::move(results));
}

// `branches[index](operands...)`, with the index clipped to their range.
template <typename Branch, typename... Nests>
auto switch_(const Operand& index, const std::vector<Branch>& branches,
             const Nests&... operands) {
  const std::tuple<Nests...> given(operands...);
  std::optional<std::decay_t<std::invoke_result_t<const Branch&, Nests...>>>
      like;
  std::vector<detail::ArraysFunction> flat;
  flat.reserve(branches.size());
  for (const Branch& branch : branches)
    flat.push_back(detail::flat_branch("switch", like, given, branch));
  detail::Arrays results =
      detail::branch("switch", index, flat, detail::arrays_of(given));
  return detail::with_arrays(std::move(like).value(), std::move(results));
}

// The running `combine(earlier, later)` along an axis, which must be
// associative. It is called on whole slices, about 2 log2(length) times.
template <typename Combine, typename Nest>
Nest associative_scan(Combine&& combine, const Nest& xs, Int axis = 0,
                      bool reverse = false) {
  const auto flat = [&](detail::Arrays arrays) {
    auto given = detail::with_arrays(std::pair(xs, xs), std::move(arrays));
    return detail::arrays_like<Nest>("associative_scan",
                                     combine(given.first, given.second), xs);
  };
  return detail::with_arrays(
      xs, detail::associative_scan(flat, detail::arrays_of(xs), axis, reverse));
}

}  // namespace tarry

#endif  // TARRY_CONTROL_H_
