// Measures what a card and its host allow, and then keysieve's kernels and library calls as shares
// of that.
//
//   gpu_limits [FILE]
//
// FILE is for the host's read rate, and should fit the page cache. CUDA_VISIBLE_DEVICES picks the
// card, which needs 60 GiB free.
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "bench/programs/gpu_timing.cuh"
#include "host/engine/tuning.h"
#include "kernels/launch/digest_kernels.h"
#include "kernels/launch/filter_kernels.h"
#include "kernels/launch/hash_kernels.h"
#include "kernels/launch/table_kernels.h"
#include "keysieve/structures.h"
#include "tests/support/tuning_override.h"

namespace keysieve {
namespace {

constexpr size_t kBlocks = kStructureBytes / sizeof(Block);
constexpr size_t kKeys = size_t{1} << 25;
constexpr size_t kArrowKeys = 30'000'000;  // what 32-bit offsets can span
constexpr uint32_t kLineBytes = 71;
constexpr size_t kCopyBytes = size_t{256} << 20;
constexpr size_t kReadBytes = size_t{4} << 20;
constexpr std::array<unsigned, 5> kBlockSizes{64, 128, 256, 512, 1024};
constexpr std::array<size_t, 4> kBatchSizes{size_t{1} << 16, size_t{1} << 19, size_t{1} << 22,
                                            kKeys};

uint8_t* pinned(size_t bytes) {
  void* memory = nullptr;
  CHECK(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault));
  return static_cast<uint8_t*>(memory);
}

template <class T>
std::vector<T> download(const T* device, size_t count) {
  std::vector<T> host(count);
  CHECK(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

template <class Body>
double best_rate(size_t threads, const Body& body) {
  double best = 0;
  for (const unsigned block : kBlockSizes) {
    best = std::max(best, compute_rate(threads, [&] { launch(threads, block, body); }));
  }
  return best;
}

template <bool Random>
struct ReadBlocks {
  const Block* blocks;
  uint32_t* sink;

  __device__ void operator()(size_t i) const {
    const Block block = blocks[Random ? scale_to(random_word(i), kBlocks) : i];
    uint32_t sum = 0;
    for (const uint32_t word : block.words) sum += word;
    if (sum == 1) *sink = sum;  // never true, but it keeps the loads
  }
};

struct SetRandomBits {
  uint32_t* words;

  __device__ void operator()(size_t i) const {
    const uint64_t hash = random_word(i);
    atomicOr(words + scale_to(hash, kBlocks * kBlockWords), 1U << (hash % 32));
  }
};

struct MakeLines {
  uint8_t* text;
  uint32_t* starts;
  int32_t* offsets;  // as if the lines had no ends

  __device__ void operator()(size_t i) const {
    const uint64_t value = random_word(i);
    if (i < kArrowKeys) offsets[i + 1] = static_cast<int32_t>((i + 1) * (kLineBytes - 1));
    uint8_t* line = text + i * kLineBytes;
    for (uint32_t at = 0; at + 1 < kLineBytes; ++at) line[at] = 'a' + (value >> (at % 16 * 4)) % 16;
    line[kLineBytes - 1] = '\n';
    starts[i + 1] = static_cast<uint32_t>((i + 1) * kLineBytes);
  }
};

// Into pinned memory on every core, as a job reads.
void print_file_rate(const char* path) {
  const int file = open(path, O_RDONLY);
  const off_t size = file < 0 ? -1 : lseek(file, 0, SEEK_END);
  if (size <= 0) fail(path, "not a readable file with bytes in it");
  cpu_set_t cores;
  const size_t threads = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  uint8_t* buffers = pinned(threads * kReadBytes);
  std::atomic<bool> failed = false;
  const double rate = compute_rate(size, [&] {
    std::atomic<off_t> next = 0;
    std::vector<std::thread> readers;
    for (size_t thread = 0; thread < threads; ++thread) {
      readers.emplace_back([&, buffer = buffers + thread * kReadBytes] {
        for (off_t at = 0; (at = next.fetch_add(kReadBytes)) < size;) {
          const off_t requested = std::min<off_t>(kReadBytes, size - at);
          if (pread(file, buffer, requested, at) != requested) failed = true;
        }
      });
    }
    for (std::thread& reader : readers) reader.join();
  });
  close(file);
  if (failed) fail(path, "a read failed");
  std::printf("limit   %-32s%8.2f GB/s on %zu threads\n", "cached file read", rate, threads);
}

struct Limit {
  const char* name;
  double rate;
};

Limit print_limit(const char* name, double rate, const char* unit) {
  std::printf("limit   %-32s%8.2f %s\n", name, rate, unit);
  return {name, rate};
}

using BatchWork = std::function<void(size_t first, size_t count, unsigned block)>;

// Runs all the keys through `work` in each shape. Batches follow each other on one stream.
void for_each_shard_range(const char* name, Limit limit, const BatchWork& work,
                          const Action& prepare = {}) {
  std::printf("\n%s: G keys/s, and share of %s\n%14s", name, limit.name, "batch \\ block");
  for (const unsigned block : kBlockSizes) std::printf("%14u", block);
  double best = 0;
  for (const size_t batch : kBatchSizes) {
    std::printf("\n%14zu", batch);
    for (const unsigned block : kBlockSizes) {
      const auto all_batches = [&] {
        for (size_t first = 0; first < kKeys; first += batch) work(first, batch, block);
      };
      const double rate = compute_rate(kKeys, all_batches, prepare);
      std::printf("%9.2f%4.0f%%", rate, 100 * rate / limit.rate);
      best = std::max(best, rate);
    }
  }
  std::printf("\nbest    %-32s%8.2f G keys/s, %.0f%% of %s\n", name, best, 100 * best / limit.rate,
              limit.name);
  std::fflush(stdout);
}

void print_call(const char* name, size_t keys, double rate, Limit limit) {
  std::printf("call    %-32s%8.2f G keys/s, %.0f%% of %s, %zu keys a call\n", name, rate,
              100 * rate / limit.rate, limit.name, keys);
  std::fflush(stdout);
}

// Whole calls of the public interface.
void measure_library(const uint64_t* integers, Keys text, Limit atomics, Limit reads, Limit lines) {
  const Resources gpu{.device = DeviceChoice::gpu};
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  uint8_t* answers = on_device<uint8_t>(kMaxKeys);
  const auto first = [&](size_t count) {
    return integer_keys({integers, count}).on_device(stream);
  };
  for (const size_t region_bytes : {size_t{0}, SIZE_MAX}) {
    std::printf("\nFilter %s\n", region_bytes == 0 ? "by default" : "without the region pass");
    const Tuning tuning{.region_bytes = region_bytes};
    const TuningOverride tuned(tuning);
    for (const size_t count : kFilterCalls) {
      BloomFilter filter({{}, {}, kStructureBytes * 8, 8}, {KeyType::u64},
                         {.device = DeviceChoice::gpu});
      const auto add = [&] { filter.insert(first(count)); };
      const auto ask = [&] { filter.query(first(count), {answers, count}); };
      ask();
      require_ones(answers, count, 0, 0, "an empty filter");
      print_call("BloomFilter::insert", count, compute_rate(count, add), atomics);
      print_call("BloomFilter::query", count, compute_rate(count, ask), reads);
      require_ones(answers, count, count, count, "a filled filter");
    }
  }

  std::optional<BloomFilter> filter;
  print_call("BloomFilter::test_and_insert", kSetKeys,
             compute_rate(
                 kSetKeys, [&] { filter->test_and_insert(first(kSetKeys), {answers, kSetKeys}); },
                 [&] {
                   filter.emplace(FilterSizing{{}, {}, kStructureBytes * 8, 8},
                                  KeySettings{KeyType::u64}, gpu);
                 }),
             atomics);
  require_ones(answers, kSetKeys, kSetKeys - kSetKeys / 10000, kSetKeys, "a filter's new keys");
  filter.reset();
  std::optional<ExactSet> set;
  print_call("ExactSet::test_and_insert, growing", kSetKeys,
             compute_rate(
                 kSetKeys, [&] { set->test_and_insert(first(kSetKeys), {answers, kSetKeys}); },
                 [&] { set.emplace(KeySettings{KeyType::u64}, gpu); }),
             atomics);
  require_ones(answers, kSetKeys, kSetKeys, kSetKeys, "a set's new keys");
  print_call("ExactSet::insert, growing", kSetKeys,
             compute_rate(
                 kSetKeys, [&] { set->insert(first(kSetKeys)); },
                 [&] { set.emplace(KeySettings{KeyType::u64}, gpu); }),
             atomics);
  if (set->size() != kSetKeys) fail("ExactSet::insert", "the size is wrong");
  const auto make_reserved_set = [&] {
    set.emplace(KeySettings{KeyType::u64}, gpu);
    set->reserve(kSetKeys);
  };
  print_call(
      "ExactSet::insert, reserved", kSetKeys,
      compute_rate(kSetKeys, [&] { set->insert(first(kSetKeys)); }, make_reserved_set), atomics);
  if (set->size() != kSetKeys) fail("ExactSet::insert, reserved", "the size is wrong");
  print_call("ExactSet::query", kSetKeys,
             compute_rate(kSetKeys, [&] { set->query(first(kSetKeys), {answers, kSetKeys}); }),
             reads);
  require_ones(answers, kSetKeys, kSetKeys, kSetKeys, "a filled set");

  const Digester md5(Digest::md5, gpu);
  print_call("Digester, MD5 of 70 bytes", text.count,
             compute_rate(text.count,
                          [&] { md5.digest(text.on_device(stream), {answers, 16 * text.count}); }),
             lines);
}

void measure(const char* path) {
  cudaDeviceProp card{};
  CHECK(cudaGetDeviceProperties(&card, 0));
  std::printf("%s; %zu keys a run, structures of 2 GiB\n\n", card.name, kKeys);

  Block* blocks = on_device<Block>(kBlocks);
  uint32_t* sink = on_device<uint32_t>(1);
  const double streamed = sizeof(Block) * best_rate(kBlocks, ReadBlocks<false>{blocks, sink});
  const Limit lines{print_limit("sequential reads", streamed, "GB/s").name, streamed / kLineBytes};
  const Limit reads =
      print_limit("random 32-byte reads", best_rate(kKeys, ReadBlocks<true>{blocks, sink}), "G/s");
  const Limit atomics =
      print_limit("random atomics", best_rate(kKeys, SetRandomBits{&blocks->words[0]}), "G/s");
  uint8_t* host = pinned(kCopyBytes);
  const auto copy_rate = [](void* to, const void* from) {
    return compute_rate(kCopyBytes,
                        [&] { CHECK(cudaMemcpyAsync(to, from, kCopyBytes, cudaMemcpyDefault)); });
  };
  print_limit("pinned copy out", copy_rate(host, blocks), "GB/s");
  print_limit("pinned copy in", copy_rate(blocks, host), "GB/s");
  if (path != nullptr) print_file_rate(path);

  const uint64_t* integers = different_integers();
  uint8_t* text = on_device<uint8_t>(kKeys * kLineBytes + kPadding);
  uint32_t* starts = on_device<uint32_t>(kKeys + 1);
  int32_t* offsets = on_device<int32_t>(kArrowKeys + 1);
  launch(kKeys, 256, MakeLines{text, starts, offsets});
  Fingerprint* hashed = on_device<Fingerprint>(kKeys);
  uint32_t* words = on_device<uint32_t>(kKeys * Md5::kStateWords);
  uint8_t* matches = on_device<uint8_t>(kKeys);
  TotalsStripe* totals = on_device<TotalsStripe>(kTotalsStripes);
  const HashKey key = hash_key_from_seed(0);
  const BatchKeys keys{nullptr, {integers, 8, false}, key};
  const FilterView filter{blocks, ProbePlan({kBlocks, 8, false})};
  const auto clear = [&] {
    CHECK(cudaMemset(blocks, 0, kStructureBytes));
    CHECK(cudaMemset(totals, 0, kTotalsStripes * sizeof(TotalsStripe)));
  };

  const auto add = [&](size_t first, size_t count, unsigned block) {
    const InsertKeys insert{keys.from(first), count, filter};
    launch(insert.threads(), block, insert);
  };
  for_each_shard_range("filter add, 64-bit keys, k = 8", atomics, add, clear);
  for_each_shard_range("filter query, 64-bit keys, k = 8", reads,
                       [&](size_t first, size_t count, unsigned block) {
                         launch(count, block, QueryKeys{keys.from(first), filter, matches + first});
                       });
  require_ones(matches, kKeys, kKeys, kKeys, "filter query");

  for_each_shard_range("MD5, 70-byte keys", lines, [&](size_t first, size_t count, unsigned block) {
    launch(count, block, DigestKeys<Md5>{{text, starts + first, true}, words});
  });
  for_each_shard_range(
      "SipHash, 70-byte keys", lines, [&](size_t first, size_t count, unsigned block) {
        launch(count, block, HashShortKeys{{text, starts + first, true}, key, hashed, words});
      });

  const SlotTable table{reinterpret_cast<Slot*>(blocks), kStructureBytes / sizeof(Slot)};
  const auto insert = [&](size_t first, size_t count, unsigned block) {
    launch(count, block,
           UpdateTable<BatchRecords>{table, kInsert, false, {keys.from(first), first}, totals});
  };
  for_each_shard_range("table insert, new 64-bit keys", atomics, insert, clear);
  uint64_t distinct = 0;
  for (const TotalsStripe& stripe : download(totals, kTotalsStripes)) distinct += stripe.distinct;
  if (distinct != kKeys) fail("table insert", "the count of distinct keys is wrong");

  const std::string_view all_text(reinterpret_cast<const char*>(text), kKeys * kLineBytes);
  measure_library(integers, text_keys(all_text, {offsets, kArrowKeys + 1}), atomics, reads, lines);
}

}  // namespace
}  // namespace keysieve

int main(int count, char** words) {
  if (count > 2) keysieve::fail("usage", "gpu_limits [FILE]");
  keysieve::measure(count == 2 ? words[1] : nullptr);
}
