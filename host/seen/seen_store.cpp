#include "host/seen/seen_store.h"

#include <fmt/format.h>

#include <numeric>

#include "host/runtime/counting_sort.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr size_t kMaxStagedBytes = 384 * kMiB;

struct BatchFilterState {
  Scratch<uint32_t> records;
  Scratch<Fingerprint> keys;
  Scratch<Fingerprint> unknown;
  Scratch<uint32_t> indexes;
  Scratch<Date> dates;
};

}  // namespace

struct SeenStore::Run {
  Run(RunName own_name, File committed, std::atomic<int64_t>& cache_memory)
      : name(own_name), file(std::move(committed)), lookup(file, name, cache_memory) {}
  Run(RunName own_name, const std::string& directory, std::atomic<int64_t>& cache_memory)
      : name(own_name),
        new_file(std::in_place, directory + "/" + name.file_name(), OutputPermissions::owner()),
        lookup(new_file->file(), name, cache_memory) {}

  OpenRun open() const { return {new_file ? &new_file->file() : &file, RunLayout(name)}; }

  RunName name;
  File file;
  std::optional<NewFile> new_file;  // if this writer has made it
  RunLookup lookup;
};

SeenStore::SeenStore(std::string directory, const KeySettings& settings, Access access,
                     const Resources& resources, HashKey key_if_new)
    : SeenDirectory(std::move(directory), settings, access, resources, key_if_new),
      writer_{.stop = resources.stop} {
  manifest_.require_exact(directory_);
  if (manifest_.settings.url_version != KeySettings().url_version && resources.on_notice) {
    resources.on_notice(
        fmt::format("warning: {} keeps URL rules of version {}, which merge routes such as #/a and "
                    "#/b; a new set gets the current rules",
                    quote(directory_), manifest_.settings.url_version));
  }
  for (size_t i = 0; i < manifest_.runs.size(); ++i)
    old_runs_.push_back(
        std::make_shared<Run>(manifest_.runs[i], std::move(run_files_[i]), cache_memory_));
  keys_ = manifest_.keys;
  has_layers_ = manifest_.has_layers();
  search_all_runs();
  now_ = current_date();
}

// Where no key is in two runs, the largest goes first, as it settles the most.
void SeenStore::search_all_runs() {
  searched_ = old_runs_;
  searched_.append_range(new_runs_);
  if (has_layers_) std::ranges::reverse(searched_);
}

void SeenStore::attach(Engine& engine, bool stays) {
  const Plan& plan = engine.plan();
  writer_.set = engine.instruction_set();
  const size_t share = plan.host_bytes / 4;
  const size_t cache = stays ? share : std::min<uint64_t>(share, get_info(manifest_).bytes);
  cache_memory_ = static_cast<int64_t>(cache);
  engine.reserve_host_memory(cache);
  if (!is_writer()) return;
  writer_.threads = static_cast<unsigned>(
      std::clamp<size_t>(share / 2 / kRunWriterBytesPerThread, 1, plan.threads));
  const size_t staging = std::min(share / 2, kMaxStagedBytes);
  start_staging_ = [this, bytes = std::min(staging, plan.structure_bytes), threads = plan.threads] {
    staging_.emplace(bytes, threads, [this](Memtables full) { merge_staged(full, false); });
  };
  start_staging_();
  engine.reserve_host_memory(
      std::min(plan.host_bytes, writer_.threads * kRunWriterBytesPerThread + staging));
}

void SeenStore::set_clock(std::optional<Lifetime> lifetime) {
  now_ = current_date();
  cutoff_ = compute_cutoff(lifetime, now_);
}

