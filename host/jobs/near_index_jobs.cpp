#include "host/jobs/near_index_jobs.h"

#include "host/executors/local_executor.h"
#include "host/jobs/datasets.h"
#include "host/jobs/job_commit.h"
#include "host/jobs/match_report.h"
#include "host/jobs/near_options.h"
#include "host/records/selection_output.h"
#include "host/seen/near_index.h"
#include "host/seen/seen_guard.h"

namespace keysieve {
namespace {

MemoryRequirements get_near_requirements(const Dataset& dataset, bool compresses_output,
                                         const std::string& matches) {
  return MatchReport::add_requirements(matches, !dataset.input.id.empty(),
                                       {add_token_text_costs(get_input_costs(dataset)),
                                        random_hash_key(), compresses_output, kNearBytesPerRecord});
}

std::unique_ptr<RecordInput> read_tokens(const Dataset& dataset, Engine& engine, NearIndex& index,
                                         const Near& near, const std::string& added_column_name) {
  std::unique_ptr<RecordInput> records = dataset.open_record_input(engine, added_column_name);
  records->tokenize_keys(to_token_options(near));
  records->order_columns_by(index.column_orders());
  records->read_ids("--id");
  index.set_probe_ids(records->get_ids());
  return records;
}

}  // namespace

void validate_near_index_options(const Near& near, const KeySettings& settings) {
  check_near(near, settings);
  if (!to_minhash_options(near))
    throw UsageError(
        "a saved index holds signatures, which cannot decide --near 1 exactly; use --near 0.99");
}

Summary add_to_near_index(const std::string& path, const Input& input, const Near& near,
                          std::optional<Lifetime> expire, const Resources& resources) {
  validate_near_index_options(near, input.settings);
  const auto dataset = open_dataset(input, resources);
  validate_set_is_not_input(path, *dataset);
  NearIndex index(path, input.settings, near, NearIndex::Access::write, expire, resources);
  Engine engine(resources, get_near_requirements(*dataset, false, ""));
  const auto records = read_tokens(*dataset, engine, index, near, "");
  const auto executor = make_local_executor(engine);
  executor->group(
      {QueryMode::single_pass, nullptr, records.get(), Prefer::first, ResultKind::is_best},
      {.near = near, .near_history = &index});
  index.prepare();
  Summary summary = records->summary(index.added_count());
  add_near_statistics(executor->near_statistics(), path, summary);
  return commit_job(resources, std::move(summary), [&] { index.commit(std::nullopt); });
}

Summary query_near_index(const std::string& path, const Input& input, const Near& near,
                         const SeenQuery& query, const Resources& resources) {
  const auto dataset = open_dataset(input, resources);
  validate_set_is_not_input(path, *dataset);
  validate_set_is_not_output(path, get_path(query.output));
  validate_set_is_not_output(path, query.matches);
  MatchReport::validate_path(query.matches, query.output, "");
  if (!input.id.empty() && query.matches.empty()) throw UsageError("--id is for --matches");
  NearIndex index(path, input.settings, near, NearIndex::Access::read, query.expire, resources);
  for (const std::string& file : {query.output.file, query.matches})
    validate_not_committed_output(index.manifest(), file);
  Engine engine(resources,
                get_near_requirements(*dataset, RecordWriter::compresses(query.output, *dataset),
                                      query.matches));
  const std::string name = query.mark ? "seen" : "";
  const auto records = read_tokens(*dataset, engine, index, near, name);
  const auto writer = records->open_writer(query.output, {name, ValueKind::flag});
  GroupQuery grouping{QueryMode::single_pass, nullptr, records.get(), Prefer::nothing,
                      ResultKind::is_in_build_side};
  grouping.emit = [&](Batch& batch, Results results) {
    const SelectionMask is_present = batch.expand_mask_to_records(results.selection_mask, kNo);
    query.mark ? writer->write_marked(batch, is_present)
               : writer->write_selected(batch, is_present, query.absent ? kNo : kYes);
  };
  const auto executor = make_local_executor(engine);
  MatchReport matches(engine, *dataset, *records, {.path = query.matches, .history = &index});
  executor->group(grouping,
                  {.near = near, .near_history = &index, .on_match = matches.get_callback()});
  matches.prepare();
  writer->prepare();
  Summary summary = records->summary(writer->records());
  add_near_statistics(executor->near_statistics(), path, summary);
  return commit_job(resources, std::move(summary), [&] {
    matches.commit();
    writer->commit();
  });
}

}  // namespace keysieve
