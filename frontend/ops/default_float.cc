#include "frontend/ops/default_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include "frontend/grad/record.h"
#include "frontend/host_data.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/complex.h"
#include "frontend/ops/weak.h"
#include "runtime/lazy/retention.h"
#include "tarry/elementwise.h"

namespace tarry::frontend {

namespace {

using ir::Op;
using runtime::Node;

// Bounds the memory that a note holds, and the time to build from it.
constexpr int kMostOperations = 1024;

// What is known of some values.
struct Exactness {
  bool exact = false;  // They are what f64 would have given.
  // If so, each is a multiple of `unit`, a power of two, and at most `bound`
  // in size. A unit of 0 says nothing.
  double unit = 0;
  double bound = 0;

  static Exactness Of(double number) {
    if (number == 0) return {true, std::numeric_limits<float>::max(), 0};
    if (!std::isfinite(number)) return {true};
    int exponent = 0;
    const auto digits = static_cast<uint64_t>(
        std::ldexp(std::abs(std::frexp(number, &exponent)), 53));
    return {ir::Literal::FromDouble(number, f32).as_double() == number,
            std::ldexp(1.0, exponent - 53 + std::countr_zero(digits)),
            std::abs(number)};
  }

  // Of arithmetic that gives such values.
  static Exactness Within(double unit, double bound) {
    return {unit > 0x1p-100 && bound < 0x1p100 && bound <= unit * 0x1p24, unit,
            bound};
  }

