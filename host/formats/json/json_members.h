// A JSON record without some of its members, in a form that ignores order, spacing and escapes.
// Seen-sets and filters depend on that form, which docs/input.md specifies.
#pragma once

#include <vector>

#include "host/records/key_fields.h"
#include "host/runtime/bytes.h"

namespace keysieve {

// Takes padded text that JsonFields has checked.
class JsonMembers {
 public:
  JsonMembers(const std::vector<KeyField>& left_out, bool trims)
      : left_out_(left_out), trims_(trims) {}

  // It lasts until the next call, and is no longer than the text.
  Bytes canonical(Bytes text);
  // A bit for each name that the last text had.
  uint64_t names_met() const { return names_met_; }
  // The other members, as they are spelled.
  void write_kept(Bytes text, ByteBuffer& out);

 private:
  // Offsets in the canonical text.
  struct Member {
    uint32_t begin;
    uint32_t name_end;
    uint32_t end;
  };

  uint8_t next();
  Bytes take_string();
  void write_string(Bytes text);
  void write_value();
  void write_array();
  void write_object(bool is_record, ByteBuffer* spelled);
  bool leaves_out(Bytes name);
  void sort_members(size_t first);

  const std::vector<KeyField>& left_out_;
  bool trims_;
  uint64_t names_met_ = 0;
  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;
  bool has_escapes_ = false;  // of the last string
  ByteBuffer out_;
  ByteBuffer spare_;
  std::pmr::vector<Member> members_{buffer_memory()};  // of the objects that are open
};

}  // namespace keysieve
