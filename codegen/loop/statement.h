// A kernel once it has a schedule: a tree of statements. Control flow, memory
// and synchronisation are explicit, so that passes can reason about them. Types
// and expressions are C++ text, which both back ends share.

#ifndef TARRY_CODEGEN_LOOP_STATEMENT_H_
#define TARRY_CODEGEN_LOOP_STATEMENT_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tarry::codegen::loop {

struct Statement;
using Block = std::vector<Statement>;

// A named value. With no `value` it is not initialised.
struct Let {
  std::string type;
  std::string name;
  std::string value;
  bool is_mutable = false;
};

struct Allocate {
  enum Space : uint8_t { kRegisters, kStack, kShared };

  Space space = kRegisters;
  std::string type;
  std::string name;
  std::vector<int64_t> extents;
  int64_t element_bytes = 0;  // At most. Only kShared needs it.
};

struct Assign {
  std::string target;
  std::string value;
};

// A helper that one thread calls for its effect.
struct Call {
  std::string call;
};

// A helper that every thread of the block must call, such as a merge or a copy.
// If it has a `type`, its result gets `name`.
struct Collective {
  std::string call;
  std::string type = {};
  std::string name = {};
  bool is_uniform = false;  // The whole block gets the same result.
};

enum class Barrier : uint8_t {
  kOwnCopies,  // Waits for the copies that this thread has started.
  kBlock,
  kClusterArrive,
  kClusterWait,
  kCluster,
};

enum class Jump : uint8_t { kContinue, kBreak, kReturn };

// for (type counter = first; condition; advance)
struct For {
  enum Hint : uint8_t {
    kAny,
    kUnrolled,
    kUnrolledByTwo,
    kUnrolledByFour,
    kRolled,
    kVector,
    kScalar
  };

  Hint hint = kAny;
  std::string type;
  std::string counter;
  std::string first;
  std::string condition;
  std::string advance;
  Block body;
};

// With no condition it is a plain scope.
struct If {
  std::string condition;
  Block body;
  bool is_else = false;  // It runs unless the If just before it did.
};

struct Statement {
  std::variant<Let, Allocate, Assign, Call, Collective, Barrier, Jump, For, If>
      is;

  // Null unless it is a For or an If.
  const Block* body() const {
    if (const auto* loop = std::get_if<For>(&is)) return &loop->body;
    const auto* branch = std::get_if<If>(&is);
    return branch != nullptr ? &branch->body : nullptr;
  }
};

// The definition of an index.
inline Statement LetIndex(std::string name, std::string value) {
  return {Let{"idx", std::move(name), std::move(value)}};
}

}  // namespace tarry::codegen::loop

#endif  // TARRY_CODEGEN_LOOP_STATEMENT_H_
