#include "host/formats/text/text_input.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "host/formats/text/text_parts.h"
#include "host/formats/text/text_top_k_writer.h"
#include "host/formats/text/text_writer.h"
#include "host/records/field_values.h"
#include "host/records/key_columns.h"
#include "host/records/split_scan.h"
#include "host/runtime/text.h"
#include "host/simd/lines.h"

namespace keysieve {
namespace {

[[noreturn]] void fail_at_line(const std::string& name, uint64_t line,
                               const RecordError& record_error) {
  throw Error(fmt::format("{}, line {}: {}", name, line, record_error.what()),
              record_error.cause());
}

// Chunks are of plain files.
std::optional<uint64_t> bytes_to_read(const Sources& sources) {
  std::optional<uint64_t> bytes = sources.bytes();
  for (const Source& source : sources.files) {
    if (bytes)
      *bytes -= source.chunk.begin + (*source.bytes - std::min(*source.bytes, source.chunk.end));
  }
  return bytes;
}

}  // namespace

TextInput::TextInput(Engine& engine, const Sources& sources, std::string added_column_name)
    : RecordInput(engine, sources, std::move(added_column_name)),
      replay_log_(sources, engine.plan().limits, engine.spill_space()),
      total_bytes_(bytes_to_read(sources)) {}

uint64_t TextInput::estimate_distinct_keys() const {
  const uint64_t bytes = sources_.estimated_decoded_bytes().value_or(0);
  return estimate_initial_keys(bytes / 64, bytes / 16);
}

// Before the first batch, as if records were as long as URLs.
uint64_t TextInput::estimated_key_count() const {
  const uint64_t keys = estimated_keys_;
  if (keys > 0 || !total_bytes_) return keys;
  return (*sources_.estimated_decoded_bytes() - (*sources_.bytes() - *total_bytes_)) / 64;
}

void TextInput::scan(const Callback& visit, const Pause& pause) {
  const auto find_records = [&](TextBatch& batch) {
    if (!can_skip_keys(batch.source_file->index)) return parse(batch);
    clear_field_values(batch);
    RecordIndex().restore(scan_options_.instruction_set, batch);
    batch.line_count = batch.record_count;
  };
  read(find_records, visit, pause);
}

void TextInput::replay(const Callback& visit) {
  rescan(visit, [](const BatchLog::Entry&) { return true; });
}

void TextInput::replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                            bool needs_keys) {
  if (at_end_) scan_options_.reads_values = false;
  rescan([&](Batch& batch) { visit(batch, batch.scratch<RecordIndex>().key_count); },
         [&](const BatchLog::Entry& entry) { return entry.index >= skipped; }, needs_keys);
}

uint64_t TextInput::count_records() {
  const auto count = [&](TextBatch& batch) {
    if (scan_options_.input.format != Format::lines) return parse(batch);
    batch.line_count = batch.record_count = count_lines(scan_options_.instruction_set, batch.bytes,
                                                        *batch.source_file->syntax->terminator());
  };
  read(count, [](Batch&) {});
  return record_count();
}

void TextInput::check_fields_early() {
  const Input& input = scan_options_.input;
  if (scan_options_.named_fields().empty() ||
      (input.format != Format::jsonl && input.header != false))
    return;
  warns_of_fields_ = !total_bytes_;
  if (warns_of_fields_) return;
  TextInput ahead(engine_, sources_, scan_options_.added_column_name);
  ahead.scan([](Batch&) {}, [&] { return ahead.fields_.has_seen_all_fields(); });
}

void TextInput::read_headers() {
  if (scan_options_.input.format == Format::jsonl) validate_record_partitions(scan_options_);
  if (!is_delimited(scan_options_.input.format) || !scan_options_.key.empty()) return;
  for (const Source& source : sources_.files) {
    const DecodedFile file(
        source.path, 0,
        {scan_options_.input, [&] { return engine_.plan().limits.largest_window; }, [] {}});
    FilePrefix prefix(file.stream(), {source.path, file.file()->name()},
                      scan_options_.terminator());
    read_syntax(scan_options_, prefix);
  }
}

void TextInput::run(const std::function<bool(TextBatch&)>& step) {
  engine_.run([&](Batch& batch) {
    const PhaseScope reading(Phase::reading);
    const bool more = step(TextBatch::of(batch));
    long_records_.release(TextBatch::of(batch));
    return more;
  });
}

