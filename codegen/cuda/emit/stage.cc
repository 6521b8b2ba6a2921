#include "codegen/cuda/emit/stage.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "codegen/cuda/emit/lane_loops.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

bool IsLeaf(const Value& value) {
  return value.kind == Value::kScalar || value.kind == Value::kConstant;
}

// Lane `l`'s place in a window.
std::string LaneOffset(const Window& window, const Window::Member& member) {
  if (window.stride == 0) return StrCat(member.offset);
  return StrCat(window.stride == 1 ? "" : StrCat(window.stride, " * "), "l",
                Plus(member.offset));
}

}  // namespace

// What is known while one stage is written.
struct StageWriter::Body {
  std::vector<ValueId> values;  // To compute, in order.
  absl::flat_hash_set<ValueId> kept;
  // Halves that are only stored, and so are rounded by the store.
  absl::flat_hash_set<ValueId> only_stored;

  // By a window's first member: the registers that hold it.
  absl::flat_hash_map<int32_t, std::string> load_registers;
  absl::flat_hash_map<int32_t, std::string> store_registers;
  absl::flat_hash_map<ValueId, std::string> loaded_elements;
};

StageWriter::StageWriter(KernelWriter& writer, Lanes lanes, std::string stem)
    : writer_(writer),
      kernel_(writer.kernel),
      code_(writer.code),
      lanes_(lanes),
      stem_(std::move(stem)) {}

std::string StageWriter::Name(ValueId id) {
  if (IsLeaf(kernel_[id])) return writer_.body.Expression(id);
  const auto it = names_.find(id);
  return it == names_.end() ? StrCat(stem_, id) : it->second;
}

void StageWriter::Bind(bool in_lanes) {
  writer_.body.value_name = [this](ValueId id) { return Name(id); };
  writer_.body.var_name = [this, in_lanes](VarId var) {
    return in_lanes && lanes_.In(Bit(var)) ? StrCat("(", VarName(var), " + l)")
                                           : VarName(var);
  };
}

std::vector<ValueId> StageWriter::Missing(std::vector<ValueId> wanted) const {
  absl::flat_hash_set<ValueId> seen;
  while (!wanted.empty()) {
    const ValueId id = wanted.back();
    wanted.pop_back();
    if (IsLeaf(kernel_[id]) || names_.contains(id) || !seen.insert(id).second ||
        redirected_loads_.contains(id)) {
      continue;
    }
    for (ValueId use : kernel_.Uses(id)) wanted.push_back(use);
  }
  std::vector<ValueId> missing(seen.begin(), seen.end());
  std::ranges::sort(missing);
  return missing;
}

std::vector<ValueId> StageWriter::Wanted(const Stage& stage) const {
  std::vector<ValueId> wanted = stage.keep;
  wanted.insert(wanted.end(), stage.needs.begin(), stage.needs.end());
  for (int store : stage.stores) wanted.push_back(kernel_.stores[store].value);
  return wanted;
}

void StageWriter::WriteInvariants(const Stage& stage) {
  if (stage.chunks.vars == 0) return;
  std::vector<ValueId> invariant = Missing(Wanted(stage));
  std::erase_if(invariant, [&](ValueId id) {
    return (kernel_[id].vars & stage.chunks.vars) != 0;
  });
  Write({.keep = std::move(invariant)});
}

// Indices that are read from data get a stage before the loads that use them.
void StageWriter::WriteAddresses(const Stage& stage) {
  std::vector<ValueId> addresses;
  for (ValueId id : Missing(Wanted(stage))) {
    if (kernel_[id].kind != Value::kLoad || redirected_loads_.contains(id))
      continue;
    for (ValueId data : kernel_.Uses(id)) {
      if (!names_.contains(data)) addresses.push_back(data);
    }
  }
  if (addresses.empty()) return;
  // That stage also keeps what this one would compute again, or a chain of
  // gathers would take quadratic work.
  const std::vector<ValueId> early = Missing(addresses);
  std::vector<ValueId> used = Wanted(stage);
  for (ValueId id : Missing(used)) {
    if (std::ranges::binary_search(early, id)) continue;
    for (ValueId use : kernel_.Uses(id)) used.push_back(use);
  }
  addresses = early;
  std::erase_if(addresses, [&](ValueId id) {
    return std::ranges::find(used, id) == used.end();
  });
  Write({.chunks = stage.chunks, .keep = std::move(addresses)});
}

