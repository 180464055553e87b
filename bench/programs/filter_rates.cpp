// Times batch insert and query of 64-bit keys in a Bloom filter with k = 8, beside Boost.Bloom and
// beside bare random access to as much memory. Prints a JSON object of nanoseconds a key.
//
//   filter_rates [FILTER_BYTES [KEYS]]
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <thread>
#include <vector>

#include "host/engine/engine.h"

#if __has_include(<boost/bloom.hpp>)
#include <boost/bloom.hpp>
#endif

namespace keysieve {
namespace {

constexpr uint32_t kHashes = 8;

using Keys = std::span<const uint64_t>;

// Nanoseconds a key.
struct Cost {
  double write;
  double read;
};

double nanoseconds_each(size_t count, const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / static_cast<double>(count);
}

void require_all_found(size_t found, Keys keys, std::string_view filter) {
  if (found != keys.size())
    throw Error(fmt::format("{} gave {} false negatives", filter, keys.size() - found));
}

void for_each_batch(Engine& engine, Keys keys, const std::function<void(Batch&)>& work) {
  const size_t batch_keys = engine.plan().limits.block_bytes / sizeof(uint64_t);
  engine.run_ranges(keys.size(), batch_keys, [&](Batch& batch, size_t count) {
    batch.keys->load_integers({&keys[batch.first_key_index], sizeof(uint64_t), false}, count);
    work(batch);
  });
}

Cost time_keysieve(Engine& engine, size_t bytes, Keys keys) {
  const auto filter = engine.backend().make_filter({bytes / sizeof(Block), kHashes, false});
  // Takes the page faults before the timing, as Boost's constructor does.
  filter->load([](std::span<Block> chunk) { std::ranges::fill(chunk, Block{}); });
  std::atomic<size_t> found = 0;
  const auto insert = [&](Batch& batch) { filter->insert(*batch.keys, batch.sequence_token); };
  const auto query = [&](Batch& batch) {
    found += static_cast<size_t>(std::ranges::count(filter->query(*batch.keys), uint8_t{1}));
  };
  const Cost cost{nanoseconds_each(keys.size(), [&] { for_each_batch(engine, keys, insert); }),
                  nanoseconds_each(keys.size(), [&] { for_each_batch(engine, keys, query); })};
  require_all_found(found, keys, "keysieve");
  return cost;
}

#if __has_include(<boost/bloom.hpp>)
// Lends the same pages to every request. A filter makes only one.
struct PageLender {
  using value_type = unsigned char;
  template <class>
  struct rebind {
    using other = PageLender;
  };

  value_type* allocate(size_t bytes) const {
    if (bytes > pages->bytes()) throw std::bad_alloc();
    return pages->data();
  }
  void deallocate(value_type*, size_t) const {}
  bool operator==(const PageLender&) const = default;

  const Pages* pages;
};

Cost time_boost(size_t bytes, Pages::Size page_size, Keys keys) {
  using BoostFilter = boost::bloom::filter<uint64_t, 1, boost::bloom::fast_multiblock32<kHashes>, 0,
                                           boost::hash<uint64_t>, PageLender>;
  const Pages pages(bytes + kHugePageBytes, page_size);
  BoostFilter filter(bytes * 8, PageLender{&pages});
  size_t found = 0;
  const auto insert = [&] { filter.insert(keys.begin(), keys.end()); };
  const auto query = [&] {
    filter.may_contain(keys.begin(), keys.end(), [&](uint64_t, bool match) { found += match; });
  };
  const Cost cost{nanoseconds_each(keys.size(), insert), nanoseconds_each(keys.size(), query)};
  require_all_found(found, keys, "Boost.Bloom");
  return cost;
}
#endif

// Touches one cache line for each key, which is taken to be random already.
template <bool kUpdate>
void visit_lines(const Pages& pages, Keys keys, size_t distance) {
  constexpr size_t kLineWords = 8;
  auto* words = pages.data<uint64_t>();
  const uint64_t lines = pages.bytes() / (kLineWords * sizeof(uint64_t));
  const auto line = [=](uint64_t key) {
    return words + (((key >> 32) * lines) >> 32) * kLineWords;
  };
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i + distance < keys.size()) __builtin_prefetch(line(keys[i + distance]), kUpdate);
    // Plain loads and stores, but ones that may race and that the compiler keeps.
    const std::atomic_ref word(*line(keys[i]));
    const uint64_t value = word.load(std::memory_order_relaxed);
    if (kUpdate) word.store(value | keys[i], std::memory_order_relaxed);
  }
}

// The best of several prefetch distances.
template <bool kUpdate>
double time_lines(const Pages& pages, Keys keys, unsigned threads) {
  const size_t share = keys.size() / threads;
  double best = std::numeric_limits<double>::max();
  for (const size_t distance : {16, 32, 64}) {
    best = std::min(best, nanoseconds_each(share * threads, [&] {
                      std::vector<std::jthread> team;
                      team.reserve(threads);
                      for (unsigned i = 0; i < threads; ++i) {
                        team.emplace_back(visit_lines<kUpdate>, std::cref(pages),
                                          keys.subspan(i * share, share), distance);
                      }
                    }));
  }
  return best;
}

Cost time_memory(size_t bytes, Keys keys, unsigned threads) {
  const Pages pages(bytes, Pages::Size::huge);
  touch_pages(pages.data(), pages.data() + bytes);
  return {time_lines<true>(pages, keys, threads), time_lines<false>(pages, keys, threads)};
}

std::string member(std::string_view name, Cost cost) {
  return fmt::format(R"("{}":{{"insert":{:.3f},"query":{:.3f}}})", name, cost.write, cost.read);
}

void compare(size_t bytes, size_t count) {
  if (bytes < kPageBytes || count < kKiB) throw Error("give at least 4096 bytes and 1024 keys");
  const Pages key_pages(count * sizeof(uint64_t), Pages::Size::huge);
  for (size_t i = 0; i < count; ++i) key_pages.data<uint64_t>()[i] = mix(i);
  const Keys keys(key_pages.data<uint64_t>(), count);

  const Resources resources{.device = DeviceChoice::cpu};
  Engine engine(resources, {.hash_key = hash_key_from_seed(0), .filter_bytes = bytes});
  std::string members = member("keysieve", time_keysieve(engine, bytes, keys));
#if __has_include(<boost/bloom.hpp>)
  members.append(",").append(member("boost", time_boost(bytes, Pages::Size::small, keys)));
  members.append(",").append(
      member("boost_huge_pages", time_boost(bytes, Pages::Size::huge, keys)));
#endif
  members.append(",").append(
      member("cache_lines", time_memory(bytes, keys, engine.plan().threads)));
  fmt::print("{{{}}}\n", members);
}

}  // namespace
}  // namespace keysieve

int main(int count, char** words) {
  try {
    const auto argument = [&](int i, size_t otherwise) {
      return i < count ? static_cast<size_t>(std::stod(words[i])) : otherwise;
    };
    keysieve::compare(argument(1, 2 * keysieve::kGiB), argument(2, 100'000'000));
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "filter_rates: %s\n", error.what()));
    return 1;
  }
}
