#include "ir/solver.h"

#include <utility>

namespace tarry::ir {
namespace {

constexpr size_t kAttrs = 5;
constexpr int64_t kLargestSmallSide = 8;
constexpr int64_t kMostSmallNumbers = 64;  // Real ones, in one matrix.

Operation Elements(const Solver& solver, DType dtype, Shape shape) {
  if (solver.interleaved) shape.push_back(2);
  return {.dtype = dtype, .shape = std::move(shape)};
}

std::vector<Operation> Operands(const Solver& s, DType dtype) {
  const Operation a = Elements(s, dtype, {s.n, s.m});
  const Operation b = Elements(s, dtype, {s.k, s.m});
  if (s.kind == Solver::kLuSolve) return {b, a, {.dtype = i32, .shape = {s.n}}};
  if (s.kind == Solver::kTriangularSolve) return {b, a};
  return {a};
}

std::vector<Operation> Stacked(std::vector<Operation> types,
                               const Shape& batch) {
  for (Operation& type : types)
    type.shape.insert(type.shape.begin(), batch.begin(), batch.end());
  return types;
}

}  // namespace

Solver Solver::Of(const Attrs& attrs) {
  const auto flag = [&](int bit) { return (attrs[4] >> bit & 1) != 0; };
  return {static_cast<Kind>(attrs[0]),
          attrs[1],
          attrs[2],
          attrs[3],
          flag(0),
          flag(1),
          flag(2),
          flag(3),
          flag(4)};
}

Attrs Solver::ToAttrs() const {
  return {kind, m, n, k,
          int{upper} | int{unit} << 1 | int{adjoint} << 2 | int{vectors} << 3 |
              int{interleaved} << 4};
}

Solver Solver::FromWord(int64_t word) {
  Attrs attrs;
  for (size_t i = 0; i < kAttrs; ++i) attrs.push_back(word >> 8 * i & 0xff);
  return Of(attrs);
}

int64_t Solver::ToWord() const {
  const Attrs attrs = ToAttrs();
  int64_t word = 0;
  for (size_t i = 0; i < kAttrs; ++i) word |= attrs[i] << 8 * i;
  return word;
}

std::string_view Solver::name() const {
  constexpr std::string_view kNames[] = {
      "cholesky", "lu",   "lu_solve", "solve_triangular",
      "qr",       "eigh", "svd",      "eig"};
  return kNames[kind];
}

DType Solver::ScalarType(DType dtype) const {
  if (!interleaved) return dtype;
  return dtype == f32 ? c64 : c128;
}

Shape Solver::BatchOf(ShapeSpan first_operand) const {
  return {first_operand.begin(), first_operand.end() - 2 - int{interleaved}};
}

std::vector<Operation> Solver::Results(DType dtype) const {
  const auto matrix = [&](int64_t rows, int64_t columns) {
    return Elements(*this, dtype, {columns, rows});
  };
  const Operation info = {.dtype = i32};
  const Operation reals = {.dtype = IsComplex(dtype) ? PartType(dtype) : dtype,
                           .shape = {n}};
  std::vector<Operation> results = {Operands(*this, dtype)[0]};
  const auto add = [&](std::initializer_list<Operation> more) {
    results.insert(results.end(), more);
  };
  if (kind == kCholesky) add({info});
  if (kind == kLu) add({{.dtype = i32, .shape = {least()}}, info});
  if (kind == kEigh || kind == kSvd) add({reals, info});
  if (kind == kEig) {
    add({Elements(*this, dtype,
                  IsComplex(ScalarType(dtype)) ? Shape{n} : Shape{2, n}),
         info});
  }
  if (vectors && (kind == kQr || kind == kSvd)) add({matrix(m, k)});
  if (vectors && (kind == kSvd || kind == kEig)) add({matrix(n, n)});
  return results;
}

int64_t Solver::ResultWidth(DType dtype) const {
  int64_t width = 0;
  for (const Operation& result : Results(dtype)) width += result.size();
  return width;
}

bool Solver::IsSmall(DType dtype) const {
  const int64_t parts = IsComplex(ScalarType(dtype)) ? 2 : 1;
  return kind != kEig && std::max({m, n, k}) <= kLargestSmallSide &&
         parts * m * std::max(n, k) <= kMostSmallNumbers;
}

std::vector<Operation> SolverResults(const Operation& node,
                                     const Operation& first_operand) {
  const Solver solver = Solver::Of(node);
  return Stacked(solver.Results(node.dtype),
                 solver.BatchOf(first_operand.shape));
}

bool IsValidSolver(const Graph& graph, const Node& node) {
  if (node.attrs.size() != kAttrs || ComputeType(node.dtype) != node.dtype ||
      !(IsFloat(node.dtype) || IsComplex(node.dtype)))
    return false;
  const Solver solver = Solver::Of(node);
  const Node& first = graph[node.operands[0]];
  return solver.least() > 0 && first.rank() >= 2 + int{solver.interleaved} &&
         std::ranges::equal(
             Stacked(Operands(solver, node.dtype), solver.BatchOf(first.shape)),
             node.operands, [&](const Operation& type, NodeId id) {
               return graph[id].dtype == type.dtype &&
                      graph[id].shape == type.shape;
             });
}

}  // namespace tarry::ir
