#include <fmt/format.h>

#include "host/executors/executor.h"
#include "host/jobs/dedup_policy.h"
#include "host/jobs/filter_sizing.h"
#include "host/jobs/job_commit.h"
#include "host/jobs/match_report.h"
#include "host/jobs/near_index_jobs.h"
#include "host/runtime/text.h"
#include "host/seen/near_index.h"
#include "host/seen/seen_guard.h"
#include "host/seen/seen_store.h"
#include "host/similarity/near_duplicates.h"
#include "host/similarity/text_chunker.h"
#include "keysieve/jobs.h"

namespace keysieve {
namespace {

void check_options(const DedupOptions& options) {
  if (options.approximate && !options.seen.empty())
    throw UsageError("--approx cannot be combined with --seen, which is exact");
  if (options.read_only && options.seen.empty()) throw UsageError("--read-only needs --seen");
  if (options.expire && options.seen.empty()) throw UsageError("--expire needs --seen");
  for (const std::string& path : {get_path(options.output), options.dropped, options.matches}) {
    if (!options.seen.empty()) validate_set_is_not_output(options.seen, path);
  }
  SelectionOutput::check(options.output, options.dropped);
  MatchReport::validate_path(options.matches, options.output, options.dropped);
}

MemoryRequirements get_requirements(const Dataset& dataset, const DedupOptions& options,
                                    HashKey hash_key) {
  return {options.near ? add_token_text_costs(get_input_costs(dataset)) : get_input_costs(dataset),
          hash_key,
          SelectionOutput::compresses(options.output, options.dropped, dataset),
          DedupPolicy(options).extra_bytes_per_record() +
              (options.seen.empty() ? 0 : SeenStore::kBytesPerKey),
          0,
          options.keep == Keep::first && options.seen.empty() && !options.near &&
              !options.approximate && !DedupPolicy(options).selection().needs_numbers()};
}

Summary dedup_exact_or_near(Dataset& dataset, const std::vector<std::string>& nulls,
                            const DedupOptions& options, const Resources& resources) {
  const bool updates_seen_set = !options.seen.empty() && !options.read_only;
  std::optional<SeenStore> exact_set;
  std::optional<NearIndex> near_index;
  SeenDirectory* seen = nullptr;
  if (!options.seen.empty()) {
    validate_set_is_not_input(options.seen, dataset);
    const auto access =
        updates_seen_set ? SeenDirectory::Access::write : SeenDirectory::Access::read;
    if (options.near) {
      seen = &near_index.emplace(options.seen, dataset.input.settings, *options.near, access,
                                 options.expire, resources);
    } else {
      seen = &exact_set.emplace(options.seen, dataset.input.settings, access, resources);
      exact_set->set_clock(options.expire);
    }
    dataset.input.settings = seen->manifest().settings;
    if (updates_seen_set) validate_replaceable(seen->manifest(), get_path(options.output));
    for (const std::string& path : {options.output.file, options.dropped, options.matches})
      validate_not_committed_output(seen->manifest(), path);
  }
  Engine engine(resources,
                MatchReport::add_requirements(
                    options.matches, !dataset.input.id.empty(),
                    get_requirements(dataset, options,
                                     exact_set ? exact_set->hash_key() : random_hash_key())));
  if (exact_set) exact_set->attach(engine);
  const DedupPolicy policy(options);
  const Selection selection = policy.selection();
  const auto records = dataset.open_record_input(engine, selection.added_column_name());
  records->tokenize_keys(policy.get_token_options());
  if (seen != nullptr) records->order_columns_by(seen->column_orders());
  records->score_by(policy.make_score_rules(nulls));
  records->read_ids("--id");
  if (near_index) near_index->set_probe_ids(records->get_ids());

  SelectionOutput output(options.output, options.dropped, *records,
                         selection.style(updates_seen_set),
                         updates_seen_set ? Durability::durable : Durability::sync_on_replace);
  NearHistory* history = near_index ? &*near_index : nullptr;
  MatchReport matches(engine, dataset, *records, {.path = options.matches, .history = history});
  SelectQuery query{.inputs = {{dataset, *records}},
                    .grouping = policy.make_group_query(*records),
                    .match_rule = {.near = policy.get_minhash_options(),
                                   .near_history = history,
                                   .on_match = matches.get_callback()},
                    .selection = selection,
                    .writer = output,
                    .output = options.output,
                    .has_dropped = !options.dropped.empty()};
  if (exact_set) {
    query.filter_batch = [&](Batch& batch, SelectionMask selection_mask) {
      exact_set->filter_batch(updates_seen_set ? SeenStore::Step::add : SeenStore::Step::look_up,
                              batch, selection_mask);
    };
  }
  const auto executor = make_executor(engine, resources);
  executor->select(query);
  if (updates_seen_set) seen->prepare();
  matches.prepare();
  output.prepare();
  if (updates_seen_set)
    validate_replaceable(seen->manifest(), get_path(options.output));  // it may be new
  Summary summary = executor->add_worker_statistics(records->summary(output.kept().records()));
  add_near_statistics(executor->near_statistics(), options.seen, summary);
  return commit_job(resources, std::move(summary), [&] {
    matches.commit();
    output.commit();
    executor->clean_up();
    if (updates_seen_set) seen->commit(get_path(options.output));
  });
}

// Stops a job at the first new record that a filter has no capacity for.
class CapacityGuard {
 public:
  struct Exceeded {};

