#include "runtime/cuda/faults.h"

#include <algorithm>
#include <array>
#include <limits>

namespace tarry::runtime::cuda {

namespace {

using ir::Op;

constexpr int64_t kUnfixed = std::numeric_limits<int64_t>::max();

// cuBLASLt's family of kernels for Hopper and later.
constexpr int kTmaAlgorithm = 66;

// From the first up to, and not including, the end.
struct Span {
  int64_t first = 0;
  int64_t end = kUnfixed;

  bool Has(int64_t value) const { return value >= first && value < end; }
};

struct Fault {
  std::string_view name;
  Op op;
  Span versions;
  Span cards;
  bool (*strikes)(const LibraryUse&);
};

// The fault needs each part to be whole stages, and every stage is a multiple
// of this.
bool DropsRemainder(const LibraryUse& use) {
  constexpr int kStageUnit = 8;
  const int splits = use.algorithm.splits;
  return splits > 1 && use.gemm.k % splits != 0 &&
         use.gemm.k / splits % kStageUnit == 0;
}

bool HasDistantRows(const LibraryUse& use) {
  const codegen::Gemm& g = use.gemm;
  return use.algorithm.id == kTmaAlgorithm &&
         std::max(std::max(g.a.leading, g.b.leading) * itemsize(g.factors),
                  g.n * itemsize(g.dtype)) >
             std::numeric_limits<int32_t>::max();
}

// Another stream may run such a kernel at any time. Older branches were
// patched.
bool SharesTensorMemory(const LibraryUse& use) {
  const auto patched = [&](int64_t fix) {
    return use.version / 100 == fix / 100 && use.version >= fix;
  };
  return use.algorithm.id == kTmaAlgorithm &&
         std::ranges::none_of(std::array{120805, 120902, 130101, 130202},
                              patched);
}

bool HasLargeClustersUnderMps(const LibraryUse& use) {
  return use.card.shared_by_mps && use.algorithm.id == kTmaAlgorithm &&
         use.algorithm.large_clusters;
}

bool BroadcastsBatch(const LibraryUse& use) {
  const codegen::Gemm& g = use.gemm;
  return g.batch > 1 && (g.a.batch_stride == 0 || g.b.batch_stride == 0);
}

bool IsVector(const codegen::Gemm& g) { return g.m == 1 || g.n == 1; }

bool IsVectorWithBias(const LibraryUse& use) {
  return IsVector(use.gemm) && use.epilogue.bias;
}

bool IsLongVectorWithResidual(const LibraryUse& use) {
  constexpr int64_t kLongestSafe = 3'145'680;
  return IsVector(use.gemm) && use.epilogue.residual &&
         use.gemm.m * use.gemm.n > kLongestSafe;
}

// These families round the joined parts of a sum before they add the bias. That
// was measured on Hopper.
bool RoundsBeforeBias(const LibraryUse& use) {
  constexpr std::array kAlgorithms = {13, 23, 24};
  return use.algorithm.splits > 1 && use.epilogue.bias &&
         ir::IsHalf(use.gemm.dtype) &&
         std::ranges::count(kAlgorithms, use.algorithm.id) > 0;
}

bool IsNotPlain(const LibraryUse& use) { return !use.is_plain; }

bool Always(const LibraryUse&) { return true; }

// Four more are avoided where they arise: bf16 below sm_80 in
// codegen/plan/target.h, a cuDNN for another CUDA in cudnn_library.cc, cards
// with smaller clusters in backend.cc, and a heuristic that fails during a
// capture in cublas.cc.
// clang-format off
constexpr Fault kFaults[] = {
    // Name       Call            Versions          Cards       When
    {"6580689",   Op::kMatmul,    {120603, 130800}, {90, 120},  DropsRemainder},
    {"CUB-9572",  Op::kMatmul,    {120603, 130300}, {90, 120},  HasDistantRows},
    {"5807900",   Op::kMatmul,    {120800, 130300}, {100, 120}, SharesTensorMemory},
    {"6862950",   Op::kMatmul,    {120603},         {90, 100},  HasLargeClustersUnderMps},
    {"6040940",   Op::kMatmul,    {},               {120, 130}, BroadcastsBatch},
    {"5104822",   Op::kMatmul,    {0, 120804},      {},         IsVectorWithBias},
    {"CUB-10445", Op::kMatmul,    {130600, 130700}, {120, 130}, IsLongVectorWithResidual},
    {"rounding",  Op::kMatmul,    {},               {},         RoundsBeforeBias},
    {"9.10",      Op::kAttention, {91000, 91002},   {},         Always},
    {"masks",     Op::kAttention, {0, 91000},       {},         IsNotPlain},
};
// clang-format on

}  // namespace

std::string_view KnownFault(const LibraryUse& use) {
  for (const Fault& fault : kFaults) {
    if (fault.op == use.op && fault.versions.Has(use.version) &&
        fault.cards.Has(use.card.arch) && fault.strikes(use)) {
      return fault.name;
    }
  }
  return {};
}

}  // namespace tarry::runtime::cuda
