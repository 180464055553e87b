// What a partition holds. An entry stands for one record, or for several of one key.
#pragma once

#include <type_traits>

#include "kernels/aggregate.h"

namespace keysieve {

// For jobs that ask only whether a key has one record or more, and which came first or last. The
// entries' own order serves as their position.
struct KeyEntry {
  static constexpr uint64_t kMaxRecords = ~uint64_t{0};

  uint64_t first;
  uint64_t second;  // bit 0 is set for more than one record

  static KS_HD KeyEntry of(Fingerprint key, uint64_t count, uint64_t /*position*/) {
    return {key.first | 1, (key.second & ~uint64_t{1}) | (count > 1 ? 1 : 0)};
  }
  KS_HD uint64_t count() const { return 1 + (second & 1); }
  static KS_HD uint64_t position(uint64_t index) { return index; }

  // For an entry that stands for several records.
  void set_count(uint64_t /*count*/) { second |= 1; }
  // Whether its best record is better than that of an earlier entry of its key.
  static bool displaces(const KeyEntry& /*earlier*/, Prefer prefer) {
    return prefer == Prefer::last;
  }
};

// For jobs that need the count, or the position in the whole input.
struct KeyPositionEntry {
  static constexpr int kCountBits = 16;
  static constexpr uint64_t kMaxRecords = (uint64_t{1} << kCountBits) - 1;

  uint64_t first;
  uint64_t second;
  uint64_t position_and_count;

  static KS_HD KeyPositionEntry of(Fingerprint key, uint64_t count, uint64_t position) {
    return {key.first | 1, key.second | 1, position << kCountBits | count};
  }
  KS_HD uint64_t count() const { return position_and_count & kMaxRecords; }
  KS_HD uint64_t position(uint64_t /*index*/) const { return position_and_count >> kCountBits; }

  void set_count(uint64_t count) { position_and_count = position(0) << kCountBits | count; }
  bool displaces(const KeyPositionEntry& earlier, Prefer prefer) const {
    return get_rank(prefer, position(0)) > get_rank(prefer, earlier.position(0));
  }
};

// Of 128 bits. Zero is that of a missing value.
struct Score {
  uint64_t high;
  uint64_t low;

  KS_HD bool operator==(const Score& other) const { return high == other.high && low == other.low; }
  KS_HD bool operator<(const Score& other) const {
    return (__uint128_t{high} << 64 | low) < (__uint128_t{other.high} << 64 | other.low);
  }
};

// For jobs in which only the records with their key's highest score compete to be its best.
struct ScoredEntry : KeyPositionEntry {
  Score score;

  bool displaces(const ScoredEntry& earlier, Prefer prefer) const {
    return score == earlier.score ? KeyPositionEntry::displaces(earlier, prefer)
                                  : earlier.score < score;
  }
};

enum class EntryKind : uint8_t { fingerprint_only, with_aggregate, scored };

template <class Entry>
inline constexpr bool kIsScored = std::is_same_v<Entry, ScoredEntry>;

// Calls use(entry) with an entry of this kind.
template <class Use>
auto with_entry_type(EntryKind kind, Use use) {
  if (kind == EntryKind::fingerprint_only) return use(KeyEntry{});
  return kind == EntryKind::with_aggregate ? use(KeyPositionEntry{}) : use(ScoredEntry{});
}

template <class Entry>
KS_HD Fingerprint get_key(const Entry& entry) {
  return {entry.first, entry.second | 1};
}

template <class Entry>
KS_HD bool have_same_key(const Entry& a, const Entry& b) {
  return ((a.first ^ b.first) | (a.second ^ b.second) >> 1) == 0;
}

// Spreads keys differently at each step, so that those that one step put together part at the next.
// Its high bits are the good ones.
class PartitionHash {
 public:
  KS_HD explicit PartitionHash(uint64_t step) : factor_(mix(step + kGoldenRatio) | 1) {}

  template <class Entry>
  KS_HD uint64_t operator()(const Entry& entry) const {
    return entry.first * factor_;
  }

 private:
  uint64_t factor_;
};

}  // namespace keysieve
