#include "frontend/linalg/support.h"

#include <cmath>
#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/grad/tape.h"
#include "frontend/ops/promotion.h"

namespace tarry::frontend {
namespace {

using ir::Solver;

// Which of a kSolver's results are matrices.
bool IsMatrix(const Solver& solver, size_t result) {
  return result == 0 || result >= (solver.kind == Solver::kQr ? 1 : 3);
}

// For a stack of right-hand sides that share one matrix.
Array SideBySide(std::string_view op, const Solver& solver, const Array& b,
                 const Arrays& factors) {
  const int64_t n = b.shape(-2);
  Arrays operands = {
      matrix_transpose(Reshape(op, matrix_transpose(b), {b.size() / n, n})),
      Reshape(op, factors[0], {n, n})};
  if (factors.size() > 1) operands.push_back(Reshape(op, factors[1], {n}));
  return matrix_transpose(
      Reshape(op, matrix_transpose(RunSolver(op, solver, operands)[0]),
              BatchAnd(b, {b.shape(-1), n})));
}

}  // namespace

Arrays Matrices(std::string_view op, Sides sides, const Arrays& operands) {
  const Array& a = operands[0];
  if (a.ndim() < 2 || (sides == Sides::kSquare && a.shape(-1) != a.shape(-2))) {
    Fail<ShapeError>(op, "takes a ", sides == Sides::kSquare ? "square " : "",
                     "matrix or a stack of them, but got ", TypeText(a));
  }
  const DType dtype = ir::ComputeType(
      PromoteToFloat(std::vector<Operand>(operands.begin(), operands.end())));
  Arrays converted;
  for (const Array& x : operands) {
    CheckDevice(op, DeviceOf(a), x);
    converted.push_back(Cast(op, x, dtype));
  }
  return converted;
}

ir::Shape BatchAnd(const Array& x, ir::ShapeSpan last) {
  ir::Shape shape = CopyShape(ShapeOf(x).first(x.ndim() - 2));
  shape.insert(shape.end(), last.begin(), last.end());
  return shape;
}

Array Rows(const Array& x, int64_t first, int64_t end) {
  return x(ellipsis, slice(first, end), slice());
}

Array Columns(const Array& x, int64_t first, int64_t end) {
  return x(ellipsis, slice(first, end));
}

Array OnDiagonal(const Array& x) {
  return Iota({x.shape(-2), 1}, DeviceOf(x)) ==
         Iota({x.shape(-1)}, DeviceOf(x));
}

Array IdentityLike(const Array& x, int64_t rows, int64_t columns) {
  const Array zero =
      Constant(0, x.dtype(), BatchAnd(x, {rows, columns}), DeviceOf(x));
  return where(OnDiagonal(zero), Number(1, x), zero);
}

Array FromLower(const Array& x) {
  const Array row = Iota({x.shape(-2), 1}, DeviceOf(x));
  const Array column = Iota({x.shape(-1)}, DeviceOf(x));
  const Array mirrored = where(row >= column, x, Adjoint(x));
  return ir::IsComplex(x.dtype()) ? where(row == column, real(x), mirrored)
                                  : mirrored;
}

Array FirstZeroPivot(const Array& a) {
  const Array zero = linalg::diagonal(a) == Number(0, a);
  if (a.shape(-1) == 0) return Constant(0, i32, BatchAnd(a), DeviceOf(a));
  return Cast(where(any(zero, -1), argmax(zero, -1) + 1, 0), i32);
}

Arrays RunSolver(std::string_view op, Solver solver, const Arrays& operands) {
  const Array& a = operands[operands.size() > 1 ? 1 : 0];
  solver.m = a.shape(-2);
  solver.n = a.shape(-1);
  if (operands.size() > 1) solver.k = operands[0].shape(-1);
  Arrays stored = operands;
  for (size_t i = 0; i < std::min<size_t>(stored.size(), 2); ++i)
    stored[i] = matrix_transpose(stored[i]);
  Arrays results = MakeResults(
      op,
      {.op = ir::Op::kSolver, .dtype = a.dtype(), .attrs = solver.ToAttrs()},
      stored);
  for (size_t i = 0; i < results.size(); ++i) {
    if (IsMatrix(solver, i)) results[i] = matrix_transpose(results[i]);
  }
  return results;
}

Array SolveWith(std::string_view op, Solver solver, const Array& b,
                const Arrays& factors) {
  const int64_t n = solver.m = solver.n = b.shape(-2);
  solver.k = b.shape(-1);
  ir::Shape shape = Broadcast(op, BatchAnd(b), BatchAnd(factors[0]));
  shape.insert(shape.end(), {n, solver.k});
  const Array sides = BroadcastTo(op, b, shape);
  if (sides.size() == 0) return Zeros(sides);
  if (factors[0].size() == n * n && !solver.IsSmall(b.dtype()))
    return SideBySide(op, solver, sides, factors);
  Arrays operands = {sides,
                     BroadcastTo(op, factors[0], BatchAnd(sides, {n, n}))};
  if (factors.size() > 1)
    operands.push_back(BroadcastTo(op, factors[1], BatchAnd(sides, {n})));
  return RunSolver(op, solver, operands)[0];
}

// A gather from one element raises the fault, as it would an index error.
Verdict::Verdict(const Array& info, ir::Fault fault, Array* status) {
  if (status != nullptr) {
    *status = info;
    good = info == Number(0, info);
    return;
  }
  good = Make("linalg",
              {.op = ir::Op::kGather,
               .dtype = bool_,
               .shape = CopyShape(ShapeOf(info)),
               .attrs = {0, static_cast<int64_t>(fault)}},
              {Constant(1, bool_, {1}, DeviceOf(info)),
               Cast(info != Number(0, info), i64)});
}

Array Verdict::Apply(const Array& y, int axes) const {
  if (IsNothing(good)) return y;
  ir::Shape shape = CopyShape(ShapeOf(good));
  shape.resize(shape.size() + axes, 1);
  const Array nan = Fixed(std::nan(""), real(y));
  return where(Reshape("linalg", good, shape), y,
               ir::IsComplex(y.dtype()) ? complex(nan, nan) : nan);
}

Array WithColumns(std::string_view op, const Array& a, const Array& b,
                  absl::FunctionRef<Array(const Array&)> solve) {
  if (b.ndim() == 0 || b.shape(b.ndim() == 1 ? -1 : -2) != a.shape(-2)) {
    Fail<ShapeError>(op, "for ", TypeText(a), " the right side is a vector of ",
                     a.shape(-2), " or matrices with that many rows, but got ",
                     TypeText(b),
                     b.ndim() > 1 && b.shape(-1) == a.shape(-2)
                         ? "; give a stack of vectors a last axis of 1"
                         : "");
  }
  return b.ndim() == 1 ? squeeze(solve(AsColumn(b)), -1) : solve(b);
}

Array SolveTriangle(const Array& a, const Array& b, bool upper, bool adjoint,
                    bool unit) {
  const Array x = SolveWith("solve_triangular",
                            {.kind = Solver::kTriangularSolve,
                             .upper = upper,
                             .unit = unit,
                             .adjoint = adjoint},
                            b, {a});
  return WithGradient(
      x, {a, b},
      [=](const Array& g, const Array& y, absl::Span<const Array> in, int i) {
        const Array back = SolveTriangle(in[0], g, upper, !adjoint, unit);
        if (i == 1) return SumTo(back, ShapeOf(in[1]));
        const Array whole = SumTo(
            -(adjoint ? matmul(y, Adjoint(back)) : matmul(back, Adjoint(y))),
            ShapeOf(in[0]));
        return upper ? triu(whole, int{unit}) : tril(whole, -int{unit});
      });
}

Array DivideByAdjoint(const Array& b, const Array& a, bool upper) {
  return Adjoint(SolveTriangle(a, Adjoint(b), upper));
}

Arrays WithFactorRule(Arrays results, const Array& x, FactorRule rule,
                      const Arrays& others) {
  if (!IsRecorded({&x, 1})) return results;
  auto shares = [rule](const Arrays& g, const Arrays& y,
                       absl::Span<const Array> in, const std::vector<bool>&) {
    Arrays each(in.size());
    each[0] = rule(g, Joined({y, in.subspan(1)}), in[0]);
    return each;
  };
  return RecordCall({std::move(results), std::move(shares)},
                    Joined({{x}, others}));
}

}  // namespace tarry::frontend
