#include "codegen/cpu/emit/strip.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/accumulator.h"

namespace tarry::codegen::cpu {
namespace {

// In bytes. Only whole cache lines are streamed, and shorter runs hold few.
constexpr int64_t kShortestStream = 256;

// Loops are numbered, and their forms take turns in the order of Form.
constexpr int kForms = 3;
Form LoopForm(int loop) { return static_cast<Form>(loop % kForms); }

int FirstLoopFrom(int loop, Form form) {
  while (LoopForm(loop) != form) ++loop;
  return loop;
}

class StripWriter {
 public:
  StripWriter(Writer& writer, const Strip& strip)
      : w_(writer),
        kernel_(writer.kernel()),
        strip_(strip),
        loop_(kernel_.size(), -1),
        leaves_loop_(kernel_.size()) {}

  void Write() {
    const ValueList roots = Roots();
    w_.Hoist(roots, LaneSet(strip_.lane));
    values_ = Reach(kernel_, roots, [&](ValueId id) { return w_.Knows(id); });
    AssignLoops(roots);
    for (size_t i = 0; i < strip_.stores.size(); ++i) {
      if (!Staged(strip_.stores[i])) continue;
      DeclareArray(StorageType(kernel_[strip_.stores[i].value].dtype),
                   absl::StrCat("s", i));
    }
    w_.SetLane(strip_.lane);
    for (int loop = 0; loop <= last_loop_; ++loop) {
      ValueList members;
      for (ValueId id : values_) {
        if (loop_[id] == loop) members.push_back(id);
      }
      if (LoopForm(loop) == Form::kRoutine) {
        for (ValueId id : members) WriteRoutine(id);
      } else if (!members.empty() || loop == last_loop_) {
        WriteLoop(loop, members);
      }
    }
    WriteScatters();
    w_.SetLane(-1);
    WriteStreams();
  }

 private:
  bool Scatters(const Store& store) const {
    return AccessForm(kernel_, store.index, strip_.lane) != Form::kVector;
  }

  bool Streams(const Store& store) const {
    return strip_.streams && !Scatters(store) &&
           kernel_.indices.Stride(store.index, strip_.lane) == 1 &&
           std::min(strip_.capacity, kernel_.indices.extent(strip_.lane)) *
                   itemsize(kernel_[store.value].dtype) >=
               kShortestStream;
  }

  // Whether the vector loop leaves the elements in an array, to be moved later.
  bool Staged(const Store& store) const {
    return Scatters(store) || Streams(store);
  }

  // Converting to storage rounds, so the value need not be rounded first.
  bool StoresUnrounded(const Store& store) const {
    const Value& value = kernel_[store.value];
    return ir::IsNarrow(value.dtype) && value.kind == Value::kApply &&
           kernel_[value.operands.back()].dtype != bool_ &&
           (value.vars & LaneSet(strip_.lane)) != 0 && !w_.Knows(store.value) &&
           FormOf(kernel_, store.value, strip_.lane) == Form::kVector;
  }

  ValueList Roots() const {
    ValueList roots;
    const auto add = [&](const auto& ids) {
      roots.insert(roots.end(), ids.begin(), ids.end());
    };
    for (const Store& store : strip_.stores) {
      add(StoresUnrounded(store) ? Inputs(kernel_, store.value)
                                 : ValueIds{store.value});
      add(kernel_.indices.DataValues(store.index));
    }
    for (const auto& [id, element] : strip_.keeps) roots.push_back(id);
    for (ValueId id : strip_.accumulates) add(Elements(kernel_[id]));
    return roots;
  }

