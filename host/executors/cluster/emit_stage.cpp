#include "host/executors/cluster/emit_stage.h"

#include "host/executors/cluster/shuffle.h"
#include "host/io/spill_array.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

struct EmitBuffers {
  Scratch<uint8_t> results;
};

// The second pass may cut its batches elsewhere, so the results are first put in order.
void load_results(Engine& engine, const JobPlan& plan, uint64_t split, uint64_t start,
                  SpillArray& results) {
  if (plan.job_spec().near) {
    return plan.open_task_file(Stage::decide, 0)[kFirstDataRow + split].for_each_chunk(
        [&](uint64_t offset, Bytes bytes) { results.write(start + offset, bytes); });
  }
  fetch_from_files(engine, plan, split, [&](Batch& batch, Results fetched) {
    results.write(start + batch.first_key_index * result_bytes(plan.job_spec().result_kind),
                  to_bytes(fetched));
  });
}

}  // namespace

void write_by_results(Engine& engine, const JobPlan& plan, SplitRange splits, RecordInput& records,
                      SelectionOutput& output) {
  const JobSpec& job_spec = plan.job_spec();
  const size_t width = result_bytes(job_spec.result_kind);
  SpillArray results(engine.spill_space(), engine.plan().spare_bytes() / 2);
  uint64_t keys = 0;
  std::vector<bool> plain_files;
  bool begins_file = true;
  for (const uint64_t split : splits.indexes()) {
    load_results(engine, plan, split, keys * width, results);
    for (const FilePart& part : plan.read_task_report(Stage::partition, split).parts) {
      keys += part.keys;
      if (std::exchange(begins_file, part.ends_file)) plain_files.push_back(true);
      if (part.lines == 0 || part.lines != part.keys) plain_files.back() = false;
    }
  }

  const std::vector<uint64_t> starts = plan.starts();
  SplitScan split_scan(records, job_spec.sides.back().setup, std::move(plain_files));
  records.scan([&](Batch& batch) {
    if (batch.first_key_index + batch.key_count > keys) fail_as_changed("an input");
    const size_t size = batch.key_count * width;
    const MutableBytes bytes(batch.scratch<EmitBuffers>().results.reserve(size), size);
    results.read(batch.first_key_index * width, bytes);
    batch.first_record += starts[splits.first];
    job_spec.selection.write(batch, parse_results(bytes, job_spec.result_kind), output);
  });
  if (records.key_count() != keys ||
      records.record_count() != starts[splits.first + splits.count] - starts[splits.first])
    fail_as_changed("an input");
}

void validate_unchanged(std::span<const Source> files) {
  for (const Source& source : files) {
    const std::optional<struct stat> about = get_file_status(source.path);
    if (!about) throw SystemError(ENOENT, "find", quote(source.path));
    if (FileVersion::of(*about) != source.version ||
        get_change_time_ns(*about) != source.changed_ns)
      fail_as_changed(quote(source.path));
  }
}

void validate_and_localize(std::span<Source> files) {
  for (Source& source : files) {
    const std::optional<struct stat> about = get_file_status(source.path);
    if (!about) throw SystemError(ENOENT, "find", quote(source.path));
    const FileVersion own = FileVersion::of(*about);
    source.version.device = own.device;
    source.version.inode = own.inode;
    if (own != source.version) fail_as_changed(quote(source.path));
  }
}

}  // namespace keysieve
