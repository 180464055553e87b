// The device's fingerprint table. Its updates commute, so no race picks a survivor.
#pragma once

#include "kernels/entries.h"
#include "kernels/launch/batch_keys.h"
#include "kernels/launch/counter_kernels.h"

namespace keysieve {

// One memory sector. An empty slot is all zeros.
struct alignas(32) Slot {
  Fingerprint key;
  uint64_t best;
  uint64_t repeats;  // the count less one, which spares a new key an atomic

  KS_HD Aggregate aggregate() const { return {repeats + 1, best}; }
};

KS_HD uint64_t count_slots(uint64_t keys) { return keys + keys / 3 + 1; }

// Linear probing. The owner never lets the table fill up.
struct SlotTable {
  Slot* slots;
  uint64_t capacity;

  KS_HD Slot* find_or_add(Fingerprint key, bool& added) const {
    for (uint64_t at = scale_to(key.first, capacity);; at = next(at)) {
      // Each half is written once, so a load aggregates all but an empty slot.
      Fingerprint held{atomic_load(&slots[at].key.first), atomic_load(&slots[at].key.second)};
      if (held.first == 0 || held.second == 0) held = atomic_fill_if_zero(&slots[at].key, key);
      added = held.second == 0;
      if (added || (held.first == key.first && held.second == key.second)) return slots + at;
    }
  }

  // Only while no thread adds keys.
  KS_HD Slot* find(Fingerprint key) const {
    for (uint64_t at = scale_to(key.first, capacity);; at = next(at)) {
      const Fingerprint held = slots[at].key;
      if (held.first == 0) return nullptr;
      if (held.first == key.first && held.second == key.second) return slots + at;
    }
  }

  KS_HD uint64_t next(uint64_t at) const { return at + 1 == capacity ? 0 : at + 1; }
};

// The kernels below take a batch's records, or a partition's entries.
struct BatchRecords {
  BatchKeys keys;
  uint64_t first_position;

  KS_HD Fingerprint key(size_t i) const { return stored_form(keys[i]); }
  static KS_HD uint64_t count(size_t /*i*/) { return 1; }
  KS_HD uint64_t position(size_t i) const { return first_position + i; }
};

template <class Entry>
struct PartitionEntries {
  const Entry* entries;
  uint64_t first;

  KS_HD Fingerprint key(size_t i) const { return get_key(entries[first + i]); }
  KS_HD uint64_t count(size_t i) const { return entries[first + i].count(); }
  KS_HD uint64_t position(size_t i) const { return entries[first + i].position(first + i); }
};

// A thread a record.
template <class Records>
struct UpdateTable {
  SlotTable table;
  TableOp op;
  bool full;
  Records records;
  TotalsStripe* totals;

  KS_HD void operator()(size_t i) const {
    Slot* slot = count(i);
    if (slot != nullptr && op.competes())
      atomic_max(&slot->best, get_rank(op.prefer, records.position(i)));
  }

  // Returns the slot of the record's key, if the table has it or can take it.
  KS_HD Slot* count(size_t i) const {
    const Fingerprint key = records.key(i);
    bool added = false;
    Slot* slot = op.adds_keys() && !full ? table.find_or_add(key, added) : table.find(key);
    if (slot == nullptr) return nullptr;
    if (added) note_record(totals, i, 0);
    const uint64_t repeats = records.count(i) - (added ? 1 : 0);
    if (op.update == Update::add && repeats > 0 && atomic_add(&slot->repeats, repeats) == 0)
      note_record(totals, i, 1);
    return slot;
  }
};

// A thread a record. It updates and reads ResultKind::is_best in one visit to the table: each rank
// meets the best so far, and the lower of the two is struck out. In any order, only the highest is
// left.
struct RejectLowerRanks {
  UpdateTable<BatchRecords> update;
  size_t records;
  uint8_t* selection_mask;  // all kYes

  KS_HD void operator()(size_t i) const {
    Slot* slot = update.count(i);
    if (slot == nullptr) return atomic_store(selection_mask + i, update.full ? kDeferred : kNo);
    const Prefer prefer = update.op.prefer;
    const uint64_t rank = get_rank(prefer, update.records.position(i));
    const uint64_t lower = smaller(rank, atomic_max(&slot->best, rank));
    const uint64_t loser = get_position(prefer, lower) - update.records.first_position;
    if (lower != 0 && loser < records) atomic_store(selection_mask + loser, kNo);
  }
};

// A thread an entry, once all keys are in the table. The first step finds the high half of each
// key's highest score, the second the low half, and in the third the entries that have it compete.
struct CompeteByScore {
  static constexpr uint32_t kSteps = 3;

  SlotTable table;
  Prefer prefer;
  PartitionEntries<ScoredEntry> records;
  Score* highest;  // zeroed, for each slot
  uint32_t step;

  KS_HD void operator()(size_t i) const {
    Slot* slot = table.find(records.key(i));
    Score& threshold = highest[slot - table.slots];
    const Score score = records.entries[records.first + i].score;
    if (step == 0) atomic_max(&threshold.high, score.high);
    if (step == 1 && score.high == threshold.high) atomic_max(&threshold.low, score.low);
    if (step == 2 && score == threshold)
      atomic_max(&slot->best, get_rank(prefer, records.position(i)));
  }
};

// A thread a record. A numeric result goes to `values`, and its selection flag, if that is wanted,
// is kYes or kDeferred.
template <class Records>
struct ReadRecordResults {
  SlotTable table;
  TableOp op;
  bool full;
  Records records;
  uint8_t* selection_mask;
  uint64_t* values;

  KS_HD void operator()(size_t i) const {
    const Slot* slot = table.find(records.key(i));
    uint64_t result =
        op.read(slot == nullptr ? Aggregate{0, 0} : slot->aggregate(), records.position(i));
    if (is_numeric_result(op.result_kind)) {
      values[i] = result;
      if (selection_mask == nullptr) return;
      result = kYes;
    }
    selection_mask[i] =
        static_cast<uint8_t>(slot == nullptr && full ? uint64_t{kDeferred} : result);
  }
};

// A thread a record.
struct FindDeferred {
  const uint8_t* selection_mask;
  uint64_t* found;

  KS_HD void operator()(size_t i) const {
    if (selection_mask[i] == kDeferred) atomic_max(found, 1);
  }
};

// A thread a slot of the old table.
struct MoveSlots {
  const Slot* from;
  SlotTable to;

  KS_HD void operator()(size_t i) const {
    const Slot old = from[i];
    if (old.key.first == 0) return;
    bool added = false;
    Slot* slot = to.find_or_add(old.key, added);
    slot->best = old.best;
    slot->repeats = old.repeats;
  }
};

// A thread a slot. Counts the keys that exceed the threshold, and lists as many as fit, in any
// order.
struct ListKeys {
  const Slot* slots;
  Aggregate threshold;
  KeyAggregate* listed;
  uint64_t capacity;
  uint64_t* count;

  KS_HD void operator()(size_t i) const {
    const Slot slot = slots[i];
    if (slot.key.first == 0 || !slot.aggregate().is_greater(threshold)) return;
    const uint64_t index = atomic_add(count, 1);
    if (index < capacity) listed[index] = {slot.key, slot.aggregate()};
  }
};

}  // namespace keysieve
