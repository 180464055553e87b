#include "host/executors/executor.h"
#include "host/jobs/datasets.h"
#include "host/jobs/job_commit.h"
#include "keysieve/jobs.h"

namespace keysieve {

Counts count(const Input& input, const Resources& resources) {
  const auto dataset = open_dataset(input, resources);
  use_native_key_type(*dataset);
  Engine engine(
      resources,
      {.input = get_input_costs(*dataset), .hash_key = random_hash_key(), .may_choose_gpu = true});
  const auto records = dataset->open_record_input(engine);
  const auto executor = make_executor(engine, resources);
  const Totals totals = executor->count({*dataset, *records});
  return {records->record_count(), totals.distinct, totals.distinct - totals.repeated,
          totals.repeated,
          commit_job(resources, executor->add_worker_statistics(records->summary()),
                     [&] { executor->clean_up(); })};
}

}  // namespace keysieve
