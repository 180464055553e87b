#include <set>

#include "tests/support/backend_test.h"
#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

TEST_P(OnBackend, FingerprintsThatShareAHalfOrHaveZerosStayApart) {
  // Bit 0 of each half is reserved, so these are all even.
  const std::array<uint64_t, 6> halves{
      0, 2, 4, uint64_t{1} << 63, ~uint64_t{1}, 0x123456789abcdef0};
  Random random = seeded(4);
  const auto half = [&] {
    return random() % 4 == 0 ? random() % 300 * 2 : halves[random() % halves.size()];
  };
  std::vector<Fingerprint> keys(5000);
  std::vector<uint8_t> expected;
  std::set<std::pair<uint64_t, uint64_t>> seen;
  for (Fingerprint& key : keys) {
    key = {half(), half()};
    expected.push_back(seen.emplace(key.first, key.second).second ? 1 : 0);
  }
  ASSERT_TRUE(seen.contains({0, 0}));

  for (const size_t batch_size : {1, 63, 5000}) {
    Engine engine(resources(3), {});
    const std::unique_ptr<HashTable> table =
        engine.backend().make_hash_table({false, 64 * kMiB, 0});
    std::vector<uint8_t> selection_mask(keys.size());
    in_batches(engine, keys.size(), batch_size, [&](Batch& batch, size_t first, size_t count) {
      batch.keys->load_fingerprints({&keys[first], count});
      const SelectionMask answer =
          table->apply(kInsert, *batch.keys, first, batch.sequence_token).selection_mask;
      std::copy(answer.begin(), answer.end(), &selection_mask[first]);
    });
    EXPECT_TRUE(selection_mask == expected) << batch_size;
    EXPECT_EQ(table->totals().distinct, seen.size());
  }
}

}  // namespace
}  // namespace keysieve::testing