void StageWriter::EnterChunk(const Chunks& chunks) {
  code_.Add(chunks.prologue);
  if (!chunks.guard.empty()) code_.If(chunks.guard);
}

void StageWriter::OpenChunks(const Chunks& chunks) {
  if (chunks.vars == 0) return;
  code_.Unrolled("k", chunks.count);
  EnterChunk(chunks);
}

void StageWriter::CloseChunks(const Chunks& chunks) {
  if (chunks.vars == 0) return;
  if (!chunks.guard.empty()) code_.Close();
  code_.Close();
}

// The address of the element at which the window's first member starts.
std::string StageWriter::Address(const Window& window, bool store) {
  const std::string pointer =
      store ? writer_.parameters.Output(window.memory, window.dtype)
            : writer_.parameters.Input(window.memory, window.dtype);
  return writer_.body.Address(pointer, window.index);
}

// With `chunks` of 0 the registers are those of one chunk.
void StageWriter::DeclareWindow(const Window& window, int chunks, Body& body) {
  const std::string name = writer_.NewName("x");

  const std::string registers = chunks > 0 ? StrCat(name, "[k]") : name;
  const std::string_view type = StorageType(window.dtype);
  body.load_registers[window.members[0].id] = registers;
  if (window.pieces.empty()) {
    const bool lanes = lanes_.In(kernel_.indices.vars(window.index));
    code_.Registers(type, name, {chunks, lanes ? lanes_.count : 0});
    body.loaded_elements[window.members[0].id] =
        StrCat(registers, lanes ? "[l]" : "");
    return;
  }
  code_.Registers("u32", name, {chunks, WindowWords(kernel_, lanes_, window)});
  for (const Window::Member& member : window.members) {
    body.loaded_elements[member.id] =
        StrCat("element<", type, ">(", registers, ", ",
               LaneOffset(window, member), ")");
  }
}

void StageWriter::WriteLoad(const Window& window, const Body& body) {
  const Window::Member& lead = window.members[0];
  if (window.pieces.empty()) {
    const bool lanes = lanes_.In(kernel_.indices.vars(window.index));
    if (lanes) code_.Unrolled("l", lanes_.count);
    Bind(lanes);
    code_.Assign(body.loaded_elements.at(lead.id),
                 StrCat("*(", Address(window, /*store=*/false), ")"));
    Bind(false);
    if (lanes) code_.Close();
    return;
  }
  if (const auto in_shared = in_shared_.find(lead.id);
      in_shared != in_shared_.end()) {
    code_.Call(StrCat("load_words<4>(", body.load_registers.at(lead.id), ", ",
                      in_shared->second, ")"));
    return;
  }
  if (window.straddles) {
    code_.Call(StrCat("load_straddling(", body.load_registers.at(lead.id), ", ",
                      Address(window, /*store=*/false), ")"));
    return;
  }
  const int bytes = itemsize(window.dtype);
  for (const Window::Piece& piece : window.pieces) {
    code_.Call(StrCat("load_words<", piece.length * bytes / 4, ">(",
                      body.load_registers.at(lead.id),
                      Plus(piece.offset * bytes / 4), ", ",
                      Address(window, /*store=*/false),
                      Plus(piece.offset - lead.offset), ")"));
  }
}

void StageWriter::WriteValue(ValueId id, const Body& body) {
  if (body.only_stored.contains(id)) return;
  const Value& value = kernel_[id];
  std::string expression;
  if (lanes_.In(value.vars) && DividesLanes(value)) {
    expression = StrCat("ratio", id, "[l]");
    if (ir::IsNarrow(value.dtype)) {
      expression = StrCat("round_", name(value.dtype), "(", expression, ")");
    }
  } else if (value.kind != Value::kLoad) {
    expression = writer_.body.Expression(id);
  } else if (redirected_loads_.contains(id)) {
    expression = redirected_loads_.at(id);
  } else {
    expression = FromStorage(value.dtype, body.loaded_elements.at(id));
  }
  if (body.kept.contains(id)) {
    code_.Assign(Name(id), std::move(expression));
  } else {
    code_.Let(RegisterType(value), Name(id), std::move(expression));
  }
}

