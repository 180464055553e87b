#include "host/executors/local_executor.h"
#include "host/formats/arrow/row_sequence.h"
#include "host/jobs/dedup_policy.h"
#include "host/jobs/job_commit.h"
#include "host/similarity/near_duplicates.h"

namespace keysieve {

std::vector<uint8_t> duplicated(const Rows& rows, const DuplicatedOptions& options,
                                const Resources& resources) {
  const DedupOptions as_dedup{.keep = options.keep,
                              .keep_by = options.keep_by,
                              .near = options.near,
                              .tie_breakers = options.tie_breakers};
  const DedupPolicy policy(as_dedup);
  check_settings(options.settings);
  if (options.near) check_near(*options.near, options.settings);
  Engine engine(resources, {.hash_key = random_hash_key(),
                            .extra_bytes_per_record = policy.extra_bytes_per_record()});
  ScanOptions scan_options{{.settings = options.settings}, engine.instruction_set()};
  scan_options.tokens = policy.get_token_options();
  scan_options.set_scores(policy.make_score_rules(rows.nulls));
  // A replay has no scores, but gets ranks.
  const bool replays_keys =
      options.keep != Keep::first && policy.count_scores() != 1 && !policy.get_minhash_options();
  RowSequence sequence(engine, rows, scan_options, replays_keys);

  std::vector<uint8_t> mask;
  mask.reserve(std::min<uint64_t>(rows.likely_count, engine.plan().host_bytes));
  AnnotatedMutex mutex;
  GroupQuery grouping = policy.make_group_query(sequence);
  grouping.emit_reads_keys = false;
  grouping.emit = [&](Batch& batch, Results results) {
    const SelectionMask selection_mask = batch.expand_mask_to_records(results.selection_mask, kYes);
    for (uint8_t& selection_flag : selection_mask) selection_flag ^= 1;
    const std::lock_guard lock(mutex);
    mask.resize(std::max<size_t>(mask.size(), batch.first_record + selection_mask.size()));
    std::ranges::copy(selection_mask, &mask[batch.first_record]);
  };
  make_local_executor(engine)->group(grouping, {policy.get_minhash_options()});
  Summary summary = engine.summary();
  summary.records_in = mask.size();
  summary.records_without_key = mask.size() - sequence.key_count();
  commit_job(resources, std::move(summary), [] {});
  return mask;
}

}  // namespace keysieve
