#include "tarry/snapshot.h"

#include <map>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "tarry/elementwise.h"
#include "tarry/io.h"
#include "tarry/manipulation.h"

namespace tarry::detail {
namespace {

using frontend::Fail;

// The format has no c128, so that is f64 with a last axis of 2.
Array AsStored(const Array& x) {
  return x.dtype() == c128 ? stack({real(x), imag(x)}, -1) : x;
}

std::map<std::string, Array> ByName(std::string_view op,
                                    const Entries& entries) {
  std::map<std::string, Array> named;
  for (const auto& [name, x] : entries) {
    if (!named.emplace(name, AsStored(x)).second)
      Fail<ValueError>(op, "two leaves of the nest are both named '", name,
                       "'");
  }
  return named;
}

}  // namespace

void save_entries(const std::string& path, const Entries& entries) {
  save_safetensors(path, ByName("save_snapshot", entries));
}

std::vector<Array> load_entries(const std::string& path, const Entries& like) {
  constexpr std::string_view kOp = "load_snapshot";
  const std::map<std::string, Array> wanted = ByName(kOp, like);
  const Scope host{"cpu"};
  std::map<std::string, Array> found = load_all(path);
  std::vector<Array> arrays;
  for (const auto& [name, model] : like) {
    const auto entry = found.extract(name);
    if (entry.empty()) Fail<ValueError>(kOp, path, " has no '", name, "'");
    const Array& x = entry.mapped();
    const Array& type = wanted.at(name);
    if (x.dtype() != type.dtype() || x.shape() != type.shape()) {
      Fail<ValueError>(kOp, "'", name, "' is ", frontend::TypeText(x), " in ",
                       path, ", but ", frontend::TypeText(type),
                       " in the nest");
    }
    const Array there = x.to(model.device());
    arrays.push_back(model.dtype() == c128
                         ? complex(there(ellipsis, 0), there(ellipsis, 1))
                         : there);
  }
  if (!found.empty())
    Fail<ValueError>(kOp, "the nest has no place for '", found.begin()->first,
                     "' of ", path);
  return arrays;
}

}  // namespace tarry::detail
