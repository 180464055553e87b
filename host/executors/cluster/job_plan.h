// What a job's client and its tasks tell each other, through the files of its directory.
#pragma once

#include "host/executors/cluster/row_file.h"
#include "host/records/dataset.h"
#include "host/records/selection.h"
#include "host/records/split_scan.h"
#include "host/similarity/near_statistics.h"
#include "keysieve/jobs.h"
#include "keysieve/stages.h"

namespace keysieve {

// What the job is. Finished tasks serve any job that has the same terms and files.
struct JobSpec {
  struct QueryInput {
    Sources sources;  // without their files
    SplitScan::Setup setup;
    bool is_probe_side = false;
  };

  std::vector<QueryInput> sides;  // in the order of reading
  size_t extra_bytes_per_record = 0;
  // For a job that only lists its fingerprints, under this key.
  std::optional<HashKey> listing_key;
  // Of the keys in partitions, which for near-duplicates are bands.
  TableOp build_op{};
  TableOp probe_op{};
  TableOp aggregation{};
  EntryKind entries = EntryKind::fingerprint_only;
  std::optional<Near> near;
  ResultKind result_kind = ResultKind::nothing;  // that records get
  Selection selection;
  OutputPermissions permissions;

  AggregationSpec get_aggregation_spec() const { return {build_op, aggregation, entries}; }
};

// What a task of the first stage reads: whole files that follow each other, or a chunk of one.
struct InputSplit {
  uint64_t side = 0;
  uint64_t first_file = 0;
  std::vector<Source> files;
  uint64_t weight = 0;
};

// Splits that follow each other, and end with a whole file.
struct SplitRange {
  uint64_t first = 0;
  uint64_t count = 0;

  auto indexes() const { return std::views::iota(first, first + count); }
};

// How one run of the job is divided.
struct Schedule {
  HashKey hash_key{};
  uint64_t splits = 0;
  uint64_t first_probe_split = 0;
  uint64_t partitions = 0;
  std::vector<SplitRange> writes;  // a task each
  std::string outputs;             // the directory for those tasks' files, if there are any

  SplitRange probe_side() const { return {first_probe_split, splits - first_probe_split}; }
};

struct WrittenFile {
  uint64_t records = 0;
  uint64_t bytes = 0;
};

struct TaskReport {
  std::optional<std::string> error_message;
  bool is_usage_error = false;
  bool used_gpu = false;
  uint64_t bytes_spilled = 0;
  std::vector<FilePart> parts;
  uint64_t probe_key_count = 0;
  Totals totals;
  NearStatistics near_statistics;
  std::string directory;  // that has these
  std::vector<WrittenFile> written;

  uint64_t records() const;
};

// Of a task's file. The rest are partitions' entries, or splits' results.
enum TaskRow : uint8_t {
  kReportRow,
  kPartitionIdsRow,
  kSignaturesRow,
  kFingerprintsRow,
  kFirstDataRow
};

class JobPlan {
 public:
  // Tells the version, which a worker can then check before it reads anything.
  static std::string new_run_name();
  static void save(const std::string& directory, const std::string& identity,
                   const JobSpec& job_spec, const Schedule& schedule,
                   std::span<const InputSplit> splits);
  explicit JobPlan(std::string directory);

  const std::string& directory() const { return directory_; }
  const JobSpec& job_spec() const { return job_spec_; }
  const Schedule& schedule() const { return schedule_; }
  std::string identity() const;
  InputSplit split(uint64_t index) const;

  // The number of records before each split, and of all. They are saved after the first stage.
  bool has_starts() const;
  void save_starts(const std::vector<uint64_t>& starts) const;
  std::vector<uint64_t> starts() const;

  std::string get_path(Stage stage, uint64_t task) const;
  RowFile open_task_file(Stage stage, uint64_t task) const {
    return RowFile(get_path(stage, task));
  }
  TaskReport read_task_report(Stage stage, uint64_t task) const {
    return open_task_file(stage, task)[kReportRow].value<TaskReport>();
  }

 private:
  std::string directory_;
  RowFile file_;
  JobSpec job_spec_;
  Schedule schedule_;
};

}  // namespace keysieve
