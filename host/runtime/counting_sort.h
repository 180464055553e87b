// A stable counting sort: how a batch is partitioned out to shards and files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "host/runtime/memory.h"
#include "host/runtime/steps.h"

namespace keysieve {

// The indexes below `count` that are wanted, without a branch on each.
template <class Requested>
std::span<const uint32_t> select_indexes(size_t count, Scratch<uint32_t>& scratch,
                                         Requested requested) {
  uint32_t* indexes = scratch.reserve(count + 1);
  size_t found = 0;
  in_steps(count, requested, [&](size_t i, bool is_requested) {
    indexes[found] = static_cast<uint32_t>(i);
    found += is_requested ? 1 : 0;
  });
  return {indexes, found};
}

template <class Item>
class CountingSort {
 public:
  // Sorts make(0) to make(count - 1) by get_group(i).
  template <class GroupOf, class Make>
  __attribute__((always_inline)) void sort(size_t count, size_t groups, GroupOf get_group,
                                           Make make) {
    Item* items = items_.reserve(count);
    bounds_.assign(groups + 2, 0);
    size_t* cursors = bounds_.data() + 1;
    in_steps(count, get_group, [=](size_t, size_t group) { ++cursors[group + 1]; });
    for (size_t group = 1; group < groups; ++group) cursors[group] += cursors[group - 1];
    in_steps(
        count, get_group, [=](size_t, size_t group) { return cursors[group]++; },
        [=](size_t i, size_t at) { items[at] = make(i); });
  }

  // The items of the groups from `first` up to `last`.
  std::span<Item> range(size_t first, size_t last) const {
    return {items_.data() + bounds_[first], items_.data() + bounds_[last]};
  }
  std::span<Item> operator[](size_t group) const { return range(group, group + 1); }

 private:
  Scratch<Item> items_{huge_memory()};
  std::vector<size_t> bounds_;
};

}  // namespace keysieve
