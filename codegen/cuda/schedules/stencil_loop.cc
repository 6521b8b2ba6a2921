// ScheduleStencilLoop, described in codegen/cuda/schedules/serial.h.

#include "codegen/cuda/cost/stencil_loop.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/cuda/emit/kernel_writer.h"
#include "codegen/cuda/schedules/serial.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;
using Carry = SerialAxis::Carry;

// A thread's point has the counters k0, k1 and k2. Each field is an array over
// its points, with room around them for its neighbours'.
class StencilWriter {
 public:
  StencilWriter(const Kernel& kernel, const SerialAxis& serial,
                const StencilTiling& tiling, const Target& target)
      : kernel_(kernel),
        serial_(serial),
        tiling_(tiling),
        axes_(tiling.axes),
        parts_(kernel, serial),
        writer_(kernel, target),
        code_(writer_.code),
        blocks_(std::min<int64_t>(
            tiling.tiles(),
            int64_t{StencilTiling::kResidentBlocks} * target.processors)) {
    for (const Carry& carry : serial.carries)
      (OnGrid(carry.current) ? fields_ : numbers_).push_back(carry);
    std::vector<ValueId> unread = parts_.in_step;
    for (const Carry& field : fields_) unread.push_back(field.next);
    while (!unread.empty()) {
      const ValueId id = unread.back();
      unread.pop_back();
      if (!OnGrid(id) || kernel[id].kind == Value::kCarried ||
          kernel[id].kind == Value::kExchanged)
        continue;
      const ValueIds uses = kernel.Uses(id);
      const bool holds = kernel[id].kind == Value::kLoad && uses.empty() &&
                         (kernel[id].vars & Bit(serial.var)) == 0;
      if ((holds ? held_ : computed_).insert(id).second)
        unread.insert(unread.end(), uses.begin(), uses.end());
    }
    writer_.body.value_name = [this](ValueId id) { return Name(id); };
  }

  Emitted Write() && {
    for (const ValueId id : parts_.before) {
      if (!OnGrid(id)) Define(id);
    }
    for (const Carry& carry : numbers_) {
      code_.Variable(TypeOf(carry.current), Name(carry.current),
                     Name(carry.initial));
    }
    code_.Variable("u32", "sense", "0");
    code_.Variable("int", "turn", "0");
    code_.Let("i64", "count",
              StrCat("maximum<i64>(", Name(serial_.count), ", 0)"));
    code_.Let("i64", "passes",
              StrCat("maximum<i64>(count - 1, 0) / ", tiling_.steps, " + 1"));
    code_.Open({.hint = loop::For::kRolled,
                .type = "i64",
                .counter = "pass",
                .first = "0",
                .condition = "pass < passes",
                .advance = "++pass"});
    WritePass();
    code_.Close();
    for (const Store& store : parts_.last_stores) {
      if (OnGrid(store.value)) continue;
      code_.AddIf("block == 0 && thread == 0",
                  {loop::Assign{writer_.body.Element(store),
                                ToStorage(kernel_[store.value].dtype,
                                          Name(store.value))}});
    }
    code_.Collective(
        StrCat("leave_grid(", writer_.parameters.Counters(), ", sense)"));
    const std::string sides =
        absl::StrJoin(axes_, " x ", [](std::string* text, const auto& axis) {
          absl::StrAppend(text, axis.points * axis.threads);
        });
    return writer_.Finish(
        "stencil",
        StrCat("a loop with ", tiling_.steps,
               " steps for each pass over memory, in tiles of ", sides,
               ", since each point needs only its neighbours"),
        {.blocks = blocks_,
         .threads = StencilTiling::kThreads,
         .resident_blocks = StencilTiling::kResidentBlocks,
         .cooperative = true});
  }

 private:
  bool OnGrid(ValueId id) const {
    return (kernel_[id].vars & kernel_.row_set()) != 0;
  }
  std::string_view TypeOf(ValueId id) const {
    return RegisterType(kernel_[id].dtype);
  }
  void Define(ValueId id) {
    code_.Let(TypeOf(id), Name(id), writer_.body.Expression(id));
  }

  // The current point's element of an array, or that at an offset from it.
  std::string At(const std::string& array, const ir::Shape& offset = {},
                 bool moves = true) const {
    std::string text = array;
    for (size_t a = 0; a < axes_.size(); ++a) {
      absl::StrAppend(&text, "[", moves ? StrCat("k", a) : "0",
                      Plus(axes_[a].radius + (offset.empty() ? 0 : offset[a])),
                      "]");
    }
    return text;
  }

