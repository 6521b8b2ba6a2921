// WriteComputed, declared in tile_writer.h. A thread loads what its values need
// several pieces ahead, in vectors. It then computes them two at a time, in the
// 16-bit lanes of a word, as far as they are bytes and halves.

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/tiles/tile_writer.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;
using Computed = TileKernel::Computed;

// The registers for loads in flight, and the most pieces that they run ahead.
constexpr int kRegistersAhead = 40;
constexpr int kMostPiecesAhead = 4;

bool IsByte(DType dtype) { return dtype == u8 || dtype == i8; }

// One load: a vector, or with `words` of 0, an element.
struct Fetch {
  ValueId first;
  int words;
};

struct Place {
  int fetch;
  int element;
};

class ComputedWriter {
 public:
  ComputedWriter(TileWriter& writer, const Computed& computed)
      : w_(writer), kernel_(writer.kernel), computed_(computed) {
    FindFetches();
  }

  void Run(int64_t pieces, absl::FunctionRef<void()> multiply) && {
    int registers = 0;
    for (const Fetch& fetch : fetches_)
      registers += 2 * std::max(fetch.words, 1);
    const int ahead = std::clamp(kRegistersAhead / std::max(registers, 1), 1,
                                 kMostPiecesAhead);
    const std::string count = w_.parameters.Size("pieces", pieces);
    for (size_t f = 0; f < fetches_.size(); ++f) {
      const auto [first, words] = fetches_[f];
      w_.code.Registers(words > 0 ? "u32" : StorageType(kernel_[first].dtype),
                        StrCat("ahead", f), {ahead, 2, words});
    }
    w_.code.Let("idx", VarName(computed_.quarter), "quarter");
    StartPointers();
    w_.code.Unrolled("d", ahead);
    Load("d", count);
    w_.code.Close();
    w_.code.For("early", "0", count, StrCat(ahead), loop::For::kRolled);
    w_.code.Unrolled("d", ahead);
    w_.code.Let("idx", "piece", "early + d");
    w_.code.AddIf(StrCat("piece >= ", count), {loop::Jump::kBreak});
    w_.code.Registers("u32", "fragments", {Computed::kValues});
    Compute();
    Load(StrCat("piece + ", ahead), count);
    multiply();
    w_.code.Close();
    w_.code.Close();
  }

 private:
  void FindFetches() {
    // Loads from one array that differ by a constant.
    std::vector<std::map<int64_t, ValueId>> runs;
    for (const ValueId id :
         Needed(kernel_, computed_.values, [](ValueId) { return false; })) {
      const Value& load = kernel_[id];
      if (load.kind != Value::kLoad ||
          (load.vars & Bit(computed_.piece)) == 0 ||
          !kernel_.indices.DataValues(load.index).empty()) {
        continue;
      }
      auto run = std::ranges::find_if(runs, [&](const auto& loads) {
        const Value& other = kernel_[loads.begin()->second];
        return other.memory == load.memory &&
               kernel_.indices[other.index].terms ==
                   kernel_.indices[load.index].terms;
      });
      if (run == runs.end()) run = runs.emplace(run);
      run->emplace(kernel_.indices[load.index].constant, id);
    }
    for (const auto& run : runs) {
      for (const auto& [offset, id] : run) {
        if (!places_.contains(id)) AddFetch(run, offset, id);
      }
    }
  }

  void AddFetch(const std::map<int64_t, ValueId>& run, int64_t offset,
                ValueId id) {
    const Value& load = kernel_[id];
    const int64_t size = itemsize(load.dtype);
    int64_t bytes = std::gcd<int64_t>(load.memory.alignment, offset * size);
    for (const ir::Term term : kernel_.indices[load.index].terms)
      bytes = std::gcd(bytes, term.weight * size);
    int count = 1;
    while (count * size < bytes && run.contains(offset + count)) ++count;
    count = static_cast<int>(std::bit_floor<unsigned>(count));
    if (count * size < 4) count = 1;
    for (int i = 0; i < count; ++i)
      places_[run.at(offset + i)] = {static_cast<int>(fetches_.size()), i};
    fetches_.push_back(
        {id, count == 1 ? 0 : static_cast<int>(count * size / 4)});
  }

  bool Steps(const Value& load) const {
    return (kernel_.indices.NonlinearVars(load.index) & Bit(computed_.piece)) ==
           0;
  }

