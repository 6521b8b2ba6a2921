#include "codegen/cuda/tiles/tile_writer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/tiles/tiling.h"
#include "ir/check.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

// With this many rows of tiles in a band, the items that run together are about
// a square.
constexpr int64_t kRowsInBand = 2048;

TileLayout LayoutOf(const TileKernel& kernel, const TileValues& values,
                    const Target& target) {
  std::optional<TileLayout> layout =
      TileLayout::For(kernel, values, kernel.tiling, target);
  TARRY_CHECK(layout.has_value());
  return *std::move(layout);
}

}  // namespace

std::string RingName(TileRing::Role role) {
  constexpr const char* kNames[] = {"lefts",  "pieces",  "firsts",
                                    "rights", "seconds", "columns"};
  return kNames[role];
}

TileWriter::TileWriter(const TileKernel& of, absl::Span<const BufferId> results,
                       size_t operands, const Target& target)
    : KernelWriter(of.body, target),
      tiles(of),
      tiling(of.tiling),
      wgmma(target.tensor_cores == Target::kWgmma),
      values(of),
      layout(LayoutOf(of, values, target)),
      results_(results),
      operands_(operands) {
  for (const TileRing& ring : layout.rings) {
    for (const std::vector<TilePlace>& filling : ring.fillings) {
      for (const TilePlace& place : filling) DeclareMap(place);
    }
  }
  rows = parameters.Size("rows", tiles.rows);
  columns = parameters.Size("columns", tiles.columns);
  parts = parameters.Size("parts", tiling.parts);
  items = parameters.Size("items", item_count());
  body.value_name = [this](ValueId id) {
    const auto found = names.find(id);
    return found != names.end() ? found->second : StrCat("v", id);
  };
}

void TileWriter::DeclareMap(const TilePlace& place) {
  std::string& name = maps[{place.factor, place.lines}];
  if (!name.empty()) return;
  const TileKernel::Factor& factor = tiles.factors[place.factor];
  const int64_t size = itemsize(factor.dtype);
  const int64_t side = factor.on_rows ? tiles.rows : tiles.columns;
  const bool deep = factor.other_is_contiguous;
  std::vector<Argument> words = {
      {Argument::kBuffer, factor.operand, factor.offset * size}};
  for (const int64_t word :
       {size, deep ? factor.other : side, deep ? side : factor.other,
        factor.matrices, factor.line_stride * size, factor.matrix_stride * size,
        int64_t{place.lines / (factor.on_rows ? 1 : tiling.cluster)}}) {
    words.push_back({.value = word});
  }
  words.resize(sizeof(MatrixWords) / sizeof(uint64_t));
  name = parameters.Struct(wgmma ? "TensorMap" : "MatrixWords", words);
}

// Items of uneven length are taken longest first, within a band of as many
// batches as the cache holds.
void TileWriter::DecodeItem() {
  if (!decoding_.empty()) return code.Add(decoding_);
  const int64_t others = tiles.batches() * tiling.parts;
  const std::string other_count = parameters.Size("others", others);
  const std::string unit_count = parameters.Size("row_units", row_units());
  loop::Builder lines;
  if (tiles.states) {
    int64_t bytes = 0;
    for (const TileKernel::Factor& factor : tiles.factors)
      bytes += factor.on_rows
                   ? 0
                   : factor.other * tiles.columns * itemsize(factor.dtype);
    const int64_t band =
        std::max<int64_t>(target.cache_bytes * 2 / 3 * tiling.parts / bytes, 1);
    lines.Let(
        "Raster", "place",
        StrCat("Raster(item, ", other_count, ", ", unit_count, ", ",
               parameters.Size("band",
                               ir::CeilDiv(others, ir::CeilDiv(others, band))),
               ")"));
    lines.Let("int", "other", "place.across");
    lines.Let("int", "row_tile",
              tiles.states->last_rows_first
                  ? StrCat(unit_count, " - 1 - place.along")
                  : "place.along");
  } else {
    const int64_t band = std::min(
        row_units(),
        ir::CeilDiv(kRowsInBand, int64_t{tiling.rows()} * tiling.cluster));
    lines.Let("Raster", "place",
              StrCat("Raster(item, ", unit_count, ", ", other_count, ", ",
                     parameters.Size("band", band), ")"));
    lines.Let("int", "other", "place.along");
    lines.Let("int", "row_tile",
              StrCat("place.across * ", tiling.cluster, " + block % ",
                     tiling.cluster));
  }
  lines.Add(Divide("other", others, tiling.parts, "line", "part"));
  lines.Add(Decode(tiles.batch, {}, "line", tiles.batches()));
  const std::string each =
      parameters.Size("tiles_in_part", TilesInPart(tiles, tiling));
  lines.Let("int", "first_row", StrCat("row_tile * ", tiling.rows()));
  lines.Let("int", "first_tile", StrCat("part * ", each));
  lines.Let("int", "end_tile",
            StrCat("lesser<idx>(first_tile + ", each, ", ",
                   parameters.Size("tiles",
                                   ir::CeilDiv(tiles.columns, tiling.columns)),
                   ")"));
  code.Add(decoding_ = lines.Finish());
}

