// An exact set of dated keys in a directory, as a job or a program uses it.
#pragma once

#include "host/engine/engine.h"
#include "host/seen/run_lookup.h"
#include "host/seen/run_writer.h"
#include "host/seen/seen_directory.h"

namespace keysieve {

class SeenStore final : public SeenDirectory {
 public:
  // Of a batch's scratch, beyond what any job needs.
  static constexpr size_t kBytesPerKey = 32;

  enum class Step { look_up, add, remove };

  SeenStore(std::string directory, const KeySettings& settings, Access access,
            const Resources& resources, HashKey key_if_new = random_hash_key());

  // With what has not been committed.
  uint64_t keys() const { return keys_; }
  // Those that have been added, dated anew or removed since the last commit.
  uint64_t changed_keys() const { return changed_keys_; }
  bool has_changes() const { return changed_keys_ > 0 || is_rewritten_; }

  // Takes its share of the engine's memory. One that `stays` may outgrow its present size.
  void attach(Engine& engine, bool stays = false);
  // Between passes: the date of the keys that follow.
  void set_clock(std::optional<Lifetime> lifetime);

  // On any thread, for the keys that have kYes. That stays for those that the step changes, or for
  // look_up would add. Between flushes, the steps that change keys are of one kind, and get no key
  // twice.
  void filter_batch(Step step, Batch& batch, SelectionMask selection_mask);
  // The same for keys in their stored form.
  void add(std::span<const Fingerprint> keys, Batch& batch);
  // Between passes. Makes the changes so far known to later steps.
  void flush();

  // With nothing staged: rewrites the set with the keys of other sets, and without those that have
  // expired. Throws UsageError, and changes nothing, if they cannot be merged.
  void rewrite(const std::vector<std::string>& paths);

  void prepare() override;
  // After commit(), for more steps.
  void resume();

 private:
  struct Run;
  using Runs = std::vector<std::shared_ptr<Run>>;

  std::span<const uint32_t> filter_batch(Step step, std::span<Fingerprint> keys, Batch& batch);
  void merge_staged(Memtables staged, bool into_one);
  void merge_old_runs();
  // Null if no key is left.
  std::shared_ptr<Run> merge(const MergeSources& sources, bool is_final);
  std::optional<Change> commit_runs(Manifest& next) override;
  void search_all_runs();

  RunWriter writer_;
  std::atomic<int64_t> cache_memory_{0};
  std::atomic<Date> now_{kNoDate};
  Date cutoff_ = kNoDate;

  Runs old_runs_;
  Runs new_runs_;
  Runs searched_;
  std::atomic<uint64_t> keys_{0};
  std::atomic<uint64_t> changed_keys_{0};
  std::atomic<bool> has_layers_{false};
  std::atomic<bool> stages_removals_{false};
  std::atomic<bool> can_undo_{true};
  bool has_flushed_ = false;  // until then, no key is in two new runs
  bool is_rewritten_ = false;
  std::function<void()> start_staging_;
  std::optional<Staging> staging_;  // last, as its merges use the rest
};

}  // namespace keysieve
