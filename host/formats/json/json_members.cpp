#include "host/formats/json/json_members.h"

#include "host/formats/json/json_fields.h"
#include "host/keys/unicode.h"

namespace keysieve {
namespace {

bool is_json_space(uint8_t byte) {
  return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

}  // namespace

Bytes JsonMembers::canonical(Bytes text) {
  names_met_ = 0;
  at_ = text.data();
  end_ = at_ + text.size();
  out_.clear();
  out_.ensure_capacity(text.size());
  next() == '{' ? write_object(true, nullptr) : write_value();
  return out_.bytes();
}

void JsonMembers::write_kept(Bytes text, ByteBuffer& out) {
  at_ = text.data();
  end_ = at_ + text.size();
  if (next() != '{') return out.append(text);
  out_.clear();
  out.push_back('{');
  write_object(true, &out);
  out.push_back('}');
}

// The next byte that is no space.
uint8_t JsonMembers::next() {
  while (is_json_space(*at_)) ++at_;
  return *at_;
}

// Decoded.
Bytes JsonMembers::take_string() {
  const std::string_view rest = to_text({at_ + 1, end_});
  size_t size = rest.find('"');
  has_escapes_ = rest.substr(0, size).contains('\\');
  // A quote is escaped if an odd number of backslashes go before it.
  while (has_escapes_ && (size - rest.find_last_not_of('\\', size - 1)) % 2 == 0)
    size = rest.find('"', size + 1);
  const Bytes spelled(at_ + 1, size);
  at_ += size + 2;
  if (!has_escapes_) return spelled;
  spare_.clear();
  append_unescaped(spelled, spare_);
  return spare_.bytes();
}

void JsonMembers::write_string(Bytes text) {
  uint8_t* end = out_.ensure_capacity((has_escapes_ ? 2 : 1) * text.size() + 2);
  *end++ = '"';
  if (has_escapes_) {
    for (const uint8_t byte : text) {
      if (byte == '"' || byte == '\\') *end++ = '\\';
      *end++ = byte;
    }
  } else {
    end = copy_padded(text, end);
  }
  *end++ = '"';
  out_.set_end(end);
}

// NOLINTBEGIN(misc-no-recursion): JsonFields limits the depth
void JsonMembers::write_value() {
  const uint8_t first = next();
  if (first == '{') return write_object(false, nullptr);
  if (first == '[') return write_array();
  if (first == '"') return write_string(trims_ ? trim_white_space(take_string()) : take_string());
  const uint8_t* begin = at_;
  while (at_ < end_ && !is_json_space(*at_) && *at_ != ',' && *at_ != '}' && *at_ != ']') ++at_;
  out_.append(Bytes(begin, at_));
}

void JsonMembers::write_array() {
  out_.push_back(*at_++);
  while (next() != ']') *at_ == ',' ? out_.push_back(*at_++) : write_value();
  out_.push_back(*at_++);
}

// Each member is followed by a comma until the last becomes the brace.
void JsonMembers::write_object(bool is_record, ByteBuffer* spelled) {
  out_.push_back(*at_++);
  const size_t first = members_.size();
  const auto size = [&] { return static_cast<uint32_t>(out_.size()); };
  while (next() != '}') {
    if (*at_ == ',') ++at_;
    next();
    const uint8_t* start = at_;
    const Bytes name = take_string();
    const bool is_kept = !is_record || !leaves_out(name);
    const uint32_t begin = size();
    write_string(name);
    const uint32_t name_end = size();
    next();
    out_.push_back(*at_++);
    write_value();
    if (!is_kept) {
      out_.truncate(begin);
      continue;
    }
    if (spelled != nullptr) {
      if (members_.size() > first) spelled->push_back(',');
      spelled->append(Bytes(start, at_));
    }
    out_.push_back(',');
    members_.push_back({begin, name_end, size()});
  }
  ++at_;
  if (members_.size() > first) {
    sort_members(first);
    out_.truncate(out_.size() - 1);
  }
  out_.push_back('}');
  members_.resize(first);
}
// NOLINTEND(misc-no-recursion)

bool JsonMembers::leaves_out(Bytes name) {
  const auto found = std::ranges::find(left_out_, to_text(name), &KeyField::name);
  if (found == left_out_.end()) return false;
  names_met_ |= uint64_t{1} << (found - left_out_.begin());
  return true;
}

// The last of several members with one name counts.
void JsonMembers::sort_members(size_t first) {
  const std::span members = std::span(members_).subspan(first);
  const auto name_of = [&](const Member& member) {
    return to_text({out_.data() + member.begin + 1, out_.data() + member.name_end - 1});
  };
  if (std::ranges::adjacent_find(members, std::greater_equal(), name_of) == members.end()) return;
  const size_t begin = members[0].begin;
  std::ranges::sort(members, {},
                    [&](const Member& member) { return std::pair(name_of(member), member.begin); });
  spare_.clear();
  spare_.ensure_capacity(out_.size() - begin);
  for (size_t i = 0; i < members.size(); ++i) {
    if (i + 1 < members.size() && name_of(members[i]) == name_of(members[i + 1])) continue;
    spare_.append(Bytes(out_.data() + members[i].begin, out_.data() + members[i].end));
  }
  out_.truncate(begin);
  out_.append(spare_.bytes());
}

}  // namespace keysieve
