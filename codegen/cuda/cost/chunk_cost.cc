#include "codegen/cuda/cost/chunk_cost.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "codegen/kernel/cost.h"

namespace tarry::codegen::cuda {
namespace {

// Stores write through, and one that covers part of a sector pays for all of
// it.
constexpr double kScatteredStoreFactor = 2;
// A store that gives a line only this many bytes costs far more, since the
// cache has yet to see the rest.
constexpr double kSparseStoreBytes = 8;
constexpr double kSparseStoreFactor = 6;
constexpr double kAddressInstructions = 2;
constexpr double kAtomInstructions = 3;
// The second load, and the selects and shifts that join the two.
constexpr double kStraddleInstructions = 18;

void AddWindow(const Kernel& kernel, Lanes lanes, const Warp& warp,
               const Window& window, bool store, ChunkCost& cost) {
  const ir::IndexPool& pool = kernel.indices;
  const int bytes = itemsize(window.dtype);
  const double lines = warp.Lines(kernel, window.index, bytes);
  const auto access = [&](int64_t length) {
    const auto width = static_cast<double>(length * bytes);
    const double wasted =
        std::max(lines - width * kWarpThreads / kLineBytes, 0.0);
    const bool sparse = width * kWarpThreads <= kSparseStoreBytes * lines &&
                        lines * 8 > kWarpThreads;
    const double factor = sparse ? kSparseStoreFactor : kScatteredStoreFactor;
    cost.instructions += 1;
    cost.cache_time += kLineTime * (std::max(lines, width / 8) +
                                    (store ? (factor - 1) * wasted : 0));
  };
  const auto nested = static_cast<double>(pool.complexity(window.index) -
                                          std::ssize(pool[window.index].terms));
  cost.instructions += kAddressInstructions +
                       kAtomInstructions * nested *
                           lanes.CountIn(pool.NonlinearVars(window.index));
  for (const Window::Piece& piece : window.pieces) access(piece.length);
  if (window.straddles) {
    cost.instructions += kStraddleInstructions;
    cost.cache_time += kLineTime * lines;
  }
  if (window.pieces.empty()) {
    for (int l = lanes.CountIn(pool.vars(window.index)); l > 0; --l) access(1);
  }
  if (!store) cost.load_words += WindowWords(kernel, lanes, window);
}

// Neighbouring chunks share much of what a stencil loads, so a chunk misses the
// cache for no more than its share of each array.
int64_t MissingBytes(const Kernel& kernel, Lanes lanes,
                     const std::vector<Window>& windows) {
  const VarSet all = kernel.row_set() | kernel.column_set();
  const int64_t points = kernel.Extent(all);
  absl::flat_hash_map<BufferId, int64_t> counted;
  int64_t bytes = 0;
  for (const Window& window : windows) {
    const int64_t size = window.memory.size;
    if (kernel.indices.vars(window.index) != all || 2 * size < points) continue;
    const int64_t share =
        std::max<int64_t>((size + points / 2) / points, 1) * lanes.count;
    int64_t& elements = counted[window.memory.buffer];
    const int64_t fresh = std::min<int64_t>(
        window.pieces.empty() ? lanes.count : window.length, share - elements);
    elements += fresh;
    bytes += fresh * itemsize(window.dtype);
  }
  return bytes;
}

}  // namespace

int64_t ChunkCount(const Kernel& kernel, absl::Span<const VarId> vars,
                   Lanes lanes) {
  int64_t count = 1;
  for (VarId var : vars) {
    count *= kernel.indices.extent(var) / lanes.CountIn(Bit(var));
  }
  return count;
}

void Warp::Spread(const Kernel& kernel, absl::Span<const VarId> vars,
                  Lanes lanes, absl::FunctionRef<int64_t(int)> chunk_of) {
  std::array<int64_t, kWarpThreads> rest{};
  for (int t = 0; t < kWarpThreads; ++t) rest[t] = chunk_of(t);
  for (size_t i = vars.size(); i-- > 0;) {
    const int step = lanes.CountIn(Bit(vars[i]));
    const int64_t chunks = kernel.indices.extent(vars[i]) / step;
    auto& values = values_.emplace_back(vars[i], rest).second;
    // The outermost does not wrap, so a tiny size chooses as a large one does.
    for (int t = 0; t < kWarpThreads; ++t) {
      values[t] = (i == 0 ? rest[t] : rest[t] % chunks) * step;
      if (i > 0) rest[t] /= chunks;
    }
  }
}

int Warp::Lines(const Kernel& kernel, Index index, int element_bytes) const {
  VarSet random = 0;
  for (ValueId id : kernel.indices.DataValues(index)) random |= kernel[id].vars;
  std::array<int64_t, kWarpThreads> lines{};
  for (const auto& [var, values] : values_) {
    const int64_t slope = (random & Bit(var)) != 0
                              ? kLineBytes * (1 + var)
                              : std::abs(kernel.indices.Slope(index, var));
    if (slope == 0) continue;
    for (int t = 0; t < kWarpThreads; ++t) lines[t] += slope * values[t];
  }
  for (int64_t& line : lines) line = line * element_bytes / kLineBytes;
  if (!std::ranges::is_sorted(lines)) std::ranges::sort(lines);
  return static_cast<int>(std::unique(lines.begin(), lines.end()) -
                          lines.begin());
}

double ChunkCost::total() const {
  return std::max(instructions, cache_time) +
         std::min(instructions, cache_time) / 2;
}

ChunkCost EstimateChunk(const Kernel& kernel, Lanes lanes, const Warp& warp,
                        absl::FunctionRef<bool(VarSet)> counted,
                        absl::Span<const ValueId> skipped,
                        absl::Span<const int> skipped_stores) {
  ChunkCost cost;
  std::vector<ValueId> loads;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Value& value = kernel[id];
    // A reduction's work is done where its operand is known.
    const bool reduces =
        value.kind == Value::kReduce || value.kind == Value::kColumnReduce;
    const VarSet vars =
        reduces ? kernel.row_set() | kernel.column_set() : value.vars;
    if (!counted(vars)) continue;
    if (value.kind != Value::kLoad) {
      cost.instructions += InstructionCost(value) * lanes.CountIn(vars);
    } else if (std::ranges::count(skipped, id) == 0) {
      loads.push_back(id);
    }
  }
  std::vector<int> stores;
  for (int i = 0; i < std::ssize(kernel.stores); ++i) {
    const Store& store = kernel.stores[i];
    // Column totals are stored once, by another kernel.
    if (counted(kernel.indices.vars(store.index)) &&
        kernel[store.value].kind != Value::kColumnReduce &&
        std::ranges::count(skipped_stores, i) == 0) {
      stores.push_back(i);
    }
  }
  const std::vector<Window> windows = LoadWindows(kernel, lanes, loads);
  for (const Window& window : windows) {
    AddWindow(kernel, lanes, warp, window, /*store=*/false, cost);
  }
  cost.load_bytes = MissingBytes(kernel, lanes, windows);
  for (const Window& window : StoreWindows(kernel, lanes, stores)) {
    AddWindow(kernel, lanes, warp, window, /*store=*/true, cost);
  }
  return cost;
}

}  // namespace tarry::codegen::cuda
