#include "codegen/kernel/serial.h"

#include "codegen/kernel/cost.h"

namespace tarry::codegen {

SerialParts::SerialParts(const Kernel& kernel, const SerialAxis& serial) {
  std::vector<bool> used(kernel.size());
  used[serial.count] = true;
  if (serial.goes_on) used[*serial.goes_on] = true;
  for (const SerialAxis::Carry& carry : serial.carries)
    used[carry.initial] = used[carry.next] = true;
  for (const Store& store : kernel.stores) {
    used[store.value] = true;
    ((kernel.indices.vars(store.index) & Bit(serial.var)) != 0 ? step_stores
                                                               : last_stores)
        .push_back(store);
  }
  for (ValueId id = kernel.size(); id-- > 0;) {
    if (!used[id]) continue;
    for (const ValueId operand : kernel.Uses(id)) used[operand] = true;
  }
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (!used[id] || kernel[id].kind == Value::kCarried) continue;
    ((kernel[id].vars & Bit(serial.var)) != 0 ? in_step : before).push_back(id);
  }
  for (const ValueId id : in_step) {
    if (kernel[id].kind == Value::kLoad && kernel.Uses(id).empty())
      ahead.push_back(id);
  }
}

double StepInstructions(const Kernel& kernel, const SerialParts& parts) {
  double instructions = 0;
  for (const ValueId id : parts.in_step)
    instructions += InstructionCost(kernel[id]);
  return instructions;
}

}  // namespace tarry::codegen
