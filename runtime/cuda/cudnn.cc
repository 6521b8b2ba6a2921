#include "runtime/cuda/cudnn.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/library/descriptor.h"
#include "ir/attention.h"
#include "ir/library.h"
#include "runtime/cuda/cudnn_graph.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/stream.h"
#include "runtime/os/shared_library.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

using codegen::LibraryCall;

// An engine may use this much, and a few times the size of its arrays.
constexpr int64_t kFreeWorkspaceBytes = 256 << 20;
constexpr int64_t kWorkspaceFactor = 4;

bool Allows(const ir::Operation& node, cudnnBackendNumericalNote_t note) {
  switch (note) {
    // Its deterministic gradient of attention stores the scores.
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
      return node.op == ir::Op::kAttentionGradient;
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
      return false;
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:
      return node.dtype != f32 || node.math == Math::fast;
    // Transforms spread a NaN and a large value's rounding to other outputs.
    case CUDNN_NUMERICAL_NOTE_FFT:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD:
      return node.math != Math::strict;
    default:
      return true;
  }
}

bool KeepsContract(const ir::Operation& node, const Descriptor& configuration) {
  const std::vector<Descriptor> engine = configuration.GetDescriptors(
      CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  // With room for the notes of later versions.
  cudnnBackendNumericalNote_t notes[32];
  const int64_t count =
      engine.at(0).Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                       CUDNN_TYPE_NUMERICAL_NOTE, std::ssize(notes), notes);
  return std::all_of(notes, notes + std::min(count, std::ssize(notes)),
                     [&](auto note) { return Allows(node, note); });
}

std::vector<Descriptor> Configurations(const Descriptor& graph,
                                       cudnnBackendHeurMode_t mode) {
  try {
    Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristic.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
        .Finalize();
    const int64_t count =
        heuristic.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                      CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    if (count == 0) return {};
    return heuristic.GetDescriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                    CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count);
  } catch (const CudnnRefusal&) {
    return {};
  }
}

struct Engine {
  Descriptor configuration;
  Descriptor plan = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  int64_t workspace_bytes = 0;
};

std::optional<Engine> TryEngine(const LibraryCall& call, cudnnHandle_t handle,
                                const Descriptor& configuration) {
  try {
    if (!KeepsContract(call.operation, configuration)) return std::nullopt;
    Engine engine = {configuration};
    engine.plan.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
        .Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
        .Finalize()
        .Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
             &engine.workspace_bytes);
    int64_t limit = kFreeWorkspaceBytes;
    for (const codegen::StridedArray& array : call.arrays) {
      limit += kWorkspaceFactor * array.bytes();
    }
    if (engine.workspace_bytes <= limit) return engine;
  } catch (const CudnnRefusal&) {
  }
  return std::nullopt;
}

// Throws CudnnRefusal if there is none.
Engine ChooseEngine(const LibraryCall& call, CudnnGraph& described,
                    cudnnHandle_t handle) {
  std::vector<cudnnBackendDescriptor_t> operations;
  for (const Descriptor& operation : described.operations) {
    operations.push_back(operation.get());
  }
  Descriptor& graph =
      described.parts.emplace_back(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph
      .SetAll(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
              std::ssize(operations), operations.data())
      .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .Finalize();
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    // The fallback engines are slower than a plain call and a fused kernel.
    if (mode == CUDNN_HEUR_MODE_FALLBACK && IsOptional(call)) break;
    for (const Descriptor& configuration : Configurations(graph, mode)) {
      if (auto engine = TryEngine(call, handle, configuration)) return *engine;
    }
  }
  throw CudnnRefusal("no engine");
}

class CudnnRoutine final : public Routine {
 public:
  CudnnRoutine(CUcontext context, Cudnn::Handle& handle, CudnnGraph graph,
               Engine engine)
      : context_(context),
        handle_(handle),
        graph_(std::move(graph)),
        engine_(std::move(engine)) {}

  int64_t workspace_bytes() const override {
    return graph_.scratch_bytes + engine_.workspace_bytes;
  }

