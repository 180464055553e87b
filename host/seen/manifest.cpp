#include "host/seen/manifest.h"
#include "host/runtime/text.h"
#include "host/similarity/signature.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>

namespace keysieve {
namespace {

constexpr std::array<char, 8> kManifestMagic{'\x89', 'K', 'S', 'S', '\r', '\n', '\x1a', '\n'};
// Version 4 has the layout of version 3, and is written only for URL rules of version 2.
// Version 5 is written only for an index of near-duplicates.
constexpr uint32_t kManifestVersion = 5;
constexpr size_t kLongestManifest = 4 * kMiB;

struct ManifestHeader {
  std::array<char, 8> magic;
  uint32_t version;
  uint16_t runs;
  uint16_t outputs;
  HashKey hash_key;
  StoredSettings settings;
};
static_assert(sizeof(ManifestHeader) == 40);

// Follows the outputs, from version 2 on.
struct ManifestTail {
  OutputStamp undoable_output;
  uint32_t can_undo;
  uint32_t words;
};
static_assert(sizeof(ManifestTail) == 32);

// Follows that, from version 3 on.
struct KeyCounts {
  uint64_t now;
  uint64_t after_undo;
};

uint64_t count_keys(std::span<const RunName> runs) {
  uint64_t keys = 0;
  for (const RunName& run : runs) keys += run.keys;
  return keys;
}

}  // namespace

StoredNear StoredNear::of(const Near& near) {
  return {near, kAlgorithmVersion, static_cast<uint16_t>(Bands(near.similarity).values_per_band()),
          StoredSettings::of({.ignore_case = true}).unicode_version};
}

std::string describe(const Near& near) {
  return fmt::format("--near {} --shingle {} --seed {}", near.similarity, near.shingle, near.seed);
}

void Manifest::require_exact(const std::string& directory) const {
  if (!get_near()) return;
  throw Error(
      fmt::format("{} is an index of near-duplicates, and this job needs an exact seen-set; the "
                  "index works with "
                  "dedup {}, seen add and seen query",
                  quote(directory), describe(near->near)));
}

bool Manifest::has_layers() const { return count_keys(runs) != keys; }

void fail_as_damaged(const std::string& name, std::string_view how) {
  throw Error(
      fmt::format("the seen-set is damaged: {} {}; restore the set from a copy", name, how));
}

std::string RunName::file_name() const { return fmt::format("run-{:016x}", id); }

OutputStamp OutputStamp::of(const struct stat& about) {
  const FileVersion version = FileVersion::of(about);
  return {version.inode, version.bytes, version.modified_ns};
}

std::optional<Manifest> Manifest::read(const std::string& directory) {
  const std::optional<File> file =
      File::try_open(directory + "/" + kManifestName, O_RDONLY, 0, {ENOENT, ENOTDIR});
  if (!file) return std::nullopt;
  std::vector<uint8_t> content(std::min<size_t>(file->status().st_size, kLongestManifest));
  content.resize(file->read_at(content, 0));
  ManifestHeader header{};
  uint32_t crc = 0;
  if (content.size() < sizeof header + sizeof crc) fail_as_damaged(file->name(), "is cut short");
  Bytes rest = Bytes(content).first(content.size() - sizeof crc);
  std::memcpy(&crc, rest.data() + rest.size(), sizeof crc);
  if (crc != checksum(rest)) fail_as_damaged(file->name(), "fails its checksum");
  const auto require = [&](bool holds) {
    if (!holds) fail_as_damaged(file->name(), "has impossible values");
  };
  const auto take = [&](auto items) {
    const MutableBytes raw = to_mutable_bytes(items);
    require(raw.size() <= rest.size());
    std::copy_n(rest.begin(), raw.size(), raw.begin());
    rest = rest.subspan(raw.size());
  };
  take(std::span(&header, 1));
  require(header.magic == kManifestMagic);
  if (header.version > kManifestVersion) {
    throw Error(fmt::format("{} has format version {}, which needs a newer keysieve", file->name(),
                            header.version));
  }
  require(header.settings.settings().has_value());
  header.settings.check_case_folding(file->name());
  Manifest manifest{header.hash_key, *header.settings.settings(), std::vector<RunName>(header.runs),
                    std::vector<OutputStamp>(header.outputs)};
  manifest.bytes = content.size();
  const Date written =
      std::max<Date>(FileVersion::of(file->status()).modified_ns / 1'000'000, 1000);
  for (RunName& run : manifest.runs) {
    run.earliest = run.latest = written;
    take(std::span(&run.id, 1));
    take(std::span(&run.keys, 1));
    if (header.version >= 3) take(std::span(&run.earliest, 1));
    if (header.version >= 3) take(std::span(&run.latest, 1));
    if (header.version >= 5) take(std::span(&run.id_bytes, 1));
    require(run.earliest <= run.latest);
  }
  take(std::span(manifest.outputs));
  ManifestTail tail{};
  if (header.version >= 2) take(std::span(&tail, 1));
  require(tail.can_undo <= std::min<uint32_t>(header.runs, 1));
  const uint64_t in_runs = count_keys(manifest.runs);
  KeyCounts counts{in_runs, tail.can_undo != 0 ? in_runs - manifest.runs.back().keys : 0};
  if (header.version >= 3) take(std::span(&counts, 1));
  if (header.version >= 5) {
    StoredNear& stored = manifest.near.emplace();
    take(std::span(&stored, 1));
    if (stored.algorithm_version > StoredNear::kAlgorithmVersion)
      throw Error(fmt::format("{} has signatures of version {}, which need a newer keysieve",
                              file->name(), stored.algorithm_version));
    require(stored.near.similarity >= 0.5 && stored.near.similarity < 1 &&
            stored.near.shingle >= 1 && stored.near.shingle <= kLongestShingle &&
            counts.now == in_runs &&
            stored.values_per_band == Bands(stored.near.similarity).values_per_band());
  }
  require(counts.now <= in_runs && counts.after_undo <= counts.now &&
          rest.size() == tail.words * sizeof(uint64_t));
  manifest.keys = counts.now;
  if (tail.can_undo != 0) manifest.undo = {tail.undoable_output, counts.after_undo};
  std::vector<uint64_t> words(tail.words);
  take(std::span(words));
  std::optional<ColumnOrders> columns = read_stored_words(words, manifest.settings);
  require(columns.has_value());
  manifest.columns = std::move(*columns);
  return manifest;
}

void Manifest::write(const File& file) const {
  const ManifestHeader header{kManifestMagic,
                              near                                   ? 5U
                              : StoredSettings::of(settings).url > 1 ? 4U
                                                                     : 3U,
                              static_cast<uint16_t>(runs.size()),
                              static_cast<uint16_t>(outputs.size()),
                              hash_key,
                              StoredSettings::of(settings)};
  ByteBuffer content;
  content.append(to_bytes(std::span(&header, 1)));
  for (const RunName& run : runs) {
    const std::array fields{run.id, run.keys, run.earliest, run.latest, run.id_bytes};
    content.append(to_bytes(std::span(fields).first(near ? 5 : 4)));
  }
  content.append(to_bytes(std::span(outputs)));
  const std::vector<uint64_t> words = stored_words(settings, columns);
  const ManifestTail tail{undo ? undo->output : OutputStamp{}, undo ? 1U : 0U,
                          static_cast<uint32_t>(words.size())};
  content.append(to_bytes(std::span(&tail, 1)));
  const KeyCounts counts{keys, undo ? undo->keys : 0};
  content.append(to_bytes(std::span(&counts, 1)));
  if (near) content.append(to_bytes(std::span(&*near, 1)));
  content.append(to_bytes(std::span(words)));
  const uint32_t crc = checksum(content.bytes());
  content.append(to_bytes(std::span(&crc, 1)));
  file.write(content.bytes());
}

}  // namespace keysieve