void SeenStore::filter_batch(Step step, Batch& batch, SelectionMask selection_mask) {
  auto& own = batch.scratch<BatchFilterState>();
  const std::span records = select_indexes(selection_mask.size(), own.records,
                                           [=](size_t i) { return selection_mask[i] == kYes; });
  if (records.empty()) return;
  const Fingerprint* all = batch.keys->fingerprints();
  const std::span keys(own.keys.reserve(records.size()), records.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = stored_form(all[records[i]]);
  std::ranges::fill(selection_mask, kNo);
  for (const uint32_t changed : filter_batch(step, keys, batch))
    selection_mask[records[changed]] = kYes;
}

void SeenStore::add(std::span<const Fingerprint> keys, Batch& batch) {
  const std::span copy(batch.scratch<BatchFilterState>().keys.reserve(keys.size()), keys.size());
  std::ranges::copy(keys, copy.begin());
  filter_batch(Step::add, copy, batch);
}

// Returns the indexes of the keys that change.
std::span<const uint32_t> SeenStore::filter_batch(Step step, std::span<Fingerprint> keys,
                                                  Batch& batch) {
  auto& own = batch.scratch<BatchFilterState>();
  uint32_t* indexes = own.indexes.reserve(keys.size() + 1);
  Date* dates = own.dates.reserve(keys.size());
  std::fill_n(dates, keys.size(), kNoDate);
  if (!searched_.empty()) {
    std::span unknown(own.unknown.reserve(keys.size()), keys.size());
    std::ranges::copy(keys, unknown.begin());
    std::iota(indexes, indexes + keys.size(), 0);
    for (const std::shared_ptr<Run>& run : searched_)
      unknown = unknown.first(run->lookup.keep_absent(writer_.set, unknown, indexes, dates));
  }
  size_t changed = 0;
  size_t held = 0;  // of those
  const bool removes = step == Step::remove;
  const Date cutoff = removes ? kNoDate : cutoff_;
  for (uint32_t i = 0; i < keys.size(); ++i) {
    const bool changes = (dates[i] > cutoff) == removes;
    indexes[changed] = i;
    keys[changed] = keys[i];
    changed += changes ? 1 : 0;
    held += changes && dates[i] != kNoDate ? 1 : 0;
  }
  if (step == Step::look_up || changed == 0) return {indexes, changed};
  if (held > 0) has_layers_ = true;
  if (removes) can_undo_ = false;
  stages_removals_ = removes;
  keys_ += (removes ? 0 : changed) - held;
  changed_keys_ += changed;
  staging_->add(keys.first(changed));
  return {indexes, changed};
}

// Merges the staged keys with the new runs, from the newest back, while the next is under twice
// their total. So there are few runs, and a key is rewritten a logarithmic number of times. A
// commit has one.
void SeenStore::merge_staged(Memtables staged, bool into_one) {
  MergeSources sources{.staged = staged,
                       .staged_date = stages_removals_ ? kNoDate : now_.load(),
                       .may_overlap = has_layers_ && has_flushed_};
  if (sources.bounds().keys == 0 && (!into_one || new_runs_.size() < 2)) return;
  size_t fresh = new_runs_.size();
  for (; fresh > 0 && (into_one || new_runs_[fresh - 1]->name.keys < 2 * sources.bounds().keys);
       --fresh)
    sources.sets[0].insert(sources.sets[0].begin(), new_runs_[fresh - 1]->open());
  if (fresh == 0 && old_runs_.empty() && sources.may_overlap) sources.cutoff = kNoDate;
  const std::shared_ptr<Run> run = merge(sources, into_one);
  new_runs_.resize(fresh);
  if (run) new_runs_.push_back(run);
}

void SeenStore::flush() {
  if (!staging_) return;
  merge_staged(staging_->finish(), false);
  has_flushed_ = true;
  start_staging_();
  search_all_runs();
}

// The same rule for the set's runs. The new one counts towards the total but stays apart, so that
// an undo has only to drop it.
void SeenStore::merge_old_runs() {
  MergeSources sources{.may_overlap = manifest_.has_layers()};
  size_t kept = old_runs_.size();
  for (uint64_t keys = new_runs_.empty() ? 0 : new_runs_[0]->name.keys;
       kept > 0 && old_runs_[kept - 1]->name.keys < 2 * keys;
       keys += old_runs_[--kept]->name.keys) {
    sources.sets[0].insert(sources.sets[0].begin(), old_runs_[kept - 1]->open());
  }
  if (sources.sets[0].size() < 2) return;
  if (kept == 0) sources.cutoff = kNoDate;
  if (const std::shared_ptr<Run> run = merge(sources, true))
    new_runs_.insert(new_runs_.begin(), run);
  old_runs_.resize(kept);
}

std::shared_ptr<SeenStore::Run> SeenStore::merge(const MergeSources& sources, bool is_final) {
  RunName name = writer_.survey(sources);
  if (name.keys == 0) return nullptr;
  name.id = random_word();
  auto merged = std::make_shared<Run>(name, directory_, cache_memory_);
  if (is_final) merged->new_file->set_durability(Durability::durable);
  writer_.write(sources, merged->open());
  return merged;
}

void SeenStore::rewrite(const std::vector<std::string>& paths) {
  std::deque<SeenSnapshot> others;
  ColumnOrders columns = *column_orders();
  for (const std::string& path : paths) {
    const Manifest& other = others.emplace_back(path).manifest;
    other.require_exact(path);
    const auto reject_if = [&](bool wrong, const std::string& problem) {
      if (wrong)
        throw UsageError(fmt::format("{} cannot be merged into {}: {}", quote(path),
                                     quote(directory_), problem));
    };
    reject_if(other.hash_key != hash_key(),
              "their fingerprints are under different hash keys. Only a set that was started with "
              "\"keysieve seen init SET --like OTHER\" can be merged with OTHER");
    if (other.runs.empty()) continue;
    reject_if(other.settings != manifest_.settings,
              fmt::format("its keys were made with {}, and these with {}", describe(other.settings),
                          describe(manifest_.settings)));
    reject_if(!columns.merge(other.columns),
              "they hold whole rows that have other columns, or have them in another order");
  }
  *column_orders() = std::move(columns);
  MergeSources sources{.may_overlap = has_layers_ || !others.empty(), .cutoff = cutoff_};
  for (const Runs* runs : {&old_runs_, &new_runs_}) {
    for (const std::shared_ptr<Run>& run : *runs) sources.sets[0].push_back(run->open());
  }
  for (const SeenSnapshot& other : others) sources.sets.push_back(other.runs());
  if (!sources.may_overlap && sources.bounds().earliest > cutoff_) return;
  const std::shared_ptr<Run> run = merge(sources, true);
  old_runs_.clear();
  new_runs_.assign(run ? 1 : 0, run);
  keys_ = run ? run->name.keys : 0;
  has_layers_ = can_undo_ = false;
  is_rewritten_ = has_flushed_ = true;
  search_all_runs();
}

void SeenStore::prepare() {
  if (!has_changes()) return;
  searched_.clear();
  merge_staged(staging_->finish(), true);
  staging_.reset();
  if (new_runs_.empty()) can_undo_ = false;
  merge_old_runs();
  for (const std::shared_ptr<Run>& run : new_runs_) run->new_file->prepare(Durability::durable);
}

void SeenStore::resume() {
  old_runs_.append_range(std::exchange(new_runs_, {}));
  changed_keys_ = 0;
  has_layers_ = manifest_.has_layers();
  can_undo_ = true;
  is_rewritten_ = has_flushed_ = false;
  if (!staging_) start_staging_();
  search_all_runs();
}

std::optional<SeenStore::Change> SeenStore::commit_runs(Manifest& next) {
  next.runs.resize(old_runs_.size());
  for (const std::shared_ptr<Run>& run : new_runs_) {
    run->new_file->commit(Durability::sync_on_replace);  // prepare() has synced its bytes
    next.runs.push_back(run->name);
  }
  return has_changes() ? std::optional(Change{keys_, can_undo_}) : std::nullopt;
}

}  // namespace keysieve
