// A TileKernel while it is written. emit.cc writes the computing warps' loops,
// and each of the other parts has a file.
//
// Within an item, the code sees the batch variables, `line` (the batch's
// number), `part`, `first_row`, `first_tile` and `end_tile`. A computing thread
// also has `group`, `warp_row`, `own_row` and `quarter`, and `own_at`, its
// warp's staging space. Within a tile it has `first_column`.

#ifndef TARRY_CODEGEN_CUDA_TILES_TILE_WRITER_H_
#define TARRY_CODEGEN_CUDA_TILES_TILE_WRITER_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/cuda/emit/kernel_writer.h"
#include "codegen/cuda/tiles/layout.h"

namespace tarry::codegen::cuda {

struct TileWriter : KernelWriter {
  TileWriter(const TileKernel& of, absl::Span<const BufferId> results,
             size_t operands, const Target& target);

  // Defines the names of an item, from `item`.
  void DecodeItem();
  // For all but the loader: open the loops over items and their tiles, which
  // are told by a `note` as from LiveTiles.
  void OpenItems();
  void OpenTiles();
  std::string NextNote() const;
  std::string FirstColumn() const;
  // Opens a loop over the thread's two rows, `h`, and defines the row variable.
  void OpenRows();
  // Defines each value that `roots` need, unless `names` has it.
  void Evaluate(absl::Span<const ValueId> roots);
  // The value, not yet rounded if it is a narrow float.
  std::string Unrounded(ValueId id);
  // A pointer to a result, or nothing if that is not wanted.
  std::string Result(int result, DType dtype);

  bool ragged() const { return tiles.columns % tiling.columns != 0; }
  int64_t row_units() const {
    return ir::CeilDiv(tiles.rows, int64_t{tiling.rows()} * tiling.cluster);
  }
  int64_t item_count() const {
    return tiles.batches() * tiling.parts * row_units();
  }

  const TileKernel& tiles;
  const Tiling& tiling;
  const bool wgmma;
  const TileValues values;
  const TileLayout layout;
  // For each factor, and number of lines in a box.
  absl::flat_hash_map<std::pair<int, int>, std::string> maps;
  // Arguments.
  std::string rows, columns, parts, items;
  // What values are called, where they are not "v" and their number.
  absl::flat_hash_map<ValueId, std::string> names;

 private:
  void DeclareMap(const TilePlace& place);

  absl::Span<const BufferId> results_;
  size_t operands_;
  loop::Block decoding_;
};

std::string RingName(TileRing::Role role);

// loader.cc: all that the loading warp does.
void WriteLoader(TileWriter& w);

// Calls `write` with each use of this kind, and its number.
template <typename Write>
void ForEach(const TileWriter& w, TileKernel::Use::Kind kind, Write write) {
  for (int u = 0; u < std::ssize(w.tiles.uses); ++u) {
    if (w.tiles.uses[u].kind == kind) write(w.tiles.uses[u], u);
  }
}

// lines.cc: all that the spare warps do; and the start and end of an item.
void WriteColumns(TileWriter& w);
void StartRows(TileWriter& w);
void FinishRows(TileWriter& w);
// A column value's array in the slot at `columns_at`.
std::string ColumnArray(const TileWriter& w, ValueId id);
std::string IdentityOf(const TileKernel::Use& use);
// `arguments` are those of store_fragments but the last.
void StoreFragments(TileWriter& w, const TileKernel::Use& use, int columns,
                    int64_t line_length, std::string_view arguments);

// elements.cc: a tile's arithmetic.
void PrefetchElements(TileWriter& w);
// Leaves the left factor of use `u`'s product in `weights<u>` if the tiling
// overlaps, and otherwise packed in `left<u>`. Gives `repair<u>` for each
// shift.
void WriteElements(TileWriter& w, std::string_view partial);

// computed.cc: the loop over the depth for a computed left factor. `multiply`
// adds the product of `fragments` for `piece`.
void WriteComputed(TileWriter& writer, const TileKernel::Computed& computed,
                   int64_t pieces, absl::FunctionRef<void()> multiply);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_TILES_TILE_WRITER_H_
