// Divides a job's files among tasks, by their bytes.
#pragma once

#include "host/executors/cluster/job_plan.h"

namespace keysieve {

struct Division {
  Schedule schedule;  // without its key and outputs
  std::vector<InputSplit> splits;
};

// There is a dataset for each side of the terms.
Division divide(std::span<const Dataset* const> datasets, const JobSpec& job_spec,
                const Workers& workers);

// As any machine would name it and know it again.
Source portable(Source source);

}  // namespace keysieve
