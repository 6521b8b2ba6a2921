// MergeDependentReductions, declared in codegen/transform.h.

#include <utility>

#include "codegen/kernel_copier.h"
#include "codegen/transform.h"

namespace tarry::codegen {
namespace {

// Rewrites `sum`, whose operands are in `kernel`, if it has one of the forms.
void Merge(const Kernel& kernel, Value& sum) {
  if (sum.kind != Value::kReduce || sum.combiner != Combiner::kSum ||
      sum.math == Math::strict || !ir::IsFloat(sum.dtype)) {
    return;
  }
  const Value& first = kernel[sum.operands[0]];
  const bool square =
      sum.operands.size() == 2 && sum.operands[0] == sum.operands[1];
  const bool exponential = sum.operands.size() == 1 && first.Is(Op::kExp);
  if (!square && !exponential) return;
  const Value& difference = square ? first : kernel[first.operands[0]];
  if (!difference.Is(Op::kSubtract)) return;

  ValueId element = difference.operands[0];
  ValueId centre = difference.operands[1];
  if (square && kernel[element].phase > kernel[centre].phase) {
    std::swap(element, centre);
  }
  if ((kernel[centre].vars & kernel.column_set()) != 0 ||
      kernel[centre].phase <= kernel[element].phase) {
    return;
  }
  sum.combiner = square ? Combiner::kSquaredDeviation : Combiner::kShiftedExp;
  sum.operands = {element, centre};
}

}  // namespace

Kernel MergeDependentReductions(const Kernel& kernel) {
  Kernel merged;
  KernelCopier copier(kernel, merged, CopyDomain(kernel, merged));
  for (ValueId id = 0; id < kernel.size(); ++id) {
    Value value = copier.Mapped(id);
    Merge(merged, value);
    copier.Replace(id, merged.Add(std::move(value)));
  }
  for (const Store& store : kernel.stores) copier.CopyStore(store);
  return Prune(std::move(merged));
}

}  // namespace tarry::codegen
