// The commands that begin with "seen".
#pragma once

#include "host/cli/command_table.h"

namespace keysieve::cli {

std::vector<Command> seen_commands();

}  // namespace keysieve::cli
