#include "codegen/loop/passes.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace tarry::codegen::loop {

namespace {

bool Synchronises(const Statement& statement) {
  if (const Block* body = statement.body())
    return std::ranges::any_of(*body, Synchronises);
  const auto* barrier = std::get_if<Barrier>(&statement.is);
  return barrier != nullptr ? *barrier != Barrier::kOwnCopies
                            : std::holds_alternative<Collective>(statement.is);
}

bool IsNamePart(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Whether the jump can be taken from inside the statement to outside it.
bool Leaves(const Statement& statement, Jump jump) {
  if (const auto* own = std::get_if<Jump>(&statement.is)) return *own == jump;
  if (jump != Jump::kReturn && std::holds_alternative<For>(statement.is))
    return false;
  const Block* body = statement.body();
  return body != nullptr && std::ranges::any_of(*body, [&](const Statement& s) {
           return Leaves(s, jump);
         });
}

// Follows which names may differ between threads. All that can change are taken
// to.
class Divergence {
 public:
  // Returns whether it found a fault.
  bool Check(const Block& block) {
    for (const Statement& statement : block) {
      if (!exit_.empty() && Synchronises(statement))
        return Fail("after some threads leave at ", exit_);
      if (const auto* let = std::get_if<Let>(&statement.is)) {
        Define(let->name, let->is_mutable || Varies(let->value));
      } else if (const auto* array = std::get_if<Allocate>(&statement.is)) {
        Define(array->name, true);
      } else if (const auto* collective =
                     std::get_if<Collective>(&statement.is)) {
        Define(collective->name, !collective->is_uniform);
      } else if (statement.body() != nullptr && CheckBody(statement)) {
        return true;
      }
    }
    return false;
  }

  std::string fault;

 private:
  bool CheckBody(const Statement& statement) {
    const bool leaves = Leaves(statement, Jump::kReturn) ||
                        Leaves(statement, Jump::kContinue) ||
                        Leaves(statement, Jump::kBreak);
    const auto* loop = std::get_if<For>(&statement.is);
    if (!leaves && !Synchronises(statement)) return false;
    const auto outside = varying_;
    if (loop != nullptr) {
      Define(loop->counter, false);
      Define(loop->counter, Varies(loop->first) || Varies(loop->advance));
    }
    const std::string& condition = loop != nullptr
                                       ? loop->condition
                                       : std::get<If>(statement.is).condition;
    if (Varies(condition)) {
      if (Synchronises(statement)) return Fail("under ", condition);
      exit_ = condition;
    } else if (Check(*statement.body())) {
      return true;
    }
    if (loop != nullptr && !exit_.empty()) {
      if (!leaves) {
        exit_ = {};
      } else if (Synchronises(statement)) {
        return Fail("in a loop that some threads leave at ", exit_);
      }
    }
    varying_ = outside;
    return false;
  }

  void Define(std::string_view name, bool varies) {
    if (varies) {
      varying_.insert(name);
    } else {
      varying_.erase(name);
    }
  }

  bool Varies(std::string_view text) const {
    for (size_t at = 0; at < text.size(); ++at) {
      const size_t start = at;
      while (at < text.size() && IsNamePart(text[at])) ++at;
      const bool is_field = start > 0 && text[start - 1] == '.';
      if (at > start && !is_field &&
          varying_.contains(text.substr(start, at - start)))
        return true;
    }
    return false;
  }

  bool Fail(std::string_view where, std::string_view condition) {
    fault = absl::StrCat("threads synchronise ", where, "'", condition, "'");
    return true;
  }

  absl::flat_hash_set<std::string_view> varying_ = {"thread"};
  std::string_view exit_;  // The condition on which some threads have left.
};

}  // namespace

int64_t SharedBytes(const Block& block) {
  constexpr int64_t kAlignment = 16;
  int64_t bytes = 0;
  for (const Statement& statement : block) {
    const auto* array = std::get_if<Allocate>(&statement.is);
    if (array != nullptr && array->space == Allocate::kShared) {
      bytes += (array->extents[0] * array->element_bytes + kAlignment - 1) /
               kAlignment * kAlignment;
    } else if (const Block* body = statement.body()) {
      bytes += SharedBytes(*body);
    }
  }
  return bytes;
}

std::string FindDivergentBarrier(const Block& block) {
  Divergence divergence;
  if (std::ranges::any_of(block, Synchronises)) divergence.Check(block);
  return divergence.fault;
}

}  // namespace tarry::codegen::loop
