// A worker's side of a job.
#include <fcntl.h>
#include <fmt/format.h>

#include "host/engine/hash_partitioner.h"
#include "host/executors/cluster/emit_stage.h"
#include "host/executors/cluster/near_stages.h"
#include "host/executors/cluster/shuffle.h"
#include "host/jobs/datasets.h"
#include "host/runtime/machine.h"
#include "host/similarity/text_chunker.h"

namespace keysieve {
namespace {

class TaskRun {
 public:
  TaskRun(const JobPlan& plan, const Task& task, Resources resources)
      : plan_(plan),
        task_(task),
        resources_(std::move(resources)),
        file_(plan.get_path(task.stage, task.index),
              kFirstDataRow + (task.stage == Stage::partition ? plan.schedule().partitions
                                                              : plan.schedule().splits)) {
    if (resources_.temp_dir.empty()) resources_.temp_dir = plan.directory();
    if (task.stage > Stage::settle) resources_.device = DeviceChoice::cpu;
  }

  void run() {
    switch (task_.stage) {
      case Stage::partition:
        partition();
        break;
      case Stage::settle:
        report_.totals = aggregate_to_file(start({}), plan_, task_.index, file_);
        break;
      case Stage::decide:
        report_.near_statistics = decide_to_file(start({}), plan_, file_);
        break;
      case Stage::write:
        write();
    }
    report_.used_gpu = engine_->device() != nullptr;
    report_.bytes_spilled = engine_->spill_space().written() + file_.bytes();
    file_.put(kReportRow, report_);
    file_.publish();
  }

 private:
  Engine& start(const InputCosts& costs, bool compresses = false) {
    const JobSpec& job_spec = plan_.job_spec();
    return engine_.emplace(resources_,
                           MemoryRequirements{costs, plan_.schedule().hash_key, compresses,
                                              job_spec.extra_bytes_per_record});
  }

  std::unique_ptr<RecordInput> open(InputSplit split, const Output& output = {}) {
    Sources sources = plan_.job_spec().sides[split.side].sources;
    sources.files = std::move(split.files);
    sources.list_bytes = sources.files.size() * kKiB;
    validate_and_localize(sources.files);
    dataset_ = make_dataset(std::move(sources), resources_);
    const InputCosts costs = get_input_costs(*dataset_);
    return dataset_->open_record_input(start(
        plan_.job_spec().sides[split.side].setup.tokens.is_enabled() ? add_token_text_costs(costs)
                                                                     : costs,
        RecordWriter::compresses(output, *dataset_)));
  }

  void partition() {
    const InputSplit split = plan_.split(task_.index);
    const JobSpec::QueryInput& side = plan_.job_spec().sides[split.side];
    const auto records = open(split);
    SplitScan split_scan(*records, side.setup);
    if (plan_.job_spec().listing_key) {
      list_fingerprints(*records);
    } else {
      report_.probe_key_count =
          plan_.job_spec().near
              ? sign_to_file(*engine_, plan_, *records, file_)
              : partition_to_file(*engine_, plan_, side.is_probe_side, *records, file_);
    }
    validate_and_localize(dataset_->files);
    report_.parts = split_scan.get_parts();
    for (FilePart& part : report_.parts) part.file += split.first_file;
  }

  void list_fingerprints(RecordInput& records) {
    OrderedSection writing;
    records.scan([&](Batch& batch) {
      const Bytes bytes = to_bytes(PartitionInput::of(batch, ResultKind::nothing).fingerprints);
      batch.sequence_token.run_in_order(writing, [&] { file_.append(kFingerprintsRow, bytes); });
    });
  }

  // Each try has a directory of its own, so that a late one cannot touch what the client has taken.
  void write() {
    const SplitRange splits = plan_.schedule().writes.at(task_.index);
    InputSplit split = plan_.split(splits.first);
    split.files.front().chunk = {};
    const std::string tries = fmt::format("{}/{}", plan_.schedule().outputs, task_.index);
    make_directory(tries, 0700);
    report_.directory = fmt::format("{}/{:016x}", tries, random_word());
    const Output directory{"", report_.directory};
    const auto records = open(std::move(split), directory);
    SelectionOutput output(directory, "", *records,
                           plan_.job_spec().selection.style(false, plan_.job_spec().permissions));
    write_by_results(*engine_, plan_, splits, *records, output);
    validate_and_localize(dataset_->files);
    output.commit();
    for (size_t file = 0; const Source& source : dataset_->files) {
      const File written = File::open(report_.directory + "/" + source.relative, O_RDONLY);
      report_.written.push_back(
          {output.kept().records()[file++], static_cast<uint64_t>(written.status().st_size)});
    }
  }

  const JobPlan& plan_;
  const Task& task_;
  Resources resources_;
  RowFileWriter file_;
  TaskReport report_;
  std::unique_ptr<Dataset> dataset_;
  std::optional<Engine> engine_;
};

}  // namespace

void check_worker(const std::string& directory) {
  constexpr uint64_t kMaxCheckedSplits = 16;
  const JobPlan plan(directory);
  const Schedule& schedule = plan.schedule();
  for (const std::string& written : {directory, schedule.outputs})
    if (!written.empty()) SpillSpace(written, 0).create_file();
  // Some from all over the list stand for the rest, which their tasks check.
  const uint64_t checked = std::min(schedule.splits, kMaxCheckedSplits);
  for (uint64_t i = 0; i < checked; ++i) {
    InputSplit split = plan.split(i * (schedule.splits - 1) / std::max<uint64_t>(checked - 1, 1));
    validate_and_localize(std::span(split.files).first(1));
    File::open(split.files.front().path, O_RDONLY);
  }
}

void run_task(const Task& task, const Resources& resources) {
  const JobPlan plan(task.folder);
  const std::string path = plan.get_path(task.stage, task.index);
  try {
    if (!get_file_status(path)) TaskRun(plan, task, resources).run();
  } catch (const SystemError&) {
    throw;
  } catch (const DeviceError&) {
    throw;
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    if (error.cause() == Error::Cause::memory_cap) throw;
    RowFileWriter file(path, kFirstDataRow);
    file.put(kReportRow,
             TaskReport{error.what(), dynamic_cast<const UsageError*>(&error) != nullptr});
    file.publish();
  }
}

}  // namespace keysieve