  explicit CapacityGuard(uint64_t capacity) : left_(capacity == 0 ? UINT64_MAX : capacity) {}

  // Cuts the batch before that record, and returns whether it did. Later batches become empty.
  bool cut(Batch& batch, SelectionMask& is_new) {
    const auto count = static_cast<uint64_t>(std::count(is_new.begin(), is_new.end(), kYes));
    bool is_first = false;
    batch.sequence_token.run_in_order(ordered_section_, [&] {
      if (!exceeded_ && count <= left_) {
        left_ -= count;
        return;
      }
      is_first = !std::exchange(exceeded_, true);
      size_t keys = 0;
      for (; is_first && (left_ > 0 || is_new[keys] != kYes); ++keys) left_ -= is_new[keys];
      batch.truncate_records(is_first ? batch.get_record_index(keys) : 0);
      is_new = is_new.first(keys);
    });
    return is_first;
  }

 private:
  OrderedSection ordered_section_;
  uint64_t left_;
  bool exceeded_ = false;
};

Summary dedup_approximately(const Dataset& dataset, const DedupOptions& options,
                            const Resources& resources) {
  const SizedFilter sized(FilterKind::bloom, *options.approximate, dataset, resources);
  Engine engine(resources, with_filter(get_requirements(dataset, options, {}), sized.spec()));
  const Selection selection = DedupPolicy(options).selection();
  const auto records = dataset.open_record_input(engine, selection.added_column_name());
  SelectionOutput output(options.output, options.dropped, *records, selection.style());
  if (output.is_irreversible()) records->check_fields_early();
  const std::unique_ptr<Filter> filter = engine.backend().make_filter(sized.spec().shape);
  CapacityGuard guard(sized.spec().capacity);
  const auto write_new = [&](Batch& batch, SelectionMask is_new) {
    const bool exceeded = guard.cut(batch, is_new);
    selection.write(batch, {is_new, {}}, output);
    if (exceeded) throw CapacityGuard::Exceeded();
  };
  try {
    records->scan([&](Batch& batch) {
      const SelectionMask is_new = filter->test_and_insert(*batch.keys, batch.sequence_token);
      batch.then([&, is_new] { write_new(batch, is_new); });
    });
  } catch (const CapacityGuard::Exceeded&) {
    const std::string enough = dataset.bytes()
                                   ? std::to_string(count_records(dataset, resources)) +
                                         ", the number of records, is enough"
                                   : "must be above that; the number of records is always enough";
    throw Error(
        fmt::format("the input has more than {} distinct keys, past which the filter would lose "
                    "more records than "
                    "promised; --capacity {}",
                    with_commas(sized.spec().capacity), enough));
  }
  output.prepare();
  return commit_job(resources, sized.with_its_time(records->summary(output.kept().records())),
                    [&] { output.commit(); });
}

}  // namespace

Summary dedup(const Input& input, const DedupOptions& options, const Resources& resources) {
  const DedupPolicy policy(options);
  check_options(options);
  validate_distributed_option(resources, !options.seen.empty(), "--seen");
  validate_distributed_option(resources, options.approximate.has_value(), "--approx");
  validate_distributed_option(resources, !options.matches.empty(), "--matches");
  validate_distributed_option(resources, policy.count_scores() > 1, "--keep with several fields");
  if (!input.id.empty() && options.matches.empty() &&
      !(options.near && !options.seen.empty() && !options.read_only))
    throw UsageError(
        "--id is for --matches, and for adding to an index with --near and --seen; to compare a "
        "field, name it with "
        "--key");
  if (options.near) check_near(*options.near, input.settings);
  if (options.near && !options.seen.empty())
    validate_near_index_options(*options.near, input.settings);
  validate_distributed_option(
      resources, policy.get_minhash_options() && options.keep != Keep::first, "--near with --keep");
  const auto opened = open_dataset(policy.remove_score_options(input), resources);
  Dataset& dataset = *opened;
  if (!options.dropped.empty()) validate_output_is_not_input(dataset, options.dropped, "--dropped");
  if (options.approximate) return dedup_approximately(dataset, options, resources);
  if (options.seen.empty() && !options.near) use_native_key_type(dataset);
  return dedup_exact_or_near(dataset, input.nulls, options, resources);
}

}  // namespace keysieve
