// Distributes the options of intersect and subtract to their two inputs.
#pragma once

#include "host/cli/command_table.h"

namespace keysieve::cli {

std::pair<Input, Input> two_inputs(const Arguments& arguments);

}  // namespace keysieve::cli
