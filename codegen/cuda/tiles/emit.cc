// EmitTiles, declared in tile_kernel.h: the roles of a block's warps, and the
// order in which those that compute start and await their products.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/cuda/tiles/instruction.h"
#include "codegen/cuda/tiles/tile_writer.h"
#include "codegen/cuda/tiles/tiling.h"
#include "ir/check.h"

namespace tarry::codegen {
namespace cuda {
namespace {

using absl::StrCat;
using Use = TileKernel::Use;

class BlockWriter {
 public:
  explicit BlockWriter(TileWriter& writer)
      : w_(writer),
        code_(writer.code),
        tiles_(writer.tiles),
        tiling_(writer.tiling),
        alternates_(tiling_.groups == 2 && tiling_.overlaps) {}

  void Run() && {
    StartRings();
    // The shuffle tells the compiler that a warp's lanes agree.
    code_.Let("u32", "group", "__shfl_sync(~0U, (u32)thread / 128, 0)");
    const bool moves_registers = w_.wgmma && tiling_.groups > 1;
    code_.If(StrCat("group == ", tiling_.groups));
    if (moves_registers)
      code_.Call(StrCat("keep_registers<", tiling_.groups == 2 ? 24 : 32,
                        ", false>()"));
    code_.If("thread % 128 < 32");
    WriteLoader(w_);
    code_.Close();
    if (HasRing(TileRing::kColumns)) {
      code_.Else();
      WriteColumns(w_);
      code_.Close();
    }
    code_.Close();
    code_.Else();
    if (moves_registers)
      code_.Call(StrCat("keep_registers<",
                        RegisterLimit(tiling_.groups, w_.target), ", true>()"));
    WriteItems();
    code_.Close();
    // Other blocks may still signal this one's barriers.
    if (tiling_.cluster > 1) code_.Add({loop::Barrier::kCluster});
  }

 private:
  void StartRings() {
    const std::string_view traps = w_.target.traps_hangs ? "true" : "false";
    std::vector<std::string> starts;
    const auto declare = [&](const std::string& name, const TileRing& ring,
                             bool async, int fillers, int readers) {
      code_.Variable(
          StrCat("Ring<", ring.slots, ", ", ring.slot_bytes, ", ", ring.at,
                 ", ", ring.barriers_at, ", ", async ? tiling_.cluster : 1,
                 async ? ", true, " : ", false, ", traps, ">"),
          name);
      starts.push_back(StrCat(name, ".start(", fillers, ", ", readers, ")"));
    };
    const int warps = 4 * tiling_.groups;
    for (const TileRing& ring : w_.layout.rings) {
      const bool copied = ring.role != TileRing::kColumns;
      declare(RingName(ring.role), ring, copied && w_.wgmma,
              !copied    ? 32 * kSpareWarps
              : w_.wgmma ? 1
                         : 32,
              warps);
    }
    if (tiles_.states) {
      declare("notes",
              {.slot_bytes = 4,
               .slots = kNoteSlots,
               .at = w_.layout.notes_at,
               .barriers_at = w_.layout.notes_at + 4 * kNoteSlots},
              false, 1,
              warps + (HasRing(TileRing::kColumns) ? kSpareWarps : 0));
    }
    code_.If("thread == 0");
    for (std::string& start : starts) code_.Call(std::move(start));
    code_.Call("publish_barriers()");
    code_.Close();
    code_.Add({tiling_.cluster > 1 ? loop::Barrier::kCluster
                                   : loop::Barrier::kBlock});
  }

  void WriteItems() {
    code_.Let("int", "quarter", "thread % 4");
    code_.Let("u32", "own_at",
              StrCat(w_.layout.staging_at, " + thread / 32 * ", kStagingBytes));
    if (alternates_)
      code_.AddIf("group == 1", {loop::Call{"pass_turn(group)"}});
    w_.OpenItems();
    code_.Let("int", "warp_row", "first_row + thread / 32 * 16");
    code_.Let("int", "own_row", "warp_row + thread % 32 / 4");
    StartRows(w_);
    Take(TileRing::kLeft);
    if (tiling_.overlaps) {
      WriteOverlappedTiles();
    } else {
      WriteTiles();
    }
    FinishRows(w_);
    code_.Close();
  }

  void WriteTiles() {
    w_.OpenTiles();
    DeclareTileRegisters();
    if (tiling_.resident) {
      Take(TileRing::kFirst);
      Take(TileRing::kBoth);
      Issue([&] { MultiplyResident(); });
      AwaitSums(0);
      Release(TileRing::kFirst);
    } else {
      PrefetchElements(w_);
      for (size_t m = 0; m < w_.layout.multiplications.size(); ++m)
        MultiplyStreamed(m);
    }
    Elements();
    if (tiles_.Has(Use::kProduct)) {
      Repair();
      Take(TileRing::kSecond);
      Issue([&] { MultiplySeconds("rights_at"); });
      AwaitSeconds();
      ReleaseSeconds();
    }
    code_.Close();
    Release(TileRing::kLeft);
  }

