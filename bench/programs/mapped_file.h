// A file in memory, line by line, for the benchmark's programs that share no code with keysieve.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

// The mapping lasts until the program ends.
inline std::string_view map_file(const std::string& path) {
  const size_t bytes = std::filesystem::file_size(path);
  if (bytes == 0) return {};
  const int file = open(path.c_str(), O_RDONLY);
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), path);
  close(file);
  return {static_cast<const char*>(start), bytes};
}

template <class Callback>
void for_each_line(std::string_view text, Callback&& visit) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    visit(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}
