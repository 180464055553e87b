#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "keysieve/jobs.h"
#include "tests/support/backend_test.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

using Places = const std::vector<size_t>&;

bool is_first(size_t i, Places same) { return i == same.front(); }

void expect_counts(const Counts& counts, const Lines& lines) {
  EXPECT_EQ(counts.records, lines.size());
  EXPECT_EQ(counts.distinct, oracle::places(lines).size());
  EXPECT_EQ(counts.once,
            oracle::select(lines, [](size_t, Places same) { return same.size() == 1; }).size());
  EXPECT_EQ(counts.repeated, counts.distinct - counts.once);
}

// Runs every exact job on one input. Each output has a new name, since replacing one waits for the
// disk.
class EveryJob {
 public:
  EveryJob(Lines lines, Input input, const Resources& resources)
      : lines_(std::move(lines)), input_(std::move(input)), resources_(resources) {}

  uint64_t check_dedup(Keep keep, const std::function<bool(size_t, Places)>& kept) {
    const Summary summary = dedup(input_, {.output = {output()}, .keep = keep}, resources_);
    const Lines expected = oracle::select(lines_, kept);
    expect_output(expected);
    EXPECT_EQ(summary.records_out, expected.size());
    return summary.bytes_spilled;
  }

  void check_mark_and_dropped() {
    const std::string dropped = output() + "-dropped";
    dedup(input_, {.output = {output()}, .dropped = dropped, .mark = true}, resources_);
    Lines marked;
    oracle::select(lines_, [&](size_t i, Places same) {
      marked.push_back((is_first(i, same) ? "0\t" : "1\t") + lines_[i]);
      return false;
    });
    expect_output(marked);
    EXPECT_TRUE(read_content(dropped) == joined(oracle::select(lines_, std::not_fn(is_first))));
    std::filesystem::remove(dropped);
  }

  void check_counts_and_groups() {
    Lines counted;
    Lines grouped;
    oracle::select(lines_, [&](size_t i, Places same) {
      if (is_first(i, same)) counted.push_back(std::to_string(same.size()) + "\t" + lines_[i]);
      if (same.size() > 1) grouped.push_back(std::to_string(same.back() + 1) + "\t" + lines_[i]);
      return false;
    });
    dedup(input_, {.output = {output()}, .counts = true}, resources_);
    expect_output(counted);
    dedup(input_, {.output = {output()}, .keep = Keep::last, .groups = true, .min_count = 2},
          resources_);
    expect_output(grouped);
  }

  void check_top(size_t keys) {
    top(input_, keys, output(), resources_);
    expect_output(oracle::top(lines_, keys));
  }

  void check_match(const Lines& other_lines, const Input& other, bool inside, bool unique) {
    (inside ? intersect : subtract)(input_, other, {{output()}, unique}, resources_);
    const auto others = oracle::places(other_lines);
    expect_output(oracle::select(lines_, [&](size_t i, Places same) {
      return others.contains(oracle::get_key(lines_[i])) == inside &&
             (!unique || is_first(i, same));
    }));
  }

  // Returns the bytes that dedup spilled.
  uint64_t check_all(const Lines& other_lines, const Input& other) {
    expect_counts(count(input_, resources_), lines_);
    check_dedup(Keep::last, [](size_t i, Places same) { return i == same.back(); });
    check_dedup(Keep::none, [](size_t, Places same) { return same.size() == 1; });
    check_mark_and_dropped();
    check_counts_and_groups();
    check_top(1 + lines_.size() % 40);
    for (const int variant : {0, 1, 2, 3})
      check_match(other_lines, other, variant < 2, variant % 2 == 0);
    return check_dedup(Keep::first, is_first);
  }

 private:
  std::string output() const { return input_.paths[0] + "-output"; }
  void expect_output(const Lines& expected) const {
    EXPECT_TRUE(read_content(output()) == joined(expected));
    std::filesystem::remove(output());
  }

  Lines lines_;
  Input input_;
  Resources resources_;
};

