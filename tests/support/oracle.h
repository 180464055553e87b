// What each job should give, by the plainest means. Nothing here comes from the product.
#pragma once

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace oracle {

using Lines = std::vector<std::string>;
using Words = std::array<uint64_t, 2>;

inline std::string get_key(const std::string& line) {
  return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
}

inline std::map<std::string, std::vector<size_t>> places(const Lines& lines) {
  std::map<std::string, std::vector<size_t>> found;
  for (size_t i = 0; i < lines.size(); ++i) found[get_key(lines[i])].push_back(i);
  return found;
}

// The lines for which requested(index, every index of its key) holds.
template <class Requested>
Lines select(const Lines& lines, const Requested& requested) {
  const auto all = places(lines);
  Lines kept;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (requested(i, all.at(get_key(lines[i])))) kept.push_back(lines[i]);
  }
  return kept;
}

inline Lines top(const Lines& lines, size_t count) {
  const auto all = places(lines);
  Lines firsts = select(lines, [](size_t i, const auto& same) { return i == same.front(); });
  const auto times = [&](const std::string& line) { return all.at(get_key(line)).size(); };
  std::stable_sort(firsts.begin(), firsts.end(),
                   [&](const auto& a, const auto& b) { return times(a) > times(b); });
  firsts.resize(std::min(count, firsts.size()));
  for (std::string& line : firsts) line = std::to_string(times(line)) + "\t" + get_key(line);
  return firsts;
}

inline Words siphash(Words key, const std::string& message) {
  static const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> mac(
      EVP_MAC_fetch(nullptr, "SIPHASH", nullptr), EVP_MAC_free);
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context(
      EVP_MAC_CTX_new(mac.get()), EVP_MAC_CTX_free);
  size_t size = 16;
  unsigned one = 1;
  unsigned three = 3;
  const OSSL_PARAM parameters[] = {OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &size),
                                   OSSL_PARAM_construct_uint(OSSL_MAC_PARAM_C_ROUNDS, &one),
                                   OSSL_PARAM_construct_uint(OSSL_MAC_PARAM_D_ROUNDS, &three),
                                   OSSL_PARAM_construct_end()};
  Words out{};
  EVP_MAC_init(context.get(), reinterpret_cast<const unsigned char*>(key.data()), 16, parameters);
  EVP_MAC_update(context.get(), reinterpret_cast<const unsigned char*>(message.data()),
                 message.size());
  EVP_MAC_final(context.get(), reinterpret_cast<unsigned char*>(out.data()), &size, 16);
  return out;
}

// What follows is written from docs/formats.md.
inline Words fingerprint(Words key, const std::string& text) {
  if (text.size() <= 1024) return siphash(key, text);
  std::string leaves;
  for (size_t at = 0; at < text.size(); at += 1024) {
    const Words leaf = siphash({key[0], key[1] ^ 1}, text.substr(at, 1024));
    leaves.append(reinterpret_cast<const char*>(leaf.data()), 16);
  }
  return siphash({key[0], key[1] ^ 2}, leaves);
}

inline constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;

inline uint64_t mix(uint64_t x) {
  for (const auto& [shift, factor] :
       {std::pair{30, 0xbf58476d1ce4e5b9}, std::pair{27, 0x94d049bb133111eb}})
    x = (x ^ (x >> shift)) * factor;
  return x ^ (x >> 31);
}

inline Words key_from_seed(uint64_t seed) { return {mix(seed + kGolden), mix(seed + 2 * kGolden)}; }

// A counter for each cell of a filter.
class Filter {
 public:
  Filter(uint64_t blocks, unsigned hashes, uint64_t seed)
      : blocks_(blocks), hashes_(hashes), seed_(seed) {}

  unsigned count(const std::string& key) {
    unsigned min_value = 2;
    for (const uint64_t cell : cells(key)) min_value = std::min(min_value, counts_[cell]);
    return min_value;
  }
  void add(const std::string& key) {
    for (const uint64_t cell : cells(key)) ++counts_[cell];
  }
  std::string bytes(unsigned planes) const {
    std::string all(blocks_ * 32 * planes, 0);
    for (const auto& [cell, count] : counts_) {
      for (unsigned plane = 0; plane < std::min(count, planes); ++plane) {
        char& byte = all[(cell / 256 * planes + plane) * 32 + cell % 256 / 8];
        byte = static_cast<char>(byte | 1 << cell % 8);
      }
    }
    return all;
  }

 private:
  std::vector<uint64_t> cells(const std::string& key) const {
    constexpr uint32_t kSalts[] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                   0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    const Words print = fingerprint(key_from_seed(seed_), key);
    const unsigned probe_count = (hashes_ + 7) / 8;
    std::vector<uint64_t> found;
    for (unsigned visit = 0; visit < probe_count; ++visit) {
      const uint64_t hash = visit == 0 ? print[0] : mix(print[1] + visit * kGolden);
      const auto low = static_cast<uint32_t>(hash);
      for (unsigned i = 0; i < hashes_ / probe_count + (visit < hashes_ % probe_count ? 1 : 0);
           ++i) {
        const uint64_t word = ((low * 0x85ebca6bU >> 29) + i) % 8;
        found.push_back(((hash >> 32) * blocks_ >> 32) * 256 + word * 32 +
                        (low * kSalts[word] >> 27));
      }
    }
    return found;
  }

  uint64_t blocks_;
  unsigned hashes_;
  uint64_t seed_;
  std::map<uint64_t, unsigned> counts_;
};

inline std::string hex(const unsigned char* bytes, size_t size) {
  std::string text;
  for (size_t i = 0; i < 2 * size; ++i)
    text += "0123456789abcdef"[bytes[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15];
  return text;
}

inline std::string digest(const char* name, const std::string& message) {
  unsigned char bytes[EVP_MAX_MD_SIZE];
  size_t size = 0;
  EVP_Q_digest(nullptr, name, nullptr, message.data(), message.size(), bytes, &size);
  return hex(bytes, size);
}

}  // namespace oracle
