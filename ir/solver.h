// The kSolver node: LAPACK's factorisations and solves, of stacks of matrices.

#ifndef TARRY_IR_SOLVER_H_
#define TARRY_IR_SOLVER_H_

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "ir/graph.h"

namespace tarry::ir {

// Matrices are column-major, so an m x n one has the shape [batch..., n, m].
// All operands and results have one batch shape. The first result is what the
// library leaves in place of the first operand. `info` is an i32 that is 0 for
// success, and pivots are i32 swaps that count from 1.
//
//                     Operands        Results
//   kCholesky         a               l, info
//   kLu               a               lu, pivots, info
//   kLuSolve          b, lu, pivots   x
//   kTriangularSolve  b, a            x
//   kQr               a               r, and if `vectors`, q
//   kEigh             a               v, w, info
//   kSvd              a, with m >= n  -, s, info, and if `vectors`, u and v
//   kEig              a               -, w, info, and if `vectors`, v
//
// kCholesky and kEigh read the lower triangle. The other triangle of `l` or `r`
// is unspecified, and so is kEigh's `v` without `vectors`. For real matrices,
// kEig's `w` is [2, n], the real and the imaginary parts, and `v` has the two
// parts of a conjugate pair's first vector in neighbouring columns. kEigh, kSvd
// and kEig take only finite numbers.
//
// A kSmallSolver, which only the compiler adds, has the same attributes and
// operands. It is computed inside a kernel, and gives all the results of each
// matrix one after the other, as floats along a last axis.
struct Solver {
  enum Kind : uint8_t {
    kCholesky,
    kLu,
    kLuSolve,
    kTriangularSolve,
    kQr,
    kEigh,
    kSvd,
    kEig,
  };

  Kind kind = kCholesky;
  int64_t m = 0;  // The sides of `a` or `lu`.
  int64_t n = 0;
  int64_t k = 0;       // The columns of `b`, `q` or `u`.
  bool upper = false;  // These two describe a triangle.
  bool unit = false;
  bool adjoint = false;  // It solves with the conjugate transpose.
  bool vectors = false;
  // Set by ExpandComplex: the matrices have a last axis for their two parts.
  bool interleaved = false;

  static Solver Of(const Operation& node) { return Of(node.attrs); }
  static Solver Of(const Attrs& attrs);
  Attrs ToAttrs() const;
  // One that IsSmall fits in a word.
  static Solver FromWord(int64_t word);
  int64_t ToWord() const;

  std::string_view name() const;
  int64_t least() const { return std::min(m, n); }
  // The type of an element, where the node's dtype is `dtype`.
  DType ScalarType(DType dtype) const;
  Shape BatchOf(ShapeSpan first_operand) const;
  // The results for one matrix.
  std::vector<Operation> Results(DType dtype) const;
  // The elements of all of them.
  int64_t ResultWidth(DType dtype) const;

  // Whether one thread can hold it all in registers.
  bool IsSmall(DType dtype) const;
};

std::vector<Operation> SolverResults(const Operation& node,
                                     const Operation& first_operand);
bool IsValidSolver(const Graph& graph, const Node& node);

}  // namespace tarry::ir

#endif  // TARRY_IR_SOLVER_H_