  // Every value goes as early as it can, which needs the fewest loops. Vector
  // values then go as late as they can, which needs the fewest arrays.
  void AssignLoops(const ValueList& roots) {
    last_loop_ = FirstLoopFrom(0, Form::kVector);
    for (ValueId id : values_) {
      int earliest = 0;
      for (ValueId input : Inputs(kernel_, id)) {
        earliest = std::max(earliest, loop_[input]);
      }
      loop_[id] = FirstLoopFrom(earliest, FormOf(kernel_, id, strip_.lane));
      last_loop_ =
          std::max(last_loop_, FirstLoopFrom(loop_[id], Form::kVector));
    }
    std::vector<int> first_use(kernel_.size(), std::numeric_limits<int>::max());
    std::vector<int> last_use(kernel_.size(), -1);
    const auto use = [&](ValueId id, int loop) {
      first_use[id] = std::min(first_use[id], loop);
      last_use[id] = std::max(last_use[id], loop);
    };
    for (ValueId id : roots) use(id, last_loop_);
    for (const Store& store : strip_.stores) {
      for (ValueId id : kernel_.indices.DataValues(store.index)) {
        use(id, last_loop_ + 1);
      }
    }
    for (auto it = values_.rbegin(); it != values_.rend(); ++it) {
      const ValueId id = *it;
      while (LoopForm(loop_[id]) == Form::kVector &&
             loop_[id] + kForms <= first_use[id]) {
        loop_[id] += kForms;
      }
      leaves_loop_[id] = last_use[id] > loop_[id];
      for (ValueId input : Inputs(kernel_, id)) use(input, loop_[id]);
    }
  }

  void DeclareArray(std::string_view type, std::string_view name) {
    w_.Stack(type, std::string(name), {strip_.capacity});
  }

  void OpenLoop(Form form) {
    const auto hint =
        form == Form::kVector ? loop::For::kVector : loop::For::kScalar;
    w_.For("j", "0", "n", "1", strip_.vectorize ? hint : loop::For::kAny);
  }

  void WriteLoop(int loop, const ValueList& members) {
    // A scalar loop only moves elements, and leaves their conversion to
    // vectors.
    const auto raw = [&](ValueId id) {
      return kernel_[id].kind == Value::kLoad &&
             LoopForm(loop) == Form::kScalar;
    };
    const auto element = [](ValueId id) {
      return absl::StrCat("t", id, "[j]");
    };
    for (ValueId id : members) {
      if (!leaves_loop_[id] && !raw(id)) continue;
      const DType dtype = kernel_[id].dtype;
      DeclareArray(raw(id) ? StorageType(dtype) : ArrayType(dtype),
                   absl::StrCat("t", id));
      if (raw(id)) w_.Bind(id, FromStorage(dtype, element(id)));
    }
    OpenLoop(LoopForm(loop));
    for (ValueId id : members) {
      if (raw(id)) {
        w_.Assign(element(id), w_.body().Element(kernel_[id]));
        continue;
      }
      w_.Define(id);
      if (leaves_loop_[id]) w_.Assign(element(id), w_.Name(id));
    }
    if (loop == last_loop_) WriteEffects();
    w_.Close();
    for (ValueId id : members) {
      if (leaves_loop_[id] && !raw(id)) w_.BindElement(id, element(id));
    }
  }

  void WriteRoutine(ValueId id) {
    const Value& value = kernel_[id];
    const std::string result = absl::StrCat("t", id);
    const std::string operand = absl::StrCat("a", id);
    DeclareArray(ArrayType(value.dtype), operand);
    DeclareArray(ArrayType(value.dtype), result);
    OpenLoop(Form::kVector);
    w_.Assign(absl::StrCat(operand, "[j]"), w_.Name(value.operands[0]));
    w_.Close();
    if (value.kind == Value::kScan) {
      w_.Call(absl::StrCat("scan_strip(", result, ", ", operand, ", n, ",
                           AccumulatorName(id), ")"));
    } else {
      w_.Call(absl::StrCat(ir::Info(value.op).name, "_strip(", result, ", ",
                           operand, ", n)"));
    }
    if (ir::IsNarrow(value.dtype)) {
      w_.Bind(id,
              absl::StrCat("round_", name(value.dtype), "(", result, "[j])"));
    } else {
      w_.BindElement(id, absl::StrCat(result, "[j]"));
    }
  }

