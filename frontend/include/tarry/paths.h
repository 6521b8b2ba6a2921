// Names for the leaves of a nest: its keys, positions and members, joined by
// dots.

#ifndef TARRY_PATHS_H_
#define TARRY_PATHS_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "tarry/nest.h"

namespace tarry::detail {

// Calls `visit(path, leaf)` on what for_each_leaf would, in no promised order.
template <typename Nest, typename Visit>
void for_each_named(Nest& nest, Visit&& visit, const std::string& path = "") {
  using T = std::remove_const_t<Nest>;
  const auto enter = [&](const auto& key, auto& part) {
    std::string name = path.empty() ? path : path + ".";
    if constexpr (std::is_integral_v<std::decay_t<decltype(key)>>) {
      name += std::to_string(key);
    } else {
      name += key;
    }
    for_each_named(part, visit, name);
  };
  std::size_t next = 0;
  if constexpr (has_members<T>) {
    const std::string_view names = T::tarry_names();
    const auto next_name = [&] {
      const std::size_t first = names.find_first_not_of(", ", next);
      next = names.find_first_of(", ", first);
      return names.substr(first, next - first);
    };
    std::apply([&](auto&... parts) { (enter(next_name(), parts), ...); },
               nest.tarry_members());
  } else if constexpr (is_map<T>) {
    for (auto& entry : nest) enter(entry.first, entry.second);
  } else if constexpr (is_range<T>) {
    for (auto& element : nest) enter(next++, element);
  } else if constexpr (is_tuple<T>) {
    std::apply([&](auto&... parts) { (enter(next++, parts), ...); }, nest);
  } else if constexpr (is_optional<T>) {
    if (nest) for_each_named(*nest, visit, path);
  } else {
    visit(path, nest);
  }
}

}  // namespace tarry::detail

#endif  // TARRY_PATHS_H_
