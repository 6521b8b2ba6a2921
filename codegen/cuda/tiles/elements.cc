// The body of a tiled kernel and its uses; declared in tile_writer.h. Loops
// over a thread's elements count `j` for each eight columns, `h` for its two
// rows, and `e` for its two columns among the eight.

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/tiles/tile_writer.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;
using Use = TileKernel::Use;

// Stores go out this many columns at a time, which frees their registers.
constexpr int kStoredColumns = 64;

// A long sum is more accurate if each tile has its own.
bool SumsByTile(const Use& use) {
  return use.kind == Use::kReduce && use.combiner == Combiner::kSum &&
         use.dtype == f32;
}

// One form of a tile's arithmetic.
class ElementWriter {
 public:
  ElementWriter(TileWriter& writer, bool whole)
      : w_(writer),
        code_(writer.code),
        whole_(whole),
        guards_(!whole && writer.ragged()),
        count_(writer.tiling.columns / 2),
        outer_names_(writer.names) {}

  void Run() && {
    ForEach(w_, Use::kReduce, [&](const Use& use, int u) {
      if (!use.shift) return;
      code_.Registers("float", StrCat("x", u), {count_});
      Keep(use, u);
    });
    std::move(*this).Consume();
  }

  // The same for both forms at once, given that IsMaskedFirst. What the mask
  // changes is then mended in place.
  void RunBoth(const std::string& partial) && {
    ForEach(w_, Use::kReduce, [&](const Use& use, int u) {
      if (!use.shift) return;
      code_.Registers("float", StrCat("x", u), {count_});
      Keep(use, u);
      code_.If(partial);
      ElementWriter(w_, false).Keep(use, u);
      code_.Close();
      w_.names.erase(use.value[0]);
      w_.names.erase(use.value[1]);
    });
    std::move(*this).Consume();
  }

 private:
  void Keep(const Use& use, int u) {
    OpenElements({ValueOf(use)}, "0", count_ / 4);
    code_.Assign(StrCat("x", u, "[i]"),
                 Guarded(use, w_.body.value_name(ValueOf(use))));
    CloseElements();
    w_.names[ValueOf(use)] = StrCat("x", u, "[i]");
  }

  void Consume() && {
    RaiseMaxima();
    std::vector<ValueId> roots;
    for (int u = 0; u < std::ssize(w_.tiles.uses); ++u) {
      const Use& use = w_.tiles.uses[u];
      if (use.shift) continue;
      roots.push_back(ValueOf(use));
      Declare(use, u);
    }
    const int chunk = w_.tiles.Has(Use::kStore)
                          ? std::min(kStoredColumns, w_.tiling.columns)
                          : w_.tiling.columns;
    code_.Unrolled("chunk", w_.tiling.columns / chunk);
    ForEach(w_, Use::kStore, [&](const Use& use, int u) {
      code_.Registers(RegisterType(use.dtype), StrCat("stored", u),
                      {chunk / 2});
    });
    OpenElements(roots, StrCat("chunk * ", chunk / 8), chunk / 8);
    for (int u = 0; u < std::ssize(w_.tiles.uses); ++u)
      Take(w_.tiles.uses[u], u);
    CloseElements();
    ForEach(w_, Use::kStore,
            [&](const Use& use, int u) { Store(use, u, chunk); });
    code_.Close();
    for (int u = 0; u < std::ssize(w_.tiles.uses); ++u)
      Conclude(w_.tiles.uses[u], u);
    w_.names = outer_names_;
  }

  ValueId ValueOf(const Use& use) const { return use.value[whole_ ? 1 : 0]; }

  // The element, or where it lies beyond the edge, one that changes nothing.
  std::string Guarded(const Use& use, const std::string& element) const {
    return guards_ ? StrCat("inside ? ", element, " : ", IdentityOf(use))
                   : element;
  }

