// Near-duplicates on a cluster. Splits are signed and their bands grouped side by side. A record's
// fate depends on those of earlier ones, so one task then decides them all.
#pragma once

#include "host/executors/cluster/job_plan.h"

namespace keysieve {

// As partition_to_file().
uint64_t sign_to_file(Engine& engine, const JobPlan& plan, KeySequence& input, RowFileWriter& file);

// Writes a row for each split, with a result for each of its keys.
NearStatistics decide_to_file(Engine& engine, const JobPlan& plan, RowFileWriter& file);

}  // namespace keysieve
