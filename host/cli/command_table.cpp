#include "host/cli/command_table.h"

#include "host/cli/options.h"
#include "host/cli/results.h"
#include "host/cli/seen_commands.h"
#include "host/cli/two_inputs.h"
#include "host/cli/values.h"
#include "keysieve/error.h"

namespace keysieve::cli {
namespace {

const std::string& filter_output(const Arguments& a) {
  if (a.output.file.empty()) throw UsageError("name the filter's file with -o");
  return a.output.file;
}

Result run_dedup(Arguments& a) {
  const FilterSizing& sizing = a.sizing;
  a.dedup.near = near_from(a);
  if (!a.approximate && (sizing.capacity || sizing.error || sizing.bits || sizing.hashes)) {
    throw UsageError(
        "--capacity, --error, --bits and --hashes are for --approx; exact dedup needs no size");
  }
  if (a.sized && !a.approximate && !a.dedup.near)
    throw UsageError("--seed is for --approx and --near; exact dedup gives one result under any");
  if (a.approximate) a.dedup.approximate = sizing;
  a.dedup.output = a.output;
  a.dedup.dropped = a.dropped;
  a.dedup.matches = a.matches;
  a.dedup.expire = a.expire;
  return dedup(input_from(a, 0), a.dedup, a.resources);
}

Options survivor_options() {
  const Options all{dropped_file("Also write the removed records to FILE"),
                    flag("--mark", "Write every record, with duplicate added: 1 or 0",
                         [](Arguments& a) { a.dedup.mark = true; }),
                    flag("--counts", "Add a count field: the key's number of records",
                         [](Arguments& a) { a.dedup.counts = true; }),
                    flag("--groups", "Write every record, with group: its survivor's number",
                         [](Arguments& a) { a.dedup.groups = true; }),
                    {"--min-count", "N", "Only keys that occur at least N times",
                     [](Arguments& a, const std::string& text) {
                       a.dedup.min_count = parse_count("--min-count", text);
                     }}};
  return in_topic(kSurvivorsTopic, all);
}

Options seen_options() {
  const Options all{
      path("--seen", "DIR", "Also remove keys in this seen-set, and add new ones",
           [](Arguments& a) -> auto& { return a.dedup.seen; }),
      flag("--read-only", "Remember nothing", [](Arguments& a) { a.dedup.read_only = true; }),
      expiry("Treat keys last written over TIME ago as new")};
  return in_topic(kRememberingTopic, all);
}

Option approximate_flag() {
  return flag("--approx", "Use a Bloom filter, which may lose unique records",
              [](Arguments& a) { a.approximate = true; });
}

Option ngram_length() {
  return {"--ngram", "N", "Two inputs' keys match if they share N words in a row",
          [](Arguments& a, const std::string& text) { a.ngram = parse_count("--ngram", text); },
          kNearTopic};
}

Option other_id_field() {
  return {"--other-id", "F", "B's --id; default: the same, unless it has --other-key",
          [](Arguments& a, const std::string& text) {
            a.other_id = parse_one_field("--other-id", text);
          },
          kMatchesTopic};
}

void add_keep_rule(Arguments& a, const std::string& text) {
  const TieBreaker rule = parse_keep(text);
  if (std::exchange(a.has_keep, true)) return a.dedup.tie_breakers.push_back(rule);
  a.dedup.keep = rule.keep;
  a.dedup.keep_by = rule.keep_by;
}

Command dedup_command() {
  const Options own{output_file(),
                    output_directory(),
                    {"--keep", "first|last|none|max:F|min:F",
                     "F: numbers or dates; repeat it to break ties", add_keep_rule, "", true}};
  return {"dedup",
          "[INPUT...]",
          0,
          kAny,
          "Write the first record of each key, in input order",
          own + near_options() + seen_options() + survivor_options() + matches_options() +
              in_topic(kSizingTopic, Options{approximate_flag()} + sizing_options()) +
              job_options(),
          {"dedup urls.txt -o new.txt", "dedup corpus/ --key text --output-dir clean/"},
          run_dedup};
}

Command match_command(const std::string& name, std::string help, decltype(intersect)* job,
                      const std::string& example) {
  const Options own{
      output_file(),
      output_directory(),
      dropped_file("Also write A's other records to FILE"),
      flag("--unique", "Also remove duplicates", [](Arguments& a) { a.unique = true; }),

      {"--other-key", "F[,F...]", "B's key fields; default: those of --key",
       [](Arguments& a, const std::string& text) { a.other_key = split_fields(text); }},

      format("--other-format", "B's format; default: by extension",
             [](Arguments& a) -> auto& { return a.other_format; })};
  return {name,
          "A B",
          2,
          2,
          std::move(help),
          own + near_options() + in_topic(kNearTopic, {seed(), ngram_length()}) +
              matches_options() + Options{other_id_field()} + job_options(),
          {name + " today.txt yesterday.txt", name + example},
          [job](Arguments& a) -> Result {
            const auto [input, other] = two_inputs(a);
            return job(input, other,
                       {a.output, a.unique, a.dropped, a.ngram, near_only_from(a), a.matches},
                       a.resources);
          }};
}

std::vector<Command> record_commands() {
  return {
      dedup_command(),
      {"count",
       "[INPUT...]",
       0,
       kAny,
       "Count records, and distinct, single and repeated keys",
       Options{output_file("Write here"), json()} + job_options(),
       {"count urls.txt", "count --type u32 ids.txt"},
       [](Arguments& a) -> Result {
         const Input input = input_from(a, 0);
         ResultOutput output(a, check_apart(a.output.file, input, "the output"));
         const Counts counts = count(input, a.resources);
         output.write(counts);
         return counts.summary;
       }},
      {"top",
       "[INPUT...]",
       0,
       kAny,
       "Write the most frequent keys, with their counts",
       Options{number("-n", "Number of keys; default 10"), output_file()} + job_options(),
       {"top messages.txt", "top orders.csv --key customer -n 100"},
       [](Arguments& a) -> Result {
         return top(input_from(a, 0), a.number.value_or(10), a.output.file, a.resources);
       }},
      match_command("intersect", "Write A's records whose key is in B", intersect,
                    " users.csv orders.csv -k id --other-key user"),
      match_command("subtract", "Write A's records whose key is not in B", subtract,
                    " users.csv unsubscribed.txt -k email -i"),
      {"split",
       "[INPUT...]",
       0,
       kAny,
       "Partition records into N files by their key's hash",
       Options{number("-n", "How many files"), output_directory("A new directory for the files"),
               seed()} +
           job_options(),
       {"split urls.txt -n 64 --output-dir parts/"},
       [](Arguments& a) -> Result {
         return split(input_from(a, 0), {a.output.folder, a.number.value_or(0), a.sizing.seed},
                      a.resources);
       }},
      {"fingerprint",
       "[INPUT...]",
       0,
       kAny,
       "Add each key's digest to its record",
       Options{choice("--hash", "md5|sha1|sha256", "Default md5",
                      [](Arguments& a, size_t i) { a.digest = static_cast<Digest>(i); }),
               flag("--only", "Write the digests alone", [](Arguments& a) { a.only = true; }),
               output_file(), output_directory()} +
           job_options(),
       {"fingerprint urls.txt --only", "fingerprint users.csv --key name,email --hash sha256"},
       [](Arguments& a) -> Result {
         return fingerprint(input_from(a, 0), {a.output, a.digest, a.only}, a.resources);
       }},
  };
}

std::vector<Command> filter_commands() {
  return {
      {"filter build",
       "[INPUT...]",
       0,
       kAny,
       "Save a Bloom or counter filter of the keys",
       Options{output_file("The filter's file"), filter_kind()} + sizing_options() + job_options(),
       {"filter build urls.txt -o urls.filter",
        "filter build /dev/null --capacity 1e6 --error 1e-4 -o empty.filter"},
       [](Arguments& a) -> Result {
         return build_filter(input_from(a, 0), filter_output(a), a.kind, a.sizing, a.resources);
       }},
      {"filter add",
       "FILTER [INPUT...]",
       1,
       kAny,
       "Add keys to a saved filter",
       Options{flag("--new", "Also write the records that were new to it",
                    [](Arguments& a) { a.write_new = true; }),
               output_file(), output_directory()} +
           job_options(),
       {"filter add urls.filter today.txt --new -o unseen.txt"},
       [](Arguments& a) -> Result {
         if (!a.write_new && !(a.output.file.empty() && a.output.folder.empty()))
           throw UsageError("the filter is updated in place; -o and --output-dir are for --new");
         return add_to_filter(a.operands[0], input_from(a, 1),
                              a.write_new ? std::optional(a.output) : std::nullopt, a.resources);
       }},
      {"filter query",
       "FILTER [INPUT...]",
       1,
       kAny,
       "Write the records that may be in a filter",
       Options{query_flag("--absent", "Write the records that are certainly not in it",
                          FilterQuery::absent),
               query_flag("--repeated", "Write records that a counter filter counts twice",
                          FilterQuery::repeated),
               query_flag("--mark", "Write every record, with matches added: 0, 1 or 2",
                          FilterQuery::mark),
               output_file(), output_directory()} +
           job_options(),
       {"filter query urls.filter today.txt --absent"},
       [](Arguments& a) -> Result {
         return query_filter(a.operands[0], input_from(a, 1), a.query, a.output, a.resources);
       }},
      {"filter merge",
       "FILTER...",
       1,
       kAny,
       "Join filters that were built with the same options",
       Options{output_file("The merged filter's file")} + machine_options() + report_options(),
       {"filter merge monday.filter tuesday.filter -o both.filter"},
       [](Arguments& a) -> Result {
         return merge_filters(a.operands, filter_output(a), a.resources);
       }},
      {"filter info",
       "FILTER",
       1,
       1,
       "Check a filter, and give its size, fill and error",
       {json()},
       {"filter info urls.filter"},
       [](Arguments& a) -> Result {
         ResultOutput(a).write(filter_info(a.operands[0]));
         return {};
       }},
      {"filter plan",
       "",
       0,
       0,
       "Give the size of a filter before building it",
       promise_options() + Options{filter_kind(), json()},
       {"filter plan --capacity 1e9 --error 1e-6"},
       [](Arguments& a) -> Result {
         ResultOutput(a).write(plan_filter(a.kind, a.sizing));
         return {};
       }},
  };
}

std::vector<Command> other_commands() {
  return {
      {"bench",
       "",
       0,
       0,
       "Time the same work on the CPU and the GPU",
       Options{number("--keys", "Default 20M"), json()} + machine_options(),
       {"bench --keys 1e5"},
       [](Arguments& a) -> Result {
         const BenchResult result = compare_backends(a.number.value_or(20'000'000), a.resources);
         ResultOutput(a).write(result);
         for (const BenchRow& row : result.rows) {
           if (!row.identical)
             throw Error(
                 "the GPU's results differ from the CPU's; use --device cpu on this machine");
         }
         return {};
       }},
  };
}

}  // namespace

Input input_from(const Arguments& arguments, ptrdiff_t first) {
  Input input = arguments.input;
  input.paths.assign(arguments.operands.begin() + first, arguments.operands.end());
  return input;
}

std::optional<Near> near_from(const Arguments& arguments) {
  if (arguments.shingle && !arguments.similarity) throw UsageError("--shingle needs --near");
  if (!arguments.similarity) return std::nullopt;
  return Near{*arguments.similarity, arguments.shingle.value_or(Near().shingle),
              arguments.sizing.seed};
}

std::optional<Near> near_only_from(const Arguments& arguments) {
  if (arguments.sized && !arguments.similarity) throw UsageError("--seed needs --near");
  return near_from(arguments);
}

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> joined;
    for (const auto make : {record_commands, filter_commands, seen_commands, other_commands}) {
      for (Command& command : make()) joined.push_back(std::move(command));
    }
    return joined;
  }();
  return all;
}

