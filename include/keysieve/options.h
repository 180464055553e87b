// What every job takes and returns.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

namespace keysieve {

enum class Format { by_extension, lines, csv, tsv, jsonl, binary, parquet };
enum class Quote { by_content, doubled, backslash, none };
enum class KeyType { text, u32, i32, u64, i64 };

// What makes two keys the same. A saved filter or seen-set holds these, and refuses others.
struct KeySettings {
  KeyType type = KeyType::text;
  bool ignore_case = false;
  bool trim = false;
  bool url = false;                      // keys that are URLs count by their normal form
  std::set<std::string> dropped_params;  // names in a URL's query; a star matches any text

  // The version of the URL normalization rules. A saved filter or seen-set imposes its own.
  unsigned url_version = 2;

  bool operator==(const KeySettings&) const = default;
};

// Near-duplicates, by the Jaccard index of their keys' sets of shingles, as MinHash estimates it.
struct Near {
  double similarity = 0.8;  // 0.5 to 1, which matches only equal token sequences
  uint64_t shingle = 5;     // tokens in a row, up to 64
  uint64_t seed = 0;

  bool operator==(const Near&) const = default;
};

struct Input {
  std::vector<std::string> paths;  // files, directories or "-"; none means standard input
  Format format = Format::by_extension;
  // Column names, positions from 1, or JSON paths; none: the record. A name that is a number or
  // begins with a quote is quoted as in CSV.
  std::vector<std::string> key;
  KeySettings settings;
  std::optional<char> delimiter;
  std::optional<bool> header;  // by default there is one, but a row of numbers is refused
  uint64_t skip = 0;           // lines above the header
  bool nul_terminated = false;
  Quote quote = Quote::by_content;
  std::vector<std::string> nulls;    // more spellings of a missing field
  std::string encoding;              // as iconv names it; empty: UTF-8, or any bytes
  std::vector<std::string> include;  // globs that pick the files of directories; none: all
  // In place of `key`: the columns or top-level JSON members that are no part of it.
  std::vector<std::string> except;
  // A field that identifies each record, for a file of matches and an index of near-duplicates.
  std::string id;
};

// Standard output, unless one of these is set.
struct Output {
  std::string file;
  std::string folder;  // one file for each input
};

// How long after it was last written a seen-set's key counts as seen.
using Lifetime = std::chrono::milliseconds;

enum class DeviceChoice { automatic, cpu, gpu };

struct Progress {
  uint64_t records = 0;
  uint64_t bytes = 0;
  std::optional<uint64_t> total_bytes;  // unknown for a pipe
  unsigned pass = 1;
  bool finished = false;                  // this pass has read all its input
  std::optional<uint64_t> total_records;  // of rows in memory, which have no bytes to count
};

struct Summary;
struct Workers;

struct Resources {
  DeviceChoice device = DeviceChoice::automatic;
  int gpu = 0;
  unsigned threads = 0;         // 0: as many as the container allows
  uint64_t memory = 0;          // cap on peak resident bytes; 0: follow the memory available
  std::string temp_dir;         // empty: TMPDIR, else a directory on disk
  std::string instruction_set;  // one of instruction_sets(); empty: the best
  // Both are called from the job's threads. Calls to one of them never overlap.
  std::function<void(const Progress&)> on_progress;
  std::function<void(const std::string&)> on_notice;
  // Called when all that is left is to commit the outputs. If it throws, none is.
  std::function<void(const Summary&)> before_commit;
  // On a request to stop, the job throws Stopped, and commits nothing.
  std::stop_token stop;
  // For the jobs of stages.h. `temp_dir` must then be one that all see, and is by default the
  // output's directory. The rest of these is for this process alone.
  const Workers* workers = nullptr;
};

struct FileSummary {
  std::string path;
  uint64_t records_in = 0;
  std::optional<uint64_t> records_out;  // absent for a job that does not write the file's records
};

// The records that a near-duplicate job has matched with another.
struct NearSummary {
  struct Similarity {
    double similarity;  // as estimated, and rounded down to a multiple of 0.05
    uint64_t records;
  };
  struct Group {
    std::string path;  // of the record that they match: an input file, or a saved index
    uint64_t row;      // that record's number there, from 1
    uint64_t records;  // that match it
  };

  std::vector<Similarity> similarities;  // the highest first
  std::vector<Group> largest_groups;     // up to 10, the largest first
};

// The parts of Summary::seconds. Where threads overlap phases, each gets its share of their time.
struct PhaseSeconds {
  double startup = 0;
  double reading = 0;  // with decompression and parsing
  double copying = 0;  // waiting for copies to a GPU
  double grouping = 0;
  double writing = 0;
};

struct Summary {
  uint64_t records_in = 0;
  std::optional<uint64_t> records_out;  // absent for a job that writes no records
  uint64_t records_without_key = 0;
  uint64_t bytes_in = 0;
  uint64_t bytes_spilled = 0;
  double seconds = 0;
  std::string format;
  // What tables were read with, or "mixed". Empty for other formats.
  std::string delimiter;
  std::string quote;
  std::string device;
  unsigned threads = 0;
  std::vector<FileSummary> files;        // in the order of reading
  std::vector<FileSummary> other_files;  // of the second input of intersect and subtract
  PhaseSeconds phase_seconds;
  std::optional<NearSummary> near;
};

// The format that the input's files have by their names, unless it is given.
Format format_of(const Input& input);

std::string name_of(KeyType type);

// "1.2.3".
std::string version();
bool built_with_cuda();

// The instruction sets that this processor has, best first.
std::vector<std::string> instruction_sets();

// Removes the unfinished outputs of running jobs, which then block. For a program that is about to
// end on a signal; call it from an ordinary thread, not from a handler.
void remove_temporary_files();

}  // namespace keysieve
