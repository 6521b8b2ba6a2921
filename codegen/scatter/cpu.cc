// Scatters on the CPU. Values and slots are computed a strip at a time, in
// vector loops, and applied in order. Threads share the work in one of three
// ways, none of which lets their number change the result:
//
//   by entries  No slot gets two, so each thread takes a run of them.
//   by copies   Many entries and a small target. Each run of entries goes to
//               its own copy of the target, and a second launch combines those.
//   by slots    Each thread reads every index and applies only its own slots.

#include <algorithm>
#include <bit>
#include <functional>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/strip.h"
#include "codegen/cpu/estimate.h"
#include "codegen/kernel/transform.h"
#include "codegen/scatter/scatter.h"

namespace tarry::codegen {
namespace {

using absl::StrCat;
using cpu::Writer;

// A strip's arrays stay in the nearest cache.
constexpr int64_t kStripLanes = 256;
// Entries this narrow are written out, so that lanes run across entries.
constexpr int64_t kMaxUnrolledWidth = 8;
constexpr int64_t kMaxUnrolledValues = 400;
// A copy fits a core's own cache, and costs little beside filling it.
constexpr int64_t kMaxCopyBytes = 512 << 10;
constexpr int64_t kUpdatesForEachCopied = 16;
constexpr int64_t kMaxCopies = 1024;
// Threads own slots in runs of about this many bytes, to share few cache lines.
constexpr int64_t kOwnedBytes = 1024;
// Reading every index in every thread pays for narrow entries only where each
// write would miss the caches.
constexpr int64_t kUncachedBytes = 8 << 20;

enum class Sharing : uint8_t { kEntries, kCopies, kSlots };

struct ScatterConfig {
  // Its stores are pairs of an element and the slot.
  Kernel kernel;
  VarId lane = -1;
  bool lanes_in_entry = false;
  int64_t strips = 1;
  Sharing sharing = Sharing::kSlots;
  int64_t parts = 1;
};

void ChooseSharing(const Scatter& scatter, const Target& target,
                   ScatterConfig& config) {
  Work work = scatter.Traffic();
  const int64_t points = scatter.kernel.row_count();
  if (!config.lanes_in_entry) {
    constexpr double kInstructionsInWrite = 6 * cpu::kScalarInstruction;
    work.instructions += static_cast<double>(points) * kInstructionsInWrite;
  }
  const int64_t blocks = std::min(cpu::WorthwhileBlocks(work), config.strips);
  const int64_t bytes = scatter.target.size * itemsize(scatter.dtype());
  const int64_t copies =
      std::min({blocks, kMaxCopies,
                points / (kUpdatesForEachCopied * scatter.target.size)});
  const bool ordered = !scatter.combiner ||
                       (scatter.Rounds() && (scatter.math == Math::strict ||
                                             ir::IsNarrow(scatter.dtype())));
  if (scatter.distinct) {
    config.sharing = Sharing::kEntries;
    config.parts = blocks;
  } else if (!ordered && copies > 1 && bytes <= kMaxCopyBytes) {
    config.sharing = Sharing::kCopies;
    config.parts = copies;
  } else if (config.lanes_in_entry || bytes >= kUncachedBytes) {
    config.parts = static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::min<int64_t>(blocks, target.processors)));
  }
}

ScatterConfig ChooseConfig(const Scatter& scatter, const Target& target) {
  ScatterConfig config = {.kernel = scatter.kernel};
  Kernel& kernel = config.kernel;
  const auto ends_in_entry = [&] {
    return !kernel.rows.empty() &&
           (kernel.indices.vars(kernel.stores[1].index) &
            Bit(kernel.rows.back())) == 0;
  };
  if (scatter.entries() > 1 && scatter.width <= kMaxUnrolledWidth &&
      scatter.width * kernel.size() <= kMaxUnrolledValues) {
    while (ends_in_entry()) {
      const VarId var = kernel.rows.back();
      kernel = Unroll(kernel, var, kernel.indices.extent(var));
    }
  }
  config.lanes_in_entry = ends_in_entry();
  if (!kernel.rows.empty()) {
    config.lane = kernel.rows.back();
    const int64_t extent = kernel.indices.extent(config.lane);
    config.strips =
        kernel.row_count() / extent * ir::CeilDiv(extent, kStripLanes);
  }
  ChooseSharing(scatter, target, config);
  return config;
}

