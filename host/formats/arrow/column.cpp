#include "host/formats/arrow/column.h"

#include <fmt/format.h>

#include <charconv>
#include <ranges>

#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

using enum Column::Kind;

constexpr int kMaxTypeDepth = 128;
constexpr int kLargestScale = 1000;
constexpr size_t kViewBytes = 16;
constexpr int32_t kLongestInlineText = 12;

struct Layout {
  std::string_view format;
  Column::Kind kind;
  uint8_t width = 0;
  uint8_t scale = 0;
  bool is_signed = true;
};

// Those that end in a colon have parameters.
constexpr auto kLayouts = std::to_array<Layout>({
    {"n", null},
    {"b", boolean},
    {"c", integer, 1},
    {"C", integer, 1, 0, false},
    {"s", integer, 2},
    {"S", integer, 2, 0, false},
    {"i", integer, 4},
    {"I", integer, 4, 0, false},
    {"l", integer, 8},
    {"L", integer, 8, 0, false},
    {"e", floating, 2},
    {"f", floating, 4},
    {"g", floating, 8},
    {"d:", decimal, 16},
    {"u", text, 4},
    {"z", text, 4},
    {"U", text, 8},
    {"Z", text, 8},
    {"vu", text_view},
    {"vz", text_view},
    {"w:", fixed_text},
    {"tdD", date, 4},
    {"tdm", date, 8, 3},
    {"tts", time, 4},
    {"ttm", time, 4, 3},
    {"ttu", time, 8, 6},
    {"ttn", time, 8, 9},
    {"tss:", timestamp, 8},
    {"tsm:", timestamp, 8, 3},
    {"tsu:", timestamp, 8, 6},
    {"tsn:", timestamp, 8, 9},
    {"tDs", duration, 8},
    {"tDm", duration, 8, 3},
    {"tDu", duration, 8, 6},
    {"tDn", duration, 8, 9},
    {"tiM", interval, 4},
    {"tiD", interval, 8},
    {"tin", interval, 16},
    {"+l", list, 4},
    {"+L", list, 8},
    {"+vl", list_view, 4},
    {"+vL", list_view, 8},
    {"+w:", fixed_list},
    {"+m", map, 4},
    {"+s", structure},
    {"+r", run_ends},
});

// Empty unless the text is numbers between commas.
std::vector<int> numbers_in(std::string_view parameters) {
  std::vector<int> numbers;
  for (const auto part : std::views::split(parameters, ',')) {
    const auto [end, error] = std::from_chars(part.begin(), part.end(), numbers.emplace_back());
    if (error != std::errc() || end != part.end()) return {};
  }
  return numbers;
}

std::string_view get_extension(const ArrowSchema& schema) {
  const char* next = schema.metadata;
  const auto take_number = [&] {
    int32_t number = 0;
    std::memcpy(&number, std::exchange(next, next + sizeof number), sizeof number);
    return static_cast<size_t>(std::max(number, 0));
  };
  const auto take_text = [&] {
    const size_t size = take_number();
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (size_t pairs = next == nullptr ? 0 : take_number(); pairs > 0; --pairs) {
    const std::string_view key = take_text();
    const std::string_view value = take_text();
    if (key == "ARROW:extension:name") return value;
  }
  return "";
}

}  // namespace

void Column::fail(std::string_view how) {
  throw Error(fmt::format("an Arrow array is malformed: {}", how));
}

// NOLINTNEXTLINE(misc-no-recursion)
Column::Column(const ArrowSchema& schema, const ArrowArray& array, std::span<const uint32_t> path,
               int depth)
    : length_(static_cast<size_t>(array.length)),
      offset_(static_cast<size_t>(array.offset)),
      name_(schema.name == nullptr ? "" : schema.name) {
  if (depth > kMaxTypeDepth)
    throw Error(fmt::format("a column is nested more than {} deep", kMaxTypeDepth));
  if (schema.format == nullptr || array.length < 0 || array.offset < 0)
    fail("it has no size or type");
  if (!read_format(schema.format)) {
    throw Error(fmt::format("the column {} has Arrow's type {}, which cannot be a key; convert it",
                            quote(name_, 60), quote(schema.format, 60)));
  }
  if (kind_ == fixed_text && width_ == 16 && get_extension(schema) == "arrow.uuid") kind_ = uuid;
  find_buffers(array);
  add_children(schema, array, path, depth);
}

bool Column::read_format(std::string_view format) {
  const size_t colon = format.find(':');
  const std::string_view head =
      colon == std::string_view::npos ? format : format.substr(0, colon + 1);
  const auto* layout = std::ranges::find(kLayouts, head, &Layout::format);
  if (layout == kLayouts.end()) return false;
  kind_ = layout->kind;
  width_ = layout->width;
  scale_ = layout->scale;
  is_signed_ = layout->is_signed;
  has_zone_ = kind_ == timestamp && head != format;
  if (kind_ != decimal && kind_ != fixed_text && kind_ != fixed_list) return true;
  const std::vector<int> numbers = numbers_in(format.substr(head.size()));
  if (kind_ != decimal) {
    if (numbers.size() != 1 || numbers[0] < 0) return false;
    width_ = static_cast<size_t>(numbers[0]);
    return true;
  }
  if (numbers.size() < 2) return false;
  scale_ = numbers[1];
  if (numbers.size() > 2) width_ = static_cast<size_t>(numbers[2] / 8);
  return std::has_single_bit(width_) && width_ <= 32 && scale_ >= -kLargestScale &&
         scale_ <= kLargestScale;
}

