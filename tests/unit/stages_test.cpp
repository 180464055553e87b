// Jobs in stages, on each backend, with a scheduler that runs tasks backwards and twice.
#include "keysieve/stages.h"

#include <map>
#include <ranges>

#include "keysieve/jobs.h"
#include "tests/support/backend_test.h"
#include "tests/support/samples.h"
#include "tests/support/simulated_device.h"

namespace keysieve::testing {
namespace {

// run_task returns at once if the task's result file exists, so the first result is moved away
// before the second run. Even tasks keep their first result, and odd tasks their second.
void run_task_twice(const Task& task, const Resources& resources) {
  const std::string result =
      task.folder + "/" + name_of(task.stage) + "-" + std::to_string(task.index);
  const std::string first_result = result + ".first";
  run_task(task, resources);
  std::filesystem::rename(result, first_result);
  run_task(task, resources);
  ASSERT_TRUE(std::filesystem::exists(result));
  if (task.index % 2 == 0) std::filesystem::rename(first_result, result);
}

Workers workers_on(const Resources& resources, size_t& tasks_run) {
  const auto run = [resources, &tasks_run](std::span<const Task> tasks, const Workers::OnDone&) {
    for (const Task& task : tasks | std::views::reverse) {
      run_task_twice(task, resources);
      ++tasks_run;
    }
  };
  return {.threads = 3, .task_bytes = 60'000, .check = check_worker, .run = run};
}

TEST_P(OnBackend, JobsInStagesGiveWhatALoopGives) {
  Random random = seeded(5);
  Lines lines(quick() ? 12'000 : 30'000);
  for (std::string& line : lines)
    line = "key number " + std::to_string(random() % (random() % 4 == 0 ? 3 : 9000));
  const Lines others(lines.end() - 2000, lines.end());
  const std::set<std::string> in_others(others.begin(), others.end());
  std::map<std::string, size_t> firsts;
  Lines kept;
  Lines grouped;
  Lines subtracted;
  for (size_t number = 0; const std::string& line : lines) {
    const auto [first, is_new] = firsts.emplace(line, ++number);
    if (is_new) kept.push_back(line);
    if (is_new && !in_others.contains(line)) subtracted.push_back(line);
    grouped.push_back(std::to_string(first->second) + '\t' + line);
  }
  const Input input = make_input(joined(lines));

  for (const size_t bytes : {0, 40'000}) {
    size_t tasks_run = 0;
    const Workers workers = workers_on(resources(2, bytes / 4, bytes), tasks_run);
    const Resources client{.temp_dir = path(""), .workers = &workers};
    const auto expect_dedup = [&](DedupOptions options, const Lines& expected) {
      options.output.folder = path("directory");
      dedup(input, options, client);
      EXPECT_TRUE(read_content(path("directory/input")) == joined(expected));
      std::filesystem::remove_all(path("directory"));
    };
    expect_dedup({}, kept);
    EXPECT_GT(tasks_run, 5);
    expect_dedup({.groups = true}, grouped);
    if (bytes == 0) expect_dedup({.groups = true, .near = Near()}, grouped);
    EXPECT_EQ(count(input, client).distinct, kept.size());
    subtract(input, make_input(joined(others), "b"), {.output = {path("out")}, .unique = true},
             client);
    EXPECT_TRUE(read_content(path("out")) == joined(subtracted));
  }

  size_t tasks_run = 0;
  const Workers workers = workers_on(resources(), tasks_run);
  build_filter(input, path("staged"), FilterKind::counter, {}, {.workers = &workers});
  build_filter(input, path("alone"), FilterKind::counter, {});
  EXPECT_TRUE(read_content(path("staged")) == read_content(path("alone")));
}

using Stages = FileTest;

TEST_F(Stages, AGpuFailureIsLeftForAnotherTry) {
  const Input input = make_input("a\nb\na\n");
  size_t failure_count = 0;
  const auto run = [&](std::span<const Task> tasks, const Workers::OnDone&) {
    for (const Task& task : tasks) {
      try {
        const Tuning tuning{.device = make_simulated_device({.failing_call = 3})};
        const TuningOverride with_failing_device(tuning);
        run_task(task, {.device = DeviceChoice::gpu, .memory = 4 * kGiB});
      } catch (const Error&) {
        ++failure_count;
        run_task(task);
      }
    }
  };
  const Workers workers{.check = check_worker, .run = run};
  EXPECT_EQ(count(input, {.temp_dir = path(""), .workers = &workers}).distinct, 2);
  EXPECT_GT(failure_count, 0);
}

TEST_F(Stages, AWorkerMaySeeOtherInodeNumbers) {
  const Input input = make_input("a\nb\na\n");
  bool has_passed = false;
  // Stands in for another mount: a copy with the same size and mtime.
  const auto check = [&](const std::string& job_directory) {
    std::filesystem::copy_file(path("input"), path("copy"));
    std::filesystem::last_write_time(path("copy"), std::filesystem::last_write_time(path("input")));
    std::filesystem::rename(path("copy"), path("input"));
    check_worker(job_directory);
    has_passed = true;
  };
  const auto run = [](std::span<const Task> tasks, const Workers::OnDone&) {
    for (const Task& task : tasks) run_task(task);
  };
  const Workers workers{.check = check, .run = run};
  // The client does notice, since it listed the file itself.
  EXPECT_THROW(count(input, {.temp_dir = path(""), .workers = &workers}), Error);
  EXPECT_TRUE(has_passed);
}

}  // namespace
}  // namespace keysieve::testing
