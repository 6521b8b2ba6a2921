#ifndef TARRY_FRONTEND_PROGRAM_LOOP_FACTS_H_
#define TARRY_FRONTEND_PROGRAM_LOOP_FACTS_H_

#include <set>
#include <string_view>

#include "frontend/program/syntax.h"
#include "frontend/registry/registry.h"

namespace tarry::frontend {

// What a loop's text says about whether one trace of its body can stand for
// every turn.
struct LoopFacts {
  LoopFacts(const Syntax& syntax, const Statement& loop);

  std::set<std::string_view> assigned;  // In the body.
  // Those that something may read afterwards.
  std::set<std::string_view> outlasting;
  bool returns = false;
  bool ends_in_expression = false;
  // The counter of a `for` serves only in indices, where an array means the
  // same as a number.
  bool counter_only_indexes = false;
};

// Whether a call states a key or a seed, and so draws the same in every turn.
bool FixesDraws(std::string_view function, const Arguments& arguments);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_LOOP_FACTS_H_
