#include "host/executors/local_executor.h"

#include "host/engine/equal_key_matcher.h"
#include "host/engine/ranked_sequence.h"
#include "host/executors/cpu_executor.h"
#include "host/executors/gpu_executor.h"
#include "host/records/key_packer.h"
#include "host/similarity/near_duplicates.h"
#include "host/similarity/ngram_overlap.h"
#include "kernels/counters.h"

namespace keysieve {
namespace {

// Below this, a hash table is done before the counter array's pages would have been cleared.
constexpr uint64_t kMinCounterArrayInputBytes = 32 * kMiB;

}  // namespace

void LocalExecutor::select(const SelectQuery& query) {
  // Other queries read all the input, and so find a missing field, before they write anything.
  const bool writes_while_reading = query.grouping.mode != QueryMode::two_pass &&
                                    !query.match_rule.near && !query.match_rule.ngram_words;
  if (writes_while_reading && query.writer.is_irreversible())
    query.inputs.back().records.check_fields_early();

  GroupQuery grouping = query.grouping;
  grouping.emit_reads_keys = static_cast<bool>(query.filter_batch);
  grouping.emit = [&](Batch& batch, Results results) {
    if (query.filter_batch) query.filter_batch(batch, results.selection_mask);
    query.selection.write(batch, results, query.writer);
  };
  group(grouping, query.match_rule);
}

Totals LocalExecutor::group(const GroupQuery& query, const MatchRule& match_rule) {
  if (query.score_count > 1) {
    RankedSequence ranked(engine_, *query.probe_side, query.score_count, !match_rule.near);
    GroupQuery by_rank = query;
    by_rank.build_side = by_rank.probe_side = &ranked;
    by_rank.score_count = 1;
    return group(by_rank, match_rule);
  }
  const GroupFunction group_exactly = [this](const GroupQuery& exact) { group_equal_keys(exact); };
  Totals totals;
  if (match_rule.near) {
    near_statistics_ =
        group_near_duplicates(engine_, *match_rule.near, query, match_rule.near_history,
                              match_rule.on_match, group_exactly);
  } else if (match_rule.ngram_words) {
    find_ngram_overlaps(engine_, *match_rule.ngram_words, query, match_rule.on_match);
  } else if (match_rule.on_match) {
    EqualKeyMatcher matcher(engine_, query);
    group_equal_keys(matcher.get_query());
    matcher.list_matches(group_exactly, match_rule.on_match);
  } else {
    totals = group_equal_keys(query);
  }
  engine_.end_grouping();
  return totals;
}

Totals LocalExecutor::count(QueryInput input) {
  const bool is_large =
      engine_.tuning().count_by_value ||
      input.dataset.estimated_decoded_bytes().value_or(UINT64_MAX) >= kMinCounterArrayInputBytes;
  const bool fits_counter_array = get_key_width(input.dataset.input.settings.type) == 4 &&
                                  engine_.plan().structure_bytes >= kCounterArrayBytes;
  if (!is_large || !fits_counter_array)
    return group({.mode = QueryMode::aggregate, .build_side = &input.records});

  const std::unique_ptr<CounterArray> counters = engine_.backend().make_counter_array();
  input.records.scan([&](Batch& batch) { counters->add(*batch.keys, batch.sequence_token); });
  const Totals totals = counters->totals();
  engine_.end_grouping();
  return totals;
}

std::unique_ptr<LocalExecutor> make_local_executor(Engine& engine) {
  if (engine.device() != nullptr) return std::make_unique<GpuExecutor>(engine);
  return std::make_unique<CpuExecutor>(engine);
}

}  // namespace keysieve