void Column::find_buffers(const ArrowArray& array) {
  if (kind_ == null || kind_ == run_ends) return;
  const bool has_values = kind_ != structure && kind_ != fixed_list;
  const bool has_extra = kind_ == Kind::text || kind_ == text_view || kind_ == list_view;
  if (array.buffers == nullptr || array.n_buffers < 1 + has_values + has_extra)
    fail("it lacks a buffer");
  const std::span buffers(array.buffers, static_cast<size_t>(array.n_buffers));
  if (array.null_count != 0) validity_ = static_cast<const uint8_t*>(buffers[0]);
  if (has_values) values_ = static_cast<const uint8_t*>(buffers[1]);
  if (has_extra)
    extra_ = static_cast<const uint8_t*>(buffers[kind_ == text_view ? buffers.size() - 1 : 2]);
  if (kind_ == text_view) viewed_ = buffers.subspan(2, buffers.size() - 3);
  if (length_ == 0) return;
  if (kind_ == Kind::text && values_ != nullptr) text_bytes_ = integer(offset_ + length_);
  const bool needs_extra = kind_ == list_view || text_bytes_ != 0 || !viewed_.empty();
  if ((has_values && values_ == nullptr && (kind_ != fixed_text || width_ > 0)) ||
      (needs_extra && extra_ == nullptr)) {
    fail("it lacks a buffer");
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
void Column::add_children(const ArrowSchema& schema, const ArrowArray& array,
                          std::span<const uint32_t> path, int depth) {
  if (schema.dictionary != nullptr) {
    if (kind_ != Kind::integer || array.dictionary == nullptr) fail("it lacks its dictionary");
    kind_ = dictionary;
    children_.emplace_back(*schema.dictionary, *array.dictionary, path, depth + 1);
    return;
  }
  const int64_t expected = kind_ == structure  ? schema.n_children
                           : kind_ == run_ends ? 2
                                               : kind_ >= list;
  if (schema.n_children != expected || array.n_children != expected ||
      (!path.empty() && (kind_ != structure || path[0] >= expected))) {
    fail("it has the wrong number of children");
  }
  if (!path.empty()) {
    kind_ = member;
    children_.emplace_back(*schema.children[path[0]], *array.children[path[0]], path.subspan(1),
                           depth + 1);
    return;
  }
  for (int64_t i = 0; i < expected; ++i)
    children_.emplace_back(*schema.children[i], *array.children[i], path, depth + 1);
  if (kind_ == structure) {
    by_name_.assign_range(std::views::iota(size_t{0}, children_.size()));
    std::ranges::stable_sort(by_name_, {}, [&](size_t i) { return children_[i].name_; });
  }
  if (kind_ == run_ends && children_[0].kind_ != Kind::integer) fail("its runs have no ends");
}

// NOLINTNEXTLINE(misc-no-recursion)
Cell Column::cell_within(size_t at) const {
  if (kind_ == null) return {};
  if (kind_ == member) return children_[0].cell(at);
  if (kind_ == dictionary) return children_[0].cell(static_cast<size_t>(integer(at)));
  const Column& ends = children_[0];
  const auto runs = std::views::iota(size_t{0}, ends.length_);
  const auto run = std::ranges::partition_point(
      runs, [&](size_t i) { return std::cmp_less_equal(ends.integer(ends.offset_ + i), at); });
  return children_[1].cell(static_cast<size_t>(run - runs.begin()));
}

// NOLINTNEXTLINE(misc-no-recursion)
Cell Column::dense_cells(size_t first, size_t count) const {
  if (validity_ != nullptr || first + count > length_) return {};
  if (kind_ == member) return children_[0].dense_cells(offset_ + first, count);
  return kind_ < member && kind_ != null ? Cell{this, offset_ + first} : Cell{};
}

Bytes Column::viewed_text(size_t at) const {
  const uint8_t* view = values_ + at * kViewBytes;
  const auto size = load<int32_t>(view, 0);
  if (size < 0) fail("a text has a negative length");
  if (size <= kLongestInlineText) return {view + sizeof size, static_cast<size_t>(size)};
  const auto buffer = load<uint32_t>(view, 2);
  const auto begin = load<uint32_t>(view, 3);
  if (buffer >= viewed_.size() || int64_t{begin} + size > load<int64_t>(extra_, buffer))
    fail("a text lies outside its buffer");
  return {static_cast<const uint8_t*>(viewed_[buffer]) + begin, static_cast<size_t>(size)};
}

std::pair<size_t, size_t> Column::items(size_t at) const {
  if (kind_ == fixed_list) return {at * width_, (at + 1) * width_};
  const auto begin = static_cast<size_t>(integer(at));
  const size_t end = kind_ == list_view ? begin + static_cast<size_t>(integer_in(extra_, at))
                                        : static_cast<size_t>(integer(at + 1));
  if (end < begin) fail("its offsets fall");
  return {begin, end};
}

}  // namespace keysieve
