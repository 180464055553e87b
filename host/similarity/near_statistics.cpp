#include "host/similarity/near_statistics.h"

#include "host/runtime/stop_scope.h"

namespace keysieve {
namespace {

constexpr size_t kReportedGroupCount = 10;
constexpr size_t kStateBatchItems = 4096;

struct GroupSize {
  uint64_t item;
  uint64_t size;

  bool operator<(const GroupSize& other) const {
    return size != other.size ? size > other.size : item < other.item;
  }
};

// Sizes only grow, so the list is exact at the end.
void update_largest_groups(GroupSize group, std::vector<GroupSize>& largest) {
  if (largest.size() == kReportedGroupCount && !(group < largest.back())) return;
  std::erase_if(largest, [&](const GroupSize& other) { return other.item == group.item; });
  largest.insert(std::upper_bound(largest.begin(), largest.end(), group), group);
  if (largest.size() > kReportedGroupCount) largest.pop_back();
}

void resolve_copies(const NearStore& store, bool is_join, std::span<ItemState> states) {
  for (const ItemState& state : states) {
    if (state.kind == ItemState::copy) store.prefetch_state(state.value);
  }
  uint64_t original = kNoPosition;
  ItemState result{};
  for (ItemState& state : states) {
    if (state.kind != ItemState::copy) continue;
    if (original != state.value) {
      original = state.value;
      result = store.get_state(original);
      const bool is_matchable = !is_join || store.known_items().contains(original);
      if (result.kind == ItemState::kept)
        result = is_matchable ? ItemState{original, kMinHashes, ItemState::removed} : kKeptItem;
    }
    state = result;
  }
}

std::pair<std::string, uint64_t> locate_record(const std::vector<FileSummary>& files,
                                               uint64_t index) {
  for (const FileSummary& file : files) {
    if (index < file.records_in) return {file.path, index + 1};
    index -= file.records_in;
  }
  return {};
}

}  // namespace

NearStatistics finish_item_states(Engine& engine, NearStore& store, bool is_join) {
  NearStatistics statistics{std::vector<uint64_t>(kMinHashes + 1)};
  std::vector<GroupSize> largest;
  std::vector<ItemState> states;
  std::vector<uint64_t> survivors;
  const auto finish_batch = [&](uint64_t first) {
    StopScope::throw_if_stopped();
    states.resize(std::min<uint64_t>(kStateBatchItems, store.probe_items().end - first));
    store.read_states(first, states);
    resolve_copies(store, is_join, states);
    store.write_states(first, states);
    survivors.clear();
    for (const ItemState& state : states) {
      if (state.kind != ItemState::removed) continue;
      ++statistics.removed_by_agreements[state.agreements];
      survivors.push_back(state.value);
    }
    std::ranges::sort(survivors);
    for (auto next = survivors.begin(); next != survivors.end();) {
      const uint64_t survivor = *next;
      ItemState state = store.get_state(survivor);
      for (; next != survivors.end() && *next == survivor; ++next) ++state.value;
      store.set_state(survivor, state);
      update_largest_groups({survivor, state.value}, largest);
    }
  };
  engine.run_serially([&] {
    for (uint64_t first = store.probe_items().first; first < store.probe_items().end;
         first += kStateBatchItems)
      finish_batch(first);
  });
  for (const GroupSize& group : largest) {
    const bool is_known = store.known_items().contains(group.item);
    statistics.largest_groups.push_back(
        {is_known, group.item - (is_known ? store.known_items() : store.probe_items()).first,
         group.size});
  }
  return statistics;
}

void add_near_statistics(const NearStatistics& statistics, const std::string& index_path,
                         Summary& summary) {
  constexpr size_t kBinPercent = 5;
  if (statistics.removed_by_agreements.empty()) return;
  NearSummary& near = summary.near.emplace();
  for (size_t agreements = kMinHashes; agreements > 0; --agreements) {
    const uint64_t count = statistics.removed_by_agreements[agreements];
    const size_t percent = round_down(100 * agreements / kMinHashes, kBinPercent);
    const double similarity = static_cast<double>(percent) / 100;
    if (count == 0) continue;
    if (near.similarities.empty() || near.similarities.back().similarity != similarity)
      near.similarities.push_back({similarity, 0});
    near.similarities.back().records += count;
  }
  for (const NearStatistics::Group& group : statistics.largest_groups) {
    const auto [path, row] =
        group.is_known && !index_path.empty()
            ? std::pair(index_path, group.index + 1)
            : locate_record(group.is_known ? summary.other_files : summary.files, group.index);
    near.largest_groups.push_back({path, row, group.size - 1});
  }
}

}  // namespace keysieve
