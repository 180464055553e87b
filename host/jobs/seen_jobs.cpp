// The jobs that take keys to a seen-set, other than dedup.
#include "host/engine/group_by_key.h"
#include "host/executors/local_executor.h"
#include "host/jobs/datasets.h"
#include "host/jobs/job_commit.h"
#include "host/jobs/near_index_jobs.h"
#include "host/records/selection_output.h"
#include "host/runtime/text.h"
#include "host/seen/seen_guard.h"
#include "host/seen/seen_store.h"

namespace keysieve {
namespace {

Summary change_keys(const std::string& path, const Input& input, SeenStore::Step step,
                    std::optional<Lifetime> expire, const Resources& resources) {
  const auto dataset = open_dataset(input, resources);
  validate_set_is_not_input(path, *dataset);
  SeenStore seen(path, input.settings, SeenStore::Access::write, resources);
  dataset->input.settings = seen.manifest().settings;
  Engine engine(resources,
                {get_input_costs(*dataset), seen.hash_key(), false, SeenStore::kBytesPerKey});
  seen.attach(engine);
  seen.set_clock(expire);
  const auto records = dataset->open_record_input(engine);
  records->order_columns_by(seen.column_orders());
  GroupQuery grouping{QueryMode::single_pass, nullptr, records.get(), Prefer::first,
                      ResultKind::is_best};
  grouping.emit = [&](Batch& batch, Results results) {
    seen.filter_batch(step, batch, results.selection_mask);
  };
  make_local_executor(engine)->group(grouping);
  seen.prepare();
  return commit_job(resources, records->summary(seen.changed_keys()),
                    [&] { seen.commit(std::nullopt); });
}

// A set that has no keys has no settings yet.
Input for_set(const std::string& path, const Input& input) {
  const SeenInfo info = seen_info(path);
  return info.runs == 0 ? input : with_settings_of(quote(path), info.settings, input);
}

}  // namespace

Summary add_to_seen(const std::string& path, const Input& input, const Resources& resources,
                    std::optional<Lifetime> expire, std::optional<Near> near) {
  if (const std::optional<Manifest> manifest = Manifest::read(path); manifest && !near)
    near = manifest->get_near();
  if (near) return add_to_near_index(path, input, *near, expire, resources);
  if (!input.id.empty())
    throw UsageError("--id needs --near, since an exact seen-set holds no ids");
  return change_keys(path, input, SeenStore::Step::add, expire, resources);
}

Summary remove_from_seen(const std::string& path, const Input& input, const Resources& resources) {
  return change_keys(path, for_set(path, input), SeenStore::Step::remove, {}, resources);
}

Summary query_seen(const std::string& path, const Input& input, const SeenQuery& query,
                   const Resources& resources) {
  if (query.absent && query.mark) throw UsageError("give --absent or --mark, not both");
  if (const std::optional<Near> near = seen_info(path).near)
    return query_near_index(path, for_set(path, input), *near, query, resources);
  if (!input.id.empty() || !query.matches.empty())
    throw UsageError(
        "--matches and --id need an index of near-duplicates; an exact seen-set "
        "holds none");
  const auto dataset = open_dataset(for_set(path, input), resources);
  validate_set_is_not_input(path, *dataset);
  validate_set_is_not_output(path, get_path(query.output));
  SeenStore seen(path, dataset->input.settings, SeenStore::Access::read, resources);
  dataset->input.settings = seen.manifest().settings;
  validate_not_committed_output(seen.manifest(), query.output.file);
  Engine engine(resources,
                {get_input_costs(*dataset), seen.hash_key(),
                 RecordWriter::compresses(query.output, *dataset), SeenStore::kBytesPerKey});
  seen.attach(engine);
  seen.set_clock(query.expire);
  const std::string name = query.mark ? "seen" : "";
  const auto records = dataset->open_record_input(engine, name);
  records->order_columns_by(seen.column_orders());
  const auto writer = records->open_writer(query.output, {name, ValueKind::flag});
  if (writer->is_irreversible()) records->check_fields_early();
  records->scan([&](Batch& batch) {
    struct Answers {
      std::vector<uint8_t> is_absent;
    };
    std::vector<uint8_t>& of_keys = batch.scratch<Answers>().is_absent;
    of_keys.assign(batch.keys->size(), kYes);
    seen.filter_batch(SeenStore::Step::look_up, batch, of_keys);
    const SelectionMask is_absent = batch.expand_mask_to_records(of_keys, kYes);
    if (!query.mark) return writer->write_selected(batch, is_absent, query.absent ? kYes : kNo);
    for (uint8_t& selection_flag : is_absent) selection_flag ^= 1;
    writer->write_marked(batch, is_absent);
  });
  writer->prepare();
  return commit_job(resources, records->summary(writer->records()), [&] { writer->commit(); });
}

}  // namespace keysieve
