#include <fmt/format.h>

#include "host/filter/filter_file.h"
#include "host/filter/filter_needs.h"
#include "host/library/structure_core.h"
#include "kernels/siphash.h"

namespace keysieve {
namespace {

// A pass by regions reads the whole filter, so it gains from large chunks. They take 11 bytes a
// key.
constexpr size_t kFilterChunkKeys = size_t{1} << 29;

// As siphash(), but reads no byte outside the key.
Fingerprint hash_unpadded(HashKey hash_key, Bytes key) {
  const auto word_at = [&](size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, &key[at], sizeof word);
    return word;
  };
  SipState<uint64_t> state(hash_key);
  const size_t whole = round_down(key.size(), 8);
  for (size_t at = 0; at < whole; at += 8) state.absorb(word_at(at));
  uint64_t tail = 0;
  if (whole > 0) tail = word_at(key.size() - 8) >> 8 >> (56 - 8 * (key.size() - whole));
  for (size_t at = 0; whole == 0 && at < key.size(); ++at) tail |= uint64_t{key[at]} << (8 * at);
  Fingerprint hashed{};
  state.finish(tail, key.size(), hashed.first, hashed.second);
  return hashed;
}

struct FilterState final : Structure::Core {
  FilterState(const FilterSpec& requested, const Resources& resources)
      : Core(resources, with_filter({}, requested), requested.settings),
        spec(requested),
        filter(feeder.engine().backend().make_filter(spec.shape)) {}

  void plan(Call call, KeyFeeder::Task& task) override {
    task.max_device_keys = kFilterChunkKeys;
    task.outlives_bad_rows = true;
    task.work = [this, call](Batch& batch) -> const uint8_t* {
      if (call == Call::query) return filter->query(*batch.keys).data();
      if (call == Call::test_and_insert)
        return filter->test_and_insert(*batch.keys, batch.sequence_token).data();
      filter->insert(*batch.keys, batch.sequence_token);
      return nullptr;
    };
  }

  std::optional<uint8_t> answer_at_once(Call call, std::string_view key) override {
    if (!is_plain || key.size() > kLeafBytes) return std::nullopt;
    const Fingerprint hashed = hash_unpadded(hash_key, to_bytes(key));
    if (call == Call::query) return filter->query_alone(hashed);
    feeder.count_as_added(1);
    return filter->test_and_insert_alone(hashed);
  }

  FilterSpec spec;
  HashKey hash_key = hash_key_from_seed(spec.seed);
  bool is_plain = spec.settings == KeySettings{};
  std::unique_ptr<Filter> filter;
  uint64_t max_keys_loaded = 0;
};

std::unique_ptr<FilterState> make(FilterKind kind, const FilterSizing& sizing,
                                  const KeySettings& settings, const Resources& resources) {
  check_sizing(sizing);
  if (!sizing.capacity && !sizing.bits)
    throw UsageError("a filter needs a capacity, or bits and hashes");
  return std::make_unique<FilterState>(make_filter_spec(kind, sizing, settings), resources);
}

std::unique_ptr<FilterState> load(FilterKind kind, const std::string& path,
                                  const Resources& resources) {
  FilterReader file(path);
  if (file.spec().shape.counts != (kind == FilterKind::counter)) {
    throw UsageError(fmt::format("{} holds the other kind of filter; load it as a {}", file.name(),
                                 file.spec().shape.counts ? "CounterFilter" : "BloomFilter"));
  }
  auto state = std::make_unique<FilterState>(file.spec(), resources);
  state->filter->load([&](std::span<Block> chunk) { file.read(chunk); });
  *state->feeder.column_orders() = file.columns();
  state->max_keys_loaded = file.spec().max_keys(file.set_bits());
  return state;
}

}  // namespace

ResidentFilter::ResidentFilter(FilterKind kind, const FilterSizing& sizing,
                               const KeySettings& settings, const Resources& resources)
    : Structure(make(kind, sizing, settings, resources)) {}

ResidentFilter::ResidentFilter(FilterKind kind, const std::string& path, const Resources& resources)
    : Structure(load(kind, path, resources)) {}

FilterInfo ResidentFilter::info() const {
  auto& own = state<FilterState>();
  const std::unique_lock lock = own.feeder.lock();
  BlockCounter tally;
  own.filter->store([&](std::span<const Block> chunk) { tally.add(chunk, own.spec.shape); });
  return own.spec.describe(static_cast<double>(tally.set_bits()));
}

void ResidentFilter::save(const std::string& path) const {
  auto& own = state<FilterState>();
  const std::unique_lock lock = own.feeder.lock();
  FilterWriter file(path, own.spec, Durability::durable);
  file.set_columns(*own.feeder.column_orders());
  own.filter->store([&](std::span<const Block> chunk) { file.write(chunk); });
  file.prepare(own.max_keys_loaded + own.feeder.keys_added());
  const File replacing = lock_for_replacement(path, own.feeder.resources());
  file.commit();
}

}  // namespace keysieve
