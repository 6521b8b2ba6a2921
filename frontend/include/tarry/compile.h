// Functions that are traced once and then replayed.

#ifndef TARRY_COMPILE_H_
#define TARRY_COMPILE_H_

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/eval.h"
#include "tarry/export.h"
#include "tarry/nest.h"
#include "tarry/random.h"

namespace tarry {
namespace detail {

// The arguments of one call, flattened.
struct CompiledCall {
  template <typename T>
  void add_bytes(const T& value) {
    signature.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  // Adds what tells one trace from another, besides the arrays' types.
  template <typename T>
  void describe(const T& nest) {
    if constexpr (has_members<T>) {
      describe(nest.tarry_members());
    } else if constexpr (is_range<T>) {
      // An unordered map's order does not follow from its keys.
      std::vector<std::string> unordered;
      for (const auto& element : nest) {
        signature += '[';
        if constexpr (is_unordered<T>) {
          CompiledCall part;
          part.describe(element);
          unordered.push_back(std::move(part.signature));
        } else {
          describe(element);
        }
      }
      std::sort(unordered.begin(), unordered.end());
      for (const std::string& part : unordered) signature += part;
      signature += ']';
    } else if constexpr (is_tuple<T>) {
      std::apply([&](const auto&... parts) { (describe(parts), ...); }, nest);
    } else if constexpr (is_optional<T>) {
      signature += nest ? '1' : '0';
      if (nest) describe(*nest);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      add_bytes(std::string_view(nest).size());
      signature += std::string_view(nest);
    } else if constexpr (std::is_same_v<T, Shape>) {
      add_bytes(nest.size());
      for (const auto size : nest) add_bytes(size);
    } else if constexpr (std::is_same_v<T, Device>) {
      describe(nest.name());
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      add_bytes(nest);
    } else if constexpr (std::is_convertible_v<T, Scalar>) {
      const Scalar number = nest;
      add_bytes(number.as_double());
      add_bytes(number.imaginary());
      add_bytes(number.bits());
      add_bytes(number.held_as());
    } else {
      static_assert(
          std::is_same_v<T, Array> || std::is_same_v<T, random::Key> ||
              std::is_same_v<T, std::nullopt_t>,
          "a compiled function takes nests of arrays, keys, numbers, "
          "enums, strings, shapes and devices; capture anything else");
    }
  }

  std::string signature;
  std::vector<const Array*> arrays;
  std::vector<bool> given_up;  // For each array.
  std::vector<Scalar> numbers;
  std::vector<random::Key> keys;
  // Empty, or for each number whether it has C++'s arithmetic.
  std::vector<bool> native;
  // The caller itself looks for what the function assigns to.
  bool checks_writes = false;
};

// What a function is given, or what it returns.
struct CompiledLeaves {
  std::vector<Array> arrays;
  std::vector<Array> numbers;
  std::vector<random::Key> keys;
  std::shared_ptr<const void> nest;  // The result, with empty arrays.
  std::size_t next_array = 0;
  std::size_t next_number = 0;
  std::size_t next_key = 0;
};

// Exchanges a nest's arrays and keys with the next of the lists, which grow if
// they are too short.
template <typename Nest>
void swap_leaves(Nest& nest, CompiledLeaves& leaves) {
  std::size_t& arrays = leaves.next_array;
  std::size_t& keys = leaves.next_key;
  for_each_leaf(std::as_const(nest), [](auto& leaf) {
    static_assert(!std::is_same_v<decltype(leaf), Array&>,
                  "a nest must own its arrays: no std::tie or span");
  });
  for_each_leaf(nest, [&](auto& leaf) {
    static_assert(!std::is_same_v<decltype(leaf), const Array&>,
                  "a nest must own its arrays: no std::tie or span");
    if constexpr (std::is_same_v<decltype(leaf), Array&>) {
      if (arrays == leaves.arrays.size()) leaves.arrays.emplace_back();
      std::swap(leaf, leaves.arrays[arrays++]);
    } else if constexpr (std::is_same_v<decltype(leaf), random::Key&>) {
      if (keys == leaves.keys.size()) leaves.keys.push_back(leaf);
      std::swap(leaf, leaves.keys[keys++]);
    }
  });
}

// The traces of one function. Copies share them.
class TARRY_API TraceCache {
 public:
  TraceCache();

