// The jobs that take keys to a saved filter.
#include <fmt/format.h>

#include "host/executors/filter_input.h"
#include "host/executors/local_executor.h"
#include "host/filter/filter_file.h"
#include "host/jobs/filter_sizing.h"
#include "host/jobs/job_commit.h"
#include "host/records/record_writer.h"
#include "host/records/stored_settings.h"

namespace keysieve {
namespace {

void validate_output_is_not_filter(const std::string& path, const Output& records) {
  if (records.folder.empty() && same_output_file(path, records.file))
    throw UsageError("the output is the filter itself; name another file for the records");
}

std::unique_ptr<Filter> load_filter(Engine& engine, FilterReader& file) {
  std::unique_ptr<Filter> filter = engine.backend().make_filter(file.spec().shape);
  filter->load([&](std::span<Block> chunk) { file.read(chunk); });
  return filter;
}

void store_filter(Filter& filter, const RecordInput& records, FilterWriter& file,
                  uint64_t max_keys) {
  file.set_columns(*records.column_orders());
  filter.store([&](std::span<const Block> chunk) { file.write(chunk); });
  file.prepare(max_keys);
}

}  // namespace

Summary build_filter(const Input& input, const std::string& path, FilterKind kind,
                     const FilterSizing& sizing, const Resources& resources) {
  const auto dataset = open_dataset(input, resources);
  validate_output_is_not_input(*dataset, path, "the filter");
  validate_sizing(sizing, *dataset);
  const auto keys = open_filter_input(*dataset, hash_key_from_seed(sizing.seed), path, resources);
  const FilterSpec spec =
      make_filter_spec(kind, is_open(sizing) ? closed_by(keys->count_records(), sizing) : sizing,
                       dataset->input.settings);
  const Engine& engine = keys->start_engine(with_filter({}, spec));
  FilterWriter file(path, spec, Durability::sync_on_replace, dataset->permissions);
  {
    const std::unique_ptr<Filter> filter = engine.backend().make_filter(spec.shape);
    const RecordInput& records = keys->insert_into(*filter);
    store_filter(*filter, records, file, records.key_count());
  }
  const File lock = lock_for_replacement(path, resources);
  return commit_job(resources, keys->summary(), [&] {
    file.commit();
    keys->clean_up();
  });
}

Summary add_to_filter(const std::string& path, const Input& input,
                      const std::optional<Output>& new_records, const Resources& resources) {
  const File lock = lock_for_replacement(path, resources);
  FilterReader old_file(path);
  if (new_records) validate_output_is_not_filter(path, *new_records);
  const FilterSpec& spec = old_file.spec();
  const auto dataset =
      open_dataset(with_settings_of(old_file.name(), old_file.spec().settings, input), resources);
  Engine engine(resources,
                with_filter({get_input_costs(*dataset),
                             {},
                             new_records && RecordWriter::compresses(*new_records, *dataset)},
                            spec));
  const auto records = dataset->open_record_input(engine);
  *records->column_orders() = old_file.columns();
  FilterWriter file(path, spec, Durability::durable);
  std::unique_ptr<RecordWriter> writer;
  if (new_records)
    writer = records->open_writer(
        *new_records, {.closed_pipe_fails = true, .permissions = old_file.permissions()});
  if (writer && writer->is_irreversible()) records->check_fields_early();
  const std::unique_ptr<Filter> filter = load_filter(engine, old_file);

  if (writer) {
    records->scan([&](Batch& batch) {
      const SelectionMask is_new = filter->test_and_insert(*batch.keys, batch.sequence_token);
      batch.then([&, is_new] {
        writer->write_selected(batch, batch.expand_mask_to_records(is_new, kYes), kYes);
      });
    });
  } else {
    make_local_executor(engine)->insert(*records, *filter);
  }
  store_filter(*filter, *records, file, spec.max_keys(old_file.set_bits()) + records->key_count());
  if (writer) {
    writer->prepare(Durability::durable);
    writer->validate_replaceable("records that the filter now holds back");
  }
  const Summary summary = writer ? records->summary(writer->records()) : records->summary();
  return commit_job(resources, summary, [&] {
    if (writer) writer->commit(Durability::durable);  // no key is saved whose record has not been
    file.commit();
  });
}

Summary query_filter(const std::string& path, const Input& input, FilterQuery query,
                     const Output& output, const Resources& resources) {
  FilterReader file(path);
  validate_output_is_not_filter(path, output);
  if (query == FilterQuery::repeated && !file.spec().shape.counts) {
    throw UsageError("--repeated needs a filter built with --kind counter, and " + file.name() +
                     " is a Bloom filter");
  }
  const auto dataset =
      open_dataset(with_settings_of(file.name(), file.spec().settings, input), resources);
  Engine engine(
      resources,
      with_filter({get_input_costs(*dataset), {}, RecordWriter::compresses(output, *dataset)},
                  file.spec()));
  const std::string name = query == FilterQuery::mark ? "matches" : "";
  const auto records = dataset->open_record_input(engine, name);
  *records->column_orders() = file.columns();
  const auto writer =
      records->open_writer(output, {.added_column_name = name, .permissions = file.permissions()});
  if (writer->is_irreversible()) records->check_fields_early();
  const std::unique_ptr<Filter> filter = load_filter(engine, file);

  const auto write_matches = [&](Batch& batch, SelectionMask key_matches) {
    const SelectionMask matches = batch.expand_mask_to_records(key_matches, 0);
    if (query == FilterQuery::mark) return writer->write_marked(batch, matches);
    const uint8_t min_matches = query == FilterQuery::repeated ? 2 : 1;
    for (uint8_t& match : matches) match = match >= min_matches ? kYes : kNo;
    writer->write_selected(batch, matches, query == FilterQuery::absent ? kNo : kYes);
  };
  records->scan([&](Batch& batch) {
    batch.then([&, matches = filter->query(*batch.keys)] { write_matches(batch, matches); });
  });
  writer->prepare();
  return commit_job(resources, records->summary(writer->records()), [&] { writer->commit(); });
}

}  // namespace keysieve
