#include "host/executors/gpu_executor.h"

#include "host/backend/gpu/filter_insert_buffer.h"
#include "host/backend/gpu/resident_keys.h"

namespace keysieve {

void GpuExecutor::insert(KeySequence& keys, Filter& filter) {
  const size_t budget_bytes = engine_.plan().structure_bytes;
  FilterInsertBuffer buffer(
      *engine_.device(), GpuFilter::of(filter),
      budget_bytes - std::min<size_t>(budget_bytes, engine_.get_requirements().filter_bytes),
      [&] { return keys.estimated_key_count(); });
  keys.scan([&](Batch& batch) { buffer.insert(*batch.keys, batch.sequence_token); });
  buffer.finish();
}

Totals GpuExecutor::group_equal_keys(const GroupQuery& query) {
  if (query.mode != QueryMode::two_pass || !query.probe_side->can_replay_keys() ||
      engine_.tuning().table_records)
    return group_by_key(engine_, query);
  if (!try_group_resident_keys(query)) resume_group_by_key(engine_, query);
  return {};
}

bool GpuExecutor::try_group_resident_keys(const GroupQuery& query) {
  KeySequence& keys = *query.probe_side;
  ResidentKeys resident(GpuBackend::of(engine_.backend()),
                        {QueryOps(query).probe_op, query.is_scored, engine_.plan().structure_bytes,
                         [&] { return keys.estimated_key_count(); }});
  const auto append = [&](Batch& batch) {
    resident.append(*batch.keys,
                    {batch.first_key_index, batch.first_record, batch.record_count,
                     batch.key_record_indexes, batch.scores},
                    batch.sequence_token);
    keys.record_for_replay(batch, batch.sequence_token);
  };
  keys.scan(append, [&] { return resident.has_overflowed(); });
  if (!resident.try_build_table()) return false;

  const auto emit = [&](Batch& batch, size_t key_count) {
    const Results results = resident.read_results(*batch.keys, batch.first_key_index, key_count);
    batch.then([&query, &batch, results] { query.emit(batch, results); });
  };
  keys.replay_from(emit, 0, query.emit_reads_keys);
  return true;
}

}  // namespace keysieve
