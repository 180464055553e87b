// A job's keys in batches, which can be gone through more than once.
#pragma once

#include "host/engine/batch.h"

namespace keysieve {

// Enough that a large job starts on huge pages, and little enough to waste if its keys are few.
inline uint64_t estimate_initial_keys(uint64_t estimated_records, uint64_t max_records) {
  constexpr uint64_t kMaxKeys = 3'300'000;
  constexpr uint64_t kFew = 400'000;  // room for these costs less than growing on small pages
  return std::clamp(estimated_records, std::min(max_records, kFew), kMaxKeys);
}

class KeySequence {
 public:
  using Callback = std::function<void(Batch&)>;
  using Pause = std::function<bool()>;
  // The batch then stands for one chunk of itself, with that chunk's keys and records. So many of
  // its keys came before.
  using OnKeys = std::function<void(Batch&, size_t first_key_index)>;

  virtual ~KeySequence() = default;

  // For a job that needs the keys' text, which a batch may have only a chunk at a time. Scans call
  // it before they visit the batch.
  virtual void with_each_chunk(OnKeys on_keys) { on_keys_ = std::move(on_keys); }

  // Visits the batches that no scan has yet, on all threads. It takes no more once `pause` holds.
  virtual void scan(const Callback& visit, const Pause& pause = {}) = 0;
  virtual bool at_end() const = 0;

  // During a scan: called for each batch from the sequence token's first on, and for all of later
  // scans.
  virtual void record_for_replay(Batch& batch, const SequenceToken& sequence_token) = 0;
  // Visits the batches that were passed to record_for_replay().
  virtual void replay(const Callback& visit) = 0;
  // Whether replay() has the keys and their scores.
  virtual bool can_replay_keys() const { return true; }
  // The same but for the first so many, with each one's number of keys. Unless they are needed,
  // the keys themselves may not be loaded.
  virtual void replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                           bool needs_keys) = 0;

  // Of the batches so far, between scans.
  virtual uint64_t key_count() const = 0;
  // A cautious guess at the number of distinct keys, before any.
  virtual uint64_t estimate_distinct_keys() const = 0;
  // A guess at the final key_count(), on any thread; 0 if there is none.
  virtual uint64_t estimated_key_count() const = 0;

 protected:
  OnKeys on_keys_;
};

// A base for sequences that change some calls of another.
class ForwardingSequence : public KeySequence {
 public:
  explicit ForwardingSequence(KeySequence& inner) : inner_(inner) {}

  void with_each_chunk(OnKeys on_keys) override { inner_.with_each_chunk(std::move(on_keys)); }
  bool at_end() const override { return inner_.at_end(); }
  void record_for_replay(Batch& batch, const SequenceToken& sequence_token) override {
    inner_.record_for_replay(batch, sequence_token);
  }
  void replay(const Callback& visit) override { inner_.replay(visit); }
  bool can_replay_keys() const override { return inner_.can_replay_keys(); }
  void replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                   bool needs_keys) override {
    inner_.replay_from(visit, skipped, needs_keys);
  }
  uint64_t key_count() const override { return inner_.key_count(); }
  uint64_t estimate_distinct_keys() const override { return inner_.estimate_distinct_keys(); }
  uint64_t estimated_key_count() const override { return inner_.estimated_key_count(); }

 protected:
  KeySequence& inner_;
};

}  // namespace keysieve