  CompiledLeaves call(
      CompiledCall& call,
      const std::function<CompiledLeaves(CompiledLeaves)>& function) const;
  // Traces it, and runs nothing.
  std::string explain(
      CompiledCall& call,
      const std::function<CompiledLeaves(CompiledLeaves)>& function,
      const ExplainOptions& options) const;
  // Drops the traces whose signatures begin so.
  void forget(std::string_view prefix) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

template <typename T>
inline constexpr bool is_real_number =
    std::is_arithmetic_v<T> || std::is_same_v<T, Scalar>;

// Whether argument I, if it is a number, reaches the function as an Array. For
// a generic function, all do or none does.
template <std::size_t I, typename Function, typename Void, typename... Args>
inline constexpr bool takes_array = std::is_invocable_v<
    Function&, std::conditional_t<is_real_number<Args>, Array, Args>...>;

template <std::size_t I, typename Result, typename... Parameters>
constexpr bool parameter_takes_array(std::function<Result(Parameters...)>*) {
  constexpr bool takes[] = {std::is_convertible_v<Array, Parameters>..., false};
  return I < sizeof...(Parameters) && takes[I];
}

template <typename Function>
using Prototype = decltype(std::function(std::declval<Function>()));

template <std::size_t I, typename Function, typename... Args>
inline constexpr bool
    takes_array<I, Function, std::void_t<Prototype<Function>>, Args...> =
        parameter_takes_array<I>(static_cast<Prototype<Function>*>(nullptr));

// Whether parameter I is not `auto`, for which braces would deduce nothing.
template <typename Function, typename Passed, std::size_t I,
          std::size_t... Before, std::size_t... After>
constexpr auto names_its_type(std::index_sequence<Before...>,
                              std::index_sequence<After...>, int)
    -> decltype(void(std::declval<Function&>()(
                    std::declval<std::tuple_element_t<Before, Passed>>()...,
                    {std::declval<Array>()},
                    std::declval<
                        std::tuple_element_t<I + 1 + After, Passed>>()...)),
                true) {
  return true;
}
template <typename Function, typename Passed, std::size_t I, typename Before,
          typename After>
constexpr bool names_its_type(Before, After, long) {
  return false;
}

}  // namespace detail

// What `compile` returns. Threads may call it at once, and copies share their
// traces.
template <typename Function>
class Compiled {
 public:
  explicit Compiled(Function function) : function_(std::move(function)) {}

  template <typename... Args>
  auto operator()(Args&&... args) const {
    return call(nullptr, std::index_sequence_for<Args...>(),
                std::forward<Args>(args)...);
  }

  // Describes what that call would run, and which of the arrays that are moved
  // in it would overwrite. Nothing runs, and nothing is taken from the caller.
  template <typename... Args>
  std::string explain(const ExplainOptions& options, Args&&... args) const {
    return call(options, std::index_sequence_for<Args...>(),
                std::forward<Args>(args)...);
  }

 private:
  template <typename Arg>
  using Value = std::decay_t<const std::remove_reference_t<Arg>>;

  template <typename Arg>
  static constexpr bool is_given_up =
      !std::is_reference_v<Arg> && !std::is_const_v<Arg>;

  template <std::size_t I, typename Arg, typename... Args>
  static constexpr bool is_variable() {
    if constexpr (detail::is_real_number<Value<Arg>>) {
      return detail::takes_array<I, const Function, void, Value<Args>...>;
    } else {
      return false;
    }
  }

  template <std::size_t I, typename Arg, typename Passed>
  static constexpr bool is_native() {
    using Parameter = std::tuple_element_t<I, Passed>;
    if constexpr (std::is_arithmetic_v<Value<Arg>> &&
                  std::is_same_v<Parameter, Array>) {
      return !detail::names_its_type<const Function, Passed, I>(
          std::make_index_sequence<I>(),
          std::make_index_sequence<std::tuple_size_v<Passed> - I - 1>(), 0);
    } else {
      return false;
    }
  }

