#include "frontend/ops/build.h"

#include <utility>

#include "frontend/grad/record.h"
#include "frontend/ops/check.h"
#include "frontend/ops/complex.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/weak.h"
#include "frontend/transforms/procedure.h"
#include "ir/results.h"
#include "runtime/device/stream.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/live_node.h"
#include "tarry/elementwise.h"
#include "tarry/operators.h"

namespace tarry::frontend {
namespace {

bool TreatsPartsAlike(ir::Op op) {
  return op == ir::Op::kAdd || op == ir::Op::kSubtract ||
         op == ir::Op::kNegative || op == ir::Op::kWhere;
}

bool IsIdentity(const ir::ViewMap& map, ir::ShapeSpan shape) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (shape[axis] > 1 && (source != axis || step != 1)) return false;
  }
  return true;
}

// The usual case of Elementwise, in a fraction of the time: arrays that need no
// conversion and no broadcast, and host numbers. Null for any other.
runtime::NodeRef TryPlainElementwise(std::string_view op, ir::Op primitive,
                                     DType dtype, DType result,
                                     absl::Span<const Operand> operands) {
  constexpr size_t kMostOperands = 3;
  if (primitive == ir::Op::kWhere || ir::IsComplex(dtype)) {
    return {};
  }
  runtime::Node* nodes[kMostOperands] = {};
  const runtime::Node* first = nullptr;
  bool noted = true;  // As far as the arrays go, the result may need a note.
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].array() == nullptr) continue;
    const runtime::Node* node = nodes[i] = &NodeOf(*operands[i].array());
    if (node->operation().dtype != dtype || node->weak() ||
        node->has(runtime::Node::kTaped))
      return {};
    noted &= node->note() != nullptr || dtype != f32;
    if (first == nullptr) {
      first = node;
    } else if (&node->device() != &first->device() ||
               node->operation().shape != first->operation().shape) {
      return {};
    }
  }
  if (first == nullptr) return {};
  runtime::NodeRef numbers[kMostOperands];
  for (size_t i = 0; i < operands.size(); ++i) {
    if (nodes[i] != nullptr) continue;
    numbers[i] = runtime::MakeScalar(ToLiteral(op, operands[i].scalar(), dtype),
                                     dtype, first->device());
    nodes[i] = numbers[i].get();
    if (noted) NoteNumber(*nodes[i], operands[i].scalar().as_double());
  }
  runtime::NodeRef node =
      runtime::MakeNode({.op = primitive,
                         .dtype = result,
                         .math = math_mode(),
                         .shape = first->operation().shape},
                        {nodes, operands.size()}, first->device());
  if (noted) NoteOperation(*node, {nodes, operands.size()});
  return node;
}

}  // namespace

namespace {

Array MakeNode(std::string_view op, ir::Operation operation,
               absl::Span<const Array> operands) {
  CheckShape(op, operation.shape);
  runtime::Device& device = DeviceOf(operands[0]);
  absl::InlinedVector<runtime::Node*, 4> nodes;
  for (const Array& x : operands) {
    CheckDevice(op, device, x);
    nodes.push_back(&NodeOf(x));
  }
  operation.math = math_mode();
  Array result = Wrap(runtime::MakeNode(std::move(operation), nodes, device));
  NoteOperation(NodeOf(result), nodes);
  return result;
}

}  // namespace

Array Make(std::string_view op, ir::Operation operation,
           absl::Span<const Array> operands) {
  Array result = MakeNode(op, std::move(operation), operands);
  const ir::Operation& made = NodeOf(result).operation();
  Record(made, operands, result);
  if (IsTraced(operands))
    NoteInstruction({.operation = made}, operands, {&result, 1});
  return result;
}

std::vector<Array> MakeResults(std::string_view op, ir::Operation operation,
                               absl::Span<const Array> operands) {
  std::vector<const ir::Operation*> types;
  for (const Array& x : operands) types.push_back(&NodeOf(x).operation());
  std::vector<ir::Operation> parts = ir::ResultsOf(operation, types);
  const Array whole = MakeNode(op, std::move(operation), operands);
  std::vector<Array> results;
  results.reserve(parts.size());
  for (ir::Operation& part : parts)
    results.push_back(MakeNode(op, std::move(part), {&whole, 1}));
  const ir::Operation& made = NodeOf(whole).operation();
  if (made.op != ir::Op::kLoop && made.op != ir::Op::kCollective)
    NoteInstruction({.operation = made}, operands, results);
  return results;
}

