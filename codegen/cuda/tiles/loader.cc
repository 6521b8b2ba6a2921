// WriteLoader, declared in tile_writer.h.

#include "absl/strings/str_cat.h"
#include "codegen/cuda/tiles/tile_writer.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

// `depth` is where the slot starts on the factor's other axis.
void CopyTile(TileWriter& w, const TilePlace& place, const std::string& ring,
              std::string_view depth) {
  const TileKernel::Factor& factor = w.tiles.factors[place.factor];
  const std::string side =
      factor.on_rows ? "first_row" : StrCat("tile * ", w.tiling.columns);
  const bool deep = factor.other_is_contiguous;
  // Each block of a cluster copies its share of the lines to all.
  const int sharers = factor.on_rows ? 1 : w.tiling.cluster;
  const std::string share = sharers == 1 ? ""
                                         : StrCat(" + block % ", sharers, " * ",
                                                  place.lines / sharers);
  for (int box = 0; box < place.boxes; ++box) {
    const std::string arguments = StrCat(
        "at", Plus(place.at + box * place.lines * kLineBytes), share,
        sharers == 1 ? "" : " * 128", ", ",
        w.maps.at({place.factor, place.lines}), ", ", deep ? depth : side,
        Plus(box * kLineBytes / itemsize(factor.dtype)), ", ",
        deep ? side : depth, share, ", matrix", place.factor);
    w.code.Call(w.wgmma
                    ? StrCat("copy_box<", sharers, ">(", arguments, ", ", ring,
                             ".claimed())")
                    : StrCat("copy_lines<", place.lines, ">(", arguments, ")"));
  }
}

void Fill(TileWriter& w, TileRing::Role role,
          const std::vector<TilePlace>& filling, std::string_view depth) {
  const std::string ring = RingName(role);
  w.code.Let("u32", "at", StrCat(ring, ".claim()"));
  w.code.If(w.wgmma ? "thread % 32 == 0" : "");
  if (w.wgmma)
    w.code.Call(StrCat(ring, ".claimed().expect(",
                       filling.back().at + filling.back().bytes(), ")"));
  for (const TilePlace& place : filling) CopyTile(w, place, ring, depth);
  if (!w.wgmma) w.code.Call(StrCat(ring, ".claimed().arrive_after_copies()"));
  w.code.Close();
}

void FillRing(TileWriter& w, const TileRing& ring) {
  for (size_t i = 0; i < ring.fillings.size(); ++i) {
    const std::vector<TilePlace>& filling = ring.fillings[i];
    if (ring.role == TileRing::kStreamed) {
      w.code.For(
          "piece", "0",
          w.parameters.Size("pieces", w.layout.multiplications[i].pieces), "1",
          loop::For::kRolled);
      Fill(w, ring.role, filling, StrCat("piece * ", filling[0].other));
    } else {
      w.code.Scope();
      Fill(w, ring.role, filling, "0");
    }
    w.code.Close();
  }
}

void OpenTiles(TileWriter& w) {
  if (!w.tiles.states)
    return w.code.For("tile", "first_tile", "end_tile", "1",
                      loop::For::kRolled);
  const TileKernel::States& states = *w.tiles.states;
  w.code.Variable("LiveTiles", "live",
                  StrCat("{", w.parameters.Input({states.operand}, u8), " + (",
                         w.body.IndexText(states.first), ") + (i64)row_tile * ",
                         w.parameters.Size("states", states.row_stride),
                         ", first_tile, end_tile}"));
  w.code.Open({loop::For::kRolled, "int", "note", "live.next()",
               "notes.send(note), note >= 0", "note = live.next()"});
  w.code.Let("int", "tile", "note / 2");
}

}  // namespace

void WriteLoader(TileWriter& w) {
  const bool masked = w.tiles.states.has_value();
  w.code.Open({loop::For::kRolled, "int", "item",
               StrCat("block / ", w.tiling.cluster), StrCat("item < ", w.items),
               masked ? StrCat("item = next_item(", w.parameters.Counters(),
                               ", ", w.items, ")")
                      : StrCat("item += gridDim.x / ", w.tiling.cluster)});
  if (masked) w.code.Call("notes.send(item)");
  w.DecodeItem();
  for (size_t i = 0; i < w.tiles.factors.size(); ++i)
    w.code.Let("int", StrCat("matrix", i),
               w.body.IndexText(w.tiles.factors[i].matrix));
  if (w.tiling.resident) FillRing(w, w.layout.rings[0]);
  OpenTiles(w);
  for (const TileRing& ring : w.layout.rings) {
    if (ring.role != TileRing::kLeft) FillRing(w, ring);
  }
  w.code.Close();
  w.code.Close();
  if (masked) w.code.Call("notes.send(-1)");
  if (!w.wgmma) w.code.Add({loop::Barrier::kOwnCopies});
}

}  // namespace tarry::codegen::cuda
