// A table holds the keys that have been inserted since the store was last flushed.
#include <unistd.h>

#include <filesystem>

#include "host/library/structure_core.h"
#include "host/records/input_options.h"
#include "host/seen/seen_store.h"

namespace keysieve {
namespace {

using Step = SeenStore::Step;

// Four times a slot, so that no shard fills.
constexpr size_t kTableBytesPerKey = 64;
constexpr uint64_t kMaxTableKeys = uint64_t{1} << 24;
// Keys of one flush share their last date, so they expire late by at most this share.
constexpr uint64_t kFlushesInLifetime = 64;

struct SeenState final : Structure::Core {
  SeenState(std::unique_ptr<SeenStore> opened, const SeenOptions& own_options,
            const Resources& resources)
      : Core(resources, {{}, opened->hash_key(), false, SeenStore::kBytesPerKey},
             opened->manifest().settings),
        store(std::move(opened)),
        options(own_options) {
    store->attach(feeder.engine(), true);
    feeder.column_orders() = store->column_orders();
    const Plan& plan = feeder.engine().plan();
    max_keys = std::clamp<uint64_t>(plan.structure_bytes / kTableBytesPerKey, 1, kMaxTableKeys);
  }

  void check(const Keys& keys) const override {
    if (keys.in_device_memory)
      throw UsageError("a SeenSet is on disk, and takes keys in host memory only");
  }

  bool is_inherited() const override { return !options.read_only && getpid() != opener; }

  void require_opener() const {
    if (is_inherited()) {
      throw UsageError(
          "a forked process cannot use its parent's SeenSet, unless that is for reading only; open "
          "it in this one");
    }
  }

  void require_writer() const {
    require_opener();
    if (options.read_only) throw UsageError("the seen-set is open for reading only");
  }

  void plan(Call call, KeyFeeder::Task& task) override {
    call == Call::query ? require_opener() : require_writer();
    start_call();
    if (call != Call::query) return plan_change(Step::add, task);
    task.work = [this](Batch& batch) { return look_up(batch); };
  }

  void plan_change(Step step, KeyFeeder::Task& task) {
    task.ensure_space = [this](uint64_t) { return ensure_space(); };
    task.work = [this, step](Batch& batch) {
      const HashTable::ApplyResult answer =
          table->apply(kInsert, *batch.keys, batch.first_key_index, batch.sequence_token);
      if (answer.deferred > 0)
        throw Error(
            "the SeenSet's hash table exceeded its memory limit; increase Resources::memory, or "
            "memory= in Python");
      store->filter_batch(step, batch, answer.selection_mask);
      return answer.selection_mask.data();
    };
  }

  const uint8_t* look_up(Batch& batch) const {
    struct Answers {
      std::vector<uint8_t> selection_mask;
    };
    std::vector<uint8_t>& selection_mask = batch.scratch<Answers>().selection_mask;
    selection_mask.assign(batch.keys->size(), kYes);
    if (table) {
      const HashTable::ApplyResult pending =
          table->apply(kContains, *batch.keys, batch.first_key_index, batch.sequence_token);
      std::ranges::transform(pending.selection_mask, selection_mask.begin(),
                             [](uint8_t held) { return held != kYes; });
    }
    store->filter_batch(Step::look_up, batch, selection_mask);
    for (uint8_t& selection_flag : selection_mask) selection_flag ^= 1;
    return selection_mask.data();
  }

  void start_call() {
    const bool is_stale = table && options.expire &&
                          current_date() - table_date >=
                              static_cast<Date>(options.expire->count()) / kFlushesInLifetime;
    if (is_stale) feeder.guarded([&] { flush(); });
    store->set_clock(options.expire);
  }

  uint64_t ensure_space() {
    if (table && 2 * table->totals().distinct >= max_keys) flush();
    if (!table) {
      table = feeder.engine().backend().make_hash_table(
          {false, feeder.engine().plan().structure_bytes, 0});
      table_date = current_date();
    }
    return max_keys - table->totals().distinct;
  }

  void flush() {
    if (std::exchange(table, nullptr)) store->flush();
  }

  SeenChange rewrite(std::optional<Lifetime> lifetime, const std::vector<std::string>& others) {
    const std::unique_lock lock = feeder.lock();
    require_writer();
    feeder.guarded([&] { flush(); });
    const uint64_t before = store->keys();
    store->set_clock(lifetime);
    store->rewrite(others);
    return {before, store->keys()};
  }

  std::unique_ptr<SeenStore> store;
  SeenOptions options;
  pid_t opener = getpid();
  uint64_t max_keys = 0;
  std::unique_ptr<HashTable> table;
  Date table_date = kNoDate;
};

std::unique_ptr<SeenState> open(const std::string& path, const SeenOptions& options,
                                const Resources& resources) {
  compute_cutoff(options.expire, kNoDate);
  const std::optional<Manifest> found = options.settings ? std::nullopt : Manifest::read(path);
  const KeySettings settings = found ? found->settings : options.settings.value_or(KeySettings{});
  check_settings(settings);
  const auto access = options.read_only ? SeenStore::Access::read : SeenStore::Access::write;
  return std::make_unique<SeenState>(std::make_unique<SeenStore>(path, settings, access, resources),
                                     options, resources);
}

}  // namespace

// The working directory may change while the set is open.
SeenSet::SeenSet(const std::string& path, const SeenOptions& options, const Resources& resources)
    : Structure(open(path.empty() ? path : std::filesystem::absolute(path).string(), options,
                     resources)) {}

std::vector<uint8_t> SeenSet::remove(const AnyKeys& keys) {
  auto& own = state<SeenState>();
  const std::unique_lock lock = own.feeder.lock();
  own.require_writer();
  if (const Keys* batch = std::get_if<Keys>(&keys)) own.check(*batch);
  KeyFeeder::Task task{.result_bytes = 1, .updates = true};
  own.plan_change(Step::remove, task);
  own.feeder.guarded([&] { own.flush(); });
  // The table must not pass for one of keys that are held, even after bad rows.
  const auto empty_table = [&] {
    if (!own.feeder.is_broken()) own.feeder.guarded([&] { own.flush(); });
  };
  std::vector<uint8_t> removed;
  try {
    removed = own.feeder.feed(keys, task);
  } catch (...) {
    empty_table();
    throw;
  }
  empty_table();
  return removed;
}

SeenChange SeenSet::expire(Lifetime lifetime) { return state<SeenState>().rewrite(lifetime, {}); }

SeenChange SeenSet::merge(const std::vector<std::string>& others) {
  return state<SeenState>().rewrite(std::nullopt, others);
}

void SeenSet::commit() {
  auto& own = state<SeenState>();
  const std::unique_lock lock = own.feeder.lock();
  own.require_opener();
  if (!own.store->has_changes()) return;
  own.feeder.guarded([&] {
    own.table.reset();
    own.store->prepare();
    own.store->commit(std::nullopt);
    own.store->resume();
  });
}

uint64_t SeenSet::size() const {
  auto& own = state<SeenState>();
  const std::unique_lock lock = own.feeder.lock();
  return own.store->keys();
}

}  // namespace keysieve
