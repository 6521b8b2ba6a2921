// A whole nest in one .safetensors file. Its leaves are arrays, numbers and
// random keys, and each is an entry named by its path, such as "layers.0.bias".

#ifndef TARRY_SNAPSHOT_H_
#define TARRY_SNAPSHOT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/creation.h"
#include "tarry/device.h"
#include "tarry/export.h"
#include "tarry/paths.h"
#include "tarry/random.h"

namespace tarry {
namespace detail {

using Entries = std::vector<std::pair<std::string, Array>>;

TARRY_API void save_entries(const std::string& path, const Entries& entries);
TARRY_API std::vector<Array> load_entries(const std::string& path,
                                          const Entries& like);

// Numbers have the widest dtype of their kind, so that Python reads them too.
template <typename T>
using Stored = std::conditional_t<
    std::is_same_v<T, bool>, bool,
    std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>;

template <typename Nest>
Entries entries_of(const Nest& nest) {
  Entries entries;
  const Scope numbers{"cpu"};
  for_each_named(nest, [&](const std::string& name, const auto& leaf) {
    using T = std::decay_t<decltype(leaf)>;
    if constexpr (std::is_same_v<T, Array>) {
      entries.emplace_back(name, leaf);
    } else if constexpr (std::is_same_v<T, random::Key>) {
      entries.emplace_back(name, full({}, leaf.bits(), u64));
    } else {
      static_assert(std::is_arithmetic_v<T>,
                    "a snapshot holds arrays, numbers and random keys");
      const DType dtype = std::is_same_v<T, bool> ? bool_
                          : std::is_integral_v<T> ? i64
                                                  : f64;
      entries.emplace_back(name, full({}, static_cast<Stored<T>>(leaf), dtype));
    }
  });
  return entries;
}

}  // namespace detail

// If that fails, a file that was there stays whole.
template <typename Nest>
void save_snapshot(const std::string& path, const Nest& nest) {
  detail::save_entries(path, detail::entries_of(nest));
}

// A nest with the structure and the devices of `like`, whose arrays are not
// evaluated. Throws ValueError, and names the entry, if one is missing, is left
// over, or differs in shape or dtype.
template <typename Nest>
Nest load_snapshot(const std::string& path, Nest like) {
  const std::vector<Array> arrays =
      detail::load_entries(path, detail::entries_of(like));
  std::size_t next = 0;
  detail::for_each_named(like, [&](const std::string& name, auto& leaf) {
    using T = std::decay_t<decltype(leaf)>;
    const Array& x = arrays[next++];
    if constexpr (std::is_same_v<T, Array>) {
      leaf = x;
    } else if constexpr (std::is_same_v<T, random::Key>) {
      leaf = random::key(x.item<std::uint64_t>());
    } else {
      const auto stored = x.item<detail::Stored<T>>();
      leaf = static_cast<T>(stored);
      if (std::is_integral_v<T> &&
          static_cast<detail::Stored<T>>(leaf) != stored)
        throw ValueError("load_snapshot: '" + name + "' in " + path +
                         " does not fit its type");
    }
  });
  return like;
}

}  // namespace tarry

#endif  // TARRY_SNAPSHOT_H_
