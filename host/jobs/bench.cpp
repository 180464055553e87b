#include "keysieve/bench.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "host/engine/engine.h"
#include "host/records/key_packer.h"
#include "host/runtime/text.h"
#include "host/simd/lines.h"
#include "kernels/counters.h"

namespace keysieve {
namespace {

constexpr size_t kUrlBytes = 72;
constexpr size_t kUrlsInAText = 32;
constexpr size_t kKeptBytesPerKey = 104;  // a URL, an integer and a result
constexpr size_t kBenchBytesPerKey = 160;
constexpr size_t kMinBatchesPerThread = 4;

// Returns each key's result, or null if there is none.
using Work = std::function<const uint8_t*(Batch&)>;

struct UrlStarts {
  Scratch<uint32_t> starts;
};

struct Measurement {
  std::string work;
  double rate = 0;
  uint64_t sum = 0;
};

// URLs and integers, drawn so that about 57% are distinct, in the memory that the backend reads
// best.
class BenchKeys {
 public:
  BenchKeys(Engine& engine, uint64_t count)
      : engine_(engine),
        count_(count),
        urls_(engine.backend().input_memory()),
        integers_(engine.backend().input_memory()),
        results_(count * digest_bytes(Digest::md5)) {
    auto* url = reinterpret_cast<char*>(urls_.reserve(count * kUrlBytes + kPadding));
    std::fill_n(url + count * kUrlBytes, kPadding, 0);
    uint32_t* integers = integers_.reserve(count);
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t id = mix(scale_to(mix(i), count - count / 5));
      url = fmt::format_to(
          url, FMT_COMPILE("https://site{:04}.example/articles/{:016x}/index.html?page={:04}\n"),
          id % 9973, id, id % 7919);
      integers[i] = static_cast<uint32_t>(id);
    }
  }

  // Only the second half of the keys is timed. The first touches the structure's pages, and makes
  // each thread's buffers.
  Measurement time(const char* name, bool urls, size_t result_bytes, const Work& work) {
    const uint64_t half = round_down(count_ / 2, kUrlsInAText);
    run(0, half, urls, result_bytes, work);
    const auto start = std::chrono::steady_clock::now();
    const uint64_t timed = count_ - half;
    run(half, timed, urls, result_bytes, work);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    return {name, static_cast<double>(timed) / taken.count(),
            checksum(Bytes(results_).first(count_ * result_bytes))};
  }

 private:
  void run(uint64_t from, uint64_t keys, bool urls, size_t result_bytes, const Work& work) {
    const size_t max_value =
        std::min(engine_.plan().limits.block_bytes / (urls ? kUrlBytes : sizeof(uint32_t)),
                 keys / engine_.plan().threads / kMinBatchesPerThread);
    const size_t batch_keys = round_up(max_value + 1, kUrlsInAText);
    engine_.run_ranges(keys, batch_keys, [&](Batch& batch, size_t count) {
      const uint64_t first = batch.first_key_index += from;
      if (urls) {
        const Bytes text(urls_.data() + first * kUrlBytes, count * kUrlBytes);
        const auto starts = find_lines(engine_.instruction_set(), text, '\n', count,
                                       batch.scratch<UrlStarts>().starts);
        batch.text_keys = {text.data(), starts.data(), true};
        batch.keys->load_packed(batch.text_keys, count);
      } else {
        batch.keys->load_integers({integers_.data() + first, sizeof(uint32_t), false}, count);
      }
      std::copy_n(work(batch), count * result_bytes, results_.data() + first * result_bytes);
    });
  }

