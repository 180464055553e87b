#include "keysieve/bench.h"
#include "keysieve/jobs.h"
#include "tests/support/backend_test.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"
#include "tests/support/simulated_device.h"

namespace keysieve::testing {
namespace {

std::string bits_in(const std::string& path) {
  const std::string file = read_content(path);
  return file.substr(64, file.size() - 68);
}

TEST_P(OnBackend, ApproximateDedupIsAOneAtATimeLoop) {
  for (const unsigned hashes : {1, 5, 8, 9, 20, 32}) {
    Random random = seeded(hashes);
    const Lines lines = random_lines(random, quick() ? 300 : 1500, PartitionHash::uniform);
    // Small enough to be often wrong, so that the order of inserts matters.
    const uint64_t blocks = hashes == 5 ? 1 : 1 + hashes * lines.size() / 2000;
    oracle::Filter filter(blocks, hashes, 9);
    Lines kept;
    for (const std::string& line : lines) {
      if (filter.count(oracle::get_key(line)) == 0) kept.push_back(line);
      filter.add(oracle::get_key(line));
    }
    ASSERT_LT(kept.size(), oracle::places(lines).size());
    for (const size_t block : {11, 1000, 100'000}) {
      dedup(make_input(joined(lines)),
            {.output = {path("out")}, .approximate = FilterSizing{{}, {}, blocks * 256, hashes, 9}},
            resources(3, block));
      EXPECT_TRUE(read_content(path("out")) == joined(kept)) << hashes << " " << block;
      std::filesystem::remove(path("out"));
    }
  }
}

TEST_P(OnBackend, FiltersHoldTheOraclesBitsHoweverTheyAreBuilt) {
  for (unsigned hashes = 1; hashes <= 32; hashes += quick() ? 10 : 1) {
    const FilterKind kind = hashes % 4 < 2 ? FilterKind::counter : FilterKind::bloom;
    const unsigned planes = kind == FilterKind::counter ? 2 : 1;
    Random random = seeded(hashes);
    const Lines lines = random_lines(random, 400, PartitionHash::zipf);
    const FilterSizing sizing{{}, {}, (hashes + 1) * 256, hashes, hashes};
    oracle::Filter filter(hashes + 1, hashes, hashes);
    for (const std::string& line : lines) filter.add(oracle::get_key(line));
    const auto file = [&](const char* name) { return path(name + std::to_string(hashes)); };
    build_filter(make_input(joined(lines)), file("whole"), kind, sizing, resources(3, 500));
    ASSERT_TRUE(bits_in(file("whole")) == filter.bytes(planes)) << hashes;

    const Input second = make_input(joined({lines.begin() + 150, lines.end()}), "second");
    build_filter(make_input(joined({lines.begin(), lines.begin() + 150})), file("a"), kind, sizing,
                 resources());
    build_filter(second, file("b"), kind, sizing, resources());
    merge_filters({file("a"), file("b")}, file("merged"));
    add_to_filter(file("a"), second,
                  hashes % 2 == 0 ? std::optional(Output{"/dev/null"}) : std::nullopt, resources());
    for (const char* name : {"merged", "a"})
      EXPECT_TRUE(read_content(file(name)) == read_content(file("whole"))) << name << hashes;

    Lines asked = random_lines(random, 400, PartitionHash::all_distinct);
    query_filter(file("whole"), make_input(joined(asked)), FilterQuery::mark, {file("out")},
                 resources(3, 500));
    const auto truth = oracle::places(lines);
    for (std::string& line : asked) {
      const std::string key = oracle::get_key(line);
      const unsigned answer = std::min(filter.count(key), planes);
      ASSERT_GE(answer, std::min<size_t>(truth.contains(key) ? truth.at(key).size() : 0, planes));
      line.insert(0, std::to_string(answer) + "\t");
    }
    EXPECT_TRUE(read_content(file("out")) == joined(asked)) << hashes;
  }
}

// On a GPU, the job's batches are collected for the region pass.
TEST_P(OnBackend, AFilterOfManyRegionsHasTheOraclesBits) {
  Random random = seeded(11);
  tuning().region_bytes = 128;
  for (const size_t key_count : {50, 150, 1030, 1130}) {
    const Lines lines = random_lines(random, key_count, PartitionHash::all_distinct);
    oracle::Filter filter(100, 10, 3);
    for (const std::string& line : lines) filter.add(oracle::get_key(line));
    const std::string file = path(std::to_string(key_count));
    build_filter(make_input(joined(lines)), file, FilterKind::bloom, {{}, {}, 100 * 256, 10, 3},
                 resources(3, 2000));
    EXPECT_TRUE(bits_in(file) == filter.bytes(1)) << key_count;
  }
}

TEST_P(OnBackend, EightHashesGiveParquetsFilter) {
  if (public_data().empty()) GTEST_SKIP() << "the public test data is absent";
  const std::vector<Fingerprint> hashes{{0x26c7827d889f6da3, 1},
                                        {0x3c9d29275c52e429, 2},
                                        {0x50c8fb9e62dbc53c, 3},
                                        {0x2a5736cdfcd7a9a1, 4}};
  Engine engine(resources(), {});
  const std::unique_ptr<Filter> filter = engine.backend().make_filter({32, 8, false});
  in_batches(engine, 4, 4, [&](Batch& batch, size_t, size_t) {
    batch.keys->load_fingerprints(hashes);
    filter->insert(*batch.keys, batch.sequence_token);
  });
  std::string bits;
  filter->store([&](std::span<const Block> chunk) { bits += to_text(to_bytes(chunk)); });
  EXPECT_TRUE(bits ==
              read_content(public_data() / "parquet-testing/bloom_filter.xxhash.bin").substr(16));
}

TEST_P(OnBackend, BenchComparesTheBackends) {
  if (!tuning().device) GTEST_SKIP() << "the CPU alone has nothing to be compared with";
  const BenchResult result =
      compare_backends(quick() ? 5'000 : 150'000, resources(2, 0, 64 * kMiB));
  EXPECT_TRUE(result.has_gpu);
  ASSERT_EQ(result.rows.size(), 6);
  for (const BenchRow& row : result.rows) {
    EXPECT_GT(row.cpu_keys_per_second, 0);
    EXPECT_GT(row.gpu_keys_per_second, 0);
    EXPECT_TRUE(row.identical) << row.work;
  }
}

TEST(SimulatedDevice, BenchTellsOfEachResultThatDiffers) {
  const Tuning tuning{.structure_bytes = 64 * kMiB,
                      .device = make_simulated_device({.miscopies = true, .is_verified = true})};
  const TuningOverride tuned(tuning);
  const BenchResult result = compare_backends(2000, {.threads = 2, .memory = 4 * kGiB});
  ASSERT_EQ(result.rows.size(), 6);
  for (const BenchRow& row : result.rows) EXPECT_FALSE(row.identical) << row.work;
}

}  // namespace
}  // namespace keysieve::testing
