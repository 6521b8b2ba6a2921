#ifndef TARRY_CODEGEN_COMPILE_H_
#define TARRY_CODEGEN_COMPILE_H_

#include "codegen/plan.h"
#include "codegen/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

struct CompileOptions {
  // If false, every operation but a view is a kernel of its own, as in an eager
  // library. It is the baseline of `tarry bench`.
  bool fuse = true;
};

// The whole compiler: verifies, simplifies, fuses, schedules and emits.
Plan Compile(const ir::Graph& graph, const Target& target,
             const CompileOptions& options = {});

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_COMPILE_H_
