// A kernel that multiplies on the tensor cores, and consumes the sums where
// they lie. Its domain is a batch of matrices, rows x columns.
//
// A block takes a tile of rows, and goes along some or all of the columns a
// tile at a time. One warp loads the factors into rings in shared memory. Each
// other warp has 16 rows: it forms the `products`, evaluates the body on their
// sums, and either stores the results or takes them into the `totals` of its
// rows. A total may be another product. Blocks stay resident, and take one such
// item after another.

#ifndef TARRY_CODEGEN_CUDA_TILES_TILE_KERNEL_H_
#define TARRY_CODEGEN_CUDA_TILES_TILE_KERNEL_H_

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "codegen/kernel/schedule.h"
#include "codegen/plan/target.h"

namespace tarry::codegen {

// How a TileKernel is placed; see codegen/cuda/tiles/tiling.h.
struct Tiling {
  int groups = 1;     // Warpgroups that compute. Each has 64 rows.
  int columns = 64;   // Of a tile.
  int64_t parts = 1;  // The items that share a tile of rows.
  // Whether the left factors stay in shared memory for a whole item. Otherwise
  // both factors stream through it, a piece of the depth at a time.
  bool resident = false;
  // Whether a tile's second products run during the next tile's arithmetic.
  bool overlaps = false;
  int cluster = 1;  // Blocks with neighbouring rows, which share their loads.
  double seconds = 0;

  int rows() const { return 64 * groups; }
};

struct TileKernel {
  // A factor in memory. One axis of its matrices is the rows or the columns,
  // and the `other` is a depth or a second product's width. All is in elements,
  // and the offset and strides are whole vectors.
  struct Factor {
    int operand = 0;
    DType dtype = f16;
    bool on_rows = false;
    bool other_is_contiguous = true;
    int64_t other = 0;
    int64_t offset = 0;
    int64_t line_stride = 0;
    int64_t matrix_stride = 0;
    int64_t matrices = 1;
    Index matrix{};  // Which of them, by the batch variables.

    bool operator==(const Factor&) const = default;
  };

  struct Product {
    std::optional<int> left;  // Or else it is `computed`.
    int right = 0;
    ValueId sums = 0;  // A kCarried, of f32 or i32.
  };

  // A left factor of halves that each thread computes. In each piece of the
  // depth, thread `quarter` of a row has kValues consecutive elements. It pairs
  // those that are `distance` apart, and the right factor has been permuted to
  // match.
  struct Computed {
    static constexpr int kValues = 32;
    static constexpr int kDepth = 4 * kValues;

    VarId piece = 0;
    VarId quarter = 0;
    std::vector<ValueId> values = {};
    int distance = 1;
  };

  // One value as it is anywhere, and in a tile that is whole: inside the edges,
  // and with no element masked.
  using Forms = std::array<ValueId, 2>;

  // What becomes of a value at each element.
  struct Use {
    enum Kind : uint8_t {
      kStore,    // Gives [batch, rows, columns].
      kReduce,   // Gives [batch, rows, parts].
      kProduct,  // With a factor. Gives [batch, rows, parts, width].
      kSelect,   // The first `kept` of a sort: [batch, rows, parts, kept].
    };

    Kind kind = kStore;
    Forms value = {};
    // Its first result. An arg-reduction and a selection have two: the values,
    // and their positions.
    int result = 0;
    DType dtype = f32;
    Combiner combiner = Combiner::kSum;  // kMax or kMin for a selection.
    int64_t kept = 0;
    int factor = 0;
    bool transposes =
        false;  // A store of few columns may give [batch, columns, rows].
    // These are kCarried values of a row. `total` is a reduction's, at the end.
    // A maximum with a `shift` gives its value so far to other uses' terms.
    std::optional<ValueId> total = {};
    std::optional<ValueId> shift = {};
    // The use whose shift this sum's terms have. It is repaired when that
    // rises.
    std::optional<int> shifted_by = {};
    std::optional<ValueId> scale = {};  // Of a product's rows, at the end.
  };

  // A byte for each tile: 0 to skip it, 2 if it is not masked, and otherwise 1.
  struct States {
    int operand = 0;
    Index first{};  // By the batch variables.
    int64_t row_stride = 0;
    bool last_rows_first = false;  // They probably have the most tiles.
  };

  static const TileKernel& Of(const ir::Operation& node) {
    return *std::bit_cast<const TileKernel*>(node.attrs[0]);
  }

  bool Has(Use::Kind kind) const {
    return std::ranges::count(uses, kind, &Use::kind) > 0;
  }
  int64_t batches() const {
    int64_t count = 1;
    for (const VarId var : batch) count *= body.indices.extent(var);
    return count;
  }

  // Its buffers are positions among the node's operands. It has no stores.
  Kernel body;
  std::vector<VarId> batch;
  // Their extents are at least 2, unlike the counts.
  VarId row = 0;
  VarId column = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<Factor> factors;
  std::vector<Product> products;
  std::optional<Computed> computed;
  std::vector<Use> uses;
  std::optional<States> states;
  Tiling tiling;
  std::vector<std::string_view> operations;  // For `explain`.
};

// Each stored result, with each operand that is read only at the elements that
// it would overwrite.
std::vector<std::pair<int, int>> OverwritableOperands(const TileKernel& kernel);

// `results` has a buffer for each result that is wanted, and otherwise -1.
Emitted EmitTiles(const TileKernel& kernel, absl::Span<const Memory> operands,
                  absl::Span<const BufferId> results, int32_t index_flag,
                  const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CUDA_TILES_TILE_KERNEL_H_
