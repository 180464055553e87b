#include "host/io/external_sorter.h"

#include <gtest/gtest.h>

#include <thread>

#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

TEST(ExternalSorter, SortsInMemoryOnDiskAndInSeveralMergePasses) {
  constexpr unsigned kThreadCount = 3;
  Random random = seeded(1);
  SpillSpace space("", 4 * kKiB);
  for (const size_t count : {0, 1, 257, 100'000}) {
    for (const size_t memory_bytes : {size_t{0}, 256 * kKiB, 16 * kMiB}) {
      std::vector<uint64_t> values(count);
      for (uint64_t& value : values) value = random() % (count + 1);
      ExternalSorter<uint64_t> sorter(space, memory_bytes, kThreadCount);
      std::vector<std::jthread> threads;
      threads.reserve(kThreadCount);
      for (size_t i = 0; i < kThreadCount; ++i) {
        const size_t first = count * i / kThreadCount;
        const std::span own =
            std::span(values).subspan(first, count * (i + 1) / kThreadCount - first);
        threads.emplace_back([&sorter, own] { sorter.add(own); });
      }
      threads.clear();
      std::ranges::sort(values);
      for (int pass = 0; pass < 2; ++pass) {
        std::vector<uint64_t> sorted;
        sorter.for_each([&](uint64_t value) { sorted.push_back(value); });
        EXPECT_EQ(sorted, values) << count << " values in " << memory_bytes << " bytes";
      }
    }
  }
}

}  // namespace
}  // namespace keysieve::testing
