#include "host/engine/range_sequence.h"

namespace keysieve {

size_t count_range_batch_keys(const Engine& engine) {
  const ReadLimits& limits = engine.plan().limits;
  const size_t planned = limits.batch_records != 0 ? limits.batch_records : limits.block_bytes;
  return std::min(std::max(planned, limits.whole_batch_records) / 2,
                  engine.device() != nullptr ? 256 * kKiB : 16 * kKiB);
}

RangeSequence::RangeSequence(Engine& engine, uint64_t count, size_t unit, Load load)
    : engine_(engine),
      count_(count),
      batch_keys_(round_up(count_range_batch_keys(engine) + 1, unit)),
      load_(std::move(load)) {}

void RangeSequence::run(uint64_t& next, uint64_t end, bool needs_keys,
                        const std::function<bool(Batch&)>& visit) {
  AnnotatedMutex mutex;
  engine_.run([&](Batch& batch) {
    std::unique_lock lock = engine_.pipeline().acquire_sequence_token(mutex, batch.sequence_token,
                                                                      [&] { return next < end; });
    if (!lock) return false;
    batch.first_key_index = batch.first_record = next;
    batch.record_count = std::min<uint64_t>(batch_keys_, end - next);
    next += batch.record_count;
    lock.unlock();
    batch.key_record_indexes.clear();
    if (needs_keys) load_(batch, batch.record_count);
    return visit(batch);
  });
}

void RangeSequence::scan(const Callback& visit, const Pause& pause) {
  run(scanned_, count_, true, [&](Batch& batch) {
    visit(batch);
    return !pause || !pause();
  });
}

void RangeSequence::record_for_replay(Batch& batch, const SequenceToken& /*sequence_token*/) {
  const std::lock_guard lock(holding_);
  first_held_ = std::min(first_held_, batch.first_key_index);
}

void RangeSequence::replay(const Callback& visit) {
  replay_from([&](Batch& batch, size_t) { visit(batch); }, 0, true);
}

void RangeSequence::replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                                bool needs_keys) {
  uint64_t next = first_held_ + skipped * batch_keys_;
  run(next, scanned_, needs_keys, [&](Batch& batch) {
    visit(batch, batch.record_count);
    return true;
  });
}

}  // namespace keysieve
