// Gives keys that have several scores one: the rank of those scores in lexicographic order.
#pragma once

#include "host/engine/engine.h"
#include "host/engine/key_sequence.h"
#include "host/io/spill_array.h"

namespace keysieve {

inline constexpr size_t kMaxScoreCount = 4;

// For a job that replays every batch. Its scan reads all of `inner`, and then visits a replay.
class RankedSequence final : public ForwardingSequence {
 public:
  // Of a batch's scratch.
  static constexpr size_t kBytesPerRecord = 2 * (kMaxScoreCount + 1) * sizeof(Score);

  // Without `needs_keys`, a scan's batches have only their key_count.
  RankedSequence(Engine& engine, KeySequence& inner, size_t score_count, bool needs_keys);

  void scan(const Callback& visit, const Pause& pause = {}) override;
  void record_for_replay(Batch& /*batch*/, const SequenceToken& /*sequence_token*/) override {}
  void replay(const Callback& visit) override;

 private:
  Engine& engine_;
  size_t score_count_;
  bool needs_keys_;
  bool is_scanned_ = false;
  size_t resident_bytes_;
  SpillArray ranks_;
};

}  // namespace keysieve
