#include "host/executors/cluster/cluster_executor.h"

#include <fmt/format.h>

#include "host/executors/cluster/emit_stage.h"
#include "host/runtime/text.h"
#include "host/similarity/near_duplicates.h"

namespace keysieve {
namespace {

struct FingerprintBuffers {
  Scratch<uint8_t> chunk;
};

void validate_regular_files(const Sources& sources) {
  for (const Source& source : sources.files) {
    const std::optional<struct stat> about = get_file_status(source.path);
    if (source.path == "-" || !source.bytes || !about || !S_ISREG(about->st_mode) ||
        names_a_descriptor(follow_links(source.path))) {
      throw UsageError(fmt::format(
          "distributed input must be a regular file, which {} is not; save it to one first",
          source.path == "-" ? "standard input" : quote(source.path)));
    }
  }
}

Sources without_files(const Sources& whole) {
  Sources sources;
  sources.input = whole.input;
  sources.input.paths.clear();
  sources.format_is_by_name = whole.format_is_by_name;
  sources.key_option = whole.key_option;
  sources.partition_columns = whole.partition_columns;
  sources.has_pandas_index = whole.has_pandas_index;
  sources.permissions = whole.permissions;
  return sources;
}

uint64_t compute_sum(const std::vector<uint64_t>& numbers) {
  return std::ranges::fold_left(numbers, uint64_t{0}, std::plus());
}

}  // namespace

ClusterExecutor::~ClusterExecutor() {
  if (!has_begun_) clean_up();
  if (!directory_) return;
  try {
    engine_.notice(fmt::format("the finished tasks stay in {}; run the same job again to resume",
                               directory_->names()));
  } catch (...) {  // NOLINT(bugprone-empty-catch): the job's own failure matters more
  }
}

void ClusterExecutor::clean_up() {
  if (directory_) directory_->remove();
  directory_.reset();
}

void ClusterExecutor::discard_on_input_error(const std::function<void()>& step) {
  try {
    step();
  } catch (const SystemError&) {
    throw;
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    if (error.cause() != Error::Cause::memory_cap) has_begun_ = false;
    throw;
  }
}

void ClusterExecutor::set_query_ops(const GroupQuery& grouping) {
  const QueryOps passes(grouping);
  job_spec_.build_op = passes.build_op;
  job_spec_.probe_op = passes.probe_op;
  job_spec_.aggregation = passes.aggregation.probe_side;
  job_spec_.entries = passes.aggregation.entries;
}

void ClusterExecutor::select(const SelectQuery& query) {
  const std::vector<QueryInput>& sides = query.inputs;
  const GroupQuery& grouping = query.grouping;
  const std::optional<Near>& near = query.match_rule.near;
  set_query_ops(near ? make_first_position_query(*grouping.probe_side) : grouping);
  job_spec_.near = near;
  job_spec_.result_kind = grouping.result_kind;
  job_spec_.selection = query.selection;
  for (const QueryInput& side : sides) job_spec_.permissions.restrict_to(side.dataset.permissions);
  const bool tasks_write = !query.output.folder.empty() && !query.has_dropped;
  partition(sides, true, query.output, tasks_write);
  aggregate();
  if (near)
    run(Stage::decide, {1},
        [&](uint64_t, const TaskReport& report) { near_statistics_ = report.near_statistics; });
  if (tasks_write) {
    write_by_tasks(query.writer.kept());
  } else {
    discard_on_input_error([&] { write_on_client(sides.back().dataset, query.writer); });
  }
  discard_on_input_error([&] { validate_unchanged(sides.back().dataset.files); });
}

Totals ClusterExecutor::count(QueryInput side) {
  set_query_ops({.mode = QueryMode::aggregate, .build_side = &side.records});
  partition({side}, false, {}, false);
  return aggregate();
}

void ClusterExecutor::list_fingerprints(QueryInput side, HashKey hash_key,
                                        const std::string& output) {
  job_spec_.listing_key = hash_key;
  partition({side}, false, {output, ""}, false);
}

void ClusterExecutor::for_each_batch(Engine& engine, const KeySequence::Callback& visit) {
  discard_on_input_error([&] {
    for (uint64_t split = 0; split < plan().schedule().splits; ++split) {
      const StoredRow row = plan().open_task_file(Stage::partition, split)[kFingerprintsRow];
      engine.run_ranges(row.chunks(), 1, [&](Batch& batch, size_t) {
        const Bytes bytes =
            row.chunk(batch.first_key_index, batch.scratch<FingerprintBuffers>().chunk);
        batch.keys->load_fingerprints({reinterpret_cast<const Fingerprint*>(bytes.data()),
                                       bytes.size() / sizeof(Fingerprint)});
        visit(batch);
      });
    }
  });
}

void ClusterExecutor::partition(const std::vector<QueryInput>& sides, bool has_probe_side,
                                const Output& output, bool tasks_write) {
  std::vector<const Dataset*> datasets;
  for (const QueryInput& side : sides) {
    validate_regular_files(side.dataset);
    SplitScan::read_headers(side.records);
    datasets.push_back(&side.dataset);
  }
  for (const QueryInput& side : sides)
    job_spec_.sides.push_back({without_files(side.dataset), SplitScan::get_setup(side.records),
                               has_probe_side && &side == &sides.back()});
  directory_.emplace(job_spec_, datasets, output, tasks_write, resources_);
  has_begun_ = directory_->is_resumed();
  if (has_begun_) engine_.notice("resuming from the finished tasks in " + directory_->names());
  resources_.workers->check(plan().directory());
  has_begun_ = true;

  std::vector<RecordInput*> readers;
  for (uint64_t index = 0; index < plan().schedule().splits; ++index) {
    const InputSplit split = plan().split(index);
    split_weights_.push_back(split.weight);
    readers.push_back(&sides[split.side].records);
  }
  std::vector<uint64_t> starts{0};
  run(Stage::partition, split_weights_, [&](uint64_t split, const TaskReport& report) {
    for (const FilePart& part : report.parts) SplitScan::merge_part(*readers[split], part);
    starts.push_back(starts.back() + report.records());
  });
  discard_on_input_error([&] {
    for (const QueryInput& side : sides) validate_unchanged(side.dataset.files);
  });
  plan().save_starts(starts);
}

Totals ClusterExecutor::aggregate() {
  Totals totals;
  run(Stage::settle, std::vector<uint64_t>(plan().schedule().partitions, 1),
      [&](uint64_t, const TaskReport& report) { totals += report.totals; });
  return totals;
}

void ClusterExecutor::write_by_tasks(RecordWriter& writer) {
  const std::vector<SplitRange>& writes = plan().schedule().writes;
  std::vector<uint64_t> weights;
  weights.reserve(writes.size());
  for (const SplitRange& splits : writes)
    weights.push_back(split_weights_[splits.first] * splits.count);
  run(Stage::write, weights, [&](uint64_t task, const TaskReport& report) {
    const InputSplit split = plan().split(writes[task].first);
    if (!has_outputs(split, report))
      throw SystemError(EIO, "find all that a worker wrote in", quote(report.directory));
    writer.adopt(split.first_file, report.directory,
                 report.written | std::views::transform(&WrittenFile::records) |
                     std::ranges::to<std::vector>());
  });
}

void ClusterExecutor::write_on_client(const Dataset& dataset, SelectionOutput& output) {
  write_by_results(engine_, plan(), plan().schedule().probe_side(),
                   *dataset.open_record_input(engine_), output);
}

void ClusterExecutor::run(Stage stage, const std::vector<uint64_t>& weights,
                          const std::function<void(uint64_t, const TaskReport&)>& visit) {
  std::vector<Task> tasks;
  uint64_t left = 0;
  for (uint64_t index = 0; index < weights.size(); ++index) {
    if (directory_->is_resumed() && directory_->is_done(stage, index)) continue;
    tasks.push_back({plan().directory(), stage, index});
    left += weights[index];
  }
  for (Task& task : tasks)
    task.share = static_cast<double>(weights[task.index]) / static_cast<double>(left);

  const uint64_t records = plan().has_starts() ? plan().starts().back() : 0;
  Progress progress{records, compute_sum(weights) - left, compute_sum(weights), ++passes_};
  std::vector<std::optional<TaskReport>> reports(weights.size());
  const auto read_task_report = [&](uint64_t index) -> const TaskReport& {
    std::optional<TaskReport>& report = reports[index];
    if (!report) report = plan().read_task_report(stage, index);
    return *report;
  };
  const auto on_done = [&](const Task& task) {
    progress.bytes += weights.at(task.index);
    const TaskReport& report = read_task_report(task.index);
    progress.records += report.records();
    progress.finished = progress.bytes == progress.total_bytes;
    engine_.report(progress);
    return !report.error_message;
  };
  if (resources_.stop.stop_requested()) throw Stopped();
  if (!tasks.empty()) resources_.workers->run(tasks, on_done);
  engine_.end_grouping();

  discard_on_input_error([&] {
    for (const Task& task : tasks) {
      if (!reports[task.index] && !get_file_status(plan().get_path(stage, task.index))) continue;
      const TaskReport& report = read_task_report(task.index);
      if (report.is_usage_error) throw UsageError(*report.error_message);
      if (report.error_message) throw Error(*report.error_message);
    }
    for (uint64_t index = 0; index < weights.size(); ++index) {
      const TaskReport& report = read_task_report(index);
      if (report.error_message) throw Error(*report.error_message);
      bytes_spilled_ += report.bytes_spilled;
      used_gpu_ |= report.used_gpu;
      visit(index, report);
    }
  });
}

Summary ClusterExecutor::add_worker_statistics(Summary summary) const {
  summary.bytes_spilled += bytes_spilled_;
  summary.threads = resources_.workers->threads;
  if (used_gpu_) summary.device = "gpu";
  return summary;
}

}  // namespace keysieve
