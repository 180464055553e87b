#include "host/formats/json/json_fields.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <bit>
#include <charconv>

#include "host/keys/unicode.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

namespace json = simdjson::ondemand;

constexpr size_t kMaxJsonDepth = 1000;
static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

// simdjson's own messages differ between its versions, and are written for programmers.
std::string_view get_cause(simdjson::error_code error) {
  switch (error) {
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    case simdjson::UNCLOSED_STRING:
      return "a string is never closed";
    case simdjson::UNESCAPED_CHARS:
      return "a string has a control character that is not escaped";
    default:
      return "a comma, colon, bracket or name is missing or out of place";
  }
}

template <class T>
T checked(simdjson::simdjson_result<T> result) {
  if (result.error() != simdjson::SUCCESS) fail_as_invalid_json(get_cause(result.error()));
  return std::move(result).value_unsafe();
}

bool is_space(char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

std::string_view without_last_spaces(std::string_view token) {
  while (!token.empty() && is_space(token.back())) token.remove_suffix(1);
  return token;
}

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || !any_of.contains(text[0])) return false;
  text.remove_prefix(1);
  return true;
}

bool take_digits(std::string_view& text) {
  const size_t before = text.size();
  while (!text.empty() && text[0] >= '0' && text[0] <= '9') text.remove_prefix(1);
  return text.size() < before;
}

// simdjson would also turn a number into a double, which may not hold it.
bool is_bare_value(std::string_view token) {
  if (token == "true" || token == "false" || token == "null" || token == "NaN") return true;
  take(token, "-");
  if (token == "Infinity") return true;
  if (!take(token, "0") && !take_digits(token)) return false;
  if (take(token, ".") && !take_digits(token)) return false;
  if (take(token, "eE")) {
    take(token, "+-");
    if (!take_digits(token)) return false;
  }
  return token.empty();
}

std::string_view checked_scalar(std::string_view raw) {
  const std::string_view token = without_last_spaces(raw);
  if (token.empty()) fail_as_invalid_json("it ends early");
  if (!token.starts_with('"') && !is_bare_value(token))
    fail_as_invalid_json(quote(token, 30) + " is no value");
  return token;
}

}  // namespace

class JsonFields::Walk {
 public:
  Walk(std::vector<std::string> paths, std::string forbidden)
      : paths_(std::move(paths)), forbidden_(std::move(forbidden)), values_(paths_.size()) {}

