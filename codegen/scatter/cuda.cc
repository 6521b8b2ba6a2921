// Scatters on a GPU. Neighbouring threads take neighbouring elements, so a
// warp's accesses to a row fall together. Duplicates decide the method:
//
//   direct      They cannot occur, or all write the same: plain stores.
//   elected     Replacing. A first launch finds the last entry for each slot,
//               in a table that is hashed if most slots get none.
//   sorted      Sums and products under Math::strict, or of halves. The slots
//               are sorted stably, and one thread takes each run in order.
//   privatised  Many entries and a small target. Each block combines into
//               copies in shared memory, and then those into the target.
//   atomic      All the rest.

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/emit/stage.h"
#include "codegen/kernel/kernel_copier.h"
#include "codegen/scatter/scatter.h"
#include "codegen/sort/sort.h"

namespace tarry::codegen {
namespace {

using absl::StrCat;
using cuda::KernelWriter;
using cuda::StageWriter;

constexpr int kThreads = 256;
// A thread's elements, whose loads are in flight together. Large bodies get
// fewer, to bound the unrolled code.
constexpr int kMaxChunks = 8;
constexpr int kMaxUnrolledValues = 192;
// Most runs of one slot are short, so a thread looks only this far ahead.
constexpr int kRunChunks = 4;

// Two such blocks on a multiprocessor keep memory busy, and leave room for the
// cache.
constexpr int kPrivateThreads = 512;
constexpr int kPrivateBlocks = 2;
constexpr int64_t kPrivateBytes = 32 << 10;
// Clearing and emptying a block's copies must be small beside filling them.
constexpr int64_t kUpdatesForEachPrivate = 8;

int ChunksFor(const Kernel& kernel, int most = kMaxChunks) {
  return cuda::PowerOfTwo(std::max(kMaxUnrolledValues / kernel.size() / 2, 1),
                          most);
}

// Only the slots, with one row for each entry.
Kernel SlotKernel(const Scatter& scatter) {
  const Kernel& from = scatter.kernel;
  Kernel to;
  std::vector<Index> vars(from.indices.var_count());
  for (VarId var : from.rows) {
    if ((from.indices.vars(scatter.slot().index) & Bit(var)) == 0) continue;
    to.rows.push_back(to.indices.NewVar(from.indices.extent(var)));
    vars[var] = to.indices.Var(to.rows.back());
  }
  KernelCopier(from, to, std::move(vars)).CopyAll();
  to.stores.erase(to.stores.begin());
  return Prune(std::move(to));
}

// One launch over a kernel whose last store is the slot.
class Launcher {
 public:
  Launcher(const Scatter& scatter, const Kernel& kernel, const Target& target)
      : writer(kernel, target), scatter_(scatter), stages_(writer, {}) {}

  // Runs `action` on the points from `first` on, `threads` apart, whose slots
  // are valid.
  void ForEachPoint(const std::string& first, int threads, int64_t limit,
                    const std::function<void()>& action) {
    const Kernel& kernel = writer.kernel;
    if (kernel.rows.empty())
      writer.code.AddIf("thread != 0", {loop::Jump::kReturn});
    ForEachChunk(ChunksFor(kernel), StrCat(first, " + k * ", threads), limit,
                 StrCat("c < ", Size("points", kernel.row_count())), [&] {
                   writer.code.Let("i64", "slot",
                                   stages_.Name(kernel.stores.back().value));
                   writer.code.If("slot >= 0");
                   action();
                   writer.code.Close();
                 });
  }

  // The same for the whole grid, whose size it returns. If `backwards`, the
  // blocks that start first take the last points.
  int64_t ForAllPoints(bool backwards, const std::function<void()>& action) {
    const int64_t in_block = int64_t{kThreads} * ChunksFor(writer.kernel);
    const int64_t blocks = ir::CeilDiv(writer.kernel.row_count(), in_block);
    const std::string block =
        backwards ? StrCat("(", Size("last_block", blocks - 1), " - block)")
                  : "block";
    ForEachPoint(StrCat(block, " * ", in_block, " + thread"), kThreads,
                 blocks * in_block, action);
    return blocks;
  }

