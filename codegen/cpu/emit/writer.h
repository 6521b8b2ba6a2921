// One CPU kernel as it is being written: its scopes, what is known
// in each, and the loop over tiles that every schedule starts with.
//
// A tile is a schedule's unit of independent work, and a block is a run of
// tiles. A kernel that needs several launches has one text for all, and tells
// them apart by arguments.

#ifndef TARRY_CODEGEN_CPU_EMIT_WRITER_H_
#define TARRY_CODEGEN_CPU_EMIT_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/cpu/lanes.h"
#include "codegen/kernel/cost.h"
#include "codegen/kernel/schedule.h"
#include "codegen/loop/builder.h"
#include "codegen/text/body_text.h"

namespace tarry::codegen::cpu {

// One digit of a counter: `name` runs over [0, count), times `step`.
struct Digit {
  std::string name;
  std::string count;
  std::string step = "";
};

// Values that become known inside a scope are forgotten when it closes.
class Writer final : public loop::Builder {
 public:
  // A launch, and how many blocks its tiles may make.
  struct Stage {
    int64_t tiles = 1;
    int64_t max_blocks = 1;
  };

  // Opens the loop over `tile`.
  Writer(const Kernel& kernel, std::vector<Stage> stages);

  const Kernel& kernel() const { return kernel_; }
  Parameters& parameters() { return parameters_; }
  BodyText& body() { return body_; }

  // Arguments: a variable's extent, a size for each launch, the launch's
  // number, and a typed pointer to new scratch space.
  std::string Extent(VarId var);
  std::string StagedSize(std::string_view hint, std::vector<int64_t> values);
  std::string StageNumber();
  std::string Scratch(std::string_view type, int64_t bytes);

  std::vector<Digit> Digits(const std::vector<VarId>& vars);
  // Defines the digits of `counter`, which are given outermost first.
  void Decode(std::string_view counter, const std::vector<Digit>& digits);
  // While `lane` is set, indices add the loop counter `j` to that variable.
  void SetLane(VarId lane) { lane_ = lane; }

  bool Knows(ValueId id) const { return !names_[id].empty(); }
  const std::string& Name(ValueId id) const { return names_[id]; }
  // Says that the value is `text` from here to the end of the scope.
  void Bind(ValueId id, std::string text);
  // The same for an element of an array of the value's ArrayType.
  void BindElement(ValueId id, std::string_view element);
  // Defines one value whose inputs are known.
  void Define(ValueId id);
  // Defines all that `roots` need that depends on none of `unbound`.
  void Hoist(const ValueList& roots, VarSet unbound);
  // Writes stores of one element each.
  void StoreScalars(const std::vector<Store>& stores);

  // Opens the loop over lanes `j`, in vectors.
  void ForLanes() { For("j", "0", "n", "1", loop::For::kVector); }

  // Makes the kernel wait for its streamed stores before it returns.
  void NoteStreaming() { streams_ = true; }

  std::vector<std::string_view> tags;
  Emitted Emit(std::string_view schedule, std::string_view detail,
               const Work& work);

 private:
  void OnOpen() override { scopes_.push_back(known_.size()); }
  void OnClose() override;

  const Kernel& kernel_;
  // 64-bit indices cost a CPU nothing, and save it widening each one.
  Parameters parameters_;
  BodyText body_;
  VarId lane_ = -1;
  std::vector<std::string> names_;
  ValueList known_;
  std::vector<size_t> scopes_;
  std::vector<std::string> extents_;
  std::string stage_number_;
  std::vector<int64_t> blocks_;
  std::vector<std::pair<size_t, std::vector<int64_t>>> staged_;
  int64_t scratch_bytes_ = 0;
  bool streams_ = false;
};

}  // namespace tarry::codegen::cpu

#endif  // TARRY_CODEGEN_CPU_EMIT_WRITER_H_
