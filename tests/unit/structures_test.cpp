#include "keysieve/structures.h"

#include <numeric>
#include <set>
#include <thread>

#include "keysieve/jobs.h"
#include "keysieve/seen.h"
#include "tests/support/backend_test.h"
#include "tests/support/oracle.h"
#include "tests/support/placed_keys.h"
#include "tests/support/samples.h"
#include "tests/support/simulated_device.h"

namespace keysieve::testing {
namespace {

using Answers = std::vector<uint8_t>;

// Host memory, and then the device's if there is one.
std::vector<Device*> memories(const Tuning& tuning) {
  std::vector<Device*> all{nullptr};
  if (tuning.device) all.push_back(tuning.device.get());
  return all;
}

Lines compute_keys(uint64_t seed, size_t count) {
  Random random = seeded(seed);
  Lines keys = random_lines(random, count, PartitionHash::uniform);
  for (std::string& key : keys) key = oracle::get_key(key);
  return keys;
}

template <class Structure>
void insert(Structure& structure, const PlacedKeys& keys) {
  keys.call(0, [&](const Keys& placed, std::span<uint8_t>) { structure.insert(placed); });
}

template <class Structure>
Answers query(const Structure& structure, const PlacedKeys& keys) {
  return keys.call(1, [&](const Keys& placed, auto out) { structure.query(placed, out); });
}

template <class Structure>
Answers test_and_insert(Structure& structure, const PlacedKeys& keys) {
  return keys.call(1,
                   [&](const Keys& placed, auto out) { structure.test_and_insert(placed, out); });
}

template <class Owner>
void check_filter(unsigned planes, unsigned hashes, Device* memory, const Resources& resources,
                  const std::string& path) {
  constexpr uint64_t kBlocks = 150;
  const size_t count = quick() ? 500 : 5000 / hashes + 300;
  Owner filter({{}, {}, kBlocks * 256, hashes, 7}, {}, resources);
  oracle::Filter expected(kBlocks, hashes, 7);
  const Lines first = compute_keys(hashes, count);
  insert(filter, PlacedKeys::text<int32_t>(first, memory));
  for (const std::string& key : first) expected.add(key);

  const Lines second = compute_keys(hashes + 100, 2 * count);
  Answers is_new;
  for (const std::string& key : second) {
    is_new.push_back(expected.count(key) == 0 ? 1 : 0);
    expected.add(key);
  }
  EXPECT_TRUE(test_and_insert(filter, PlacedKeys::text<int64_t>(second, memory)) == is_new);

  filter.save(path);
  EXPECT_TRUE(read_content(path).substr(64, kBlocks * 32 * planes) == expected.bytes(planes));
  EXPECT_EQ(filter.info().fill, filter_info(path).fill);
  const Lines third = compute_keys(hashes + 200, 3 * count);
  Answers matches;
  for (const std::string& key : third)
    matches.push_back(static_cast<uint8_t>(std::min(expected.count(key), planes)));
  EXPECT_TRUE(query(Owner::load(path, resources), PlacedKeys::text<int32_t>(third, memory)) ==
              matches);
}

TEST_P(OnBackend, ResidentFiltersAreAOneAtATimeLoop) {
  for (Device* memory : memories(tuning())) {
    for (const unsigned hashes : {3, 8, 20}) {
      SCOPED_TRACE(hashes);
      // Such regions make a GPU group even these few keys.
      tuning().region_bytes = hashes == 8 ? 0 : 64;
      check_filter<BloomFilter>(1, hashes, memory, resources(3, 4000), path("bloom"));
      check_filter<CounterFilter>(2, hashes, memory, resources(3, 4000), path("counter"));
    }
  }
}

TEST_P(OnBackend, IntegersTakenByRegionsGiveTheCpusFilter) {
  if (!tuning().device) GTEST_SKIP() << "only a GPU has regions";
  Random random = seeded(8);
  std::vector<uint64_t> values(30'001);
  for (uint64_t& value : values) value = random() % 3 == 0 ? 42 : random() % 20'000;
  const std::vector<uint64_t> asked(values.rbegin(), values.rbegin() + 20'000);
  values.resize(20'001);
  const FilterSizing sizing{{}, {}, 1001 * 256, 12};
  CounterFilter on_cpu(sizing, {KeyType::u64}, {.device = DeviceChoice::cpu});
  on_cpu.insert(integer_keys(values));
  on_cpu.save(path("cpu"));
  for (const size_t region_bytes : {64, 128, 4096}) {
    tuning().region_bytes = region_bytes;
    CounterFilter filter(sizing, {KeyType::u64}, resources());
    insert(filter, PlacedKeys::integers(values, tuning().device.get()));
    filter.save(path("gpu"));
    EXPECT_TRUE(read_content(path("gpu")) == read_content(path("cpu")));
    EXPECT_TRUE(query(filter, PlacedKeys::integers(asked, tuning().device.get())) ==
                query(on_cpu, PlacedKeys::integers(asked, nullptr)));
  }
}

TEST_P(OnBackend, AnExactSetIsASetAndSharesItsFilesWithDedup) {
  for (Device* memory : memories(tuning())) {
    const std::string directory = path(memory == nullptr ? "host" : "device");
    std::set<std::string> expected;
    const auto check_batches = [&](ExactSet& set, uint64_t seed, size_t count) {
      const Lines added = compute_keys(seed, count);
      insert(set, PlacedKeys::text<int64_t>(added, memory));
      expected.insert(added.begin(), added.end());
      const Lines tested = compute_keys(seed + 1, 2 * count);
      Answers present;
      Answers is_new;
      for (const std::string& key : tested) present.push_back(expected.contains(key) ? 1 : 0);
      for (const std::string& key : tested) is_new.push_back(expected.insert(key).second ? 1 : 0);
      EXPECT_TRUE(query(set, PlacedKeys::text<int32_t>(tested, memory)) == present);
      EXPECT_TRUE(test_and_insert(set, PlacedKeys::text<int32_t>(tested, memory)) == is_new);
      EXPECT_EQ(set.size(), expected.size());
      set.save(directory);
      EXPECT_EQ(check_seen(directory).keys, expected.size());
    };
    ExactSet set({}, resources(3, 4000));
    check_batches(set, 1, 0);
    check_batches(set, 1, 300);
    check_batches(set, 3, quick() ? 500 : 5000);

    Lines lines(expected.begin(), expected.end());
    lines.emplace_back("from a file");
    dedup(make_input(joined(lines)), {.output = {directory + ".txt"}, .seen = directory},
          resources());
    EXPECT_EQ(read_content(directory + ".txt"), "from a file\n");
    expected.insert(lines.back());
    ExactSet loaded = ExactSet::load(directory, resources(3, 4000));
    check_batches(loaded, 5, quick() ? 700 : 7000);
    EXPECT_THROW(ExactSet().save(directory), UsageError);
  }
}

TEST_P(OnBackend, ABatchAndAFileAgreeOnWhatAKeyIs) {
  const KeySettings loose{.ignore_case = true, .trim = true};
  Input input = make_input("Straße\n");
  input.settings = loose;
  build_filter(input, path("text"), FilterKind::bloom, {100}, resources());
  EXPECT_EQ(query(BloomFilter::load(path("text"), resources()),
                  PlacedKeys::text<int32_t>({" STRASSE\t", "stras se"}, nullptr)),
            (Answers{1, 0}));
  EXPECT_THROW(CounterFilter::load(path("text")), UsageError);

  input = make_input("-5\n7\n");
  input.settings.type = KeyType::i32;
  build_filter(input, path("integers"), FilterKind::bloom, {100}, resources());
  for (Device* memory : memories(tuning())) {
    EXPECT_EQ(query(BloomFilter::load(path("integers"), resources()),
                    PlacedKeys::integers(std::vector<int32_t>{5, -5, 7}, memory)),
              (Answers{0, 1, 1}));
  }
}

TEST_P(OnBackend, ADigesterTakesAnyBytes) {
  Random random = seeded(9);
  Lines keys{"", "a\r", "\n", random_bytes(random, 9000)};
  for (size_t size = 0; size < 140; ++size) keys.push_back(random_bytes(random, size));
  keys.emplace_back();
  for (Device* memory : memories(tuning())) {
    const Digester digester(Digest::sha1, resources(3, 1000));
    const Answers digests =
        PlacedKeys::text<int64_t>(keys, memory).call(20, [&](const Keys& placed, auto out) {
          digester.digest(placed, out);
        });
    for (size_t i = 0; i < keys.size(); ++i)
      ASSERT_EQ(oracle::hex(&digests[20 * i], 20), oracle::digest("SHA1", keys[i])) << i;
  }
}

TEST_P(OnBackend, ABadBatchChangesNothing) {
  ExactSet set({}, resources());
  for (Device* memory : memories(tuning())) {
    for (const std::vector<int32_t>& offsets :
         {std::vector{0, 2, 1}, std::vector{0, 1, 9}, std::vector{-1, 1, 2}}) {
      EXPECT_THROW(insert(set, PlacedKeys::text("abcdefgh", offsets, memory)), UsageError);
    }
  }
  const std::vector<int32_t> offsets{0, 1, 2};
  Answers too_few(1);
  EXPECT_THROW(set.test_and_insert(text_keys("ab", offsets), too_few), UsageError);
  EXPECT_THROW(set.insert(integer_keys(offsets)), UsageError);
  EXPECT_THROW(set.insert(text_keys("ab", offsets).on_device()), UsageError);
  EXPECT_EQ(set.size(), 0);
  EXPECT_THROW(BloomFilter({}, {}, resources()), UsageError);
}

TEST_P(OnBackend, AFullSetOrFilterSaysSo) {
  std::vector<uint32_t> values(20'000);
  std::iota(values.begin(), values.end(), 0);
  ExactSet set({KeyType::u32}, resources(2, 8000, 100'000));
  EXPECT_THROW(set.insert(integer_keys(values)), Error);
  EXPECT_THROW(set.size(), Error);

  BloomFilter filter({100}, {KeyType::u32}, resources());
  filter.insert(integer_keys(values));
  EXPECT_THROW(filter.save(path("filter")), Error);
  EXPECT_FALSE(std::filesystem::exists(path("filter")));
}

TEST_P(OnBackend, ASetWithNoRoomForABatchStillTakesKeysThatItHolds) {
  const std::vector<uint32_t> known(20'000, 7);
  std::vector<uint32_t> fresh(known.size());
  std::iota(fresh.begin(), fresh.end(), 0);
  for (Device* memory : memories(tuning())) {
    ExactSet set({KeyType::u32}, resources(2, 0, 100'000));
    insert(set, PlacedKeys::integers(std::vector<uint32_t>{7}, memory));
    EXPECT_TRUE(test_and_insert(set, PlacedKeys::integers(known, memory)) ==
                Answers(known.size(), 0));
    EXPECT_EQ(set.size(), 1U);
    EXPECT_THROW(test_and_insert(set, PlacedKeys::integers(fresh, memory)), Error);
  }
}

TEST(SimulatedDevice, ASetTakesWhatIsLeftWhenItsShareHasGone) {
  const Tuning tuning{.device = make_simulated_device({.memory = 16 * kMiB})};
  const TuningOverride tuned(tuning);
  ExactSet set({KeyType::u32}, {.device = DeviceChoice::gpu, .memory = 4 * kGiB});
  const DeviceArray<uint8_t> others = allocate<uint8_t>(*tuning.device, 10 * kMiB);
  std::vector<uint32_t> values(60'000);
  std::iota(values.begin(), values.end(), 0);
  set.insert(integer_keys(values));
  EXPECT_EQ(set.size(), values.size());
}

TEST_P(OnBackend, ReservingAndLargeCallsKeepASetsKeys) {
  std::vector<uint64_t> values(40'000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i % 30'000;
  for (Device* memory : memories(tuning())) {
    for (const uint64_t reserved_count : {0, 100, 200'000}) {
      ExactSet set({KeyType::u64}, resources(2, 4000, 64 * kMiB));
      insert(set, PlacedKeys::integers(std::vector(values.begin(), values.begin() + 1000), memory));
      set.reserve(reserved_count);
      EXPECT_THROW(set.reserve(uint64_t{1} << 63), Error);
      EXPECT_THROW(set.reserve(10'000'000), Error);
      Answers expected(values.size());
      std::fill(expected.begin() + 1000, expected.begin() + 30'000, 1);
      EXPECT_TRUE(test_and_insert(set, PlacedKeys::integers(values, memory)) == expected);
      EXPECT_EQ(set.size(), 30'000);
    }
  }
}

TEST_P(OnBackend, ThreadsThatShareASetFindEachKeyNewOnce) {
  std::vector<uint64_t> values(3000);
  std::iota(values.begin(), values.end(), 0);
  ExactSet set({KeyType::u64}, resources(2, 4000));
  std::atomic<size_t> found{0};
  const auto add_all = [&] {
    for (size_t first = 0; first < values.size(); first += 1000) {
      Answers is_new(1000);
      set.test_and_insert(integer_keys(std::span(values).subspan(first, 1000)), is_new);
      found += static_cast<size_t>(std::count(is_new.begin(), is_new.end(), 1));
    }
  };
  std::thread other(add_all);
  add_all();
  other.join();
  EXPECT_EQ(found, values.size());
}

}  // namespace
}  // namespace keysieve::testing
