#include "codegen/loop/printer.h"

#include "absl/strings/str_cat.h"

namespace tarry::codegen::loop {

namespace {

template <typename... Case>
struct Cases : Case... {
  using Case::operator()...;
};
template <typename... Case>
Cases(Case...) -> Cases<Case...>;

}  // namespace

std::string Printer::Print(const Block& block) const {
  std::string text;
  Print(block, 1, text);
  return text;
}

std::string_view Printer::Spell(For::Hint hint) const {
  constexpr std::string_view kNames[] = {
      "",         "[unrolled]", "[unrolled by 2]", "[unrolled by 4]",
      "[rolled]", "[vector]",   "[scalar]"};
  static_assert(std::size(kNames) == For::kScalar + 1);
  return kNames[hint];
}

std::string_view Printer::Spell(Barrier barrier) const {
  constexpr std::string_view kNames[] = {"await own copies", "barrier block",
                                         "arrive cluster", "await cluster",
                                         "barrier cluster"};
  return kNames[static_cast<int>(barrier)];
}

std::string Printer::Spell(const Allocate& array) const {
  constexpr std::string_view kSpaces[] = {"registers ", "stack ", "shared "};
  return absl::StrCat(kSpaces[array.space], Declarator(array));
}

std::string Printer::Declarator(const Allocate& array) {
  std::string text = absl::StrCat(array.type, " ", array.name);
  for (const int64_t extent : array.extents)
    absl::StrAppend(&text, "[", extent, "]");
  return text;
}

void Printer::Print(const Block& block, size_t depth, std::string& text) const {
  const auto line = [&](const auto&... pieces) {
    text.append(2 * depth, ' ');
    absl::StrAppend(&text, pieces..., "\n");
  };
  const Cases head = {
      [&](const Let& let) {
        line(let.is_mutable ? "" : "const ", let.type, " ", let.name,
             let.value.empty() ? "" : " = ", let.value, ";");
      },
      [&](const Allocate& array) { line(Spell(array), ";"); },
      [&](const Assign& assign) {
        line(assign.target, " = ", assign.value, ";");
      },
      [&](const Call& call) { line(call.call, ";"); },
      [&](const Collective& all) {
        line(all.type.empty()
                 ? ""
                 : absl::StrCat("const ", all.type, " ", all.name, " = "),
             all.call, ";");
      },
      [&](Barrier barrier) { line(Spell(barrier), ";"); },
      [&](Jump jump) {
        line(jump == Jump::kReturn  ? "return;"
             : jump == Jump::kBreak ? "break;"
                                    : "continue;");
      },
      [&](const For& loop) {
        if (const std::string_view hint = Spell(loop.hint); !hint.empty())
          line(hint);
        line("for (", loop.type, " ", loop.counter, " = ", loop.first, "; ",
             loop.condition, "; ", loop.advance, ") {");
      },
      [&](const If& branch) {
        line(branch.is_else ? "else {"
             : branch.condition.empty()
                 ? "{"
                 : absl::StrCat("if (", branch.condition, ") {"));
      }};
  for (const Statement& statement : block) {
    std::visit(head, statement.is);
    if (const Block* body = statement.body()) {
      Print(*body, depth + 1, text);
      line("}");
    }
  }
}

}  // namespace tarry::codegen::loop