  // A tile's second products start after the next tile's first ones, and run
  // during its arithmetic.
  void WriteOverlappedTiles() {
    code_.If("note >= 0");
    code_.Variable("int", "first_column", w_.FirstColumn());
    DeclareTileRegisters();
    Take(TileRing::kFirst);
    Take(TileRing::kBoth);
    if (HasRing(TileRing::kBoth)) code_.Variable("u32", "held_at", "rights_at");
    Issue([&] { MultiplyResident(); });
    AwaitSums(0);
    Release(TileRing::kFirst);
    code_.Open({loop::For::kRolled, "bool", "started", "false", "true",
                "started = true"});
    Elements();
    AwaitSeconds();
    code_.If("started");
    ReleaseSeconds();
    code_.Close();
    Repair();
    code_.Assign("note", w_.NextNote());
    code_.AddIf("note < 0", {loop::Jump::kBreak});
    code_.Assign("first_column", w_.FirstColumn());
    Take(TileRing::kFirst);
    Take(TileRing::kBoth);
    Issue([&] {
      MultiplyResident();
      Take(TileRing::kSecond);
      MultiplySeconds("held_at");
    });
    if (HasRing(TileRing::kBoth)) code_.Assign("held_at", "rights_at");
    AwaitSums(1);
    Release(TileRing::kFirst);
    code_.Close();
    Release(TileRing::kLeft);
    Take(TileRing::kSecond);
    MultiplySeconds("held_at");
    AwaitSeconds();
    ReleaseSeconds();
    code_.Close();
    code_.Else();
    Release(TileRing::kLeft);
    code_.Close();
  }

  void Elements() {
    std::vector<std::string> reasons;
    if (tiles_.states) reasons.emplace_back("note % 2 != 0");
    if (w_.ragged())
      reasons.push_back(
          StrCat("first_column + ", tiling_.columns, " > ", w_.columns));
    Take(TileRing::kColumns);
    WriteElements(w_, absl::StrJoin(reasons, " || "));
    Release(TileRing::kColumns);
  }

  bool HasRing(TileRing::Role role) const {
    return std::ranges::count(w_.layout.rings, role, &TileRing::role) > 0;
  }

  void Take(TileRing::Role role) {
    if (HasRing(role))
      code_.Let("u32", StrCat(RingName(role), "_at"),
                StrCat(RingName(role), ".take()"));
  }

  void Release(TileRing::Role role) {
    if (HasRing(role)) code_.Call(StrCat(RingName(role), ".release()"));
  }

  void ReleaseSeconds() {
    Release(TileRing::kBoth);
    Release(TileRing::kSecond);
  }

  std::string_view SumType(const Multiplication& each) const {
    return RegisterType(
        tiles_.body[tiles_.products[each.products[0]].sums].dtype);
  }

  int ColumnsOf(const Multiplication& each) const {
    return tiling_.columns * static_cast<int>(each.products.size());
  }

  void DeclareTileRegisters() {
    for (size_t m = 0; m < w_.layout.multiplications.size(); ++m) {
      const Multiplication& each = w_.layout.multiplications[m];
      code_.Registers(SumType(each), StrCat("sums", m), {ColumnsOf(each) / 2});
      for (int64_t i = 0; i < std::ssize(each.products); ++i) {
        w_.names[tiles_.products[each.products[i]].sums] =
            StrCat("sums", m, "[i", Plus(i * tiling_.columns / 2), "]");
      }
    }
    ForEach(w_, Use::kProduct, [&](const Use&, int u) {
      code_.Registers("u32", StrCat("left", u), {tiling_.columns / 4});
    });
  }

  // The factor's tile in the slot at `slot`, or by default in the one that its
  // ring has just given.
  std::string TileOf(int factor, std::initializer_list<TileRing::Role> roles,
                     bool deep, size_t filling = 0,
                     std::string_view both_at = "rights_at") const {
    for (const TileRing& ring : w_.layout.rings) {
      if (std::ranges::count(roles, ring.role) == 0) continue;
      for (const TilePlace& place : ring.fillings[filling]) {
        if (place.factor != factor) continue;
        return StrCat("Tile<", place.lines, ", ", deep ? "true" : "false", ">{",
                      ring.role == TileRing::kBoth
                          ? both_at
                          : RingName(ring.role) + "_at",
                      Plus(place.at), "}",
                      tiles_.factors[factor].on_rows ? ".of_group(group)" : "");
      }
    }
    TARRY_UNREACHABLE();
  }

