// Turns records' decoded fields into the keys that the backend hashes.
#pragma once

#include "host/engine/batch.h"
#include "host/keys/token_keys.h"
#include "host/keys/url.h"
#include "host/records/scan_options.h"

namespace keysieve {

constexpr uint32_t get_key_width(KeyType type) {
  return type == KeyType::u32 || type == KeyType::i32 ? 4 : 8;
}
constexpr bool is_signed(KeyType type) { return type == KeyType::i32 || type == KeyType::i64; }

void append_decimal(IntegerKeys keys, size_t index, ByteBuffer& out);

// An error is placed at its record's offset, or if there are none at its index.
using RecordOffsets = const uint32_t*;

// Loads each text as an integer.
void load_decimal_keys(const ScanOptions& scan_options, TextKeys texts, size_t count, Batch& batch,
                       RecordOffsets offsets);

class KeyPacker {
 public:
  KeyPacker(const ScanOptions& scan_options, Batch& batch, size_t max_keys, size_t estimated_bytes,
            RecordOffsets offsets = nullptr);

  // Fields are padded, and already trimmed.
  void add_key(Bytes field) {
    if (tokens_ != nullptr || !types_.empty()) [[unlikely]]
      return add_key(std::span(&field, 1));
    add_as_it_is(converts_ ? converted(field) : field);
  }
  // Each whole line is a record's key, and is not yet trimmed.
  void add_lines(TextKeys lines, size_t count);
  void add_unpadded_key(Bytes field) {
    if (converts_ || tokens_ != nullptr || !types_.empty()) return add_key(padded(field));
    text_.append(field);
    end_key();
  }
  void add_key(std::span<const Bytes> fields);
  // Some of many fields, each with its place.
  void add_sparse_key(std::span<const IndexedField> fields);
  void add_record_without_key();

  // A named field's part of the key: trimmed, and empty if --null names it.
  Bytes to_key_field(Bytes field) const {
    field = trimmed(field);
    return is_null(field) ? field.first(0) : field;
  }
  // Whether --null names this text.
  bool is_null(Bytes field) const {
    return std::ranges::contains(scan_options_.input.nulls, to_text(field));
  }

  Bytes trimmed(Bytes field) const { return trim_ ? without_white_space(field) : field; }

  size_t bytes() const { return text_.size(); }
  static void release_buffers(Batch& batch);
  // Loads the keys into the backend.
  void finish();

 private:
  static Bytes without_white_space(Bytes field);
  Bytes padded(Bytes field);
  Bytes converted(Bytes field) { return fold_ ? folded(field) : url_->normalise(field); }
  Bytes folded(Bytes field);
  void add_as_it_is(Bytes key) {
    text_.set_end(copy_padded(key, text_.ensure_capacity(key.size())));
    end_key();
  }
  void add_tokens(std::span<const IndexedField> fields);
  // For a key that is compared with typed values. The result lasts until the next call.
  Bytes canonicalize(size_t field_index, Bytes field);
  void add_number(size_t number, char after);
  void add_with_length(Bytes field);
  void end_key() {
    text_.push_back(0);
    starts_[++keys_] = static_cast<uint32_t>(text_.size());
    if (records_ + 1 != keys_) batch_.key_record_indexes.push_back(static_cast<uint32_t>(records_));
    ++records_;
  }

  const ScanOptions& scan_options_;
  Batch& batch_;
  RecordOffsets offsets_;
  ByteBuffer& text_;
  uint32_t* starts_;
  std::optional<UrlNormaliser> url_;
  bool fold_;
  bool converts_;
  bool trim_;
  TokenKeyBuilder* tokens_ = nullptr;
  std::span<const TypedField> types_;
  size_t keys_ = 0;
  size_t records_ = 0;
};

}  // namespace keysieve