  // malloc keeps freed blocks of up to 32 MiB resident, for each thread apart. Larger ones are
  // mapped, and cost only the pages that are touched.
  void map_memory() {
    constexpr size_t kCapacityThatIsMapped = 20 * kMiB;
    if (parser_.allocate(kCapacityThatIsMapped) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  std::span<const Bytes> find(Bytes text) {
    std::fill(values_.begin(), values_.end(), Bytes());
    text_ = text;
    json::document document = index(text);
    const char first = *checked(document.current_location());
    if (first != '{' && !forbidden_.empty())
      throw Error("only a JSON object can take another member");
    const std::string_view all = without_last_spaces({parsed_, text.size()});
    if (first == '{' || first == '[') {
      const char last = first == '{' ? '}' : ']';
      if (!all.ends_with(last))
        fail_as_invalid_json(fmt::format(R"(it does not end with "{}")", last));
      walk(checked(document.get_value()),
           {paths_.empty() ? 0 : ~uint64_t{0} >> (64 - paths_.size()), 0}, 0);
      if (document.current_location().error() == simdjson::SUCCESS)
        fail_as_invalid_json("there is more after the value");
    } else {
      const std::string_view token = checked_scalar(checked(document.raw_json_token()));
      if (token.end() != all.end()) fail_as_invalid_json("there is more after the value");
    }
    check_other_escapes();
    return values_;
  }

 private:
  // The paths that lead into a value, and how much of their text that has used.
  struct Prefix {
    uint64_t paths;
    size_t length;
  };

  // simdjson refuses invalid UTF-8, so it gets a copy in ASCII. Values are taken from the original.
  json::document index(Bytes text) {
    parsed_ = to_text(text).data();
    auto document = parser_.iterate(parsed_, text.size(), text.size() + kPadding);
    if (document.error() != simdjson::UTF8_ERROR) return checked(std::move(document));
    ascii_.clear();
    uint8_t* copy = ascii_.ensure_capacity(text.size());
    std::transform(text.begin(), text.end(), copy,
                   [](uint8_t byte) { return byte < 0x80 ? byte : uint8_t{'?'}; });
    copy[text.size()] = '\n';  // simdjson takes this byte for the next token of a cut text
    parsed_ = reinterpret_cast<const char*>(copy);
    return checked(parser_.iterate(parsed_, text.size(), text.size() + kPadding));
  }

  // simdjson checks only the strings that it decodes. The longest value is left to its decoder.
  void check_other_escapes() const {
    Bytes longest = text_.first(0);
    for (const Bytes value : values_) {
      if (value.size() > longest.size() && value[0] == '"') longest = value;
    }
    validate_escapes(to_text({text_.begin(), longest.begin()}));
    validate_escapes(to_text({longest.end(), text_.end()}));
  }

  Bytes original(const char* begin, const char* end) const {
    return text_.subspan(static_cast<size_t>(begin - parsed_), static_cast<size_t>(end - begin));
  }

  // Returns the end of the value.
  const char* walk(json::value value, Prefix prefix, size_t depth) {  // NOLINT(misc-no-recursion)
    const std::string_view token = value.raw_json_token();
    if (token[0] != '{' && token[0] != '[') {
      // simdjson would take the value for a name, and skip what follows it unchecked.
      if (*token.end() == ':') fail_as_invalid_json("a colon follows a value");
      return checked_scalar(token).end();
    }
    if (depth == kMaxJsonDepth) fail_as_invalid_json("it is nested more than 1,000 deep");
    const char* end = token.data() + 1;
    if (token[0] == '{') {
      for (auto next : checked(value.get_object())) {
        json::field member = checked(std::move(next));
        const bool needs_name = prefix.paths != 0 || (depth == 0 && !forbidden_.empty());
        const std::string_view name = needs_name ? name_of(member) : "";
        if (depth == 0 && needs_name && !forbidden_.empty() && name == forbidden_) {
          throw Error(fmt::format(
              "it already has a member {}, which this job adds; rename that member", quote(name)));
        }
        end = walk_child(member.value(), name, prefix, depth);
      }
    } else {
      size_t position = 0;
      for (auto next : checked(value.get_array())) {
        end = walk_child(checked(next), prefix.paths == 0 ? "" : std::to_string(position++), prefix,
                         depth);
      }
    }
    while (is_space(*end)) ++end;
    return end + 1;
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  const char* walk_child(json::value child, std::string_view name, Prefix prefix, size_t depth) {
    uint64_t ending = 0;
    Prefix inner{0, prefix.length + name.size() + 1};
    for (uint64_t rest = prefix.paths; rest != 0; rest &= rest - 1) {
      const auto path = static_cast<size_t>(std::countr_zero(rest));
      const std::string_view left = std::string_view(paths_[path]).substr(prefix.length);
      if (!left.starts_with(name) || (left.size() > name.size() && left[name.size()] != '.'))
        continue;
      (left.size() == name.size() ? ending : inner.paths) |= uint64_t{1} << path;
    }
    const char* begin = child.raw_json_token().data();
    const char* end = walk(child, inner, depth + 1);
    for (; ending != 0; ending &= ending - 1)
      values_[static_cast<size_t>(std::countr_zero(ending))] = original(begin, end);
    return end;
  }

  std::string_view name_of(json::field& member) {
    const char* begin = member.key().raw();
    const char* end = begin;
    bool escaped = false;
    for (; *end != '"'; ++end) {
      if (*end != '\\') continue;
      escaped = true;
      ++end;
    }
    if (!escaped) return to_text(original(begin, end));
    name_.clear();
    append_unescaped(original(begin, end), name_);
    return to_text(name_.bytes());
  }

  std::vector<std::string> paths_;
  std::string forbidden_;
  std::vector<Bytes> values_;
  json::parser parser_;
  Bytes text_;
  const char* parsed_ = nullptr;
  ByteBuffer ascii_;
  ByteBuffer name_;
};

JsonFields::JsonFields(std::vector<std::string> paths, std::string forbidden)
    : walk_(std::make_unique<Walk>(std::move(paths), std::move(forbidden))) {}

JsonFields::~JsonFields() = default;

void JsonFields::map_memory() { walk_->map_memory(); }

std::span<const Bytes> JsonFields::find(Bytes text) { return walk_->find(text); }

void append_json_string(std::string_view text, ByteBuffer& out) {
  out.push_back('"');
  for (const uint8_t byte : to_bytes(text)) {
    if (byte < ' ' || byte == '"' || byte == '\\') {
      out.append(fmt::format("\\u{:04x}", byte));
    } else {
      out.push_back(byte);
    }
  }
  out.push_back('"');
}

}  // namespace keysieve