  void Multiply(const Instruction& instruction, int steps,
                std::string_view arguments) {
    std::string& name = instructions_[instruction.Definition("", w_.wgmma)];
    if (name.empty())
      w_.types += instruction.Definition(name = w_.NewName("Step"), w_.wgmma);
    code_.Call(StrCat(w_.wgmma ? "multiply_async<" : "multiply_in_warp<", name,
                      ", ", steps, ">(", arguments, ")"));
  }

  void MultiplyFirst(size_t m, std::string_view sums, std::string_view adds) {
    const Multiplication& each = w_.layout.multiplications[m];
    const TileKernel::Product& product = tiles_.products[each.products[0]];
    const TileKernel::Factor& right = tiles_.factors[product.right];
    const TileKernel::Factor& left =
        tiles_.factors[product.left.value_or(product.right)];
    const auto tile = [&](int factor) {
      const bool deep = tiles_.factors[factor].other_is_contiguous;
      return tiling_.resident
                 ? TileOf(factor,
                          {TileRing::kLeft, TileRing::kFirst, TileRing::kBoth},
                          deep)
                 : TileOf(factor, {TileRing::kStreamed}, deep, m);
    };
    Multiply({left.dtype, right.dtype, ColumnsOf(each), !product.left,
              left.other_is_contiguous, right.other_is_contiguous},
             each.steps,
             StrCat(sums, ", ",
                    product.left ? tile(*product.left) : "Fragments{fragments}",
                    ", ", tile(product.right), ", ", adds));
  }

  // These do nothing for mma.sync, which has ended when it returns.
  void Async(std::string call) {
    if (w_.wgmma) code_.Call(std::move(call));
  }
  void Pin(std::string_view registers) {
    Async(StrCat("pin(", registers, ")"));
  }

  void Issue(absl::FunctionRef<void()> products) {
    if (alternates_) code_.Call("take_turn(group)");
    products();
    if (alternates_) code_.Call("pass_turn(group)");
  }

  void MultiplyResident() {
    Async("start_products()");
    for (size_t m = 0; m < w_.layout.multiplications.size(); ++m)
      MultiplyFirst(m, StrCat("sums", m), "false");
    Async("commit_products()");
  }

  void AwaitSums(int pending) {
    Async(StrCat("await_products<", pending, ">()"));
    for (size_t m = 0; m < w_.layout.multiplications.size(); ++m)
      Pin(StrCat("sums", m));
  }

  // A piece's product that has ended when the next piece starts.
  void MultiplyPiece(size_t m, const std::string& sums, std::string_view adds) {
    Take(TileRing::kStreamed);
    Async("start_products()");
    MultiplyFirst(m, sums, adds);
    Async("commit_products()");
    Async("await_products<0>()");
    Pin(sums);
    Release(TileRing::kStreamed);
  }

  void MultiplyStreamed(size_t m) {
    const Multiplication& each = w_.layout.multiplications[m];
    const std::string sums = StrCat("sums", m);
    code_.Unrolled("i", ColumnsOf(each) / 2);
    code_.Assign(StrCat(sums, "[i]"), "0");
    code_.Close();
    if (tiles_.computed) {
      Pin(sums);
      return WriteComputed(w_, *tiles_.computed, each.pieces, [&] {
        Pin("fragments");
        MultiplyPiece(m, sums, "true");
      });
    }
    code_.For("piece", "0", w_.parameters.Size("pieces", each.pieces), "1",
              loop::For::kRolled);
    if (each.promotes) {
      code_.Registers("float", "few", {ColumnsOf(each) / 2});
      MultiplyPiece(m, "few", "false");
      code_.Unrolled("i", ColumnsOf(each) / 2);
      code_.Assign(StrCat(sums, "[i]"), StrCat(sums, "[i] + few[i]"));
      code_.Close();
      return code_.Close();
    }
    if (!w_.wgmma) {
      MultiplyPiece(m, sums, "true");
      return code_.Close();
    }
    Take(TileRing::kStreamed);
    Pin(sums);
    Async("start_products()");
    MultiplyFirst(m, sums, "true");
    Async("commit_products()");
    Async("await_products<1>()");
    code_.If("piece > 0");
    Release(TileRing::kStreamed);
    code_.Close();
    code_.Close();
    Async("await_products<0>()");
    Pin(sums);
    Release(TileRing::kStreamed);
  }

