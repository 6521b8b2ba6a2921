#include <exception>
#include <iostream>
#include <new>

#include "frontend/cli/commands.h"
#include "frontend/cli/options.h"
#include "tarry/version.h"

namespace tarry::cli {
namespace {

int Dispatch(const Options& options) {
  if (options.command == "run") return Run(options);
  if (options.command == "export") return Export(options);
  if (options.command == "explain") return Explain(options);
  if (options.command == "bench") return Bench(options);
  if (options.command == "doctor") return Doctor();
  if (options.command == "cache") return Cache(options);
  std::cout << (options.command == "version" ? "tarry " TARRY_VERSION "\n"
                                             : kHelp);
  return 0;
}

}  // namespace
}  // namespace tarry::cli

int main(int argc, char** argv) {
  namespace cli = tarry::cli;
  try {
    const int status =
        cli::Dispatch(cli::ParseOptions({argv + 1, argv + argc}));
    if (std::cout.flush()) return status;
    std::cerr << "tarry: cannot write to standard output\n";
  } catch (const cli::UsageError& error) {
    std::cerr << "tarry: " << error.what() << "\nSee 'tarry --help'.\n";
    return 2;
  } catch (const std::bad_alloc&) {
    std::cerr << "tarry: out of host memory\n";
  } catch (const std::exception& error) {
    std::cerr << "tarry: " << error.what() << "\n";
  }
  return 1;
}