  Engine& engine_;
  uint64_t count_;
  Scratch<uint8_t> urls_;
  Scratch<uint32_t> integers_;
  std::vector<uint8_t> results_;
};

// Each URL gets a byte of the MinHash values of its own words and those of its neighbours.
const uint8_t* sign_urls(Batch& batch) {
  struct Texts {
    std::vector<uint32_t> starts;
    std::vector<uint8_t> results;
  };
  auto& own = batch.scratch<Texts>();
  const size_t count = batch.keys->size();
  own.starts.clear();
  for (size_t url = 0; url < count; url += kUrlsInAText)
    own.starts.push_back(batch.text_keys.starts[url]);
  own.starts.push_back(batch.text_keys.starts[count]);
  batch.keys->load_packed({batch.text_keys.text, own.starts.data(), true}, own.starts.size() - 1);
  const uint32_t* min_hashes = batch.keys->min_hashes({5, hash_key_from_seed(0)}).values;
  own.results.resize(count);
  for (size_t url = 0; url < count; ++url)
    own.results[url] =
        static_cast<uint8_t>(min_hashes[url / kUrlsInAText * kMinHashes +
                                        url % kUrlsInAText * kMinHashes / kUrlsInAText]);
  return own.results.data();
}

std::vector<Measurement> measure(Engine& engine, uint64_t count) {
  if (count > engine.plan().host_bytes / kBenchBytesPerKey) {
    throw Error(fmt::format("the memory cap has room for {} keys; lower --keys, or use {}",
                            with_commas(engine.plan().host_bytes / kBenchBytesPerKey),
                            engine.suggest_memory_option([=](const Plan& plan) {
                              return plan.host_bytes / kBenchBytesPerKey >= count;
                            })),
                Error::Cause::memory_cap);
  }
  BenchKeys keys(engine, count);
  Backend& backend = engine.backend();
  std::vector<Measurement> rows;
  rows.push_back(keys.time("MD5 of URLs", true, digest_bytes(Digest::md5),
                           [](Batch& batch) { return batch.keys->digests(Digest::md5); }));

  rows.push_back(keys.time("MinHash, 32 URLs to a text", true, 1, sign_urls));

  std::unique_ptr<HashTable> table =
      backend.make_hash_table({false, engine.plan().structure_bytes, count});
  rows.push_back(keys.time("exact dedup of URLs", true, 1, [&](Batch& batch) {
    return table->apply(kInsert, *batch.keys, batch.first_key_index, batch.sequence_token)
        .selection_mask.data();
  }));
  table.reset();

  const FilterShape shape{count / 16 + 1, 8, false};
  std::unique_ptr<Filter> filter = backend.make_filter(shape);
  rows.push_back(keys.time("approximate dedup of URLs", true, 1, [&](Batch& batch) {
    return filter->test_and_insert(*batch.keys, batch.sequence_token).data();
  }));
  filter = backend.make_filter(shape);
  rows.push_back(keys.time("filter insert of integers", false, 0, [&](Batch& batch) {
    filter->insert(*batch.keys, batch.sequence_token);
    return nullptr;
  }));
  filter->store([&](std::span<const Block> chunk) {
    rows.back().sum = checksum(to_bytes(chunk), static_cast<uint32_t>(rows.back().sum));
  });
  rows.push_back(keys.time("filter query of integers", false, 1,
                           [&](Batch& batch) { return filter->query(*batch.keys).data(); }));
  filter.reset();

  if (std::min(engine.plan().structure_bytes, engine.plan().host_bytes - count * kKeptBytesPerKey) <
      kCounterArrayBytes)
    return rows;
  const std::unique_ptr<CounterArray> counters = backend.make_counter_array();
  rows.push_back(keys.time("2-bit count of integers", false, 0, [&](Batch& batch) {
    counters->add(*batch.keys, batch.sequence_token);
    return nullptr;
  }));
  const Totals totals = counters->totals();
  rows.back().sum = mix(totals.distinct) + totals.repeated;
  return rows;
}

}  // namespace

BenchResult compare_backends(uint64_t keys, const Resources& resources) {
  if (keys == 0) throw UsageError("--keys must be at least 1");
  MemoryRequirements requirements{{}, hash_key_from_seed(0)};
  BenchResult result;
  Resources on = resources;
  on.device = DeviceChoice::gpu;
  std::optional<Engine> gpu;
  result.gpu = "not tried, under --device cpu";
  try {
    if (resources.device != DeviceChoice::cpu)
      result.gpu = gpu.emplace(on, requirements).backend().name();
  } catch (const GpuUnusable& unusable) {
    if (resources.device == DeviceChoice::gpu) throw;
    result.gpu = unusable.reason();
  }
  result.has_gpu = gpu.has_value();
  const std::vector<Measurement> on_gpu = gpu ? measure(*gpu, keys) : std::vector<Measurement>();
  gpu.reset();

  on.device = DeviceChoice::cpu;
  Engine cpu(on, requirements);
  result.cpu = fmt::format("{}, {} threads", cpu.backend().name(), cpu.plan().threads);
  for (const Measurement& row : measure(cpu, keys)) {
    const size_t index = result.rows.size();
    const bool compared = index < on_gpu.size();
    result.rows.push_back({row.work, row.rate,
                           compared ? std::optional(on_gpu[index].rate) : std::nullopt,
                           !compared || on_gpu[index].sum == row.sum});
  }
  return result;
}

}  // namespace keysieve
