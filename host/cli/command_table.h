// The commands and their options, as data. The parser, the help, the man page and the shell
// completions are all made from it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "keysieve/jobs.h"

namespace keysieve::cli {

// What the command line has said.
struct Arguments {
  std::vector<std::string> operands;
  std::vector<std::string> other_paths;  // if there are any, they are B and the operands are A
  Input input;
  std::vector<std::string> other_key;
  Format other_format = Format::by_extension;
  Output output;
  std::string dropped;
  std::string matches;
  std::string other_id;
  Resources resources;
  DedupOptions dedup;
  FilterSizing sizing;
  FilterKind kind = FilterKind::bloom;
  FilterQuery query = FilterQuery::present;
  Digest digest = Digest::md5;
  std::optional<uint64_t> number;
  std::optional<Lifetime> expire;
  std::optional<double> similarity;
  std::optional<uint64_t> shingle;
  std::optional<uint64_t> ngram;
  std::string like;
  std::string report;
  // Takes a result that is figures, as JSON, in place of standard output.
  std::function<void(const std::string&)> take_statistics;
  bool quiet = false;
  bool json = false;
  bool approximate = false;
  bool sized = false;
  bool has_keep = false;
  bool unique = false;
  bool only = false;
  bool write_new = false;
};

// The input is the operands from this one on.
Input input_from(const Arguments& arguments, ptrdiff_t first);

// Throws UsageError for --shingle alone.
std::optional<Near> near_from(const Arguments& arguments);
// The same for a command in which --seed has no other use.
std::optional<Near> near_only_from(const Arguments& arguments);

struct Option {
  std::string names;  // "-o,--output"
  std::string value;  // empty for a flag; "a|b" lists the choices
  std::string help;
  std::function<void(Arguments&, const std::string&)> set;
  std::string topic;  // for a shared option, the page of help that explains it
  bool repeats = false;

  std::vector<std::string> choices() const;
  std::vector<std::string> spellings() const;
};

inline constexpr size_t kAny = SIZE_MAX;
using Result = std::optional<Summary>;

struct Command {
  std::string name;  // "filter build"
  std::string operands;
  size_t min_operands;
  size_t max_operands;
  std::string help;
  std::vector<Option> options;
  std::vector<std::string> examples;
  // Returns the summary, if the job has one.
  std::function<Result(Arguments&)> run;
};

const std::vector<Command>& commands();

// Commands that share their first word.
struct Group {
  std::string name;
  std::string help;
};

const std::vector<Group>& groups();

// Options that several commands share. They are explained once, so that each help fits a screen.
struct Topic {
  std::string name;
  std::string help;
  std::vector<Option> options;
  std::vector<std::string> examples;
};

const std::vector<Topic>& topics();

std::vector<std::string> split_at(char separator, const std::string& text);

}  // namespace keysieve::cli
