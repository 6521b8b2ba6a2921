#include "runtime/execute/collectives.h"

#include <vector>

#include "absl/container/inlined_vector.h"
#include "ir/collective.h"
#include "runtime/dist/group.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

using ir::Collective;

class CollectiveRoutine final : public Routine {
 public:
  CollectiveRoutine(const codegen::LibraryCall& call, const Collective& node)
      : group_(dist::Group::Numbered(node.group)), awaits_(call.awaits) {
    const auto* operand = &call.arrays.back() - 2 * node.items.size();
    for (const Collective::Item& item : node.items) {
      const bool by_rank = item.kind == Collective::kReduceScatter ||
                           item.kind == Collective::kAllToAll;
      transfers_.push_back(
          {item, operand->dtype,
           ir::ElementCount(operand->shape) / (by_rank ? node.ranks : 1)});
      proposals_.push_back(
          dist::Proposal::Of(ItemText(item, operand->dtype, operand->shape)));
      ++operand;
    }
    for (size_t i = proposals_.size() - 1; i-- > 0;) {
      proposals_[i].all =
          Digest::Of(proposals_[i].text + proposals_[i + 1].all.Hex());
    }
  }

  bool recordable() const override { return false; }

  // The arrays end with the operands, the results, the token and the flag.
  void Run(Stream& stream, absl::Span<void* const> arrays, double,
           void*) const override {
    if (stream.CaptureId() != 0) {
      throw DeviceError(
          "a CUDA graph cannot capture a collective, since the hosts compare "
          "each one");
    }
    auto* const flag = static_cast<uint32_t*>(arrays.back());
    arrays.remove_suffix(2);
    if (awaits_) return group_.Await(arrays.back(), stream);
    Transfers transfers = transfers_;
    const size_t count = transfers.size();
    for (size_t i = 0; i < count; ++i) {
      transfers[i].operand = arrays.last(2 * count)[i];
      transfers[i].result = arrays.last(count)[i];
    }
    group_.Start(transfers, proposals_, stream, flag);
  }

 private:
  using Transfers = absl::InlinedVector<dist::Transfer, 4>;

  dist::Group& group_;
  const bool awaits_;
  Transfers transfers_;  // With no addresses.
  std::vector<dist::Proposal> proposals_;
};

}  // namespace

std::shared_ptr<const Routine> PrepareCollective(
    const codegen::LibraryCall& call) {
  return std::make_shared<CollectiveRoutine>(call,
                                             Collective::Of(call.operation));
}

}  // namespace tarry::runtime
