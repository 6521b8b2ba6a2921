#include "codegen/cuda/emit/spans.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

Index IndexOf(const Kernel& kernel, const Span& span, int32_t member) {
  return span.stored ? kernel.stores[member].index : kernel[member].index;
}

// Sets `start` and `width`, and says whether the members really form a span.
bool Measure(const Kernel& kernel, Span& span) {
  const ir::IndexPool& pool = kernel.indices;
  const VarId row = kernel.rows[0];
  const Index lead = IndexOf(kernel, span, span.members[0]);
  span.width = pool.Stride(lead, row);
  ir::Range reach = pool.range(lead);
  for (int32_t member : span.members) {
    const ir::Range range = pool.range(IndexOf(kernel, span, member));
    reach = {std::min(reach.min, range.min), std::max(reach.max, range.max)};
  }
  span.start = reach.min;
  return span.width > 1 && pool.NonlinearVars(lead) == 0 &&
         pool.DataValues(lead).empty() &&
         reach.max - reach.min + 1 == span.width * pool.extent(row) &&
         std::ssize(span.members) *
                 kernel.Extent(pool.vars(lead) & ~Bit(row)) ==
             span.width &&
         span.memory.alignment == ir::kVectorBytes &&
         span.start * itemsize(span.dtype) % ir::kVectorBytes == 0;
}

// A member's place in the copy.
std::string Place(const Kernel& kernel, const Span& span, int32_t member) {
  const ir::Sum& sum = kernel.indices[IndexOf(kernel, span, member)];
  std::string text;
  for (ir::Term term : sum.terms) {
    const VarId var = kernel.indices.atom(term.atom).id;
    absl::StrAppend(&text, text.empty() ? "" : " + ",
                    var == kernel.rows[0]
                        ? StrCat("(", VarName(var), " - first_row)")
                        : VarName(var),
                    term.weight == 1 ? "" : StrCat(" * ", term.weight));
  }
  const int64_t offset = sum.constant - span.start;
  return StrCat("[", text, offset == 0 ? "" : StrCat(" + ", offset), "]");
}

}  // namespace

std::vector<Span> FindSpans(const Kernel& kernel) {
  std::vector<Span> spans;
  if (kernel.rows.size() != 1) return spans;
  const auto add = [&](Span single, Index index) {
    if ((kernel.indices.vars(index) & kernel.row_set()) == 0) return;
    const auto same = std::ranges::find_if(spans, [&](const Span& span) {
      return span.stored == single.stored && span.memory == single.memory &&
             kernel.indices[IndexOf(kernel, span, span.members[0])].terms ==
                 kernel.indices[index].terms;
    });
    if (same == spans.end()) {
      spans.push_back(std::move(single));
    } else {
      same->members.push_back(single.members[0]);
    }
  };
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Value& value = kernel[id];
    if (value.kind != Value::kLoad) continue;
    add({.memory = value.memory, .dtype = value.dtype, .members = {id}},
        value.index);
  }
  for (int32_t i = 0; i < std::ssize(kernel.stores); ++i) {
    const Store& store = kernel.stores[i];
    add({.memory = store.memory,
         .dtype = kernel[store.value].dtype,
         .stored = true,
         .members = {i}},
        store.index);
  }
  std::vector<Span> whole;
  for (Span& span : spans) {
    if (Measure(kernel, span)) whole.push_back(std::move(span));
  }
  return whole;
}

ChunkCost EstimateStagedRow(const Kernel& kernel, const Warp& warp,
                            const std::vector<Span>& spans) {
  constexpr int64_t kBanks = 32;
  // The copy's own loop and its barrier.
  constexpr double kSpanInstructions = 16;
  std::vector<int32_t> stores;
  for (const Span& span : spans) {
    stores.insert(stores.end(), span.members.begin(), span.members.end());
  }
  ChunkCost cost = EstimateChunk(
      kernel, {}, warp, [](VarSet vars) { return vars != 0; }, {}, stores);
  for (const Span& span : spans) {
    const int64_t words = ir::CeilDiv(span.row_bytes(), 4);
    cost.instructions += kSpanInstructions + static_cast<double>(span.width);
    cost.cache_time +=
        kLineTime *
        static_cast<double>(span.width * std::gcd(words, kBanks) + 2 * words);
  }
  return cost;
}

loop::Block StageSpans(const std::vector<Span>& spans, std::string_view number,
                       int64_t rows, std::string_view all_rows,
                       KernelWriter& writer, StageWriter& stages) {
  loop::Builder& code = writer.code;
  code.Let("idx", "first_row", StrCat(number, " * ", rows));
  code.Let("int", "own_rows",
           StrCat("lesser<idx>(", all_rows, " - first_row, ", rows, ")"));
  loop::Block copies_out;
  if (std::ranges::any_of(spans, &Span::stored)) {
    copies_out.push_back({loop::Barrier::kBlock});
  }
  for (const Span& span : spans) {
    const std::string name = writer.NewName("span");
    const std::string shape = StrCat("<kThreads, ", rows * span.width, ">(");
    const std::string start = StrCat(" + (first_row * ", span.width, " + ",
                                     writer.parameters.Number(span.start), ")");
    const std::string count = StrCat(", own_rows * ", span.width, ")");
    code.Shared(StorageType(span.dtype), itemsize(span.dtype), name,
                rows * span.width);
    if (span.stored) {
      copies_out.push_back({loop::Collective{StrCat(
          "copy_out", shape, writer.parameters.Output(span.memory, span.dtype),
          start, ", ", name, count)}});
    } else {
      code.Collective(StrCat("copy_in", shape, name, ", ",
                             writer.parameters.Input(span.memory, span.dtype),
                             start, count));
    }
    for (int32_t member : span.members) {
      const std::string element = name + Place(writer.kernel, span, member);
      if (span.stored) {
        stages.RedirectStore(member, element);
      } else {
        stages.RedirectLoad(member, FromStorage(span.dtype, element));
      }
    }
  }
  if (!std::ranges::all_of(spans, &Span::stored)) {
    code.Add({loop::Barrier::kOwnCopies});
    code.Add({loop::Barrier::kBlock});
  }
  return copies_out;
}

}  // namespace tarry::codegen::cuda