  // Readies the registers of the second products.
  void Repair() {
    ForEach(w_, Use::kProduct, [&](const Use& use, int u) {
      if (use.shifted_by)
        code_.Call(
            StrCat("scale_rows(totals", u, ", repair", *use.shifted_by, ")"));
      if (tiling_.overlaps) {
        code_.Call(StrCat("pack_fragments<",
                          name(tiles_.factors[use.factor].dtype), ">(left", u,
                          ", weights", u, ")"));
      }
      Pin(StrCat("totals", u));
      Pin(StrCat("left", u));
    });
  }

  void MultiplySeconds(std::string_view both_at) {
    Async("start_products()");
    ForEach(w_, Use::kProduct, [&](const Use& use, int u) {
      const TileKernel::Factor& factor = tiles_.factors[use.factor];
      const bool deep = !factor.other_is_contiguous;
      Multiply({factor.dtype, factor.dtype, WidthOf(factor), true, true, deep},
               tiling_.columns / 16,
               StrCat("totals", u, ", Fragments{left", u, "}, ",
                      TileOf(use.factor, {TileRing::kBoth, TileRing::kSecond},
                             deep, 0, both_at),
                      ", true"));
    });
    Async("commit_products()");
  }

  void AwaitSeconds() {
    Async("await_products<0>()");
    ForEach(w_, Use::kProduct,
            [&](const Use&, int u) { Pin(StrCat("totals", u)); });
  }

  TileWriter& w_;
  loop::Builder& code_;
  const TileKernel& tiles_;
  const Tiling& tiling_;
  const bool alternates_;  // Two warpgroups start their products in turn.
  absl::flat_hash_map<std::string, std::string> instructions_;
};

std::string Detail(const TileWriter& w) {
  const Tiling& tiling = w.tiling;
  return StrCat(tiling.rows(), " x ", tiling.columns, " by ",
                w.wgmma ? "wgmma" : "mma.sync",
                w.tiles.computed ? ", one factor computed in registers" : "",
                w.tiles.states ? ", skipping masked tiles" : "",
                tiling.parts > 1 && !w.tiles.Has(Use::kStore)
                    ? StrCat(", rows in ", tiling.parts, " parts")
                    : "");
}

std::vector<std::string_view> Tags(const TileWriter& w) {
  std::vector<std::string_view> tags = {
      w.wgmma ? "wgmma" : "mma.sync",
      w.tiling.resident ? "resident" : "streamed"};
  const std::pair<bool, std::string_view> others[] = {
      {w.tiling.overlaps, "overlapped"},
      {w.tiling.cluster > 1, "cluster"},
      {w.tiling.parts > 1 && !w.tiles.Has(Use::kStore), "split"},
      {w.tiles.computed.has_value(), "computed"},
      {w.tiles.states.has_value(), "masked"},
      {w.tiles.Has(Use::kProduct), "chained"},
      {w.tiles.Has(Use::kSelect), "selects"}};
  for (const auto& [holds, tag] : others) {
    if (holds) tags.push_back(tag);
  }
  return tags;
}

}  // namespace
}  // namespace cuda

Emitted EmitTiles(const TileKernel& kernel, absl::Span<const Memory> operands,
                  absl::Span<const BufferId> results, int32_t index_flag,
                  const Target& target) {
  cuda::TileWriter w(kernel, results, operands.size(), target);
  for (const TileKernel::Factor& factor : kernel.factors)
    TARRY_CHECK(operands[factor.operand].alignment == ir::kVectorBytes);
  cuda::BlockWriter(w).Run();
  constexpr size_t kMapWords = sizeof(MatrixWords) / sizeof(uint64_t);
  while (w.wgmma && w.parameters.arguments().size() % kMapWords != 0)
    w.parameters.Size("unused", 0);
  w.tags = cuda::Tags(w);
  const Tiling& tiling = kernel.tiling;
  Emitted emitted = w.Finish(
      "tiles", cuda::Detail(w),
      {.blocks = std::min<int64_t>(w.item_count(),
                                   target.processors / tiling.cluster) *
                 tiling.cluster,
       .threads = 128 * (tiling.groups + 1),
       .cluster = tiling.cluster});
  EmittedLaunch& only = emitted.launches[0];
  only.packable_text.clear();
  only.report.shared_bytes = only.launch.dynamic_shared_bytes = w.layout.bytes;
  only.report.operations = kernel.operations;
  if (w.wgmma) {
    only.launch.tensor_maps = static_cast<int>(w.maps.size());
    only.launch.size_in_maps =
        static_cast<int>(only.launch.arguments.size() / kMapWords);
  }
  for (Argument& argument : only.launch.arguments) {
    if (argument.kind == Argument::kIndexError) argument.index = index_flag;
    if (argument.kind != Argument::kBuffer) continue;
    const size_t at = argument.index;
    argument.index = at < operands.size() ? operands[at].buffer
                                          : results[at - operands.size()];
  }
  return emitted;
}

}  // namespace tarry::codegen
