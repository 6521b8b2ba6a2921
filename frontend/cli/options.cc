#include "frontend/cli/options.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace tarry::cli {

const std::string_view kHelp =
    R"(Tarry compiles array programs into fused kernels, for NVIDIA GPUs and the CPU.

usage:
  tarry run     PROGRAM [NAME=INPUT]... [--device D] [--math MODE] [--out DIR]
  tarry run     BUNDLE [NAME=INPUT]... [--device D] [--function F] [--out DIR]
  tarry export  PROGRAM [NAME=INPUT]... --target T,... --out BUNDLE
                [--axis NAME=LEAST:MOST[:STEP]]... [--grad NAME,...] [--math MODE]
  tarry explain PROGRAM [NAME=INPUT]... [--target T] [--math MODE]
                [--json] [--source] [--stages] [--dot]
  tarry bench   PROGRAM... [NAME=INPUT]... [--device D] [--math MODE] [--json]
  tarry doctor
  tarry cache info|clear
  tarry --version

commands:
  run      compute the results, and print or save them
  export   compile the program into a bundle, which runs with no compiler
  explain  show the kernels, their traffic and why fusion stopped; needs no GPU
  bench    check and time each program, beside its unfused form
  doctor   show the devices and libraries found, and what to do about the rest
  cache    show or empty the folder of compiled kernels

PROGRAM is a .ta file, or -e TEXT. INPUT is a .npy file, an array of an archive
(FILE.npz:ARRAY or FILE.safetensors:ARRAY), or a type such as f32[4096,4096],
which is filled with seeded random data.

BUNDLE is a .tarry file. It holds machine code, so run only one that you trust.
In export, a file becomes a constant, and a type such as f32[batch,8] a parameter.

options:
  --device D   cpu, cuda or cuda:N; by default TARRY_DEVICE, else a GPU if usable
  --math MODE  default, strict or fast
  --out DIR    write DIR/NAME.npy for each result, and print nothing
  --target T   sm_90, another sm_NN, or cpu; by default the default device's
               for export, also instruction sets such as x86-64-v3
  --axis A     let the size NAME be anything from LEAST to MOST
  --grad NAMES also export 'grad': the first result, and its gradients by these
  --function F which of a bundle's functions to run; by default 'main'
  --json       write JSON
  --source     add the source of each kernel
  --stages     add the graph, and each kernel's body and statements
  --dot        write the graph for Graphviz

example:
  tarry run -e 'e = exp(x - max(x)); e / sum(e)' 'x=f32[5]'
)";

namespace {

struct Command {
  std::string_view name;
  std::string_view options;  // Each between spaces.
};

constexpr std::string_view kBundleSuffix = ".tarry";

constexpr Command kCommands[] = {
    {"run", " -e --device --math --out --function "},
    {"export", " -e --target --math --out --axis --grad "},
    {"explain", " -e --target --math --json --source --stages --dot "},
    {"bench", " -e --device --math --json "},
    {"doctor", ""},
    {"cache", ""},
};

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw UsageError(absl::StrCat(parts...));
}

