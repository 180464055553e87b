// The client's hold on a job's directories: it begins a run in them, or takes up an earlier one.
#pragma once

#include "host/executors/cluster/job_directory.h"
#include "host/executors/cluster/job_plan.h"

namespace keysieve {

// Whether a write task's outputs are there, and of the size that it gave them.
bool has_outputs(const InputSplit& split, const TaskReport& report);

class RunDirectory {
 public:
  // There is a dataset for each side of the terms. Tasks write the output if `tasks_write`.
  RunDirectory(const JobSpec& job_spec, std::span<const Dataset* const> datasets,
               const Output& output, bool tasks_write, const Resources& resources);

  const JobPlan& plan() const { return *plan_; }
  bool is_resumed() const { return is_resumed_; }
  // Removes what an earlier client's task has left, unless it is whole and tells of no error.
  bool is_done(Stage stage, uint64_t task) const;

  std::string names() const;
  void remove() noexcept;

 private:
  bool resume(const std::string& run, const std::string& identity);
  void begin(const JobSpec& job_spec, std::span<const Dataset* const> datasets,
             const std::string& identity, bool tasks_write, const Workers& workers);

  std::string target_;  // empty unless the output is a file or a directory
  JobDirectory spill_;
  std::optional<JobDirectory> outputs_;  // on the output's file system
  std::optional<JobPlan> plan_;
  bool is_resumed_ = false;
};

}  // namespace keysieve
