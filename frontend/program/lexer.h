#ifndef TARRY_FRONTEND_PROGRAM_LEXER_H_
#define TARRY_FRONTEND_PROGRAM_LEXER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "frontend/program/source.h"

namespace tarry::frontend {

struct Token {
  enum Kind : uint8_t {
    kName,  // Keywords too.
    kNumber,
    kString,  // With its quotes.
    kSymbol,
    kNewline,
    kIndent,
    kDedent,
    kEnd,
  };

  Kind kind;
  // A part of the source. Empty, but still in place, for the last four kinds.
  std::string_view text;
};

// Splits the text as Python does. The last token is kEnd.
std::vector<Token> Tokenize(const Source& source);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_LEXER_H_
