// Texts made from the command table.
#pragma once

#include <string>

namespace keysieve::cli {

// For a command, a group or a topic, or with no name for the whole program. Each fits a screen of
// 80 by 24. Throws UsageError for any other name.
std::string help_text(const std::string& name);

std::string man_page();
std::string bash_completion();
std::string zsh_completion();

}  // namespace keysieve::cli
