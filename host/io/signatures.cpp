#include "host/io/signatures.h"

#include <array>

namespace keysieve {
namespace {

using namespace std::string_view_literals;

constexpr Signature packed(std::string_view bytes, Compression compression) {
  return {bytes, Content::compressed, {}, compression};
}
constexpr Signature foreign(std::string_view bytes, std::string_view description) {
  return {bytes, Content::foreign, description};
}

constexpr std::string_view kUtf32 = "UTF-32 text; use --encoding utf-32";
constexpr std::string_view kArrow = "a Feather or Arrow file; export it as CSV or JSON Lines";
constexpr std::string_view kArchive = "a 7z or RAR archive; unpack it";

constexpr std::array kSignatures{
    packed("\x1f\x8b\x08", Compression::gzip),
    packed("\x28\xb5\x2f\xfd", Compression::zstd),
    packed("?\x2a\x4d\x18", Compression::zstd),  // a skippable frame, as pzstd begins
    packed("\3757zXZ", Compression::xz),
    packed("BZh?1AY&SY", Compression::bzip2),
    packed("BZh?\x17rE8P\x90", Compression::bzip2),  // an empty one
    Signature{"\xef\xbb\xbf", Content::utf8_mark},
    Signature{"\xff\xfe\0\0"sv, Content::utf32, kUtf32},
    Signature{"\0\0\xfe\xff"sv, Content::utf32, kUtf32},
    Signature{"\xff\xfe", Content::utf16},
    Signature{"\xfe\xff", Content::utf16},
    foreign("?\x8b\x08", "gzip data whose first byte is damaged"),
    foreign("?\xb5\x2f\xfd", "zstd data whose first byte is damaged"),
    foreign("?Zh?1AY&SY", "bzip2 data whose first byte is damaged"),
    foreign("?7zXZ\0"sv, "xz data whose first byte is damaged"),
    foreign("\x89KSF\r\n\x1a", "a keysieve filter file, which holds no records"),
    foreign("\x89KSS\r\n\x1a", "part of a seen-set, which holds no records"),
    foreign("PAR1\x15", "a Parquet file; name it .parquet, or use --format parquet"),
    foreign("ARROW1\0\0"sv, kArrow),
    foreign("FEA1\0\0\0\0"sv, kArrow),
    foreign("\xff\xff\xff\xff??\0\0"sv, kArrow),
    foreign("SQLite format 3\0"sv, "an SQLite database; export its table as CSV"),
    foreign("\x93NUMPY", "a NumPy array; save it with tofile(), and use --format binary"),
    foreign("PK\x03\x04", "an xlsx workbook or another zip archive; save it as CSV, or unzip it"),
    foreign("\xd0\xcf\x11\xe0", "an xls workbook or another Office file; save it as CSV"),
    foreign("7z\xbc\xaf", kArchive),
    foreign("Rar!\x1a\x07", kArchive),
    foreign("]\0\0?\0"sv, "an lzma file; pipe it through xz -dc"),
    foreign("]\0\0\0\x01"sv, "an lzma file; pipe it through xz -dc"),
    foreign("]\0\0\0\x02"sv, "an lzma file; pipe it through xz -dc"),
    foreign("]\0\0\0\x04"sv, "an lzma file; pipe it through xz -dc"),
    foreign("LZIP\x01", "an lzip file; pipe it through lzip -dc"),
    foreign("\x04\x22\x4d\x18", "an LZ4 file; pipe it through lz4 -dc"),
    foreign("\xff\x06\0\0sNaPpY"sv, "a Snappy file; decompress it"),
    foreign("\x1f\x9d\x90", "a file of Unix compress; pipe it through gzip -dc"),
};

// Whether the bytes agree as far as both go.
bool agrees(const Signature& signature, std::string_view start) {
  const size_t count = std::min(signature.bytes.size(), start.size());
  return std::equal(start.begin(), start.begin() + count, signature.bytes.begin(),
                    [](char byte, char requested) {
                      return requested == '?' ? byte != '\n' : byte == requested;
                    });
}

bool is_undecided(const Signature& signature, Bytes start) {
  return start.size() < signature.bytes.size() && agrees(signature, to_text(start));
}

bool has_control_byte(Bytes start, uint8_t allowed, uint8_t also_allowed) {
  return std::ranges::any_of(start.first(std::min<size_t>(start.size(), 64)), [=](uint8_t byte) {
    return byte < '\t' && byte != allowed && byte != also_allowed;
  });
}

}  // namespace

bool looks_binary(Bytes start, uint8_t terminator) {
  return has_control_byte(start, terminator, terminator);
}

Signature compute_signature(Bytes start) {
  const std::string_view text = to_text(start);
  for (const Signature& signature : kSignatures) {
    if (text.size() >= signature.bytes.size() && agrees(signature, text)) return signature;
  }
  constexpr size_t kTarMagicAt = 257;
  if (text.size() > kTarMagicAt + 8 && text[kTarMagicAt - 1] == 0 &&
      text.substr(kTarMagicAt, 5) == "ustar") {
    return foreign("", "a tar archive; unpack it, and name the directory");
  }
  // These letters may begin a word too, and Hive's text has \x01 between its fields.
  if (text.starts_with("Obj\x01") && text.contains("avro."))
    return foreign("", "an Avro file; export it as CSV or JSON Lines");
  if (text.starts_with("ORC") && has_control_byte(start, 0, 1))
    return foreign("", "an ORC file; export it as CSV or JSON Lines");
  return {"", Content::text};
}

Signature sniff(BufferedStream& stream) {
  const auto undecided = [&](const Signature& one) { return is_undecided(one, stream.buffered()); };
  while (std::ranges::any_of(kSignatures, undecided) && stream.buffer_more(kKiB)) {
  }
  return compute_signature(stream.buffered());
}

bool ends_within_signature(Compression compression, Bytes all) {
  return std::ranges::any_of(kSignatures, [&](const Signature& signature) {
    return signature.compression == compression && is_undecided(signature, all);
  });
}

}  // namespace keysieve
