#include "host/executors/cluster/job_plan.h"

#include <fmt/format.h>

#include "host/runtime/machine.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

enum PlanRow : uint8_t { kIdentityRow, kTermsRow, kScheduleRow, kFirstSplitRow };

std::string plan_path(const std::string& directory) {
  const std::string name = get_last_part(directory);
  const std::string requested = name.substr(0, name.rfind('-'));
  if (requested != version())
    throw Error(fmt::format("version mismatch: worker has keysieve {}, client has {}", version(),
                            quote(requested)));
  return directory + "/plan";
}

}  // namespace

std::string name_of(Stage stage) {
  constexpr std::array kNames{"partition", "settle", "decide", "write"};
  return kNames.at(static_cast<size_t>(stage));
}

uint64_t TaskReport::records() const {
  return std::ranges::fold_left(parts | std::views::transform(&FilePart::records), uint64_t{0},
                                std::plus());
}

std::string JobPlan::new_run_name() { return fmt::format("{}-{:016x}", version(), random_word()); }

void JobPlan::save(const std::string& directory, const std::string& identity,
                   const JobSpec& job_spec, const Schedule& schedule,
                   std::span<const InputSplit> splits) {
  RowFileWriter file(plan_path(directory), kFirstSplitRow + splits.size());
  file.append(kIdentityRow, to_bytes(identity));
  file.put(kTermsRow, job_spec);
  file.put(kScheduleRow, schedule);
  for (size_t row = kFirstSplitRow; const InputSplit& split : splits) file.put(row++, split);
  file.publish();
}

JobPlan::JobPlan(std::string directory)
    : directory_(std::move(directory)),
      file_(plan_path(directory_)),
      job_spec_(file_[kTermsRow].value<JobSpec>()),
      schedule_(file_[kScheduleRow].value<Schedule>()) {}

std::string JobPlan::identity() const { return file_[kIdentityRow].text(); }

InputSplit JobPlan::split(uint64_t index) const {
  return file_[kFirstSplitRow + index].value<InputSplit>();
}

bool JobPlan::has_starts() const { return get_file_status(directory_ + "/starts").has_value(); }

void JobPlan::save_starts(const std::vector<uint64_t>& starts) const {
  RowFileWriter file(directory_ + "/starts", 1);
  file.put(0, starts);
  file.publish();
}

std::vector<uint64_t> JobPlan::starts() const {
  return RowFile(directory_ + "/starts")[0].value<std::vector<uint64_t>>();
}

std::string JobPlan::get_path(Stage stage, uint64_t task) const {
  return fmt::format("{}/{}-{}", directory_, name_of(stage), task);
}

}  // namespace keysieve
