// The keys of an Arrow stream, which is read once. Batches that are held go to the temporary
// directory, with only their fingerprints, or not even those.
#pragma once

#include "host/engine/key_sequence.h"
#include "host/formats/arrow/arrow_feed.h"

namespace keysieve {

class RowSequence final : public KeySequence {
 public:
  // Unless it `replays`, no later pass has the keys.
  RowSequence(Engine& engine, const Rows& rows, ScanOptions scan_options, bool replays);

  void scan(const Callback& visit, const Pause& pause = {}) override;
  bool at_end() const override { return feed_.at_end(); }
  void record_for_replay(Batch& batch, const SequenceToken& sequence_token) override;
  void replay(const Callback& visit) override;
  bool can_replay_keys() const override { return replays_; }
  void replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                   bool needs_keys) override;
  uint64_t key_count() const override { return keys_; }
  uint64_t estimate_distinct_keys() const override {
    return estimate_initial_keys(estimated_count_, estimated_count_);
  }
  uint64_t estimated_key_count() const override { return estimated_count_; }

 private:
  struct Held {
    uint64_t first_key_index;
    uint64_t first_record;
    uint64_t keys;
    uint64_t records;
    uint64_t
        offset;  // in the spool, of the keys' records if some have none, and their fingerprints
  };

  Engine& engine_;
  ArrowFeed feed_;
  uint64_t estimated_count_;
  bool replays_;
  uint64_t keys_ = 0;
  ScoreKindCheck score_kinds_;
  OrderedSection position_section_;
  OrderedSection holding_;
  SpillFile held_{engine_.spill_space()};
  SpillFile spool_{engine_.spill_space()};
};

}  // namespace keysieve
