#include <fmt/format.h>
#include <numeric>

#include "host/library/structure_core.h"
#include "host/runtime/cardinality.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"
#include "host/seen/seen_store.h"

namespace keysieve {
namespace {

// The GPU's table makes room as if a whole chunk were new.
constexpr size_t kSetChunkKeys = size_t{1} << 22;
constexpr uint64_t kKeysLoaded = 6144;
constexpr TableOp kInsertQuietly{Update::add, Prefer::first, ResultKind::nothing};

struct SavedKeys {
  KeyMerger<DatedKey> merger;
  std::vector<Fingerprint> keys;
};

// On the host, a quarter is left for save().
size_t table_bytes(const Engine& engine) {
  const size_t bytes = engine.plan().structure_bytes;
  return engine.device() != nullptr ? bytes : bytes / 4 * 3;
}

struct SetState final : Structure::Core {
  SetState(HashKey key, const KeySettings& settings, uint64_t estimate_distinct_keys,
           const Resources& resources)
      : Core(resources, {{}, key}, settings),
        hash_key(key),
        table(feeder.engine().backend().make_hash_table(
            {false, table_bytes(feeder.engine()), estimate_distinct_keys})) {}

  void plan(Call call, KeyFeeder::Task& task) override {
    const TableOp op = call == Call::query    ? kContains
                       : call == Call::insert ? kInsertQuietly
                                              : kInsert;
    task.max_device_keys = kSetChunkKeys;
    task.work = [this, op](Batch& batch) { return apply(op, batch); };
    if (!op.adds_keys() || feeder.engine().device() == nullptr) return;
    task.ensure_space = [this,
                         size_before = std::optional<uint64_t>()](uint64_t key_count) mutable {
      return plan_next_pass(key_count, size_before);
    };
  }

  // A large call begins with a sample, from which the GPU's table is sized for the rest in one
  // step.
  uint64_t plan_next_pass(uint64_t key_count, std::optional<uint64_t>& size_before_sample) {
    const uint64_t sample_size = feeder.engine().plan().limits.block_bytes;
    if (key_count == UINT64_MAX || key_count <= 2 * sample_size) return key_count;
    const uint64_t size = table->totals().distinct;
    if (!size_before_sample) {
      size_before_sample = size;
      return sample_size;
    }
    const CardinalityModel new_keys(
        {static_cast<double>(sample_size),
         static_cast<double>(std::max<uint64_t>(size - *size_before_sample, 1))});
    table->reserve(*size_before_sample + static_cast<uint64_t>(new_keys.estimate_distinct(
                                             static_cast<double>(sample_size + key_count))));
    return key_count;
  }

  const uint8_t* apply(TableOp op, Batch& batch) const {
    const HashTable::ApplyResult answer =
        table->apply(op, *batch.keys, batch.first_key_index, batch.sequence_token);
    if (answer.deferred > 0 && op.adds_keys()) {
      constexpr size_t kMaxBytesPerKey = 64;
      throw Error(fmt::format("the ExactSet has filled its memory limit of {}; allow it {} bytes "
                              "for each distinct key, or use a "
                              "SeenSet, which keeps its keys on disk",
                              byte_size(memory_cap(feeder.resources().memory)), kMaxBytesPerKey),
                  Error::Cause::memory_cap);
    }
    // A table that is full to the last slot defers what it lacks.
    if (answer.deferred > 0)
      std::replace(answer.selection_mask.begin(), answer.selection_mask.end(), kDeferred, kNo);
    return answer.selection_mask.data();
  }

  HashKey hash_key;
  std::unique_ptr<HashTable> table;
};

}  // namespace

ExactSet::ExactSet(const KeySettings& settings, const Resources& resources)
    : Structure(std::make_unique<SetState>(random_hash_key(), settings, 0, resources)) {}

ExactSet::ExactSet(std::unique_ptr<Core> core) : Structure(std::move(core)) {}

ExactSet ExactSet::load(const std::string& path, const Resources& resources) {
  const SeenSnapshot saved(path);
  const Manifest& manifest = saved.manifest;
  manifest.require_exact(path);
  auto state =
      std::make_unique<SetState>(manifest.hash_key, manifest.settings, manifest.keys, resources);
  const MergeSources sources{.sets = {saved.runs()}, .cutoff = kNoDate};
  const uint64_t slices = sources.bounds().keys / kKeysLoaded + 1;
  // The table keeps the keys' order, so in that order they would pile up at its front.
  uint64_t stride = slices * 5 / 8 + 1;
  while (std::gcd(stride, slices) != 1) ++stride;
  state->feeder.engine().run_ranges(slices, 1, [&](Batch& batch, size_t) {
    auto& own = batch.scratch<SavedKeys>();
    own.keys.clear();
    const auto [min_value, max_value] =
        get_share(0, UINT64_MAX, batch.first_key_index * stride % slices, slices);
    own.merger.merge(sources, min_value, max_value, [&](std::span<const DatedKey> keys) {
      for (const DatedKey& key : keys) own.keys.push_back({key.first, key.second});
    });
    batch.keys->load_fingerprints(own.keys);
    // Before any key that the program brings.
    batch.first_key_index = 0;
    state->apply(kInsertQuietly, batch);
  });
  *state->feeder.column_orders() = manifest.columns;
  state->feeder.count_as_added(manifest.keys);
  return ExactSet(std::move(state));
}

void ExactSet::reserve(uint64_t key_count) {
  auto& own = state<SetState>();
  const std::unique_lock lock = own.feeder.lock();
  bool is_reserved = false;
  own.feeder.guarded([&] { is_reserved = own.table->reserve(key_count); });
  if (is_reserved) return;
  throw Error(fmt::format("the ExactSet cannot reserve {} keys within its {}; {}, or use a "
                          "SeenSet, which keeps its keys on disk",
                          with_commas(key_count), byte_size(table_bytes(own.feeder.engine())),
                          own.feeder.engine().device() != nullptr ? "free some of the GPU's memory"
                                                                  : "increase its memory limit"),
              Error::Cause::memory_cap);
}

uint64_t ExactSet::size() const {
  auto& own = state<SetState>();
  const std::unique_lock lock = own.feeder.lock();
  return own.table->totals().distinct;
}

void ExactSet::save(const std::string& path) const {
  auto& own = state<SetState>();
  KeyFeeder& feeder = own.feeder;
  const std::unique_lock lock = feeder.lock();
  SeenStore seen(path, feeder.settings(), SeenStore::Access::write, feeder.resources(),
                 own.hash_key);
  if (seen.hash_key() != own.hash_key || seen.manifest().settings != feeder.settings() ||
      !seen.column_orders()->merge(*feeder.column_orders())) {
    throw UsageError(
        quote(path) +
        " is another seen-set, whose keys cannot be compared with these; name a new directory");
  }
  // The seen-set takes its memory from a plan of its own, so that saving again finds as much.
  Resources on_host = feeder.resources();
  on_host.device = DeviceChoice::cpu;
  Engine planner(on_host, {});
  seen.attach(planner);
  feeder.engine().run_ranges(own.table->chunks(), 1, [&](Batch& batch, size_t) {
    std::vector<Fingerprint>& keys = batch.scratch<SavedKeys>().keys;
    keys.clear();
    for (const KeyAggregate& listed :
         own.table->list(batch.first_key_index, kNoRecords, *batch.keys))
      keys.push_back(listed.key);
    seen.add(keys, batch);
  });
  seen.prepare();
  seen.commit(std::nullopt);
}

}  // namespace keysieve
