// Aggregates and plans, at sizes that a command reaches only with very large input.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "host/engine/group_by_key.h"
#include "host/engine/plan.h"
#include "host/engine/spill_policy.h"
#include "host/formats/text/text_dataset.h"
#include "host/formats/text/text_input.h"
#include "keysieve/jobs.h"
#include "tests/support/backend_test.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

std::vector<uint64_t> wide_results(const Input& input, size_t records, Prefer prefer,
                                   ResultKind result_kind, const Resources& resources) {
  const TextDataset sources(Sources(input, resources));
  Engine engine(resources, {get_input_costs(sources), random_hash_key()});
  TextInput keys(engine, sources, "");
  std::vector<uint64_t> all(records);
  GroupQuery grouping{QueryMode::two_pass, &keys, &keys, prefer, result_kind};
  grouping.emit = [&](Batch& batch, Results results) {
    std::ranges::copy(results.values, all.data() + batch.first_key_index);
  };
  group_by_key(engine, grouping);
  return all;
}

TEST_P(OnBackend, CountsAndBestPositionsSurviveASpill) {
  Random random = seeded(6);
  const Lines lines = random_lines(random, quick() ? 1000 : 6000, PartitionHash::zipf);
  std::vector<uint64_t> counts, firsts, lasts;
  oracle::select(lines, [&](size_t i, const std::vector<size_t>& same) {
    counts.push_back(i == same.front() ? same.size() : 0);
    firsts.push_back(same.front());
    lasts.push_back(same.back());
    return false;
  });
  const Input input = make_input(joined(lines));
  for (const size_t table : {0, 4096}) {
    for (const uint64_t table_records : {uint64_t{300}, UINT64_MAX}) {
      tuning().table_records = table_records;
      const auto found = [&](Prefer prefer, ResultKind result_kind) {
        return wide_results(input, lines.size(), prefer, result_kind, resources(3, 2048, table));
      };
      EXPECT_TRUE(found(Prefer::first, ResultKind::count_if_best) == counts);
      EXPECT_TRUE(found(Prefer::first, ResultKind::best_position) == firsts);
      EXPECT_TRUE(found(Prefer::last, ResultKind::best_position) == lasts);
    }
  }
}

TEST_P(OnBackend, TheFirstRecordWithItsKeysHighestScoreSurvives) {
  Random random = seeded(10);
  const Lines keys = random_lines(random, quick() ? 1000 : 20'000, PartitionHash::zipf);
  // Neighbours differ only in the low half of their scores.
  const std::array<const char*, 6> rising{
      "", "-1", "1", "1.0000000000000000000000001", "1.0000000000000000000000002", "2"};
  std::vector<size_t> values(keys.size());
  for (size_t& value : values) value = random() % rising.size();
  std::string text = "k,v,i\n";
  std::string expected = text;
  oracle::select(keys, [&](size_t i, const std::vector<size_t>& same) {
    const std::string row = fmt::format("{},{},{}\n", same.front(), rising[values[i]], i);
    text += row;
    if (*std::ranges::max_element(same, {}, [&](size_t at) { return values[at]; }) == i)
      expected += row;
    return false;
  });
  Input input = make_input(text, "in.csv");
  input.key = {"k"};
  for (const size_t table : {0, 16'384}) {
    const std::string out = path(std::to_string(table));
    dedup(input, {.output = {out}, .keep = Keep::max, .keep_by = "v"}, resources(3, 2048, table));
    EXPECT_TRUE(read_content(out) == expected) << table;
  }
}

// A slice lists its values until the list is as large as its cells.
TEST_P(OnBackend, IntegersThatCrowdASliceAreCountedExactly) {
  if (quick()) GTEST_SKIP() << "a sanitizer is slow to clear the counter array";
  Random random = seeded(7);
  std::vector<uint32_t> values(1'500'000);
  std::map<uint32_t, int> times;
  for (uint32_t& value : values) {
    value = static_cast<uint32_t>(random() % 50 == 0 ? random() : random() % 900'000 + (1U << 21));
    ++times[value];
  }
  Input input = make_input({reinterpret_cast<const char*>(values.data()), values.size() * 4});
  input.format = Format::binary;
  input.settings.type = KeyType::u32;
  tuning().count_by_value = true;
  const Counts counts = count(input, resources(3, 64 * kKiB));
  EXPECT_EQ(counts.distinct, times.size());
  EXPECT_EQ(counts.once, std::ranges::count_if(times, [](auto key) { return key.second == 1; }));
}

TEST(SpillPolicy, ExtrapolatesEvenSortedAndExhaustedKeys) {
  const auto drawn = [](double records) {
    return CardinalitySample{records, -8e8 * std::expm1(-records / 8e8)};
  };
  EXPECT_NEAR(CardinalityModel(drawn(5e6), drawn(1e7)).estimate_distinct(1e9) / drawn(1e9).distinct,
              1, 0.02);
  EXPECT_NEAR(CardinalityModel({1e6, 2.5e5}, {2e6, 5e5}).estimate_distinct(1e9), 2.5e8, 1e6);
  EXPECT_EQ(CardinalityModel({1e6, 100}, {2e6, 100}).estimate_distinct(1e9), 100);
}

TEST_F(FileTest, ManyThreadsKeepLargeBatchesUnderACap) {
  const Input input = make_input("");
  std::filesystem::resize_file(input.paths[0], kGiB);
  const TextDataset sources(Sources(input, {}));
  const Plan plan = make_plan({get_input_costs(sources)}, 128, 4 * kGiB, std::nullopt, {});
  EXPECT_EQ(plan.threads, 128);
  EXPECT_GE(plan.limits.block_bytes, 256 * kKiB);
  EXPECT_GE(plan.limits.batch_records, 8000);
  EXPECT_GE(plan.limits.dense_records, plan.limits.block_bytes);
}

}  // namespace
}  // namespace keysieve::testing
