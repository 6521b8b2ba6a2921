// What the files that encode a bundle share.

#ifndef TARRY_FRONTEND_BUNDLE_JSON_H_
#define TARRY_FRONTEND_BUNDLE_JSON_H_

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace tarry::frontend::bundle {

using Json = nlohmann::json;

inline void Require(bool holds, const char* what) {
  if (!holds) throw std::out_of_range(std::string(what) + " is out of range");
}

// An integer from 0 up to `end`.
template <typename T = int32_t>
T Below(const Json& json, size_t end, const char* what) {
  const auto number = json.get<int64_t>();
  Require(number >= 0 && static_cast<uint64_t>(number) < end, what);
  return static_cast<T>(number);
}

// Either of these with its elements converted.
template <typename Range, typename Convert>
Json ToList(const Range& range, Convert convert) {
  Json list = Json::array();
  for (const auto& element : range) list.push_back(convert(element));
  return list;
}

template <typename Convert>
auto FromList(const Json& list, Convert convert) {
  std::vector<decltype(convert(list))> elements;
  for (const Json& element : list.get_ref<const Json::array_t&>())
    elements.push_back(convert(element));
  return elements;
}

template <typename Range>
Json Integers(const Range& range) {
  return ToList(range, [](int64_t number) { return number; });
}

ir::Shape IntegersOf(const Json& list);
ir::Shape ShapeOf(const Json& list);
DType DTypeOf(const Json& name);

// With no attribute that is an address.
Json ToJson(const ir::Operation& operation);
ir::Operation OperationOf(const Json& json);

// Throws ValueError unless ToJson can take it.
void RequireStorable(const ir::Graph& graph);
Json ToJson(const ir::Graph& graph);
ir::Graph GraphOf(const Json& json, int depth = 0);

}  // namespace tarry::frontend::bundle

#endif  // TARRY_FRONTEND_BUNDLE_JSON_H_