// One lane's part of a window of stores.
void StageWriter::WriteStore(const Window& window, const Stage& stage,
                             const Body& body) {
  for (const Window::Member& member : window.members) {
    const Store& store = kernel_.stores[member.id];
    const std::string value = body.only_stored.contains(store.value)
                                  ? writer_.body.Unrounded(store.value)
                                  : Name(store.value);
    if (!window.pieces.empty()) {
      code_.Assign(StrCat(body.store_registers.at(window.members[0].id), "[",
                          LaneOffset(window, member), "]"),
                   value);
      continue;
    }
    const auto redirected = redirected_stores_.find(member.id);
    code_.AddIf(
        stage.store_guard,
        {loop::Assign{redirected == redirected_stores_.end()
                          ? StrCat("*(", Address(window, /*store=*/true), ")")
                          : redirected->second,
                      ToStorage(window.dtype, value)}});
  }
}

// Divisions are made for all lanes at once, so each ends one loop and starts
// another.
void StageWriter::WriteLaneLoops(const std::vector<ValueId>& values,
                                 const Stage& stage, Body& body,
                                 const std::function<void()>& finish) {
  const LaneLoops loops = PlanLaneLoops(kernel_, values, Wanted(stage));
  std::vector<ValueId> carried;
  for (ValueId id : values) {
    if (!loops.carried.contains(id) || body.kept.contains(id)) continue;
    body.only_stored.erase(id);
    carried.push_back(id);
    body.kept.insert(id);
    names_[id] = StrCat(stem_, id, "[l]");
    code_.Registers(RegisterType(kernel_[id]), StrCat(stem_, id),
                    {lanes_.count});
  }
  for (size_t loop = 0; loop < loops.values.size(); ++loop) {
    const std::vector<ValueId>& divisions = loops.divisions_after[loop];
    const auto divisor_varies = [&](ValueId id) {
      return lanes_.In(kernel_[kernel_[id].operands[1]].vars);
    };
    for (ValueId id : divisions) {
      body.only_stored.erase(id);
      code_.Registers("float", StrCat("ratio", id), {lanes_.count});
      code_.Registers("float", StrCat("by", id),
                      {divisor_varies(id) ? lanes_.count : 1});
    }
    code_.Unrolled("l", lanes_.count);
    Bind(true);
    for (ValueId id : loops.values[loop]) WriteValue(id, body);
    for (ValueId id : divisions) {
      code_.Assign(StrCat("ratio", id, "[l]"), Name(kernel_[id].operands[0]));
      code_.Assign(StrCat("by", id, divisor_varies(id) ? "[l]" : "[0]"),
                   Name(kernel_[id].operands[1]));
    }
    if (divisions.empty()) finish();
    Bind(false);
    code_.Close();
    for (ValueId id : divisions) {
      code_.Call(StrCat("divide_lanes(ratio", id, ", by", id, ")"));
    }
  }
  for (ValueId id : carried) names_.erase(id);
}

void StageWriter::WriteComputation(const Stage& stage, Body& body) {
  std::vector<int> direct;
  std::vector<Window> stores;
  for (int store : stage.stores) {
    if (redirected_stores_.contains(store)) {
      stores.push_back({.dtype = kernel_[kernel_.stores[store].value].dtype,
                        .members = {{store, 0}}});
    } else {
      direct.push_back(store);
    }
  }
  for (Window& window : StoreWindows(kernel_, lanes_, direct)) {
    if (!window.pieces.empty()) {
      const std::string name = writer_.NewName("y");
      body.store_registers[window.members[0].id] = name;
      code_.Registers(RegisterType(window.dtype), name, {window.length});
    }
    stores.push_back(std::move(window));
  }

  const auto finish = [&](bool lanes) {
    for (const Window& window : stores) {
      const Store& store = kernel_.stores[window.members[0].id];
      if (lanes_.In(kernel_.indices.vars(store.index)) == lanes) {
        WriteStore(window, stage, body);
      }
    }
    if (stage.each_lane && lanes == (lanes_.count > 1)) stage.each_lane();
  };
  std::vector<ValueId> in_lanes;
  for (ValueId id : body.values) {
    if (lanes_.In(kernel_[id].vars)) {
      in_lanes.push_back(id);
    } else {
      WriteValue(id, body);
    }
  }
  finish(false);
  if (lanes_.count > 1) {
    WriteLaneLoops(in_lanes, stage, body, [&] { finish(true); });
  }

  for (const Window& window : stores) {
    const Window::Member& lead = window.members[0];
    for (const Window::Piece& piece : window.pieces) {
      code_.AddIf(stage.store_guard,
                  {loop::Call{StrCat("store_vector<", piece.length, ">(",
                                     Address(window, /*store=*/true),
                                     Plus(piece.offset - lead.offset), ", ",
                                     body.store_registers.at(lead.id),
                                     Plus(piece.offset), ")")}});
    }
  }
}

