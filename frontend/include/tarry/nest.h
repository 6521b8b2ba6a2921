// Nests: an array, or any vector, std::array, map, tuple, pair or optional of
// nests, or a struct with TARRY_NEST. Their arrays are always taken in order,
// and a map's in its keys' order.

#ifndef TARRY_NEST_H_
#define TARRY_NEST_H_

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/error.h"

// Inside a struct, after its members: makes it a nest of those that are listed.
#define TARRY_NEST(...)                                     \
  static const char* tarry_names() { return #__VA_ARGS__; } \
  auto tarry_members() { return std::tie(__VA_ARGS__); }    \
  auto tarry_members() const { return std::tie(__VA_ARGS__); }

namespace tarry {
namespace detail {

template <typename T, typename = void>
inline constexpr bool has_members = false;
template <typename T>
inline constexpr bool
    has_members<T, std::void_t<decltype(std::declval<T&>().tarry_members())>> =
        true;

template <typename T, typename = void>
inline constexpr bool is_range = false;
template <typename T>
inline constexpr bool
    is_range<T, std::void_t<decltype(std::begin(std::declval<const T&>()))>> =
        !std::is_convertible_v<T, std::string_view> &&
        !std::is_same_v<T, Shape>;

template <typename T, typename = void>
inline constexpr bool is_map = false;
template <typename T>
inline constexpr bool is_map<T, std::void_t<typename T::mapped_type>> = true;

template <typename T, typename = void>
inline constexpr bool is_unordered = false;
template <typename T>
inline constexpr bool is_unordered<T, std::void_t<typename T::hasher>> = true;

template <typename T, typename = void>
inline constexpr bool is_tuple = false;
template <typename T>
inline constexpr bool
    is_tuple<T, std::void_t<decltype(std::tuple_size<T>::value)>> = true;

template <typename T>
inline constexpr bool is_optional = false;
template <typename T>
inline constexpr bool is_optional<std::optional<T>> = true;

// Calls `visit` on everything in the nest that is not a container. A string and
// a Shape are leaves.
template <typename Nest, typename Visit>
void for_each_leaf(Nest& nest, Visit&& visit) {
  using T = std::remove_const_t<Nest>;
  if constexpr (has_members<T>) {
    auto members = nest.tarry_members();
    for_each_leaf(members, visit);
  } else if constexpr (is_map<T> && is_unordered<T>) {
    std::vector<decltype(&*nest.begin())> entries;
    for (auto& entry : nest) entries.push_back(&entry);
    std::sort(entries.begin(), entries.end(),
              [](auto* a, auto* b) { return a->first < b->first; });
    for (auto* entry : entries) for_each_leaf(entry->second, visit);
  } else if constexpr (is_map<T>) {
    for (auto& entry : nest) for_each_leaf(entry.second, visit);
  } else if constexpr (is_range<T>) {
    for (auto& element : nest) for_each_leaf(element, visit);
  } else if constexpr (is_tuple<T>) {
    std::apply([&](auto&... parts) { (for_each_leaf(parts, visit), ...); },
               nest);
  } else if constexpr (is_optional<T>) {
    if (nest) for_each_leaf(*nest, visit);
  } else {
    visit(nest);
  }
}

// Whether the containers have the same lengths and keys throughout.
template <typename T>
bool same_structure(const T& a, const T& b) {
  if constexpr (has_members<T>) {
    return same_structure(a.tarry_members(), b.tarry_members());
  } else if constexpr (is_map<T>) {
    return a.size() == b.size() &&
           std::all_of(a.begin(), a.end(), [&](const auto& entry) {
             const auto other = b.find(entry.first);
             return other != b.end() &&
                    same_structure(entry.second, other->second);
           });
  } else if constexpr (is_range<T>) {
    return std::equal(
        std::begin(a), std::end(a), std::begin(b), std::end(b),
        [](const auto& x, const auto& y) { return same_structure(x, y); });
  } else if constexpr (is_tuple<T>) {
    return std::apply(
        [&](const auto&... x) {
          return std::apply(
              [&](const auto&... y) { return (same_structure(x, y) && ...); },
              b);
        },
        a);
  } else if constexpr (is_optional<T>) {
    return a && b ? same_structure(*a, *b) : !a && !b;
  } else {
    return true;
  }
}

// Whether every leaf of the type is an Array.
template <typename T>
constexpr bool holds_arrays();
template <typename T, std::size_t... I>
constexpr bool holds_arrays(std::index_sequence<I...> /*parts*/) {
  return (holds_arrays<std::decay_t<std::tuple_element_t<I, T>>>() && ...);
}
template <typename T>
constexpr bool holds_arrays() {
  if constexpr (has_members<T>) {
    return holds_arrays<decltype(std::declval<T&>().tarry_members())>();
  } else if constexpr (is_map<T>) {
    return holds_arrays<typename T::mapped_type>();
  } else if constexpr (is_range<T>) {
    return holds_arrays<
        std::decay_t<decltype(*std::begin(std::declval<T&>()))>>();
  } else if constexpr (is_optional<T>) {
    return holds_arrays<typename T::value_type>();
  } else if constexpr (is_tuple<T>) {
    return holds_arrays<T>(std::make_index_sequence<std::tuple_size_v<T>>());
  } else {
    return std::is_same_v<T, Array>;
  }
}

// The arrays of a nest that holds nothing else.
template <typename Nest>
std::vector<Array> arrays_of(const Nest& nest) {
  std::vector<Array> arrays;
  for_each_leaf(nest, [&](auto& leaf) {
    static_assert(std::is_same_v<decltype(leaf), const Array&>,
                  "expected an Array, or vectors, tuples and maps that own "
                  "Arrays: no other type, and no std::tie or span");
    arrays.push_back(leaf);
  });
  return arrays;
}

// `nest` with its arrays replaced by as many others. Other leaves are kept.
template <typename Nest>
Nest with_arrays(Nest nest, std::vector<Array> arrays) {
  std::size_t next = 0;
  for_each_leaf(nest, [&](auto& leaf) {
    if constexpr (std::is_same_v<decltype(leaf), Array&>) {
      leaf = std::move(arrays[next++]);
    }
  });
  return nest;
}

}  // namespace detail

// A nest like `first`, of `function` applied to each of its arrays and to the
// arrays at the same place in the others.
template <typename Function, typename Nest, typename... Others>
Nest map_arrays(Function&& function, const Nest& first,
                const Others&... others) {
  if (!(detail::same_structure<Nest>(first, others) && ...)) {
    throw ValueError("map_arrays: the nests differ in their lengths or keys");
  }
  std::vector<Array> arrays = detail::arrays_of(first);
  [&](const auto&... lists) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      arrays[i] = function(std::as_const(arrays[i]), lists[i]...);
    }
  }(detail::arrays_of(others)...);
  return detail::with_arrays(first, std::move(arrays));
}

}  // namespace tarry

#endif  // TARRY_NEST_H_