class ScatterWriter {
 public:
  ScatterWriter(const Scatter& scatter, const ScatterConfig& config)
      : scatter_(scatter),
        config_(config),
        kernel_(config.kernel),
        dtype_(scatter.dtype()),
        w_(kernel_, Stages()) {}

  Emitted Write() && {
    const std::string table = w_.parameters().Output(scatter_.target, dtype_);
    const char* detail = "in order, shared by slots";
    if (config_.sharing == Sharing::kCopies) {
      WriteWithCopies(table);
      detail = "into private copies";
    } else if (scatter_.Rounds() && ir::IsNarrow(dtype_)) {
      WriteWidened(table);
    } else {
      CombineInto(table);
      if (config_.sharing == Sharing::kEntries) detail = "direct";
    }
    return w_.Emit("scatter", detail, scatter_.Traffic());
  }

 private:
  // Writes a statement, given the offset in the target and the value.
  using Action = std::function<void(const std::string&, const std::string&)>;

  std::vector<Writer::Stage> Stages() const {
    std::vector<Writer::Stage> stages = {{config_.parts, config_.parts}};
    if (config_.sharing == Sharing::kCopies) {
      const int64_t tiles = ir::CeilDiv(scatter_.target.size, kStripLanes);
      stages.push_back({tiles, tiles});
    }
    return stages;
  }

  std::string Size(std::string_view hint, int64_t value) {
    return w_.parameters().Size(hint, value);
  }

  void Combine(const std::string& element, const std::string& value) {
    w_.Assign(element,
              ToStorage(dtype_, scatter_.CombinedText(
                                    FromStorage(dtype_, element), value)));
  }

  void CombineInto(const std::string& table) {
    ForEachElement(true, [&](const std::string& at, const std::string& value) {
      Combine(StrCat(table, "[", at, "]"), value);
    });
  }

  // Halves accumulate in floats, of which only those in use are touched.
  void WriteWidened(const std::string& table) {
    const std::string wide =
        w_.Scratch("float", scatter_.target.size * itemsize(f32));
    const auto in = [](const std::string& array, const std::string& at) {
      return StrCat(array, "[", at, "]");
    };
    ForEachElement(false, [&](const std::string& at, const std::string&) {
      w_.Assign(in(wide, at), FromStorage(dtype_, in(table, at)));
    });
    ForEachElement(true, [&](const std::string& at, const std::string& value) {
      w_.Assign(in(wide, at), scatter_.CombinedText(in(wide, at), value));
    });
    ForEachElement(false, [&](const std::string& at, const std::string&) {
      w_.Assign(in(table, at), ToStorage(dtype_, in(wide, at)));
    });
  }

  void WriteWithCopies(const std::string& table) {
    const int64_t stride =
        ir::RoundUp(scatter_.target.size, kBufferAlignment / itemsize(dtype_));
    const std::string copies = w_.Scratch(
        StorageType(dtype_), config_.parts * stride * itemsize(dtype_));
    const std::string size = Size("size", scatter_.target.size);
    w_.Let("idx", "stride", Size("stride", stride));
    w_.If(StrCat(w_.StageNumber(), " == 0"));
    w_.Variable("auto*", "copy", copies + " + tile * stride");
    w_.For("i", "0", size);
    w_.Assign("copy[i]", ToStorage(dtype_, scatter_.IdentityText()));
    w_.Close();
    CombineInto("copy");
    w_.Add({loop::Jump::kContinue});
    w_.Close();

    const std::string count = Size("copies", config_.parts);
    w_.Variable("auto*", "copy", StrCat(copies, " + tile * ", kStripLanes));
    w_.Let("idx", "n",
           StrCat("lesser<idx>(", kStripLanes, ", ", size, " - tile * ",
                  kStripLanes, ")"));
    w_.Open({loop::For::kAny, "idx", "gap", "1", StrCat("gap < ", count),
             "gap *= 2"});
    w_.Open({loop::For::kAny, "idx", "c", "0", StrCat("c + gap < ", count),
             "c += 2 * gap"});
    w_.ForLanes();
    Combine("copy[c * stride + j]",
            FromStorage(dtype_, "copy[(c + gap) * stride + j]"));
    w_.Close();
    w_.Close();
    w_.Close();
    w_.ForLanes();
    Combine(StrCat(table, "[tile * ", kStripLanes, " + j]"),
            FromStorage(dtype_, "copy[j]"));
    w_.Close();
  }

