// Runs a query on a cluster's workers, from the client. It divides the input into splits, hands out
// each stage's tasks, and resumes from those that an earlier run has finished.
#pragma once

#include "host/executors/cluster/run_directory.h"
#include "host/executors/executor.h"

namespace keysieve {

class ClusterExecutor final : public Executor {
 public:
  // `resources` must have workers.
  ClusterExecutor(Engine& engine, const Resources& resources)
      : engine_(engine), resources_(resources) {
    job_spec_.extra_bytes_per_record = engine.get_requirements().extra_bytes_per_record;
  }
  // Leaves finished tasks for a rerun of the same job.
  ~ClusterExecutor() override;

  void select(const SelectQuery& query) override;
  Totals count(QueryInput side) override;
  // For a job that writes this file. It can then go through the fingerprints, on any engine.
  void list_fingerprints(QueryInput side, HashKey hash_key, const std::string& output);
  void for_each_batch(Engine& engine, const KeySequence::Callback& visit);

  Summary add_worker_statistics(Summary summary) const override;
  void clean_up() override;

 private:
  void set_query_ops(const GroupQuery& grouping);
  void partition(const std::vector<QueryInput>& sides, bool has_probe_side, const Output& output,
                 bool tasks_write);
  Totals aggregate();
  void write_by_tasks(RecordWriter& writer);
  void write_on_client(const Dataset& dataset, SelectionOutput& output);
  // Runs the tasks that are not done, and then visits each one's report.
  void run(Stage stage, const std::vector<uint64_t>& weights,
           const std::function<void(uint64_t, const TaskReport&)>& visit);
  // No rerun gets past bad input, so it leaves nothing to go on from.
  void discard_on_input_error(const std::function<void()>& step);
  const JobPlan& plan() const { return directory_->plan(); }

  Engine& engine_;
  const Resources& resources_;
  JobSpec job_spec_;
  std::optional<RunDirectory> directory_;
  std::vector<uint64_t> split_weights_;
  bool has_begun_ = false;
  unsigned passes_ = 0;
  uint64_t bytes_spilled_ = 0;
  bool used_gpu_ = false;
};

}  // namespace keysieve
