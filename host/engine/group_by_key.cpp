#include "host/engine/group_by_key.h"

#include "host/engine/partitions.h"
#include "host/engine/spill_policy.h"

namespace keysieve {
namespace {

// Finds the first batch of a pass that has a deferred key.
class DeferralTracker {
 public:
  // For that batch and all later ones, a sequence token that counts from it.
  template <class OnFirst>
  std::optional<SequenceToken> check(const SequenceToken& sequence_token, bool any_deferred,
                                     OnFirst on_first) {
    std::optional<SequenceToken> later;
    sequence_token.run_in_order(ordered_section_, [&] {
      if (any_deferred && !first_) {
        on_first();
        first_ = sequence_token;
      }
      if (first_) later = sequence_token.rebase_to(*first_);
    });
    return later;
  }

 private:
  OrderedSection ordered_section_;
  std::optional<SequenceToken> first_;
};

class Grouper {
 public:
  Grouper(Engine& engine, const GroupQuery& query, bool has_recorded_batches)
      : engine_(engine),
        has_recorded_batches_(has_recorded_batches),
        query_(query),
        ops_(query),
        keeps_aggregates_(ops_.aggregation.entries != EntryKind::fingerprint_only ||
                          query.prefer == Prefer::last),
        spill_policy_(engine, get_spill_costs()),
        current_side_(query.mode == QueryMode::single_pass ? query.probe_side : query.build_side) {}

  // The whole pipeline. A phase that has nothing left to do returns at once.
  Totals run() {
    // A hash table holds neither scores nor record numbers.
    if (!query_.is_scored && query_.result_kind != ResultKind::best_position) {
      create_table();
      build();
      probe();
    } else if (has_recorded_batches_) {
      restart_without_table();
    } else {
      open_partitions(engine_.plan().spare_bytes());
      defer_probe_side_from(0);
    }
    partition_probe_side();
    Totals totals = finish_table();
    totals += aggregate_partitions();
    emit_deferred();
    return totals;
  }

 private:
  // What a batch adds to the partitions.
  struct Contribution {
    bool entries = false;
    bool partition_ids = false;  // by which its results are fetched later
  };

  bool is_two_pass() const { return query_.mode == QueryMode::two_pass; }
  bool is_join() const { return query_.mode == QueryMode::join; }

  SpillPolicy::Costs get_spill_costs() const {
    return {engine_.plan().structure_bytes, keeps_aggregates_ ? 48U : 24U,
            ops_.aggregation.entry_bytes(), is_join() || query_.mode == QueryMode::single_pass,
            is_join() ? query_.probe_side->estimated_key_count() : 0};
  }

  uint64_t estimate_record_count() const {
    return first_probe_position_ + current_side_->estimated_key_count();
  }

  void create_table() {
    table_ = engine_.backend().make_hash_table(
        {keeps_aggregates_, engine_.plan().structure_bytes, current_side_->estimate_distinct_keys(),
         [this] { return spill_policy_.records_to_expect(estimate_record_count()); }});
  }

  // Inserts the build side into the table, and into partitions once the table is full or slower.
  void build() {
    if (query_.mode == QueryMode::single_pass) return;
    KeySequence& keys = *query_.build_side;
    if (has_recorded_batches_) {
      DeferralTracker replay_tracker;
      keys.replay([&](Batch& batch) { build_batch(batch, replay_tracker); });
    }
    DeferralTracker deferral_tracker;
    keys.scan(
        [&](Batch& batch) {
          if (is_two_pass()) keys.record_for_replay(batch, batch.sequence_token);
          build_batch(batch, deferral_tracker);
        },
        [&] { return spill_policy_.should_spill(); });
    // A partition id cannot hold a wide result of the table's.
    if (keys.at_end() && !(partitions_ && is_numeric_result(query_.result_kind))) return;
    if (is_two_pass()) return restart_without_table();

    spill_table(0);
    keys.scan([&](Batch& batch) {
      if (query_.on_build_batch) query_.on_build_batch(batch, {});
      partition_batch(ops_.build_op, batch, batch.sequence_token, {}, {.entries = true});
    });
  }

  void build_batch(Batch& batch, DeferralTracker& deferral_tracker) {
    const HashTable::ApplyResult result = apply_to_table(ops_.build_op, batch, 0);
    if (query_.build_callback_reads_mask) batch.keys->wait();
    if (query_.on_build_batch)
      query_.on_build_batch(
          batch, query_.build_callback_reads_mask ? result.selection_mask : SelectionMask());
    const std::optional<SequenceToken> sequence_token = deferral_tracker.check(
        batch.sequence_token, result.deferred > 0, [&] { open_partitions_beside_table(); });
    if (sequence_token)
      partition_batch(ops_.build_op, batch, *sequence_token, result, {.entries = true});
  }