  std::string Name(ValueId id) const {
    const Value& value = kernel_[id];
    if (value.kind == Value::kExchanged)
      return At(StrCat("v", value.operands[0]), serial_.offsets[value.number]);
    return held_.contains(id) || (value.kind == Value::kCarried && OnGrid(id))
               ? At(StrCat("v", id))
               : StrCat("v", id);
  }

  void Declare(std::string_view stem, ValueId id) {
    std::vector<int64_t> extents;
    for (const auto& axis : axes_)
      extents.push_back(axis.points + 2 * axis.radius);
    code_.Registers(TypeOf(id), StrCat(stem, id), extents);
  }

  // Writes something for each point, or for the first of each vector.
  void Each(int lanes, absl::FunctionRef<void()> write) {
    for (size_t a = 0; a < axes_.size(); ++a) {
      const int step = a + 1 == axes_.size() ? lanes : 1;
      code_.Unrolled(StrCat("u", a), axes_[a].points / step);
      code_.Let("int", StrCat("k", a), StrCat("u", a, " * ", step));
      const std::string within =
          a + 1 == axes_.size() ? StrCat("k", a, " % ", tiling_.lanes) : "0";
      code_.Let("idx", VarName(kernel_.rows[a]),
                StrCat("at", a, "[k", a, " - ", within, "] + ", within));
    }
    write();
    for (size_t a = 0; a < axes_.size(); ++a) code_.Close();
  }

  // Defines each point's coordinate on the grid, and whether the tile gives its
  // result.
  void WriteCoordinates() {
    int64_t tiles = 1;
    int64_t threads = 1;
    for (size_t a = axes_.size(); a-- > 0;) {
      const StencilTiling::Axis& axis = axes_[a];
      const std::string extent = writer_.parameters.Size("extent", axis.extent);
      const std::string local = StrCat("local", a);
      const std::string first = StrCat("first", a);
      code_.Let("idx", local,
                StrCat("thread / ", threads, " % ", axis.threads, " * ",
                       axis.points, " - ", axis.halo));
      code_.Let("idx", first,
                StrCat("tile / ", writer_.parameters.Size("tiles", tiles),
                       " % ", writer_.parameters.Size("tiles", axis.tiles()),
                       " * ", axis.inner(), " + ", local));
      code_.Let(
          "idx", StrCat("wrapped", a),
          StrCat("(", first, " % ", extent, " + ", extent, ") % ", extent));
      code_.Registers("idx", StrCat("at", a), {axis.points});
      code_.Registers("bool", StrCat("gives", a), {axis.points});
      code_.Unrolled("k", axis.points);
      code_.Assign(StrCat("at", a, "[k]"),
                   StrCat("wrapped", a, " + k - (wrapped", a, " + k < ", extent,
                          " ? 0 : ", extent, ")"));
      code_.Assign(StrCat("gives", a, "[k]"),
                   StrCat(local, " + k >= 0 && ", local, " + k < ",
                          axis.inner(), " && ", first, " + k < ", extent));
      code_.Close();
      tiles *= axis.tiles();
      threads *= axis.threads;
    }
  }

  // How many neighbouring points one access can move.
  int LanesOf(const Value& load) const {
    const int size = itemsize(load.dtype);
    const int lanes = std::min(tiling_.lanes, ir::kVectorBytes / size);
    const ir::Sum& sum = kernel_.indices[load.index];
    const VarId last = kernel_.rows.back();
    const bool whole = std::ranges::all_of(sum.terms, [&](ir::Term term) {
      const ir::Atom& atom = kernel_.indices.atom(term.atom);
      return atom.kind == ir::Atom::kVar &&
             (atom.id == last ? term.weight == 1 : term.weight % lanes == 0);
    });
    return whole && (load.vars & Bit(last)) != 0 && sum.constant % lanes == 0 &&
                   load.memory.alignment >= lanes * size
               ? lanes
               : 1;
  }

