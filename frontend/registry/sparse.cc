#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using sparse::Csr;

constexpr std::string_view kSegments = "data, segment_ids, num_segments";
constexpr std::string_view kGives = "return: CSR";

Array Matmul(const Value& x1, const Value& x2) {
  if (const auto* a = std::get_if<Csr>(&x1))
    return sparse::matmul(*a, AsArray(x2));
  return sparse::matmul(AsArray(x1), ReadAs<Csr>(x2));
}

Csr WithData(const Csr& a, const Array& data) { return a.with_data(data); }

Value Parts(const Csr& a) {
  return Sequence(Sequence::kTuple,
                  {a.data(), a.pattern().indices(), a.pattern().indptr()});
}

}  // namespace

std::vector<Function> SparseFunctions() {
  return {
      Plain("segment_sum", segment_sum, kSegments)
          .Doc("Row i is the sum of the rows of `data` whose id is i. The bits "
               "repeat."),
      Plain("segment_max", segment_max, kSegments)
          .Doc("The same with the greatest. An empty segment gives the dtype's "
               "least value."),
      Plain("segment_min", segment_min, kSegments)
          .Doc("The same with the least. An empty segment gives the dtype's "
               "greatest value."),
      Plain("sparse.csr", sparse::csr, "data, indices, indptr, shape")
          .Doc("A matrix of compressed rows. Evaluates the positions, to check "
               "them.",
               kGives),
      Plain("sparse.from_coo", sparse::from_coo, "data, row, col, shape")
          .Doc(
              "A matrix of entries in any order. Those at one place are added.",
              kGives),
      Plain("sparse.from_dense", sparse::from_dense, "x")
          .Doc("The elements that are not zero. Evaluates `x`.", kGives),
      Plain("sparse.to_dense", sparse::to_dense, "a")
          .Doc("The matrix with its zeros."),
      Plain("sparse.transpose", sparse::transpose, "a")
          .Doc("The transposed matrix.", kGives),
      Plain("sparse.with_data", WithData, "a, data")
          .Doc("The same pattern with other values.", kGives),
      Plain("sparse.parts", Parts, "a")
          .Doc("The values, the columns and the starts of the rows, as `csr` "
               "takes them.",
               "return: tuple[Array, Array, Array]"),
      Plain("sparse.matmul", Matmul, "x1, x2")
          .Doc("The product of a sparse matrix and a dense array, in either "
               "order.",
               "x1: CSR | ArrayLike; x2: CSR | ArrayLike"),
  };
}

}  // namespace tarry::frontend
