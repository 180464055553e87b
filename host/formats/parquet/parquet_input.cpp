#include "host/formats/parquet/parquet_input.h"

#include "host/formats/arrow/arrow_schema.h"
#include "host/formats/arrow/key_gatherer.h"
#include "host/formats/parquet/parquet_parts.h"
#include "host/formats/parquet/parquet_top_k_writer.h"
#include "host/formats/parquet/parquet_writer.h"
#include "host/io/paths.h"
#include "host/records/split_scan.h"
#include "host/runtime/text.h"

namespace keysieve {

std::vector<Column> columns_read(const ArrowSchema& schema, const ArrowArray& array,
                                 std::span<const FieldPath> paths) {
  std::vector<Column> columns;
  columns.reserve(paths.size());
  for (const FieldPath& path : paths) {
    FieldPath pruned(path.size());
    pruned[0] = static_cast<uint32_t>(columns.size());
    columns.emplace_back(schema, array, pruned);
  }
  return columns;
}

ParquetInput::ParquetInput(Engine& engine, const ParquetDataset& dataset,
                           std::string added_column_name)
    : RecordInput(engine, dataset, std::move(added_column_name)), dataset_(dataset) {
  const size_t max_records = engine.plan().limits.whole_batch_records;
  for (const ParquetDataset::Group& group : dataset.groups()) {
    if (group.rows <= max_records) continue;
    const size_t max_rows =
        std::ranges::max(dataset.groups(), {}, &ParquetDataset::Group::rows).rows;
    throw Error(
        fmt::format("{}, row group {}: it has {} rows, and the memory cap has room for {}; "
                    "use {}, or write the file with smaller row groups",
                    dataset.name_of(group.file), group.index + 1, with_commas(group.rows),
                    with_commas(max_records), engine.suggest_memory_option([&](const Plan& plan) {
                      return plan.limits.whole_batch_records >= max_rows &&
                             plan.limits.whole_batch_bytes + plan.limits.reserve_bytes >=
                                 dataset.get_max_group_memory();
                    })),
        Error::Cause::memory_cap);
  }
  first_keys_.reserve(dataset.groups().size() + 1);
}

std::unique_ptr<RecordWriter> ParquetInput::open_writer(const Output& output,
                                                        RecordWriter::Style style) {
  return open_parquet_writer(engine_.plan(), dataset_, output, std::move(style));
}

std::unique_ptr<PartWriter> ParquetInput::open_parts(const std::string& directory, uint32_t parts) {
  return open_parquet_parts(engine_.plan(), dataset_, directory, parts);
}

std::unique_ptr<TopKWriter> ParquetInput::open_top_k_writer(const std::string& path) {
  return open_parquet_top_k_writer(engine_, *this, dataset_, path);
}

uint64_t ParquetInput::estimate_distinct_keys() const {
  return estimate_initial_keys(dataset_.rows(), dataset_.rows());
}

void ParquetInput::run(size_t first, size_t end, const std::function<bool(size_t)>& requested,
                       const Step& step) {
  const std::vector<ParquetDataset::Group>& groups = dataset_.groups();
  AnnotatedMutex mutex;
  size_t next = first;
  std::shared_ptr<OpenParquet> current;
  size_t current_file = SIZE_MAX;
  const auto has_more = [&] {
    while (next < end && requested && !requested(next)) ++next;
    return next < end;
  };
  engine_.run([&](Batch& batch) {
    GroupAt& at = GroupAt::of(batch);
    std::unique_lock lock =
        engine_.pipeline().acquire_sequence_token(mutex, batch.sequence_token, has_more);
    if (!lock) return false;
    const size_t group = next++;
    if (current_file != groups[group].file) current = std::make_shared<OpenParquet>();
    current_file = groups[group].file;
    at.open = current;
    lock.unlock();

    open(batch, group);
    const bool goes_on = step(batch, group);
    at.open.reset();
    if (at.memory.has_reservation(BudgetedMemory::Use::keys)) KeyGatherer::release_buffers(batch);
    if (at.memory.has_reservation(BudgetedMemory::Use::ids)) batch.reset_scratch<BatchIds>();
    at.memory.end();
    batch.sequence_token.run_in_order(ending_, [] {});
    return goes_on;
  });
}

void ParquetInput::open(Batch& batch, size_t group) {
  const std::vector<ParquetDataset::Group>& groups = dataset_.groups();
  GroupAt& at = GroupAt::of(batch);
  at.dataset = &dataset_;
  at.group = &groups[group];
  batch.first_record = at.group->first_row;
  at.ends_file = group + 1 == groups.size() || groups[group + 1].file != at.group->file;
  const ReadLimits& limits = engine_.plan().limits;
  const auto suggest_memory = [this](size_t needed_bytes) {
    return engine_.suggest_memory_option([&](const Plan& plan) {
      return plan.limits.whole_batch_bytes + plan.limits.reserve_bytes >=
             needed_bytes + dataset_.get_max_group_memory();
    });
  };
  at.memory.begin(limits.whole_batch_bytes, suggest_memory, [&] {
    batch.sequence_token.await(ending_);
    return limits.reserve_bytes;
  });
  OpenParquet& open = *at.open;
  {
    const std::lock_guard lock(open.opening);
    if (!open.file) open.file = dataset_.open(at.group->file);
  }
  batch.sequence_token.run_in_order(resolving_, [&] {
    if (open.key || !open.file) return;
    open.key =
        with_error_location([&] { return dataset_.name_of(at.group->file); },
                            [&] { return find_key_layout(scan_options_, open.file->schema()); });
  });
}

void ParquetInput::for_each_key_layout(
    const std::function<void(const KeyLayout&, const ArrowSchema&)>& visit) const {
  for (size_t file = 0; file < dataset_.files.size(); ++file) {
    if (const auto parquet = dataset_.open(file))
      with_error_location(
          [&] { return dataset_.name_of(file); },
          [&] { visit(find_key_layout(scan_options_, parquet->schema()), parquet->schema()); });
  }
}

void ParquetInput::read_headers() {
  if (scan_options_.key.empty()) for_each_key_layout([](const KeyLayout&, const ArrowSchema&) {});
}

std::vector<TypedField> ParquetInput::read_field_types() {
  std::vector<TypedField> fields;
  std::vector<bool> has_type;
  for_each_key_layout([&](const KeyLayout& layout, const ArrowSchema& schema) {
    fields.resize(layout.names.size());
    has_type.resize(layout.names.size());
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::optional<ValueType> type =
          get_value_type(get_field_schema(schema, layout.paths[i]));
      if (!type) continue;
      // pandas stores an integer column as doubles in the files where it has nulls.
      const auto [low, high] = std::minmax({fields[i].type, *type});
      const ValueType common = low == high ? low
                               : low == ValueType::integer && high <= ValueType::float64
                                   ? ValueType::decimal
                                   : ValueType::other;
      fields[i] = {layout.names[i], has_type[i] ? common : *type};
      has_type[i] = true;
    }
  });
  return fields;
}

