// Runs a command whose arguments are known, with its report, notices and progress.
#pragma once

#include "host/cli/command_table.h"
#include "host/cli/console.h"

namespace keysieve::cli {

// Returns the summary, if the job has one.
std::optional<Summary> run_command(const Command& command, Arguments& arguments, Console& console);

// Gives the warning, and the summary unless the arguments ask for quiet.
void summarize(const Summary& summary, const Arguments& arguments, Console& console);
// Empty if there is none.
std::string get_warning(const Summary& summary);

}  // namespace keysieve::cli