  void Load(ValueId to, const Value& load, const std::string& pointer) {
    const int lanes = LanesOf(load);
    const std::string address =
        StrCat(pointer, " + (", writer_.body.IndexText(load.index), ")");
    Declare("v", to);
    Each(lanes, [&] {
      if (lanes == 1)
        return code_.Assign(
            Name(to), FromStorage(load.dtype, StrCat("*(", address, ")")));
      const int words = lanes * itemsize(load.dtype) / 4;
      code_.Registers("u32", "words", {words});
      code_.Call(StrCat("load_words<", words, ">(words, ", address, ")"));
      ir::Shape offset(axes_.size());
      for (; offset.back() < lanes; ++offset.back()) {
        code_.Assign(
            At(StrCat("v", to), offset),
            FromStorage(load.dtype, StrCat("element<", StorageType(load.dtype),
                                           ">(words, ", offset.back(), ")")));
      }
    });
  }

  void WriteStore(const Carry& field) {
    const Value& load = kernel_[field.initial];
    const int lanes = LanesOf(load);
    const std::string address = StrCat("to", field.array, " + (",
                                       writer_.body.IndexText(load.index), ")");
    std::vector<std::string> gives;
    for (size_t a = 0; a < axes_.size(); ++a)
      gives.push_back(StrCat("gives", a, "[k", a, "]"));
    Each(lanes, [&] {
      code_.If(absl::StrJoin(gives, " && "));
      if (lanes == 1)
        code_.Assign(StrCat("*(", address, ")"),
                     ToStorage(load.dtype, Name(field.current)));
      if (lanes > 1)
        code_.Call(StrCat("store_vector<", lanes, ">(", address, ", &",
                          Name(field.current), ")"));
      code_.Close();
    });
  }

  // Passes take turns between two arrays, so that the last writes the result.
  void WritePointers(const Carry& field) {
    const Value& load = kernel_[field.initial];
    const auto scratch = [&] {
      return writer_.parameters.Scratch(
          StorageType(load.dtype),
          writer_.TakeScratch(load.memory.size * itemsize(load.dtype)));
    };
    const auto store =
        std::ranges::find(parts_.last_stores, field.current, &Store::value);
    const std::string result =
        store == parts_.last_stores.end()
            ? scratch()
            : writer_.parameters.Output(store->memory, load.dtype);
    const std::string spare = scratch();
    code_.Let("auto", StrCat("to", field.array),
              StrCat("(passes - pass) % 2 ? ", result, " : ", spare));
    code_.Let("auto", StrCat("from", field.array),
              StrCat("pass == 0 ? ",
                     writer_.parameters.Input(load.memory, load.dtype),
                     " : (passes - pass) % 2 ? ", spare, " : ", result));
  }

  void WritePass() {
    std::set<int> arrays;
    for (const Carry& field : fields_) {
      if (arrays.insert(field.array).second) WritePointers(field);
    }
    code_.Let("int", "steps",
              StrCat("(int)lesser<i64>(count - pass * ", tiling_.steps, ", ",
                     tiling_.steps, ")"));
    for (const Carry& carry : numbers_)
      code_.Let(TypeOf(carry.current), StrCat("start", carry.current),
                Name(carry.current));
    code_.For("tile", "block",
              writer_.parameters.Size("tiles", tiling_.tiles()),
              writer_.parameters.Size("blocks", blocks_), loop::For::kRolled);
    WriteCoordinates();
    for (const Carry& field : fields_)
      Load(field.current, kernel_[field.initial], StrCat("from", field.array));
    for (const ValueId id : held_)
      Load(id, kernel_[id],
           writer_.parameters.Input(kernel_[id].memory, kernel_[id].dtype));
    for (const Carry& carry : numbers_)
      code_.Assign(Name(carry.current), StrCat("start", carry.current));
    code_.For("step", "0", "steps", "1", loop::For::kUnrolledByTwo);
    WriteStep();
    code_.Close();
    for (const Carry& field : fields_) WriteStore(field);
    code_.Close();
    code_.Collective(
        StrCat("grid_sync(", writer_.parameters.Counters(), ", sense)"));
  }

  // For each field, the points outside a thread's box that it reads.
  std::map<ValueId, std::set<ir::Shape>> Borrowed() const {
    ir::Shape box;
    for (const auto& axis : axes_) box.push_back(axis.points);
    std::map<ValueId, std::set<ir::Shape>> borrowed;
    for (const ValueId id : parts_.in_step) {
      if (kernel_[id].kind != Value::kExchanged) continue;
      for (int64_t i = 0; i < tiling_.points(); ++i) {
        ir::Shape point = serial_.offsets[kernel_[id].number];
        bool outside = false;
        for (int64_t a = std::ssize(box), rest = i; a-- > 0; rest /= box[a]) {
          point[a] += rest % box[a];
          outside |= point[a] < 0 || point[a] >= box[a];
        }
        if (outside) borrowed[kernel_[id].operands[0]].insert(point);
      }
    }
    return borrowed;
  }

