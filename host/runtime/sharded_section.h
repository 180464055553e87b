// Divides things that batches update in order (shards, files) among enough ordered sections that
// each thread can be in a different one.
#pragma once

#include <algorithm>
#include <vector>

#include "host/runtime/pipeline.h"

namespace keysieve {

class ShardedSection {
 public:
  ShardedSection(size_t item_count, unsigned threads)
      : item_count_(item_count),
        ordered_sections_(std::min(item_count, compute_section_count(threads))) {}

  // Calls visit(first, last) for each section's range of items, while this batch is in that
  // section.
  template <class Callback>
  void for_each_shard_range(const SequenceToken& sequence_token, Callback&& visit,
                            CallSite site = CallSite()) {
    for (size_t ordered_section = 0; ordered_section < ordered_sections_.size();
         ++ordered_section) {
      sequence_token.run_in_order(
          ordered_sections_[ordered_section],
          [&] { visit(get_first_index(ordered_section), get_first_index(ordered_section + 1)); },
          site);
    }
  }

  // In the first ordered section: waits until earlier batches have left all, so that this one owns
  // everything.
  void await_all_sections(const SequenceToken& sequence_token) const {
    sequence_token.await(ordered_sections_.back());
  }

 private:
  // A batch spends at most half of its time in these, and each costs it an ordered section.
  static size_t compute_section_count(size_t threads) {
    return threads == 1 ? 1 : std::min(2 * threads, std::max<size_t>(64, threads / 2));
  }
  size_t get_first_index(size_t ordered_section) const {
    return ordered_section * item_count_ / ordered_sections_.size();
  }

  size_t item_count_;
  std::vector<OrderedSection> ordered_sections_;
};

}  // namespace keysieve
