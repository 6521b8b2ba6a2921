// The syntax tree of a program. Its views point into the Source.

#ifndef TARRY_FRONTEND_PROGRAM_SYNTAX_H_
#define TARRY_FRONTEND_PROGRAM_SYNTAX_H_

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "frontend/program/source.h"
#include "frontend/registry/value.h"

namespace tarry::frontend {

struct Expression {
  enum Kind : uint8_t {
    kLiteral,      // `literal`.
    kName,         // `token`.
    kTuple,        // (items...)
    kList,         // [items...]
    kUnary,        // token items[0]
    kBinary,       // items[0] operators[0] items[1] ..., from the left.
    kComparison,   // The same, meaning that each pair holds.
    kLogical,      // The same, with `and` or `or`.
    kConditional,  // items[0] if items[1] else items[2]
    kAttribute,    // items[0].token
    kSubscript,    // items[0][items[1]]
    kSlice,        // items[0]:items[1]:items[2]
    kCall,         // token(items...)
    kMethod,       // items[0].token(items[1]...)
    kKeyword,      // token=items[0], in a call.
  };

  Kind kind = kLiteral;
  std::string_view token;  // Where an error points.
  std::vector<Expression> items;
  std::vector<std::string_view> operators;
  Value literal;
};

struct Statement {
  enum Kind : uint8_t {
    kExpression,  // value
    kAssign,      // targets[0] = targets[1] = ... = value
    kUpdate,      // targets[0] token value, where `token` is like "+=".
    kInput,   // token: targets[0][targets[1]] = value; the sizes are a tuple.
    kFor,     // for targets[0] in value: body
    kWhile,   // while value: body
    kReturn,  // return value
  };

  Kind kind = kExpression;
  std::string_view token;
  std::vector<Expression> targets;
  Expression value;
  std::vector<Statement> body;
};

struct Syntax {
  std::vector<Statement> statements;
  // Every variable that is mentioned, and those declared as inputs.
  std::set<std::string_view> names;
  std::set<std::string_view> inputs;
};

// Throws ProgramError.
Syntax Parse(const Source& source);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_SYNTAX_H_