std::vector<Array> Replay(std::string_view op, const ir::Graph& graph,
                          absl::Span<const Array> inputs) {
  std::vector<Array> made;
  const auto arrays = [&](absl::Span<const ir::NodeId> ids) {
    std::vector<Array> found;
    for (const ir::NodeId id : ids) found.push_back(made[id]);
    return found;
  };
  for (const ir::Node& node : graph.nodes) {
    const Scope scope{node.math};
    made.push_back(node.op == ir::Op::kInput ? inputs[node.attrs[0]]
                   : node.operands.empty()
                       ? Wrap(runtime::MakeNode(node, {}, DeviceOf(inputs[0])))
                       : Make(op, node, arrays(node.operands)));
  }
  return arrays(graph.outputs);
}

Array Cast(std::string_view op, const Array& x, DType dtype) {
  const DType from = x.dtype();
  if (from == dtype && !IsWeak(x)) return x;
  CheckConversion(op, from, dtype);
  if (IsSingle(from) && IsDouble(dtype))
    return Cast(op, Widen(op, x, true), dtype);
  if (ir::IsComplex(dtype)) {
    const DType part = ir::PartType(dtype);
    return MakeComplex(Cast(op, real(x), part),
                       ir::IsComplex(from)
                           ? Cast(op, imag(x), part)
                           : Constant(0, part, ShapeOf(x), DeviceOf(x)));
  }
  if (ir::IsComplex(from)) return x != 0;
  if (IsWeak(x)) return FromWeak(op, x, dtype);
  return Make(
      op, {.op = ir::Op::kCast, .dtype = dtype, .shape = CopyShape(ShapeOf(x))},
      {&x, 1});
}

Array Constant(int64_t value, DType dtype, ir::ShapeSpan shape,
               runtime::Device& device) {
  if (ir::IsComplex(dtype)) {
    return MakeComplex(Constant(value, ir::PartType(dtype), shape, device),
                       Constant(0, ir::PartType(dtype), shape, device));
  }
  Array constant = Wrap(runtime::MakeNode(
      {.op = ir::Op::kConstant,
       .dtype = dtype,
       .shape = CopyShape(shape),
       .attrs = {ir::Literal::FromInt(value, dtype).as_int()}},
      {}, device));
  NoteNumber(NodeOf(constant), static_cast<double>(value));
  return constant;
}

Array Fixed(double value, const Array& like) {
  Array constant = Wrap(runtime::MakeNode(
      {.op = ir::Op::kConstant,
       .dtype = like.dtype(),
       .attrs = {ir::Literal::FromDouble(value, like.dtype()).as_int()}},
      {}, DeviceOf(like)));
  NoteNumber(NodeOf(constant), value);
  return constant;
}

Array Iota(ir::ShapeSpan shape, runtime::Device& device) {
  return Wrap(runtime::MakeNode(
      {.op = ir::Op::kIota, .dtype = i64, .shape = CopyShape(shape)}, {},
      device));
}

Array ToArray(std::string_view op, const Operand& x, DType dtype,
              runtime::Device& device) {
  if (x.array() != nullptr) return Cast(op, *x.array(), dtype);
  if (ir::IsComplex(dtype)) {
    const DType part = ir::PartType(dtype);
    return MakeComplex(ToArray(op, x.scalar().as_double(), part, device),
                       ToArray(op, x.scalar().imaginary(), part, device));
  }
  Array number = Wrap(
      runtime::MakeScalar(ToLiteral(op, x.scalar(), dtype), dtype, device));
  NoteNumber(NodeOf(number), x.scalar().as_double());
  return number;
}

runtime::Device& DeviceOf(absl::Span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.array() != nullptr) return DeviceOf(*operand.array());
  }
  return CurrentDevice();
}

