#include "frontend/program/loop_facts.h"

#include <algorithm>

namespace tarry::frontend {
namespace {

using Names = std::set<std::string_view>;

void AddMentioned(const Expression& expression, Names& names) {
  if (expression.kind == Expression::kName) names.insert(expression.token);
  for (const Expression& item : expression.items) AddMentioned(item, names);
}

void AddAssigned(const Expression& target, Names& names) {
  if (target.kind == Expression::kName) names.insert(target.token);
  if (target.kind == Expression::kSubscript)
    return AddAssigned(target.items[0], names);
  for (const Expression& item : target.items) AddAssigned(item, names);
}

// Calls `visit` on each statement but those inside `skipped`.
template <typename Visit>
void Walk(const std::vector<Statement>& block, const Statement* skipped,
          const Visit& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    if (&statement != skipped) Walk(statement.body, skipped, visit);
  }
}

bool OnlyIndexes(const Expression& expression, std::string_view counter,
                 bool in_index) {
  if (expression.kind == Expression::kName)
    return in_index || expression.token != counter;
  const bool exact =
      expression.kind == Expression::kTuple ||
      (expression.kind == Expression::kBinary &&
       std::ranges::all_of(expression.operators, [](std::string_view op) {
         return op == "+" || op == "-" || op == "*";
       }));
  for (size_t i = 0; i < expression.items.size(); ++i) {
    if (!OnlyIndexes(expression.items[i], counter,
                     expression.kind == Expression::kSubscript
                         ? i == 1
                         : in_index && exact))
      return false;
  }
  return true;
}

}  // namespace

LoopFacts::LoopFacts(const Syntax& syntax, const Statement& loop) {
  counter_only_indexes =
      !loop.targets.empty() && loop.targets[0].kind == Expression::kName;
  const Statement* last = &loop;
  Walk(loop.body, nullptr, [&](const Statement& statement) {
    last = &statement;
    returns |= statement.kind == Statement::kReturn;
    const auto check = [&](const Expression& part) {
      counter_only_indexes = counter_only_indexes &&
                             OnlyIndexes(part, loop.targets[0].token, false);
    };
    check(statement.value);
    for (const Expression& target : statement.targets) {
      check(target);
      AddAssigned(target, assigned);
    }
  });
  ends_in_expression = last->targets.empty();
  // A program's last assignment is its result.
  if (!ends_in_expression) AddAssigned(last->targets[0], outlasting);
  Walk(syntax.statements, &loop, [&](const Statement& statement) {
    AddMentioned(statement.value, outlasting);
    for (const Expression& target : statement.targets)
      AddMentioned(target, outlasting);
  });
  std::erase_if(outlasting, [this](std::string_view name) {
    return !assigned.contains(name);
  });
}

bool FixesDraws(std::string_view function, const Arguments& arguments) {
  if (function == "random.seed") return true;
  const Function* found = FindFunction(function);
  if (found == nullptr || !found->parameters.ends_with("key=None"))
    return false;
  const BoundArguments bound(function, found->parameters, arguments);
  return !std::holds_alternative<None>(
      bound[std::ranges::count(found->parameters, ',')]);
}

}  // namespace tarry::frontend
