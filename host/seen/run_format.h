// A run: an immutable file of sorted fingerprints, in buckets of about 24. An index entry for each
// bucket comes first, so a look-up reads 48 bytes, and the bucket only if its filter block matches.
#pragma once

#include "host/seen/manifest.h"
#include "kernels/filter.h"

namespace keysieve {

struct IndexEntry {
  static constexpr int kCountBits = 16;

  uint32_t filter[kBlockWords];
  uint64_t extent;  // the index of the bucket's first key, above its number of keys
  uint32_t keys_crc;
  uint32_t check;

  uint64_t first() const { return extent >> kCountBits; }
  size_t count() const { return extent % (1U << kCountBits); }

  // Also shows an entry that is whole but in the wrong place.
  uint32_t right_check(uint64_t run_id, uint64_t bucket) const {
    uint64_t words[5];
    std::memcpy(words, this, sizeof words);
    uint64_t sum = mix(run_id ^ bucket) + keys_crc;
    for (uint64_t i = 0; i < 5; ++i) sum += mix(words[i] + (i + 1) * kGoldenRatio);
    return static_cast<uint32_t>(sum ^ (sum >> 32));
  }
};
static_assert(sizeof(IndexEntry) == 48);

struct RunLayout {
  // With dates, fuller buckets keep a key under 22 bytes.
  explicit RunLayout(RunName run)
      : name(run),
        buckets(run.keys / (run.has_dates() ? 26 : 24) + 1),
        key_bytes(sizeof(Fingerprint) + (run.has_dates() ? sizeof(uint32_t) : 0)) {}

  uint64_t get_bucket(Fingerprint key) const { return scale_to(key.first, buckets); }
  // The least first half that a bucket takes. Past the last bucket it wraps to zero.
  uint64_t find_minimum(uint64_t bucket) const {
    return static_cast<uint64_t>(((__uint128_t{bucket} << 64) + buckets - 1) / buckets);
  }
  uint64_t key_offset(uint64_t index) const {
    return buckets * sizeof(IndexEntry) + index * key_bytes;
  }
  uint64_t bytes() const { return key_offset(name.keys); }

  // Of the key whose bytes begin here.
  Date get_date(const uint8_t* key) const {
    if (!name.has_dates()) return name.latest;
    uint32_t seconds = 0;
    std::memcpy(&seconds, key + sizeof(Fingerprint), sizeof seconds);
    return Date{seconds} * 1000;
  }

  void check_entry(const IndexEntry& entry, uint64_t bucket, const File& file) const {
    if (entry.check != entry.right_check(name.id, bucket) ||
        entry.first() + entry.count() > name.keys) {
      fail_as_damaged(file.name(), "fails a checksum in its index");
    }
  }
  static void check_keys(const IndexEntry& entry, Bytes keys, const File& file) {
    if (checksum(keys) != entry.keys_crc)
      fail_as_damaged(file.name(), "fails a checksum in its keys");
  }

  RunName name;
  uint64_t buckets;
  size_t key_bytes;
};

inline void read_from_run(const File& file, MutableBytes into, uint64_t offset) {
  if (file.read_at(into, offset) != into.size()) fail_as_damaged(file.name(), "is cut short");
}

}  // namespace keysieve
