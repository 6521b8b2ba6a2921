#include "runtime/dist/suspects.h"

#include <algorithm>
#include <utility>

#include "ir/check.h"

namespace tarry::runtime::dist {
namespace {

thread_local Suspects* current = nullptr;

}  // namespace

Suspects::Suspects() : outer_(std::exchange(current, this)) {}

Suspects::~Suspects() { current = outer_; }

Suspects& Suspects::Current() {
  TARRY_CHECK(current != nullptr);
  return *current;
}

void Suspects::Add(const uint32_t* word) {
  if (!Has(word)) words_.push_back(word);
}

void Suspects::Add(const IndexChecks& checks) {
  if (checks == nullptr) return;
  const size_t before = words_.size();
  for (const auto& flag : *checks) {
    if (!flag->only_for_lost_peers && !IsClear(*flag)) Add(flag->word);
  }
  if (words_.size() > before) owners_.push_back(checks);
}

bool Suspects::Has(const uint32_t* word) const {
  return std::ranges::find(words_, word) != words_.end();
}

uint32_t Suspects::Raised() const {
  uint32_t raised = 0;
  for (const uint32_t* word : words_) raised |= *word;
  return raised;
}

}  // namespace tarry::runtime::dist