TEST_P(OnBackend, ExactJobsMatchTheOracleAtAnySizes) {
  size_t overflowing_cases = 0;
  for (uint64_t seed = 0; seed < (quick() ? (is_real_gpu() ? 2 : 8) : 32); ++seed) {
    Random random = seeded(seed);
    const auto spread = static_cast<PartitionHash>(seed % 4);
    const size_t block = std::array<size_t, 4>{700, 37, 1, 4096}[(seed + seed / 4) % 4];
    size_t size = block == 1 ? 5 + random() % 25
                             : random() % std::min<size_t>(8 * block, quick() ? 900 : 4000);
    size_t table = random() % 3 == 0 ? 0 : 2048 + random() % (8 * size + 1);
    if (seed == 0) {  // so that even the shortest run has a table that overflows
      size = 1000;
      table = 2048;
    }
    const auto threads = static_cast<unsigned>(1 + random() % 4);
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Lines lines = random_lines(random, size, spread);
    const Lines other = random_lines(random, random() % (size + 1), PartitionHash::uniform);
    std::string text = joined(lines);
    if (seed % 3 == 0 && size > 0 && !lines.back().empty()) {
      // A last record without a line end gets that of the first line.
      const bool uses_crlf = lines.front().ends_with('\r');
      if (uses_crlf && size > 1 && lines.back().size() > 1 && lines.back().ends_with('\r')) {
        text.resize(text.size() - 2);
      } else if (!uses_crlf || lines.back().ends_with('\r')) {
        text.pop_back();
      }
    }
    tuning().batch_records = seed % 3 == 1 ? 8 : 0;
    tuning().table_records.reset();
    if (random() % 2 == 0)
      tuning().table_records = random() % 4 == 0 ? UINT64_MAX : random() % (size + 1);
    const uint64_t spilled = EveryJob(lines, make_input(text), resources(threads, block, table))
                                 .check_all(other, make_input(joined(other), "other"));
    // Whether keys that nearly fill a table spill depends on the hash key.
    if (table == 0 && !tuning().table_records) {
      EXPECT_EQ(spilled, 0);
    } else if (table != 0 &&
               oracle::places(lines).size() * sizeof(Fingerprint) > 2 * table + 4096) {
      EXPECT_GT(spilled, 0);
      ++overflowing_cases;
    }
  }
  EXPECT_GT(overflowing_cases, 0);
}

