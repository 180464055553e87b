// Sorts any number of fixed-size items in bounded memory.
#pragma once

#include <algorithm>
#include <queue>

#include "host/io/spill_array.h"
#include "host/runtime/stop_scope.h"

namespace keysieve {

// Merges sources that each have `const Item* peek()`, which is null at the end, and `void pop()`.
template <class Source, class Visit>
void merge_sorted(std::span<Source> sources, Visit visit) {
  using Item = std::remove_cvref_t<decltype(*sources[0].peek())>;
  using Head = std::pair<Item, Source*>;
  std::vector<Head> heap;
  for (Source& source : sources) {
    if (const Item* item = source.peek()) heap.emplace_back(*item, &source);
  }
  const auto is_later = [](const Head& a, const Head& b) { return b.first < a.first; };
  std::ranges::make_heap(heap, is_later);
  while (!heap.empty()) {
    Head head = heap.front();
    visit(head.first);
    head.second->pop();
    const Item* next = head.second->peek();
    if (next == nullptr) {
      std::ranges::pop_heap(heap, is_later);
      heap.pop_back();
      continue;
    }
    // Sifts the replaced root down, in half the comparisons of a pop and a push.
    head.first = *next;
    size_t index = 0;
    for (size_t child = 1; child < heap.size(); index = child, child = 2 * child + 1) {
      child += child + 1 < heap.size() && heap[child + 1].first < heap[child].first ? 1 : 0;
      if (!(heap[child].first < head.first)) break;
      heap[index] = heap[child];
    }
    heap[index] = head;
  }
}

// Item is trivially copyable, and has operator<.
template <class Item>
class ExternalSorter {
 public:
  // Up to `thread_count` threads may add concurrently.
  ExternalSorter(SpillSpace& space, size_t memory_bytes, unsigned thread_count)
      : buffer_bytes_(memory_bytes / 2),
        run_items_(std::clamp<size_t>(buffer_bytes_ / (thread_count + 1) / sizeof(Item), kMinItems,
                                      kMaxRunItems)),
        storage_(space, memory_bytes / 2) {}

  void add(std::span<const Item> items) {
    while (!items.empty()) {
      std::pmr::vector<Item> full(buffer_memory());
      {
        const std::lock_guard lock(mutex_);
        buffer_.reserve(run_items_);
        const size_t count = std::min(items.size(), run_items_ - buffer_.size());
        buffer_.insert(buffer_.end(), items.begin(), items.begin() + static_cast<ptrdiff_t>(count));
        items = items.subspan(count);
        if (buffer_.size() == run_items_) full.swap(buffer_);
      }
      store_run(full);
    }
  }

  // After the last add(). Calls visit(item) in ascending order, and may be called again.
  template <class Visit>
  void for_each(Visit visit) {
    store_run(buffer_);
    buffer_ = std::pmr::vector<Item>(buffer_memory());
    const size_t max_run_count = std::max<size_t>(buffer_bytes_ / sizeof(Item) / kMinItems, 16);
    while (runs_.size() > max_run_count) merge_first_runs(max_run_count);
    merge_runs(runs_, visit);
  }

 private:
  static constexpr size_t kMinItems = 256;
  static constexpr size_t kMaxRunItems = size_t{1} << 22;
  static constexpr size_t kMaxReadItems = 16 * kKiB;

  struct Run {
    uint64_t first;
    uint64_t end;
  };

  struct RunReader {
    const Item* peek() {
      if (index == items.size()) {
        StopScope::throw_if_stopped();
        items.resize(std::min<uint64_t>(max_items, run.end - run.first));
        storage->read(run.first * sizeof(Item), to_mutable_bytes(std::span(items)));
        run.first += items.size();
        index = 0;
      }
      return items.empty() ? nullptr : &items[index];
    }
    void pop() { ++index; }

    const SpillArray* storage;
    Run run;
    size_t max_items;
    std::vector<Item> items{};
    size_t index = 0;
  };

  void store_run(std::span<Item> items) {
    if (items.empty()) return;
    std::sort(items.begin(), items.end());
    const uint64_t first = stored_count_.fetch_add(items.size());
    storage_.write(first * sizeof(Item), to_bytes(items));
    const std::lock_guard lock(mutex_);
    runs_.push_back({first, first + items.size()});
  }

  template <class Visit>
  void merge_runs(std::span<const Run> runs, Visit visit) const {
    std::vector<RunReader> readers;
    for (const Run& run : runs)
      readers.push_back(
          {&storage_, run,
           std::clamp(buffer_bytes_ / sizeof(Item) / runs.size(), kMinItems, kMaxReadItems)});
    merge_sorted(std::span(readers), visit);
  }

  void merge_first_runs(size_t run_count) {
    const uint64_t first = stored_count_;
    std::vector<Item> output;
    const auto flush = [&] {
      storage_.write(stored_count_.fetch_add(output.size()) * sizeof(Item),
                     to_bytes(std::span(output)));
      output.clear();
    };
    merge_runs(std::span(runs_).first(run_count), [&](const Item& item) {
      output.push_back(item);
      if (output.size() == 8 * kMinItems) flush();
    });
    flush();
    runs_.erase(runs_.begin(), runs_.begin() + static_cast<ptrdiff_t>(run_count));
    runs_.push_back({first, stored_count_});
  }

  size_t buffer_bytes_;
  size_t run_items_;
  SpillArray storage_;
  std::mutex mutex_;
  std::pmr::vector<Item> buffer_{buffer_memory()};
  std::vector<Run> runs_;
  std::atomic<uint64_t> stored_count_{0};
};

// Gives a sorter one thread's items in batches.
template <class Item>
class SorterFeed {
 public:
  explicit SorterFeed(ExternalSorter<Item>& sorter) : sorter_(sorter) {}

  void add(const Item& item) {
    items_.push_back(item);
    if (items_.size() == 1024) flush();
  }
  void flush() {
    sorter_.add(items_);
    items_.clear();
  }

 private:
  ExternalSorter<Item>& sorter_;
  std::vector<Item> items_;
};

}  // namespace keysieve