  void WriteEffects() {
    for (ValueId id : strip_.accumulates) {
      std::string arguments =
          kernel_[id].kind == Value::kColumnReduce ? "at + j" : "j";
      ValueIds elements = Elements(kernel_[id]);
      if (elements.size() == 2 && kernel_[id].combiner == Combiner::kSum &&
          !ir::IsFloat(kernel_[id].dtype)) {
        absl::StrAppend(
            &arguments, ", ",
            OperationText(Op::kMultiply, kernel_[id].dtype,
                          {w_.Name(elements[0]), w_.Name(elements[1])}));
        elements.clear();
      }
      for (ValueId element : elements) {
        absl::StrAppend(&arguments, ", ", w_.Name(element));
      }
      w_.Call(absl::StrCat(AccumulatorName(id), ".add(", arguments, ")"));
    }
    for (const auto& [id, element] : strip_.keeps) {
      w_.Assign(element, w_.Name(id));
    }
    for (size_t i = 0; i < strip_.stores.size(); ++i) {
      const Store& store = strip_.stores[i];
      const std::string value = w_.Knows(store.value)
                                    ? w_.Name(store.value)
                                    : w_.body().Unrounded(store.value);
      w_.Assign(Staged(store) ? absl::StrCat("s", i, "[j]")
                              : w_.body().Element(store),
                ToStorage(kernel_[store.value].dtype, value));
    }
  }

  void WriteScatters() {
    const auto scatters = [&](const Store& store) { return Scatters(store); };
    if (std::none_of(strip_.stores.begin(), strip_.stores.end(), scatters)) {
      return;
    }
    OpenLoop(Form::kScalar);
    for (size_t i = 0; i < strip_.stores.size(); ++i) {
      if (!Scatters(strip_.stores[i])) continue;
      w_.Assign(w_.body().Element(strip_.stores[i]),
                absl::StrCat("s", i, "[j]"));
    }
    w_.Close();
  }

  void WriteStreams() {
    for (size_t i = 0; i < strip_.stores.size(); ++i) {
      const Store& store = strip_.stores[i];
      if (!Streams(store)) continue;
      w_.Call(absl::StrCat("stream_out(&", w_.body().Element(store), ", s", i,
                           ", n * ", itemsize(kernel_[store.value].dtype),
                           ")"));
      w_.NoteStreaming();
    }
  }

  Writer& w_;
  const Kernel& kernel_;
  const Strip& strip_;
  ValueList values_;
  std::vector<int> loop_;
  std::vector<bool> leaves_loop_;
  int last_loop_ = 0;
};

}  // namespace

void WriteStrip(Writer& writer, const Strip& strip) {
  writer.Scope();
  StripWriter(writer, strip).Write();
  writer.Close();
}

void Prefetch(Writer& writer, VarId lane, VarId var, int64_t steps) {
  const ir::IndexPool& pool = writer.kernel().indices;
  for (const Value& value : writer.kernel().values()) {
    if (value.kind != Value::kLoad || pool.NonlinearVars(value.index) != 0 ||
        !pool.DataValues(value.index).empty()) {
      continue;
    }
    const int64_t ahead = pool.Stride(value.index, var) * steps;
    if (ahead == 0 || pool.Stride(value.index, lane) != 1) continue;
    writer.Call(absl::StrCat("prefetch(&", writer.body().Element(value), ", ",
                             writer.parameters().Size("ahead", ahead), ", n)"));
  }
}

void KeepStrip(Writer& writer, VarId lane, int64_t capacity,
               const ValueList& values) {
  Strip strip{.lane = lane, .capacity = capacity};
  for (ValueId id : values) {
    if (writer.Knows(id)) continue;
    writer.Stack(ArrayType(writer.kernel()[id].dtype), absl::StrCat("k", id),
                 {capacity});
    strip.keeps.emplace_back(id, absl::StrCat("k", id, "[j]"));
  }
  if (strip.keeps.empty()) return;
  WriteStrip(writer, strip);
  for (const auto& [id, element] : strip.keeps) writer.BindElement(id, element);
}

}  // namespace tarry::codegen::cpu
