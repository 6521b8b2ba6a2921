// The command line, parsed.

#ifndef TARRY_FRONTEND_CLI_OPTIONS_H_
#define TARRY_FRONTEND_CLI_OPTIONS_H_

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/program/program.h"
#include "tarry/bundle.h"
#include "tarry/math_mode.h"

namespace tarry::cli {

// Wrong usage, which exits with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A PROGRAM argument.
struct ProgramArgument {
  std::string text;  // The path, or the text after -e.
  bool is_text = false;

  // A file's name without its folder and extension, or "-e".
  std::string Name() const;
  // By its name alone, so that no program text turns out to be machine code.
  bool IsBundle() const;
  frontend::Program Read() const;
};

struct Options {
  std::string command;  // "help" for -h and --help.
  std::vector<ProgramArgument> programs;
  frontend::GivenInputs inputs;
  std::string cache_action;
  std::optional<std::string> device;
  std::optional<std::string> target;
  std::optional<std::string> out;
  std::optional<std::string> function;
  std::optional<std::string> grad;
  std::vector<VariableAxis> axes;
  Math math = Math::standard;
  bool json = false;
  bool source = false;
  bool stages = false;
  bool dot = false;
};

extern const std::string_view kHelp;

Options ParseOptions(const std::vector<std::string_view>& arguments);

}  // namespace tarry::cli

#endif  // TARRY_FRONTEND_CLI_OPTIONS_H_
