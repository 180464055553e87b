#include "host/formats/arrow/arrow_feed.h"
#include "host/runtime/stop_scope.h"

#include <fmt/format.h>

namespace keysieve {
namespace {

thread_local const Engine* fed_engine = nullptr;

}  // namespace

bool ArrowFeed::is_called_by_stream_of(const Engine& engine) { return fed_engine == &engine; }

ArrowFeed::ArrowFeed(Engine& engine, const Rows& rows, ScanOptions scan_options,
                     bool takes_natural_type)
    : engine_(engine), rows_(rows), scan_options_(std::move(scan_options)) {
  if (rows.stream == nullptr || rows.stream->release == nullptr)
    throw UsageError("the Arrow stream has been released");
  if (!rows.key.empty() && !rows.except.empty())
    throw UsageError("give --key or --except, not both");
  scan_options_.key = parse_key_fields(rows.key);
  scan_options_.except = parse_key_fields(rows.except, "--except");
  scan_options_.input.nulls = rows.nulls;
  check(rows.stream->get_schema(rows.stream, &schema_));
  scan_options_.column_orders->begin_job();
  layout_ = find_key_layout(scan_options_, schema_);
  if (takes_natural_type)
    scan_options_.input.settings.type = natural_type(scan_options_, layout_, schema_);
}

void ArrowFeed::check(int code) const {
  if (code == 0) return;
  const char* cause = rows_.stream->get_last_error(rows_.stream);
  throw Error(
      fmt::format("the data cannot be read: {}", cause != nullptr ? cause : std::strerror(code)));
}

void ArrowFeed::fail_at(const RecordError& fault, const Batch& batch) {
  throw Error(
      fmt::format("the row at index {}: {}", batch.first_record + fault.offset(), fault.what()),
      fault.cause());
}

// A failure ends the stream too.
bool ArrowFeed::find_rows() {
  at_end_ = true;
  if (rows_.stop.stop_requested()) throw Stopped();
  while (!chunk_ || std::cmp_greater_equal(taken_, chunk_->array.length)) {
    const auto next = std::make_shared<Chunk>();
    chunk_.reset();
    const Engine* outer = std::exchange(fed_engine, &engine_);
    const int code = rows_.stream->get_next(rows_.stream, &next->array);
    fed_engine = outer;
    check(code);
    if (next->array.release == nullptr) return false;
    for (const FieldPath& path : layout_.paths)
      next->columns.emplace_back(schema_, next->array, path);
    chunk_ = next;
    taken_ = 0;
  }
  at_end_ = false;
  return true;
}

void ArrowFeed::run(const std::function<void(Batch&)>& visit, const KeyGatherer::OnKeys& on_keys,
                    const std::function<bool()>& pause, uint64_t max_records) {
  const size_t batch_records = engine_.plan().limits.block_bytes / 32 + 1;
  const auto step = [&](Batch& batch) {
    std::unique_lock lock = engine_.pipeline().acquire_sequence_token(
        mutex_, batch.sequence_token, [&] { return !at_end_ && max_records > 0; });
    if (!lock || !find_rows()) return false;
    const std::shared_ptr<const Chunk> chunk = chunk_;
    const size_t count = std::min<uint64_t>(
        {batch_records, max_records, static_cast<size_t>(chunk->array.length) - taken_});
    const size_t first = std::exchange(taken_, taken_ + count);
    batch.first_record = std::exchange(records_, records_ + count);
    max_records -= count;
    lock.unlock();

    const StopScope stop_scope(rows_.stop);
    KeyGatherer gatherer(scan_options_, layout_, batch, count, on_keys);
    gatherer.take_nulls_of(chunk->array);
    try {
      gatherer.add(chunk->columns, first, count, false);
    } catch (const RecordError& fault) {
      fail_at(fault, batch);
    }
    gatherer.finish();
    visit(batch);
    return !pause || !pause();
  };
  engine_.run(step, rows_.likely_count == 0 ? UINT64_MAX : rows_.likely_count / batch_records + 1);
}

}  // namespace keysieve
