#include "host/filter/filter_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>

#include "host/io/file_names.h"
#include "host/records/output_name.h"
#include "host/records/stored_settings.h"
#include "host/runtime/text.h"
#include "host/simd/bit_count.h"

namespace keysieve {
namespace {

using Magic = std::array<char, 8>;
constexpr Magic kMagic{'\x89', 'K', 'S', 'F', '\r', '\n', '\x1a', '\n'};
constexpr uint32_t kVersion = 4;

// The oldest that can hold the filter.
uint32_t choose_version(StoredSettings settings, size_t words) {
  return settings.url != 0 ? 2U + settings.url : words > 0 ? 2 : 1;
}

struct Header {
  Magic magic;
  uint32_t version;
  uint16_t counts;
  uint16_t hashes;
  uint64_t blocks;
  uint64_t seed;
  uint64_t capacity;
  double error;
  StoredSettings settings;
  uint32_t words;
  uint32_t crc;

  uint32_t right_crc() const {
    return checksum(to_bytes(std::span(this, 1)).first(offsetof(Header, crc)));
  }
  bool makes_sense() const {
    const bool promise = capacity == 0 ? error == 0 : error > 0 && error < 1;
    return counts <= 1 && hashes >= 1 && hashes <= kMaxHashes && blocks >= 1 &&
           blocks <= kMaxBlocks && promise && settings.settings() &&
           version == choose_version(settings, words) && words <= kMaxStoredWords;
  }
};
static_assert(sizeof(Header) == 64);

}  // namespace

uint64_t filter_file_bytes(FilterShape shape) {
  return sizeof(Header) + shape.bytes() + sizeof(uint32_t);
}

void BlockCounter::add(std::span<const Block> chunk, FilterShape shape) {
  blocks_ += chunk.size();
  crc_ = checksum(to_bytes(chunk), crc_);
  set_bits_ += count_set_bits(chunk, shape.planes());
}

FilterReader::FilterReader(const std::string& path)
    : file_(File::open(path, O_RDONLY | O_NONBLOCK)) {
  const struct stat about = file_.status();
  Header header{};
  const size_t count =
      S_ISREG(about.st_mode) ? file_.read_at(to_mutable_bytes(std::span(&header, 1)), 0) : 0;
  if (header.magic != kMagic) fail("is not a keysieve filter file");
  if (count < sizeof header) fail("is cut short; restore it from a copy");
  if (header.crc != header.right_crc())
    fail("is damaged: its header fails the checksum; restore it from a copy");
  if (header.version > kVersion)
    fail(fmt::format("has format version {}, which needs a newer keysieve", header.version));
  if (header.version == 0 || !header.makes_sense())
    fail("is damaged: its header has impossible values");
  header.settings.check_case_folding(name());
  spec_ = {{header.blocks, header.hashes, header.counts != 0},
           header.seed,
           *header.settings.settings(),
           header.capacity,
           header.error};
  const auto size = static_cast<uint64_t>(about.st_size);
  std::vector<uint64_t> words(header.words);
  const uint64_t expected = filter_file_bytes(spec_.shape) + std::span(words).size_bytes();
  if (size != expected) {
    fail(fmt::format("is {}: it has {} bytes, and should have {}; restore it from a copy",
                     size < expected ? "cut short" : "damaged", with_commas(size),
                     with_commas(expected)));
  }
  read_exactly(to_mutable_bytes(std::span(words)), sizeof header + spec_.shape.bytes());
  std::optional<ColumnOrders> columns = read_stored_words(words, spec_.settings);
  if (!columns)
    fail("is damaged: its column orders or parameters are impossible; restore it from a copy");
  columns_ = std::move(*columns);
  columns_.mark_as_having_saved_keys();
  permissions_.restrict_to(path, about);
}

void FilterReader::fail(std::string_view problem) const {
  throw Error(fmt::format("{} {}", name(), problem));
}

void FilterReader::read_exactly(MutableBytes into, uint64_t offset) const {
  if (file_.read_at(into, offset) != into.size()) fail("was cut short while it was being read");
}

void FilterReader::read(std::span<Block> chunk) {
  const auto offset = [&] { return sizeof(Header) + tally_.blocks() * sizeof(Block); };
  read_exactly(to_mutable_bytes(chunk), offset());
  tally_.add(chunk, spec_.shape);
  if (tally_.blocks() * sizeof(Block) < spec_.shape.bytes()) return;
  uint32_t crc = 0;
  const std::vector<uint64_t> stored = stored_words(spec_.settings, columns_);
  const Bytes words = to_bytes(std::span(stored));
  read_exactly(to_mutable_bytes(std::span(&crc, 1)), offset() + words.size());
  if (crc != checksum(words, tally_.crc()))
    fail("is damaged: its bits fail the checksum; restore it from a copy");
}

FilterWriter::FilterWriter(const std::string& path, const FilterSpec& spec, Durability durability,
                           const OutputPermissions& permissions)
    : file_(path, permissions), spec_(spec), durability_(durability) {
  if (compression_by_extension(path) != Compression::none) {
    throw UsageError("a filter's bits don't compress; give it a name without ." +
                     get_extension(path));
  }
  check_output_name(path, Format::binary, "a filter");
  file_.set_durability(durability);
  set_columns({});
}

void FilterWriter::set_columns(const ColumnOrders& columns) {
  words_ = stored_words(spec_.settings, columns);
}

void FilterWriter::write(std::span<const Block> chunk) {
  if (tally_.blocks() == 0) {
    const FilterShape& shape = spec_.shape;
    Header header{kMagic,
                  choose_version(StoredSettings::of(spec_.settings), words_.size()),
                  static_cast<uint16_t>(shape.counts),
                  static_cast<uint16_t>(shape.hashes),
                  shape.blocks,
                  spec_.seed,
                  spec_.capacity,
                  spec_.error,
                  StoredSettings::of(spec_.settings),
                  static_cast<uint32_t>(words_.size()),
                  0};
    header.crc = header.right_crc();
    file_.file().write(to_bytes(std::span(&header, 1)));
  }
  tally_.add(chunk, spec_.shape);
  file_.file().write(to_bytes(chunk));
}

void FilterWriter::prepare(uint64_t max_keys) {
  spec_.check_fill(tally_.set_bits(), max_keys, file_.file().name());
  const Bytes words = to_bytes(std::span(words_));
  const uint32_t crc = checksum(words, tally_.crc());
  file_.file().write(words);
  file_.file().write(to_bytes(std::span(&crc, 1)));
  file_.prepare(durability_);
}

}  // namespace keysieve
