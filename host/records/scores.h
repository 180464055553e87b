// The fields that pick each key's survivor, as scores of which the highest wins.
#pragma once

#include <array>

#include "host/keys/score_text.h"
#include "host/records/key_fields.h"
#include "host/records/record_error.h"
#include "host/runtime/bytes.h"
#include "kernels/entries.h"

namespace keysieve {

struct ScoreRule {
  KeyField field;
  bool prefers_minimum;
  std::vector<std::string> nulls;
};

// Where a kind of value first occurs.
struct ScoreOccurrence {
  size_t offset;
  std::string text;
};
using FirstOccurrenceByKind = std::array<std::optional<ScoreOccurrence>, kScoreKinds>;
using FirstScoreOccurrences = std::vector<FirstOccurrenceByKind>;  // for each field

// Those of one batch.
class Scores {
 public:
  void clear() { first_occurrences_.clear(); }
  void begin(size_t field_count, size_t max_records) {
    first_occurrences_.resize(field_count);
    next_ = scores_.reserve(field_count * max_records);
  }
  // As FieldValues::add().
  void add(const ScoreRule& rule, size_t field_index, Bytes text, bool allows_decimal_comma,
           size_t offset);
  // One for each field of each key, given each key's record or none if they are all.
  const Score* of_keys(std::span<const uint32_t> key_record_indexes);

  const FirstScoreOccurrences& first_occurrences() const { return first_occurrences_; }

 private:
  Scratch<Score> scores_;
  Score* next_ = nullptr;
  FirstScoreOccurrences first_occurrences_;
};

// Refuses an input whose values have no common order.
class ScoreKindCheck {
 public:
  // For each batch, in order. Returns the error of the first value that does not fit.
  std::optional<RecordError> add(const FirstScoreOccurrences& batch, bool ends_file);

 private:
  FirstScoreOccurrences earlier_;
};

}  // namespace keysieve
