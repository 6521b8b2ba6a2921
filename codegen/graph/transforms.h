#ifndef TARRY_CODEGEN_GRAPH_TRANSFORMS_H_
#define TARRY_CODEGEN_GRAPH_TRANSFORMS_H_

#include "ir/graph.h"

namespace tarry::codegen {

// Writes each kFourier as those that cuFFT takes: of up to three neighbouring
// axes in order, with a batch either before them or after. The operand of a
// kToReal becomes exactly Hermitian, since cuFFT's result is otherwise
// undefined. The graph has no complex node.
ir::Graph FitTransformsToCufft(const ir::Graph& graph);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_TRANSFORMS_H_
