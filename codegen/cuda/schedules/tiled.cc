#include "codegen/cuda/schedules/tiled.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/emit/stage.h"
#include "codegen/cuda/schedules/reuse.h"
#include "codegen/kernel/cost.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

constexpr int kThreads = 256;
// Small enough for a full multiprocessor of blocks.
constexpr int64_t kTileBytes = 16384;
// Of a tile's other loads, which all wait in registers.
constexpr int64_t kDirectBytes = 32768;
constexpr int64_t kMinTileElements = 1024;
// Bounds the loads that a thread has in flight, and the unrolled code.
constexpr int64_t kMaxThreadValues = 768;
// A write to shared memory and a read, each with a two-way conflict.
constexpr double kTurnInstructions = 12;
// A turned store's run that ends inside sectors takes as long as about this
// many more elements.
constexpr int64_t kRaggedRunElements = 128;

// One of the tile's two axes.
struct Side {
  VarId var = -1;
  int length = 1;
  int lanes = 1;
};

// The body is computed along one side. What runs along the other is turned.
struct TiledConfig {
  Side along;
  Side across;
  std::vector<ValueId> turned_loads;
  std::vector<int> turned_stores;
  std::vector<int> direct_stores;

  size_t turns() const { return turned_loads.size() + turned_stores.size(); }
};

int RegisterBytes(DType dtype) { return itemsize(ir::ComputeType(dtype)); }

TiledConfig Turning(const Kernel& kernel, VarId across) {
  TiledConfig config = {.along = {kernel.rows.back()}, .across = {across}};
  const auto turns = [&](Index index) {
    const int64_t step = std::abs(kernel.indices.Slope(index, across));
    return step >= 1 && step <= 2 &&
           std::abs(kernel.indices.Slope(index, config.along.var)) > kShortAxis;
  };
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (kernel[id].kind == Value::kLoad && turns(kernel[id].index))
      config.turned_loads.push_back(id);
  }
  for (int i = 0; i < std::ssize(kernel.stores); ++i) {
    (turns(kernel.stores[i].index) ? config.turned_stores
                                   : config.direct_stores)
        .push_back(i);
  }
  return config;
}

// The values of the turned stores, once each.
std::vector<ValueId> TurnedResults(const Kernel& kernel,
                                   const TiledConfig& config) {
  std::set<ValueId> values;
  for (const int i : config.turned_stores)
    values.insert(kernel.stores[i].value);
  return {values.begin(), values.end()};
}

// What each element loads without turning it.
int64_t DirectBytes(const Kernel& kernel, const TiledConfig& config) {
  const VarSet both = Bit(config.along.var) | Bit(config.across.var);
  int64_t bytes = 0;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (kernel[id].kind == Value::kLoad && (kernel[id].vars & both) == both &&
        std::ranges::count(config.turned_loads, id) == 0)
      bytes += itemsize(kernel[id].dtype);
  }
  return bytes;
}

// The most lanes with which `windows` are all single vectors.
template <typename Windows>
int WidestLanes(const Kernel& kernel, VarId var, Windows windows) {
  int widest = 1;
  for (int count : LaneCounts(kernel, var)) {
    if (kernel.indices.extent(var) % count == 0 &&
        std::ranges::all_of(windows(Lanes{var, count}), [](const Window& w) {
          return w.pieces.size() == 1;
        })) {
      widest = count;
    }
  }
  return widest;
}

// Threads cover the tile with `fast` innermost. `f` and `s` are a chunk's place
// in the tile.
Chunks TileChunks(const Side& fast, const Side& slow,
                  const std::string& fast_end, const std::string& slow_end) {
  const int wide = fast.length / fast.lanes;
  // Each splits into a part for the thread and a constant for the chunk.
  return {
      .vars = Bit(fast.var) | Bit(slow.var),
      .count = wide * slow.length / kThreads,
      .prologue =
          {{loop::Let{"int", "f",
                      StrCat("((u32)thread % ", wide, " + k * kThreads % ",
                             wide, ") * ", fast.lanes)}},
           {loop::Let{
               "int", "s",
               StrCat("(u32)thread / ", wide, " + k * kThreads / ", wide)}},
           loop::LetIndex(VarName(fast.var), StrCat("tile_i", fast.var, " * ",
                                                    fast.length, " + f")),
           loop::LetIndex(VarName(slow.var), StrCat("tile_i", slow.var, " * ",
                                                    slow.length, " + s"))},
      .guard = StrCat(VarName(fast.var), " < ", fast_end, " && ",
                      VarName(slow.var), " < ", slow_end)};
}

