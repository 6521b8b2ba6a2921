#ifndef TARRY_IR_OP_H_
#define TARRY_IR_OP_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "ir/dtype.h"

namespace tarry::ir {

// One enumerator for each row of ir/primitives.def: Op::kAdd, Op::kView.
enum class Op : uint8_t {
#define TARRY_STRUCTURAL(id, ...) k##id,
#define TARRY_ELEMENTWISE(id, ...) k##id,
#include "ir/primitives.def"
};

constexpr bool IsLibraryCall(Op op) {
#define TARRY_LIBRARY(id, ...) \
  if (op == Op::k##id) return true;
#include "ir/primitives.def"
  return false;
}

// Such a node has no value of its own. Only kResult nodes use it.
constexpr bool HasResults(Op op) {
  return op == Op::kSort || op == Op::kLoop || op == Op::kTiles ||
         op == Op::kAttention || op == Op::kAttentionGradient ||
         op == Op::kSolver || op == Op::kFourier || op == Op::kCollective;
}

// What a kernel can find wrong with its data. Each is a byte of a flag's word.
enum class Fault : uint8_t { kIndex, kSingular, kIndefinite, kUnconverged };

enum class Takes : uint8_t {
  kEvery,
  kNumbers,
  kFloats,
  kIntegers,
  kBits,
  kU64
};
enum class Gives : uint8_t { kSame, kBool, kAny };

struct OpInfo {
  Op op;
  std::string_view name;
  int operands;
  bool elementwise = false;
  Takes takes = Takes::kEvery;
  Gives gives = Gives::kSame;
  int cost = 0;
  std::string_view spelling = "";
};

absl::Span<const OpInfo> AllOps();
const OpInfo& Info(Op op);
bool Accepts(Takes takes, DType dtype);

// How a reduction or a scan combines elements. `any` and `all` are kMax and
// kMin of bool. NaN wins in kMax, kMin and the two that give an index; ties go
// to the lowest index.
enum class Combiner : uint8_t {
  kSum,
  kProd,
  kMax,
  kMin,
  kArgMax,
  kArgMin,
  // These arise only inside kernels; see codegen/kernel/kernel.h.
  kSquaredDeviation,
  kShiftedExp,
  kGreatest,
};

constexpr bool GivesIndex(Combiner c) {
  return c == Combiner::kArgMax || c == Combiner::kArgMin;
}

std::string_view CombinerName(Combiner combiner);

// For kSum, kProd, kMax and kMin: the binary operation, and its identity.
Op CombinerOp(Combiner combiner);
Literal Identity(Combiner combiner, DType dtype);

}  // namespace tarry::ir

#endif  // TARRY_IR_OP_H_
