#include "frontend/program/source.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "frontend/io/file.h"

namespace tarry::frontend {
namespace {

// A longer line is not quoted in a message.
constexpr size_t kMaxQuotedBytes = 160;

bool IsContinuationByte(char c) { return (c & 0xc0) == 0x80; }

}  // namespace

Source::Source(std::string name, std::string_view text)
    : name_(std::move(name)) {
  const auto refuse = [&](const auto&... cause) {
    throw ProgramError(absl::StrCat(name_, ":1:1: ", cause...));
  };
  if (text.starts_with("\x93NUMPY")) {
    refuse("this is a .npy file, not a program; give it as NAME=", name_);
  }
  if (std::ssize(text) > kMaxProgramBytes) {
    refuse("a program may be at most ", kMaxProgramBytes >> 20, " MiB long");
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    refuse("the text is in UTF-16; save it as UTF-8");
  }
  absl::ConsumePrefix(&text, "\xef\xbb\xbf");
  text_ = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

Source Source::FromFile(const std::string& path) {
  return Source(path, InputFile(path).Read(kMaxProgramBytes + 1));
}

void Source::Fail(std::string_view where, std::string_view message) const {
  const std::string_view before = text().substr(0, where.data() - text_.data());
  const size_t line_start = before.rfind('\n') + 1;
  std::string margin;
  for (char c : before.substr(line_start)) {
    if (!IsContinuationByte(c)) margin += c == '\t' ? '\t' : ' ';
  }
  std::string full =
      absl::StrCat(name_, ":", std::ranges::count(before, '\n') + 1, ":",
                   margin.size() + 1, ": ", message);
  std::string_view line = text().substr(line_start);
  line = line.substr(0, line.find('\n'));
  if (!line.empty() && line.size() <= kMaxQuotedBytes &&
      std::ranges::all_of(
          line, [](char c) { return absl::ascii_isprint(c) || c == '\t'; })) {
    absl::StrAppend(&full, "\n  ", line, "\n  ", margin, "^");
  }
  throw ProgramError(full);
}

}  // namespace tarry::frontend
