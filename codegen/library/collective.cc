#include "ir/collective.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

using ir::Collective;

// Nominal figures for `explain`. Up to kRanksOfMachine are taken to share a
// machine, and more to be joined by a network of 400 Gbit/s.
constexpr int kRanksOfMachine = 8;
constexpr double kNetworkRate = 50e9;
constexpr double kSharedMemoryRate = 5e9;
constexpr double kSecondsOfRound = 5e-6;

double BytesPerSecond(int64_t ranks, const Target& target) {
  if (target.kind == Target::kCpu) return kSharedMemoryRate;
  if (ranks > kRanksOfMachine) return kNetworkRate;
  switch (target.arch) {  // NVLink, in one direction; else PCIe.
    case 70:
      return 150e9;
    case 80:
      return 300e9;
    case 90:
      return 450e9;
    default:
      return target.arch / 10 == 10 ? 900e9 : 25e9;
  }
}

// Round a ring.
int64_t BytesSent(Collective::Kind kind, int64_t bytes, int64_t ranks) {
  switch (kind) {
    case Collective::kAllReduce:
      return 2 * bytes * (ranks - 1) / ranks;
    case Collective::kAllGather:
      return bytes * (ranks - 1);
    case Collective::kReduceScatter:
    case Collective::kAllToAll:
      return bytes / ranks * (ranks - 1);
    case Collective::kNothing:
      return 0;
    default:
      return bytes;
  }
}

// The first token needs no memory, since no step gives it.
LibraryCall Call(const ir::Graph& graph, const ir::Node& node,
                 ir::NodeId result) {
  LibraryCall call = FoldedCall(graph, node, result, [&](size_t i) {
    return FoldDense(graph, node.operands[i]);
  });
  if (graph[node.operands[0]].op == ir::Op::kScalar)
    call.arrays.erase(call.arrays.begin());
  return call;
}

const StridedArray& Operand(const LibraryCall& call, size_t item) {
  return call.arrays[call.arrays.size() + 1 - 2 * call.results + item];
}

std::string Detail(const LibraryCall& call) {
  const Collective collective = Collective::Of(call.operation);
  const StridedArray& first = Operand(call, 0);
  std::string text = ItemText(collective.items[0], first.dtype, first.shape);
  if (collective.items.size() > 1)
    absl::StrAppend(&text, " and ", collective.items.size() - 1, " more");
  return absl::StrCat(text, ", among ", collective.ranks, " ranks");
}

void Report(const LibraryCall& call, const Target& target, StepReport& report) {
  const auto [group, ranks, items] = Collective::Of(call.operation);
  for (size_t i = 0; i < items.size(); ++i)
    report.bytes_sent +=
        BytesSent(items[i].kind, Operand(call, i).bytes(), ranks);
  const auto rounds = std::bit_width(static_cast<uint64_t>(ranks));
  report.sending_seconds =
      static_cast<double>(rounds) * kSecondsOfRound +
      static_cast<double>(report.bytes_sent) / BytesPerSecond(ranks, target);
}

}  // namespace

constinit const LibraryDescriptor kCollectiveDescriptor = {
    .provider = LibraryDescriptor::kPeers,
    .call = Call,
    .detail = Detail,
    .report = Report};

}  // namespace tarry::codegen