  Exactness Or(const Exactness& other) const {
    return {exact && other.exact, std::min(unit, other.unit),
            std::max(bound, other.bound)};
  }
};

// A node's note. Any dtype has one if it can be built again.
struct Note {
  Exactness exactness = {};
  int operations = 0;  // That building it takes; 0 if it cannot be built.
  ir::Operation operation = {};
  absl::InlinedVector<std::shared_ptr<const Note>, 2> operands = {};
  // Of a leaf, one of these.
  double number = 0;
  std::vector<char> list = {};
  runtime::NodeRef wide = {};
  bool has_wide = false;  // Itself, or among its operands.
  bool counts = false;    // The same, for a loop's counter.
};

const Note* NoteOf(const Node& node) {
  return static_cast<const Note*>(node.note().get());
}

bool IsLeaf(const Node& node) {
  const Op op = node.operation().op;
  return op == Op::kIota || op == Op::kConstant ||
         (op == Op::kScalar && !node.needs_placeholder());
}

bool IsNarrowFloat(DType dtype) {
  return IsSingle(dtype) || ir::IsNarrow(dtype);
}

// The others are not functions of values alone, or are not meant to be
// repeated.
bool MayRebuild(Op op) {
  return op != Op::kLoop && op != Op::kBitcast && op != Op::kCustom &&
         op != Op::kCollective && op != Op::kSource && op != Op::kPhiloxLow &&
         op != Op::kPhiloxHigh;
}

Exactness ExactnessOf(const ir::Operation& node,
                      absl::Span<Node* const> operands) {
  const ir::Operation& first = operands[0]->operation();
  if (node.op == Op::kCast && !IsSingle(first.dtype)) {
    return itemsize(first.dtype) > 2
               ? Exactness()
               : Exactness{true, 1,
                           first.dtype == bool_
                               ? 1
                               : std::ldexp(1.0, 8 * itemsize(first.dtype))};
  }
  Exactness any = Exactness::Of(0);
  for (const Node* x : operands) {
    if (IsDefaulted(*x)) any = any.Or(NoteOf(*x)->exactness);
  }
  if (!any.exact) return {};
  const auto of = [&](int i) { return NoteOf(*operands[i])->exactness; };
  switch (node.op) {
    case Op::kAdd:
    case Op::kSubtract:
      return Exactness::Within(any.unit, of(0).bound + of(1).bound);
    case Op::kMultiply:
      return Exactness::Within(of(0).unit * of(1).unit,
                               of(0).bound * of(1).bound);
    case Op::kReduce:
    case Op::kScan:
    case Op::kScatter:
      if (node.attrs[0] == ir::kReplace ||
          node.combiner() > ir::Combiner::kProd)
        return any;
      if (node.combiner() == ir::Combiner::kProd) return {};
      return Exactness::Within(
          any.unit,
          any.bound * static_cast<double>(
                          node.op == Op::kReduce
                              ? first.size() / std::max<int64_t>(node.size(), 1)
                          : node.op == Op::kScan
                              ? node.shape[node.attrs[1]]
                              : 1 + operands[1]->operation().size()));
    case Op::kReshape:
    case Op::kView:
    case Op::kPad:
    case Op::kConcat:
    case Op::kGather:
    case Op::kUpdate:
    case Op::kSort:
    case Op::kResult:
    case Op::kComplex:
    case Op::kPart:
    case Op::kCast:
    case Op::kWhere:
    case Op::kMaximum:
    case Op::kMinimum:
    case Op::kNegative:
    case Op::kAbs:
      return any;
    default:
      return {};
  }
}

std::shared_ptr<const Note> Rounded() {
  static const Note* const rounded = new Note;
  return {std::shared_ptr<void>(), rounded};
}

// Only what is defaulted is widened. A mask or an index stays as the program
// saw it, so all beneath one is built as it was.
Array Rebuild(std::string_view op, const Note& note, bool widen,
              runtime::Device& device) {
  ir::Operation operation = note.operation;
  const DType original = operation.dtype;
  widen &= IsSingle(original);
  if (widen) operation.dtype = Doubled(original);
  if (note.wide.get() != nullptr)
    return Cast(op, Wrap(note.wide), operation.dtype);
  if (operation.op == Op::kInput) {
    const Array list = Wrap(runtime::MakeFromHost(
        note.list.data(), Doubled(original), operation.shape, device));
    return Cast(op, list, operation.dtype);
  }
  if (note.operands.empty()) {
    if (widen)
      operation.attrs = {ir::Literal::FromDouble(note.number, f64).as_int()};
    return Wrap(runtime::MakeNode(std::move(operation), {}, device));
  }
  absl::InlinedVector<Array, 3> operands;
  for (const auto& operand : note.operands)
    operands.push_back(Rebuild(op, *operand, widen, device));
  const Scope scope{operation.math};
  return Make(op, std::move(operation), operands);
}

}  // namespace

int64_t& Meetings() {
  constinit thread_local int64_t meetings = 0;
  return meetings;
}

Array Stated(Array x) {
  if (!IsDefaulted(x)) return x;
  if (NodeOf(x).references() > 1) {
    x = Make("astype",
             {.op = Op::kReshape,
              .dtype = x.dtype(),
              .shape = CopyShape(ShapeOf(x))},
             {&x, 1});
  }
  NodeOf(x).set_note(nullptr);
  return x;
}

Array Converted(std::string_view op, const Array& x) {
  const DType dtype = Doubled(x.dtype());
  const auto cast = [&](const Array& part) {
    return Make(
        op, {.op = Op::kCast, .dtype = f64, .shape = CopyShape(ShapeOf(part))},
        {&part, 1});
  };
  return dtype == f64 ? cast(x) : MakeComplex(cast(real(x)), cast(imag(x)));
}

Array Like(const Array& model, Array x) {
  return IsNarrowFloat(model.dtype()) && !IsDefaulted(model)
             ? Stated(std::move(x))
             : std::move(x);
}

Array Widen(std::string_view op, const Array& x, bool strict) {
  ++Meetings();
  if (!IsDefaulted(x)) return Converted(op, x);
  const Note& note = *NoteOf(NodeOf(x));
  // Its gradient must not pass through f32 either.
  const bool recorded = IsRecorded({&x, 1});
  if (recorded) {
    if (std::optional<Array> wide = RecordWidened(op, x, strict))
      return *std::move(wide);
  } else if (note.exactness.exact) {
    return Converted(op, x);
  } else if (note.operations > 0) {
    return Rebuild(op, note, true, DeviceOf(x));
  }
  if (!strict) return Converted(op, x);
  Fail<DTypeError>(op, "an array ", TypeText(x),
                   " meets f64, but was rounded to ", name(x.dtype()),
                   " only because that is the default. Give dtype=f64 where it "
                   "is made, convert its integers with astype, or "
                   "use Scope(f64); to accept the rounding, astype it to ",
                   name(x.dtype()), " first");
}

Array RoundStatistic(const Array& x, const Array& statistic, DType dtype) {
  Array rounded = Cast(statistic, dtype);
  if (!ir::IsInteger(x.dtype()) || statistic.dtype() != f64 ||
      !IsDefaulted(rounded))
    return rounded;
  // Or else it would keep `x` alive.
  if (!NodeOf(statistic).needs_placeholder())
    runtime::StoreWhenComputed(NodeOf(statistic));
  NoteStandsFor(NodeOf(rounded), statistic);
  return rounded;
}

bool HasWideValue(const Array& x) {
  return IsDefaulted(x) && NoteOf(NodeOf(x))->has_wide;
}

Array MakeRoomFor(std::string_view op, const Array& target,
                  const Operand& value) {
  const Array* x = value.array();
  if (x == nullptr || IsWeak(*x) || !IsDouble(x->dtype()) ||
      !IsSingle(target.dtype()))
    return target;
  ++Meetings();
  return IsDefaulted(target) ? Widen(op, target, true) : target;
}

void NoteOperation(Node& node, absl::Span<Node* const> operands) {
  const ir::Operation& operation = node.operation();
  if (ir::IsNarrow(operation.dtype) || !MayRebuild(operation.op)) return;
  const bool single = IsSingle(operation.dtype);
  int operations = 1;
  // Wider values would not go with the pivots, which stay as they were.
  bool whole = operation.op != Op::kSolver;
  for (const Node* x : operands) {
    const Note* note = NoteOf(*x);
    if (note == nullptr && IsNarrowFloat(x->operation().dtype)) return;
    // A gradient's tape builds its own nodes again.
    whole &= (note != nullptr ? note->operations > 0 : IsLeaf(*x)) &&
             (!x->has(Node::kTaped) || (note != nullptr && note->counts));
    if (!whole && !single) return;
    operations += note != nullptr ? note->operations : 1;
  }
  whole &= operations <= kMostOperations;
  const Exactness exactness =
      single ? ExactnessOf(operation, operands) : Exactness();
  if (!whole && !exactness.exact)
    return node.set_note(single ? Rounded() : nullptr);
  const auto note = std::make_shared<Note>();
  note->exactness = exactness;
  if (whole) {
    note->operations = operations;
    note->operation = operation;
    for (const Node* x : operands) {
      note->counts |= x->note() != nullptr && NoteOf(*x)->counts;
      note->has_wide |= x->note() != nullptr && NoteOf(*x)->has_wide;
      note->operands.push_back(
          x->note() != nullptr
              ? std::static_pointer_cast<const Note>(x->note())
              : std::make_shared<const Note>(
                    Note{.operations = 1, .operation = x->operation()}));
    }
  }
  node.set_note(note);
}

void NoteNumber(Node& node, double number) {
  if (node.operation().dtype != f32) return;
  node.set_note(
      std::make_shared<const Note>(Note{.exactness = Exactness::Of(number),
                                        .operations = 1,
                                        .operation = node.operation(),
                                        .number = number}));
}

void NoteList(Node& node, std::vector<char> values) {
  Exactness exactness = Exactness::Of(0);
  for (size_t at = 0; IsSingle(node.operation().dtype) && exactness.exact &&
                      at < values.size();
       at += sizeof(double)) {
    exactness = exactness.Or(
        Exactness::Of(ir::Literal::Read(&values[at], f64).as_double()));
  }
  node.set_note(std::make_shared<const Note>(Note{.exactness = exactness,
                                                  .operations = 1,
                                                  .operation = node.operation(),
                                                  .list = std::move(values)}));
}

void NoteStandsFor(Node& node, const Array& wide) {
  node.set_note(std::make_shared<const Note>(
      Note{.operations = 1,
           .operation = node.operation(),
           .wide = runtime::NodeRef::Share(&NodeOf(wide)),
           .has_wide = true}));
}

Array AsCounter(const Array& x) {
  Array counter =
      Make("loop", {.op = Op::kReshape, .dtype = x.dtype()}, {&x, 1});
  NodeOf(counter).set_note(std::make_shared<const Note>(
      Note{.operations = 1,
           .operation = NodeOf(counter).operation(),
           .wide = runtime::NodeRef::Share(&NodeOf(x)),
           .counts = true}));
  return counter;
}

Fidelity FidelityOf(const Node& node) {
  if (!IsDefaulted(node)) return Fidelity::kStated;
  const Note& note = *NoteOf(node);
  return note.operations > 0    ? Fidelity::kRebuildable
         : note.exactness.exact ? Fidelity::kExact
                                : Fidelity::kRounded;
}

void NoteFidelity(Node& node, Fidelity fidelity) {
  static const Note* const exact = new Note{.exactness = {true}};
  if (fidelity == Fidelity::kStated || !IsSingle(node.operation().dtype))
    return;
  node.set_note(
      fidelity == Fidelity::kExact
          ? std::shared_ptr<const Note>(std::shared_ptr<void>(), exact)
          : Rounded());
}

}  // namespace tarry::frontend
