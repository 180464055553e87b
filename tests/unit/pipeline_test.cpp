#include "host/runtime/pipeline.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <thread>

#include "host/runtime/ordered_chain.h"
#include "host/runtime/sharded_section.h"
#include "host/runtime/thread_pool.h"

namespace keysieve::testing {
namespace {

constexpr std::array kThreadCounts{1U, 2U, 7U, 64U};

std::vector<uint64_t> first_numbers(size_t count) {
  std::vector<uint64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(Pipeline, EveryTurnSeesEveryBatchInOrder) {
  Pipeline pipeline;
  for (const unsigned threads : kThreadCounts) {
    std::vector<std::vector<uint64_t>> seen(100);
    ShardedSection sharded_section(seen.size(), threads);
    pipeline.run_each(threads, 300, [&](unsigned, const SequenceToken& sequence_token) {
      if (sequence_token.index() % 37 == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      sharded_section.for_each_shard_range(sequence_token, [&](size_t first, size_t last) {
        for (size_t i = first; i < last; ++i) seen[i].push_back(sequence_token.index());
      });
    });
    for (const std::vector<uint64_t>& order : seen) EXPECT_EQ(order, first_numbers(300));
  }
}

TEST(Pipeline, TheFirstFailureInOrderIsReportedAndEarlierBatchesFinish) {
  Pipeline pipeline;
  OrderedSection ordered_section;
  for (const unsigned threads : kThreadCounts) {
    std::vector<uint64_t> finished;
    const auto task = [&](unsigned, const SequenceToken& sequence_token) {
      if (sequence_token.index() == 50) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      if (sequence_token.index() >= 50)
        throw std::runtime_error(std::to_string(sequence_token.index()));
      sequence_token.run_in_order(ordered_section,
                                  [&] { finished.push_back(sequence_token.index()); });
    };
    try {
      pipeline.run_each(threads, 200, task);
      ADD_FAILURE() << threads;
    } catch (const std::runtime_error& error) {
      EXPECT_STREQ(error.what(), "50");
    }
    EXPECT_EQ(finished, first_numbers(50));
  }
}

TEST(Pipeline, AFailureFreesThoseWhoWaitForItsTurn) {
  OrderedSection ordered_section;
  std::atomic<int> passed = 0;
  const auto task = [&](unsigned, const SequenceToken& sequence_token) {
    sequence_token.run_in_order(ordered_section, [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      if (sequence_token.index() == 0) throw std::range_error("");
      ++passed;
    });
  };
  EXPECT_THROW(Pipeline().run_each(64, 200, task), std::range_error);
  EXPECT_EQ(passed, 0);
}

TEST(OrderedChain, LegsRunInOrderAndOtherBatchesPassThem) {
  for (const unsigned threads : {2U, 7U, 64U}) {
    OrderedSection ordered_section;
    OrderedChain ordered_chain;
    std::atomic<uint64_t> passed = 0;
    std::vector<uint64_t> legs;
    Pipeline().run_each(threads, 300, [&](unsigned, const SequenceToken& sequence_token) {
      std::optional<OrderedChain::ChainEntry> chain_entry;
      sequence_token.run_in_order(ordered_section, [&] {
        if (sequence_token.index() % 3 == 0) chain_entry = ordered_chain.join(sequence_token);
      });
      if (!chain_entry) return static_cast<void>(++passed);
      while (sequence_token.index() == 0 && passed < 2) std::this_thread::yield();
      chain_entry->run([&] { legs.push_back(sequence_token.index() / 3); });
    });
    EXPECT_EQ(legs, first_numbers(100));
  }
}

TEST(OrderedChain, AFailureFreesTheLaterLegs) {
  OrderedSection ordered_section;
  OrderedChain ordered_chain;
  std::atomic<int> ran = 0;
  const auto task = [&](unsigned, const SequenceToken& sequence_token) {
    OrderedChain::ChainEntry chain_entry;
    sequence_token.run_in_order(ordered_section,
                                [&] { chain_entry = ordered_chain.join(sequence_token); });
    std::this_thread::sleep_for(std::chrono::milliseconds(sequence_token.index() == 5 ? 20 : 0));
    if (sequence_token.index() == 5) throw std::range_error("");
    chain_entry.run([&] { ++ran; });
  };
  EXPECT_THROW(Pipeline().run_each(64, 200, task), std::range_error);
  EXPECT_EQ(ran, 5);
}

TEST(Pipeline, SharedTasksRunOnceEachAndTheirFailureComesBack) {
  for (const unsigned threads : kThreadCounts) {
    OrderedSection ordered_section;
    std::vector<int> runs(40);
    Pipeline().run_each(threads, 100, [&](unsigned, const SequenceToken& sequence_token) {
      sequence_token.run_in_order(ordered_section, [&] {
        sequence_token.pipeline().parallel_for(runs.size(), [&](size_t i) { ++runs[i]; });
      });
    });
    EXPECT_EQ(runs, std::vector<int>(40, 100));
    const auto failing = [&](unsigned, const SequenceToken& sequence_token) {
      sequence_token.run_in_order(ordered_section, [&] {
        sequence_token.pipeline().parallel_for(9, [&](size_t i) { ++runs.at(5 * i); });
      });
    };
    EXPECT_THROW(Pipeline().run_each(threads, 100, failing), std::out_of_range);
  }
}

TEST(ThreadPool, ThreadsOutlastATeam) {
  static thread_local int teams_served = 0;
  std::atomic<int> max_value = 0;
  for (int team = 0; team < 20; ++team) {
    const TaskGroup task_group(
        1, [&](unsigned) { max_value = std::max(max_value.load(), ++teams_served); });
  }
  EXPECT_GT(max_value, 1);
}

// Far more threads than processors, so that many sleep and some leave the pass.
TEST(Pipeline, DeferredTasksAllRunInOrderAndTheFirstFailureIsReported) {
  for (const uint64_t failing_index : {UINT64_MAX, uint64_t{700}}) {
    Pipeline pipeline;
    OrderedSection section;
    std::vector<uint64_t> finished;
    const auto defer_batch = [&](unsigned, const SequenceToken& sequence_token) {
      if (sequence_token.index() > failing_index) throw std::logic_error("a later batch");
      pipeline.defer(sequence_token, [&, sequence_token] {
        if (sequence_token.index() == failing_index) throw std::runtime_error("the first");
        sequence_token.run_in_order(section, [&] { finished.push_back(sequence_token.index()); });
      });
    };
    if (failing_index == UINT64_MAX) {
      pipeline.run_each(8 * processors(), 2000, defer_batch);
    } else {
      EXPECT_THROW(pipeline.run_each(8 * processors(), 2000, defer_batch), std::runtime_error);
    }
    std::vector<uint64_t> expected(std::min<uint64_t>(failing_index, 2000));
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_TRUE(finished == expected) << finished.size();
  }
}

}  // namespace
}  // namespace keysieve::testing
