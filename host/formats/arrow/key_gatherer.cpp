#include "host/formats/arrow/key_gatherer.h"

#include <numeric>

#include "host/engine/read_limits.h"
#include "host/formats/arrow/value_text.h"
#include "host/records/input_options.h"
#include "host/runtime/stop_scope.h"

namespace keysieve {
namespace {

constexpr size_t kTextChunkBytes = 256 * kKiB;
constexpr size_t kChunkRecords = 16 * kKiB;

// Null unless the cells are an aligned array of that type.
const void* integers_in_place(Cell first, KeyType type) {
  const Column* column = first.column;
  if (column == nullptr || column->kind() != Column::Kind::integer ||
      column->width() != get_key_width(type) || column->is_signed() != is_signed(type)) {
    return nullptr;
  }
  const void* values = column->fixed(first.at).data();
  return reinterpret_cast<uintptr_t>(values) % column->width() == 0 ? values : nullptr;
}

bool is_null_struct(const ArrowArray& rows, size_t row) {
  const auto* validity = static_cast<const uint8_t*>(rows.buffers[0]);
  const size_t bit = static_cast<size_t>(rows.offset) + row;
  return rows.null_count != 0 && validity != nullptr && (validity[bit / 8] >> bit % 8 & 1) == 0;
}

}  // namespace

struct KeyGatherer::Buffers {
  Scratch<uint32_t> starts;
  Scratch<Fingerprint> kept{huge_memory()};  // or integers
  Scratch<int64_t> integers;
  std::vector<uint32_t> key_record_indexes;
  ByteBuffer spelled;
  ByteBuffer row;
  std::vector<std::pair<uint32_t, Bytes>> present;
  std::vector<Bytes> fields;
};

KeyGatherer::KeyGatherer(const ScanOptions& scan_options, const KeyLayout& layout, Batch& batch,
                         size_t records, const OnKeys& on_keys)
    : scan_options_(scan_options),
      layout_(layout),
      batch_(batch),
      on_keys_(on_keys),
      own_(batch.scratch<Buffers>()),
      max_records_(records) {
  own_.key_record_indexes.clear();
  clear_field_values(batch);
  if (scan_options.reads_values) values_.emplace(scan_options, batch, records);
}

void KeyGatherer::add(std::span<const Column> columns, size_t first, size_t count, bool is_padded) {
  const std::span fields = columns.first(layout_.names.size());
  const KeySettings& settings = scan_options_.input.settings;
  const bool is_plain = fields.size() == 1 && scan_options_.input.nulls.empty() &&
                        !scan_options_.tokens.is_enabled() && scan_options_.typed_fields.empty() &&
                        layout_.list_steps[0].empty() &&
                        settings == KeySettings{.type = settings.type};
  if (count > max_records_ - records_) Column::fail("it has too many rows");
  for (const size_t end = first + count; first < end;) {
    StopScope::throw_if_stopped();
    detach();
    batch_.key_record_indexes.clear();
    const size_t max_records = std::min(end - first, kChunkRecords);
    size_t taken = 0;
    try {
      if (is_plain) {
        taken =
            settings.type == KeyType::text
                ? load_in_place(fields[0].dense_cells(first, max_records), max_records, is_padded)
                : load_integers(fields[0], first, max_records);
      }
      if (taken == 0) taken = pack(fields, first, max_records);
      if (values_) add_values(columns, first, taken);
    } catch (const RecordError& fault) {
      throw RecordError(fault.offset() + (taken == 0 ? records_ : 0), fault);
    }
    batch_.record_count = taken;
    note_chunk();
    first += taken;
  }
}

void KeyGatherer::add_values(std::span<const Column> columns, size_t first, size_t count) {
  const size_t first_column = layout_.names.size();
  const size_t id_column = first_column + scan_options_.scores.size();
  for (size_t i = 0; i < count; ++i) {
    for (size_t column = first_column; column < columns.size(); ++column) {
      const Cell cell = columns[column].cell(first + i);
      std::span<const PathStep> steps = layout_.list_steps[column];
      const Bytes text = column == id_column ? get_field_text(cell, column, false).value_or(Bytes())
                                             : score_text(follow_steps(cell, steps), own_.spelled);
      values_->add(column - first_column, text, false, records_ + i);
    }
  }
  // The buffer is copied as it grows.
  if (const size_t id_bytes = batch_.scratch<BatchIds>().text.size();
      memory_ != nullptr && id_bytes > kTextChunkBytes)
    memory_->reserve(BudgetedMemory::Use::ids, id_bytes / 2 * 5);
}

size_t KeyGatherer::load_integers(const Column& column, size_t first, size_t count) {
  const KeyType type = scan_options_.input.settings.type;
  const void* values = integers_in_place(column.dense_cells(first, count), type);
  size_t keys = count;
  if (values == nullptr) {
    if (get_key_width(type) < sizeof(int64_t)) return 0;
    int64_t* widened = own_.integers.reserve(count);
    values = widened;
    batch_.key_record_indexes.resize(count);
    keys = 0;
    for (uint32_t i = 0; i < count; ++i) {
      const Cell cell = column.cell(first + i);
      if (cell.column == nullptr) continue;
      if (cell.column->kind() != Column::Kind::integer) return 0;
      widened[keys] = cell.column->integer(cell.at);
      if (widened[keys] < 0 && cell.column->is_signed() != is_signed(type)) return 0;
      batch_.key_record_indexes[keys++] = i;
    }
    batch_.key_record_indexes.resize(keys < count ? keys : 0);
  }
  batch_.integer_keys = {values, get_key_width(type), is_signed(type)};
  batch_.keys->load_integers(batch_.integer_keys, keys);
  return count;
}

size_t KeyGatherer::load_in_place(Cell first, size_t count, bool is_padded) {
  if (first.column == nullptr || first.column->kind() != Column::Kind::text) return 0;
  const Column& column = *first.column;
  const uint8_t* begin = column.text(first.at).data();
  const size_t left = static_cast<size_t>(std::to_address(column.all_text().end()) - begin);
  const size_t max_bytes =
      std::min(is_padded ? left : left - std::min(left, kPadding), kLongestRecord);
  const size_t shortest = layout_.is_whole_row ? 0 : 1;
  uint32_t* starts = own_.starts.reserve(count + 1);
  starts[0] = 0;
  size_t taken = 0;
  for (size_t bytes = 0; taken < count && bytes < 2 * kTextChunkBytes;) {
    const size_t size = column.text(first.at + taken).size();
    // Packing takes over at an empty key, since there may be many.
    if (size < shortest) return 0;
    bytes += size;
    if (bytes > max_bytes) break;
    starts[++taken] = static_cast<uint32_t>(bytes);
  }
  if (max_bytes == 0) return 0;
  batch_.keys->load_packed({begin, starts, false, 0}, taken);
  return taken;
}

size_t KeyGatherer::pack(std::span<const Column> columns, size_t first, size_t count) {
  batch_.key_record_indexes.clear();
  KeyPacker packer(scan_options_, batch_, count, std::min(kTextChunkBytes, 64 * count));
  // Only text and nested values can be long.
  const bool may_be_long = memory_ != nullptr && std::ranges::any_of(columns, &Column::may_be_long);
  size_t taken = 0;
  for (; taken < count && packer.bytes() < kTextChunkBytes; ++taken) {
    if (may_be_long) reserve_row_memory(columns, first + taken);
    columns.size() == 1 ? pack_field(columns[0].cell(first + taken), packer)
                        : pack_fields(columns, first + taken, packer);
  }
  packer.finish();
  return taken;
}

void KeyGatherer::release_buffers(Batch& batch) {
  batch.reset_scratch<Buffers>();
  KeyPacker::release_buffers(batch);
}

inline void KeyGatherer::reserve_row_memory(std::span<const Column> columns, size_t row) {
  size_t bytes = 0;
  for (const Column& column : columns) {
    const Cell cell = column.cell(row);
    if (cell.column == nullptr) continue;
    // A nested value is spelled in a buffer of its own first.
    bytes += cell.column->is_text()       ? cell.column->text(cell.at).size()
             : cell.column->may_be_long() ? 2 * estimate_nested_bytes(cell)
                                          : 0;
  }
  if (bytes < kTextChunkBytes) return;
  // Several fields are joined before they are packed, in buffers that grow by half. Normalization
  // may triple a text.
  const bool is_normalized = scan_options_.tokens.is_enabled() ||
                             scan_options_.input.settings.ignore_case ||
                             scan_options_.input.settings.url;
  memory_->reserve(BudgetedMemory::Use::keys,
                   bytes * ((columns.size() > 1 ? 3 : 2) + (is_normalized ? 6 : 0)));
}

inline std::optional<Bytes> KeyGatherer::get_field_text(Cell cell, size_t field_index,
                                                        bool keeps_nan) {
  if (cell.column == nullptr) return std::nullopt;
  if (cell.column->is_text()) return cell.column->text(cell.at);
  if (!layout_.list_steps[field_index].empty())
    return select_value_text(cell, layout_.list_steps[field_index], own_.spelled);
  if (!keeps_nan && is_missing(cell)) return std::nullopt;
  if (!scan_options_.typed_fields.empty() && !get_infinity_text(cell).empty())
    return to_bytes(get_infinity_text(cell));
  return value_text(cell, own_.spelled);
}

inline std::optional<Bytes> KeyGatherer::get_key_field(Cell cell, size_t field_index,
                                                       bool keeps_nan, const KeyPacker& packer) {
  const std::optional<Bytes> text = get_field_text(cell, field_index, keeps_nan);
  if (!text) return std::nullopt;
  if (layout_.is_whole_row) return packer.trimmed(*text);
  const Bytes field = packer.to_key_field(*text);
  return field.empty() ? std::nullopt : std::optional(field);
}

inline void KeyGatherer::pack_field(Cell cell, KeyPacker& packer) {
  const std::optional<Bytes> field = get_key_field(cell, 0, false, packer);
  field ? packer.add_unpadded_key(*field) : packer.add_record_without_key();
}

// A whole row tells a null from an empty text, unless it meets a table that cannot.
void KeyGatherer::pack_fields(std::span<const Column> columns, size_t row, KeyPacker& packer) {
  own_.row.clear();
  own_.row.ensure_capacity(0);
  own_.present.clear();
  for (uint32_t i = 0; i < columns.size(); ++i) {
    const std::optional<Bytes> field =
        get_key_field(columns[i].cell(row), i, layout_.is_whole_row, packer);
    if (!field) continue;
    own_.row.append(*field);
    own_.present.emplace_back(i, *field);
  }
  if (own_.present.empty() &&
      (!layout_.is_whole_row || (rows_ != nullptr && is_null_struct(*rows_, row))))
    return packer.add_record_without_key();
  const uint8_t* next = own_.row.data();
  own_.fields.assign(columns.size(), {next, size_t{0}});
  for (auto& [place, field] : own_.present) {
    own_.fields[place] = field = {next, field.size()};
    next += field.size();
  }
  const bool tells_nulls = layout_.is_whole_row && own_.present.size() < columns.size() &&
                           scan_options_.other_format.value_or(Format::parquet) == Format::parquet;
  tells_nulls ? packer.add_sparse_key(own_.present) : packer.add_key(own_.fields);
}

void KeyGatherer::note_chunk() {
  const size_t keys = batch_.keys->size();
  if (keys_ < records_ || keys < batch_.record_count) {
    for (size_t key = own_.key_record_indexes.size(); key < keys_; ++key)
      own_.key_record_indexes.push_back(static_cast<uint32_t>(key));
    for (size_t key = 0; key < keys; ++key)
      own_.key_record_indexes.push_back(
          static_cast<uint32_t>(records_ + batch_.get_record_index(key)));
  }
  if (on_keys_) {
    batch_.first_record += records_;
    on_keys_(batch_, keys_);
    batch_.first_record -= records_;
  }
  records_ += batch_.record_count;
  keys_ += keys;
}

void KeyGatherer::detach() {
  if (kept_keys_ == keys_) return;
  Fingerprint* kept = own_.kept.reserve(max_records_);
  const size_t count = keys_ - kept_keys_;
  if (const KeyType type = scan_options_.input.settings.type; type == KeyType::text) {
    std::copy_n(batch_.keys->fingerprints(), count, kept + kept_keys_);
  } else {
    std::memcpy(reinterpret_cast<uint8_t*>(kept) + kept_keys_ * get_key_width(type),
                batch_.integer_keys.values, count * get_key_width(type));
  }
  kept_keys_ = keys_;
}

void KeyGatherer::finish() {
  if (kept_keys_ > 0 || keys_ == 0) {
    detach();
    const Fingerprint* kept = own_.kept.reserve(keys_ == 0 ? 0 : max_records_);
    const KeyType type = scan_options_.input.settings.type;
    batch_.integer_keys = {kept, get_key_width(type), is_signed(type)};
    type == KeyType::text ? batch_.keys->load_fingerprints({kept, keys_})
                          : batch_.keys->load_integers(batch_.integer_keys, keys_);
  }
  batch_.key_record_indexes.swap(own_.key_record_indexes);
  batch_.record_count = records_;
  set_key_scores(scan_options_, batch_);
}

}  // namespace keysieve
