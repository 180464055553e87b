#include "host/similarity/near_store.h"

#include "host/engine/range_sequence.h"

namespace keysieve {
namespace {

struct KeyedItemBuffers {
  Scratch<ItemState> states;
  Scratch<uint8_t> signatures;
  Scratch<uint64_t> keys;
};

}  // namespace

// States are small and are read at random, so more of them stay in memory.
NearStore::NearStore(Engine& engine, const Bands& bands)
    : engine_(engine),
      bands_(bands),
      max_resident_items_(engine.get_memory_share(5) * 2 / bands.signature_bytes()),
      signatures_(engine.spill_space(), max_resident_items_ * bands.signature_bytes()),
      states_(engine.spill_space(), kStateResidency * max_resident_items_ * sizeof(ItemState)) {}

ItemRange NearStore::add_items(uint64_t count) {
  const auto count_resident_bytes = [&](uint64_t item_count) {
    return std::min(item_count, max_resident_items_) * bands_.signature_bytes() +
           std::min(item_count, kStateResidency * max_resident_items_) * sizeof(ItemState);
  };
  engine_.reserve_host_memory(
      std::min<uint64_t>(count_resident_bytes(size() + count) - count_resident_bytes(size()),
                         engine_.plan().host_bytes / 4 * 3));
  return {size(), size() + count};
}

ItemState NearStore::get_state(uint64_t item) const {
  ItemState state{};
  read_states(item, {&state, 1});
  return state;
}

NearStore::KeyedItems NearStore::read_keys(Batch& batch, uint64_t first, size_t count) const {
  auto& buffers = batch.scratch<KeyedItemBuffers>();
  const size_t signature_bytes = bands_.signature_bytes();
  const size_t key_count = bands_.key_count();
  const std::span states(buffers.states.reserve(count), count);
  uint8_t* signatures = buffers.signatures.reserve(count * signature_bytes + sizeof(uint64_t));
  uint64_t* keys = buffers.keys.reserve(count * key_count);
  read_states(first, states);
  read_signatures(first, count, signatures);
  for (size_t i = 0; i < count; ++i) {
    if (states[i].kind == ItemState::kept)
      bands_.write_keys(signatures + i * signature_bytes, keys + i * key_count);
  }
  return {first, states, keys};
}

void NearStore::scan_keys(ItemRange range,
                          const std::function<void(Batch&, const KeyedItems&)>& visit) const {
  constexpr size_t kMaxBatchItems = 1024;
  const size_t batch_items =
      std::min(count_range_batch_keys(engine_) / bands_.key_count() + 1, kMaxBatchItems);
  engine_.run_ranges(range.size(), batch_items, [&](Batch& batch, size_t count) {
    visit(batch, read_keys(batch, range.first + batch.first_key_index, count));
  });
}

}  // namespace keysieve
