#include "host/formats/arrow/row_sequence.h"

namespace keysieve {
namespace {

struct RecordedKeys {
  Scratch<Fingerprint> fingerprints;
};

}  // namespace

RowSequence::RowSequence(Engine& engine, const Rows& rows, ScanOptions scan_options, bool replays)
    : engine_(engine),
      feed_(engine, rows, std::move(scan_options), true),
      estimated_count_(rows.likely_count),
      replays_(replays) {}

void RowSequence::scan(const Callback& visit, const Pause& pause) {
  const auto number = [&](Batch& batch) {
    batch.sequence_token.run_in_order(position_section_, [&] {
      if (const auto clash = score_kinds_.add(batch.scratch<Scores>().first_occurrences(), false))
        ArrowFeed::fail_at(*clash, batch);
      batch.key_count = batch.keys->size();
      batch.first_key_index = std::exchange(keys_, keys_ + batch.key_count);
      const uint64_t records = batch.first_record + batch.record_count;
      engine_.report(
          {.records = records,
           .total_records = estimated_count_ > 0 ? std::optional(estimated_count_) : std::nullopt});
    });
    visit(batch);
  };
  feed_.run(number, on_keys_, pause);
}

void RowSequence::record_for_replay(Batch& batch, const SequenceToken& sequence_token) {
  const size_t keys = batch.keys->size();
  const std::span fingerprints(replays_ ? batch.keys->fingerprints() : nullptr,
                               replays_ ? keys : 0);
  sequence_token.run_in_order(holding_, [&] {
    held_.append_value(
        Held{batch.first_key_index, batch.first_record, keys, batch.record_count, spool_.size()});
    for (size_t key = 0; keys < batch.record_count && key < keys; ++key)
      spool_.append_value(static_cast<uint32_t>(batch.get_record_index(key)));
    spool_.append(to_bytes(fingerprints));
  });
}

void RowSequence::replay(const Callback& visit) {
  replay_from([&](Batch& batch, size_t) { visit(batch); }, 0, true);
}

void RowSequence::replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                              bool needs_keys) {
  SpillReader reader(held_, skipped * sizeof(Held));
  AnnotatedMutex mutex;
  engine_.run([&](Batch& batch) {
    std::unique_lock lock = engine_.pipeline().acquire_sequence_token(
        mutex, batch.sequence_token, [&] { return !reader.at_end(); });
    if (!lock) return false;
    const auto held = reader.next_value<Held>();
    lock.unlock();
    batch.first_key_index = held.first_key_index;
    batch.first_record = held.first_record;
    batch.record_count = held.records;
    batch.key_record_indexes.resize(held.keys < held.records ? held.keys : 0);
    const MutableBytes key_record_indexes = to_mutable_bytes(std::span(batch.key_record_indexes));
    if (!key_record_indexes.empty()) spool_.read(held.offset, key_record_indexes);
    if (needs_keys) {
      const std::span keys(batch.scratch<RecordedKeys>().fingerprints.reserve(held.keys),
                           held.keys);
      if (!keys.empty())
        spool_.read(held.offset + key_record_indexes.size(), to_mutable_bytes(keys));
      batch.keys->load_fingerprints(keys);
    }
    visit(batch, held.keys);
    return true;
  });
}

}  // namespace keysieve
