#include "ir/collective.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/region.h"

namespace tarry::ir {
namespace {

// After the group, the flag and the ranks.
constexpr size_t kFirstItem = 3;
constexpr size_t kAttrsOfItem = 3;

}  // namespace

Collective Collective::Of(const Operation& node) {
  const Attrs& attrs = node.attrs;
  Collective collective = {attrs[0], attrs[2]};
  for (size_t i = kFirstItem; i < attrs.size(); i += kAttrsOfItem) {
    collective.items.push_back(
        {static_cast<Kind>(attrs[i]), attrs[i + 1], attrs[i + 2] != 0});
  }
  return collective;
}

Attrs Collective::ToAttrs() const {
  Attrs attrs = {group, 0, ranks};
  for (const auto& [kind, parameter, of_gradient] : items)
    attrs.insert(attrs.end(), {kind, parameter, int{of_gradient}});
  return attrs;
}

std::string ItemText(const Collective::Item& item, DType dtype,
                     ShapeSpan shape) {
  constexpr const char* kNames[] = {"all_reduce",     "all_gather",
                                    "reduce_scatter", "all_to_all",
                                    "broadcast",      "shift"};
  constexpr const char* kReductions[] = {"sum", "mean", "max", "min"};
  if (item.kind == Collective::kNothing) {
    return item.parameter == 0
               ? "a collective of an empty array"
               : absl::StrCat("a nest whose keys, in order, have the checksum ",
                              absl::Hex(item.parameter));
  }
  std::string text = kNames[item.kind];
  if (item.kind == Collective::kBroadcast) {
    absl::StrAppend(&text, " (from rank ", item.parameter, ")");
  } else if (item.kind == Collective::kShift) {
    absl::StrAppend(&text, " (by ", item.parameter, ")");
  } else if (item.kind == Collective::kAllReduce ||
             item.kind == Collective::kReduceScatter) {
    absl::StrAppend(&text, " (", kReductions[item.parameter], ")");
  }
  return absl::StrCat(text, " of ", TypeText(dtype, shape),
                      item.of_gradient ? " for a gradient" : "");
}

bool Communicates(const Operation& operation) {
  return operation.op == Op::kCollective ||
         (operation.op == Op::kLoop && Region::Of(operation).communicates);
}

std::vector<Operation> CollectiveResults(
    const Operation& node, absl::Span<const Operation* const> operands) {
  const Collective collective = Collective::Of(node);
  std::vector<Operation> results;
  for (const Collective::Item& item : collective.items) {
    const Operation& x = *operands[1 + results.size()];
    Shape shape = x.shape;
    if (item.kind == Collective::kAllGather)
      shape.insert(shape.begin(), collective.ranks);
    if (item.kind == Collective::kReduceScatter) shape.erase(shape.begin());
    results.push_back({.dtype = x.dtype, .shape = shape});
  }
  results.push_back({.dtype = bool_});
  return results;
}

bool IsValidCollective(const Graph& graph, const Node& node) {
  return node.attrs.size() ==
             kFirstItem + kAttrsOfItem * (node.operands.size() - 1) &&
         std::ranges::none_of(node.operands, [&](NodeId id) {
           return graph[id].size() == 0 || IsComplex(graph[id].dtype);
         });
}

}  // namespace tarry::ir
