#ifndef TARRY_FRONTEND_PROGRAM_PROGRAM_H_
#define TARRY_FRONTEND_PROGRAM_PROGRAM_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/program/inputs.h"
#include "frontend/program/source.h"
#include "frontend/program/syntax.h"
#include "tarry/array.h"

namespace tarry::frontend {

struct Result {
  // The name that was returned, or "outK" for result K if it was not a name.
  std::string name;
  Array array;
};

// A parsed program. Its errors are ProgramError, except those of the device.
class Program {
 public:
  explicit Program(Source source);

  const std::string& name() const { return source_->name(); }
  bool Mentions(std::string_view variable) const {
    return syntax_.names.contains(variable);
  }

  // Interprets the text on the thread's device. The results are pending, and
  // there is at least one.
  std::vector<Result> Build(Inputs& inputs) const;

 private:
  // On the heap, so that moving a program leaves the syntax's views valid.
  std::unique_ptr<const Source> source_;
  Syntax syntax_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_PROGRAM_H_