  // A load that moves evenly needs no index arithmetic in the loop.
  void StartPointers() {
    for (size_t f = 0; f < fetches_.size(); ++f)
      w_.code.Registers(
          StrCat("const ", StorageType(kernel_[fetches_[f].first].dtype), "*"),
          StrCat("from", f), {2});
    w_.OpenRows();
    w_.code.Let("idx", VarName(computed_.piece), "0");
    for (size_t f = 0; f < fetches_.size(); ++f)
      w_.code.Assign(StrCat("from", f, "[h]"),
                     StrCat("&", w_.body.Element(kernel_[fetches_[f].first])));
    w_.code.Close();
  }

  void Load(const std::string& piece, std::string_view count) {
    w_.code.If(StrCat(piece, " < ", count));
    w_.OpenRows();
    w_.code.Let("idx", VarName(computed_.piece), piece);
    for (size_t f = 0; f < fetches_.size(); ++f) {
      const Value& load = kernel_[fetches_[f].first];
      const std::string element =
          Steps(load)
              ? StrCat("from", f, "[h][(i64)", VarName(computed_.piece), " * ",
                       kernel_.indices.Stride(load.index, computed_.piece), "]")
              : w_.body.Element(load);
      const std::string to = StrCat("ahead", f, "[d][h]");
      if (fetches_[f].words == 0) {
        w_.code.Assign(to, element);
      } else {
        w_.code.Call(StrCat("load_ahead<", fetches_[f].words, ">(", to, ", &",
                            element, ")"));
      }
    }
    w_.code.Close();
    w_.code.Close();
  }

  std::string Fetched(ValueId load) const {
    const auto [fetch, element] = places_.at(load);
    const std::string from = StrCat("ahead", fetch, "[d][h]");
    if (fetches_[fetch].words == 0) return from;
    return StrCat("element<", StorageType(kernel_[load].dtype), ">(", from,
                  ", ", element, ")");
  }

  void Compute() {
    const auto outer_names = std::exchange(w_.names, {});
    for (const auto& [id, place] : places_)
      w_.names[id] = FromStorage(kernel_[id].dtype, Fetched(id));
    w_.OpenRows();
    w_.code.Let("idx", VarName(computed_.piece), "piece");
    const int distance = computed_.distance;
    for (int word = 0; word < Computed::kValues / 2; ++word) {
      const int low = word / distance * 2 * distance + word % distance;
      const std::string both =
          Both(computed_.values[low], computed_.values[low + distance]);
      w_.code.Assign(StrCat("fragments[", 2 * word, " + h]"), both);
    }
    w_.code.Close();
    w_.names = outer_names;
  }

  std::string One(ValueId id) {
    w_.Evaluate({id});
    const auto is_named = [&](ValueId each) { return w_.names.contains(each); };
    for (const ValueId each : Needed(kernel_, {id}, is_named))
      w_.names.try_emplace(each, StrCat("v", each));
    return w_.names[id];
  }

  // Two halves or bytes in a word.
  std::string Both(ValueId low, ValueId high) {
    if (const auto known = words_.find({low, high}); known != words_.end())
      return known->second;
    std::optional<std::string> text = Together(low, high);
    if (!text) text = Apart(low, high);
    std::string name = w_.NewName("both");
    w_.code.Let("u32", name, *std::move(text));
    return words_[{low, high}] = std::move(name);
  }

  std::string Apart(ValueId low, ValueId high) {
    const DType dtype = kernel_[low].dtype;
    const auto lane = [&](ValueId id) {
      if (kernel_[id].kind != Value::kApply || IsByte(dtype)) return One(id);
      for (const ValueId operand : kernel_[id].operands) One(operand);
      // The exact form of an integer's cast goes through f64.
      return kernel_[id].Is(Op::kCast) &&
                     itemsize(kernel_[kernel_[id].operands[0]].dtype) >= 4
                 ? StrCat("(float)", One(kernel_[id].operands[0]))
                 : w_.Unrounded(id);
    };
    const std::string first = lane(low);
    const std::string second = lane(high);
    return IsByte(dtype) ? StrCat("(u8)", first, " | (u8)", second, " << 16")
                         : StrCat("narrow_pair((", name(dtype), "*)0, ", first,
                                  ", ", second, ")");
  }

  std::optional<std::string> Loaded(ValueId low, ValueId high) const {
    if (!IsByte(kernel_[low].dtype))
      return StrCat(Fetched(low), ".bits | (u32)", Fetched(high),
                    ".bits << 16");
    const Place a = places_.at(low);
    const Place b = places_.at(high);
    if (a.fetch != b.fetch || a.element / 4 != b.element / 4 ||
        fetches_[a.fetch].words == 0)
      return std::nullopt;
    return StrCat("spread_bytes(ahead", a.fetch, "[d][h][", a.element / 4,
                  "], ", a.element % 4, ", ", b.element % 4, ")");
  }

