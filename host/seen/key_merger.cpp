#include "host/seen/key_merger.h"

#include <numeric>

namespace keysieve {
namespace {

// A range's keys are held twice.
constexpr size_t kRangeBytes = 420 * kKiB;

bool comes_before(const Fingerprint& a, const Fingerprint& b) {
  return a.first != b.first ? a.first < b.first : a.second < b.second;
}

bool comes_before(const DatedKey& a, const DatedKey& b) {
  return std::tie(a.first, a.second, a.set, b.age) < std::tie(b.first, b.second, b.set, a.age);
}

template <class Key>
void sort_nearly_sorted(std::span<Key> keys) {
  for (size_t i = 1; i < keys.size(); ++i) {
    const Key key = keys[i];
    size_t at = i;
    for (; at > 0 && comes_before(key, keys[at - 1]); --at) keys[at] = keys[at - 1];
    keys[at] = key;
  }
}

std::span<Fingerprint> resolve(std::span<Fingerprint> keys, std::optional<Date> /*cutoff*/) {
  return keys;
}

std::span<DatedKey> resolve(std::span<DatedKey> keys, std::optional<Date> cutoff) {
  size_t kept = 0;
  for (size_t i = 0; i < keys.size();) {
    DatedKey key = keys[i];
    for (++i; i < keys.size() && keys[i].first == key.first && keys[i].second == key.second; ++i) {
      if (keys[i].set != keys[i - 1].set) key.date = std::max(key.date, keys[i].date);
    }
    if (!cutoff || key.date > *cutoff) keys[kept++] = key;
  }
  return keys.first(kept);
}

}  // namespace

RunName MergeSources::bounds() const {
  RunName all{0, 0, UINT64_MAX, kNoDate};
  const auto add = [&](uint64_t keys, Date earliest, Date latest) {
    if (keys == 0) return;
    all = {0, all.keys + keys, std::min(all.earliest, earliest), std::max(all.latest, latest)};
  };
  for (const StagedKeys* memtable : staged) add(memtable->size(), staged_date, staged_date);
  for (const std::vector<OpenRun>& runs : sets) {
    for (const OpenRun& run : runs)
      add(run.layout.name.keys, run.layout.name.earliest, run.layout.name.latest);
  }
  return all;
}

template <class Key>
void KeyMerger<Key>::merge(const MergeSources& sources, uint64_t min_value, uint64_t max_value,
                           const std::function<void(std::span<const Key>)>& visit) {
  const uint64_t steps =
      scale_to(max_value - min_value, sources.bounds().keys) * sizeof(Key) / kRangeBytes + 1;
  for (uint64_t step = 0; step < steps; ++step) {
    const auto [from, to] = get_share(min_value, max_value, step, steps);
    collect(sources, from, to);
    visit(resolve(sort(from, to), sources.cutoff));
  }
}

template <class Key>
void KeyMerger<Key>::collect(const MergeSources& sources, uint64_t min_value, uint64_t max_value) {
  count_ = 0;
  const auto take_those_in_range = [&](Bytes stored, size_t stride, [[maybe_unused]] auto get_date,
                                       [[maybe_unused]] uint32_t set,
                                       [[maybe_unused]] uint32_t age) {
    collected_.resize(std::max(collected_.size(), count_ + stored.size() / stride));
    Key* out = collected_.data() + count_;
    for (const uint8_t* at = stored.data(); at != std::to_address(stored.end()); at += stride) {
      Fingerprint key;
      std::memcpy(&key, at, sizeof key);
      if constexpr (std::is_same_v<Key, DatedKey>) {
        *out = {key.first, key.second, get_date(at), set, age};
      } else {
        *out = key;
      }
      out += key.first - min_value <= max_value - min_value ? 1 : 0;
    }
    count_ = static_cast<size_t>(out - collected_.data());
  };
  for (const StagedKeys* memtable : sources.staged) {
    memtable->for_each_near(min_value, max_value, [&](std::span<const Fingerprint> keys) {
      take_those_in_range(
          to_bytes(keys), sizeof(Fingerprint), [&](const uint8_t*) { return sources.staged_date; },
          0, UINT32_MAX);
    });
  }
  for (uint32_t set = 0; set < sources.sets.size(); ++set) {
    for (uint32_t age = 0; const OpenRun& run : sources.sets[set]) {
      const RunLayout& layout = run.layout;
      take_those_in_range(
          reader_.read(run, layout.get_bucket({min_value, 0}),
                       layout.get_bucket({max_value, 0}) + 1),
          layout.key_bytes, [&](const uint8_t* key) { return layout.get_date(key); }, set, age++);
    }
  }
}

// A counting sort into more slots than keys leaves few of them out of order.
template <class Key>
std::span<Key> KeyMerger<Key>::sort(uint64_t min_value, uint64_t max_value) {
  const size_t slots = std::min<uint64_t>(count_ * 5 / 2, max_value - min_value) + 1;
  const auto scale = static_cast<uint64_t>(((__uint128_t{slots} << 64) - 1) /
                                           (__uint128_t{max_value - min_value} + 1));
  const auto get_slot = [=](const Key& key) { return scale_to(key.first - min_value, scale); };
  const std::span<const Key> keys(collected_.data(), count_);
  const std::span sorted(sorted_.reserve(count_), count_);
  uint32_t* next = slot_ends_.reserve(slots);
  std::fill_n(next, slots, 0);
  for (const Key& key : keys) ++next[get_slot(key)];
  std::exclusive_scan(next, next + slots, next, 0U);
  for (const Key& key : keys) sorted[next[get_slot(key)]++] = key;
  sort_nearly_sorted(sorted);
  return sorted;
}

template class KeyMerger<Fingerprint>;
template class KeyMerger<DatedKey>;

}  // namespace keysieve