Emitted Emit(const Kernel& kernel, const TiledConfig& config,
             const Target& target) {
  KernelWriter writer(kernel, target);
  const Side& along = config.along;
  const Side& across = config.across;
  std::vector<VarId> batch = kernel.rows;
  std::erase(batch, along.var);
  std::erase(batch, across.var);
  const int64_t along_extent = kernel.indices.extent(along.var);
  const int64_t across_extent = kernel.indices.extent(across.var);
  const int64_t along_tiles = ir::CeilDiv(along_extent, along.length);
  const int64_t across_tiles = ir::CeilDiv(across_extent, across.length);
  const int64_t blocks =
      along_tiles * across_tiles * ChunkCount(kernel, batch, {});
  writer.code.Add(writer.Divide("block", blocks, along_tiles, "strip",
                                StrCat("tile_i", along.var)));
  writer.code.Add(writer.Divide("strip", blocks, across_tiles, "batch",
                                StrCat("tile_i", across.var)));
  writer.code.Add(writer.Decode(batch, {}, "batch", blocks));
  const std::string along_end = writer.parameters.Size("extent", along_extent);
  const std::string across_end =
      writer.parameters.Size("extent", across_extent);

  const auto pitch = [&](ValueId id) {
    return across.length + std::max(4 / RegisterBytes(kernel[id].dtype), 1);
  };
  const auto declare = [&](std::string_view tile, ValueId id) {
    writer.code.Shared(RegisterType(kernel[id].dtype),
                       RegisterBytes(kernel[id].dtype), StrCat(tile, id),
                       int64_t{along.length} * pitch(id));
  };
  // A lane's element, for threads that run along this side.
  const auto element = [&](std::string_view tile, ValueId id,
                           const Side& side) {
    const std::string_view f = side.lanes > 1 ? "f + l" : "f";
    return side.var == across.var
               ? StrCat(tile, id, "[s * ", pitch(id), " + ", f, "]")
               : StrCat(tile, id, "[(", f, ") * ", pitch(id), " + s]");
  };
  const auto filling = [&](std::string_view tile,
                           const std::vector<ValueId>& values, const Side& side,
                           StageWriter& stage) {
    return [&, tile] {
      for (ValueId id : values)
        writer.code.Assign(element(tile, id, side), stage.Name(id));
    };
  };
  const std::vector<ValueId>& loads = config.turned_loads;
  const std::vector<ValueId> results = TurnedResults(kernel, config);
  for (ValueId id : loads) declare("tile", id);
  for (ValueId id : results) declare("result", id);
  const Chunks turned = TileChunks(across, along, across_end, along_end);
  if (!loads.empty()) {
    writer.code.Scope();
    StageWriter reader(writer, {across.var, across.lanes});
    reader.Write({.chunks = turned,
                  .needs = loads,
                  .each_lane = filling("tile", loads, across, reader)});
    writer.code.Close();
    writer.code.Add({loop::Barrier::kBlock});
  }
  StageWriter computer(writer, {along.var, along.lanes});
  for (ValueId id : loads)
    computer.RedirectLoad(id, element("tile", id, along));
  computer.Write({.chunks = TileChunks(along, across, along_end, across_end),
                  .needs = results,
                  .each_lane = filling("result", results, along, computer),
                  .stores = config.direct_stores});
  if (!results.empty()) {
    writer.code.Add({loop::Barrier::kBlock});
    StageWriter storer(writer, {across.var, across.lanes});
    for (ValueId id : results) storer.Define(id, element("result", id, across));
    storer.Write({.chunks = turned, .stores = config.turned_stores});
  }
  return writer.Finish("tiled",
                       StrCat(across.length, " x ", along.length,
                              " tiles through shared memory"),
                       {blocks, kThreads});
}

}  // namespace