  bool AreBytes(ValueId low, ValueId high) const {
    return kernel_[low].Is(Op::kCast) && kernel_[high].Is(Op::kCast) &&
           IsByte(kernel_[kernel_[low].operands[0]].dtype) &&
           kernel_[kernel_[low].operands[0]].dtype ==
               kernel_[kernel_[high].operands[0]].dtype;
  }

  // Bytes, perhaps less a zero point, as a 64th of their value in bf16. That
  // takes one operation, where their value takes up to three.
  std::optional<std::string> SixtyFourths(ValueId low, ValueId high) {
    const bool subtracts =
        kernel_[low].Is(Op::kSubtract) && kernel_[high].Is(Op::kSubtract);
    const ValueId a = subtracts ? kernel_[low].operands[0] : low;
    const ValueId b = subtracts ? kernel_[high].operands[0] : high;
    if (!AreBytes(a, b)) return std::nullopt;
    const bool is_signed = kernel_[kernel_[a].operands[0]].dtype == i8;
    if (is_signed && subtracts) return std::nullopt;
    const std::string lanes =
        Both(kernel_[a].operands[0], kernel_[b].operands[0]);
    return StrCat("Halves<bf16>::sixty_fourths(", lanes,
                  is_signed   ? " ^ 0x800080, 0xc300c300"
                  : subtracts ? StrCat(", ",
                                       Both(kernel_[low].operands[1],
                                            kernel_[high].operands[1]),
                                       " ^ 0x80008000")
                              : ", 0",
                  ")");
  }

  std::optional<std::string> Together(ValueId low, ValueId high) {
    if (places_.contains(low) && places_.contains(high))
      return Loaded(low, high);
    const Value& a = kernel_[low];
    const Value& b = kernel_[high];
    if (low == high || a.kind != Value::kApply || !b.Is(a.op))
      return std::nullopt;
    const DType taken = kernel_[a.operands.back()].dtype;
    if (taken != kernel_[b.operands.back()].dtype) return std::nullopt;
    const auto operand = [&](int i) {
      return Both(a.operands[i], b.operands[i]);
    };
    const std::string halves = StrCat("Halves<", name(a.dtype), ">::");
    const std::string_view is_signed = taken == i8 ? "<true>(" : "<false>(";
    if (IsByte(taken) && (a.op == Op::kCast || a.op == Op::kBitcast))
      return IsByte(a.dtype)
                 ? operand(0)
                 : StrCat(halves, "of_bytes", is_signed, operand(0), ")");
    if (a.operands.size() != 2) return std::nullopt;
    const auto joined = [&](std::string_view before, std::string_view between,
                            std::string_view after) {
      const std::string first = operand(0);
      return StrCat(before, first, between, operand(1), after);
    };
    for (int i = 0; i < 2 && a.dtype == bf16 && a.op == Op::kMultiply; ++i) {
      if (const auto small = SixtyFourths(a.operands[i], b.operands[i]))
        return StrCat(halves, "multiply(", *small, ", ", halves, "times_64(",
                      operand(1 - i), "))");
    }
    if (!IsByte(a.dtype)) {
      if (a.op != Op::kAdd && a.op != Op::kSubtract && a.op != Op::kMultiply)
        return std::nullopt;
      return joined(StrCat(halves, ir::Info(a.op).name, "("), ", ", ")");
    }
    switch (a.op) {
      case Op::kAnd:
        return joined("", " & ", "");
      case Op::kOr:
        return joined("", " | ", "");
      case Op::kXor:
        return joined("", " ^ ", "");
      case Op::kAdd:
        return joined("(", " + ", ") & 0xff00ff");
      case Op::kSubtract:
        return joined("(", " + (0x1000100 - ", ")) & 0xff00ff");
      case Op::kShiftLeft:
      case Op::kShiftRight: {
        if (a.operands[1] != b.operands[1]) return std::nullopt;
        const std::string lanes = operand(0);
        return StrCat(a.op == Op::kShiftLeft
                          ? "shift_lanes_left("
                          : StrCat("shift_lanes_right", is_signed),
                      lanes, ", ", One(a.operands[1]), ")");
      }
      default:
        return std::nullopt;
    }
  }

  TileWriter& w_;
  const Kernel& kernel_;
  const Computed& computed_;
  std::vector<Fetch> fetches_;
  absl::flat_hash_map<ValueId, Place> places_;
  absl::flat_hash_map<std::pair<ValueId, ValueId>, std::string> words_;
};

}  // namespace

void WriteComputed(TileWriter& writer, const Computed& computed, int64_t pieces,
                   absl::FunctionRef<void()> multiply) {
  ComputedWriter(writer, computed).Run(pieces, multiply);
}

}  // namespace tarry::codegen::cuda
