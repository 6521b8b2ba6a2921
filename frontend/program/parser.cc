// Recursive descent over the subset of Python's grammar that programs use.

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "frontend/ops/numbers.h"
#include "frontend/program/lexer.h"
#include "frontend/program/syntax.h"

namespace tarry::frontend {
namespace {

struct Level {
  Expression::Kind kind;
  std::string_view operators;  // Each between spaces.
};

// From the loosest binding to the tightest.
constexpr Level kLevels[] = {
    {Expression::kLogical, " or "},
    {Expression::kLogical, " and "},
    {Expression::kComparison, " < <= > >= == != "},
    {Expression::kBinary, " | "},
    {Expression::kBinary, " ^ "},
    {Expression::kBinary, " & "},
    {Expression::kBinary, " << >> "},
    {Expression::kBinary, " + - "},
    {Expression::kBinary, " * / // % @ "},
};

constexpr std::string_view kUpdates =
    " += -= *= /= //= %= @= **= &= |= ^= <<= >>= ";
constexpr std::string_view kKeywords =
    " and or not if else for in return while ";
constexpr std::string_view kOtherPythonKeywords =
    " as assert async await break class continue def del elif except finally "
    "from global import is lambda nonlocal pass raise try with yield ";

bool IsAmong(std::string_view word, std::string_view words) {
  return !word.empty() &&
         absl::StrContains(words, absl::StrCat(" ", word, " "));
}

template <typename... Items>
Expression Node(Expression::Kind kind, std::string_view token, Items... items) {
  Expression node = {.kind = kind, .token = token};
  (node.items.push_back(std::move(items)), ...);
  return node;
}

class Parser {
 public:
  explicit Parser(const Source& source)
      : source_(source), tokens_(Tokenize(source)) {}

  Syntax Run() {
    while (Peek().kind != Token::kEnd) ParseLine(syntax_.statements);
    if (syntax_.statements.empty()) Fail("the program is empty");
    return std::move(syntax_);
  }

 private:
  // Counts nesting until it is destroyed.
  class Depth {
   public:
    explicit Depth(Parser& parser) : parser_(parser), outer_(parser.depth_) {}
    ~Depth() { parser_.depth_ = outer_; }

    void Deepen() {
      if (++parser_.depth_ > kMaxNesting) {
        parser_.Fail("a program may be nested at most ", kMaxNesting, " deep");
      }
    }

   private:
    Parser& parser_;
    int outer_;
  };

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  std::string_view Take() { return tokens_[next_++].text; }
  bool At(std::string_view text) const { return Peek().text == text; }
  bool AtAny(std::string_view words) const {
    return IsAmong(Peek().text, words);
  }
  bool Accept(std::string_view text) { return At(text) && (++next_, true); }
  bool Accept(Token::Kind kind) {
    return Peek().kind == kind && (++next_, true);
  }
  void Expect(std::string_view text) {
    if (!Accept(text)) FailExpecting(absl::StrCat("'", text, "'"));
  }
  bool AtName() const {
    return Peek().kind == Token::kName && !AtAny(kKeywords) &&
           !AtAny(kOtherPythonKeywords);
  }

  template <typename... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    source_.Fail(Peek().text, absl::StrCat(parts...));
  }

  [[noreturn]] void FailExpecting(std::string_view expected) const {
    if (AtAny(kOtherPythonKeywords))
      Fail("programs have no '", Peek().text, "'");
    Fail("expected ", expected, ", but found ",
         Peek().text.empty() ? "the end of the line"
                             : absl::StrCat("'", Peek().text, "'"));
  }

  void ParseLine(std::vector<Statement>& block) {
    if (Peek().kind == Token::kIndent) Fail("unexpected indentation");
    if (At("for") || At("while")) {
      block.push_back(ParseLoop());
    } else {
      ParseSimpleStatements(block);
    }
  }

  void ParseSimpleStatements(std::vector<Statement>& block) {
    do {
      block.push_back(ParseSimpleStatement());
    } while (Accept(";") && Peek().kind != Token::kNewline);
    if (!Accept(Token::kNewline)) {
      FailExpecting("an operator or the end of the statement");
    }
  }

