#include "host/engine/plan.h"

#include "host/formats/text/text_dataset.h"
#include "tests/support/backend_test.h"

namespace keysieve::testing {
namespace {

using MemoryPlan = FileTest;

// As the plan sees a thousand large files.
Sources large_shards(const Input& input, bool compressed) {
  Sources sources(input, {});
  sources.files[0].bytes = kGiB;
  sources.files[0].compressed = compressed;
  sources.files.resize(1000, sources.files[0]);
  sources.list_bytes = 1000 * kKiB;
  return sources;
}

TEST_F(MemoryPlan, EveryCapThatAGpuTakesLeavesRoomBesideCuda) {
  for (const bool compressed : {false, true}) {
    const TextDataset sources(large_shards(make_input("a\n"), compressed));
    const MemoryRequirements requirements{.input = get_input_costs(sources),
                                          .compresses_output = true};
    for (size_t memory = kMinMemoryWithGpu; memory <= 4 * kGiB; memory += 37 * kMiB)
      EXPECT_GE(make_plan(requirements, 128, memory, 80 * kGiB, {}).host_bytes, 8 * kMiB) << memory;
  }
}

TEST_F(MemoryPlan, AGpusBatchesAreLargeUnderASmallCap) {
  const TextDataset sources(large_shards(make_input("a\n"), false));
  const auto block_under = [&](size_t memory) {
    return make_plan({get_input_costs(sources)}, 16, memory, 80 * kGiB, {}).limits.block_bytes;
  };
  EXPECT_GE(block_under(kGiB), 256 * kKiB);
  EXPECT_GE(block_under(4 * kGiB), 2 * kMiB);
}

}  // namespace
}  // namespace keysieve::testing
