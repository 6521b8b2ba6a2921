// The mock's stream capture and graphs.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>
#include <utility>

#include "tests/runtime/mock_cuda.h"

struct CUgraphNode_st {
  tarry::runtime::MockWork work;
  std::vector<CUgraphNode> after;
};
struct CUuserObject_st {
  void* pointer;
  CUhostFn destroy;
};
struct CUgraph_st {
  cuuint64_t id = 0;  // Not 0 if the host made it.
  std::vector<std::unique_ptr<CUuserObject_st>> objects;
  std::vector<std::unique_ptr<CUgraphNode_st>> nodes;
  std::vector<CUgraphNode> last;
};
struct CUgraphExec_st {
  CUgraph graph;
  std::map<CUgraphNode, tarry::runtime::MockWork> work;
};

namespace tarry::runtime {
namespace {

std::map<CUstream, CUgraph>& Captures() {
  static auto* const captures = new std::map<CUstream, CUgraph>;
  return *captures;
}

CUgraphNode AddNode(CUgraph graph, MockWork work,
                    std::vector<CUgraphNode> after) {
  return graph->nodes
      .emplace_back(new CUgraphNode_st{std::move(work), std::move(after)})
      .get();
}

void Perform(MockWork work, CUstream stream) {
  if (work.action) return work.action();
  work.launch.stream = stream;
  Mock().launches.push_back(std::move(work.launch));
}

// The latest node that is ready always goes first, so a missing edge shows.
CUresult LaunchGraph(CUgraphExec executable, CUstream stream) {
  if (Mock().launch_result != CUDA_SUCCESS) return Mock().launch_result;
  std::set<CUgraphNode> done;
  const auto& nodes = executable->graph->nodes;
  while (done.size() < nodes.size()) {
    const auto ready =
        std::find_if(nodes.rbegin(), nodes.rend(), [&](auto& node) {
          return !done.contains(node.get()) &&
                 std::ranges::all_of(node->after, [&](CUgraphNode earlier) {
                   return done.contains(earlier);
                 });
        });
    Perform(executable->work.at(ready->get()), stream);
    done.insert(ready->get());
  }
  ++Mock().graph_launches;
  return InMockContext();
}

CUresult Instantiate(CUgraphExec* out, CUgraph graph, unsigned long long) {
  if (Mock().instantiate_result != CUDA_SUCCESS) {
    return Mock().instantiate_result;
  }
  *out = new CUgraphExec_st{graph, {}};
  Mock().graph_roots = 0;
  for (const auto& node : graph->nodes) {
    (*out)->work[node.get()] = node->work;
    Mock().graph_roots += node->after.empty() ? 1 : 0;
  }
  ++Mock().graphs_made;
  ++Mock().graphs_alive;
  return InMockContext();
}

CUresult SetParameters(CUgraphExec executable, CUgraphNode node,
                       const CUDA_KERNEL_NODE_PARAMS* parameters) {
  MockWork& work = executable->work.at(node);
  EXPECT_FALSE(work.action);
  EXPECT_EQ(parameters->func, work.launch.function);
  EXPECT_EQ(parameters->gridDimX, work.launch.blocks);
  EXPECT_EQ(parameters->blockDimX, work.launch.threads);
  std::copy_n(static_cast<const uint64_t*>(parameters->kernelParams[0]),
              work.launch.words.size(), work.launch.words.begin());
  ++Mock().graph_patches;
  return InMockContext();
}

}  // namespace

bool IsCapturing(CUstream stream) { return Captures().contains(stream); }

CUgraph CaptureOf(CUstream stream) {
  return IsCapturing(stream) ? Captures().at(stream) : nullptr;
}

void JoinCapture(CUstream stream, CUgraph capture) {
  Captures()[stream] = capture;
}

bool IsHostCapturing() {
  return std::ranges::any_of(
      Captures(), [](const auto& entry) { return entry.second->id != 0; });
}

MockHostGraph::MockHostGraph(CUstream stream)
    : stream_(stream), graph_(new CUgraph_st) {
  static cuuint64_t count = 0;
  graph_->id = ++count;
  Captures()[stream] = graph_;
}

MockHostGraph::~MockHostGraph() {
  for (const auto& object : graph_->objects) object->destroy(object->pointer);
  delete graph_;
}

void MockHostGraph::EndCapture() {
  std::erase_if(Captures(),
                [&](const auto& entry) { return entry.second == graph_; });
}

void MockHostGraph::Launch() const {
  for (const auto& node : graph_->nodes) Perform(node->work, stream_);
}

void Enqueue(CUstream stream, MockWork work) {
  if (!IsCapturing(stream)) return Perform(std::move(work), stream);
  CUgraph graph = Captures()[stream];
  if (work.launch.programmatic) {
    for (CUgraphNode earlier : graph->last) EXPECT_FALSE(earlier->work.action);
  }
  graph->last = {AddNode(graph, std::move(work), graph->last)};
}

MockFunctions GraphFunctions() {
  return {
      TARRY_MOCK(cuGraphCreate,
                 [](CUgraph* out, unsigned) {
                   *out = new CUgraph_st;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuGraphAddKernelNode,
                 [](CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                    size_t count, const CUDA_KERNEL_NODE_PARAMS* p) {
                   *out = AddNode(graph,
                                  {.launch = DescribeLaunch(
                                       p->func, p->gridDimX, p->blockDimX,
                                       p->kernelParams)},
                                  {after, after + count});
                   return InMockContext();
                 }),
      TARRY_MOCK(cuGraphAddMemsetNode,
                 [](CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                    size_t count, const CUDA_MEMSET_NODE_PARAMS* p, CUcontext) {
                   const auto clear = [set = *p] {
                     std::memset(reinterpret_cast<void*>(set.dst), 0,
                                 set.width);
                   };
                   *out = AddNode(graph, {clear}, {after, after + count});
                   return InMockContext();
                 }),
      TARRY_MOCK(cuGraphKernelNodeSetAttribute,
                 [](CUgraphNode node, CUkernelNodeAttrID,
                    const CUkernelNodeAttrValue* value) {
                   node->work.launch.cluster = value->clusterDim.x;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuGraphAddDependencies,
                 [](CUgraph, const CUgraphNode* from, const CUgraphNode* to,
                    const CUgraphEdgeData* edge, size_t) {
                   EXPECT_FALSE((*from)->work.action);
                   (*to)->after.push_back(*from);
                   (*to)->work.launch.programmatic =
                       edge->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuStreamBeginCaptureToGraph,
                 [](CUstream stream, CUgraph graph, const CUgraphNode* after,
                    const CUgraphEdgeData*, size_t count, CUstreamCaptureMode) {
                   EXPECT_FALSE(IsCapturing(stream));
                   graph->last.assign(after, after + count);
                   Captures()[stream] = graph;
                   ++Mock().captures;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuStreamEndCapture,
                 [](CUstream stream, CUgraph* out) {
                   *out = Captures().extract(stream).mapped();
                   return Mock().capture_failed
                              ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                              : InMockContext();
                 }),
      TARRY_MOCK(cuStreamGetCaptureInfo,
                 [](CUstream stream, CUstreamCaptureStatus* status,
                    cuuint64_t* id, CUgraph* graph, const CUgraphNode** nodes,
                    const CUgraphEdgeData**, size_t* count) {
                   *status = Mock().capture_failed
                                 ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                 : CU_STREAM_CAPTURE_STATUS_ACTIVE;
                   const CUgraph capture = Captures().at(stream);
                   if (id != nullptr) *id = capture->id;
                   if (graph != nullptr) *graph = capture;
                   if (nodes != nullptr) *nodes = capture->last.data();
                   if (count != nullptr) *count = capture->last.size();
                   return InMockContext();
                 }),
      TARRY_MOCK(cuUserObjectCreate,
                 [](CUuserObject* out, void* pointer, CUhostFn destroy,
                    unsigned count, unsigned flags) {
                   EXPECT_EQ(count, 1);
                   EXPECT_EQ(flags, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
                   *out = new CUuserObject_st{pointer, destroy};
                   return InMockContext();
                 }),
      TARRY_MOCK(
          cuGraphRetainUserObject,
          [](CUgraph graph, CUuserObject object, unsigned, unsigned flags) {
            EXPECT_EQ(flags, CU_GRAPH_USER_OBJECT_MOVE);
            graph->objects.emplace_back(object);
            return InMockContext();
          }),
      TARRY_MOCK(cuGraphNodeGetType,
                 [](CUgraphNode node, CUgraphNodeType* type) {
                   *type = node->work.action ? CU_GRAPH_NODE_TYPE_MEMSET
                                             : CU_GRAPH_NODE_TYPE_KERNEL;
                   return CUDA_SUCCESS;
                 }),
      // It cannot run the kernels that decide a loop's course.
      TARRY_MOCK(cuGraphAddMemcpyNode,
                 [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; }),
      TARRY_MOCK(cuGraphAddNode,
                 [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; }),
      TARRY_MOCK(cuGraphConditionalHandleCreate,
                 [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; }),
      TARRY_MOCK(cuStreamUpdateCaptureDependencies,
                 [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; }),
      TARRY_MOCK(cuGraphInstantiateWithFlags, Instantiate),
      TARRY_MOCK(cuGraphExecKernelNodeSetParams, SetParameters),
      TARRY_MOCK(cuGraphLaunch, LaunchGraph),
      TARRY_MOCK(cuGraphExecDestroy,
                 [](CUgraphExec executable) {
                   delete executable;
                   --Mock().graphs_alive;
                   return InMockContext();
                 }),
      TARRY_MOCK(cuGraphDestroy,
                 [](CUgraph graph) {
                   delete graph;
                   return InMockContext();
                 }),
  };
}

}  // namespace tarry::runtime
