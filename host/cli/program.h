// The whole program but for main(), which the tests replace.
#pragma once

#include <string>
#include <vector>

namespace keysieve::cli {

// Takes the words after the program's name, and returns the exit status.
int run_program(std::vector<std::string> words);

}  // namespace keysieve::cli
