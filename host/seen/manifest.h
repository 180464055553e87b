// The file that says which runs make up a seen-set. Replacing it is the commit.
#pragma once

#include <vector>

#include "host/io/new_file.h"
#include "host/records/column_orders.h"
#include "host/records/stored_settings.h"
#include "kernels/fingerprint.h"

namespace keysieve {

inline constexpr const char* kManifestName = "manifest";

// Milliseconds since 1970, at which a key was written.
using Date = uint64_t;
// That of a key that has been removed, or never added.
inline constexpr Date kNoDate = 0;

struct RunName {
  uint64_t id;
  uint64_t keys;
  Date earliest;
  Date latest;
  uint64_t id_bytes = 0;  // of a segment's records

  // Then each key has its own date, in seconds.
  bool has_dates() const { return earliest != latest; }
  std::string file_name() const;
  bool operator==(const RunName&) const = default;
};

// Tells an output file again later.
struct OutputStamp {
  uint64_t inode;
  uint64_t bytes;
  uint64_t modified_ns;

  static OutputStamp of(const struct stat& about);
  bool operator==(const OutputStamp&) const = default;
};

// What the signatures of an index of near-duplicates depend on.
struct StoredNear {
  // Of the tokens, the hashes and the bands.
  static constexpr uint16_t kAlgorithmVersion = 1;

  Near near;
  uint16_t algorithm_version;
  uint16_t values_per_band;
  uint32_t unicode_version;

  static StoredNear of(const Near& near);
};
static_assert(sizeof(StoredNear) == 32);

// As options: "--near 0.8 --shingle 5 --seed 0".
std::string describe(const Near& near);

struct Manifest {
  static constexpr size_t kMaxOutputs = 16;

  HashKey hash_key{};
  KeySettings settings;
  std::vector<RunName> runs;         // oldest first
  std::vector<OutputStamp> outputs;  // of the latest commits

  uint64_t keys = 0;  // that the set holds; its runs may also have older dates, and removals

  struct Undo {
    OutputStamp output;  // or zeros
    uint64_t keys;       // that the set held before
  };
  // If the newest run has just what the last commit that changed the set added.
  std::optional<Undo> undo;
  ColumnOrders columns;
  uint64_t bytes = 0;              // of the file that was read
  std::optional<StoredNear> near;  // its runs are then segments; see near_segment.h

  // Whether a key may be in several runs, of which the newest counts.
  bool has_layers() const;

  // The settings of an index of near-duplicates.
  std::optional<Near> get_near() const { return near ? std::optional(near->near) : std::nullopt; }
  // Throws Error for such an index.
  void require_exact(const std::string& directory) const;

  // Nothing if the directory has none.
  static std::optional<Manifest> read(const std::string& directory);
  void write(const File& file) const;
};

[[noreturn]] void fail_as_damaged(const std::string& name, std::string_view how);

}  // namespace keysieve
