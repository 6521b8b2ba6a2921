#include "codegen/cuda/emit/team_place.h"

#include "absl/strings/str_cat.h"
#include "codegen/cuda/emit/scan_text.h"

namespace tarry::codegen::cuda {

using absl::StrCat;

TeamPlace::TeamPlace(KernelWriter& writer, const Team& team)
    : writer_(writer),
      kernel_(writer.kernel),
      team_(team),
      code_(writer.code),
      row_chunks_(ChunkCount(kernel_, kernel_.rows, team.lanes)),
      column_chunks_(ChunkCount(kernel_, kernel_.columns, team.lanes)),
      row_blocks_(ir::CeilDiv(row_chunks_, team.rows_in_block())) {
  if (team_.splits > 1) {
    code_.Add(writer_.Divide("block", row_blocks_ * team_.splits, row_blocks_,
                             "part", "group"));
  } else {
    code_.Let("idx", "group", StrCat("(u32)block / ", team_.cluster));
    code_.Let("idx", "part", StrCat("(u32)block % ", team_.cluster));
  }
  code_.Let("int", "member",
            StrCat("(u32)thread / ", team_.across, " % ", team_.size));
  code_.Let("int", "own_row",
            StrCat("(u32)thread / ", team_.across * team_.size, " * ",
                   team_.across, " + (u32)thread % ", team_.across));
  rows_text_ = writer_.parameters.Size("rows", row_chunks_);
  columns_text_ = team_.peeled()
                      ? "row_chunks"
                      : writer_.parameters.Size("columns", column_chunks_);
  if (team_.peeled())
    width_text_ = writer_.parameters.Size("width", kernel_.column_count());
  columns_ = ColumnChunks();
}

Chunks TeamPlace::ColumnChunks() const {
  const int64_t sharing = int64_t{team_.size} * team_.cluster;
  Chunks chunks = {
      .vars = kernel_.column_set(),
      .count = team_.chunks,
      .prologue = writer_.Decode(kernel_.columns, team_.lanes, "c",
                                 column_chunks_ + sharing * team_.chunks)};
  if (team_.peeled()) {
    chunks.prologue = {loop::LetIndex(
        VarName(team_.lanes.var), StrCat("head + c * ", team_.lanes.count))};
  }
  const std::string chunk =
      kernel_.Has(Value::kScan) ? ScanChunk(team_)
      : team_.streamed
          ? StrCat("first + k * ", team_.size)
          : StrCat("k * ", sharing, " + part * ", team_.size, " + member");
  chunks.prologue.insert(chunks.prologue.begin(), loop::LetIndex("c", chunk));
  if (team_.whole_chunks < team_.chunks) {
    chunks.guard = StrCat(team_.whole_chunks > 0
                              ? StrCat("k < ", team_.whole_chunks, " || ")
                              : "",
                          "c < ", columns_text_);
  }
  return chunks;
}

void TeamPlace::DecodeRow(std::string_view row_block) {
  code_.Let("idx", "nominal_row",
            StrCat(row_block, " * ", team_.rows_in_block(), " + own_row"));
  code_.Let("bool", "live",
            team_.rows_in_block() > 1 ? "nominal_row < " + rows_text_ : "true");
  code_.Let("idx", "row", StrCat("live ? nominal_row : ", rows_text_, " - 1"));
  code_.Add(writer_.Decode(kernel_.rows, team_.lanes, "row", row_chunks_));
  if (!team_.peeled()) return;
  writer_.body.var_name = [lane = team_.lanes.var](VarId var) {
    return var == lane ? "0" : VarName(var);
  };
  code_.Let("idx", "head",
            StrCat("-(", writer_.body.IndexText(team_.lanes.anchor), ") & ",
                   team_.lanes.count - 1));
  code_.Let("idx", "row_chunks",
            StrCat("(u64)(", width_text_, " - head) / ", team_.lanes.count,
                   team_.lanes.may_straddle ? " - 1" : ""));
}

Chunks TeamPlace::EdgeChunks() const {
  const VarId column = team_.lanes.var;
  return {
      .vars = Bit(column),
      .prologue = {loop::LetIndex(
          VarName(column),
          StrCat("member < head ? member : member + row_chunks * ",
                 team_.lanes.count))},
      .guard = StrCat("part == 0 && ", VarName(column), " < ", width_text_)};
}

}  // namespace tarry::codegen::cuda
