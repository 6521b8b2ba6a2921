// Threading the token of ir/collective.h through the nodes that communicate.

#ifndef TARRY_FRONTEND_TRANSFORMS_ORDERING_H_
#define TARRY_FRONTEND_TRANSFORMS_ORDERING_H_

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::frontend {

// While one lives, this thread is tracing a function. Its collectives follow
// each other, from a variable, and have no part in the order of those that run.
class Ordering {
 public:
  Ordering();
  Ordering(const Ordering&) = delete;
  Ordering& operator=(const Ordering&) = delete;
  ~Ordering();

  // The innermost, or null.
  static Ordering* Current();

  struct Chain {
    Array first;
    Array last;
    bool is_planned = false;  // Some group in it is only explained.
  };
  std::optional<Chain> chain;

 private:
  Ordering* const outer_;
};

// Where a node has its token, among its operands and among its results.
struct TokenPlaces {
  size_t operand;
  size_t result;
};

// As MakeResults, with the token put in and taken out. No trace is told.
std::vector<Array> MakeInOrder(std::string_view op, ir::Operation operation,
                               std::vector<Array> operands, TokenPlaces places,
                               bool is_planned);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_TRANSFORMS_ORDERING_H_