Verdict ScheduleTiled(const Kernel& kernel, const Target& target) {
  const Refusal agree = {"its operands run along the same axis"};
  if (kernel.rows.size() < 2 || IsSmall(kernel, target)) return agree;
  const auto extent = [&](VarId var) { return kernel.indices.extent(var); };
  TiledConfig config;
  for (VarId var : kernel.rows) {
    TiledConfig other = Turning(kernel, var);
    if (extent(var) > kShortAxis && other.turns() > config.turns())
      config = std::move(other);
  }
  Side& along = config.along;
  Side& across = config.across;
  if (config.turns() == 0 || extent(along.var) <= kShortAxis) return agree;

  std::vector<ValueId> turned = TurnedResults(kernel, config);
  turned.insert(turned.end(), config.turned_loads.begin(),
                config.turned_loads.end());
  int64_t bytes = 0;
  for (ValueId id : turned) bytes += RegisterBytes(kernel[id].dtype);
  // Rows of the tile are padded, by at most a quarter.
  if (bytes * kMinTileElements * 5 / 4 > target.shared_bytes) {
    return Refusal{"its transposed arrays do not fit shared memory"};
  }
  across.lanes = WidestLanes(kernel, across.var, [&](Lanes lanes) {
    std::vector<Window> windows =
        LoadWindows(kernel, lanes, config.turned_loads);
    for (Window& window : StoreWindows(kernel, lanes, config.turned_stores))
      windows.push_back(std::move(window));
    return windows;
  });
  along.lanes = WidestLanes(kernel, along.var, [&](Lanes lanes) {
    return StoreWindows(
        kernel, lanes, absl::MakeConstSpan(config.direct_stores).subspan(0, 1));
  });
  const int64_t most = std::min(
      {kTileBytes / bytes,
       kDirectBytes / std::max<int64_t>(DirectBytes(kernel, config), 1),
       kMaxThreadValues * kThreads / kernel.size(),
       int64_t{16} * kThreads * std::min(across.lanes, along.lanes)});
  const auto elements = static_cast<int>(
      std::bit_floor<uint64_t>(std::max(most, kMinTileElements)));
  const int side = 1 << std::bit_width<unsigned>(elements) / 2;
  across.length = PowerOfTwo(extent(across.var),
                             elements / PowerOfTwo(extent(along.var), side));
  along.length = elements / across.length;
  for (Side* s : {&across, &along}) {
    s->lanes = std::min(s->lanes, elements / kThreads);
  }

  Warp warp;
  const Lanes lanes = {along.var, along.lanes};
  const int wide = along.length / along.lanes;
  warp.Spread(kernel, {along.var}, lanes, [&](int t) { return t % wide; });
  warp.Spread(kernel, {across.var}, {}, [&](int t) { return t / wide; });
  const ChunkCost cost = EstimateChunk(
      kernel, lanes, warp, [](VarSet vars) { return vars != 0; },
      config.turned_loads, config.turned_stores);
  Work work = MeasureWork(kernel);
  for (const int i : config.turned_stores) {
    const int64_t size = itemsize(kernel[kernel.stores[i].value].dtype);
    if (extent(across.var) * size % kSectorBytes != 0)
      work.bytes_written +=
          kernel.row_count() / across.length * kRaggedRunElements * size;
  }
  work.instructions = static_cast<double>(kernel.row_count()) *
                      (cost.total() / lanes.count +
                       kTurnInstructions * static_cast<double>(turned.size()));
  return Proposal{Seconds(work, target), [kernel, config, target] {
                    return Emit(kernel, config, target);
                  }};
}

}  // namespace tarry::codegen::cuda