// The compiler cannot move a load above an earlier chunk's store, so the text
// does.
void StageWriter::WriteLookingAhead(const Stage& stage,
                                    const std::vector<Window>& windows,
                                    Body& body) {
  const Chunks& chunks = stage.chunks;
  int64_t words = 0;
  for (const Window& window : windows) {
    DeclareWindow(window, chunks.count, body);
    words += WindowWords(kernel_, lanes_, window);
  }
  const int64_t ahead =
      std::min<int64_t>(kLookAheadWords / words, chunks.count - 1);
  code_.Unrolled("step", chunks.count + ahead);
  code_.If(StrCat("step < ", chunks.count));
  code_.Let("int", "k", "step");
  EnterChunk(chunks);
  for (const Window& window : windows) WriteLoad(window, body);
  CloseChunks(chunks);
  code_.If(StrCat("step >= ", ahead));
  code_.Let("int", "k", StrCat("step - ", ahead));
  EnterChunk(chunks);
  WriteComputation(stage, body);
  CloseChunks(chunks);
  code_.Close();
}

void StageWriter::Write(const Stage& stage) {
  WriteInvariants(stage);
  WriteAddresses(stage);
  Bind(false);
  const bool chunked = stage.chunks.vars != 0;
  Body body = {.values = Missing(Wanted(stage))};
  if (body.values.empty() && stage.stores.empty() && !stage.each_lane) return;

  absl::flat_hash_set<ValueId> read(stage.needs.begin(), stage.needs.end());
  std::vector<ValueId> early;
  std::vector<ValueId> late;
  for (ValueId id : body.values) {
    const Value& value = kernel_[id];
    for (ValueId use : kernel_.Uses(id)) read.insert(use);
    if (value.kind == Value::kLoad && !redirected_loads_.contains(id)) {
      const bool waits = in_shared_.contains(id) ||
                         (stage.defers_weights && IsWeight(kernel_, value));
      (waits ? late : early).push_back(id);
    }
  }
  for (ValueId id : body.values) {
    const Value& value = kernel_[id];
    const bool lanes = lanes_.In(value.vars);
    if (chunked && std::ranges::count(stage.keep, id) == 0) {
      if (value.kind == Value::kApply && ir::IsNarrow(value.dtype) &&
          !read.contains(id)) {
        body.only_stored.insert(id);
      }
      continue;
    }
    names_[id] = StrCat(stem_, id, chunked ? "[k]" : "", lanes ? "[l]" : "");
    if (!chunked && !lanes) continue;
    body.kept.insert(id);
    code_.Registers(
        RegisterType(value), StrCat(stem_, id),
        {chunked ? stage.chunks.count : 0, lanes ? lanes_.count : 0});
  }

  if (const auto windows = LoadWindows(kernel_, lanes_, early);
      !windows.empty()) {
    for (const Window& w : windows)
      DeclareWindow(w, chunked ? stage.chunks.count : 0, body);
    OpenChunks(stage.chunks);
    for (const Window& window : windows) WriteLoad(window, body);
    CloseChunks(stage.chunks);
  }
  if (!late.empty()) {
    WriteLookingAhead(stage, LoadWindows(kernel_, lanes_, late), body);
    return;
  }
  OpenChunks(stage.chunks);
  WriteComputation(stage, body);
  CloseChunks(stage.chunks);
}

void StageWriter::Prefetch(const Chunks& chunks) {
  Bind(false);
  OpenChunks(chunks);
  for (const Window& window : StreamWindows(kernel_, lanes_)) {
    code_.Call(StrCat("prefetch(", Address(window, /*store=*/false), ")"));
  }
  CloseChunks(chunks);
}

void StageWriter::KeepInShared(const Chunks& chunks, int threads) {
  Bind(false);
  const std::vector<Window> windows = StreamWindows(kernel_, lanes_);
  for (const Window& window : windows) {
    const std::string name = writer_.NewName("row");
    code_.Shared("Words<4>", ir::kVectorBytes, name,
                 int64_t{chunks.count} * threads);
    in_shared_[window.members[0].id] = StrCat(name, " + k * kThreads + thread");
  }
  OpenChunks(chunks);
  for (const Window& window : windows) {
    code_.Call(StrCat("start_copy(", in_shared_.at(window.members[0].id), ", ",
                      Address(window, /*store=*/false), ")"));
  }
  CloseChunks(chunks);
}

}  // namespace tarry::codegen::cuda