  bool LoadsPairs(const Value& load) const {
    const ir::IndexPool& pool = w_.kernel.indices;
    const ir::Sum& sum = pool[load.index];
    return !guards_ && load.memory.alignment >= 2 * itemsize(load.dtype) &&
           pool.Stride(load.index, w_.tiles.column) == 1 &&
           (pool.NonlinearVars(load.index) & Bit(w_.tiles.column)) == 0 &&
           pool.DataValues(load.index).empty() && sum.constant % 2 == 0 &&
           std::ranges::count_if(
               sum.terms, [](ir::Term t) { return t.weight % 2 != 0; }) == 1;
  }

  void OpenElements(absl::Span<const ValueId> roots, const std::string& first,
                    int count) {
    const std::string column = VarName(w_.tiles.column);
    const std::vector<ValueId> needed =
        Needed(w_.kernel, roots, [&](ValueId id) {
          return w_.names.contains(id) || w_.values.is_ready[id];
        });
    names_ = w_.names;
    code_.Unrolled("step", count);
    code_.Let("int", "j", StrCat(first, " + step"));
    code_.Let("idx", column, "first_column + 8 * j + 2 * quarter");
    code_.Let("idx", "column", column);
    for (const ValueId id : needed) {
      if (std::ranges::count(w_.values.of_columns, id) == 0) continue;
      code_.Let("auto", StrCat("pair", id),
                StrCat("((const Pair<", RegisterType(w_.kernel[id].dtype),
                       ">*)", ColumnArray(w_, id), ")[4 * j + quarter]"));
      w_.names[id] = StrCat("pair", id, ".at[e]");
    }
    w_.OpenRows();
    for (const ValueId id : needed) {
      const Value& value = w_.kernel[id];
      if (value.kind != Value::kLoad || w_.names.contains(id) ||
          !LoadsPairs(value))
        continue;
      code_.Let("auto", StrCat("pair", id),
                StrCat("*(const Pair<", StorageType(value.dtype), ">*)&",
                       w_.body.Element(value)));
      w_.names[id] = FromStorage(value.dtype, StrCat("pair", id, ".at[e]"));
    }
    code_.Unrolled("e", 2);
    code_.Let("int", "i", "4 * j + 2 * h + e");
    if (guards_)
      code_.Let("bool", "inside", StrCat("column + e < ", w_.columns));
    code_.Let("idx", column,
              guards_ ? StrCat("inside ? column + e : ", w_.columns, " - 1")
                      : "column + e");
    w_.Evaluate(roots);
  }

  void CloseElements() {
    for (int loop = 0; loop < 3; ++loop) code_.Close();
    w_.names = names_;
  }

  void RaiseMaxima() {
    ForEach(w_, Use::kReduce, [&](const Use& use, int u) {
      if (!use.shift) return;
      code_.Registers("float", StrCat("shift", u), {2});
      code_.Call(StrCat("raise_maximum(state", u, ", x", u, ", shift", u,
                        ", repair", u, ")"));
      w_.names[ValueOf(use)] = StrCat("x", u, "[i]");
      w_.names[*use.shift] = StrCat("shift", u, "[h]");
    });
  }

  void Declare(const Use& use, int u) {
    if (SumsByTile(use))
      code_.Variable("Sum<float>", StrCat("tile_sum", u, "[2]"), "{}");
    if (use.kind == Use::kSelect)
      code_.Variable("u32", StrCat("chosen", u, "[2]"), "{}");
    if (use.kind == Use::kSelect ||
        (use.kind == Use::kProduct && !w_.tiling.overlaps))
      code_.Registers("float", StrCat("weights", u), {count_});
  }