  // The records that the table has seen need entries of their own, for their results.
  void restart_without_table() {
    table_.reset();
    partitions_.reset();
    // A paused scan keeps its decoder while the replay has another.
    open_partitions(engine_.plan().spare_bytes() -
                    std::min(engine_.plan().spare_bytes() / 2, engine_.plan().decoder_bytes));
    defer_probe_side_from(0);
    query_.probe_side->replay([&](Batch& batch) {
      partition_batch(ops_.probe_op, batch, batch.sequence_token, {}, {true, true});
    });
  }

  // Emits the probe side's results straight from the table, for as long as that has all their keys.
  void probe() {
    if (query_.mode == QueryMode::aggregate || has_unpartitioned_probe_side_) return;
    KeySequence& keys = *query_.probe_side;
    current_side_ = &keys;
    is_probing_ = true;
    if (is_join()) first_probe_position_ = query_.build_side->key_count();
    if (partitions_ && !is_two_pass()) partitions_->end_build_phase();
    if (table_) {
      DeferralTracker deferral_tracker;
      const auto callback = [&](Batch& batch) { probe_batch(batch, deferral_tracker); };
      if (is_two_pass()) return keys.replay(callback);
      keys.scan(callback,
                [&] { return ops_.probe_op.adds_keys() && spill_policy_.should_spill(); });
      if (keys.at_end()) return;
    }
    defer_probe_side_from(first_deferred_key_index_.value_or(keys.key_count()));
    if (table_) spill_table(keys.key_count() - *first_deferred_key_index_);
  }

  void probe_batch(Batch& batch, DeferralTracker& deferral_tracker) {
    const HashTable::ApplyResult result =
        apply_to_table(ops_.probe_op, batch, first_probe_position_);
    const std::optional<SequenceToken> sequence_token =
        deferral_tracker.check(batch.sequence_token, result.deferred > 0, [&] {
          open_partitions_beside_table();
          first_deferred_key_index_ = batch.first_key_index;
          if (is_two_pass()) emitted_batch_count_ = batch.sequence_token.index();
        });
    if (!sequence_token) return batch.then([this, &batch, result] { query_.emit(batch, result); });
    if (!is_two_pass()) query_.probe_side->record_for_replay(batch, *sequence_token);
    partition_batch(ops_.probe_op, batch, *sequence_token, result,
                    {.entries = !is_two_pass(), .partition_ids = true});
  }

  void defer_probe_side_from(uint64_t first_key_index) {
    first_deferred_key_index_ = first_key_index;
    has_unpartitioned_probe_side_ = true;
  }

  // Partitions the part of the probe side that no scan has read yet.
  void partition_probe_side() {
    if (!has_unpartitioned_probe_side_) return;
    query_.probe_side->scan([&](Batch& batch) {
      query_.probe_side->record_for_replay(batch, batch.sequence_token);
      partition_batch(ops_.probe_op, batch, batch.sequence_token, {}, {true, true});
    });
  }

  // Frees the table, so that aggregation can use its memory.
  Totals finish_table() {
    if (!table_) return {};
    const Totals totals = table_->totals();
    if (query_.ranking && !table_->try_rank(query_.ranking)) {
      engine_.run_ranges(table_->chunks(), 1, [&](Batch& batch, size_t) {
        query_.ranking(table_->list(batch.first_key_index, query_.ranking({}), *batch.keys));
      });
    }
    table_.reset();
    return totals;
  }

  Totals aggregate_partitions() {
    return partitions_ ? partitions_->aggregate(engine_.plan().spare_bytes()) : Totals{};
  }

  // Replays the batches whose results were in partitions.
  void emit_deferred() {
    if (!first_deferred_key_index_) return;
    query_.probe_side->replay_from(
        [&](Batch& batch, size_t key_count) {
          query_.emit(batch, partitions_->fetch(batch.sequence_token, batch.thread,
                                                batch.first_key_index - *first_deferred_key_index_,
                                                key_count));
          if (batch.release_reservation) partitions_->release(batch.thread);
        },
        emitted_batch_count_, query_.emit_reads_keys);
  }

