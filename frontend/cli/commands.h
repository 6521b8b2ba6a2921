// The commands. Each writes to standard output and returns its exit status, or
// throws.

#ifndef TARRY_FRONTEND_CLI_COMMANDS_H_
#define TARRY_FRONTEND_CLI_COMMANDS_H_

#include <vector>

#include "frontend/cli/options.h"
#include "frontend/program/program.h"
#include "runtime/lazy/node.h"
#include "tarry/device.h"

namespace tarry::cli {

int Run(const Options& options);
int Export(const Options& options);
int Explain(const Options& options);
int Bench(const Options& options);
int Doctor();
int Cache(const Options& options);

// The one that --device names, else the default.
Device ChosenDevice(const Options& options);

// Reads the only program, which must use every input that was given.
frontend::Program ReadProgram(const Options& options);

std::vector<runtime::Node*> NodesOf(
    const std::vector<frontend::Result>& results);

}  // namespace tarry::cli

#endif  // TARRY_FRONTEND_CLI_COMMANDS_H_
