// The operation behind every exact job: groups records by fingerprint in bounded memory, and gives
// each record of the probe side a result about its key.
//
// Keys go to a hash table first. A full table defers new keys to hash partitions, and one that has
// become slower than partitions is spilled to them. Batches are emitted at once until the first
// that has a key in a partition. The rest are replayed after the partitions have been aggregated.
#pragma once

#include "host/engine/engine.h"
#include "host/engine/key_sequence.h"

namespace keysieve {

enum class QueryMode : uint8_t {
  aggregate,    // only a build side, as in count and top
  single_pass,  // only a probe side, whose records also insert their keys: dedup --keep first
  two_pass,     // one input is both sides, as in dedup --keep last
  join,         // two inputs, as in intersect and subtract
};

struct GroupQuery {
  QueryMode mode;
  // A key's count is that of its records on the build side.
  KeySequence* build_side = nullptr;
  KeySequence* probe_side = nullptr;
  // Chooses a key's best record: among both sides for ResultKind::is_best, among the probe side for
  // is_in_build_side_and_best, and otherwise among the build side. Prefer::last needs
  // QueryMode::two_pass.
  Prefer prefer = Prefer::nothing;
  ResultKind result_kind = ResultKind::nothing;
  // These two need QueryMode::two_pass. So does ResultKind::best_position, whose positions also
  // count the records without a key.
  uint64_t min_count = 0;  // see TableOp
  bool is_scored = false;  // only the records with their key's highest score can be the best
  // Of each key. An executor replaces several scores by one; see RankedSequence.
  size_t score_count = 1;

  // The callbacks run on all threads. This one gets each batch of the probe side.
  std::function<void(Batch&, Results)> emit;
  bool emit_reads_keys = true;
  // Gets each batch of the build side. The mask may be empty, and never rejects a key's best
  // record.
  std::function<void(Batch&, SelectionMask)> on_build_batch;
  bool build_callback_reads_mask = false;  // otherwise its mask is empty
  // For QueryMode::aggregate: gets each distinct key once.
  TopKCallback ranking;
};

// Runs a query, as an executor does.
using GroupFunction = std::function<void(const GroupQuery&)>;

// For each key, the position of the first equal one, or kNoPosition if it is single.
inline GroupQuery make_first_position_query(KeySequence& keys) {
  GroupQuery query{QueryMode::two_pass, &keys, &keys, Prefer::first, ResultKind::best_position, 2};
  query.emit_reads_keys = false;
  return query;
}

// The operations that a query applies to the hash table and to partitions.
struct QueryOps {
  explicit QueryOps(const GroupQuery& query);

  TableOp build_op;
  TableOp probe_op;
  AggregationSpec aggregation;
};

// The totals are valid for QueryMode::aggregate.
Totals group_by_key(Engine& engine, const GroupQuery& query);
// For QueryMode::two_pass, after a scan that has recorded its batches for replay and may have
// paused.
void resume_group_by_key(Engine& engine, const GroupQuery& query);

}  // namespace keysieve
