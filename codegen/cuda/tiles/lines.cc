// What a tiled kernel does once for each row or column; declared in
// tile_writer.h.

#include "absl/strings/str_cat.h"
#include "codegen/cuda/tiles/tile_writer.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;
using Use = TileKernel::Use;

bool Descends(const Use& use) {
  return use.combiner == Combiner::kMax || use.combiner == Combiner::kArgMax;
}

std::string StateType(const Use& use) {
  const std::string_view descends = Descends(use) ? "true" : "false";
  if (use.kind == Use::kSelect)
    return StrCat("Leaders<", use.kept, ", ", descends, ">");
  if (ir::GivesIndex(use.combiner))
    return StrCat("Best<", RegisterType(use.dtype), ", u32, ", descends, ">");
  return StrCat(ReducerOf(use.combiner).cuda.state, "<",
                RegisterType(use.dtype), ">");
}

void StoreTotal(TileWriter& w, const Use& use, int u) {
  const std::string state = StrCat("state", u, "[h]");
  const std::string values = w.Result(use.result, use.dtype);
  const std::string positions =
      use.kind == Use::kSelect || ir::GivesIndex(use.combiner)
          ? w.Result(use.result + 1, i64)
          : "";
  if (use.kind == Use::kSelect) {
    const auto own = [&](const std::string& pointer) {
      return pointer.empty() ? "nullptr"
                             : StrCat(pointer, " + place_of_row * ", use.kept);
    };
    return w.code.AddIf("is_row",
                        {loop::Call{StrCat(state, ".store(", own(values), ", ",
                                           own(positions), ")")}});
  }
  w.code.Call(StrCat("merge_in_warp<1, 4>(", state, ")"));
  if (use.total) w.names[*use.total] = StrCat(state, ".value");
  w.code.If("is_row && quarter == 0");
  if (!values.empty())
    w.code.Assign(StrCat(values, "[place_of_row]"), StrCat(state, ".value"));
  if (!positions.empty())
    w.code.Assign(StrCat(positions, "[place_of_row]"),
                  StrCat(state, ".result(", IdentityOf(use), ")"));
  w.code.Close();
}

}  // namespace

std::string IdentityOf(const Use& use) {
  const DType dtype = ir::ComputeType(use.dtype);
  const Combiner combiner = !ir::GivesIndex(use.combiner) ? use.combiner
                            : Descends(use)               ? Combiner::kMax
                                                          : Combiner::kMin;
  return LiteralText(ir::Identity(combiner, dtype), dtype);
}

std::string ColumnArray(const TileWriter& w, ValueId id) {
  int at = 0;
  for (const ValueId each : w.values.of_columns)
    at += each < id ? w.tiling.columns *
                          itemsize(ir::ComputeType(w.kernel[each].dtype))
                    : 0;
  return StrCat("in_shared<", RegisterType(w.kernel[id].dtype), ">(columns_at",
                Plus(at), ")");
}

void StoreFragments(TileWriter& w, const Use& use, int columns,
                    int64_t line_length, std::string_view arguments) {
  const bool aligned =
      line_length * itemsize(use.dtype) % ir::kVectorBytes == 0;
  w.code.Call(StrCat("store_fragments<", columns, ", ",
                     aligned ? "true" : "false", ">(", arguments, ", own_at)"));
}

void StartRows(TileWriter& w) {
  for (const ValueId id : w.values.of_rows)
    w.code.Registers(RegisterType(w.kernel[id].dtype), StrCat("of_row", id),
                     {2});
  for (int u = 0; u < std::ssize(w.tiles.uses); ++u) {
    const Use& use = w.tiles.uses[u];
    if (use.kind == Use::kProduct) {
      w.code.Variable("float",
                      StrCat("totals", u, "[",
                             WidthOf(w.tiles.factors[use.factor]) / 2, "]"),
                      "{}");
    } else if (use.kind != Use::kStore) {
      w.code.Registers(StateType(use), StrCat("state", u), {2});
    }
  }
  w.OpenRows();
  w.Evaluate(w.values.of_rows);
  for (const ValueId id : w.values.of_rows)
    w.code.Assign(StrCat("of_row", id, "[h]"), StrCat("v", id));
  ForEach(w, Use::kReduce, [&](const Use& use, int u) {
    w.code.Assign(StrCat("state", u, "[h]"),
                  StrCat("{", IdentityOf(use),
                         ir::GivesIndex(use.combiner) ? ", ~0U}" : "}"));
  });
  w.code.Close();
  for (const ValueId id : w.values.of_rows)
    w.names[id] = StrCat("of_row", id, "[h]");
}

void WriteColumns(TileWriter& w) {
  w.OpenItems();
  w.OpenTiles();
  w.code.Let("u32", "columns_at", "columns.claim()");
  w.code.Unrolled("j",
                  ir::CeilDiv(w.tiling.columns, 32 * int64_t{kSpareWarps}));
  w.code.Let("int", "own",
             StrCat(32 * kSpareWarps, " * j + thread % 128 - 32"));
  w.code.Let("idx", VarName(w.tiles.column),
             StrCat("lesser<idx>(first_column + own, ", w.columns, " - 1)"));
  w.Evaluate(w.values.of_columns);
  w.code.If(StrCat("own < ", w.tiling.columns));
  for (const ValueId id : w.values.of_columns)
    w.code.Assign(StrCat(ColumnArray(w, id), "[own]"), StrCat("v", id));
  w.code.Close();
  w.code.Close();
  w.code.Call("columns.claimed().arrive()");
  w.code.Close();
  w.code.Close();
}

void FinishRows(TileWriter& w) {
  if (w.tiles.Has(Use::kStore)) return;
  ForEach(w, Use::kProduct, [&](const Use& use, int u) {
    if (use.scale) w.code.Registers("float", StrCat("scale", u), {2});
  });
  w.names.clear();
  w.OpenRows();
  w.code.Let("bool", "is_row", StrCat("own_row + 8 * h < ", w.rows));
  w.code.Let("i64", "place_of_row",
             StrCat("((i64)line * ", w.rows, " + own_row + 8 * h) * ", w.parts,
                    " + part"));
  for (const Use::Kind kind : {Use::kReduce, Use::kSelect})
    ForEach(w, kind, [&](const Use& use, int u) { StoreTotal(w, use, u); });
  ForEach(w, Use::kProduct, [&](const Use& use, int u) {
    if (!use.scale) return;
    w.code.Scope();
    w.Evaluate({*use.scale});
    w.code.Assign(StrCat("scale", u, "[h]"), w.body.value_name(*use.scale));
    w.code.Close();
  });
  w.code.Close();
  ForEach(w, Use::kProduct, [&](const Use& use, int u) {
    const std::string result = w.Result(use.result, use.dtype);
    if (result.empty()) return;
    const TileKernel::Factor& factor = w.tiles.factors[use.factor];
    const std::string width = w.parameters.Size("width", factor.other);
    if (use.scale)
      w.code.Call(StrCat("scale_rows(totals", u, ", scale", u, ")"));
    StoreFragments(
        w, use, WidthOf(factor), factor.other,
        StrCat(result, " + (((i64)line * ", w.rows, " + warp_row) * ", w.parts,
               " + part) * ", width, ", ", w.parts, " * ", width, ", ", w.rows,
               " - warp_row, ", width, ", totals", u));
  });
}

}  // namespace tarry::codegen::cuda
