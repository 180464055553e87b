// Lists the matches of an exact query. It stores the fingerprints that the query's scans give, and
// groups those again afterwards, so the query itself may have any result.
#pragma once

#include "host/engine/group_by_key.h"
#include "host/engine/match.h"
#include "host/io/spill_array.h"

namespace keysieve {

class EqualKeyMatcher {
 public:
  // Of a batch's scratch.
  static constexpr size_t kBytesPerRecord = 160;

  EqualKeyMatcher(Engine& engine, const GroupQuery& query);

  // The same query, with sequences that report to this.
  const GroupQuery& get_query() const { return query_; }
  // After that query has run.
  void list_matches(const GroupFunction& group, const OnMatch& on_match);

 private:
  class RecordingSequence final : public ForwardingSequence {
   public:
    RecordingSequence(KeySequence& inner, Callback record)
        : ForwardingSequence(inner), record_(std::move(record)) {}

    void scan(const Callback& visit, const Pause& pause = {}) override;

   private:
    Callback record_;
  };

  // The keys of a join's build side come first.
  uint64_t count_build_keys() const { return build_side_ ? build_side_->key_count() : 0; }
  void record_batch(Batch& batch, uint64_t first_position);

  Engine& engine_;
  GroupQuery query_;
  std::optional<RecordingSequence> build_side_;
  RecordingSequence probe_side_;
  SpillArray fingerprints_;
  SpillArray record_numbers_;
  SpillArray scores_;
};

}  // namespace keysieve