TEST_P(OnBackend, PartitionsThatAreStillTooLargeArePartitionedAgain) {
  Random random = seeded(1);
  const Lines lines = random_lines(random, 12'000, PartitionHash::uniform);
  EveryJob jobs(lines, make_input(joined(lines)), resources(2, 512, 2048));
  // One level spills 18 bytes for a record at the most.
  EXPECT_GT(jobs.check_dedup(Keep::first, is_first), 18 * lines.size());
  if (quick()) return;
  jobs.check_dedup(Keep::last, [](size_t i, Places same) { return i == same.back(); });
  jobs.check_top(50);
  jobs.check_match(lines, make_input(joined(lines), "other"), true, true);
}

TEST_P(OnBackend, ExactJobsMatchTheOracleOnSixtyFourThreads) {
  if (quick() && is_real_gpu()) GTEST_SKIP() << "a sanitizer is slow with so many streams";
  Random random = seeded(4);
  const Lines lines = random_lines(random, quick() ? 2000 : 8000, PartitionHash::uniform);
  const Lines other(lines.begin() + 500, lines.begin() + 1500);
  for (const bool partitions : {false, true}) {
    tuning().table_records = partitions ? 700 : UINT64_MAX;
    EveryJob(lines, make_input(joined(lines)), resources(64, 1024))
        .check_all(other, make_input(joined(other), "other"));
  }
}

// Two hot keys in turn are the worst case, as no record follows another of its key.
TEST_P(OnBackend, HotKeysAmongOthersAreAggregatedInPartitions) {
  Random random = seeded(5);
  Lines lines;
  for (size_t i = 0; i < (quick() ? 20'000 : 150'000); ++i)
    lines.push_back(std::to_string(i % 10 == 0 ? random() % 5000 : i % 12));
  tuning().table_records = 0;
  for (const size_t table : {size_t{0}, 256 * kKiB}) {
    EveryJob jobs(lines, make_input(joined(lines)), resources(2, 4096, table));
    jobs.check_dedup(Keep::last, [](size_t i, Places same) { return i == same.back(); });
    jobs.check_top(20);
  }
}

TEST_P(OnBackend, SortedKeysSpillOnceEach) {
  constexpr size_t kKeys = 2000;
  Lines lines;
  for (size_t i = 0; i < 20 * kKeys; ++i) lines.push_back(std::to_string(i / 20));
  tuning().table_records = 0;
  const Counts counts = count(make_input(joined(lines)), resources(2, 4096, 64 * kKiB));
  expect_counts(counts, lines);
  EXPECT_LT(counts.summary.bytes_spilled, 40 * kKeys);
}

TEST_P(OnBackend, TopOfAPipeFindsItsKeysAmongFilteredBatches) {
  Random random = seeded(3);
  const Lines lines = random_lines(random, 3000, PartitionHash::zipf);
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  for (const size_t table : {0, 16384}) {
    const std::jthread writer([&] { std::ofstream(path("pipe")) << joined(lines); });
    top({{path("pipe")}}, 400, path("top"), resources(3, 4096, table));
    EXPECT_TRUE(read_content(path("top")) == joined(oracle::top(lines, 400))) << table;
  }
}

TEST_P(OnBackend, TheTableGrowsInMidRun) {
  // Large enough on the CPU that shards are moved in several chunks.
  const uint64_t keys = quick() || is_simulated() ? 100'000 : 6'000'000;
  std::vector<uint64_t> values(keys + keys / 2);
  for (uint64_t i = 0; i < values.size(); ++i) values[i] = i % keys;
  Input input = make_input({reinterpret_cast<const char*>(values.data()), values.size() * 8});
  input.format = Format::binary;
  input.settings.type = KeyType::u64;
  dedup(input, {{path("out")}}, resources(3, 64 * kKiB));
  EXPECT_TRUE(read_content(path("out")) == read_content(path("input")).substr(0, keys * 8));
}

TEST_P(OnBackend, OneKeyRepeatedMillionsOfTimes) {
  const size_t times = quick() ? 100'000 : 3'000'000;
  const Input input = make_input(joined(Lines(times, "x")) + "y\n");
  dedup(input, {{path("exact")}}, resources());
  EXPECT_EQ(read_content(path("exact")), "x\ny\n");
  dedup(input, {.output = {path("approximate")}, .approximate = FilterSizing{2, 1e-3}},
        resources());
  EXPECT_EQ(read_content(path("approximate")), "x\ny\n");
  top(input, 5, path("top"), resources());
  EXPECT_EQ(read_content(path("top")), std::to_string(times) + "\tx\n1\ty\n");
}

TEST_P(OnBackend, SeveralFilesAreOneSequence) {
  Input input = make_input("a\r\nb");
  for (const auto& [name, content] : {std::pair{"empty", ""},
                                      {"marked",
                                       "\xef\xbb\xbf"
                                       "b\nc\na"}})
    input.paths.push_back(make_input(content, name).paths[0]);
  dedup(input, {{path("out")}}, resources());
  EXPECT_EQ(read_content(path("out")), "a\r\nb\r\nc\n");
  expect_counts(count(make_input("", "nothing"), resources()), {});
}

TEST_P(OnBackend, IntegersAreComparedByValue) {
  const std::array<std::pair<KeyType, Lines>, 4> extremes{
      {{KeyType::u32, {"0", "4294967295"}},
       {KeyType::i32, {"-2147483648", "2147483647", "-1"}},
       {KeyType::u64, {"18446744073709551615", "18439999999999999999", "4294967296"}},
       {KeyType::i64, {"-9223372036854775808", "9223372036854775807", "-1"}}}};
  Random random = seeded(2);
  for (const auto& [type, edges] : extremes) {
    Lines values;
    Lines spelled;
    for (size_t i = 0; i < 3000; ++i) {
      const uint64_t number = random() % 1500
                                  << (type == KeyType::u32 || type == KeyType::i32 ? 20 : 50) >>
                              random() % 3 * 10;
      const bool negative = edges[0][0] == '-' && number % 7 == 1;
      values.push_back(i % 400 == 0 ? edges[i / 400 % edges.size()]
                                    : (negative ? "-" : "") + std::to_string(number));
      const char* prefix = i % 500 == 7 ? "+000000000000000000000000" : "0";
      spelled.push_back((i % 3 == 1 && values[i][0] != '-' ? prefix : "") + values[i] +
                        (i % 5 == 0 ? "\r" : ""));
    }
    Input input = make_input(joined(spelled));
    input.settings.type = type;
    // The simulated device is slow to clear the counter array, so once is enough.
    const bool by_table = (is_simulated() && type != KeyType::i32) || (quick() && is_simulated());
    tuning().count_by_value = !by_table;
    expect_counts(count(input, resources(2, 5000)), values);
    dedup(input, {{path("out")}}, resources(2, 5000));
    Lines expected;
    oracle::select(values, [&](size_t i, Places same) {
      if (is_first(i, same)) expected.push_back(spelled[i]);
      return false;
    });
    EXPECT_TRUE(read_content(path("out")) == joined(expected));
  }
}

TEST_P(OnBackend, ABadIntegerIsFoundWhereverItStands) {
  for (const char* bad :
       {"", "-", "1 ", "1.0", "12:", "/1", "4294967296", "-1", "99999999999999999999999"}) {
    Lines lines(1000, "123");
    lines[300] = bad;
    lines[900] = "later";
    Input input = make_input(joined(lines));
    input.settings.type = KeyType::u32;
    try {
      dedup(input, {{path("out")}}, resources(3, 1024));
      ADD_FAILURE() << bad;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find("line 301: "), std::string::npos) << error.what();
    }
    EXPECT_FALSE(std::filesystem::exists(path("out")));
  }
}

TEST_P(OnBackend, SplitKeepsOrderAndFollowsTheFingerprint) {
  Random random = seeded(3);
  const Lines lines = random_lines(random, 2000, PartitionHash::uniform);
  split(make_input(joined(lines)), {path("parts"), 7, 42}, resources(3, 900));
  std::vector<Lines> parts(7);
  for (const std::string& line : lines) {
    const oracle::Words print =
        oracle::fingerprint(oracle::key_from_seed(42), oracle::get_key(line));
    parts[static_cast<size_t>(__uint128_t{oracle::mix(oracle::mix(print[0]) ^ print[1])} * 7 >> 64)]
        .push_back(line);
  }
  for (size_t part = 0; part < parts.size(); ++part) {
    EXPECT_TRUE(read_content(path("parts/part-0000" + std::to_string(part) + ".txt")) ==
                joined(parts[part]));
  }
}

}  // namespace
}  // namespace keysieve::testing
