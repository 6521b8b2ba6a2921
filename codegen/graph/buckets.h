#ifndef TARRY_CODEGEN_GRAPH_BUCKETS_H_
#define TARRY_CODEGEN_GRAPH_BUCKETS_H_

#include "ir/graph.h"

namespace tarry::codegen {

// Joins each run of collectives that do not need each other's results, so that
// small ones share one latency. Their order stays, and it becomes that of the
// nodes. Ranks may join theirs differently; the runtime then takes them apart.
ir::Graph FillBuckets(const ir::Graph& graph);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_BUCKETS_H_
