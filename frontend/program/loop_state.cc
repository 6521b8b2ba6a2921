#include "frontend/program/loop_state.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "frontend/ops/check.h"
#include "tarry/error.h"

namespace tarry::frontend {

LoopState::LoopState(const LoopFacts& facts, Variables& variables,
                     bool takes_numbers)
    : facts_(facts), variables_(variables) {
  for (const std::string_view name : facts.assigned) {
    const auto found = variables.find(name);
    if (found == variables.end()) continue;
    if (!std::holds_alternative<Array>(found->second) &&
        !(takes_numbers && std::holds_alternative<Scalar>(found->second)))
      continue;
    names_.push_back(name);
    initial_.push_back(AsArray(found->second));
  }
}

bool LoopState::Carries(std::string_view name) const {
  return std::ranges::count(names_, name) > 0;
}

void LoopState::Set(const std::vector<Array>& values) const {
  for (const std::string_view name : facts_.assigned) variables_.erase(name);
  for (size_t i = 0; i < names_.size(); ++i) variables_[names_[i]] = values[i];
}

std::vector<Array> LoopState::Get() const {
  std::vector<Array> values;
  for (size_t i = 0; i < names_.size(); ++i) {
    const auto* value = std::get_if<Array>(&variables_[names_[i]]);
    if (value == nullptr || value->dtype() != initial_[i].dtype() ||
        value->shape() != initial_[i].shape()) {
      throw ValueError(
          absl::StrCat("'", names_[i], "' starts the loop as ",
                       TypeText(initial_[i]), ", but a turn leaves it ",
                       value != nullptr ? TypeText(*value) : "no array"));
    }
    values.push_back(*value);
  }
  return values;
}

}  // namespace tarry::frontend
