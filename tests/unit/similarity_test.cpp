// Shingles and their MinHash values on each backend, and the jobs that use them.
#include <map>
#include <set>

#include "keysieve/jobs.h"
#include "tests/support/backend_test.h"
#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

using Words = std::vector<std::string>;

Words random_words(Random& random, size_t count, uint64_t kinds) {
  Words words(count);
  for (std::string& word : words) {
    const uint64_t kind = random() % kinds;
    word = std::string(kind % 5 == 0 ? kind % 70 : 0, '\xe9') + std::to_string(kind);
  }
  return words;
}

std::string spaced(const Words& words, Random& random) {
  std::string text;
  for (const std::string& word : words)
    text += std::string(random() % 3, ';') + (text.empty() ? "" : " ") + word;
  return text;
}

TEST_P(OnBackend, ShinglesAreEqualIfTheirTokensAreAndGiveTheMinHashes) {
  Random random = seeded(1);
  std::vector<Words> keys;
  ByteBuffer text;
  std::vector<uint32_t> starts{0};
  for (size_t key = 0; key < 150; ++key) {
    keys.push_back(
        random_words(random, 1 + random() % (key % 30 == 0 ? 700 : 9), 6 + 60 * (key % 2)));
    text.append(spaced(keys.back(), random) + '\0');
    starts.push_back(static_cast<uint32_t>(text.size()));
  }
  std::fill_n(text.ensure_capacity(0), kPadding, 'x');
  Engine engine(resources(), {});
  const std::unique_ptr<KeyBatch> batch = engine.backend().make_batch({});
  for (const uint32_t length : {1, 3, 64}) {
    const ShingleSpec spec{length, hash_key_from_seed(length)};
    std::map<Words, uint64_t> hashes;
    std::set<uint64_t> different;
    std::vector<uint32_t> min_hashes(keys.size() * kMinHashes, UINT32_MAX);
    batch->load_packed({text.data(), starts.data(), false}, keys.size());
    const Shingles found = batch->shingles(spec);
    for (size_t key = 0; key < keys.size(); ++key) {
      const std::span words(keys[key]);
      const size_t first = found.first_token[key];
      ASSERT_EQ(found.first_token[key + 1] - first, words.size());
      for (size_t i = 0; i < words.size(); ++i) {
        const uint32_t* bounds = found.bounds + 2 * (first + i);
        ASSERT_EQ(to_text(text.bytes()).substr(bounds[0], bounds[1] - bounds[0]), words[i]);
        if (i > 0 && i + length > words.size()) continue;
        const uint64_t hash = found.hashes[first + i];
        const Words shingle(std::from_range,
                            words.subspan(i, std::min<size_t>(length, words.size())));
        ASSERT_EQ(hashes.emplace(shingle, hash).first->second, hash);
        different.insert(hash);
        for (uint32_t k = 0; k < kMinHashes; ++k) {
          uint32_t& min_value = min_hashes[key * kMinHashes + k];
          min_value = std::min(
              min_value, compute_multiplier(spec.hash_key, k) * get_part(k / kGroupHashes, hash));
        }
      }
    }
    EXPECT_EQ(different.size(), hashes.size());
    EXPECT_TRUE(std::ranges::equal(std::span(batch->min_hashes(spec).values, min_hashes.size()),
                                   min_hashes));
  }
}

TEST_P(OnBackend, NearDuplicatesAndNgramOverlapsAreRemoved) {
  Random random = seeded(2);
  Lines originals;
  Lines copies;
  Lines runs;
  Lines without_runs;
  for (size_t i = 0; i < (quick() ? 40 : 400); ++i) {
    Words words = random_words(random, i % 20 == 0 ? 4000 : 200, 100'000);
    originals.push_back(spaced(words, random));
    const size_t length = 12 + i % 2;
    runs.push_back(
        "absent " +
        spaced({std::from_range, std::span(words).subspan(random() % (words.size() - 12), length)},
               random));
    if (length == 12) without_runs.push_back(originals.back());
    words[random() % words.size()] = "changed";
    copies.push_back(spaced(words, random));
  }
  const Input both = make_input(joined(originals) + joined(copies));
  for (const size_t bytes : {0, 40'000}) {
    dedup(both, {.output = {path("out")}, .near = Near()}, resources(3, bytes / 4, bytes));
    EXPECT_TRUE(read_content(path("out")) == joined(originals));
    subtract(make_input(joined(originals), "a"), make_input(joined(runs), "b"),
             {.output = {path("out")}, .ngram = 13}, resources(3, bytes / 4, bytes));
    EXPECT_TRUE(read_content(path("out")) == joined(without_runs));
  }
}

}  // namespace
}  // namespace keysieve::testing
