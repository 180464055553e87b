// intersect and subtract.
#include <fmt/format.h>

#include "host/engine/group_by_key.h"
#include "host/executors/executor.h"
#include "host/jobs/datasets.h"
#include "host/jobs/job_commit.h"
#include "host/jobs/match_report.h"
#include "host/jobs/near_options.h"
#include "host/records/key_columns.h"
#include "host/records/selection.h"
#include "host/runtime/text.h"
#include "host/similarity/ngram_overlap.h"
#include "host/similarity/text_chunker.h"
#include "keysieve/jobs.h"

namespace keysieve {
namespace {

std::unique_ptr<Dataset> open_keyed_like(const Sources& first, Input other,
                                         const Resources& resources) {
  const Input& input = first.input;
  other.settings = input.settings;
  const bool has_own_key = !other.key.empty();
  const bool takes_key = other.key.empty() && has_fields(format_of(other));
  if (takes_key && other.id.empty()) other.id = input.id;
  if (!takes_key) {
    other.except.clear();
  } else if (other.except.empty()) {
    other.key = input.key;
    other.except = input.except;
  }
  if (other.key.empty()) other.nulls.clear();
  std::unique_ptr<Dataset> dataset = open_dataset(std::move(other), resources);
  dataset->key_option = has_own_key ? "--other-key" : "--key or --other-key";
  const Sources& sources = *dataset;
  if (!sources.unknown_format_path.empty() &&
      (has_columns(input.format) || !input.key.empty() || !input.except.empty())) {
    throw UsageError(
        fmt::format("the first input has fields, and the extension of {} gives no format; use "
                    "--other-format lines, "
                    "csv, tsv, jsonl or parquet",
                    quote(sources.unknown_format_path)));
  }
  return dataset;
}

void validate_comparable_keys(const Sources& first, const Sources& sources) {
  if (sources.bytes() == 0) return;
  const Input& input = first.input;
  const auto cannot_match = [](const Input& one, const Input& other_one) {
    return one.format == Format::jsonl && !one.except.empty() && other_one.format != Format::jsonl;
  };
  if (cannot_match(input, sources.input) || cannot_match(sources.input, input)) {
    throw UsageError(
        "--except makes a JSON record's key an object, which only JSON can match; name the fields "
        "with --key");
  }
  const size_t fields = count_key_fields(input);
  const size_t other_fields = count_key_fields(sources.input);
  if (fields != other_fields && fields * other_fields != 0) {
    throw UsageError(
        "the inputs' keys have different numbers of fields, so none could match; check --key, "
        "--other-key and --other-format");
  }
}

// A header's names are compared as it is read. This covers whole records that have none.
void validate_partition_columns(const Sources& first, const Sources& second) {
  const auto has_header = [](const Input& input) {
    return has_columns(input.format) && input.header != false;
  };
  if (!first.input.key.empty() || !second.input.key.empty() || second.bytes() == 0 ||
      (has_header(first.input) && has_header(second.input)))
    return;
  const auto get_names = [](const Sources& sources) {
    Names names;
    for (const size_t index : find_compared_partitions(sources.partition_columns,
                                                       parse_key_fields(sources.input.except)))
      names.push_back(sources.partition_columns[index].name);
    return names;
  };
  if (get_names(first) == get_names(second)) return;
  throw Error(fmt::format(
      "whole records cannot be compared, since the first input has the partition columns [{}] and "
      "the "
      "second [{}]; name the fields to compare with --key, or those to ignore with --except",
      format_name_list(get_names(first)), format_name_list(get_names(second))));
}

// Between Parquet and text, fields are compared by value and not by spelling.
void share_field_types(RecordInput& typed, RecordInput& text, bool is_whole_row) {
  std::vector<TypedField> fields = typed.read_field_types();
  Names incomparable;
  for (const TypedField& field : fields)
    if (field.type == ValueType::other) incomparable.push_back(field.name);
  if (is_whole_row && !incomparable.empty()) {
    throw Error(fmt::format(
        "whole rows of Parquet and of text cannot be compared, since text has no standard spelling "
        "of "
        "the columns {}; leave them out with --except, or name the columns to compare with --key",
        format_name_list(incomparable)));
  }
  const auto has_only = [&](ValueType last_type) {
    return std::ranges::all_of(fields,
                               [=](const TypedField& field) { return field.type <= last_type; });
  };
  if (has_only(ValueType::text) && !is_whole_row) return;
  // Parquet's integers are canonical already.
  if (!has_only(ValueType::integer)) typed.set_field_types(fields);
  text.set_field_types(std::move(fields));
}

bool reads_standard_input(const Sources& sources) {
  return std::any_of(sources.files.begin(), sources.files.end(),
                     [](const Source& source) { return source.path == "-"; });
}

// The output is a version of the first input, and of the other only if that is the same file.
void validate_output_is_not_other_input(const Sources& first, const Sources& other,
                                        const Output& output) {
  if (output.folder.empty() && !ReplacedInput(first, output.file))
    validate_output_is_not_input(other, output.file, "the output");
}

struct Rule {
  ResultKind result_kind;
  Selection selection;
};

Summary match(const Input& input, const Input& other, const Rule& rule, const MatchOptions& options,
              const Resources& resources) {
  const Output& output = options.output;
  SelectionOutput::check(output, options.dropped);
  validate_distributed_option(resources, options.ngram.has_value(), "--ngram");
  MatchReport::validate_path(options.matches, output, options.dropped);
  validate_distributed_option(resources, !options.matches.empty(), "--matches");
  const bool reads_ids = !input.id.empty() || !other.id.empty();
  if (reads_ids && options.matches.empty())
    throw UsageError(
        "--id and --other-id are for --matches; to compare a field, name it with --key");
  const std::optional<Near> minhash_options = to_minhash_options(options.near);
  validate_distributed_option(resources, minhash_options.has_value(), "--near with two inputs");
  if (options.near) {
    check_near(*options.near, input.settings);
    if (options.ngram) throw UsageError("give --near or --ngram, not both");
    if (options.unique)
      throw UsageError("--near cannot be combined with --unique; run dedup afterwards");
  }
  const bool compares_tokens = options.ngram || options.near;
  if (options.ngram) {
    check_shingle("--ngram", "--ngram", *options.ngram, input.settings);
    if (options.unique)
      throw UsageError("--ngram cannot be combined with --unique; run dedup afterwards");
  }
  const auto dataset = open_dataset(input, resources);
  const auto other_dataset = open_keyed_like(*dataset, other, resources);
  if (!options.ngram) {
    validate_comparable_keys(*dataset, *other_dataset);
    validate_partition_columns(*dataset, *other_dataset);
    dataset->validate_comparable(*other_dataset);
  }
  const Sources& sources = *dataset;
  const Sources& other_sources = *other_dataset;
  if (reads_standard_input(sources) && reads_standard_input(other_sources))
    throw UsageError("only one of the two inputs can be standard input");
  validate_output_is_not_other_input(sources, other_sources, output);
  for (const Sources* one : {&sources, &other_sources}) {
    if (!options.dropped.empty()) validate_output_is_not_input(*one, options.dropped, "--dropped");
  }
  if (!options.matches.empty())
    validate_output_is_not_input(other_sources, options.matches, "--matches");
  if (!compares_tokens) use_native_key_type(*dataset, other_dataset.get());
  const InputCosts costs = get_input_costs(*dataset, other_dataset.get());
  Engine engine(resources,
                MatchReport::add_requirements(
                    options.matches, reads_ids,
                    {compares_tokens ? add_token_text_costs(costs) : costs, random_hash_key(),
                     SelectionOutput::compresses(output, options.dropped, sources),
                     options.near ? kNearBytesPerRecord : 0}));
  const auto records = dataset->open_record_input(engine);
  const auto other_records = other_dataset->open_record_input(engine);
  records->read_ids("--id");
  other_records->read_ids("--id or --other-id");
  records->order_columns_by(other_records->column_orders());
  if (options.ngram) {
    const TokenOptions tokens{TokenMode::words,
                              compute_min_ngram_words(static_cast<uint32_t>(*options.ngram))};
    records->tokenize_keys(tokens);
    other_records->tokenize_keys(tokens);
  } else {
    records->tokenize_keys(to_token_options(options.near));
    other_records->tokenize_keys(to_token_options(options.near));
    records->compare_with(other_sources);
    other_records->compare_with(sources);
  }
  other_records->allow_lack_of_excepted();
  const bool is_first_typed = sources.input.format == Format::parquet;
  if (!compares_tokens && input.settings.type == KeyType::text && sources.bytes() != 0 &&
      other_sources.bytes() != 0 &&
      is_first_typed != (other_sources.input.format == Format::parquet)) {
    share_field_types(is_first_typed ? *records : *other_records,
                      is_first_typed ? *other_records : *records,
                      (is_first_typed ? sources : other_sources).input.key.empty());
  }
  SelectionOutput writer(output, options.dropped, *records,
                         {.permissions = other_sources.permissions});

  MatchReport matches(
      engine, sources, *records,
      {options.matches, options.ngram.has_value(), other_sources.permissions, other_records.get()});
  const Prefer prefer =
      rule.result_kind == ResultKind::is_in_build_side ? Prefer::nothing : Prefer::first;
  const auto executor = make_executor(engine, resources);
  executor->select(
      {.inputs = {{*other_dataset, *other_records}, {*dataset, *records}},
       .grouping = {QueryMode::join, other_records.get(), records.get(), prefer, rule.result_kind},
       .match_rule = {.near = minhash_options,
                      .ngram_words = options.ngram,
                      .on_match = matches.get_callback()},
       .selection = rule.selection,
       .writer = writer,
       .output = output,
       .has_dropped = !options.dropped.empty()});
  matches.prepare();
  writer.prepare();
  Summary summary = executor->add_worker_statistics(records->summary(writer.kept().records()));
  Summary of_other = other_records->summary();
  summary.bytes_in += of_other.bytes_in;
  summary.records_without_key += of_other.records_without_key;
  summary.other_files = std::move(of_other.files);
  add_near_statistics(executor->near_statistics(), "", summary);
  return commit_job(resources, std::move(summary), [&] {
    matches.commit();
    writer.commit();
    executor->clean_up();
  });
}

}  // namespace

Summary intersect(const Input& input, const Input& other, const MatchOptions& options,
                  const Resources& resources) {
  const Rule rule{
      options.unique ? ResultKind::is_in_build_side_and_best : ResultKind::is_in_build_side,
      {kYes, kNo}};
  return match(input, other, rule, options, resources);
}

Summary subtract(const Input& input, const Input& other, const MatchOptions& options,
                 const Resources& resources) {
  const Rule rule = options.unique ? Rule{ResultKind::is_best, {kYes, kYes}}
                                   : Rule{ResultKind::is_in_build_side, {kNo, kNo}};
  return match(input, other, rule, options, resources);
}

}  // namespace keysieve
