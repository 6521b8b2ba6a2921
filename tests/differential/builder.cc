#include "tests/differential/builder.h"

#include "ir/library.h"

namespace tarry::differential {
namespace {

ir::ViewMap IdentityMap(const Term& x) {
  ir::ViewMap map{.starts = Shape(x.rank())};
  for (int axis = 0; axis < x.rank(); ++axis) map.axes.push_back({axis, 1});
  return map;
}

Term Derive(Op op, const std::vector<Term>& operands, const Shape& shape,
            const ir::Attrs& attrs = {}) {
  return operands[0].builder->Add(
      {.op = op, .dtype = operands[0].dtype, .shape = shape, .attrs = attrs},
      operands);
}

Shape CommonShape(const std::vector<Term>& terms) {
  Shape shape;
  for (const Term& term : terms) {
    shape = BroadcastShapes(shape, term.shape).value();
  }
  return shape;
}

}  // namespace

Term Builder::Add(ir::Operation operation, const std::vector<Term>& operands) {
  std::vector<ir::NodeId> ids;
  for (const Term& operand : operands) ids.push_back(operand.id);
  operation.math = math;
  terms_.push_back({this, case_.graph.Add(operation, ids), operation.dtype,
                    operation.shape});
  Term term = terms_.back();
  if (ir::HasResults(operation.op)) terms_.pop_back();
  return term;
}

Term Builder::Input(DType dtype, const Shape& shape, Filling filling,
                    ir::InputInfo info) {
  Term input = Add({.op = Op::kInput, .dtype = dtype, .shape = shape});
  info.node = input.id;
  case_.graph.inputs.back() = info;
  case_.fillings.push_back(filling);
  return input;
}

Term Builder::Scalar(ir::Literal value, DType dtype) {
  case_.scalars.push_back(value);
  return Add({.op = Op::kScalar, .dtype = dtype});
}

Term Builder::Constant(ir::Literal value, DType dtype, const Shape& shape) {
  return Add({.op = Op::kConstant,
              .dtype = dtype,
              .shape = shape,
              .attrs = {value.as_int()}});
}

Term Builder::Iota(const Shape& shape) {
  return Add({.op = Op::kIota, .dtype = i64, .shape = shape});
}

Case Builder::Finish(const std::vector<Term>& outputs) const {
  std::vector<ir::NodeId> ids;
  for (const Term& output : outputs) ids.push_back(output.id);
  return Prune(case_, ids);
}

Case WithKnownScalars(Case test) {
  for (size_t i = 0; i < test.scalars.size(); ++i) {
    test.graph.known_scalars.push_back(ir::KnownScalarOf(
        test.scalars[i], test.graph[test.graph.scalars[i]].dtype));
  }
  return test;
}

std::optional<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return BroadcastShapes(b, a);
  Shape shape = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& size = shape[a.size() - b.size() + axis];
    if (size == 1) size = b[axis];
    if (b[axis] != 1 && b[axis] != size) return std::nullopt;
  }
  return shape;
}

Term Apply(Op op, const std::vector<Term>& operands) {
  const bool compares = ir::Info(op).gives == ir::Gives::kBool;
  return operands[0].builder->Add(
      {.op = op,
       .dtype = compares ? bool_ : operands.back().dtype,
       .shape = CommonShape(operands)},
      operands);
}

Term Cast(const Term& x, DType dtype) {
  if (x.dtype == dtype) return x;
  if (ir::IsComplex(x.dtype)) return Cast(Part(x, 0), dtype);
  if (ir::IsComplex(dtype)) {
    const DType part = ir::PartType(dtype);
    return Complex(Cast(x, part), x.builder->Constant({}, part, x.shape));
  }
  return x.builder->Add({.op = Op::kCast, .dtype = dtype, .shape = x.shape},
                        {x});
}

Term Bitcast(const Term& x, DType dtype) {
  return x.builder->Add({.op = Op::kBitcast, .dtype = dtype, .shape = x.shape},
                        {x});
}

Term Complex(const Term& real, const Term& imaginary) {
  return real.builder->Add({.op = Op::kComplex,
                            .dtype = real.dtype == f32 ? c64 : c128,
                            .shape = real.shape},
                           {real, imaginary});
}

Term Part(const Term& x, int part) {
  return x.builder->Add({.op = Op::kPart,
                         .dtype = ir::PartType(x.dtype),
                         .shape = x.shape,
                         .attrs = {part}},
                        {x});
}

Term operator+(const Term& a, const Term& b) { return Apply(Op::kAdd, {a, b}); }
Term operator-(const Term& a, const Term& b) {
  return Apply(Op::kSubtract, {a, b});
}
Term operator*(const Term& a, const Term& b) {
  return Apply(Op::kMultiply, {a, b});
}
Term operator/(const Term& a, const Term& b) {
  return Apply(Op::kDivide, {a, b});
}

