#ifndef TARRY_FRONTEND_PROGRAM_LOOP_STATE_H_
#define TARRY_FRONTEND_PROGRAM_LOOP_STATE_H_

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frontend/program/loop_facts.h"
#include "frontend/registry/value.h"

namespace tarry::frontend {

using Variables = absl::flat_hash_map<std::string_view, Value>;

// The variables that a loop node carries: those that its body assigns, and that
// hold arrays when it starts. The others that it assigns have no value as a
// turn begins.
class LoopState {
 public:
  // With `takes_numbers`, numbers become arrays and are carried too.
  LoopState(const LoopFacts& facts, Variables& variables, bool takes_numbers);

  bool Carries(std::string_view name) const;
  const std::vector<Array>& initial() const { return initial_; }

  void Set(const std::vector<Array>& values) const;
  // Throws if a variable no longer has its first type.
  std::vector<Array> Get() const;

 private:
  const LoopFacts& facts_;
  Variables& variables_;
  std::vector<std::string_view> names_;
  std::vector<Array> initial_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_LOOP_STATE_H_