void TextInput::read(const std::function<void(TextBatch&)>& parse, const Callback& visit,
                     const Pause& pause) {
  if (at_end_) return;
  const ReadLimits& limits = engine_.plan().limits;
  if (!first_pass_) {
    first_pass_.reset(new FirstPass{{sources_, scan_options_, limits, engine_.pipeline()},
                                    {limits, long_records_}});
  }
  run([&](TextBatch& batch) {
    const std::optional<InputBlock> block =
        first_pass_->blocks.next(batch, budget_.next_block_bytes());
    if (!block) return false;
    std::optional<RecordError> record_error = first_pass_->cutter.cut(*block, batch);
    if (record_error && record_error->cause() == Error::Cause::memory_cap)
      record_error = add_memory_advice(*record_error, batch);
    budget_.admit(batch);
    try {
      parse(batch);
    } catch (const RecordError& earlier) {
      record_error = earlier;
    }
    batch.sequence_token.run_in_order(position_section_,
                                      [&] { finish_batch_in_order(batch, *block, record_error); });
    // Output must not wait for a pipe's next block.
    if (total_bytes_) allow_async(batch);
    const PhaseScope grouping(Phase::grouping);
    if (on_keys_) on_keys_(batch, 0);
    visit(batch);
    return !pause || !pause();
  });
  at_end_ = first_pass_->blocks.at_end();
  if (!at_end_) return first_pass_->blocks.pause();
  first_pass_.reset();
  // As any other reader would, leave standard input at its end.
  for (const Source& source : sources_.files) {
    if (source.path == "-" && source.bytes)
      File::standard_input().seek(source.start + *source.bytes);
  }
}

RecordError TextInput::add_memory_advice(const RecordError& too_long,
                                         const TextBatch& batch) const {
  const ReadLimits& limits = engine_.plan().limits;
  const Source& source = sources_.files[batch.source_file->index];
  std::string advice =
      fmt::format("use a --memory of {} times the longest record", limits.memory_per_record_byte);
  // A pipe cannot be read again. In a file, the failed block lies within the record or ends it.
  if (source.bytes) {
    const DecodedFile file(source.path, source.start,
                           {sources_.input, [&] { return limits.largest_window; }, [] {}});
    BufferedStream& stream = file.stream();
    stream.skip_to(batch.location.offset + batch.bytes.size());
    const auto terminator = static_cast<char>(*batch.source_file->syntax->terminator());
    uint64_t record_bytes = limits.longest_record + 2 * limits.block_bytes + 128 * kKiB;
    while (record_bytes < kLongestRecord && !to_text(stream.buffered()).contains(terminator)) {
      record_bytes += stream.buffered().size();
      stream.consume(stream.buffered().size());
      if (!stream.buffer_more(128 * kKiB)) break;
    }
    if (record_bytes < kLongestRecord)
      advice = "use " + memory_option(record_bytes * limits.memory_per_record_byte);
  }
  return {too_long.offset(),
          fmt::format("{}; {}, or check that the input has line ends", too_long.what(), advice),
          too_long.cause()};
}

// Memory that later batches may be waiting for is freed when the step ends.
void TextInput::allow_async(TextBatch& batch) {
  batch.keys->set_async(batch.long_record.size() == 0 && !batch.release_reservation);
}

void TextInput::parse(TextBatch& batch) const {
  batch.spans = {};
  batch.key_record_indexes.clear();
  clear_field_values(batch);
  batch.source_file->syntax->keys->find(batch);
  set_key_scores(scan_options_, batch);
}

void TextInput::finish_batch_in_order(TextBatch& batch, const InputBlock& block,
                                      std::optional<RecordError> record_error) {
  const SourceFileInfo& source_file = *batch.source_file;
  const FirstScoreOccurrences& scores = batch.scratch<Scores>().first_occurrences();
  const auto line_at = [&](size_t offset) {
    return source_file.first_line + file_lines_ +
           count_lines(scan_options_.instruction_set, batch.bytes.first(offset),
                       *source_file.syntax->terminator());
  };
  // Scores are read only as far as any other error.
  if (scan_options_.reads_values && get_split_scan() == nullptr) {
    if (auto clash = score_kinds_.add(scores, block.ends_file)) record_error = std::move(clash);
  }
  if (record_error) {
    if (!source_file.syntax->terminator())
      throw Error(fmt::format("{}: {}", source_file.name, record_error->what()),
                  record_error->cause());
    fail_at_line(source_file.name,
                 lines_before_chunk(source_file) + line_at(record_error->offset()), *record_error);
  }
  assign_positions(batch, source_file.index, block.consumed);
  if (total_bytes_ && bytes_read() > 0)
    estimated_keys_ =
        static_cast<uint64_t>(__uint128_t{key_count()} * *total_bytes_ / bytes_read());
  FilePart part{source_file.index,
                batch.record_count,
                batch.key_count,
                batch.line_count,
                batch.record_count > 0 ? batch.seen_field_mask : 0,
                block.ends_file};
  if (const auto style = source_file.syntax->style(batch.location); style && block.ends_file)
    part.csv_style = style->stored();
  get_split_scan() != nullptr ? get_split_scan()->add_batch(std::move(part), scores, line_at)
                              : check(part, source_file.name);
  file_lines_ = block.ends_file ? 0 : file_lines_ + batch.line_count;
  if (batch.record_count > 0 && std::exchange(warns_of_fields_, false) &&
      !fields_.has_seen_all_fields()) {
    engine_.notice(fmt::format(
        "warning: no record so far has {}; if none does, the job fails, and its output is wrong",
        fields_.missing()));
  }
  engine_.report({record_count(), bytes_read(), total_bytes_, 1,
                  block.ends_file && source_file.index + 1 == sources_.files.size()});
}

