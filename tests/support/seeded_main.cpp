// The unit tests' main. The linker sends the product's getentropy here, so that a failure with one
// hash key repeats. --gtest_random_seed=N picks other keys.
#include <gtest/gtest.h>

#include <algorithm>
#include <mutex>

#include "tests/support/samples.h"

namespace {

std::mutex entropy_mutex;

keysieve::testing::Random& entropy() {
  static keysieve::testing::Random random = keysieve::testing::seeded(0);
  return random;
}

// A test's keys do not depend on which tests ran before it.
class Reseeder final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string name = test.name() + std::to_string(GTEST_FLAG_GET(random_seed));
    std::seed_seq seed(name.begin(), name.end());
    entropy().seed(seed);
  }
};

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
extern "C" int __wrap_getentropy(void* bytes, size_t size) {
  const std::lock_guard lock(entropy_mutex);
  std::ranges::copy(keysieve::testing::random_bytes(entropy(), size), static_cast<char*>(bytes));
  return 0;
}

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  testing::UnitTest::GetInstance()->listeners().Append(new Reseeder);
  const int status = RUN_ALL_TESTS();
  const testing::UnitTest& results = *testing::UnitTest::GetInstance();
  if (status != 0 || results.successful_test_count() > 0) return status;
  // CTest's SKIP_RETURN_CODE. A filter that selects no test is a failure.
  constexpr int kSkippedStatus = 77;
  return results.skipped_test_count() > 0 ? kSkippedStatus : EXIT_FAILURE;
}
