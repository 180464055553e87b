// Seeded inputs.
#pragma once

#include <cmath>
#include <random>
#include <string>
#include <vector>

namespace keysieve::testing {

using Random = std::mt19937_64;

inline Random seeded(uint64_t seed) { return Random(seed); }

inline std::string random_bytes(Random& random, size_t size) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

enum class PartitionHash { uniform, zipf, all_equal, all_distinct };

// Mostly short, with NUL, invalid UTF-8, empty lines, CRLF ends and a few keys of several leaves.
inline std::vector<std::string> random_lines(Random& random, size_t count, PartitionHash spread) {
  std::vector<std::string> lines;
  const auto range = static_cast<double>(count);
  for (size_t i = 0; i < count; ++i) {
    const double draw = std::uniform_real_distribution<>()(random);
    const double ids[] = {draw * range, std::pow(range, draw), 7, static_cast<double>(i)};
    const auto id = static_cast<size_t>(ids[static_cast<size_t>(spread)]);
    const size_t filler = id % 211 == 5 ? 1000 + id % 2000 : id * 7 % 23;
    lines.push_back(id == 3 ? ""
                            : "k" + std::string(filler, "x\0\xff "[id % 4]) + std::to_string(id));
    if (random() % 5 == 0) lines.back() += '\r';
  }
  return lines;
}

// Keys that hold any bytes, as the backend takes them.
struct PackedKeys {
  explicit PackedKeys(const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      text.insert(text.end(), key.begin(), key.end());
      text.push_back('!');
      starts.push_back(static_cast<uint32_t>(text.size()));
    }
    text.resize(text.size() + 128, '?');
  }

  std::vector<uint8_t> text;
  std::vector<uint32_t> starts{0};
};

}  // namespace keysieve::testing