  void Run(Stream& stream, absl::Span<void* const> arrays, double,
           void* workspace) const override {
    auto* const scratch = static_cast<std::byte*>(workspace);
    absl::InlinedVector<const void*, 8> pointers;
    for (const CudnnGraph::Place& place : graph_.places) {
      const void* const number = &place.value;
      pointers.push_back(
          place.kind == CudnnGraph::Place::kArray     ? arrays[place.value]
          : place.kind == CudnnGraph::Place::kScratch ? scratch + place.value
                                                      : number);
    }
    absl::InlinedVector<int64_t, 8> ids(pointers.size());
    std::iota(ids.begin(), ids.end(), 1);
    const ContextScope scope(context_);
    Descriptor arguments(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    arguments
        .SetAll(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                std::ssize(pointers), pointers.data())
        .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
        .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
             scratch + graph_.scratch_bytes)
        .Finalize();
    const CudnnLibrary& cudnn = GetCudnn();
    std::lock_guard lock(handle_.mutex);
    CheckCudnn(cudnn.cudnnSetStream(handle_.context,
                                    static_cast<CudaStream&>(stream).handle()),
               "choosing a stream");
    CheckCudnn(cudnn.cudnnBackendExecute(handle_.context, engine_.plan.get(),
                                         arguments.get()),
               "launching a kernel");
  }

 private:
  const CUcontext context_;
  Cudnn::Handle& handle_;
  const CudnnGraph graph_;
  const Engine engine_;
};

bool IsPlainAttention(const LibraryCall& call) {
  const ir::Attention attention = ir::Attention::Of(call.operation);
  const int64_t queries = call.arrays[0].shape[2];
  return call.arrays.size() - call.results == 3 && attention.window == 0 &&
         queries > 1 &&
         (!attention.causal || queries == call.arrays[1].shape[2]);
}

[[noreturn]] void ThrowUnsupported(const LibraryCall& call) {
  const ir::Convolution c = ir::Convolution::Of(call.operation);
  const auto type = [&](size_t i) {
    return ir::TypeText(call.operation.dtype, call.arrays[i].shape);
  };
  const auto [image, filter, output] = c.ByRole(type(0), type(1), type(2));
  constexpr const char* kWhat[] = {"transposed convolution",
                                   "filter gradient of the convolution",
                                   "convolution"};
  throw DeviceError(absl::StrCat(
      "conv: cuDNN ", CudnnReport().version,
      " has no kernel on this GPU for the ", kWhat[c.gives], " of ", image,
      " with ", filter, " (channels ", c.channels_last ? "last" : "first",
      "), stride ", absl::StrJoin(c.stride, " x "), ", padding ",
      absl::StrJoin(c.padding, " x "), ", dilation ",
      absl::StrJoin(c.dilation, " x "), " and ", c.groups,
      " groups. Try a smaller batch, another dtype, or the CPU."));
}

}  // namespace

const LibraryReport& CudnnReport() { return GetCudnn().report; }

void Cudnn::Load() {
  RequireLibrary(CudnnReport());
  const ContextScope scope(context_);
  for (Handle* handle : {&planning_, &running_}) {
    std::lock_guard lock(handle->mutex);
    if (handle->context != nullptr) continue;
    cudnnHandle_t context = nullptr;
    CheckCudnn(GetCudnn().cudnnCreate(&context), "starting");
    handle->context = context;
  }
}

std::unique_ptr<const Routine> Cudnn::Prepare(
    const LibraryCall& call, absl::Span<const int> alignments) {
  try {
    Load();
    const bool attends = call.operation.op != ir::Op::kConvolution;
    if (!KnownFault(
             {.op = attends ? ir::Op::kAttention : ir::Op::kConvolution,
              .version = static_cast<int64_t>(GetCudnn().cudnnGetVersion()),
              .card = card_,
              .is_plain = !attends || IsPlainAttention(call)})
             .empty()) {
      return nullptr;
    }
    const ContextScope scope(context_);
    CudnnGraph graph = attends ? DescribeAttention(call, alignments)
                               : DescribeConvolution(call, alignments);
    std::lock_guard lock(planning_.mutex);
    Engine engine = ChooseEngine(call, graph, planning_.context);
    return std::make_unique<CudnnRoutine>(context_, running_, std::move(graph),
                                          std::move(engine));
  } catch (const CudnnRefusal&) {
    if (call.operation.op == ir::Op::kConvolution && !IsOptional(call))
      ThrowUnsupported(call);
  } catch (const DeviceError&) {
    // Its composition needs no part of cuDNN.
    if (codegen::DescriptorOf(call.operation.op).has_composition)
      return nullptr;
    throw;
  }
  // A pass that cuDNN takes would drop other weights than one that it refuses.
  if (call.operation.op != ir::Op::kConvolution &&
      ir::Attention::Of(call.operation).dropout > 0) {
    throw DeviceError(
        absl::StrCat("scaled_dot_product_attention: cuDNN ",
                     CudnnReport().version, " has no kernel on this GPU for ",
                     codegen::DescriptorOf(call.operation.op).detail(call),
                     ". Under Math::strict it needs none."));
  }
  return nullptr;
}

}  // namespace tarry::runtime::cuda