  // Evaluates the kernel at `point`, named `c`, for each `k` below `count`.
  void ForEachChunk(int count, const std::string& point, int64_t limit,
                    std::string guard, std::function<void()> action,
                    bool with_slot = true) {
    const Kernel& kernel = writer.kernel;
    cuda::Stage stage = {
        .chunks = {.vars = kernel.row_set(),
                   .count = count,
                   .prologue = writer.Decode(kernel.rows, {}, "c", limit),
                   .guard = std::move(guard)},
        .needs = {kernel.stores.front().value},
        .each_lane = std::move(action)};
    if (with_slot) stage.needs.push_back(kernel.stores.back().value);
    stage.chunks.prologue.insert(stage.chunks.prologue.begin(),
                                 loop::LetIndex("c", point));
    stages_.Write(stage);
  }

  std::string Size(std::string_view hint, int64_t value) {
    return writer.parameters.Size(hint, value);
  }
  std::string Table() {
    return writer.parameters.Output(scatter_.target, scatter_.dtype());
  }

  // For the current point: its value, its entry and its place in the target.
  std::string Element() { return stages_.Name(scatter_.element().value); }
  std::string Entry() {
    return StrCat("(", writer.body.IndexText(writer.kernel.stores.back().index),
                  ")");
  }
  std::string Offset() {
    if (scatter_.width == 1) return "slot";
    return StrCat("(slot - ", Entry(), ") * ", Size("width", scatter_.width),
                  " + (", writer.body.IndexText(scatter_.element().index), ")");
  }

  // Combines a register into an element that no other thread changes.
  void Combine(const std::string& element, std::string value) {
    const DType dtype = scatter_.dtype();
    writer.code.Assign(
        element,
        ToStorage(dtype, scatter_.CombinedText(FromStorage(dtype, element),
                                               std::move(value))));
  }

  void CombineAtomically(const std::string& address, const std::string& value,
                         bool shared) {
    const DType dtype = scatter_.dtype();
    const std::string_view word = itemsize(dtype) == 8 ? "u64" : "u32";
    const auto call = [&](std::string_view function, std::string_view type) {
      writer.code.Call(StrCat(function, "((", type, "*)(", address, "), (",
                              type, ")", value, ")"));
    };
    const bool whole_word = itemsize(dtype) >= 4;
    const bool integer = whole_word && !ir::IsFloat(dtype);
    if (integer && scatter_.combiner == Combiner::kSum) {
      // Counts of what meets a condition are mostly zeros.
      writer.code.If(StrCat(value, " != 0"));
      call("add_atomically", word);
      writer.code.Close();
    } else if (whole_word && scatter_.combiner == Combiner::kSum) {
      call(
          dtype == f32 && !shared ? "add_keeping_subnormals" : "add_atomically",
          StorageType(dtype));
    } else if (integer && scatter_.combiner != Combiner::kProd) {
      call(scatter_.combiner == Combiner::kMax ? "raise_atomically"
                                               : "lower_atomically",
           StorageType(dtype));
    } else {
      const std::string_view type = StorageType(dtype);
      const std::string changed = ToStorage(
          dtype, scatter_.CombinedText(FromStorage(dtype, "old"), value));
      writer.code.Call(StrCat("change_atomically<", word, ">(", address,
                              ", [&](", type, " old) -> ", type, " { return ",
                              changed, "; })"));
    }
  }

  Emitted Finish(std::string_view tag, std::string detail,
                 cuda::LaunchShape shape) {
    writer.tags = {tag};
    Emitted emitted = writer.Finish("scatter", std::move(detail), shape);
    if (&writer.kernel == &scatter_.kernel) {
      const Work work = scatter_.Traffic();
      emitted.launches[0].report.bytes_read = work.bytes_read;
      emitted.launches[0].report.bytes_written = work.bytes_written;
    }
    return emitted;
  }

