// What the GPU executor asks of a device, and when a job takes one.
#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "host/backend/gpu/gpu_backend.h"
#include "keysieve/jobs.h"
#include "tests/support/backend_test.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"
#include "tests/support/simulated_device.h"

namespace keysieve::testing {
namespace {

constexpr size_t kTestLineBytes = 32;

// Every fifth line repeats the one before it.
std::string make_fixed_lines(size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += fmt::format("{:031}\n", i % 5 == 4 ? i - 1 : i);
  return text;
}

class GpuTraffic : public FileTest {
 protected:
  using Job = std::function<void(const Input&, const Resources&)>;
  static constexpr size_t kBatchLines = 256;

  std::shared_ptr<DeviceCounters> measure(const Job& job, size_t batch_count,
                                          size_t region_bytes = 0) {
    const Simulation simulation{.is_verified = true};
    const Tuning tuning{.block_bytes = kBatchLines * kTestLineBytes,
                        .device = make_simulated_device(simulation),
                        .region_bytes = region_bytes};
    const TuningOverride tuned(tuning);
    std::filesystem::remove(path("out"));
    job(make_input(make_fixed_lines(batch_count * kBatchLines)),
        {.device = DeviceChoice::gpu, .threads = 1, .memory = 4 * kGiB});
    return simulation.counters;
  }

  // Compares a short input with a long one, so that a job's fixed costs cancel out.
  void expect_streaming(const Job& job, size_t result_bytes_per_line, size_t input_count = 1) {
    constexpr size_t kMoreBatches = 32;
    const auto small = measure(job, 8);
    const auto large = measure(job, 8 + kMoreBatches);
    const size_t line_count = kMoreBatches * kBatchLines;
    const size_t text_bytes = input_count * line_count * kTestLineBytes;
    EXPECT_GE(large->uploaded_bytes - small->uploaded_bytes, text_bytes);
    EXPECT_LE(large->uploaded_bytes - small->uploaded_bytes, text_bytes + text_bytes / 16);
    EXPECT_EQ(large->downloaded_bytes - small->downloaded_bytes,
              line_count * result_bytes_per_line);
    EXPECT_EQ(large->allocations, small->allocations);
    EXPECT_EQ(large->blocking_waits, small->blocking_waits);
  }