void TileWriter::OpenItems() {
  if (tiles.states) {
    code.Open({loop::For::kRolled, "int", "item", "notes.receive()",
               "item >= 0", "item = notes.receive()"});
  } else {
    code.Open({loop::For::kRolled, "int", "item",
               StrCat("block / ", tiling.cluster), StrCat("item < ", items),
               StrCat("item += gridDim.x / ", tiling.cluster)});
  }
  DecodeItem();
  code.Variable("int", "note",
                tiles.states ? "notes.receive()" : "2 * first_tile");
}

void TileWriter::OpenTiles() {
  code.Open(
      {loop::For::kRolled, "int", "first_column", FirstColumn(), "note >= 0",
       StrCat("note = ", NextNote(), ", first_column = ", FirstColumn())});
}

std::string TileWriter::NextNote() const {
  return tiles.states ? "notes.receive()"
                      : "note + 2 < 2 * end_tile ? note + 2 : -1";
}

std::string TileWriter::FirstColumn() const {
  return StrCat("(note >> 1) * ", tiling.columns);
}

void TileWriter::OpenRows() {
  code.Unrolled("h", 2);
  code.Let("idx", VarName(tiles.row),
           StrCat("lesser<idx>(own_row + 8 * h, ", rows, " - 1)"));
}

std::string TileWriter::Unrounded(ValueId id) {
  const Value& value = kernel[id];
  if (names.contains(id) || value.kind != Value::kApply)
    return body.value_name(id);
  if (value.math == Math::fast && ir::ComputeType(value.dtype) == f32) {
    const std::string first = body.value_name(value.operands[0]);
    if (value.Is(Op::kExp)) return StrCat("exp_near(", first, ")");
    if (value.Is(Op::kDivide))
      return StrCat("divide_near(", first, ", ",
                    body.value_name(value.operands[1]), ")");
  }
  return body.Unrounded(id);
}

void TileWriter::Evaluate(absl::Span<const ValueId> roots) {
  const auto is_named = [this](ValueId id) { return names.contains(id); };
  for (const ValueId id : Needed(kernel, roots, is_named)) {
    if (is_named(id)) continue;
    const Value& value = kernel[id];
    std::string text =
        value.math == Math::fast ? Unrounded(id) : body.Expression(id);
    if (value.math == Math::fast && ir::IsNarrow(value.dtype))
      text = StrCat("round_", name(value.dtype), "(", text, ")");
    code.Let(RegisterType(value.dtype), StrCat("v", id), std::move(text));
  }
}

std::string TileWriter::Result(int result, DType dtype) {
  if (results_[result] < 0) return "";
  return parameters.Output({static_cast<BufferId>(operands_ + result)}, dtype);
}

}  // namespace tarry::codegen::cuda