  Statement ParseLoop() {
    Depth depth(*this);
    depth.Deepen();
    Statement loop = {.kind = At("for") ? Statement::kFor : Statement::kWhile,
                      .token = Take()};
    if (loop.kind == Statement::kFor) {
      loop.targets.push_back(CheckTarget(ParseList()));
      Expect("in");
    }
    loop.value = ParseList();
    Expect(":");
    if (!Accept(Token::kNewline)) {
      ParseSimpleStatements(loop.body);
      return loop;
    }
    if (!Accept(Token::kIndent)) Fail("expected the indented body of the loop");
    while (!Accept(Token::kDedent)) ParseLine(loop.body);
    return loop;
  }

  Statement ParseSimpleStatement() {
    if (At("for") || At("while")) Fail("'", Peek().text, "' must begin a line");
    if (At("if")) Fail("programs have no 'if' statement; select with where()");
    if (At("return")) {
      return {
          .kind = Statement::kReturn, .token = Take(), .value = ParseList()};
    }
    if (AtName() && Peek(1).text == ":") return ParseInput();
    Statement statement = {.token = Peek().text, .value = ParseList()};
    if (AtAny(kUpdates)) {
      statement.kind = Statement::kUpdate;
      statement.targets.push_back(CheckTarget(std::move(statement.value)));
      statement.token = Take();
      statement.value = ParseList();
      return statement;
    }
    while (Accept("=")) {
      statement.kind = Statement::kAssign;
      statement.targets.push_back(
          CheckTarget(std::exchange(statement.value, ParseList())));
    }
    return statement;
  }

  Statement ParseInput() {
    if (depth_ > 0) Fail("an input cannot be declared inside a loop");
    if (!syntax_.inputs.insert(Peek().text).second) {
      Fail("the input '", Peek().text, "' is declared twice");
    }
    Statement input = {.kind = Statement::kInput, .token = Take()};
    syntax_.names.insert(input.token);
    Expect(":");
    if (!AtName()) FailExpecting("a type such as f32[3, 4]");
    input.targets.push_back(Node(Expression::kName, Take()));
    Expression sizes = Node(Expression::kTuple, Peek().text);
    if (Accept("[")) ParseItems(sizes, "]", &Parser::ParseExpression);
    input.targets.push_back(std::move(sizes));
    if (Accept("=")) {
      input.value = ParseExpression();
      if (input.value.kind != Expression::kCall) {
        source_.Fail(input.value.token,
                     "an input's data is normal(), uniform(low, high) or "
                     "randint(low, high)");
      }
    }
    return input;
  }

  Expression CheckTarget(Expression target) const {
    if (target.kind == Expression::kTuple || target.kind == Expression::kList) {
      for (Expression& item : target.items) item = CheckTarget(std::move(item));
      return target;
    }
    const Expression* base = &target;
    while (base->kind == Expression::kSubscript) base = &base->items[0];
    if (base->kind != Expression::kName) {
      source_.Fail(
          base->token,
          "only a name, a[index] or a tuple of them can be assigned to");
    }
    return target;
  }

  // Appends items up to and including the closing bracket.
  void ParseItems(Expression& node, std::string_view close,
                  Expression (Parser::*parse)()) {
    while (!Accept(close)) {
      node.items.push_back((this->*parse)());
      if (!Accept(",") && !At(close)) {
        FailExpecting(absl::StrCat("',' or '", close, "'"));
      }
    }
  }

  // One item, or a tuple without brackets of its own.
  Expression ParseList(
      Expression (Parser::*parse)() = &Parser::ParseExpression) {
    const std::string_view start = Peek().text;
    Expression first = (this->*parse)();
    if (!At(",")) return first;
    Expression tuple = Node(Expression::kTuple, start, std::move(first));
    while (Accept(",") && !Peek().text.empty() && !AtAny(" ) ] = ; in ")) {
      tuple.items.push_back((this->*parse)());
    }
    return tuple;
  }

  Expression ParseExpression() {
    Depth depth(*this);
    depth.Deepen();
    Expression value = ParseLevel(0);
    if (!At("if")) return value;
    const std::string_view token = Take();
    Expression condition = ParseLevel(0);
    Expect("else");
    return Node(Expression::kConditional, token, std::move(value),
                std::move(condition), ParseExpression());
  }

