// The signature and the state of each item of a near-duplicate job, in memory or on disk. An item
// is a record of an input, or one of a saved index.
#pragma once

#include "host/engine/engine.h"
#include "host/io/spill_array.h"
#include "host/similarity/signature.h"

namespace keysieve {

struct ItemState {
  enum Kind : uint8_t {
    no_key,
    kept,     // `value` is the size of its group
    removed,  // `value` is the kept item that it is near
    copy,     // `value` is the item with its signature that is decided in its place
  };

  uint64_t value : 48;
  uint64_t agreements : 14;  // of a removed item
  uint64_t kind : 2;
};
static_assert(sizeof(ItemState) == sizeof(uint64_t));
inline constexpr ItemState kKeptItem{1, 0, ItemState::kept};

struct ItemRange {
  uint64_t first = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - first; }
  bool contains(uint64_t item) const { return item - first < size(); }
};

// Threads may use different items concurrently.
class NearStore {
 public:
  NearStore(Engine& engine, const Bands& bands);

  const Bands& bands() const { return bands_; }
  // The input's records, in order.
  ItemRange probe_items() const { return probe_items_; }
  // B's records, or those of a saved index. They are never removed, and are decided first.
  ItemRange known_items() const { return known_items_; }
  uint64_t size() const { return probe_items_.size() + known_items_.size(); }
  // Each is called at most once, for the items that have been written from size() on.
  void add_probe_items(uint64_t count) { probe_items_ = add_items(count); }
  void add_known_items(uint64_t count) { known_items_ = add_items(count); }

  void write(uint64_t first, std::span<const ItemState> states, Bytes signatures) {
    write_states(first, states);
    signatures_.write(first * bands_.signature_bytes(), signatures);
  }
  void read_signatures(uint64_t first, size_t count, uint8_t* signatures) const {
    signatures_.read(first * bands_.signature_bytes(),
                     {signatures, count * bands_.signature_bytes()});
  }
  void prefetch_signature(uint64_t item) const {
    for (const size_t offset : {0, 64})
      signatures_.prefetch_resident(item * bands_.signature_bytes() + offset);
  }

  void write_states(uint64_t first, std::span<const ItemState> states) {
    states_.write(first * sizeof(ItemState), to_bytes(states));
  }
  void read_states(uint64_t first, std::span<ItemState> states) const {
    states_.read(first * sizeof(ItemState), to_mutable_bytes(states));
  }
  void set_state(uint64_t item, ItemState state) { write_states(item, {&state, 1}); }
  ItemState get_state(uint64_t item) const;
  void prefetch_state(uint64_t item) const { states_.prefetch_resident(item * sizeof(ItemState)); }

  // A batch of consecutive items, with the band keys of each.
  struct KeyedItems {
    uint64_t first;
    std::span<const ItemState> states;
    const uint64_t* keys;  // Bands::key_count() for each item, and unset unless that is kept
  };
  KeyedItems read_keys(Batch& batch, uint64_t first, size_t count) const;
  // One pass over the range, on all threads.
  void scan_keys(ItemRange range,
                 const std::function<void(Batch&, const KeyedItems&)>& visit) const;

 private:
  static constexpr size_t kStateResidency = 4;  // times as many as signatures

  ItemRange add_items(uint64_t count);

  Engine& engine_;
  const Bands& bands_;
  uint64_t max_resident_items_;
  SpillArray signatures_;
  SpillArray states_;
  ItemRange probe_items_;
  ItemRange known_items_;
};

}  // namespace keysieve
