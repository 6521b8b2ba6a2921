#include "frontend/grad/rules.h"

#include <numbers>
#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "ir/library.h"
#include "ir/print.h"
#include "tarry/creation.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"
#include "tarry/special.h"

namespace tarry::frontend {
namespace {

using ir::Op;
using std::numbers::ln10;
using std::numbers::ln2;

// The slope of erf at zero.
constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;

Array One(const Array& like) { return Number(1, like); }

Array OneForZero(const Array& x) { return where(x == Number(0, x), One(x), x); }

// 1 - x^2, without cancellation near 1.
Array OneLessSquare(const Array& x) { return (One(x) - x) * (One(x) + x); }

// (J0 - J2) / 2, which is 1 / 2 at zero.
Share BesselJ1Rule(const Step& s) {
  const Array ratio = where(s.x == Number(0, s.x), 0.5, s.y / OneForZero(s.x));
  return s.g * (special::j0(s.x) - ratio);
}

Share DivideRule(const Step& s) {
  const Array& divisor = s.operands[1];
  if (s.i == 0) return s.g / divisor;
  const Array product = s.g * s.y;
  return -(s.gated ? product : SumTo(product, ShapeOf(divisor))) / divisor;
}

// x^0 is flat in x, and 0^p is flat in p.
Share PowRule(const Step& s) {
  if (s.i == 1) return s.g * s.y * log(OneForZero(s.other()));
  const Array& p = s.other();
  if (const auto known = runtime::ScalarOf(NodeOf(p))) {
    const double power = known->as_double();
    return power == 0 ? Array() : s.g * p * pow(s.x, power - 1);
  }
  const Array zero = Number(0, p);
  const Array flat = (p == zero) & (s.x == zero);
  return s.g * p * pow(s.x, where(flat, One(p), p - One(p)));
}

// Equal operands share equally.
Share ExtremeRule(const Step& s) {
  const Array loses =
      s.node.op == Op::kMaximum ? s.x < s.other() : s.other() < s.x;
  return {where(s.x == s.other(), s.g * 0.5, s.g), !loses};
}

Share Atan2Rule(const Step& s) {
  const Array radius = OneForZero(hypot(s.operands[0], s.operands[1]));
  return (s.i == 0 ? s.g : -s.g) * (s.other() / radius / radius);
}

Share PadRule(const Step& s) {
  const ir::ShapeSpan inner = ShapeOf(s.operands[0]);
  if (s.i == 0) return Block(s.g, s.node.attrs, inner);
  const Array inside = PadTo(Constant(1, bool_, inner, DeviceOf(s.g)),
                             s.node.attrs, s.node.shape);
  return sum(where(inside, Number(0, s.g), s.g));
}

Share GatherRule(const Step& s) {
  Share share = s.g;
  share.indices.assign(s.operands.begin() + 1, s.operands.end());
  return share;
}

Share MatmulRule(const Step& s) {
  const Array other = matrix_transpose(conj(s.other()));
  Share share = s.i == 0 ? s.g : other;
  share.factor = s.i == 0 ? other : s.g;
  return share;
}

Share GroupedMatmulRule(const Step& s) {
  const Array other = matrix_transpose(s.other());
  const Array& ends = s.operands[2];
  if (s.i == 1) return grouped_matmul(other, s.g, ends);
  if (ir::GroupingOf(s.node) == ir::Grouping::kRows)
    return grouped_matmul(s.g, other, ends);
  return matrix_transpose(
      grouped_matmul(s.other(), matrix_transpose(s.g), ends));
}

// The cotangent takes the result's role, and the operand's role is asked for.
Share ConvolutionRule(const Step& s) {
  ir::Convolution map = ir::Convolution::Of(s.node);
  const auto by_role = map.ByRole(s.operands[0], s.operands[1], s.g);
  map.gives =
      static_cast<ir::Convolution::Role>(s.i < map.gives ? s.i : s.i + 1);
  std::vector<Array> others(by_role.begin(), by_role.end());
  others.erase(others.begin() + map.gives);
  return Make(kGrad,
              {.op = Op::kConvolution,
               .dtype = s.x.dtype(),
               .shape = CopyShape(ShapeOf(s.x)),
               .attrs = map.ToAttrs()},
              others);
}

Share NoRule(const Step& s) {
  Fail<ValueError>(
      kGrad, "Tarry cannot see into ", ir::OperationName(s.node),
      "; give it a gradient with custom_vjp, or use stop_gradient");
}

Share PartRule(const Step& s) {
  const Array zero = Number(0, s.g);
  return s.node.attrs[0] == 0 ? complex(s.g, zero) : complex(zero, s.g);
}

}  // namespace

#define RULE(...) [](const Step& s) -> Share { return __VA_ARGS__; }

// There is no default, so that a new primitive needs a row.
Rule RuleOf(Op op) {
  switch (op) {
      // clang-format off
    // A move between devices is recorded as a reshape.
    case Op::kReshape:     return RULE(Reshape(kGrad, s.g, ShapeOf(s.x)).to(s.x.device()));
    case Op::kView:        return ViewRule;
    case Op::kPad:         return PadRule;
    case Op::kConcat:      return RULE(Block(s.g, s.starts, ShapeOf(s.x)));
    case Op::kGather:      return GatherRule;
    case Op::kReduce:      return ReduceRule;
    case Op::kScan:        return ScanRule;
    case Op::kMatmul:      return MatmulRule;
    case Op::kConvolution: return ConvolutionRule;
    case Op::kGroupedMatmul: return GroupedMatmulRule;
    case Op::kCustom:
    case Op::kSource:      return NoRule;
    case Op::kUpdate:      return UpdateRule;
    case Op::kScatter:     return ScatterRule;
    case Op::kComplex:     return RULE(s.i == 0 ? real(s.g) : imag(s.g));
    case Op::kPart:        return PartRule;

    case Op::kCast:
    case Op::kAdd:         return RULE(s.g);
    case Op::kWhere:       return RULE({s.g, s.i == 1 ? s.operands[0] : !s.operands[0]});
    case Op::kSubtract:    return RULE(s.i == 0 ? s.g : -s.g);
    case Op::kMultiply:    return RULE(s.g * s.other());
    case Op::kNegative:    return RULE(-s.g);
    case Op::kDivide:      return DivideRule;
    case Op::kRemainder:   return RULE(s.i == 0 ? s.g : -s.g * floor_divide(s.other(), s.x));
    case Op::kPow:         return PowRule;
    case Op::kMaximum:
    case Op::kMinimum:     return ExtremeRule;
    case Op::kAbs:         return RULE({s.g * copysign(One(s.x), s.x), s.x != Number(0, s.x)});
    case Op::kFma:         return RULE(s.i == 2 ? s.g : s.g * s.other());
    case Op::kCopySign:    return RULE(s.i == 0 ? s.g * sign(s.x) * sign(s.y) : Array());
    case Op::kSqrt:        return RULE(s.g / (s.y + s.y));
    case Op::kRsqrt:       return RULE(s.g * (-0.5 * s.y) * s.y * s.y);
    case Op::kExp:         return RULE(s.g * s.y);
    case Op::kExpm1:       return RULE(s.g * exp(s.x));
    case Op::kLog:         return RULE(s.g / s.x);
    case Op::kLog2:        return RULE(s.g / (s.x * ln2));
    case Op::kLog10:       return RULE(s.g / (s.x * ln10));
    case Op::kLog1p:       return RULE(s.g / (s.x + One(s.x)));
    case Op::kSin:         return RULE(s.g * cos(s.x));
    case Op::kCos:         return RULE(-s.g * sin(s.x));
    case Op::kTan:         return RULE(s.g * (One(s.y) + square(s.y)));
    case Op::kAsin:        return RULE(s.g * rsqrt(OneLessSquare(s.x)));
    case Op::kAcos:        return RULE(-s.g * rsqrt(OneLessSquare(s.x)));
    case Op::kAtan:        return RULE(s.g / (One(s.x) + square(s.x)));
    case Op::kAtan2:       return Atan2Rule;
    case Op::kHypot:       return RULE({s.g * (s.x / s.y), s.y != Number(0, s.y)});
    case Op::kSinh:        return RULE(s.g * cosh(s.x));
    case Op::kCosh:        return RULE(s.g * sinh(s.x));
    case Op::kTanh:        return RULE(s.g * OneLessSquare(s.y));
    case Op::kAsinh:       return RULE(s.g / cosh(s.y));
    case Op::kAcosh:       return RULE(s.g / sinh(s.y));
    case Op::kAtanh:       return RULE(s.g / OneLessSquare(s.x));
    case Op::kErf:         return RULE(s.g * (kErfSlope * exp(-square(s.x))));
    case Op::kErfc:        return RULE(s.g * (-kErfSlope * exp(-square(s.x))));
    case Op::kErfinv:      return RULE(s.g * (1 / kErfSlope * exp(square(s.y))));
    case Op::kLgamma:      return RULE(s.g * special::digamma(s.x));
    case Op::kGamma:       return RULE(s.g * s.y * special::digamma(s.x));
    case Op::kBesselJ0:    return RULE(-s.g * special::j1(s.x));
    case Op::kBesselJ1:    return BesselJ1Rule;

    case Op::kInput: case Op::kScalar: case Op::kConstant: case Op::kIota:
    // Whatever makes a node with several results gives those a gradient.
    case Op::kLoop: case Op::kSort: case Op::kAttention: case Op::kAttentionGradient: case Op::kResult:
    case Op::kSolver: case Op::kFourier: case Op::kCollective:
    // So does the maker of this.
    case Op::kSparse:
    case Op::kSmallSolver: case Op::kSelect: case Op::kTiles: case Op::kBitcast: case Op::kFloorDivide:
    case Op::kEqual: case Op::kNotEqual: case Op::kLess: case Op::kLessEqual:
    case Op::kAnd: case Op::kOr: case Op::kXor: case Op::kNot:
    case Op::kShiftLeft: case Op::kShiftRight:
    case Op::kFloor: case Op::kCeil: case Op::kTrunc: case Op::kRound:
    case Op::kPhiloxLow: case Op::kPhiloxHigh:
      break;
      // clang-format on
  }
  return nullptr;
}

#undef RULE

}  // namespace tarry::frontend
