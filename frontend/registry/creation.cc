#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using Range =
    Entry<Scalar, std::optional<Scalar>, Scalar, std::optional<DType>>;
using Diagonal = Entry<Int, std::optional<Int>, Int, DType>;

// The ends may be complex, which a Scalar parameter may not.
Array Linspace(const Operand& start, const Operand& stop, Int num, DType dtype,
               Endpoint endpoint) {
  for (const Operand& end : {start, stop}) {
    if (end.array() != nullptr) FailExpected("a number", *end.array());
  }
  return linspace(start.scalar(), stop.scalar(), num, dtype, endpoint);
}

std::vector<Array> Meshgrid(const std::vector<Array>& arrays,
                            std::string_view indexing) {
  return meshgrid(arrays, Choose<Indexing>("meshgrid", indexing, {"xy", "ij"}));
}

}  // namespace

std::vector<Function> CreationFunctions() {
  return {
      Plain("asarray", AsArray, "obj, dtype=None"),
      Plain("zeros", zeros, "shape, dtype=f32"),
      Plain("ones", ones, "shape, dtype=f32"),
      Plain("full", full, "shape, fill_value, dtype=None"),
      Plain("zeros_like", zeros_like, "x, dtype=None"),
      Plain("ones_like", ones_like, "x, dtype=None"),
      Plain("full_like", full_like, "x, fill_value, dtype=None"),
      Range::Of("arange", arange, "start, stop=None, step=1, dtype=None"),
      Plain("linspace", Linspace, "start, stop, num, dtype=f32, endpoint=True"),
      Diagonal::Of("eye", eye, "n_rows, n_cols=None, k=0, dtype=f32"),
      Plain("empty", empty, "shape, dtype=f32"),
      Plain("empty_like", empty_like, "x, dtype=None"),
      Plain("tril", tril, "x, k=0"),
      Plain("triu", triu, "x, k=0"),
      Plain("meshgrid", Meshgrid, "*arrays, indexing='xy'"),
  };
}

}  // namespace tarry::frontend