  void Take(const Use& use, int u) {
    if (use.shift) return;
    const ValueId id = ValueOf(use);
    const std::string element = w_.body.value_name(id);
    const std::string state =
        StrCat(SumsByTile(use) ? "tile_sum" : "state", u, "[h]");
    const std::string guard = guards_ ? "inside" : "";
    const Value& value = w_.kernel[id];
    if (use.transposes) {
      code_.AddIf(
          StrCat("own_row + 8 * h < ", w_.rows, guards_ ? " && inside" : ""),
          {loop::Assign{
              StrCat(w_.Result(use.result, use.dtype), "[((i64)line * ",
                     w_.columns, " + column + e) * ", w_.rows,
                     " + own_row + 8 * h]"),
              ToStorage(use.dtype, w_.Unrounded(id))}});
    } else if (use.kind == Use::kStore) {
      code_.Assign(StrCat("stored", u, "[4 * step + 2 * h + e]"),
                   w_.Unrounded(id));
    } else if (use.kind == Use::kProduct) {
      code_.Assign(
          StrCat("weights", u, "[i]"),
          Guarded(use, value.dtype == f32 ? element : w_.Unrounded(id)));
    } else if (use.kind == Use::kSelect) {
      code_.Assign(StrCat("weights", u, "[i]"), element);
      code_.AddIf(
          StrCat(guard, guards_ ? " && " : "", state, ".may_enter(", element,
                 ")"),
          {loop::Call{StrCat("chosen", u, "[h] |= 1U << (2 * j + e)")}});
    } else if (ir::GivesIndex(use.combiner)) {
      code_.AddIf(
          guard,
          {loop::Call{StrCat(state, ".add_later(", element, ", column + e)")}});
    } else if (SumsByTile(use) && value.Is(Op::kMultiply) &&
               value.math == Math::fast && !w_.names.contains(id)) {
      code_.AddIf(guard,
                  {loop::Call{StrCat(
                      state, ".add(", w_.body.value_name(value.operands[0]),
                      ", ", w_.body.value_name(value.operands[1]), ")")}});
    } else {
      code_.AddIf(guard, {loop::Call{StrCat(state, ".add(", element, ")")}});
    }
  }

  void Store(const Use& use, int u, int chunk) {
    const std::string result = w_.Result(use.result, use.dtype);
    if (result.empty() || use.transposes) return;
    const std::string first = StrCat("(first_column + chunk * ", chunk, ")");
    StoreFragments(
        w_, use, chunk, w_.tiles.columns,
        StrCat(result, " + ((i64)line * ", w_.rows, " + warp_row) * ",
               w_.columns, " + ", first, ", ", w_.columns, ", ", w_.rows,
               " - warp_row, ", w_.columns, " - ", first, ", stored", u));
  }

  void Conclude(const Use& use, int u) {
    if (use.kind == Use::kProduct && !w_.tiling.overlaps) {
      code_.Call(StrCat("pack_fragments<",
                        name(w_.tiles.factors[use.factor].dtype), ">(left", u,
                        ", weights", u, ")"));
    }
    if (use.kind != Use::kSelect && !SumsByTile(use)) return;
    code_.Unrolled("h", 2);
    const std::string state = StrCat("state", u, "[h]");
    if (use.kind == Use::kSelect) {
      code_.Call(StrCat(state, ".offer(weights", u, ", h, chosen", u,
                        "[h], first_column)"));
    } else {
      code_.Assign(
          StrCat(state, ".value"),
          StrCat("fma(", state, ".value, ",
                 use.shifted_by ? StrCat("repair", *use.shifted_by, "[h]")
                                : "1.0f",
                 ", tile_sum", u, "[h].value)"));
    }
    code_.Close();
  }

  TileWriter& w_;
  loop::Builder& code_;
  const bool whole_;
  const bool guards_;
  const int count_;  // A thread's elements in a tile.
  const absl::flat_hash_map<ValueId, std::string> outer_names_;
  absl::flat_hash_map<ValueId, std::string>
      names_;  // Outside the element loops.
};

bool LoadsElements(const TileWriter& w) {
  return std::ranges::any_of(w.kernel.values(), [&](const Value& value) {
    return value.kind == Value::kLoad && (value.vars & Bit(w.tiles.row)) != 0 &&
           (value.vars & Bit(w.tiles.column)) != 0;
  });
}

