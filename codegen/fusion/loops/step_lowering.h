#ifndef TARRY_CODEGEN_FUSION_LOOPS_STEP_LOWERING_H_
#define TARRY_CODEGEN_FUSION_LOOPS_STEP_LOWERING_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/fusion/loops/body.h"
#include "codegen/fusion/lower.h"

namespace tarry::codegen {

// The elements of one array that a thread may have, and of all that it carries.
inline constexpr int64_t kMostWidth = 64;
inline constexpr int64_t kMostCarried = 160;

inline constexpr const char* kCoupled = "its items depend on each other";

// Which elements of an array are each item's.
struct Share {
  enum Kind : uint8_t { kWhole, kItemsFirst, kItemsLast };

  Kind kind = kWhole;
  int64_t width = 0;
};

// The numbers of items that the first axes of a shape make, or else the last,
// from the greatest down.
std::vector<int64_t> ItemCounts(ir::ShapeSpan shape, bool leading);

// Lowers one step of a loop for one item, each of whose elements is a value of
// its own. The other forms change what they must.
class StepLowering {
 public:
  StepLowering(const LoopBody& body, const ir::Graph& graph, int64_t items,
               bool leading)
      : body_(body), graph_(graph), items_(items), leading_(leading) {}
  virtual ~StepLowering() = default;

  Lowered Run();

 protected:
  // Makes the kernel's rows, and returns the item's number.
  virtual Index Begin();
  // The elements that make up an item's share.
  virtual ir::Indices Elements(const Share& share);
  // An element of the loop's operand `input`, which is a carry.
  virtual ValueId ReadCarry(int input, Index position);
  virtual ValueId Output(ir::NodeId id, Index position) {
    return At(id, position);
  }
  // For any node but an input.
  virtual std::optional<ValueId> Intercept(ir::NodeId, Index) {
    return std::nullopt;
  }

  ValueId At(ir::NodeId id, Index position) const {
    return (*lower_)(id, position);
  }
  ir::IndexPool& pool() const { return kernel_->indices; }
  Share ShareOf(ir::NodeId id) const;
  Share ShareOfInput(int input) const {
    return ShareOf(graph_.inputs[input].node);
  }
  Index Position(const Share& share, Index element) const;
  // The reverse. It refuses another item's.
  Index ElementAt(const Share& share, Index position) const;
  ValueId Carried(int input, Index element) const;

  const LoopBody& body_;
  const ir::Graph& graph_;
  const int64_t items_;
  Kernel* kernel_ = nullptr;
  SerialAxis* serial_ = nullptr;

 private:
  void Write();
  void WriteResult(size_t output);
  ValueId OutputElement(ir::NodeId id, Index element);
  ValueId Input(int input, Index position);
  ValueId Operand(int input, Index position) const;
  Index InStack(Index position, int64_t size) const;

  const bool leading_;
  const ElementLowering* lower_ = nullptr;
  Index item_{};
  bool varies_ = false;   // Steps differ by more than the carries.
  bool selects_ = false;  // Some carry may be left as it is.
  bool shares_ = false;   // Some result is the same for all items.
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_LOOPS_STEP_LOWERING_H_
