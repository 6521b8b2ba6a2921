#ifndef TARRY_CODEGEN_COMPILE_H_
#define TARRY_CODEGEN_COMPILE_H_

#include <vector>

#include "codegen/plan/plan.h"
#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

struct CompileOptions {
  // If false, every operation but a view is a kernel of its own, as in an eager
  // library. It is the baseline of `tarry bench`.
  bool fuse = true;
  // Whether library calls take on epilogues and whole attentions. They take on
  // none of the `declined`, which the device's libraries turned out to lack.
  bool library_extras = true;
  std::vector<ir::Operation> declined = {};
  // Whether to fill in StepReport::stages.
  bool keep_stages = false;
};

struct ChainStorage;

// The passes from graph to graph that come before fusion. Products are fused
// only if there is `storage`, to which the result then refers.
ir::Graph Optimize(const ir::Graph& graph, const Target& target,
                   const CompileOptions& options = {},
                   ChainStorage* storage = nullptr);

// The whole compiler: verifies, simplifies, fuses, schedules and emits.
Plan Compile(const ir::Graph& graph, const Target& target,
             const CompileOptions& options = {});

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_COMPILE_H_
