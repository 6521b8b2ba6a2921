#include "codegen/cuda/tiles/tile_kernel.h"

#include <algorithm>

namespace tarry::codegen {

std::vector<std::pair<int, int>> OverwritableOperands(
    const TileKernel& kernel) {
  if (kernel.body.Has(Value::kCheckedIndex)) return {};
  const std::vector<Value>& values = kernel.body.values();
  ir::IndexPool pool = kernel.body.indices;
  ir::Indices coordinates;
  ir::Shape shape;
  for (const VarId var : kernel.batch) {
    coordinates.push_back(pool.Var(var));
    shape.push_back(pool.extent(var));
  }
  coordinates.insert(coordinates.end(),
                     {pool.Var(kernel.row), pool.Var(kernel.column)});
  shape.insert(shape.end(), {kernel.rows, kernel.columns});
  const Index own = pool.Flatten(coordinates, shape);
  std::vector<std::pair<int, int>> pairs;
  for (const Value& load : values) {
    const auto reads_it = [&](const Value& other) {
      return other.kind == Value::kLoad && other.memory == load.memory;
    };
    if (load.kind != Value::kLoad || load.index != own ||
        load.memory.size != ir::ElementCount(shape) ||
        load.memory.alignment < ir::kVectorBytes ||
        std::ranges::count_if(values, reads_it) > 1 ||
        std::ranges::count(kernel.factors, load.memory.buffer,
                           &TileKernel::Factor::operand) > 0) {
      continue;
    }
    for (const TileKernel::Use& use : kernel.uses) {
      if (use.kind == TileKernel::Use::kStore && !use.transposes &&
          itemsize(use.dtype) == itemsize(load.dtype))
        pairs.emplace_back(use.result, load.memory.buffer);
    }
  }
  return pairs;
}

}  // namespace tarry::codegen
