#include "host/records/key_packer.h"

#include <fmt/format.h>

#include <charconv>
#include <limits>
#include <numeric>
#include <ranges>

#include "host/keys/unicode.h"
#include "host/records/input_options.h"
#include "host/runtime/text.h"
#include "host/simd/decimal.h"

namespace keysieve {
namespace {

// Offsets within a batch are 32-bit, and the device counts in int.
constexpr size_t kMaxKeyBytes = size_t{std::numeric_limits<int>::max()} - kMiB;
constexpr size_t kMaxDigits = 20;

struct KeyBuffers {
  explicit KeyBuffers(std::pmr::memory_resource* memory) : text(memory), integers(memory) {}

  ByteBuffer text;
  ByteBuffer padded;
  ByteBuffer folded;
  ByteBuffer canonical;
  TokenKeyBuilder tokens;
  std::vector<IndexedField> indexed_fields;
  Scratch<uint32_t> starts;
  Scratch<uint64_t> integers;
};

size_t get_offset(size_t record, RecordOffsets offsets) {
  return offsets != nullptr ? offsets[record] : record;
}

template <class T>
std::string get_range() {
  return fmt::format("{} to {}", std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

std::string describe(DecimalError fault, KeyType type, std::string_view text) {
  if (fault == DecimalError::out_of_range) {
    const std::array ranges{get_range<uint32_t>(), get_range<int32_t>(), get_range<uint64_t>(),
                            get_range<int64_t>()};
    return fmt::format("{} is out of range for {}, which holds {}; choose another --type",
                       quote(text, 60), name_of(type), ranges.at(static_cast<size_t>(type) - 1));
  }
  if (text.empty()) return "an empty key is not an integer; remove it, or use --type text";
  const bool spaced = trim_white_space(to_bytes(text)).size() != text.size();
  return fmt::format("{} is not an integer, which is digits after an optional sign; {}",
                     quote(text, 60),
                     spaced ? "--trim ignores white space" : "correct it, or use --type text");
}

}  // namespace

std::string name_of(KeyType type) {
  constexpr std::array kNames{"text", "u32", "i32", "u64", "i64"};
  return kNames.at(static_cast<size_t>(type));
}

void append_decimal(IntegerKeys keys, size_t index, ByteBuffer& out) {
  const uint64_t value = keys[index];
  const fmt::format_int digits =
      keys.is_signed ? fmt::format_int(static_cast<int64_t>(value)) : fmt::format_int(value);
  out.append(std::string_view(digits.data(), digits.size()));
}

void load_decimal_keys(const ScanOptions& scan_options, TextKeys texts, size_t count, Batch& batch,
                       RecordOffsets offsets) {
  const KeyType type = scan_options.input.settings.type;
  uint64_t* values = batch.scratch<KeyBuffers>().integers.reserve(count);
  const DecimalResult result = parse_decimals(scan_options.instruction_set, texts, count,
                                              get_key_width(type), is_signed(type), values);
  if (result.fault != DecimalError::none) {
    const KeySpan text = texts[result.parsed];
    throw RecordError(get_offset(batch.get_record_index(result.parsed), offsets),
                      describe(result.fault, type, to_text({text.bytes, text.size})));
  }
  batch.integer_keys = {values, get_key_width(type), is_signed(type)};
  batch.keys->load_integers(batch.integer_keys, count);
}

KeyPacker::KeyPacker(const ScanOptions& scan_options, Batch& batch, size_t max_keys,
                     size_t estimated_bytes, RecordOffsets offsets)
    : scan_options_(scan_options),
      batch_(batch),
      offsets_(offsets),
      text_(batch.scratch<KeyBuffers>().text),
      starts_(batch.scratch<KeyBuffers>().starts.reserve(max_keys + 1)),
      fold_(scan_options.input.settings.ignore_case),
      converts_(fold_ || scan_options.input.settings.url),
      trim_(scan_options.input.settings.trim),
      types_(scan_options.typed_fields) {
  if (scan_options.tokens.is_enabled()) {
    // NFKC expands a few characters to whole phrases. The plan allows for this much.
    const size_t max_key_bytes =
        scan_options.longest_record == 0 ? kMaxKeyBytes : 3 * scan_options.longest_record;
    tokens_ = &batch.scratch<KeyBuffers>().tokens;
    tokens_->begin_batch(scan_options.tokens, scan_options.instruction_set,
                         scan_options.key.empty(), max_key_bytes, text_);
  }
  if (scan_options.input.settings.url)
    url_.emplace(scan_options.input.settings, scan_options.instruction_set);
  text_.clear();
  text_.ensure_capacity(estimated_bytes);
  starts_[0] = 0;
}

void KeyPacker::release_buffers(Batch& batch) { batch.reset_scratch<KeyBuffers>(); }

Bytes KeyPacker::without_white_space(Bytes field) { return trim_white_space(field); }

Bytes KeyPacker::padded(Bytes field) {
  ByteBuffer& copy = batch_.scratch<KeyBuffers>().padded;
  copy.clear();
  copy.append(field);
  return copy.bytes();
}

Bytes KeyPacker::folded(Bytes field) {
  ByteBuffer& out = batch_.scratch<KeyBuffers>().folded;
  out.clear();
  // Folding bytes of another encoding would make different characters equal.
  if (!append_case_folded(field, out)) {
    throw RecordError(get_offset(records_, offsets_),
                      fmt::format("the key {} is not UTF-8, so --ignore-case cannot fold it; name "
                                  "its encoding with --encoding NAME",
                                  quote(to_text(field), 60)));
  }
  if (!url_) return out.bytes();
  // An escape may have hidden a capital, which then also sorts elsewhere.
  const std::string lower = ascii_lower(to_text(url_->normalise(out.bytes())));
  out.clear();
  out.append(lower);
  return url_->normalise(out.bytes());
}

inline void KeyPacker::add_number(size_t number, char after) {
  char* const digits = reinterpret_cast<char*>(text_.ensure_capacity(kMaxDigits + 1));
  char* end = std::to_chars(digits, digits + kMaxDigits, number).ptr;
  *end++ = after;
  text_.extend(static_cast<size_t>(end - digits));
}

inline void KeyPacker::add_with_length(Bytes field) {
  if (converts_) field = converted(field);
  add_number(field.size(), ':');
  text_.set_end(copy_padded(field, text_.ensure_capacity(field.size())));
}

void KeyPacker::add_tokens(std::span<const IndexedField> fields) {
  if (tokens_->append_key(fields)) return end_key();
  // NFKC makes a text at most 11 times as long, and the spaces between tokens double that.
  size_t field_bytes = 0;
  for (const auto& [index, field] : fields) field_bytes += field.size();
  throw RecordError(
      get_offset(records_, offsets_),
      fmt::format("the key's normalized text exceeds the {} that the memory limit allows; use {}",
                  byte_size(3 * scan_options_.longest_record),
                  memory_option(8 * field_bytes * scan_options_.memory_per_record_byte)),
      Error::Cause::memory_cap);
}

Bytes KeyPacker::canonicalize(size_t field_index, Bytes field) {
  if (field_index >= types_.size() || types_[field_index].type == ValueType::text || field.empty())
    return field;
  ByteBuffer& canonical = batch_.scratch<KeyBuffers>().canonical;
  canonical.clear();
  canonical.ensure_capacity(0);
  if (append_canonical_value(types_[field_index].type, to_text(field), canonical))
    return canonical.bytes();
  if (!scan_options_.key.empty() || !is_delimited(scan_options_.input.format)) return field;
  throw RecordError(
      get_offset(records_, offsets_),
      fmt::format("the cell {} cannot be compared with the other input's {} column {}; "
                  "leave that column out with --except, or name the key's columns with --key",
                  quote(to_text(field), 60), get_type_name(types_[field_index].type),
                  quote(types_[field_index].name, 60)));
}

void KeyPacker::add_key(std::span<const Bytes> fields) {
  if (tokens_ != nullptr) {
    std::vector<IndexedField>& indexed = batch_.scratch<KeyBuffers>().indexed_fields;
    indexed.clear();
    for (uint32_t index = 0; index < fields.size(); ++index)
      if (!fields[index].empty()) indexed.emplace_back(index, fields[index]);
    return add_tokens(indexed);
  }
  if (fields.size() == 1) {
    const Bytes field = types_.empty() ? fields[0] : canonicalize(0, fields[0]);
    return add_as_it_is(converts_ ? converted(field) : field);
  }
  if (types_.empty()) {
    for (const Bytes field : fields) add_with_length(field);
  } else {
    // A short row is filled up, since a typed row always has every column.
    for (size_t index = 0; index < std::max(fields.size(), types_.size()); ++index)
      add_with_length(index < fields.size() ? canonicalize(index, fields[index]) : padded({}));
  }
  end_key();
}

void KeyPacker::add_lines(TextKeys lines, size_t count) {
  if (tokens_ != nullptr || !types_.empty()) {
    for (size_t i = 0; i < count; ++i) add_key(trimmed({lines[i].bytes, lines[i].size}));
    return;
  }
  // Lines that are their own keys are copied in runs. The first not yet copied begins here.
  uint32_t waiting = lines.starts[0];
  for (size_t i = 0; i < count; ++i) {
    const uint32_t begin = lines.starts[i];
    const uint32_t end = lines.starts[i + 1];
    Bytes key = trimmed({lines[i].bytes, lines[i].size});
    if (converts_) key = converted(key);
    if (key.data() == lines.text + begin && key.size() + 1 == end - begin) {
      starts_[++keys_] = static_cast<uint32_t>(text_.size()) + (end - waiting);
      ++records_;
      continue;
    }
    if (waiting != begin) text_.append(Bytes(lines.text + waiting, begin - waiting));
    add_as_it_is(key);
    waiting = end;
  }
  text_.append(Bytes(lines.text + waiting, lines.starts[count] - waiting));
}

void KeyPacker::add_sparse_key(std::span<const IndexedField> fields) {
  if (tokens_ != nullptr) return add_tokens(fields);
  for (const auto& [place, field] : fields) {
    add_number(place, '@');
    add_with_length(field);
  }
  end_key();
}

void KeyPacker::add_record_without_key() {
  if (records_++ != keys_) return;
  batch_.key_record_indexes.resize(keys_);
  std::iota(batch_.key_record_indexes.begin(), batch_.key_record_indexes.end(), 0);
}

void KeyPacker::finish() {
  if (text_.size() > kMaxKeyBytes) throw RecordError(0, "the key is longer than 2 GiB");
  batch_.record_count = records_;
  const TextKeys packed = batch_.text_keys = {text_.data(), starts_, false};
  if (scan_options_.tokens.mode == TokenMode::weighted_parts) {
    batch_.text_parts = tokens_->get_parts();
    batch_.text_keys.starts = tokens_->finish_part_offsets();
  }
  if (scan_options_.input.settings.type == KeyType::text) {
    batch_.keys->load_packed(packed, keys_);
  } else {
    load_decimal_keys(scan_options_, packed, keys_, batch_, offsets_);
  }
}

}  // namespace keysieve
