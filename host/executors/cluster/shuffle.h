// The engine's partition, aggregate and fetch, with the files of tasks between them.
#pragma once

#include "host/executors/cluster/job_plan.h"

namespace keysieve {

// Scans a split's keys. Returns how many of them have partition ids.
uint64_t partition_to_file(Engine& engine, const JobPlan& plan, bool is_probe_side,
                           KeySequence& keys, RowFileWriter& file);

// Writes a row of results for each probe-side split.
Totals aggregate_to_file(Engine& engine, const JobPlan& plan, size_t partition,
                         RowFileWriter& file);

// Visits the batches that a split partitioned, which know only their first key, in one pass.
void fetch_from_files(Engine& engine, const JobPlan& plan, uint64_t split,
                      const std::function<void(Batch&, Results)>& visit);

// Results as rows hold them.
Bytes to_bytes(Results results);
Results parse_results(MutableBytes bytes, ResultKind result_kind);
inline size_t result_bytes(ResultKind result_kind) {
  return is_numeric_result(result_kind) ? sizeof(uint64_t) : 1;
}

}  // namespace keysieve
