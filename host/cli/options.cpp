#include "host/cli/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/cli/values.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve::cli {
namespace {

using Text = const std::string&;

std::string last_name(Text names) { return split_at(',', names).back(); }

unsigned small_count(std::string_view option, Text text) {
  const uint64_t count = parse_count(option, text);
  if (count == 0) throw UsageError(fmt::format("{} must be at least 1", option));
  return static_cast<unsigned>(std::min<uint64_t>(count, UINT32_MAX));
}

Option repeatable(Option option) {
  option.repeats = true;
  return option;
}

Option key_fields() {
  return repeatable({"-k,--key", "F[,F...]",
                     "Column names or positions, or JSON paths; default: all",
                     [](Arguments& a, Text text) {
                       for (Text field : split_fields(text)) a.input.key.push_back(field);
                     }});
}

Option excepted_fields() {
  return repeatable({"--except", "F[,F...]", "Use all columns or JSON members except these",
                     [](Arguments& a, Text text) {
                       for (Text field : split_fields(text)) a.input.except.push_back(field);
                     }});
}

Option header_flag(std::string name, std::string help, bool header) {
  return flag(std::move(name), std::move(help), [header](Arguments& a) {
    if (a.input.header == !header) throw UsageError("give --header or --no-header, not both");
    a.input.header = header;
  });
}

}  // namespace

std::vector<std::string> split_at(char separator, Text text) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::vector<std::string> Option::choices() const {
  if (!value.contains('|')) return {};
  std::vector<std::string> all = split_at('|', value);
  for (std::string& one : all) {
    if (one.ends_with(":F")) one.pop_back();
  }
  return all;
}

std::vector<std::string> Option::spellings() const { return split_at(',', names); }

