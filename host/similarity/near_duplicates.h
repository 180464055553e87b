// Groups records with their near-duplicates. One pass stores each record's signature, the
// signatures are resolved, and a replay gives each record its result.
#pragma once

#include "host/engine/match.h"
#include "host/similarity/near_resolver.h"
#include "host/similarity/near_statistics.h"
#include "host/similarity/signer.h"
#include "keysieve/jobs.h"

namespace keysieve {

// Throws UsageError.
void check_near(const Near& near, const KeySettings& settings);

// Of a batch's scratch. Half as many signatures as a batch has records are grouped at once.
inline constexpr size_t kNearBytesPerRecord = 160;

// The kept records of earlier runs.
class NearHistory {
 public:
  // Adds those that may match a probe item to the store, in order, as its known items.
  virtual void import_candidates(Engine& engine, NearStore& store) = 0;
  // Of a known item, until record_results().
  virtual RecordLocation locate_record(uint64_t index, ByteBuffer& id) = 0;
  // Once the probe items are decided.
  virtual void record_results(Engine& engine, const NearStore& store,
                              NearStatistics& statistics) = 0;

 protected:
  ~NearHistory() = default;
};

// As group_by_key(), for keys that are token text. With ResultKind::is_in_build_side, records are
// compared only with the build side, if there is one, and with `history`. A query without emit() is
// not replayed.
NearStatistics group_near_duplicates(Engine& engine, const Near& near, const GroupQuery& query,
                                     NearHistory* history, const OnMatch& on_match,
                                     const GroupFunction& group);

// The steps of that which a cluster's tasks also take.
class NearGrouper {
 public:
  NearGrouper(Engine& engine, const Near& near);

  NearStore& store() { return store_; }
  // Scans the input, writes its records from the store's size() on, and returns their number.
  uint64_t compute_signatures(KeySequence& input, const KeySequence::Callback& visit);
  // For those of the batch's records that have keys.
  Results get_results(Batch& batch, ResultKind result_kind, uint64_t min_count) const;

 private:
  InstructionSet instruction_set_;
  Bands bands_;
  Signer signer_;
  NearStore store_;
};

}  // namespace keysieve