// In its file, from 1.
uint64_t ParquetInput::row_number(const ParquetDataset::Group& group, size_t offset) const {
  const auto first =
      std::ranges::lower_bound(dataset_.groups(), group.file, {}, &ParquetDataset::Group::file);
  return dataset_.files[group.file].chunk.begin + group.first_row - first->first_row + offset + 1;
}

void ParquetInput::fail_at(size_t file, uint64_t row, const RecordError& fault) const {
  throw Error(fmt::format("{}, row {}: {}", dataset_.name_of(file), row, fault.what()),
              fault.cause());
}

void ParquetInput::validate_part(const FilePart& part) {
  if (const auto clash = score_kinds_.add(part.scores, part.ends_file))
    fail_at(part.file, clash->offset(), *clash);
}

void ParquetInput::finish_batch_in_order(Batch& batch) {
  const GroupAt& at = GroupAt::of(batch);
  const ParquetDataset::Group& group = *at.group;
  const FirstScoreOccurrences& scores = batch.scratch<Scores>().first_occurrences();
  assign_positions(batch, group.file, group.bytes_so_far);
  first_keys_.push_back(key_count());
  if (SplitScan* split_scan = get_split_scan()) {
    split_scan->add_batch({group.file, group.rows, batch.key_count, group.rows, 0, at.ends_file},
                          scores, [&](size_t offset) { return row_number(group, offset); });
  } else if (const auto clash = score_kinds_.add(scores, at.ends_file)) {
    fail_at(group.file, row_number(group, clash->offset()), *clash);
  }
  engine_.report(
      {record_count(), bytes_read(), dataset_.groups().back().bytes_so_far, 1, at_end()});
}