  HashTable::ApplyResult apply_to_table(TableOp op, Batch& batch, uint64_t first_position) {
    const HashTable::ApplyResult result = table_->apply(
        op, *batch.keys, first_position + batch.first_key_index, batch.sequence_token);
    if (op.adds_keys())
      spill_policy_.record_batch(batch.keys->size(), result, estimate_record_count());
    return result;
  }

  // Partitions the keys that `table_result` defers, or all if there is none.
  void partition_batch(TableOp op, Batch& batch, const SequenceToken& sequence_token,
                       const std::optional<HashTable::ApplyResult>& table_result,
                       Contribution contribution) {
    batch.keys->wait();
    const bool needs_keys =
        !table_result || table_result->deferred > 0 || contribution.partition_ids;
    const PartitionInput keys =
        needs_keys && batch.keys->size() > 0
            ? PartitionInput::of(batch, query_.result_kind, first_probe_position_)
            : PartitionInput{};
    partitions_->partitioner(batch.thread)
        .partition_keys(op, keys, table_result ? table_result->selection_mask : SelectionMask());
    if (contribution.entries) partitions_->add_entries(sequence_token, batch.thread);
    if (contribution.partition_ids) {
      partitions_->add_partition_ids(sequence_token, batch.thread,
                                     batch.first_key_index - *first_deferred_key_index_);
    }
    if (batch.release_reservation) partitions_->release(batch.thread);
  }

  void open_partitions_beside_table() {
    if (!partitions_) open_partitions(engine_.plan().partitioning_bytes, false);
  }

  void open_partitions(size_t budget_bytes, bool may_stay_in_memory = true) {
    uint64_t entry_count = current_side_->estimated_key_count();
    if (entry_count > 0 && is_join() && !is_probing_)
      entry_count += query_.probe_side->estimated_key_count();
    partitions_.emplace(engine_, ops_.aggregation,
                        Partitions::Budget{budget_bytes, may_stay_in_memory ? entry_count : 0});
    if (is_probing_ || is_two_pass()) partitions_->end_build_phase();
  }

  // Moves the table's keys to the partitions, and frees it.
  void spill_table(uint64_t next_record) {
    if (!partitions_) {
      const size_t spare_bytes = engine_.plan().spare_bytes();
      const size_t table_bytes = engine_.device() != nullptr ? 0 : table_->bytes();
      open_partitions(std::max(spare_bytes - std::min(spare_bytes, table_bytes),
                               engine_.plan().partitioning_bytes));
    }
    partitions_->spill_hash_table(*table_, next_record);
    table_.reset();
  }

  Engine& engine_;
  bool has_recorded_batches_;
  const GroupQuery& query_;
  QueryOps ops_;
  bool keeps_aggregates_;
  SpillPolicy spill_policy_;
  KeySequence* current_side_;
  bool is_probing_ = false;
  bool has_unpartitioned_probe_side_ = false;
  std::unique_ptr<HashTable> table_;
  std::optional<Partitions> partitions_;
  uint64_t first_probe_position_ = 0;
  std::optional<uint64_t> first_deferred_key_index_;  // of the probe side
  uint64_t emitted_batch_count_ = 0;                  // of those that are recorded for replay
};

}  // namespace

QueryOps::QueryOps(const GroupQuery& query) {
  const bool is_two_pass = query.mode == QueryMode::two_pass;
  const bool needs_count = query.result_kind != ResultKind::is_in_build_side &&
                           query.result_kind != ResultKind::is_in_build_side_and_best;
  build_op = {needs_count ? Update::add : Update::store, query.prefer,
              query.build_callback_reads_mask ? ResultKind::is_best : ResultKind::nothing};
  probe_op = {Update::none, query.prefer, query.result_kind, query.min_count};
  if (!is_two_pass && query.result_kind == ResultKind::is_best) probe_op.update = Update::add;
  if (query.result_kind == ResultKind::is_in_build_side_and_best)
    probe_op.update = Update::update_best;
  const EntryKind unscored = is_numeric_result(query.result_kind) || query.ranking
                                 ? EntryKind::with_aggregate
                                 : EntryKind::fingerprint_only;
  aggregation = {build_op, probe_op, query.is_scored ? EntryKind::scored : unscored, query.ranking};
  // Records that are both have one entry.
  if (is_two_pass) aggregation.probe_side.update = build_op.update;
}

Totals group_by_key(Engine& engine, const GroupQuery& query) {
  return Grouper(engine, query, false).run();
}

void resume_group_by_key(Engine& engine, const GroupQuery& query) {
  Grouper(engine, query, true).run();
}

}  // namespace keysieve
