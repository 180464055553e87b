// The body of main() for the benchmark's programs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

using Words = std::vector<std::string>;

// Accepts 1e9.
inline uint64_t number_in(const std::string& word) {
  return static_cast<uint64_t>(std::stod(word));
}

inline int run_program(int count, char** words, void (*body)(const Words&)) {
  try {
    body({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s: %s\n", words[0], error.what()));
    return 1;
  }
}