const std::vector<Group>& groups() {
  static const std::vector<Group> all{{"filter", "Bloom and counter filters"},
                                      {"seen", "Exact sets that outlive a run"}};
  return all;
}

const std::vector<Topic>& topics() {
  static const std::vector<Topic> all{
      {kKeysTopic,
       "When two keys are equal",
       key_options(),
       {"dedup users.csv --key email --ignore-case --trim", "count --type u32 ids.txt",
        "dedup urls.txt --url --drop-param 'utm_*'"}},
      {kInputTopic,
       "How records are read",
       input_options(),
       {"count corpus/ --include '*.jsonl*' --key text",
        "count --format binary --type u32 ids.bin"}},
      {kRunningTopic,
       "What a job may use, and what it reports",
       machine_options() + report_options(),
       {"dedup urls.txt --memory 256M --temp-dir . -o unique.txt",
        "count urls.txt --device cpu --threads 1 -q --report job.json"}},
      {kSurvivorsTopic,
       "What dedup says about the records of each key",
       survivor_options(),
       {"dedup users.csv -k email --keep max:id --counts",
        "dedup users.csv --except id --groups --min-count 2"}},
      {kNearTopic,
       "How near-duplicates are matched",
       near_options() + Options{seed(), ngram_length()},
       {"dedup corpus/ --key text --near 0.8 --output-dir distinct/"}},
      {kMatchesTopic,
       "Which record has matched which",
       matches_options() + Options{other_id_field()},
       {"dedup users.csv -k email --id id --matches pairs.csv"}},
      {kRememberingTopic,
       "How dedup removes the keys of earlier runs",
       seen_options(),
       {"dedup today.txt --seen crawl.seen --expire 30d"}},
      {kSizingTopic,
       "The size of a filter, for dedup --approx and filter build",
       Options{approximate_flag()} + sizing_options(),
       {"dedup urls.txt --approx --capacity 1e6 --error 1e-9 -o unique.txt"}}};
  return all;
}

}  // namespace keysieve::cli