  template <bool kVariable, typename Arg>
  static void add(detail::CompiledCall& call, const Value<Arg>& arg,
                  [[maybe_unused]] bool native) {
    if constexpr (kVariable) {
      call.numbers.push_back(arg);
      call.native.push_back(native);
    } else {
      call.describe(arg);
      detail::for_each_leaf(arg, [&](const auto& leaf) {
        if constexpr (std::is_same_v<decltype(leaf), const Array&>) {
          call.arrays.push_back(&leaf);
          call.given_up.push_back(is_given_up<Arg>);
        } else if constexpr (std::is_same_v<decltype(leaf),
                                            const random::Key&>) {
          call.keys.push_back(leaf);
        }
      });
    }
  }

  // What the function gets for an argument, from the leaves not yet taken.
  template <bool kVariable, typename Arg>
  static auto pass(const Value<Arg>& arg, detail::CompiledLeaves& given) {
    if constexpr (kVariable) {
      return given.numbers[given.next_number++];
    } else {
      Value<Arg> nest = arg;
      detail::swap_leaves(nest, given);
      return nest;
    }
  }

  template <typename Arg>
  static void drop(std::remove_reference_t<Arg>& arg) {
    if constexpr (is_given_up<Arg>) {
      detail::for_each_leaf(arg, [](auto& leaf) {
        if constexpr (std::is_same_v<decltype(leaf), Array&>) leaf = Array();
      });
    }
  }

  template <typename Options, std::size_t... I, typename... Args>
  auto call([[maybe_unused]] const Options& options, std::index_sequence<I...>,
            Args&&... args) const {
    using Passed =
        std::tuple<std::conditional_t<is_variable<I, Args, Args...>(), Array,
                                      Value<Args>>...>;
    using Result =
        std::decay_t<decltype(std::apply(function_, std::declval<Passed>()))>;
    static_assert(!std::is_void_v<Result>,
                  "a compiled function returns its results");
    detail::CompiledCall flat;
    flat.add_bytes(&type_tag<Passed>);
    (add<is_variable<I, Args, Args...>(), Args>(flat, args,
                                                is_native<I, Args, Passed>()),
     ...);

    const auto trace = [&]([[maybe_unused]] detail::CompiledLeaves given) {
      Passed passed{
          pass<is_variable<I, Args, Args...>(), Args>(args, given)...};
      auto result =
          std::make_shared<Result>(std::apply(function_, std::move(passed)));
      detail::CompiledLeaves leaves;
      detail::swap_leaves(*result, leaves);
      leaves.nest = std::move(result);
      leaves.next_array = leaves.next_key = 0;
      return leaves;
    };
    if constexpr (std::is_same_v<Options, ExplainOptions>) {
      return traces_.explain(flat, std::cref(trace), options);
    } else {
      detail::CompiledLeaves leaves = traces_.call(flat, std::cref(trace));
      (drop<Args>(args), ...);
      Result result = *static_cast<const Result*>(leaves.nest.get());
      detail::swap_leaves(result, leaves);
      return result;
    }
  }

  template <typename Passed>
  static inline char type_tag = 0;

  Function function_;
  detail::TraceCache traces_;
};

// A function with the same results as `function`, which maps nests of arrays to
// nests of arrays. It calls `function` once for each signature, to trace it,
// and after that only runs the kernels. A call does not wait for a GPU.
//
// - The signature is the nests' lengths and keys, the arrays' dtypes, shapes
//   and devices, and the thread's device, math mode and default float type.
// - A number is a run-time value if its parameter takes an Array or an Operand.
//   It arrives as an Array with no axes that is weak, as a number is. For a
//   parameter such as `int`, the value is part of the signature.
// - Keys are run-time values, and draws with no key are new in each call.
// - Replacing an array that the function captures has it traced again. To
//   assign one a value that depends on an argument throws ValueError, as
//   reading such a value does. A captured number is read only in the trace.
// - Arrays that are moved in may be overwritten, and are left empty. If the
//   call throws, they stay with the caller.
template <typename Function>
Compiled<Function> compile(Function function) {
  return Compiled<Function>(std::move(function));
}

}  // namespace tarry

#endif  // TARRY_COMPILE_H_