Array Elementwise(std::string_view op, ir::Op primitive, DType dtype,
                  absl::Span<const Operand> operands) {
  const ir::OpInfo& info = ir::Info(primitive);
  if (ir::IsComplex(dtype)) {
    if (!TreatsPartsAlike(primitive))
      return ComplexElementwise(op, primitive, dtype, operands);
  } else if (!ir::Accepts(info.takes, dtype)) {
    Fail<DTypeError>(op, "takes ",
                     info.takes == ir::Takes::kBits       ? "integers or bools"
                     : info.takes == ir::Takes::kIntegers ? "integers"
                                                          : "numbers",
                     ", but got ", name(dtype));
  }
  const DType gives = info.gives == ir::Gives::kBool ? bool_ : dtype;
  runtime::NodeRef plain =
      TryPlainElementwise(op, primitive, dtype, gives, operands);
  if (plain.get() != nullptr) return Wrap(std::move(plain));
  if (GivesWeak(operands)) return ApplyToWeak(op, primitive, dtype, operands);
  runtime::Device& device = DeviceOf(operands);
  ir::Operation operation = {.op = primitive, .dtype = gives};
  absl::InlinedVector<Array, 3> arrays;
  for (const Operand& operand : operands) {
    const bool condition = primitive == ir::Op::kWhere && arrays.empty();
    arrays.push_back(ToArray(op, operand, condition ? bool_ : dtype, device));
    operation.shape = Broadcast(op, operation.shape, ShapeOf(arrays.back()));
  }
  return Make(op, std::move(operation), arrays);
}

Array Reshape(std::string_view op, const Array& x, ir::ShapeSpan shape) {
  if (shape == ShapeOf(x)) return x;
  return Make(
      op,
      {.op = ir::Op::kReshape, .dtype = x.dtype(), .shape = CopyShape(shape)},
      {&x, 1});
}

Array View(std::string_view op, const Array& x, ir::ShapeSpan shape,
           const ir::ViewMap& map) {
  if (shape == ShapeOf(x) && IsIdentity(map, shape)) return x;
  return Make(op,
              {.op = ir::Op::kView,
               .dtype = x.dtype(),
               .shape = CopyShape(shape),
               .attrs = map.ToAttrs()},
              {&x, 1});
}

Array BroadcastTo(std::string_view op, const Array& x, ir::ShapeSpan shape) {
  const ir::ShapeSpan from = ShapeOf(x);
  if (!BroadcastsTo(from, shape)) {
    Fail<ShapeError>(op, "shape ", ShapeText(from), " does not broadcast to ",
                     ShapeText(shape));
  }
  ir::ViewMap map = {.starts = ir::Shape(from.size())};
  map.axes.resize(shape.size() - from.size());
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    map.axes.push_back({axis, from[axis] == 1 ? 0 : 1});
  }
  return View(op, x, shape, map);
}

Array Permute(const Array& x, ir::ShapeSpan axes) {
  ir::ViewMap map = {.starts = ir::Shape(axes.size())};
  ir::Shape shape;
  for (int64_t axis : axes) {
    map.axes.push_back({axis, 1});
    shape.push_back(ShapeOf(x)[axis]);
  }
  return View("permute_dims", x, shape, map);
}

Array SliceAxis(const Array& x, int axis, const Index& index) {
  std::vector<Index> indices(axis, slice());
  indices.push_back(index);
  return x(indices);
}

Array CopyNow(const Array& x) {
  // An evaluated result never shares such memory.
  Array own = Make("copy",
                   {.op = ir::Op::kReshape,
                    .dtype = x.dtype(),
                    .shape = CopyShape(ShapeOf(x))},
                   {&x, 1});
  runtime::Evaluate({&NodeOf(own)});
  runtime::Stream& stream = runtime::CurrentStream(DeviceOf(x));
  if (stream.CaptureId() == 0) runtime::Synchronize(stream);
  return own;
}

Array ToPositions(std::string_view op, const Array& indices) {
  if (!ir::IsInteger(indices.dtype())) {
    Fail<DTypeError>(op, "an array of indices holds integers, but got ",
                     name(indices.dtype()));
  }
  // A huge u64 must stay out of range, not wrap to count from the end.
  return Cast(indices.dtype() == u64 ? minimum(indices, INT64_MAX) : indices,
              i64);
}

}  // namespace tarry::frontend
