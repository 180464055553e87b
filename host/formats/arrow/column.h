// A view of an Arrow array. The interface tells no buffer's size, but whatever else can be checked
// is, so a malformed array is an Error.
#pragma once

#include <vector>

#include "host/runtime/bytes.h"
#include "keysieve/arrow.h"

namespace keysieve {

class Column;

// A value, at an index that includes its array's offset. A null has no column.
struct Cell {
  const Column* column = nullptr;
  size_t at = 0;
};

class Column {
 public:
  enum class Kind : uint8_t {
    null,
    boolean,
    integer,
    floating,
    decimal,
    text,  // or bytes, as are the next two
    text_view,
    fixed_text,
    uuid,
    date,
    time,
    timestamp,
    duration,
    interval,
    list,
    list_view,
    fixed_list,
    map,
    structure,
    // No cell is of these: they lead to their child's.
    member,
    dictionary,
    run_ends,
  };

  // `path` leads through structs to the member that is wanted. Throws for a type that has no key.
  Column(const ArrowSchema& schema, const ArrowArray& array, std::span<const uint32_t> path = {},
         int depth = 0);

  Cell cell(size_t index) const {
    if (index >= length_) fail("an index is out of range");
    const size_t at = offset_ + index;
    if (validity_ != nullptr && !bit(validity_, at)) return {};
    return kind_ < Kind::member && kind_ != Kind::null ? Cell{this, at} : cell_within(at);
  }
  // The first of `count` cells that lie side by side, if the array shows that none is null.
  Cell dense_cells(size_t first, size_t count) const;

  Kind kind() const { return kind_; }
  bool is_text() const { return kind_ >= Kind::text && kind_ <= Kind::fixed_text; }
  // False if each cell is a number, a time or the like.
  // NOLINTNEXTLINE(misc-no-recursion)
  bool may_be_long() const {
    return kind_ >= Kind::member ? children_.back().may_be_long()
                                 : is_text() || kind_ >= Kind::list;
  }
  size_t width() const { return width_; }
  bool is_signed() const { return is_signed_; }
  bool has_zone() const { return has_zone_; }
  // Digits after the point, of a decimal or of seconds.
  int scale() const { return scale_; }
  std::string_view name() const { return name_; }
  const std::vector<Column>& children() const { return children_; }
  // The indexes of a struct's, in byte order of their names.
  const std::vector<size_t>& by_name() const { return by_name_; }

  // These take a cell's index.
  bool flag(size_t at) const { return bit(values_, at); }
  Bytes fixed(size_t at) const { return {values_ + at * width_, width_}; }
  int64_t integer(size_t at) const { return integer_in(values_, at); }
  Bytes text(size_t at) const {
    if (kind_ != Kind::text) return kind_ == Kind::text_view ? viewed_text(at) : fixed(at);
    const int64_t begin = integer(at);
    const int64_t end = integer(at + 1);
    if (begin < 0 || end < begin || end > text_bytes_) fail("its offsets fall");
    return {extra_ + begin, static_cast<size_t>(end - begin)};
  }
  // The first item and the end, in the child.
  std::pair<size_t, size_t> items(size_t at) const;
  // Of Kind::text: all its bytes.
  Bytes all_text() const { return {extra_, static_cast<size_t>(text_bytes_)}; }

  [[noreturn]] static void fail(std::string_view how);

 private:
  static bool bit(const uint8_t* bits, size_t at) { return (bits[at / 8] >> at % 8 & 1) != 0; }
  template <class T>
  static T load(const uint8_t* values, size_t at) {
    T value;
    std::memcpy(&value, values + at * sizeof value, sizeof value);
    return value;
  }
  int64_t integer_in(const uint8_t* values, size_t at) const {
    if (width_ == 4)
      return is_signed_ ? load<int32_t>(values, at) : int64_t{load<uint32_t>(values, at)};
    if (width_ == 8) return load<int64_t>(values, at);
    if (width_ == 2) return is_signed_ ? load<int16_t>(values, at) : load<uint16_t>(values, at);
    return is_signed_ ? load<int8_t>(values, at) : values[at];
  }

  bool read_format(std::string_view format);
  void find_buffers(const ArrowArray& array);
  void add_children(const ArrowSchema& schema, const ArrowArray& array,
                    std::span<const uint32_t> path, int depth);
  Cell cell_within(size_t at) const;
  Bytes viewed_text(size_t at) const;

  Kind kind_ = Kind::null;
  bool is_signed_ = true;
  bool has_zone_ = false;
  int scale_ = 0;
  size_t width_ = 0;  // of a value, an offset or an index; or a fixed list's items
  size_t length_ = 0;
  size_t offset_ = 0;
  const uint8_t* validity_ = nullptr;
  const uint8_t* values_ = nullptr;
  const uint8_t* extra_ = nullptr;  // text, or sizes
  int64_t text_bytes_ = 0;
  std::span<const void* const> viewed_;
  std::string_view name_;
  std::vector<Column> children_;
  std::vector<size_t> by_name_;
};

}  // namespace keysieve
