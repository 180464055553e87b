#include "host/backend/cpu/shard_sizes.h"
#include "host/runtime/cardinality.h"

#include <gtest/gtest.h>

#include <unordered_set>

#include "host/runtime/memory.h"
#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

// The estimate from the first tenth of the draws, over the truth.
template <class Draw>
double estimate_over_truth(Draw draw) {
  constexpr size_t kSample = 20'000;
  std::unordered_set<uint64_t> keys;
  double estimate = 0;
  for (size_t i = 0; i < 10 * kSample; ++i) {
    if (i == kSample)
      estimate = CardinalityModel({kSample, static_cast<double>(keys.size())})
                     .estimate_distinct(10.0 * kSample);
    keys.insert(draw(i));
  }
  return estimate / static_cast<double>(keys.size());
}

TEST(ShardSizes, TheEstimateIsCloseForEvenKeysAndLowForOthers) {
  Random random = seeded(1);
  for (const uint64_t values : {uint64_t{1}, uint64_t{5'000}, uint64_t{160'000}, UINT64_MAX})
    EXPECT_NEAR(estimate_over_truth([&](size_t) { return random() % values; }), 1, 0.05) << values;
  EXPECT_LT(estimate_over_truth([&](size_t) { return random() >> (40 + random() % 24); }), 1);
  EXPECT_LT(estimate_over_truth([](size_t i) { return i / 2; }), 1);
}

struct Growth {
  std::vector<size_t> bytes;  // after each step
  size_t max_keys;
};

// One shard takes new keys, while the table is told of `promised` records.
Growth compute_growth(uint64_t keys, uint64_t promised, size_t budget) {
  constexpr size_t kBatch = 1000;
  ShardSizes sizes({false, budget, 100'000, [=] { return promised; }}, 1, 1, 64);
  std::vector<size_t> bytes;
  for (uint64_t held = 0; held < keys; held += kBatch) {
    if (!sizes.grow_if_needed(0, held, kBatch, kBatch)) continue;
    bytes.push_back(sizes.bytes(0));
    EXPECT_GT(sizes.max_keys(0), held);
  }
  return {bytes, sizes.max_keys(0)};
}

TEST(ShardSizes, AKnownInputEndsAtItsSizeInFewerSteps) {
  for (uint64_t keys = 200'000; keys < 50'000'000; keys += keys / 16) {
    const Growth known = compute_growth(keys, keys, 64 * kGiB);
    EXPECT_GT(known.max_keys, keys);
    EXPECT_LT(known.bytes.back(), 24 * keys + kHugePageBytes) << keys;
    if (keys > 2'000'000) {
      EXPECT_LT(known.bytes.size(), compute_growth(keys, 0, 64 * kGiB).bytes.size()) << keys;
    }
  }
}

TEST(ShardSizes, InputThatStopsBringingKeysWastesABoundedShare) {
  for (uint64_t keys = 200'000; keys < 20'000'000; keys += keys / 4) {
    const Growth growth = compute_growth(keys, 10'000'000'000, 1024 * kGiB);
    EXPECT_GT(growth.max_keys, keys);
    EXPECT_LT(growth.max_keys, 5 * keys);
  }
}

TEST(ShardSizes, ACrowdedShardGrowsBeforeItMustUnlessItHasItsWholeShare) {
  ShardSizes sizes({false, 64 * kMiB, 100'000}, 1, 1, 64);
  for (uint64_t held = 0; sizes.bytes(0) < 32 * kMiB; held += 100) {
    if (sizes.is_overloaded(0, held)) {
      EXPECT_TRUE(sizes.grow_early_if_needed(0, held));
    }
    ASSERT_FALSE(sizes.grow_if_needed(0, held, 100, 100));
  }
  EXPECT_FALSE(sizes.is_overloaded(0, sizes.max_keys(0)));
  EXPECT_FALSE(sizes.grow_early_if_needed(0, sizes.max_keys(0)));
}

TEST(ShardSizes, TheOldAndTheNewCopyFitTheBudgetTogether) {
  for (const uint64_t promised : {uint64_t{0}, uint64_t{50'000'000}}) {
    const Growth growth = compute_growth(50'000'000, promised, 300 * kMiB);
    EXPECT_EQ(growth.bytes.back(), 150 * kMiB);
    EXPECT_TRUE(std::is_sorted(growth.bytes.begin(), growth.bytes.end()));
  }
}

}  // namespace
}  // namespace keysieve::testing