void TextInput::check(const FilePart& part, const std::string& file_name) {
  fields_.add(part, file_name, part.ends_file && part.file + 1 == sources_.files.size());
  if (part.csv_style) styles_.add(file_name, CsvStyle::of(*part.csv_style));
}

void TextInput::validate_part(const FilePart& part) {
  const std::string name = quote(sources_.files[part.file].path);
  if (const auto clash = score_kinds_.add(part.scores, part.ends_file))
    fail_at_line(name, file_lines_ + clash->offset(), *clash);
  check(part, name);
  file_lines_ = part.ends_file ? 0 : file_lines_ + part.lines;
}

// Only a message needs them.
uint64_t TextInput::lines_before_chunk(const SourceFileInfo& source_file) const {
  const Source& source = sources_.files[source_file.index];
  ByteBuffer buffer;
  uint64_t lines = 0;
  for (uint64_t at = 0; at < source.chunk.begin; at += kMiB) {
    const MutableBytes available(buffer.ensure_capacity(kMiB),
                                 std::min<uint64_t>(kMiB, source.chunk.begin - at));
    lines += count_lines(scan_options_.instruction_set,
                         available.first(File::open(source.path, O_RDONLY).read_at(available, at)),
                         *source_file.syntax->terminator());
  }
  return lines;
}

void TextInput::record_for_replay(Batch& batch, const SequenceToken& sequence_token) {
  announce_spool(*TextBatch::of(batch).source_file);
  auto& record_index = batch.scratch<RecordIndex>();
  record_index.build(scan_options_.instruction_set, TextBatch::of(batch));
  replay_log_.add(TextBatch::of(batch), sequence_token, record_index);
}

void TextInput::record_filtered_for_replay(Batch& batch, SelectionMask selection_mask) {
  announce_spool(*TextBatch::of(batch).source_file);
  replay_log_.add_filtered(TextBatch::of(batch), selection_mask);
}

void TextInput::announce_spool(const SourceFileInfo& source_file) {
  if (sources_.files[source_file.index].bytes) return;
  std::call_once(spool_notice_, [&] {
    engine_.notice(fmt::format("{} is spooled to {}, and output waits for its end",
                               source_file.name, quote(engine_.spill_space().directory())));
  });
}

void TextInput::rescan(const Callback& visit, const BatchLog::Requested& requested,
                       bool needs_keys) {
  if (at_end_) ++passes_;
  replay_log_.check_unchanged();
  BatchLog::Replay replay(replay_log_, requested, long_records_, engine_.pipeline());
  run([&](TextBatch& batch) {
    auto& record_index = batch.scratch<RecordIndex>();
    if (!replay.next(batch, record_index)) return false;
    budget_.admit(batch);
    needs_keys || !record_index.is_known
        ? parse(batch)
        : record_index.restore(scan_options_.instruction_set, batch);
    batch.sequence_token.run_in_order(position_section_, [&] {
      if (at_end_)
        engine_.report({record_count(), replay.consumed(), replay_log_.bytes(), passes_});
    });
    // A replay waits for a long record's memory while it holds the lock on the files, and a thread
    // that is blocked on that lock could not finish its earlier batch.
    if (!replay_log_.has_long_batches()) allow_async(batch);
    const PhaseScope grouping(Phase::grouping);
    visit(batch);
    return true;
  });
  replay_log_.check_unchanged();
}

std::unique_ptr<RecordWriter> TextInput::open_writer(const Output& output,
                                                     RecordWriter::Style style) {
  return std::make_unique<TextWriter>(output, sources_, std::move(style));
}

std::unique_ptr<PartWriter> TextInput::open_parts(const std::string& directory, uint32_t parts) {
  return open_text_parts(engine_.plan(), sources_, directory, parts);
}

std::unique_ptr<TopKWriter> TextInput::open_top_k_writer(const std::string& path) {
  return open_text_top_k_writer(*this, sources_, engine_.spill_space(), path);
}

}  // namespace keysieve