void ParquetInput::load_keys(Batch& batch, const OnKeys& on_keys) const {
  const PhaseScope reading(Phase::reading);
  static const KeyLayout kNoColumns;
  GroupAt& at = GroupAt::of(batch);
  const KeyLayout& layout = at.open->key ? *at.open->key : kNoColumns;
  KeyGatherer gatherer(scan_options_, layout, batch, at.group->rows, on_keys);
  gatherer.set_memory_budget(at.memory);
  const std::span paths =
      std::span(layout.paths)
          .first(scan_options_.reads_values ? layout.paths.size() : layout.names.size());
  const auto gather = [&](const ArrowSchema& schema, const ArrowArray& array) {
    if (batch.sequence_token.is_cancelled()) throw Stopped();
    gatherer.add(columns_read(schema, array, paths), 0, static_cast<size_t>(array.length), true);
    gatherer.detach();
  };
  std::optional<RecordError> fault;
  at.placed([&] {
    try {
      if (at.group->rows > 0) at.open->file->read(at.group->index, paths, at.memory, gather);
    } catch (const RecordError& found) {
      fault = found;
    }
  });
  if (fault) fail_at(at.group->file, row_number(*at.group, fault->offset()), *fault);
  gatherer.finish();
}

void ParquetInput::scan(const Callback& visit, const Pause& pause) {
  if (at_end()) return;
  run(first_keys_.size() - 1, dataset_.groups().size(), {}, [&](Batch& batch, size_t group) {
    if (const ParquetDataset::Group& own = dataset_.groups()[group]; can_skip_keys(own.file)) {
      clear_field_values(batch);
      batch.key_record_indexes.clear();
      batch.record_count = own.rows;
    } else {
      load_keys(batch, on_keys_);
    }
    batch.sequence_token.run_in_order(position_section_, [&] { finish_batch_in_order(batch); });
    visit(batch);
    return !pause || !pause();
  });
  if (at_end()) dataset_.check_unchanged();
}

void ParquetInput::record_for_replay(Batch& batch, const SequenceToken& /*sequence_token*/) {
  const auto group = static_cast<size_t>(GroupAt::of(batch).group - dataset_.groups().data());
  for (size_t first_group = first_held_;
       group < first_group && !first_held_.compare_exchange_weak(first_group, group);) {
  }
}

void ParquetInput::begin_pass() {
  if (!at_end()) return;
  ++passes_;
}

// Only the keys' column tells which records have none.
void ParquetInput::read_again(Batch& batch, size_t group, bool needs_keys) {
  const ParquetDataset::Group& own = dataset_.groups()[group];
  const uint64_t keys = first_keys_[group + 1] - first_keys_[group];
  if (needs_keys || keys < own.rows) {
    load_keys(batch, {});
    if (batch.keys->size() != keys) fail_as_changed(dataset_.name_of(own.file));
  } else {
    batch.key_record_indexes.clear();
    batch.record_count = own.rows;
  }
  batch.first_key_index = first_keys_[group];
  batch.sequence_token.run_in_order(position_section_, [&] {
    if (at_end()) engine_.report({record_count(), own.bytes_so_far, bytes_read(), passes_});
  });
}

void ParquetInput::replay(const Callback& visit) {
  replay_groups([&](Batch& batch, size_t) { visit(batch); }, 0, true);
}

void ParquetInput::replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                               bool needs_keys) {
  if (at_end()) scan_options_.reads_values = false;
  replay_groups(visit, skipped, needs_keys);
}

void ParquetInput::replay_groups(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                                 bool needs_keys) {
  if (first_held_ == SIZE_MAX) return;
  begin_pass();
  run(first_held_ + skipped, first_keys_.size() - 1, {}, [&](Batch& batch, size_t group) {
    read_again(batch, group, needs_keys);
    visit(batch, first_keys_[group + 1] - first_keys_[group]);
    return true;
  });
  dataset_.check_unchanged();
}

void ParquetInput::rescan(const std::function<void(Batch&, size_t)>& visit,
                          const std::function<bool(uint64_t, uint64_t)>& requested) {
  begin_pass();
  const auto is_requested = [&](size_t group) {
    return requested(first_keys_[group], first_keys_[group + 1]);
  };
  run(0, first_keys_.size() - 1, is_requested, [&](Batch& batch, size_t group) {
    read_again(batch, group, false);
    visit(batch, first_keys_[group + 1] - first_keys_[group]);
    return true;
  });
  dataset_.check_unchanged();
}

}  // namespace keysieve
