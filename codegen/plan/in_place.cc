#include "codegen/plan/in_place.h"

#include "absl/container/flat_hash_map.h"

namespace tarry::codegen {

std::vector<BufferId> OverwritableLoads(const Kernel& kernel,
                                        const Store& store) {
  std::vector<BufferId> buffers;
  const Value& stored = kernel[store.value];
  if (store.memory.size != kernel.row_count() * kernel.column_count() ||
      stored.phase + 1 != kernel.passes()) {
    return buffers;
  }
  absl::flat_hash_map<BufferId, int> loads;
  // Threads beyond an edge may repeat a load after its element has been
  // overwritten. That is harmless, unless they then check it as an index.
  std::vector<bool> is_index(kernel.size());
  for (ValueId id = kernel.size(); id-- > 0;) {
    const Value& value = kernel[id];
    if (value.kind == Value::kLoad)
      loads[value.memory.buffer] += is_index[id] ? 2 : 1;
    if (!is_index[id] && value.kind != Value::kCheckedIndex) continue;
    for (const ValueId use : kernel.Uses(id)) is_index[use] = true;
  }
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad && loads[value.memory.buffer] == 1 &&
        value.index == store.index && value.memory.size == store.memory.size &&
        value.memory.alignment == store.memory.alignment &&
        itemsize(value.dtype) == itemsize(stored.dtype)) {
      buffers.push_back(value.memory.buffer);
    }
  }
  return buffers;
}

}  // namespace tarry::codegen