  Job make_dedup(DedupOptions options) {
    options.output = {path("out")};
    return
        [=](const Input& input, const Resources& resources) { dedup(input, options, resources); };
  }
  Job make_filter_build() {
    return [this](const Input& input, const Resources& resources) {
      build_filter(input, path("out"), FilterKind::bloom, {{}, {}, 1000 * 256, 8}, resources);
    };
  }
};

TEST_F(GpuTraffic, CountAndFilterBuildOnlyUploadTheText) {
  expect_streaming([](const Input& input, const Resources& resources) { count(input, resources); },
                   0);
  expect_streaming(make_filter_build(), 0);
}

TEST_F(GpuTraffic, DedupDownloadsOnlyItsResults) {
  expect_streaming(make_dedup({}), 1);
  expect_streaming(make_dedup({.keep = Keep::last}), 1);
  expect_streaming(make_dedup({.keep = Keep::none}), 1);
  expect_streaming(make_dedup({.counts = true}), sizeof(uint64_t));
  expect_streaming(make_dedup({.groups = true}), sizeof(uint64_t));
  expect_streaming(make_dedup({.approximate = FilterSizing{100'000}}), 1);
}

TEST_F(GpuTraffic, AJoinUploadsEachInputOnce) {
  expect_streaming(
      [this](const Input& input, const Resources& resources) {
        intersect(input, input, {{path("out")}}, resources);
      },
      1, 2);
}

TEST_F(GpuTraffic, FilterBuildCollectsBatchesForTheRegionPass) {
  // A pass takes two keys for each of the 1,000 blocks. The last 240 keys are too few for one.
  EXPECT_EQ(measure(make_filter_build(), 40, 1024)->region_passes, 5);
  EXPECT_EQ(measure(make_filter_build(), 40)->region_passes, 0);
}

class AutomaticDevice : public FileTest {
 protected:
  static constexpr size_t kLineCount = 3000;

  // Returns the summary's device, once the job has written the right output.
  std::string run_dedup(const std::shared_ptr<Device>& device,
                        std::optional<double> startup_seconds = 0, DedupOptions options = {},
                        Resources resources = {}) {
    std::string text;
    for (size_t i = 0; i < kLineCount; ++i) text += fmt::format("{:08}\n", i % distinct_count_);
    const Tuning tuning{.device = device, .gpu_startup_seconds = startup_seconds};
    const TuningOverride tuned(tuning);
    options.output = {path("out")};
    resources.memory = 4 * kGiB;
    resources.on_notice = [&](const std::string& notice) { notices_ += notice; };
    std::filesystem::remove(path("out"));
    const Summary summary = dedup(make_input(text), options, resources);
    EXPECT_TRUE(read_content(path("out")) == text.substr(0, 9 * distinct_count_));
    return summary.device.substr(0, 3);
  }

  size_t distinct_count_ = kLineCount;
  std::string notices_;
};

TEST_F(AutomaticDevice, TakesTheGpuOnlyWhereItIsEstimatedToWin) {
  EXPECT_EQ(run_dedup(make_simulated_device()), "gpu");
  EXPECT_EQ(run_dedup(make_simulated_device(), 0, {}, {.device = DeviceChoice::cpu}), "cpu");
  EXPECT_EQ(run_dedup(make_simulated_device(), 0, {.keep = Keep::last}), "cpu");
  distinct_count_ = 20;
  EXPECT_EQ(run_dedup(make_simulated_device()), "cpu");
}

TEST_F(AutomaticDevice, ASmallJobNeverCallsTheDevice) {
  size_t call_count = 0;
  EXPECT_EQ(run_dedup(make_simulated_device({.failing_call = 1, .on_fault = [&] { ++call_count; }}),
                      std::nullopt),
            "cpu");
  EXPECT_EQ(call_count, 0);
}

TEST(DeviceChoice, FollowsTheMeasuredJobs) {
  const auto make_keys = [](double count, double bytes) {
    return Workload{count * bytes, count, count / 2};
  };
  EXPECT_TRUE(is_gpu_faster(make_keys(1e9, 17), 16, {}));
  EXPECT_FALSE(is_gpu_faster(make_keys(1e8, 17), 16, {}));
  EXPECT_TRUE(is_gpu_faster(make_keys(1e8, 17), 2, {}));
  EXPECT_FALSE(is_gpu_faster(make_keys(1e9, 17), 128, {}));
  EXPECT_FALSE(is_gpu_faster(make_keys(1e7, 1000), 16, {}));
}

TEST_F(AutomaticDevice, TakesTheCpuIfTheGpuIsBusyOrTooSmall) {
  EXPECT_EQ(run_dedup(make_simulated_device({.memory = 100 * kKiB})), "cpu");
  EXPECT_EQ(run_dedup(make_simulated_device({.memory = 8 * kGiB, .foreign_bytes = 3 * kGiB})),
            "cpu");
  EXPECT_EQ(run_dedup(make_simulated_device({.memory = 8 * kGiB, .foreign_bytes = kGiB})), "gpu");
  EXPECT_EQ(notices_, "");
}

// Before the job has begun, a failure leads to the CPU. After that it is an error.
TEST_F(AutomaticDevice, AFailureAtAnyCallGivesTheRightOutputOrNone) {
  size_t fallback_count = 0;
  size_t error_count = 0;
  for (uint64_t call = 1;; call += quick() ? 7 : 1) {
    try {
      if (run_dedup(make_simulated_device({.failing_call = call})) == "gpu") break;
      ASSERT_EQ(error_count, 0);
      ++fallback_count;
    } catch (const DeviceError&) {
      EXPECT_FALSE(std::filesystem::exists(path("out")));
      ++error_count;
    }
  }
  EXPECT_GT(fallback_count, 5);
  EXPECT_GT(error_count, 0);
}

TEST_F(AutomaticDevice, AGpuThatComputesWronglyIsNeverUsed) {
  EXPECT_EQ(run_dedup(make_simulated_device({.miscopies = true})), "cpu");
  EXPECT_TRUE(notices_.contains("known-answer test")) << notices_;
  EXPECT_THROW(
      run_dedup(make_simulated_device({.miscopies = true}), 0, {}, {.device = DeviceChoice::gpu}),
      GpuUnusable);
}

TEST(KnownAnswerTest, NoticesAKernelThatDoesNothing) {
  const FilterView filter{nullptr, ProbePlan({1, 8, false})};
  const std::vector<std::pair<KernelGroup, Kernel>> cases{
      {KernelGroup::hashing, HashIntegers{}},
      {KernelGroup::hashing, HashLeaves{}},
      {KernelGroup::hashing, HashRoots{}},
      {KernelGroup::hash_table, UpdateTable<BatchRecords>{}},
      {KernelGroup::hash_table, RejectLowerRanks{}},
      {KernelGroup::hash_table, MoveSlots{}},
      {KernelGroup::hash_table, ListKeys{}},
      {KernelGroup::resident_table, ReadResidentResults{}},
      {KernelGroup::partition_aggregator, CompeteByScore{}},
      {KernelGroup::filter, InsertKeys{{}, 0, filter}},
      {KernelGroup::filter, InsertRegions{{}, filter}},
      {KernelGroup::filter, QueryRegions{{}, filter}},
      {KernelGroup::filter, TestSortedProbes{{}, {}, filter}},
      {KernelGroup::filter, InsertSortedProbes{{}, filter}},
      {KernelGroup::digests, DigestKeys<Sha1>{}},
      {KernelGroup::shingles, HashShingles{}},
      {KernelGroup::shingles, ComputeMinHashes{}}};
  for (const auto& [group, kernel] : cases) {
    GpuBackend backend(make_simulated_device({.skipped_kernel = kernel.index()}),
                       {InstructionSet::baseline});
    EXPECT_THROW(backend.verify(group), WrongAnswer) << kernel.index();
  }
}

// A pipe's size is unknown, so a GPU's resident keys grow, and with a small budget overflow in
// mid-input.
TEST_P(OnBackend, TwoPassJobsOnAPipeMatchTheOracle) {
  Random random = seeded(12);
  const Lines lines = random_lines(random, quick() ? 1000 : 4000, PartitionHash::uniform);
  Lines grouped;
  const Lines last = oracle::select(lines, [&](size_t i, const std::vector<size_t>& same) {
    grouped.push_back(std::to_string(same.back() + 1) + "\t" + lines[i]);
    return i == same.back();
  });
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  for (const size_t structure_bytes : {size_t{0}, 16 * lines.size(), 28 * lines.size() - 28}) {
    for (const bool groups : {false, true}) {
      const std::jthread writer([&] { std::ofstream(path("pipe")) << joined(lines); });
      dedup({{path("pipe")}}, {.output = {path("out")}, .keep = Keep::last, .groups = groups},
            resources(3, 2048, structure_bytes));
      EXPECT_TRUE(read_content(path("out")) == joined(groups ? grouped : last)) << structure_bytes;
      std::filesystem::remove(path("out"));
    }
  }
}

// Together, two of the long lines exceed the memory for long records, which a replay must wait for.
TEST_P(OnBackend, LongLinesAmongShortOnesDoNotBlockAReplay) {
  if (is_simulated()) tuning().device = make_simulated_device({.memory = 6 * kMiB});
  Lines lines;
  for (size_t i = 0; i < 3000; ++i)
    lines.push_back(i % 1000 >= 997 ? std::string(600 * kKiB, 'x') + std::to_string(i % 2)
                                    : std::to_string(i % 700));
  dedup(make_input(joined(lines)), {.output = {path("out")}, .keep = Keep::last},
        resources(3, 2048, 64 * kKiB));
  EXPECT_TRUE(read_content(path("out")) ==
              joined(oracle::select(lines, [](size_t i, const std::vector<size_t>& same) {
                return i == same.back();
              })));
}

// A GPU lists line ends by segments of 256 bytes, and looks for long keys only where some have
// none.
TEST_P(OnBackend, LinesOfEveryLengthNearALeafAreCompared) {
  for (size_t length = 1015; length < 1035; ++length) {
    for (size_t offset = 0; offset < 256; offset += quick() ? 85 : 17) {
      const std::string line = std::string(length, 'x') + "\n";
      std::string text = std::string(offset, 'y') + "\n";
      text.append(line).append(line).append("z").append(line, 1);
      const Counts counts = count(make_input(text), resources(1, 4096));
      ASSERT_EQ(counts.distinct, 3) << length << " " << offset;
      ASSERT_EQ(counts.repeated, 1) << length << " " << offset;
    }
  }
}

}  // namespace
}  // namespace keysieve::testing
