// Runs a job through the public C++ API. It takes the part of keysieve's command line that the
// benchmark uses, and prints the members of --json that the benchmark checks.
#include <fmt/format.h>

#include <functional>
#include <map>
#include <set>

#include "bench/programs/program.h"
#include "keysieve/jobs.h"
#include "keysieve/seen.h"

namespace keysieve {
namespace {

struct Arguments {
  std::string command;
  Words paths;
  std::map<std::string, std::string> options;
};

Arguments parse(const Words& words) {
  const std::set<std::string> flags{"--json",   "--unique", "--only",
                                    "--approx", "--counts", "--url"};
  Arguments arguments{.command = words.at(0)};
  size_t i = 1;
  if (words[0] == "filter" || words[0] == "seen") arguments.command += " " + words.at(i++);
  for (; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.starts_with('-')) {
      arguments.options[word] = flags.contains(word) ? "" : words.at(++i);
    } else {
      arguments.paths.push_back(word);
    }
  }
  return arguments;
}

void print(const Counts& counts) {
  fmt::print(R"({{"records":{},"distinct":{},"once":{},"repeated":{}}})", counts.records,
             counts.distinct, counts.once, counts.repeated);
}

void print(const FilterInfo& info) {
  fmt::print(R"({{"bits":{},"estimated_keys":{}}})", info.bits, info.estimated_keys.value_or(0));
}

void print(const SeenInfo& info) { fmt::print(R"({{"keys":{}}})", info.keys); }

void run_job(const Words& words) {
  Arguments arguments = parse(words);
  const Words& paths = arguments.paths;
  const auto has = [&](const char* name) { return arguments.options.contains(name); };
  const auto value = [&](const char* name) { return has(name) ? arguments.options[name] : ""; };
  const auto input = [&](size_t i) {
    return Input{.paths = {paths.at(i)},
                 .key = has("-k") ? Words{value("-k")} : Words{},
                 .settings = {.type = value("--type") == "u32" ? KeyType::u32 : KeyType::text,
                              .url = has("--url")}};
  };
  const Output output{.file = value("-o")};
  const MatchOptions match{.output = output, .unique = has("--unique")};
  FilterSizing sizing;
  if (has("--capacity")) sizing.capacity = number_in(value("--capacity"));
  if (has("--error")) sizing.error = std::stod(value("--error"));
  DedupOptions kept{.output = output, .seen = value("--seen")};
  if (value("--keep") == "last") kept.keep = Keep::last;
  if (value("--keep").starts_with("max:")) {
    kept.keep = Keep::max;
    kept.keep_by = value("--keep").substr(4);
  }
  kept.counts = has("--counts");
  if (has("--near")) kept.near = Near{.similarity = std::stod(value("--near"))};
  if (has("--approx")) kept.approximate = sizing;

  const std::map<std::string, std::function<void()>> jobs{
      {"dedup", [&] { dedup(input(0), kept); }},
      {"count", [&] { print(count(input(0))); }},
      {"top", [&] { top(input(0), 10, output.file); }},
      {"intersect", [&] { intersect(input(0), input(1), match); }},
      {"subtract", [&] { subtract(input(0), input(1), match); }},
      {"split", [&] { split(input(0), {value("--output-dir"), number_in(value("-n"))}); }},
      {"fingerprint", [&] { fingerprint(input(0), {.output = output, .only = has("--only")}); }},
      {"filter build", [&] { build_filter(input(0), output.file, FilterKind::bloom, sizing); }},
      {"filter add", [&] { add_to_filter(paths.at(0), input(1)); }},
      {"filter query", [&] { query_filter(paths.at(0), input(1), FilterQuery::present, output); }},
      {"filter merge", [&] { merge_filters(paths, output.file); }},
      {"filter info", [&] { print(filter_info(paths.at(0))); }},
      {"filter plan", [&] { print(plan_filter(FilterKind::bloom, sizing)); }},
      {"seen add", [&] { add_to_seen(paths.at(0), input(1)); }},
      {"seen info", [&] { print(seen_info(paths.at(0))); }},
      {"seen check", [&] { print(check_seen(paths.at(0))); }},
  };
  jobs.at(arguments.command)();
}

}  // namespace
}  // namespace keysieve

int main(int count, char** words) { return run_program(count, words, keysieve::run_job); }
