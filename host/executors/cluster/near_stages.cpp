#include "host/executors/cluster/near_stages.h"

#include "host/engine/range_sequence.h"
#include "host/executors/cluster/shuffle.h"
#include "host/similarity/band_buckets.h"
#include "host/similarity/near_duplicates.h"

namespace keysieve {
namespace {

// The row of signatures has chunks of this many states, each followed by their signatures.
constexpr size_t kChunkItems = 1024;

struct ItemChunk {
  ItemChunk(const NearStore& store, uint64_t remaining_count)
      : states(std::min<uint64_t>(kChunkItems, remaining_count)),
        signatures(states.size() * store.bands().signature_bytes()) {}

  std::vector<ItemState> states;
  std::vector<uint8_t> signatures;
};

struct BandKeyBuffers {
  Scratch<uint64_t> keys;
};

// A record without a key gets band keys that are longer than any real one.
void load_band_keys(const NearStore& store, Batch& batch, size_t count) {
  const size_t width = store.bands().key_count();
  const NearStore::KeyedItems items =
      store.read_keys(batch, batch.first_key_index / width, count / width);
  uint64_t* keys = batch.scratch<BandKeyBuffers>().keys.reserve(count);
  for (size_t i = 0; i < items.states.size(); ++i) {
    if (items.states[i].kind == ItemState::kept) {
      std::copy_n(items.keys + i * width, width, keys + i * width);
    } else {
      std::fill_n(keys + i * width, width, UINT64_MAX);
    }
  }
  batch.keys->load_integers({keys, sizeof *keys, false}, count);
}

void load_items(const StoredRow& row, ItemRange range, NearStore& store) {
  RowCursor cursor(row);
  for (uint64_t first = range.first; first < range.end; first += kChunkItems) {
    ItemChunk chunk(store, range.end - first);
    cursor.read(to_mutable_bytes(std::span(chunk.states)));
    cursor.read(chunk.signatures);
    store.write(first, chunk.states, chunk.signatures);
  }
}

}  // namespace

uint64_t sign_to_file(Engine& engine, const JobPlan& plan, KeySequence& input,
                      RowFileWriter& file) {
  NearGrouper grouper(engine, *plan.job_spec().near);
  NearStore& store = grouper.store();
  store.add_probe_items(grouper.compute_signatures(input, [](Batch&) {}));
  for (uint64_t first = 0; first < store.size(); first += kChunkItems) {
    ItemChunk chunk(store, store.size() - first);
    store.read_states(first, chunk.states);
    store.read_signatures(first, chunk.states.size(), chunk.signatures.data());
    file.append(kSignaturesRow, to_bytes(std::span(chunk.states)));
    file.append(kSignaturesRow, chunk.signatures);
  }
  const size_t width = store.bands().key_count();
  RangeSequence keys(engine, store.size() * width, width,
                     [&](Batch& batch, size_t count) { load_band_keys(store, batch, count); });
  return partition_to_file(engine, plan, true, keys, file);
}

NearStatistics decide_to_file(Engine& engine, const JobPlan& plan, RowFileWriter& file) {
  const JobSpec& job_spec = plan.job_spec();
  const std::vector<uint64_t> starts = plan.starts();
  NearGrouper grouper(engine, *job_spec.near);
  NearStore& store = grouper.store();
  const size_t width = store.bands().key_count();
  store.add_probe_items(starts.back());
  BandBuckets buckets(engine, store, starts.back() * width, {});
  OrderedSection deciding;
  for (const uint64_t split : plan.schedule().probe_side().indexes()) {
    load_items(plan.open_task_file(Stage::partition, split)[kSignaturesRow],
               {starts[split], starts[split + 1]}, store);
    fetch_from_files(engine, plan, split, [&](Batch& batch, Results results) {
      const uint64_t first_item = starts[split] + batch.first_key_index / width;
      std::vector<ItemState> states(results.values.size() / width);
      store.read_states(first_item, states);
      batch.sequence_token.run_in_order(deciding, [&] {
        for (size_t i = 0; i < states.size(); ++i) {
          if (states[i].kind == ItemState::kept)
            buckets.decide_item(first_item + i, results.values.subspan(i * width, width));
        }
      });
    });
  }
  NearStatistics statistics = finish_item_states(engine, store, false);
  OrderedSection writing;
  for (const uint64_t split : plan.schedule().probe_side().indexes()) {
    engine.run_ranges(starts[split + 1] - starts[split], 8 * kKiB, [&](Batch& batch, size_t count) {
      batch.first_record = starts[split] + batch.first_key_index;
      batch.record_count = count;
      const Results results =
          grouper.get_results(batch, job_spec.result_kind, job_spec.selection.min_count);
      batch.sequence_token.run_in_order(
          writing, [&] { file.append(kFirstDataRow + split, to_bytes(results)); });
    });
  }
  return statistics;
}

}  // namespace keysieve
