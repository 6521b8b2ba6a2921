// A program's text, its limits, and errors that point into it.

#ifndef TARRY_FRONTEND_PROGRAM_SOURCE_H_
#define TARRY_FRONTEND_PROGRAM_SOURCE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "tarry/error.h"

namespace tarry::frontend {

inline constexpr int64_t kMaxProgramBytes = 4 << 20;
// Of brackets, operators and loops. It keeps recursion far inside the stack.
inline constexpr int kMaxNesting = 100;
// Names, numbers, operators and calls evaluated, with loops unrolled.
inline constexpr int64_t kMaxSteps = 10'000'000;

// Its message begins "name:line:column: ".
class ProgramError : public Error {
 public:
  using Error::Error;
};

class Source {
 public:
  // Drops a byte-order mark, and turns every line end into "\n".
  Source(std::string name, std::string_view text);
  static Source FromFile(const std::string& path);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }

  // Throws ProgramError about `where`, which is a part of text().
  [[noreturn]] void Fail(std::string_view where,
                         std::string_view message) const;

 private:
  std::string name_;
  std::string text_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_SOURCE_H_