Term Reshape(const Term& x, const Shape& shape) {
  return Derive(Op::kReshape, {x}, shape);
}

Term Expand(const Term& x, int axis) {
  Shape shape = x.shape;
  shape.insert(shape.begin() + axis, 1);
  return Reshape(x, shape);
}

Term Permute(const Term& x, const Shape& order) {
  ir::ViewMap map = IdentityMap(x);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    map.axes[axis].source = order[axis];
    shape.push_back(x.shape[order[axis]]);
  }
  return Derive(Op::kView, {x}, shape, map.ToAttrs());
}

Term Broadcast(const Term& x, const Shape& shape) {
  ir::ViewMap map = IdentityMap(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) map.axes[axis].step = 0;
  }
  map.axes.insert(map.axes.begin(), shape.size() - x.shape.size(),
                  ir::ViewMap::Axis{});
  return Derive(Op::kView, {x}, shape, map.ToAttrs());
}

Term Slice(const Term& x, int axis, int64_t start, int64_t count,
           int64_t step) {
  ir::ViewMap map = IdentityMap(x);
  map.axes[axis].step = step;
  map.starts[axis] = start;
  Shape shape = x.shape;
  shape[axis] = count;
  return Derive(Op::kView, {x}, shape, map.ToAttrs());
}

Term Windows(const Term& x, int axis, int64_t length, int64_t step) {
  ir::ViewMap map = IdentityMap(x);
  map.axes[axis].step = step;
  map.axes.push_back({axis, 1});
  Shape shape = x.shape;
  shape[axis] = (shape[axis] - length) / step + 1;
  shape.push_back(length);
  return Derive(Op::kView, {x}, shape, map.ToAttrs());
}

Term Pad(const Term& x, const Shape& before, const Shape& after,
         const Term& fill) {
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape[axis] += before[axis] + after[axis];
  }
  return Derive(Op::kPad, {x, fill}, shape, before);
}

Term Concat(const std::vector<Term>& parts, int axis) {
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  for (const Term& part : parts) shape[axis] += part.shape[axis];
  return Derive(Op::kConcat, parts, shape, {axis});
}

Term Gather(const Term& x, const std::vector<Term>& indices) {
  Shape shape = CommonShape(indices);
  shape.insert(shape.end(), x.shape.begin() + indices.size(), x.shape.end());
  std::vector<Term> operands = {x};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return Derive(Op::kGather, operands, shape);
}

Term Update(const Term& x, const Term& view, const Term& values) {
  const ir::Graph& graph = x.builder->graph();
  ir::ViewMap map = IdentityMap(view);
  for (ir::NodeId id = view.id; id != x.id; id = graph[id].operands[0]) {
    const ir::ViewMap inner = ir::ViewMap::Of(graph[id]);
    Shape starts = inner.starts;
    for (int axis = 0; axis < x.rank(); ++axis) {
      starts[inner.axes[axis].source] +=
          inner.axes[axis].step * map.starts[axis];
    }
    for (auto& [source, step] : map.axes) {
      step *= inner.axes[source].step;
      source = inner.axes[source].source;
    }
    map.starts = starts;
  }
  return Derive(Op::kUpdate, {x, values}, x.shape, map.ToAttrs());
}

Term Scatter(int64_t how, const Term& x, const Term& values,
             const std::vector<Term>& indices) {
  std::vector<Term> operands = {x, values};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return Derive(Op::kScatter, operands, x.shape, {how});
}

Term Sort(SortResult which, const Term& x, int axis, bool descending) {
  const Term both =
      x.builder->Add({.op = Op::kSort,
                      .dtype = x.dtype,
                      .attrs = {axis, descending ? 1 : 0, x.shape[axis]}},
                     {x});
  return x.builder->Add({.op = Op::kResult,
                         .dtype = which == kSortedValues ? x.dtype : i64,
                         .shape = x.shape,
                         .attrs = {which}},
                        {both});
}

Term Reduce(Combiner combiner, const Term& x, int64_t axes) {
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((axes >> axis & 1) != 0) shape[axis] = 1;
  }
  return x.builder->Add({.op = Op::kReduce,
                         .dtype = ir::GivesIndex(combiner) ? i64 : x.dtype,
                         .shape = shape,
                         .attrs = {static_cast<int64_t>(combiner), axes}},
                        {x});
}

Term Scan(Combiner combiner, const Term& x, int axis) {
  return Derive(Op::kScan, {x}, x.shape,
                {static_cast<int64_t>(combiner), axis});
}

Term Matmul(const Term& a, const Term& b) {
  Shape shape = a.shape;
  shape.back() = b.shape.back();
  return Derive(Op::kMatmul, {a, b}, shape);
}

}  // namespace tarry::differential
