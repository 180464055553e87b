// Seen-sets: exact sets of keys on disk, or indexes of near-duplicates, which dedup() reads and
// extends. What jobs.h says of jobs holds for these too.
#pragma once

#include "keysieve/options.h"

namespace keysieve {

struct SeenInfo {
  uint64_t keys = 0;
  uint64_t bytes = 0;
  uint64_t runs = 0;
  KeySettings settings;
  std::optional<Near> near;  // set for an index of near-duplicates, whose keys are the kept records
};

// Makes an empty set. One that is like another can be merged with it.
void init_seen(const std::string& path, const std::string& like = {},
               const Resources& resources = {});

// Creates the set if it is absent. Keys that it holds keep their dates, unless they have expired.
// The summary's records_out is the number of keys that were new, or had expired.
// `near` starts an index of near-duplicates. An index gains the records that dedup() would keep.
Summary add_to_seen(const std::string& path, const Input& input, const Resources& resources = {},
                    std::optional<Lifetime> expire = {}, std::optional<Near> near = {});

// These two take their key settings from the set, and refuse an input that asks for others. The
// first's records_out is the number of keys that it forgets.
Summary remove_from_seen(const std::string& path, const Input& input,
                         const Resources& resources = {});

struct SeenQuery {
  Output output;
  bool absent = false;  // writes the records whose keys the set lacks
  bool mark = false;    // writes every record, with `seen` added
  std::optional<Lifetime> expire;
  std::string matches;  // as in DedupOptions; needs an index of near-duplicates
};
Summary query_seen(const std::string& path, const Input& input, const SeenQuery& query = {},
                   const Resources& resources = {});

struct SeenChange {
  uint64_t keys_before = 0;
  uint64_t keys = 0;
};
// Forgets the keys that have expired, and frees their space.
SeenChange expire_seen(const std::string& path, Lifetime lifetime, const Resources& resources = {});
// Adds the keys of other sets, each with its latest date. A set that is absent starts like them.
SeenChange merge_seen(const std::string& path, const std::vector<std::string>& others,
                      const Resources& resources = {});

struct SeenUndo {
  uint64_t forgotten = 0;
  uint64_t keys = 0;  // that are left
};
// Forgets the last commit that added keys. Throws if that has been undone already.
SeenUndo undo_seen(const std::string& path, const Resources& resources = {});

SeenInfo seen_info(const std::string& path);
// Reads every byte, and throws if one is wrong.
SeenInfo check_seen(const std::string& path);

}  // namespace keysieve