bool IsName(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(
             text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

Math ParseMath(std::string_view text) {
  if (text == "default" || text == "standard") return Math::standard;
  if (text == "strict") return Math::strict;
  if (text == "fast") return Math::fast;
  Refuse("unknown math mode '", text, "'; there are default, strict and fast");
}

VariableAxis ParseAxis(std::string_view text) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(text, absl::ByAnyChar("=:"));
  VariableAxis axis = {std::string(parts[0])};
  if (parts.size() < 3 || parts.size() > 4 || !IsName(parts[0]) ||
      !absl::SimpleAtoi(parts[1], &axis.least) ||
      !absl::SimpleAtoi(parts[2], &axis.most) ||
      (parts.size() == 4 && !absl::SimpleAtoi(parts[3], &axis.step)))
    Refuse("--axis takes a range such as batch=1:64, not '", text, "'");
  return axis;
}

void SetOption(Options& options, std::string_view option, std::string value) {
  if (option == "-e") {
    options.programs.push_back({.text = std::move(value), .is_text = true});
    return;
  }
  if (value.empty()) Refuse(option, " needs a value");
  if (option == "--math") options.math = ParseMath(value);
  if (option == "--device") options.device = value;
  if (option == "--target") {
    const bool adds = options.command == "export" && options.target;
    options.target = adds ? absl::StrCat(*options.target, ",", value) : value;
  }
  if (option == "--function") options.function = value;
  if (option == "--grad") options.grad = value;
  if (option == "--axis") options.axes.push_back(ParseAxis(value));
  if (option == "--out") options.out = value;
}

void AddPositional(Options& options, std::string_view argument) {
  const std::string_view name = argument.substr(0, argument.find('='));
  if (options.command == "cache" && options.cache_action.empty()) {
    options.cache_action = argument;
  } else if (options.command == "cache" || options.command == "doctor") {
    Refuse("unexpected argument '", argument, "'");
  } else if (name == argument || !IsName(name)) {
    options.programs.push_back({.text = std::string(argument)});
  } else if (name.size() + 1 == argument.size()) {
    Refuse("'", argument, "' needs a .npy file or a type after the '='");
  } else if (!options.inputs.emplace(name, argument.substr(name.size() + 1))
                  .second) {
    Refuse("the input '", name, "' is given twice");
  }
}

void CheckComplete(const Options& options) {
  if (options.command == "doctor") return;
  if (options.command == "cache") {
    if (options.cache_action != "info" && options.cache_action != "clear") {
      Refuse("cache takes 'info' or 'clear'");
    }
  } else if (options.programs.empty()) {
    Refuse(options.command, " needs a program: a .ta file, or -e TEXT");
  } else if (options.programs.size() > 1 && options.command != "bench") {
    Refuse(options.command, " takes one program, but '",
           options.programs[1].text, "' is a second; an input is NAME=INPUT");
  } else if (options.command == "export" &&
             (!options.target || !options.out ||
              !options.out->ends_with(kBundleSuffix))) {
    Refuse("export needs --target, and --out with a name that ends in ",
           kBundleSuffix);
  } else if (options.function && !options.programs[0].IsBundle()) {
    Refuse("--function is for a bundle");
  } else if (options.programs[0].IsBundle() && options.math != Math::standard) {
    Refuse("a bundle's math mode was chosen when it was exported");
  } else if (options.stages && (options.json || options.dot)) {
    Refuse("--stages cannot be combined with --json or --dot");
  } else if (options.dot && (options.json || options.source)) {
    Refuse("--dot cannot be combined with --json or --source");
  }
}

}  // namespace

std::string ProgramArgument::Name() const {
  return is_text ? "-e" : std::filesystem::path(text).stem().string();
}

bool ProgramArgument::IsBundle() const {
  return !is_text && text.ends_with(kBundleSuffix);
}

frontend::Program ProgramArgument::Read() const {
  if (IsBundle()) Refuse("'", text, "' is a bundle, which only run takes");
  return frontend::Program(is_text ? frontend::Source("-e", text)
                                   : frontend::Source::FromFile(text));
}

Options ParseOptions(const std::vector<std::string_view>& arguments) {
  if (arguments.empty()) {
    Refuse("needs a command: run, export, explain, bench, doctor or cache");
  }
  const auto is_help = [](std::string_view word) {
    return word == "-h" || word == "--help";
  };
  if (arguments[0] == "help" || is_help(arguments[0])) return {"help"};
  if (arguments[0] == "--version") return {"version"};
  const Command* command =
      std::ranges::find(kCommands, arguments[0], &Command::name);
  if (command == std::end(kCommands)) {
    Refuse("unknown command '", arguments[0],
           "'; there are run, export, explain, bench, doctor and cache");
  }
  Options options = {.command = std::string(command->name)};
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    const std::string_view option = argument.substr(0, argument.find('='));
    if (is_help(argument)) return {"help"};
    if (!argument.starts_with('-')) {
      AddPositional(options, argument);
    } else if (absl::StrContains(option, ' ') ||
               !absl::StrContains(command->options,
                                  absl::StrCat(" ", option, " "))) {
      Refuse(command->name, " has no option '", option, "'");
    } else if (option == "--json" || option == "--source" ||
               option == "--stages" || option == "--dot") {
      if (option != argument) Refuse(option, " takes no value");
      options.json |= option == "--json";
      options.stages |= option == "--stages";
      options.source |= option == "--source";
      options.dot |= option == "--dot";
    } else if (option != argument) {
      SetOption(options, option,
                std::string(argument.substr(option.size() + 1)));
    } else if (++i < arguments.size()) {
      SetOption(options, option, std::string(arguments[i]));
    } else {
      Refuse(option, " needs a value");
    }
  }
  CheckComplete(options);
  return options;
}

}  // namespace tarry::cli