  KernelWriter writer;

 private:
  const Scatter& scatter_;
  StageWriter stages_;
};

void Append(Emitted& to, Emitted from) {
  std::ranges::move(from.launches, std::back_inserter(to.launches));
}

Emitted EmitDirect(const Scatter& scatter, const Target& target) {
  Launcher l(scatter, scatter.kernel, target);
  const int64_t blocks = l.ForAllPoints(/*backwards=*/false, [&] {
    l.Combine(StrCat(l.Table(), "[", l.Offset(), "]"), l.Element());
  });
  return l.Finish("direct", "direct", {blocks, kThreads});
}

Emitted EmitAtomic(const Scatter& scatter, const Target& target) {
  Launcher l(scatter, scatter.kernel, target);
  const int64_t blocks = l.ForAllPoints(/*backwards=*/false, [&] {
    l.CombineAtomically(StrCat(l.Table(), " + (", l.Offset(), ")"), l.Element(),
                        /*shared=*/false);
  });
  return l.Finish("atomic", "atomic", {blocks, kThreads});
}

Emitted EmitElected(const Scatter& scatter, const Target& target) {
  const int bits = std::bit_width<uint64_t>(2 * scatter.entries() - 1);
  // With its keys, a hash table takes three times the space for each cell.
  const bool hashed = scatter.slots() > int64_t{3} << bits;
  const int64_t cells = hashed ? int64_t{1} << bits : scatter.slots();
  const int64_t key_bytes = hashed ? 8 * cells : 0;
  const DType rank = scatter.entries() < int64_t{1} << 31 ? u32 : u64;
  const auto winner = [&](Launcher& l) {
    Parameters& parameters = l.writer.parameters;
    const std::string cell =
        hashed ? StrCat("find_cell(", parameters.Scratch("u64", 0), ", ",
                        l.Size("bits", bits), ", slot)")
               : "slot";
    return StrCat(parameters.Scratch(StorageType(rank), key_bytes), "[", cell,
                  "]");
  };

  // Going backwards, most duplicates find that they have already lost.
  const Kernel slots = SlotKernel(scatter);
  Launcher elect(scatter, slots, target);
  int64_t blocks = elect.ForAllPoints(/*backwards=*/true, [&] {
    elect.writer.code.Call(StrCat("raise_atomically(&", winner(elect), ", (",
                                  StorageType(rank), ")", elect.Entry(), ")"));
  });
  Emitted emitted = elect.Finish("elected", "elects the last of duplicates",
                                 {blocks, kThreads});
  emitted.launches[0].report.bytes_written =
      std::min(cells, scatter.entries()) * itemsize(rank);
  emitted.scratch_bytes = key_bytes + cells * itemsize(rank);
  emitted.clear_scratch = true;

  Launcher write(scatter, scatter.kernel, target);
  blocks = write.ForAllPoints(/*backwards=*/false, [&] {
    write.writer.code.If(StrCat(winner(write), " == ", write.Entry()));
    write.Combine(StrCat(write.Table(), "[", write.Offset(), "]"),
                  write.Element());
    write.writer.code.Close();
  });
  Append(emitted,
         write.Finish("elected", "writes the elected", {blocks, kThreads}));
  return emitted;
}

// Halves the copies of each element until one is left, and adds that to the
// target.
void WriteCopiesOut(Launcher& l, const Scatter& scatter,
                    const std::string& size) {
  loop::Builder& code = l.writer.code;
  code.Open({loop::For::kAny, "int", "half", "1 << shift >> 1", "half > 0",
             "half /= 2"});
  code.Add({loop::Barrier::kBlock});
  code.Open({loop::For::kAny, "int", "i", "thread",
             StrCat("i < ", size, " << shift"), "i += kThreads"});
  code.AddIf("(i & ((1 << shift) - 1)) >= half", {loop::Jump::kContinue});
  l.Combine("copies[i]", FromStorage(scatter.dtype(), "copies[i + half]"));
  code.Close();
  code.Close();
  code.Add({loop::Barrier::kBlock});
  code.Open({loop::For::kAny, "int", "i", "thread", StrCat("i < ", size),
             "i += kThreads"});
  l.CombineAtomically(StrCat(l.Table(), " + i"),
                      FromStorage(scatter.dtype(), "copies[i << shift]"),
                      /*shared=*/false);
  code.Close();
}

Emitted EmitPrivatised(const Scatter& scatter, const Target& target) {
  const DType dtype = scatter.dtype();
  const int64_t points = scatter.kernel.row_count();
  const int64_t capacity = kPrivateBytes / itemsize(dtype);
  const int64_t in_tile = int64_t{kPrivateThreads} * ChunksFor(scatter.kernel);
  const int64_t blocks =
      std::min({ir::CeilDiv(points, in_tile),
                points / (kUpdatesForEachPrivate * scatter.target.size),
                int64_t{kPrivateBlocks} * target.processors});
  // An element's copies are neighbours, and so in different banks.
  const int shift =
      std::bit_width<uint64_t>(std::min<int64_t>(
          std::min(capacity, points / blocks) / scatter.target.size,
          kPrivateThreads)) -
      1;

  Launcher l(scatter, scatter.kernel, target);
  loop::Builder& code = l.writer.code;
  const std::string size = l.Size("size", scatter.target.size);
  code.Shared(StorageType(dtype), itemsize(dtype), "copies", capacity);
  code.Let("int", "shift", l.Size("shift", shift));
  code.Let("int", "own", "thread & ((1 << shift) - 1)");
  code.Open({loop::For::kAny, "int", "i", "thread",
             StrCat("i < ", size, " << shift"), "i += kThreads"});
  code.Assign("copies[i]", ToStorage(dtype, scatter.IdentityText()));
  code.Close();
  code.Add({loop::Barrier::kBlock});
  code.Open({loop::For::kAny, "idx", "tile", "block",
             StrCat("tile < ", l.Size("tiles", ir::CeilDiv(points, in_tile))),
             StrCat("tile += ", l.Size("blocks", blocks))});
  l.ForEachPoint(StrCat("tile * ", in_tile, " + thread"), kPrivateThreads,
                 ir::RoundUp(points, in_tile), [&] {
                   l.CombineAtomically(StrCat("copies + ((int)(", l.Offset(),
                                              ") << shift) + own"),
                                       l.Element(), /*shared=*/true);
                 });
  code.Close();
  WriteCopiesOut(l, scatter, size);
  return l.Finish(
      "privatised",
      StrCat("privatised, ", 1 << shift, " copies in shared memory"),
      {.blocks = blocks,
       .threads = kPrivateThreads,
       .resident_blocks = kPrivateBlocks,
       .may_start_early = false});
}

// `sorted` and `order` are offsets into the scratch space.
Emitted EmitRuns(const Scatter& scatter, const Target& target, DType key,
                 int64_t sorted, int64_t order) {
  const int64_t points = scatter.kernel.row_count();
  const int64_t blocks = ir::CeilDiv(points, kThreads);
  const int chunks = ChunksFor(scatter.kernel, kRunChunks);
  Launcher l(scatter, scatter.kernel, target);
  loop::Builder& code = l.writer.code;
  const std::string keys =
      l.writer.parameters.Scratch(StorageType(key), sorted);
  const std::string entries = l.Size("entries", scatter.entries());
  const std::string width = l.Size("width", scatter.width);
  code.Let("idx", "point", "block * kThreads + thread");
  l.writer.code.Add(l.writer.Divide("point", blocks * kThreads, scatter.width,
                                    "first", "column"));
  code.AddIf(StrCat("first >= ", entries), {loop::Jump::kReturn});
  code.Let("i64", "slot", StrCat(keys, "[first]"));
  code.AddIf(StrCat("slot < 0 || (first > 0 && ", keys, "[first - 1] == slot)"),
             {loop::Jump::kReturn});
  code.Variable("auto&", "place",
                StrCat(l.Table(), "[slot * ", width, " + column]"));
  code.Variable("auto", "total", FromStorage(scatter.dtype(), "place"));
  const auto in_run = [&](std::string_view at) {
    return StrCat(at, " < ", entries, " && ", keys, "[", at, "] == slot");
  };
  code.Open({loop::For::kAny, "idx", "at", "first", in_run("at"),
             StrCat("at += ", chunks)});
  l.ForEachChunk(
      chunks,
      StrCat("(idx)", l.writer.parameters.Scratch("i64", order),
             "[lesser<idx>(at + k, ", entries, " - 1)] * ", width, " + column"),
      points, in_run("at + k"),
      [&] { code.Assign("total", scatter.CombinedText("total", l.Element())); },
      /*with_slot=*/false);
  code.Close();
  code.Assign("place", ToStorage(scatter.dtype(), "total"));
  return l.Finish("sorted runs", "takes sorted runs in order",
                  {blocks, kThreads});
}

Emitted EmitSorted(const Scatter& scatter, const Target& target) {
  // These stand for three arrays that follow the sort's own scratch space.
  constexpr BufferId kKeys = -1;
  constexpr BufferId kSorted = -2;
  constexpr BufferId kOrder = -3;
  const DType key = scatter.slots() < int64_t{1} << 31 ? i32 : i64;
  const Memory keys = {.buffer = kKeys, .size = scatter.entries()};
  Emitted sort = EmitSort({.dtype = key,
                           .length = scatter.entries(),
                           .operand = keys,
                           .values = kSorted,
                           .positions = kOrder},
                          target);
  const auto offset = [&](BufferId array) {
    return ir::RoundUp(sort.scratch_bytes, kBufferAlignment) +
           (kKeys - array) *
               ir::RoundUp(keys.size * itemsize(key), kBufferAlignment);
  };

  Kernel slots = SlotKernel(scatter);
  slots.stores[0].memory = keys;
  slots.stores[0].value = slots.Cast(slots.stores[0].value, key);
  Emitted emitted = std::get<Proposal>(ScheduleForCuda(slots, target)).emit();
  emitted.scratch_bytes = offset(kOrder) + keys.size * itemsize(i64);
  emitted.clear_scratch = sort.clear_scratch;
  Emitted runs =
      EmitRuns(scatter, target, key, offset(kSorted), offset(kOrder));
  std::ranges::move(sort.launches, std::back_inserter(emitted.launches));
  Append(emitted, std::move(runs));
  for (EmittedLaunch& launch : emitted.launches) {
    for (Argument& argument : launch.launch.arguments) {
      if (argument.kind != Argument::kBuffer || argument.index >= 0) continue;
      argument = {.kind = Argument::kScratch,
                  .value = offset(argument.index) + argument.value};
    }
  }
  return emitted;
}

}  // namespace

Emitted EmitScatterForCuda(const Scatter& scatter, const Target& target) {
  const Kernel& kernel = scatter.kernel;
  const bool entries_differ = (kernel[scatter.element().value].vars &
                               kernel.indices.vars(scatter.slot().index)) != 0;
  if (scatter.distinct || (!scatter.combiner && !entries_differ)) {
    return EmitDirect(scatter, target);
  }
  if (!scatter.combiner) return EmitElected(scatter, target);
  if (scatter.Rounds() &&
      (scatter.math == Math::strict || ir::IsNarrow(scatter.dtype()))) {
    return EmitSorted(scatter, target);
  }
  if (scatter.target.size * itemsize(scatter.dtype()) <= kPrivateBytes &&
      scatter.target.size * kUpdatesForEachPrivate <= kernel.row_count() &&
      kernel.row_count() > kPrivateThreads) {
    return EmitPrivatised(scatter, target);
  }
  return EmitAtomic(scatter, target);
}

}  // namespace tarry::codegen
