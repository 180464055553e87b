// What the machine and its container allow this process.
#pragma once

#include <cstdint>
#include <string>

namespace keysieve {

// `root` is where /proc and /sys are found.
unsigned usable_threads(const std::string& root = "");
uint64_t usable_memory(const std::string& root = "");

inline constexpr uint64_t kMinMemory = uint64_t{64} << 20;
// The cap that has been given, or for zero the default.
uint64_t memory_cap(uint64_t given);

// From the kernel's generator.
uint64_t random_word();

size_t open_file_limit();
// Zero for a directory that is in RAM, or that cannot be written.
uint64_t free_disk_bytes(const std::string& directory);

// TMPDIR, else the first usual place that is not in RAM.
std::string default_temp_dir();

}  // namespace keysieve
