#include "frontend/program/lexer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace tarry::frontend {
namespace {

// Longer ones first, so that the first match is the longest.
constexpr std::string_view kSymbols[] = {
    "...", "**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=",
    "==",  "!=",  "+=",  "-=",  "*=",  "/=", "%=", "@=", "&=", "|=", "^=",
    "+",   "-",   "*",   "/",   "%",   "@",  "&",  "|",  "^",  "~",  "<",
    ">",   "=",   "(",   ")",   "[",   "]",  ",",  ":",  ";",  "."};

// Python's tab stops.
constexpr int kTabWidth = 8;

bool IsNamePart(char c) { return absl::ascii_isalnum(c) || c == '_'; }

class Lexer {
 public:
  explicit Lexer(const Source& source)
      : source_(source), rest_(source.text()) {}

  std::vector<Token> Run() {
    while (!rest_.empty()) ReadLine();
    for (size_t i = 1; i < indents_.size(); ++i) Emit(Token::kDedent, 0);
    Emit(Token::kEnd, 0);
    return std::move(tokens_);
  }

 private:
  char At(size_t i) const { return i < rest_.size() ? rest_[i] : '\0'; }
  bool AtLineEnd() const { return rest_.empty() || rest_[0] == '\n'; }

  void Emit(Token::Kind kind, size_t length) {
    tokens_.push_back({kind, rest_.substr(0, length)});
    rest_.remove_prefix(length);
  }

  // Skips spaces and a comment. Returns the width of the spaces.
  int SkipBlanks() {
    int width = 0;
    for (; At(0) == ' ' || At(0) == '\t' || At(0) == '\f';
         rest_.remove_prefix(1)) {
      if (At(0) == ' ') ++width;
      if (At(0) == '\t') width += kTabWidth - width % kTabWidth;
    }
    if (At(0) == '#') {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
    return width;
  }

  // One logical line, which brackets or a backslash may continue.
  void ReadLine() {
    const int indent = SkipBlanks();
    if (!AtLineEnd()) {
      SetIndent(indent);
      for (; !AtLineEnd() || !open_.empty(); SkipBlanks()) ReadToken();
      Emit(Token::kNewline, 0);
    }
    if (!rest_.empty()) rest_.remove_prefix(1);
  }

  // The first line sets the margin, so that indented text can be pasted.
  void SetIndent(int indent) {
    if (indents_.empty() || indent > indents_.back()) {
      if (!indents_.empty()) Emit(Token::kIndent, 0);
      indents_.push_back(indent);
    }
    while (indent < indents_.back() && indents_.size() > 1) {
      indents_.pop_back();
      Emit(Token::kDedent, 0);
    }
    if (indent != indents_.back()) {
      source_.Fail(rest_, "the indentation matches no line above");
    }
  }

  void ReadToken() {
    if (rest_.empty()) {
      source_.Fail(open_.back(),
                   absl::StrCat("this '", open_.back(), "' is never closed"));
    }
    if (rest_[0] == '\n' || rest_.starts_with("\\\n")) {
      rest_.remove_prefix(rest_.find('\n') + 1);
    } else if (absl::ascii_isdigit(At(At(0) == '.' ? 1 : 0))) {
      Emit(Token::kNumber, NumberLength());
    } else if (rest_[0] == '"' || rest_[0] == '\'') {
      Emit(Token::kString, StringLength());
    } else if (IsNamePart(rest_[0])) {
      Emit(Token::kName,
           std::ranges::find_if_not(rest_, IsNamePart) - rest_.begin());
    } else {
      ReadSymbol();
    }
  }

  // Takes in stray letters too, so that "1.5f" is one bad number.
  size_t NumberLength() const {
    const bool hex = absl::ascii_tolower(At(1)) == 'x';
    for (size_t i = 1;; ++i) {
      const bool exponent_sign = (At(i) == '+' || At(i) == '-') && !hex &&
                                 absl::ascii_tolower(At(i - 1)) == 'e';
      if (!IsNamePart(At(i)) && At(i) != '.' && !exponent_sign) return i;
    }
  }

  size_t StringLength() const {
    size_t end = 1;
    while (At(end) != rest_[0]) {
      if (!absl::ascii_isprint(At(end)) || At(end) == '\\') {
        source_.Fail(
            rest_,
            "a string is plain ASCII with no backslash, and ends on its line");
      }
      ++end;
    }
    return end + 1;
  }

  void ReadSymbol() {
    const auto symbol = std::ranges::find_if(
        kSymbols, [&](std::string_view s) { return rest_.starts_with(s); });
    if (symbol == std::end(kSymbols)) FailCharacter();
    const std::string_view text = rest_.substr(0, symbol->size());
    if (text == "(" || text == "[") open_.push_back(text);
    if (text == ")" || text == "]") {
      if (open_.empty() || (open_.back() == "(") != (text == ")")) {
        source_.Fail(text, absl::StrCat("this '", text, "' closes no '",
                                        text == ")" ? "(" : "[", "'"));
      }
      open_.pop_back();
    }
    Emit(Token::kSymbol, text.size());
  }

  [[noreturn]] void FailCharacter() const {
    const char c = rest_[0];

    if (absl::ascii_isprint(c)) {
      source_.Fail(rest_, absl::StrFormat("unexpected character '%c'", c));
    }
    source_.Fail(rest_, absl::StrFormat("unexpected byte 0x%02x; outside "
                                        "comments, a program is plain ASCII",
                                        static_cast<uint8_t>(c)));
  }

  const Source& source_;
  std::string_view rest_;
  std::vector<Token> tokens_;
  std::vector<int> indents_;
  std::vector<std::string_view> open_;  // Brackets.
};

}  // namespace

std::vector<Token> Tokenize(const Source& source) {
  return Lexer(source).Run();
}

}  // namespace tarry::frontend