  // A run of operators is one flat node, so that a long sum does not nest.
  Expression ParseLevel(size_t level) {
    if (level == std::size(kLevels)) return ParseFactor();
    const auto [kind, operators] = kLevels[level];
    if (kind == Expression::kComparison && At("not")) {
      Depth depth(*this);
      depth.Deepen();
      const std::string_view token = Take();
      return Node(Expression::kUnary, token, ParseLevel(level));
    }
    Expression first = ParseLevel(level + 1);
    if (!AtAny(operators)) return first;
    Expression run = Node(kind, Peek().text, std::move(first));
    while (AtAny(operators)) {
      run.operators.push_back(Take());
      run.items.push_back(ParseLevel(level + 1));
    }
    return run;
  }

  Expression ParseFactor() {
    Depth depth(*this);
    if (AtAny(" + - ~ ")) {
      depth.Deepen();
      const std::string_view token = Take();
      return Node(Expression::kUnary, token, ParseFactor());
    }
    Expression base = ParsePostfix();
    if (!At("**")) return base;
    depth.Deepen();
    const std::string_view token = Take();
    Expression power =
        Node(Expression::kBinary, token, std::move(base), ParseFactor());
    power.operators = {token};
    return power;
  }

  Expression ParsePostfix() {
    Depth depth(*this);
    Expression value = ParseAtom();
    while (At("[") || At(".")) {
      depth.Deepen();
      const std::string_view token = Take();
      if (token == "[") {
        value = Node(Expression::kSubscript, token, std::move(value),
                     ParseList(&Parser::ParseIndex));
        Expect("]");
        continue;
      }
      if (!AtName()) FailExpecting("a name");
      value = Node(Expression::kAttribute, Take(), std::move(value));
      if (Accept("(")) {
        value.kind = Expression::kMethod;
        ParseArguments(value);
      }
    }
    return value;
  }

  Expression ParseIndex() {
    const auto part = [&] {
      return AtAny(" : , ] ") ? Node(Expression::kLiteral, Peek().text)
                              : ParseExpression();
    };
    Expression start = At(":") ? part() : ParseExpression();
    if (!At(":")) return start;
    Expression slice = Node(Expression::kSlice, Peek().text, std::move(start));
    while (slice.items.size() < 3) {
      slice.items.push_back(
          Accept(":") ? part() : Node(Expression::kLiteral, slice.token));
    }
    return slice;
  }

  void ParseArguments(Expression& call) {
    ParseItems(call, ")", &Parser::ParseArgument);
    const auto is_positional = [](const Expression& item) {
      return item.kind != Expression::kKeyword;
    };
    const auto late =
        std::find_if(std::ranges::find_if_not(call.items, is_positional),
                     call.items.end(), is_positional);
    if (late != call.items.end()) {
      source_.Fail(late->token, "a positional argument follows a keyword one");
    }
  }

  Expression ParseArgument() {
    if (!AtName() || Peek(1).text != "=") return ParseExpression();
    const std::string_view keyword = Take();
    Expect("=");
    return Node(Expression::kKeyword, keyword, ParseExpression());
  }

  Expression ParseAtom() {
    Expression atom = {.token = Peek().text};
    if (Peek().kind == Token::kNumber) {
      try {
        atom.literal = ParseNumber(atom.token);
      } catch (const ValueError& error) {
        Fail(error.what());
      }
      Take();
    } else if (Accept(Token::kString)) {
      atom.literal = std::string(atom.token.substr(1, atom.token.size() - 2));
    } else if (Accept("True") || Accept("False")) {
      atom.literal = Scalar(atom.token == "True");
    } else if (Accept("None")) {
      atom.literal = None{};
    } else if (Accept("...")) {
      atom.literal = ellipsis;
    } else if (Accept("[")) {
      atom.kind = Expression::kList;
      ParseItems(atom, "]", &Parser::ParseExpression);
    } else if (Accept("(")) {
      atom = At(")") ? Node(Expression::kTuple, atom.token) : ParseList();
      if (!Accept(")")) FailExpecting("',' or ')'");
    } else if (!AtName()) {
      FailExpecting("an expression");
    } else if (Take(), Accept("(")) {
      atom.kind = Expression::kCall;
      ParseArguments(atom);
    } else {
      atom.kind = Expression::kName;
      syntax_.names.insert(atom.token);
    }
    return atom;
  }

  const Source& source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  Syntax syntax_;
};

}  // namespace

Syntax Parse(const Source& source) { return Parser(source).Run(); }

}  // namespace tarry::frontend
