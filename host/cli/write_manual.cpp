// Run by the build: writes the man page and the shell completions into the current directory.
#include <fstream>

#include "host/cli/manual.h"

int main() {
  using namespace keysieve::cli;
  const auto write = [](const char* name, const std::string& text) {
    return static_cast<bool>(std::ofstream(name) << text << std::flush);
  };
  return write("keysieve.1", man_page()) && write("keysieve.bash", bash_completion()) &&
                 write("_keysieve", zsh_completion())
             ? 0
             : 1;
}