Options operator+(Options a, const Options& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Options in_topic(Text topic, Options options) {
  for (Option& option : options) option.topic = topic;
  return options;
}

Option flag(std::string names, std::string help, std::function<void(Arguments&)> set) {
  return {std::move(names), "", std::move(help),
          [set = std::move(set)](Arguments& a, Text) { set(a); }};
}

Option choice(Text names, Text choices, std::string help,
              std::function<void(Arguments&, size_t)> set) {
  return {names, choices, std::move(help), [=, set = std::move(set)](Arguments& a, Text text) {
            const std::vector<std::string> all = split_at('|', choices);
            const auto found = std::find(all.begin(), all.end(), ascii_lower(text));
            if (found == all.end())
              throw UsageError(
                  fmt::format("{} takes {}, not {}", last_name(names), choices, quote(text, 60)));
            set(a, static_cast<size_t>(found - all.begin()));
          }};
}

// An unset shell variable must not turn the option off.
Option path(Text names, std::string value, std::string help,
            std::function<std::string&(Arguments&)> place) {
  return {names, std::move(value), std::move(help),
          [=, place = std::move(place)](Arguments& a, Text text) {
            if (text.empty()) throw UsageError(last_name(names) + " has an empty name");
            place(a) = text;
          }};
}

Option output_file(std::string help) {
  return path("-o,--output", "FILE", std::move(help),
              [](Arguments& a) -> auto& { return a.output.file; });
}

Option output_directory(std::string help) {
  return path("--output-dir", "DIR", std::move(help),
              [](Arguments& a) -> auto& { return a.output.folder; });
}

Option dropped_file(std::string help) {
  return path("--dropped", "FILE", std::move(help),
              [](Arguments& a) -> auto& { return a.dropped; });
}

Option number(Text names, std::string help) {
  return {names, "N", std::move(help),
          [=](Arguments& a, Text text) { a.number = parse_count(names, text); }};
}

Option seed() {
  return {"--seed", "N", "The hash key; default 0", [](Arguments& a, Text text) {
            a.sizing.seed = parse_count("--seed", text);
            a.sized = true;
          }};
}

Option id_field() {
  return {"--id", "F", "The field that identifies a record; an index keeps it",
          [](Arguments& a, Text text) { a.input.id = parse_one_field("--id", text); },
          kMatchesTopic};
}

Options matches_options() {
  const Options all{path("--matches", "FILE", "Write what matched what: JSON Lines, CSV or Parquet",
                         [](Arguments& a) -> auto& { return a.matches; }),
                    id_field()};
  return in_topic(kMatchesTopic, all);
}

Options near_options() {
  const Options all{{"--near", "S", "Also match near-duplicates: Jaccard index, 0.5 to 1",
                     [](Arguments& a, Text text) { a.similarity = parse_similarity(text); }},
                    {"--shingle", "N", "Tokens in each shingle; default 5",
                     [](Arguments& a, Text text) { a.shingle = parse_count("--shingle", text); }}};
  return in_topic(kNearTopic, all);
}

Option json() {
  return flag("--json", "Write the result as JSON", [](Arguments& a) { a.json = true; });
}

Option format(Text names, std::string help, std::function<Format&(Arguments&)> place) {
  return choice(names, "lines|csv|tsv|jsonl|binary|parquet", std::move(help),
                [place = std::move(place)](Arguments& a, size_t i) {
                  place(a) = static_cast<Format>(i + 1);
                });
}

Option query_flag(std::string name, std::string help, FilterQuery query) {
  return flag(std::move(name), std::move(help), [query](Arguments& a) {
    if (a.query != FilterQuery::present && a.query != query)
      throw UsageError("give one of --absent, --repeated and --mark");
    a.query = query;
  });
}

Option expiry(std::string help) {
  return {"--expire", "TIME", std::move(help),
          [](Arguments& a, Text text) { a.expire = parse_lifetime("--expire", text); }};
}

Option filter_kind() {
  return choice("--kind", "bloom|counter", "A counter filter also detects repeated keys",
                [](Arguments& a, size_t i) { a.kind = static_cast<FilterKind>(i); });
}

Options promise_options() {
  return {
      {"--capacity", "N", "Distinct keys to size for; default: records in files",
       [](Arguments& a, Text text) { a.sizing.capacity = parse_count("--capacity", text); }},
      {"--error", "P", "False-positive rate at capacity; default 1e-6",
       [](Arguments& a, Text text) { a.sizing.error = parse_probability("--error", text); }},
  };
}

Options sizing_options() {
  return promise_options() +
         Options{
             {"--bits", "M", "Size by bits instead, with no promised error",
              [](Arguments& a, Text text) { a.sizing.bits = parse_count("--bits", text); }},
             {"--hashes", "K", "Bits for each key, 1 to 32; goes with --bits",
              [](Arguments& a, Text text) { a.sizing.hashes = small_count("--hashes", text); }},
             seed(),
         };
}

Options key_options() {
  const Options all{
      excepted_fields(),
      repeatable({"--null", "TEXT", "Another spelling of a missing field; repeatable",
                  [](Arguments& a, Text text) { a.input.nulls.push_back(text); }}),
      choice("--type", "text|u32|i32|u64|i64", "Integer keys are decimal, or raw if binary",
             [](Arguments& a, size_t i) { a.input.settings.type = static_cast<KeyType>(i); }),
      flag("-i,--ignore-case", "Compare keys under Unicode case folding",
           [](Arguments& a) { a.input.settings.ignore_case = true; }),
      flag("--trim", "Ignore white space around each key field",
           [](Arguments& a) { a.input.settings.trim = true; }),
      flag("--url", "Compare keys as URLs, in their normal form",
           [](Arguments& a) { a.input.settings.url = true; }),
      repeatable({"--drop-param", "NAME", "URL parameter to ignore; * is a wildcard; repeatable",
                  [](Arguments& a, Text text) { a.input.settings.dropped_params.insert(text); }}),
  };
  return in_topic(kKeysTopic, all);
}

Options input_options() {
  const Options all{
      format("--format", "Default: by extension, else lines",
             [](Arguments& a) -> auto& { return a.input.format; }),
      {"-d,--delimiter", "C", "CSV or TSV delimiter; default: detected",
       [](Arguments& a, Text text) { a.input.delimiter = parse_delimiter(text); }},
      choice("--quote", "double|backslash|none", "CSV or TSV quoting; default: detected",
             [](Arguments& a, size_t i) { a.input.quote = static_cast<Quote>(i + 1); }),
      header_flag("--header", "The first row names the columns, even in numbers", true),
      header_flag("--no-header", "The first row is a record", false),
      {"--skip", "N", "Skip N lines above the header",
       [](Arguments& a, Text text) { a.input.skip = parse_count("--skip", text); }},
      path("--encoding", "NAME", "Convert from this to UTF-8; iconv -l lists them",
           [](Arguments& a) -> auto& { return a.input.encoding; }),
      repeatable({"--include", "GLOB", "In directories, read only these files; repeatable",
                  [](Arguments& a, Text text) { a.input.include.push_back(text); }}),
      flag("-z,--zero-terminated", "Records end in NUL",
           [](Arguments& a) { a.input.nul_terminated = true; }),
  };
  return in_topic(kInputTopic, all);
}

Options machine_options() {
  const Options all{
      {"--device", "auto|cpu|gpu", "Or gpu:N; auto takes a GPU for some large jobs",
       [](Arguments& a, Text text) { parse_device(text, a.resources); }},
      {"--threads", "N", "Default: what the container allows",
       [](Arguments& a, Text text) { a.resources.threads = small_count("--threads", text); }},
      {"--memory", "SIZE", "Cap on resident memory, 64M or more",
       [](Arguments& a, Text text) { a.resources.memory = parse_size("--memory", text); }},
      path("--temp-dir", "DIR", "Directory for the spill files of large jobs",
           [](Arguments& a) -> auto& { return a.resources.temp_dir; }),
  };
  return in_topic(kRunningTopic, all);
}

Options report_options() {
  const Options all{
      flag("-q,--quiet", "No summary and no progress bar", [](Arguments& a) { a.quiet = true; }),
      path("--report", "FILE", "Write the summary to FILE as JSON",
           [](Arguments& a) -> auto& { return a.report; }),
  };
  return in_topic(kRunningTopic, all);
}

Options job_options() {
  return Options{key_fields()} + key_options() + input_options() + machine_options() +
         report_options();
}

}  // namespace keysieve::cli
