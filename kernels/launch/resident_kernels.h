// Groups keys that all stay in device memory, for queries whose results depend on later records.
//
// A slot of the hash table holds only the index of its key's best record and 32 bits of the
// fingerprint. A better record replaces that index, so the outcome is the same in any order, and a
// 128-bit score needs no more than a 64-bit atomic.
#pragma once

#include "kernels/atomics.h"
#include "kernels/entries.h"
#include "kernels/launch/batch_keys.h"

namespace keysieve {

// Arrays with an element for each key of the input.
struct ResidentColumns {
  Fingerprint* fingerprints;
  Score* scores;             // null unless the query is scored
  uint32_t* record_numbers;  // null unless the results are positions
};

// A thread a key of a batch.
struct StoreKeys {
  BatchKeys keys;
  const Score* scores;
  const uint32_t* record_indexes;  // null if every record of the batch has a key
  uint64_t first_record;
  uint64_t first_key_index;
  ResidentColumns columns;

  KS_HD void operator()(size_t i) const {
    columns.fingerprints[first_key_index + i] = keys[i];
    if (columns.scores != nullptr) columns.scores[first_key_index + i] = scores[i];
    if (columns.record_numbers == nullptr) return;
    columns.record_numbers[first_key_index + i] =
        static_cast<uint32_t>(first_record + (record_indexes != nullptr ? record_indexes[i] : i));
  }
};

// Linear probing. There are more slots than keys, and an empty one is zero.
struct ResidentTable {
  static constexpr uint64_t kMaxKeys = 0xffffffff;

  ResidentColumns columns;
  uint64_t* slots;
  uint32_t* repeat_counts;  // for each slot: its key's count less one. Null if no result needs it
  uint64_t capacity;

  KS_HD Fingerprint get_key(uint64_t index) const {
    return stored_form(columns.fingerprints[index]);
  }
  static KS_HD uint64_t make_slot(Fingerprint key, uint64_t index) {
    return (key.second & ~kMaxKeys) | (index + 1);
  }
  static KS_HD uint64_t get_index(uint64_t slot) { return (slot & kMaxKeys) - 1; }

  // `index` is that of a record with this key.
  KS_HD bool has_key(uint64_t slot, Fingerprint key, uint64_t index) const {
    if ((slot ^ key.second) > kMaxKeys) return false;
    if (get_index(slot) == index) return true;
    const Fingerprint other = get_key(get_index(slot));
    return other.first == key.first && other.second == key.second;
  }
  KS_HD uint64_t get_next(uint64_t slot_index) const {
    return slot_index + 1 == capacity ? 0 : slot_index + 1;
  }
  KS_HD uint64_t get_position(uint64_t index) const {
    return columns.record_numbers != nullptr ? columns.record_numbers[index] : index;
  }
};

// A thread a key. Warps take the keys in a shuffled order: in input order, each record of a hot key
// could replace the one before it, and all would retry at one address.
struct InsertResidentKeys {
  static constexpr uint64_t kWarpKeys = 32;

  ResidentTable table;
  uint64_t key_count;
  uint64_t warp_count;
  uint64_t warp_stride;  // coprime to warp_count
  Prefer prefer;

  KS_HD void operator()(size_t thread) const {
    const uint64_t index =
        thread / kWarpKeys * warp_stride % warp_count * kWarpKeys + thread % kWarpKeys;
    if (index >= key_count) return;
    const Fingerprint key = table.get_key(index);
    const uint64_t own_slot = ResidentTable::make_slot(key, index);
    uint64_t slot_index = scale_to(key.first, table.capacity);
    uint64_t slot = 0;
    for (;; slot_index = table.get_next(slot_index)) {
      slot = atomic_load(table.slots + slot_index);
      if (slot == 0) slot = atomic_fill_if_zero(table.slots + slot_index, own_slot);
      if (slot == 0) return;
      if (table.has_key(slot, key, index)) break;
    }
    if (table.repeat_counts != nullptr) atomic_add(table.repeat_counts + slot_index, 1U);
    while (is_better(index, ResidentTable::get_index(slot))) {
      const uint64_t expected = slot;
      slot = atomic_compare_exchange(table.slots + slot_index, expected, own_slot);
      if (slot == expected) return;
    }
  }

  KS_HD bool is_better(uint64_t index, uint64_t other_index) const {
    if (const Score* scores = table.columns.scores) {
      const Score score = scores[index];
      const Score other_score = scores[other_index];
      if (!(score == other_score)) return other_score < score;
    }
    return get_rank(prefer, index) > get_rank(prefer, other_index);
  }
};

// A thread a key of a batch. It writes to `values` for a numeric result.
struct ReadResidentResults {
  ResidentTable table;
  TableOp op;
  uint64_t first_key_index;
  uint8_t* selection_mask;
  uint64_t* values;

  KS_HD void operator()(size_t i) const {
    const uint64_t index = first_key_index + i;
    const Fingerprint key = table.get_key(index);
    uint64_t slot_index = scale_to(key.first, table.capacity);
    while (!table.has_key(table.slots[slot_index], key, index))
      slot_index = table.get_next(slot_index);
    const uint64_t best_position =
        table.get_position(ResidentTable::get_index(table.slots[slot_index]));
    const uint64_t count =
        table.repeat_counts != nullptr ? uint64_t{table.repeat_counts[slot_index]} + 1 : 1;
    const uint64_t result =
        op.read({count, get_rank(op.prefer, best_position)}, table.get_position(index));
    if (is_numeric_result(op.result_kind)) {
      values[i] = result;
    } else {
      selection_mask[i] = static_cast<uint8_t>(result);
    }
  }
};

}  // namespace keysieve
