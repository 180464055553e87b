// A job describes its query, and an executor runs it: on the CPU, on a GPU, or on a cluster's
// workers.
#pragma once

#include "host/engine/group_by_key.h"
#include "host/records/dataset.h"
#include "host/records/selection.h"
#include "host/similarity/near_duplicates.h"
#include "keysieve/jobs.h"

namespace keysieve {

struct QueryInput {
  const Dataset& dataset;
  RecordInput& records;
};

// When two keys match. With neither member, they must be equal.
struct MatchRule {
  std::optional<Near> near;
  std::optional<uint32_t> ngram_words;
  // Only a local executor supports these.
  NearHistory* near_history = nullptr;
  OnMatch on_match{};
};

// Writes the records of the probe side that `selection` chooses by their keys' results.
struct SelectQuery {
  std::vector<QueryInput> inputs;  // in the order of reading, so the probe side is last
  GroupQuery grouping;             // the executor sets its callbacks
  MatchRule match_rule;
  Selection selection;
  SelectionOutput& writer;
  const Output& output;
  bool has_dropped = false;
  // May reject more of a batch's keys before it is written. Only a local executor supports it.
  std::function<void(Batch&, SelectionMask)> filter_batch;
};

class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  // An executor runs one query.
  virtual void select(const SelectQuery& query) = 0;
  virtual Totals count(QueryInput input) = 0;

  virtual Summary add_worker_statistics(Summary summary) const { return summary; }
  // Removes temporary files, once the job has committed its output.
  virtual void clean_up() {}
  // Of the query that has run.
  const NearStatistics& near_statistics() const { return near_statistics_; }

 protected:
  NearStatistics near_statistics_;
};

// Chooses by `resources.workers`, and then by the engine's backend.
std::unique_ptr<Executor> make_executor(Engine& engine, const Resources& resources);

// Throws UsageError if `resources` has workers and the job has `option`, which needs one machine.
void validate_distributed_option(const Resources& resources, bool has_option,
                                 std::string_view option);

}  // namespace keysieve
