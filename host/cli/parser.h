// Turns the words of a command line into a command and its arguments.
#pragma once

#include <variant>

#include "host/cli/command_table.h"

namespace keysieve::cli {

// The command to run, or a text to print instead, such as the help. Throws UsageError.
std::variant<const Command*, std::string> parse(std::vector<std::string> words,
                                                Arguments& arguments);

}  // namespace keysieve::cli
