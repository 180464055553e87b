// The last pass over probe-side records, which writes them by the results of the stages before.
#pragma once

#include "host/executors/cluster/job_plan.h"

namespace keysieve {

// `records` has yet to be scanned, and has the whole files of those splits.
void write_by_results(Engine& engine, const JobPlan& plan, SplitRange splits, RecordInput& records,
                      SelectionOutput& output);

// Gives the files their device and inode numbers on this machine. Those and the ctime may differ
// between mounts, so it throws only if the size or the mtime is not the client's.
void validate_and_localize(std::span<Source> files);

// On the client, which listed the files: also detects a rewrite that restored size and mtime.
void validate_unchanged(std::span<const Source> files);

}  // namespace keysieve
