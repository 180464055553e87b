#include "host/similarity/near_duplicates.h"
#include "host/runtime/stop_scope.h"

namespace keysieve {
namespace {

constexpr size_t kBufferedItems = 256;

struct NearBuffers {
  std::array<ItemState, kBufferedItems> states;
  Scratch<uint8_t> signatures;
  Scratch<Score> scores;
  Scratch<uint64_t> values;
  Scratch<uint8_t> selection_mask;
};

// Stores the items of a batch's records, which come in order.
class ItemWriter {
 public:
  ItemWriter(InstructionSet set, NearStore& store, Batch& batch)
      : instruction_set_(set),
        store_(store),
        signature_bytes_(store.bands().signature_bytes()),
        states_(batch.scratch<NearBuffers>().states),
        signatures_(
            batch.scratch<NearBuffers>().signatures.reserve(kBufferedItems * signature_bytes_)),
        first_item_(store.size() + batch.first_record) {}

  // `index` counts the batch's records.
  void add(size_t index, const uint32_t* min_hashes) {
    skip_to(index);
    store_.bands().write_signature(instruction_set_, min_hashes,
                                   signatures_ + count_ * signature_bytes_);
    push(kKeptItem);
  }

  void finish(size_t record_count) {
    skip_to(record_count);
    flush();
  }

 private:
  void skip_to(size_t index) {
    while (written_count_ + count_ < index) {
      std::fill_n(signatures_ + count_ * signature_bytes_, signature_bytes_, 0);
      push({0, 0, ItemState::no_key});
    }
  }

  void push(ItemState state) {
    states_[count_++] = state;
    if (count_ == kBufferedItems) flush();
  }

  void flush() {
    store_.write(first_item_ + written_count_, states_.first(count_),
                 {signatures_, count_ * signature_bytes_});
    written_count_ += std::exchange(count_, 0);
  }

  InstructionSet instruction_set_;
  NearStore& store_;
  size_t signature_bytes_;
  std::span<ItemState> states_;
  uint8_t* signatures_;
  uint64_t first_item_;
  size_t written_count_ = 0;
  size_t count_ = 0;
};

void write_scores(Batch& batch, SpillArray& scores) {
  const std::span by_record(batch.scratch<NearBuffers>().scores.reserve(batch.record_count),
                            batch.record_count);
  std::ranges::fill(by_record, Score{});
  for (size_t key = 0; key < batch.key_count; ++key)
    by_record[batch.get_record_index(key)] = batch.scores[key];
  scores.write(batch.first_record * sizeof(Score), to_bytes(by_record));
}

void list_matches(const NearStore& store, const OnMatch& on_match) {
  const ItemRange items = store.probe_items();
  std::vector<ItemState> states;
  for (uint64_t first = items.first; first < items.end; first += states.size()) {
    StopScope::throw_if_stopped();
    states.resize(std::min<uint64_t>(16 * kBufferedItems, items.end - first));
    store.read_states(first, states);
    for (size_t i = 0; i < states.size(); ++i) {
      const ItemState state = states[i];
      if (state.kind != ItemState::removed) continue;
      const bool is_known = store.known_items().contains(state.value);
      on_match({first + i - items.first, is_known,
                state.value - (is_known ? store.known_items() : items).first,
                static_cast<double>(state.agreements) / kMinHashes});
    }
  }
}

}  // namespace

NearGrouper::NearGrouper(Engine& engine, const Near& near)
    : instruction_set_(engine.instruction_set()),
      bands_(near.similarity),
      signer_(engine, near),
      store_(engine, bands_) {}

uint64_t NearGrouper::compute_signatures(KeySequence& input, const KeySequence::Callback& visit) {
  std::atomic<uint64_t> count{0};
  input.with_each_chunk([&](Batch& batch, size_t) {
    ItemWriter writer(instruction_set_, store_, batch);
    signer_.sign(batch, [&](size_t key, const uint32_t* min_hashes) {
      writer.add(batch.get_record_index(key), min_hashes);
    });
    writer.finish(batch.record_count);
    count += batch.record_count;
  });
  input.scan(visit);
  input.with_each_chunk({});
  return count;
}

Results NearGrouper::get_results(Batch& batch, ResultKind result_kind, uint64_t min_count) const {
  auto& buffers = batch.scratch<NearBuffers>();
  uint64_t* values = buffers.values.reserve(batch.record_count);
  const TableOp op{Update::none, Prefer::first, result_kind, min_count};
  const uint64_t first_item = store_.probe_items().first + batch.first_record;
  size_t key_count = 0;
  for (size_t i = 0; i < batch.record_count; ++i) {
    if (i % kBufferedItems == 0)
      store_.read_states(
          first_item + i,
          std::span(buffers.states).first(std::min(kBufferedItems, batch.record_count - i)));
    const ItemState state = buffers.states[i % kBufferedItems];
    if (state.kind == ItemState::no_key) continue;
    const bool is_kept = state.kind == ItemState::kept;
    if (result_kind == ResultKind::is_in_build_side) {
      values[key_count++] = is_kept ? kNo : kYes;
      continue;
    }
    const uint64_t survivor = is_kept ? first_item + i : state.value;
    const uint64_t count = is_kept         ? state.value
                           : min_count > 1 ? store_.get_state(survivor).value
                                           : 1;
    values[key_count++] = op.read({count, get_rank(Prefer::first, survivor)}, first_item + i);
  }
  if (is_numeric_result(result_kind)) return {{}, {values, key_count}};
  const SelectionMask selection_mask(buffers.selection_mask.reserve(key_count), key_count);
  std::copy_n(values, key_count, selection_mask.begin());
  return {selection_mask, {}};
}

void check_near(const Near& near, const KeySettings& settings) {
  if (!(near.similarity >= 0.5 && near.similarity <= 1))
    throw UsageError("--near is a similarity from 0.5 to 1, such as 0.8");
  check_shingle("--near", "--shingle", near.shingle, settings);
}

NearStatistics group_near_duplicates(Engine& engine, const Near& near, const GroupQuery& query,
                                     NearHistory* history, const OnMatch& on_match,
                                     const GroupFunction& group) {
  std::optional<SpillArray> scores;
  if (query.is_scored) scores.emplace(engine.spill_space(), engine.reserve_memory_share(16));
  NearGrouper grouper(engine, near);
  NearStore& store = grouper.store();
  if (query.mode == QueryMode::join)
    store.add_known_items(grouper.compute_signatures(*query.build_side, [](Batch&) {}));
  KeySequence& input = *query.probe_side;
  store.add_probe_items(grouper.compute_signatures(input, [&](Batch& batch) {
    if (scores) write_scores(batch, *scores);
    if (query.emit) input.record_for_replay(batch, batch.sequence_token);
  }));
  if (history != nullptr) history->import_candidates(engine, store);

  const bool is_join = query.result_kind == ResultKind::is_in_build_side;
  resolve_near_duplicates(engine, store, {query.prefer, scores ? &*scores : nullptr}, is_join,
                          group);
  NearStatistics statistics = finish_item_states(engine, store, is_join);
  if (on_match) engine.run_serially([&] { list_matches(store, on_match); });
  if (history != nullptr) history->record_results(engine, store, statistics);
  if (!query.emit) return statistics;
  input.replay_from(
      [&](Batch& batch, size_t) {
        query.emit(batch, grouper.get_results(batch, query.result_kind, query.min_count));
      },
      0, false);
  return statistics;
}

}  // namespace keysieve
