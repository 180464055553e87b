// Fuzzing the reader of a checksummed file.
#pragma once

#include <fcntl.h>

#include <filesystem>
#include <vector>

#include "host/io/file.h"
#include "tests/fuzz/fuzz.h"

namespace keysieve {

inline constexpr size_t kCrcBytes = 4;

// Puts the right checksum after `covered`, which a fuzzer would never guess.
inline void seal(MutableBytes covered) {
  const uint32_t crc = checksum(covered);
  std::memcpy(covered.data() + covered.size(), &crc, sizeof crc);
}

// The first byte chooses the repairs, and the others become a file in the working directory, which
// is the target's own. `check` reads it, and is told its size.
inline int fuzz_saved_file(const char* name, Bytes input,
                           void (*repair)(uint8_t options, std::vector<uint8_t>& content),
                           void (*check)(size_t bytes)) {
  if (input.empty()) return 0;
  std::vector<uint8_t> content(input.begin() + 1, input.end());
  repair(input[0], content);
  std::filesystem::remove(name);  // truncating would make some file systems flush
  File::open(name, O_WRONLY | O_CREAT, 0600).write(content);
  unless_refused([&] { check(content.size()); });
  return 0;
}

}  // namespace keysieve
