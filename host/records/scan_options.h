// What a job asks of each of its input files.
#pragma once

#include <memory>
#include <ranges>

#include "host/keys/token_options.h"
#include "host/keys/typed_value.h"
#include "host/records/column_orders.h"
#include "host/records/hive_partitions.h"
#include "host/records/key_fields.h"
#include "host/records/scores.h"
#include "host/simd/instruction_set.h"
#include "keysieve/options.h"

namespace keysieve {

// A field that a scan reads besides the key.
struct ValueField {
  KeyField field;
  std::string option;  // that has named it
};

struct ScanOptions {
  Input input;  // with its format decided
  InstructionSet instruction_set = InstructionSet::baseline;
  std::string
      added_column_name;  // a column or member that the job will add, and so must not be there
  size_t longest_record = 0;
  size_t longest_for_each_thread = 0;  // for which all may keep a parser's memory at once
  bool format_is_by_name = false;
  std::optional<Format> other_format;  // of an input whose keys these are compared with
  size_t other_key_fields = 0;         // of those keys, if that is known
  std::vector<KeyField> key = parse_key_fields(input.key);
  std::vector<KeyField> except = parse_key_fields(input.except, "--except");
  bool may_lack_excepted = false;  // another input has shown that the names are right
  TokenOptions tokens;
  // Of each field of the key, if it is compared with typed values that text spells in several ways.
  std::vector<TypedField> typed_fields;
  size_t memory_per_record_byte = 0;  // as in ReadLimits
  std::vector<PartitionColumn> partition_columns;
  std::string key_option = "--key";      // as in Sources
  bool has_pandas_index = false;         // a range index, which becomes a column
  std::vector<ScoreRule> scores;         // later ones break ties
  std::vector<ValueField> value_fields;  // those of the scores, and then that of the id
  bool reads_values = false;             // the pass that emits does not
  std::shared_ptr<ColumnOrders> column_orders = std::make_shared<ColumnOrders>();

  // Each has a bit in a batch's `seen_field_mask`, and the value fields have the next ones.
  const std::vector<KeyField>& named_fields() const { return key.empty() ? except : key; }

  void set_scores(std::vector<ScoreRule> rules) {
    scores = std::move(rules);
    for (const ScoreRule& rule : scores | std::views::reverse)
      value_fields.insert(value_fields.begin(), {rule.field, "--keep"});
    reads_values = !value_fields.empty();
  }

  // After a record of up to this size, a thread may keep all its buffers.
  size_t get_max_retained_bytes() const { return longest_for_each_thread / 8; }

  // Unless a file's lines end in CR.
  uint8_t terminator() const { return input.nul_terminated ? 0 : '\n'; }
};

}  // namespace keysieve