  // Opens the loop over this tile's strips, and defines their variables.
  void OpenStrips() {
    const std::string strips = Size("strips", config_.strips);
    if (config_.sharing == Sharing::kSlots) {
      w_.For("strip", "0", strips);
    } else {
      const std::string each =
          Size("each", ir::CeilDiv(config_.strips, config_.parts));
      w_.For("strip", StrCat("tile * ", each),
             StrCat("lesser<idx>(", strips, ", (tile + 1) * ", each, ")"));
    }
    if (config_.lane < 0) {
      w_.Let("idx", "n", "1");
      return;
    }
    std::vector<cpu::Digit> digits = w_.Digits(kernel_.rows);
    digits.back().count = Size(
        "cuts", ir::CeilDiv(kernel_.indices.extent(config_.lane), kStripLanes));
    digits.back().step = StrCat(kStripLanes);
    w_.Decode("strip", digits);
    w_.Let("idx", "n",
           StrCat("lesser<idx>(", kStripLanes, ", ", w_.Extent(config_.lane),
                  " - ", VarName(config_.lane), ")"));
  }

  // Whether this tile writes to `slot`.
  std::string Owns(const std::string& slot) {
    if (config_.sharing != Sharing::kSlots) return StrCat(slot, " >= 0");
    const int shift = std::bit_width<uint64_t>(
        (kOwnedBytes - 1) / (scatter_.width * itemsize(dtype_)));
    return StrCat("(", slot, " >= 0) & ((", slot, " >> ", Size("shift", shift),
                  " & ", Size("mask", config_.parts - 1), ") == tile)");
  }

  // Opens a loop over the lanes `j` whose slots this tile writes to. They are
  // listed first, since a branch on each could not be predicted.
  void OpenOwnedLanes(const std::string& slot) {
    if (config_.sharing != Sharing::kSlots) {
      w_.For("j", "0", "n");
      w_.AddIf(StrCat("!(", Owns(slot), ")"), {loop::Jump::kContinue});
      return;
    }
    w_.Registers("idx", "owned", {kStripLanes});
    w_.Variable("idx", "count", "0");
    w_.For("j", "0", "n");
    w_.Assign("owned[count]", "j");
    w_.Assign("count", StrCat("count + (", Owns(slot), ")"));
    w_.Close();
    w_.For("next", "0", "count");
    w_.Let("idx", "j", "owned[next]");
  }

  void ForEachElement(bool with_values, const Action& action) {
    const Store& slot = kernel_.stores[1];
    cpu::ValueList needed = {slot.value};
    for (const Store& store : kernel_.stores) {
      if (with_values && std::ranges::count(needed, store.value) == 0) {
        needed.push_back(store.value);
      }
    }
    OpenStrips();
    if (config_.lanes_in_entry) {
      w_.Hoist({slot.value}, 0);
      w_.AddIf(StrCat("!(", Owns(w_.Name(slot.value)), ")"),
               {loop::Jump::kContinue});
    }
    w_.Hoist(needed, cpu::LaneSet(config_.lane));
    cpu::KeepStrip(w_, config_.lane, kStripLanes, needed);

    const std::string name = w_.Name(slot.value);
    const std::string width = config_.lanes_in_entry
                                  ? Size("width", scatter_.width)
                                  : StrCat(scatter_.width);
    if (config_.lanes_in_entry) {
      w_.Let("idx", "start",
             StrCat("(", name, " - (", w_.body().IndexText(slot.index), ")) * ",
                    width, " + (", w_.body().IndexText(kernel_.stores[0].index),
                    ")"));
      w_.ForLanes();
    } else {
      OpenOwnedLanes(name);
    }
    for (size_t i = 0; i < kernel_.stores.size(); i += 2) {
      const Store& element = kernel_.stores[i];
      action(config_.lanes_in_entry
                 ? "start + j"
                 : StrCat(name, " * ", width, " + ",
                          kernel_.indices[element.index].constant),
             w_.Name(element.value));
    }
    w_.Close();
    w_.Close();
  }

  const Scatter& scatter_;
  const ScatterConfig& config_;
  const Kernel& kernel_;
  DType dtype_;
  Writer w_;
};

}  // namespace

Emitted EmitScatterForCpu(const Scatter& scatter, const Target& target) {
  const ScatterConfig config = ChooseConfig(scatter, target);
  return ScatterWriter(scatter, config).Write();
}

}  // namespace tarry::codegen
