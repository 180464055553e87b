#include "host/keys/token_keys.h"

#include "host/keys/json_text.h"
#include "host/keys/punctuation.h"
#include "kernels/fingerprint.h"
#include "kernels/tokens.h"

namespace keysieve {
namespace {

// Neither UTF-8 nor token text has these bytes.
constexpr uint8_t kOpaqueTokenPrefix = 0xfe;
constexpr uint8_t kFieldPrefix = 0x1f;

// A value that would give a key more parts, or is nested deeper, is one text.
constexpr size_t kMaxKeyParts = 4096;
constexpr int kMaxSplitDepth = 8;
// Keeps the numbers of a message's parts apart from those of its neighbours' parts.
constexpr uint32_t kNestedMessageStride = 61;

bool has_token(Bytes text) {
  return std::ranges::any_of(
      text, [](uint8_t byte) { return is_word_byte(byte) || is_symbol_byte(byte); });
}

// Counts no further than `limit`.
uint32_t count_words(Bytes text, uint32_t limit) {
  uint32_t count = 0;
  for (size_t at = 0; at < text.size() && count < limit; ++at)
    count += is_word_byte(text[at]) && (at == 0 || !is_word_byte(text[at - 1])) ? 1 : 0;
  return count;
}

// Leaves only the tokens from `offset` on, with one space between two words.
void remove_separators(size_t offset, ByteBuffer& buffer) {
  uint8_t* out = buffer.data() + offset;
  bool follows_word = false;
  bool needs_space = false;
  for (const uint8_t byte : buffer.bytes().subspan(offset)) {
    const bool is_word = is_word_byte(byte);
    const bool is_separator = !(is_word | is_symbol_byte(byte));
    *out = ' ';
    out += is_word & needs_space;
    *out = byte;
    out += !is_separator;
    needs_space = is_separator & (needs_space | follows_word);
    follows_word = is_word;
  }
  buffer.set_end(out);
}

// An array or an object, whether it is a JSON value, a Parquet value, or serialized in a string.
bool may_be_json_container(std::string_view text) {
  text = trim_json_spaces(text);
  return (text.starts_with('[') || text.starts_with('{')) &&
         text.find_first_of("\"'") < text.size();
}

bool is_json_container(std::string_view text) {
  return may_be_json_container(text) &&
         for_each_json_child(trim_json_spaces(text), [](auto, auto) {});
}

// `value` is spelled as in JSON.
bool may_be_serialized_container(std::string_view value) {
  if (!value.starts_with('"') || value.size() < 4) return false;
  const char first = value[std::min(value.find_first_not_of(' ', 1), value.size() - 1)];
  return first == '[' || first == '{' || first == '\\';
}

// False for the elements of a list of numbers or of single words, which is one text.
bool is_message(std::string_view element) {
  constexpr size_t kMaxWordBytes = 32;
  if (element.starts_with('{')) return true;
  const size_t quote = element.find_first_of("\"'");
  if (quote == std::string_view::npos) return false;
  // A tokenizer's piece may begin with a space.
  return element.size() > kMaxWordBytes || element.find(' ', quote + 2) < element.size();
}

uint32_t combine_salt(uint32_t salt, std::string_view name) {
  return static_cast<uint32_t>(mix(hash_token(
      hash_key_from_seed(salt), {to_bytes(name).data(), static_cast<uint32_t>(name.size())})));
}

// A short member of a message, such as its role, is a label and no part.
bool is_part(std::string_view child, bool is_in_message_object) {
  return is_in_message_object ? is_message(child) : child != "null";
}

struct Children {
  size_t part_count = 0;
  uint32_t label_salt = 0;  // so that parts match only under equal labels
  bool should_split = false;
  bool is_valid = false;  // the text is one array or object
};

// A message is one text, unless it has several texts or a list of them.
Children survey_children(std::string_view container, bool is_message_object) {
  Children children;
  const bool is_object = container.starts_with('{');
  children.is_valid =
      for_each_json_child(container, [&](std::string_view name, std::string_view child) {
        if (!is_part(child, is_message_object)) {
          if (child != "null") children.label_salt += combine_salt(combine_salt(0, name), child);
          return;
        }
        ++children.part_count;
        children.should_split |= is_message_object
                                     ? children.part_count > 1 || child.starts_with('[')
                                 : is_object ? !name.empty()
                                             : is_message(child);
      });
  return children;
}

}  // namespace

void TokenKeyBuilder::begin_batch(TokenOptions options, InstructionSet set, bool is_whole_row,
                                  size_t max_key_bytes, ByteBuffer& out) {
  options_ = options;
  scans_ = get_token_scans(set);
  is_whole_row_ = is_whole_row;
  max_key_bytes_ = max_key_bytes;
  out_ = &out;
  parts_.clear();
  part_offsets_.clear();
}

const uint32_t* TokenKeyBuilder::finish_part_offsets() {
  part_offsets_.push_back(static_cast<uint32_t>(out_->size()));
  return part_offsets_.data();
}

bool TokenKeyBuilder::append_key(std::span<const IndexedField> fields) {
  key_offset_ = out_->size();
  exceeds_limit_ = false;
  switch (options_.mode) {
    case TokenMode::weighted_parts:
      append_weighted_parts(fields);
      break;
    case TokenMode::words:
      append_words(fields);
      break;
    default:
      append_token_sequence(fields);
  }
  return !exceeds_limit_;
}

void TokenKeyBuilder::append_text(Bytes text, bool is_json, TokenSet token_set) {
  if (is_json && to_text(text).contains('\\')) {
    scratch_.clear();
    append_leniently_unescaped(text, scratch_);
    text = scratch_.bytes();
  }
  const size_t offset = out_->size();
  exceeds_limit_ |=
      !append_token_text(text, token_set, scans_, key_offset_ + max_key_bytes_, *out_);
  out_->push_back(' ');
  if (token_set == TokenSet::words_and_symbols)
    encode_significant_punctuation({out_->data() + offset, out_->size() - offset}, scans_);
}

void TokenKeyBuilder::append_joined_fields(std::span<const IndexedField> fields,
                                           TokenSet token_set) {
  for (const auto& [index, text] : fields)
    append_text(text, is_json_container(to_text(text)), token_set);
}

// A key that has no token is compared by its bytes.
void TokenKeyBuilder::append_token_sequence(std::span<const IndexedField> fields) {
  const auto append_field_index = [&](uint32_t index) {
    if (index == 0) return;
    out_->push_back(kFieldPrefix);
    out_->append(std::to_string(index) + static_cast<char>(kFieldPrefix));
  };
  for (const IndexedField& field : fields) {
    const size_t field_offset = out_->size();
    append_field_index(field.first);
    const size_t text_offset = out_->size();
    append_joined_fields({&field, 1}, TokenSet::words_and_symbols);
    remove_separators(text_offset, *out_);
    if (out_->size() == text_offset) out_->truncate(field_offset);
  }
  if (out_->size() > key_offset_) return;
  out_->push_back(kOpaqueTokenPrefix);
  for (const auto& [index, text] : fields) {
    append_field_index(index);
    out_->append(text);
  }
}

void TokenKeyBuilder::replace_with_opaque_token(Bytes bytes) {
  scratch_.clear();
  scratch_.append(bytes);
  out_->truncate(key_offset_);
  uint8_t* end = out_->ensure_capacity(2 * scratch_.size() + 2);
  *end++ = kOpaqueTokenPrefix;
  for (const uint8_t byte : scratch_.bytes()) {
    *end++ = static_cast<uint8_t>(0x80 | byte >> 4);
    *end++ = static_cast<uint8_t>(0x80 | (byte & 15));
  }
  *end++ = ' ';
  out_->set_end(end);
}

void TokenKeyBuilder::append_words(std::span<const IndexedField> fields) {
  append_joined_fields(fields, TokenSet::words);
  if (count_words(out_->bytes().subspan(key_offset_), options_.min_words) == options_.min_words)
    return;
  out_->truncate(key_offset_);
  // The two inputs' keys may have different fields, so the fields' indexes are left out.
  append_joined_fields(fields, TokenSet::words_and_symbols);
  remove_separators(key_offset_, *out_);
  if (out_->size() == key_offset_) append_token_sequence(fields);
  replace_with_opaque_token(out_->bytes().subspan(key_offset_));
}

void TokenKeyBuilder::append_weighted_parts(std::span<const IndexedField> fields) {
  first_part_ = parts_.size();
  has_split_object_ = false;
  for (const auto& [index, text] : fields)
    split_value(to_text(text), {.field_salt = static_cast<uint32_t>(index == 0 ? 0 : mix(index))},
                0);
  // The columns of a whole row and the members of an object were not chosen one by one, and many
  // may be constant. Such keys must also be similar as one text.
  if (((is_whole_row_ && fields.size() > 1) || has_split_object_) && parts_.size() > first_part_) {
    const size_t offset = out_->size();
    out_->ensure_capacity(offset - key_offset_);  // so that append() does not move its source
    out_->append(out_->bytes().subspan(key_offset_));
    end_part(offset, {.is_concatenation = true});
  }
  if (parts_.size() == first_part_) {
    append_token_sequence(fields);
    replace_with_opaque_token(out_->bytes().subspan(key_offset_));
    end_part(key_offset_, {});
  }
  parts_.back().ends_key = true;
}

// NOLINTBEGIN(misc-no-recursion): at most kMaxSplitDepth deep
void TokenKeyBuilder::split_value(std::string_view value, TextPart part, int depth) {
  const bool may_split = depth < kMaxSplitDepth;
  if (may_split && depth > 0 && may_be_serialized_container(value)) {
    ByteBuffer unescaped;
    append_leniently_unescaped(to_bytes(value.substr(1, value.size() - 2)), unescaped);
    if (is_json_container(to_text(unescaped.bytes())))
      return split_value(to_text(unescaped.bytes()), part, depth + 1);
  }
  const std::string_view container = trim_json_spaces(value);
  const bool is_object = container.starts_with('{');
  const bool is_message_object = is_object && part.message_number != 0;
  const Children children =
      may_be_json_container(value) ? survey_children(container, is_message_object) : Children{};
  if (!may_split || !children.is_valid || !children.should_split ||
      parts_.size() - first_part_ + children.part_count > kMaxKeyParts) {
    const size_t offset = out_->size();
    append_text(to_bytes(value), children.is_valid || depth > 0, TokenSet::words_and_symbols);
    return end_part(offset, part);
  }
  has_split_object_ |= is_object && !is_message_object;
  part.weight /= static_cast<float>(children.part_count);
  const uint32_t field_salt = part.field_salt + children.label_salt;
  uint32_t message_index = part.message_number * kNestedMessageStride;
  for_each_json_child(container, [&](std::string_view name, std::string_view child) {
    if (!is_part(child, is_message_object)) return;
    if (is_object) {
      part.field_salt = combine_salt(field_salt, name);
    } else {
      part.message_number = static_cast<uint16_t>(message_index++ % UINT16_MAX + 1);
    }
    split_value(child, part, depth + 1);
  });
}
// NOLINTEND(misc-no-recursion)

void TokenKeyBuilder::end_part(size_t offset, const TextPart& part) {
  if (!has_token(out_->bytes().subspan(offset))) return out_->truncate(offset);
  parts_.push_back(part);
  part_offsets_.push_back(static_cast<uint32_t>(offset));
}

}  // namespace keysieve