// Whether whole tiles gain enough to be worth a form of their own.
bool HasWholeForm(const TileWriter& w) {
  if (std::ranges::any_of(w.tiles.uses, [](const Use& use) {
        return use.value[0] != use.value[1];
      }))
    return true;
  return w.ragged() && w.tiles.columns > w.tiling.columns &&
         (!w.tiles.Has(Use::kStore) || LoadsElements(w));
}

// Whether the forms differ only in the elements of running maxima, so that all
// else can be as in a whole tile. Beyond the edge, only a bare weight is sure
// to be zero.
bool IsMaskedFirst(const TileWriter& w) {
  const auto has_shift = [](const Use& use) { return use.shift.has_value(); };
  const std::vector<Use>& uses = w.tiles.uses;
  if (std::ranges::count_if(uses, has_shift) != 1 ||
      (w.ragged() && LoadsElements(w)))
    return false;
  const TileKernel::Forms x = std::ranges::find_if(uses, has_shift)->value;
  std::set<TileKernel::Forms> pairs;
  for (const Use& use : uses) {
    if (!use.shift && w.ragged() &&
        !(use.shifted_by && w.kernel[use.value[0]].Is(Op::kExp)))
      return false;
    pairs.insert(use.value);
  }
  // Operands come before their users, so each pair is met once.
  while (!pairs.empty()) {
    const TileKernel::Forms pair =
        pairs.extract(std::prev(pairs.end())).value();
    if (pair == x) continue;
    Value a = w.kernel[pair[0]];
    const Value& b = w.kernel[pair[1]];
    if (pair[0] == x[0] || pair[1] == x[1]) return false;
    if (pair[0] == pair[1] && w.values.is_ready[pair[0]]) continue;
    if (w.values.is_ready[pair[0]] || a.operands.size() != b.operands.size())
      return false;
    for (size_t i = 0; i < a.operands.size(); ++i)
      pairs.insert(
          {std::exchange(a.operands[i], b.operands[i]), b.operands[i]});
    if (a != b) return false;
  }
  return true;
}

}  // namespace

void PrefetchElements(TileWriter& w) {
  const ir::IndexPool& pool = w.kernel.indices;
  for (const Value& load : w.kernel.values()) {
    if (load.kind != Value::kLoad || (load.vars & Bit(w.tiles.row)) == 0 ||
        pool.Stride(load.index, w.tiles.column) != 1 ||
        !pool.DataValues(load.index).empty()) {
      continue;
    }
    const int in_line = kLineBytes / itemsize(load.dtype);
    w.OpenRows();
    w.code.For("own", StrCat("quarter * ", in_line), StrCat(w.tiling.columns),
               StrCat(4 * in_line));
    w.code.Let("idx", VarName(w.tiles.column),
               StrCat("lesser<idx>(first_column + own, ", w.columns, " - 1)"));
    w.code.Call(StrCat("prefetch(&", w.body.Element(load), ")"));
    w.code.Close();
    w.code.Close();
  }
}

void WriteElements(TileWriter& w, std::string_view partial) {
  for (int u = 0; u < std::ssize(w.tiles.uses); ++u) {
    const Use& use = w.tiles.uses[u];
    if (use.shift) w.code.Registers("float", StrCat("repair", u), {2});
    if (use.kind == Use::kProduct && w.tiling.overlaps)
      w.code.Registers("float", StrCat("weights", u), {w.tiling.columns / 2});
  }
  const bool has_whole_form = HasWholeForm(w);
  if (has_whole_form && IsMaskedFirst(w))
    return ElementWriter(w, true).RunBoth(std::string(partial));
  w.code.If(has_whole_form ? std::string(partial) : "");
  ElementWriter(w, false).Run();
  w.code.Close();
  if (!has_whole_form) return;
  w.code.Else();
  ElementWriter(w, true).Run();
  w.code.Close();
}

}  // namespace tarry::codegen::cuda
