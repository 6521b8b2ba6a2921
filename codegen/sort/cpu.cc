#include "codegen/sort/cpu.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/helpers.h"
#include "codegen/sort/passes_text.h"
#include "codegen/sort/split_segments_text.h"
#include "codegen/sort/whole_segments_text.h"

namespace tarry::codegen::sort {
namespace {

using absl::StrCat;
using ir::CeilDiv;

// Up to this length, comparing all pairs is quicker than the passes' tables.
constexpr int64_t kLongestRanked = 256;

// A block with fewer elements is not worth waking a thread for.
constexpr int64_t kSmallestBlock = int64_t{1} << 14;

// More blocks than threads even out the threads' speeds.
constexpr int64_t kBlocksForEachThread = 4;

Source MakeSource(const Job& job, std::string_view name,
                  std::string_view text) {
  const std::string entry = StrCat("tarry_sort_", name);
  return {entry,
          cpu::WithHelpers(StrCat(
              "constexpr int kLongestRanked = ", kLongestRanked, ";\n",
              job.KeyText(), kPassesText, text, "\nextern \"C\" void ", entry,
              "(const Params* words, i64 begin, i64 end) {\n"
              "  const Params p = *words;\n"
              "  for (; begin < end; ++begin) run(p, begin);\n}\n"))};
}

void AddLaunch(Job& job, Source source, int64_t blocks,
               std::vector<Argument> arguments, StepReport report) {
  report.schedule = "sort";
  job.emitted.launches.push_back(
      {.source = std::move(source),
       .launch = {.arguments = std::move(arguments), .blocks = blocks},
       .report = std::move(report)});
}

void SortWholeSegments(Job& job, int64_t wanted_blocks) {
  const int64_t per_block = CeilDiv(job.segments, wanted_blocks);
  const int64_t blocks = CeilDiv(job.segments, per_block);
  const bool ranked = job.length <= kLongestRanked;
  const int64_t spare = ranked ? 0 : blocks * job.length;
  AddLaunch(job, MakeSource(job, "whole", kWholeSegmentsText), blocks,
            {job.operand, job.values, job.positions,
             job.Scratch(2 * spare * itemsize(job.dtype)),
             job.Scratch(job.with_positions() ? 8 * spare : 0), job.Flip(),
             Word(job.segments), Word(job.length), Word(per_block)},
            {.detail = ranked ? "by rank" : "radix, whole segments",
             .bytes_read = job.bytes(),
             .bytes_written = job.result_bytes()});
}

void SortSplitSegments(Job& job, int64_t wanted_blocks) {
  const int64_t chunk =
      CeilDiv(job.length, CeilDiv(wanted_blocks, job.segments));
  const int64_t chunks = CeilDiv(job.length, chunk);
  const int64_t blocks = job.segments * chunks;
  const int passes = itemsize(job.dtype);
  const int64_t place_bytes = job.with_positions() ? 8 * job.size() : 0;
  const Argument counts = job.Scratch(blocks * kDigits * 8);
  // The passes alternate between the results' own buffers and spare ones.
  const Argument keys[] = {
      IsGiven(job.values) ? job.values : job.Scratch(job.bytes()),
      job.Scratch(passes > 1 ? job.bytes() : 0)};
  const Argument places[] = {job.positions,
                             job.Scratch(passes > 1 ? place_bytes : 0)};
  const Source source = MakeSource(job, "split", kSplitSegmentsText);
  for (int pass = 0; pass < passes; ++pass) {
    const bool first = pass == 0;
    const int side = (passes - 1 - pass) % 2;
    const auto arguments = [&](Argument to) -> std::vector<Argument> {
      return {first ? job.operand : keys[1 - side],
              to,
              first ? kAbsent : places[1 - side],
              places[side],
              counts,
              job.Flip(),
              Word(pass),
              Word(job.length),
              Word(chunk),
              Word(chunks)};
    };
    AddLaunch(job, source, blocks, arguments(kAbsent),
              {.detail = "counts the digits", .bytes_read = job.bytes()});
    AddLaunch(job, source, blocks, arguments(keys[side]),
              {.detail = StrCat("radix pass ", pass + 1, " of ", passes),
               .bytes_read = job.bytes() + (first ? 0 : place_bytes),
               .bytes_written = job.bytes() + place_bytes});
  }
}

}  // namespace

void SortOnCpu(Job& job) {
  const int threads = job.target.processors;
  const int64_t blocks = std::clamp<int64_t>(job.size() / kSmallestBlock, 1,
                                             kBlocksForEachThread * threads);
  if (job.segments >= threads || job.length < 4 * kSmallestBlock) {
    SortWholeSegments(job, blocks);
  } else {
    SortSplitSegments(job, blocks);
  }
}

}  // namespace tarry::codegen::sort