  // A thread at the tile's edge gets rubbish. Steps take turns between two
  // halves of shared memory, so that each needs one barrier.
  void WriteExchange() {
    loop::Block reads;
    for (const auto& [field, points] : Borrowed()) {
      const std::string array = StrCat("v", field);
      const std::string faces = StrCat("faces", field);
      std::map<ir::Shape, size_t> slots;
      for (const ir::Shape& point : points) {
        ir::Shape own = point;
        int64_t distance = 0;
        bool in_warp = true;
        for (size_t a = 0; a < axes_.size(); ++a) {
          const int side = point[a] < 0 ? -1 : int{point[a] >= axes_[a].points};
          own[a] -= side * axes_[a].points;
          distance = distance * axes_[a].threads + side;
          in_warp &= side == 0 || tiling_.IsInWarp(a);
        }
        const std::string neighbour = StrCat("thread", Plus(distance));
        if (in_warp) {
          code_.Assign(At(array, point, false),
                       StrCat("from_lane(", At(array, own, false), ", ",
                              neighbour, ")"));
          continue;
        }
        const size_t slot = slots.try_emplace(own, slots.size()).first->second;
        reads.push_back({loop::Assign{
            At(array, point, false),
            StrCat(faces, "[", 2 * slot, " * kThreads + turn + ((", neighbour,
                   ") & (kThreads - 1))]")}});
      }
      if (slots.empty()) continue;
      code_.Shared(TypeOf(field), 4 * RegisterWords(kernel_[field].dtype),
                   faces, 2 * std::ssize(slots) * StencilTiling::kThreads);
      for (const auto& [point, slot] : slots)
        code_.Assign(
            StrCat(faces, "[", 2 * slot, " * kThreads + turn + thread]"),
            At(array, point, false));
    }
    if (reads.empty()) return;
    code_.Add({loop::Barrier::kBlock});
    code_.Add(reads);
    code_.Assign("turn", "kThreads - turn");
  }

  void WriteStep() {
    const std::string done = StrCat("pass * ", tiling_.steps, " + step");
    code_.Let("i64", Name(serial_.position),
              serial_.reverse ? StrCat("count - 1 - (", done, ")") : done);
    code_.Let("idx", VarName(serial_.var),
              StrCat("(idx)", Name(serial_.position)));
    for (const ValueId id : parts_.in_step) {
      if (!OnGrid(id)) Define(id);
    }
    WriteExchange();
    for (const Carry& field : fields_) Declare("next", field.current);
    Each(1, [&] {
      for (const ValueId id : computed_) Define(id);
      for (const Carry& field : fields_)
        code_.Assign(At(StrCat("next", field.current)), Name(field.next));
    });
    Each(1, [&] {
      for (const Carry& field : fields_)
        code_.Assign(Name(field.current), At(StrCat("next", field.current)));
    });
    for (const Carry& carry : numbers_)
      code_.Let(TypeOf(carry.next), StrCat("next", carry.current),
                Name(carry.next));
    for (const Carry& carry : numbers_)
      code_.Assign(Name(carry.current), StrCat("next", carry.current));
  }

  const Kernel& kernel_;
  const SerialAxis& serial_;
  const StencilTiling& tiling_;
  const std::vector<StencilTiling::Axis>& axes_;
  const SerialParts parts_;
  KernelWriter writer_;
  loop::Builder& code_;
  const int64_t blocks_;
  std::vector<Carry> fields_;
  std::vector<Carry> numbers_;  // The carries that all points share.
  std::set<ValueId> computed_;  // For each point, in each step.
  std::set<ValueId> held_;      // Loads that no step changes.
};

}  // namespace

Verdict ScheduleStencilLoop(const Kernel& kernel, const SerialAxis& serial,
                            const Target& target) {
  const auto tiling = target.cooperates
                          ? ChooseStencilTiling(kernel, serial, target)
                          : std::nullopt;
  if (!tiling)
    return Refusal{"several steps for each pass would be no quicker"};
  return Proposal{
      tiling->seconds, [=, tiling = *tiling] {
        return StencilWriter(kernel, serial, tiling, target).Write();
      }};
}

}  // namespace tarry::codegen::cuda
