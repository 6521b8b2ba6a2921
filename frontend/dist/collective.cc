#include "frontend/dist/collective.h"

#include <utility>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/complex.h"
#include "frontend/ops/default_float.h"
#include "frontend/transforms/procedure.h"
#include "runtime/devices.h"
#include "runtime/dist/group.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"

namespace tarry::frontend {
namespace {

using ir::Collective;
using runtime::dist::Group;

constexpr std::string_view kOp = "a collective";

bool Reduces(Collective::Kind kind) {
  return kind == Collective::kAllReduce || kind == Collective::kReduceScatter;
}

// Taken over all ranks, a collective is a linear map. This is its transpose.
Array Transposed(const Collective& collective, const Array& g) {
  const auto run = [&](Collective::Kind kind, int64_t parameter = 0) {
    return Communicate({kind, parameter, true}, collective.group, g);
  };
  const auto [kind, parameter, of_gradient] = collective.items[0];
  switch (kind) {
    case Collective::kAllGather:
      return run(Collective::kReduceScatter);
    case Collective::kReduceScatter:
      return run(Collective::kAllGather);
    case Collective::kBroadcast:
      return where(
          Constant(Group::Numbered(collective.group).rank() == parameter, bool_,
                   {}, DeviceOf(g)),
          run(Collective::kAllReduce), 0);
    case Collective::kShift:
      return run(kind, collective.ranks - parameter);
    default:
      return run(kind);
  }
}

// MPI reduces no halves, and NCCL no 16-bit integers. Halves that NCCL adds are
// rounded at each rank.
DType ReducedAs(DType dtype, const Group& group) {
  if (dtype == bool_) return u8;
  if (dtype == i16 || dtype == u16) return i32;
  const bool as_it_is = itemsize(dtype) == 2 && math_mode() != Math::strict &&
                        group.device() != &runtime::CpuDevice();
  return ir::IsNarrow(dtype) && !as_it_is ? f32 : dtype;
}

ir::Shape ShapeAfter(Collective::Kind kind, int64_t ranks, const Array& x) {
  ir::Shape shape = CopyShape(ShapeOf(x));
  if (kind == Collective::kAllGather) shape.insert(shape.begin(), ranks);
  if (kind == Collective::kReduceScatter) shape.erase(shape.begin());
  return shape;
}

}  // namespace

Array MakeCollective(const Collective& collective, const Array& x) {
  const ir::Operation operation = {.op = ir::Op::kCollective,
                                   .dtype = bool_,
                                   .math = math_mode(),
                                   .attrs = collective.ToAttrs()};
  const bool is_planned = Group::Numbered(collective.group).device() == nullptr;
  Arrays results = MakeInOrder(kOp, operation, {x}, kOfCollective, is_planned);
  if (IsDefaulted(x)) NoteFidelity(NodeOf(results[0]), Fidelity::kRounded);
  // As for a loop, a trace needs no rule, since running the instruction again
  // gives one.
  if (IsRecorded({x}) && HasGradient(x.dtype())) {
    auto rule = [collective](const Arrays& cotangents, const Arrays&,
                             absl::Span<const Array>,
                             const std::vector<bool>&) {
      return Arrays{Transposed(collective, cotangents[0])};
    };
    results =
        RecordUntracedCall({std::move(results), std::move(rule), true}, {x});
  }
  NoteInstruction({Procedure::Instruction::kCollective, operation}, {x},
                  results);
  return results[0];
}

Array Communicate(Collective::Item item, int64_t number, const Array& x) {
  const Group& group = Group::Numbered(number);
  const int64_t ranks = group.size();
  if (ranks == 1) return Reshape(kOp, x, ShapeAfter(item.kind, 1, x));
  if (group.device() != nullptr && group.device() != &DeviceOf(x)) {
    Fail<DeviceError>(kOp, "the array is on ", DeviceOf(x).name(),
                      ", but the group is on ", group.device()->name());
  }
  if (x.size() == 0) {
    MakeCollective({number, ranks, {{Collective::kNothing}}},
                   Constant(0, u8, {}, DeviceOf(x)));
    return Reshape(kOp, x, ShapeAfter(item.kind, ranks, x));
  }
  if (ir::IsComplex(x.dtype())) {
    const Array y = Communicate(item, number, stack({real(x), imag(x)}, -1));
    return MakeComplex(SliceAxis(y, y.ndim() - 1, 0),
                       SliceAxis(y, y.ndim() - 1, 1));
  }
  const DType sent =
      Reduces(item.kind) ? ReducedAs(x.dtype(), group) : x.dtype();
  return Cast(MakeCollective({number, ranks, {item}}, Cast(x, sent)),
              x.dtype());
}

void CompareKeys(std::string_view keys, int64_t number) {
  const Group& group = Group::Numbered(number);
  if (group.device() == nullptr) return;
  const auto checksum =
      static_cast<int64_t>(runtime::Digest::Of(keys).low >> 16 | 1);
  MakeCollective({number, group.size(), {{Collective::kNothing, checksum}}},
                 Constant(0, u8, {}, *group.device()));
}

}  // namespace tarry::frontend
