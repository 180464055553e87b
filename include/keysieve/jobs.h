// Whole jobs over files. Each gives what a loop over the records in input order gives, on any
// device. Jobs may run on several threads at once. They throw Error, and never print or exit. A
// program that writes to pipes should ignore SIGPIPE.
#pragma once

#include "keysieve/digest.h"
#include "keysieve/filter.h"
#include "keysieve/keys.h"

namespace keysieve {

enum class Keep { first, last, none, max, min };

// Decides among the records that the rules before it leave tied.
struct TieBreaker {
  Keep keep = Keep::first;
  std::string keep_by;
};

struct DedupOptions {
  Output output;
  Keep keep = Keep::first;
  std::string dropped;  // a file for the removed records
  bool mark = false;    // writes every record, with `duplicate` added
  // One pass through a Bloom filter, which may remove a record that is no duplicate.
  std::optional<FilterSizing> approximate;
  std::string seen;  // a seen-set: its keys are removed too, and it gains this run's
  bool read_only = false;
  // For Keep::max and min: a field of numbers, or of ISO 8601 dates and times, named as in a key.
  // A missing value loses to any other, and ties go to the first.
  std::string keep_by;
  bool counts = false;  // adds `count`: the number of records of the key
  // Writes every record, with `group` added: the number, from 1, of its key's surviving record.
  bool groups = false;
  uint64_t min_count = 1;          // keys with fewer records are removed
  std::optional<Lifetime> expire;  // for `seen`
  // Also removes each record that is near a kept one, which is then its survivor. Records are
  // decided in the order of `keep`. With `seen`, that directory is an index of near-duplicates.
  std::optional<Near> near;
  std::vector<TieBreaker> tie_breakers;  // after Keep::max or min; up to 4 fields in all
  // A file with a row for each duplicate and its survivor: JSON Lines, or CSV or Parquet by its
  // name.
  std::string matches;
};
Summary dedup(const Input& input, const DedupOptions& options = {},
              const Resources& resources = {});

struct DuplicatedOptions {
  Keep keep = Keep::first;
  std::string keep_by;
  KeySettings settings;
  std::optional<Near> near;
  std::vector<TieBreaker> tie_breakers;
};
// A byte for each row: 1 if dedup() would remove it. The result is no part of the memory cap.
std::vector<uint8_t> duplicated(const Rows& rows, const DuplicatedOptions& options = {},
                                const Resources& resources = {});

struct Counts {
  uint64_t records = 0;
  uint64_t distinct = 0;
  uint64_t once = 0;
  uint64_t repeated = 0;  // keys that occur more than once
  Summary summary;
};
Counts count(const Input& input, const Resources& resources = {});

// The most frequent keys, with ties in order of first appearance.
Summary top(const Input& input, uint64_t keys, const std::string& output = {},
            const Resources& resources = {});

struct MatchOptions {
  Output output;
  bool unique = false;
  std::string dropped;  // a file for the records that are not written
  // Keys match if they share a run of so many words, up to 64.
  std::optional<uint64_t> ngram;
  std::optional<Near> near;  // in place of `ngram`: keys match if they are near-duplicates
  std::string matches;       // as in DedupOptions, for each record that matches one of `other`
};
// The records of `input` whose key is, or is not, in `other`. `other` takes the input's key
// settings, and its `key` or `except` too unless it has its own or is made of lines. It then also
// takes the `id`, unless it has its own. If the input has fields and the other's names tell no
// format, the other needs one.
Summary intersect(const Input& input, const Input& other, const MatchOptions& options = {},
                  const Resources& resources = {});
Summary subtract(const Input& input, const Input& other, const MatchOptions& options = {},
                 const Resources& resources = {});

struct SplitOptions {
  std::string folder;
  uint64_t parts = 0;
  uint64_t seed = 0;
};
Summary split(const Input& input, const SplitOptions& options, const Resources& resources = {});

struct FingerprintOptions {
  Output output;
  Digest digest = Digest::md5;
  bool only = false;
};
Summary fingerprint(const Input& input, const FingerprintOptions& options = {},
                    const Resources& resources = {});

}  // namespace keysieve
