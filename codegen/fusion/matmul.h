#ifndef TARRY_CODEGEN_FUSION_MATMUL_H_
#define TARRY_CODEGEN_FUSION_MATMUL_H_

#include "codegen/plan.h"
#include "ir/graph.h"

namespace tarry::codegen {

// How a library reads one operand of a kMatmul. Views that amount to strides
// fold into the call; otherwise the operand itself must be stored. In the
// result, `buffer` is the id of the node that must be in memory.
Gemm::Operand MatmulOperand(const ir::Graph& graph, ir::NodeId operand);

// The call for a kMatmul, with node ids for buffers.
Gemm MatmulCall(const ir::Graph& graph, ir::NodeId matmul);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_MATMUL_H_
