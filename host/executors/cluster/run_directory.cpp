#include "host/executors/cluster/run_directory.h"

#include <unistd.h>

#include "host/executors/cluster/input_splits.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

std::string get_whole_path(const Output& output) {
  const std::string path = get_path(output);
  if (is_standard_output(path) || names_a_descriptor(follow_links(path))) return "";
  const std::optional<struct stat> old = get_file_status(path);
  return old && !S_ISREG(old->st_mode) && !S_ISDIR(old->st_mode) ? "" : directory_target(path);
}

std::string spill_parent(const std::string& path, const Resources& resources) {
  if (!path.empty() && (resources.temp_dir.empty() || directory_target(resources.temp_dir) == path))
    return get_parent(path);
  return directory_target(SpillSpace(resources.temp_dir, 0).directory());
}

// A job that has an output keeps its name under other options, and so clears away its earlier run.
std::string job_name(const JobSpec& job_spec, std::span<const Dataset* const> datasets,
                     const std::string& target) {
  if (!target.empty()) return target;
  std::string name;
  for (const Dataset* dataset : datasets)
    for (const std::string& path : dataset->input.paths) name += directory_target(path) + '\0';
  return name + Archive::pack(job_spec);
}

}  // namespace

RunDirectory::RunDirectory(const JobSpec& job_spec, std::span<const Dataset* const> datasets,
                           const Output& output, bool tasks_write, const Resources& resources)
    : target_(get_whole_path(output)),
      spill_(spill_parent(target_, resources), "job", job_name(job_spec, datasets, target_),
             target_.empty() ? JobDirectory::IfTaken::rename : JobDirectory::IfTaken::wait,
             resources) {
  std::string identity = Archive::pack(job_spec) + (tasks_write ? target_ : "");
  for (const Dataset* dataset : datasets) {
    identity += Archive::pack(dataset->files.size());
    for (const Source& source : dataset->files) identity += Archive::pack(portable(source));
  }
  is_resumed_ = std::ranges::any_of(spill_.runs(),
                                    [&](const std::string& run) { return resume(run, identity); });
  try {
    if (!output.folder.empty()) {
      outputs_.emplace(get_parent(target_), "out", target_, JobDirectory::IfTaken::wait, resources);
      require_vacant(output.folder);  // a job that this has waited for may have filled it
    }
    if (!is_resumed_) begin(job_spec, datasets, identity, tasks_write, *resources.workers);
    const std::string run = get_last_part(plan_->directory());
    spill_.keep_only(run);
    if (outputs_) outputs_->keep_only(run);
    if (tasks_write) make_directory(plan_->schedule().outputs, 0700);
  } catch (...) {
    if (!is_resumed_) remove();
    throw;
  }
}

bool RunDirectory::resume(const std::string& run, const std::string& identity) {
  try {
    plan_.emplace(spill_.path() + "/" + run);
    // Later stages hold results for the very entries that the first one has written.
    const auto is_partitioned = [&](uint64_t split) { return is_done(Stage::partition, split); };
    return plan_->identity() == identity &&
           (!plan_->has_starts() ||
            std::ranges::all_of(SplitRange{0, plan_->schedule().splits}.indexes(), is_partitioned));
  } catch (const SystemError& error) {
    if (error.code() != ENOENT) throw;
    return false;
  } catch (const Error&) {
    return false;
  }
}

void RunDirectory::begin(const JobSpec& job_spec, std::span<const Dataset* const> datasets,
                         const std::string& identity, bool tasks_write, const Workers& workers) {
  const std::string run = JobPlan::new_run_name();
  auto [schedule, splits] = divide(datasets, job_spec, workers);
  schedule.hash_key = job_spec.listing_key.value_or(random_hash_key());
  if (tasks_write) schedule.outputs = outputs_->path() + "/" + run;
  const std::string directory = spill_.path() + "/" + run;
  make_directory(directory, 0700);
  JobPlan::save(directory, identity, job_spec, schedule, splits);
  plan_.emplace(directory);
}

bool RunDirectory::is_done(Stage stage, uint64_t task) const {
  const std::string path = plan_->get_path(stage, task);
  if (!get_file_status(path)) return false;
  try {
    const TaskReport report = plan_->read_task_report(stage, task);
    if (!report.error_message &&
        (stage != Stage::write ||
         has_outputs(plan_->split(plan_->schedule().writes[task].first), report)))
      return true;
  } catch (const SystemError&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is damaged
  }
  unlink(path.c_str());
  return false;
}

bool has_outputs(const InputSplit& split, const TaskReport& report) {
  return std::ranges::equal(split.files, report.written,
                            [&](const Source& source, const WrittenFile& written) {
                              const std::optional<struct stat> about =
                                  get_file_status(report.directory + "/" + source.relative);
                              return about && std::cmp_equal(about->st_size, written.bytes);
                            });
}

std::string RunDirectory::names() const {
  return quote(spill_.path()) + (outputs_ ? " and " + quote(outputs_->path()) : "");
}

void RunDirectory::remove() noexcept {
  plan_.reset();
  if (outputs_) outputs_->remove();
  spill_.remove();
}

}  // namespace keysieve
