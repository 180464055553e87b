// Chooses how a table is quoted, at a row that the quotings still in question read differently: the
// one under which the rows fit the header. The choice depends on the text alone, and never on how
// much of it has arrived.
#pragma once

#include <optional>

#include "host/formats/csv/row_reader.h"

namespace keysieve {

// How far a choice looks past the line that calls for it.
inline constexpr size_t kLookAhead = 32 * kKiB;

struct CsvShape {
  uint8_t delimiter = ',';
  uint8_t terminator = '\n';
  size_t columns = 0;  // zero while the first row is being read
  bool has_header = true;
  bool is_csv = true;
  bool is_pipe = false;  // then rows wait for later ones only if they must
  Quote option = Quote::by_content;
  InstructionSet set = InstructionSet::baseline;

  Dialect dialect(Quoting quoting) const { return {delimiter, terminator, quoting}; }
  // Those in question before the first row.
  Quotings quotings() const;
  // The member that is taken when all fit.
  Quoting get_best_candidate(Quotings among) const;
  bool operator==(const CsvShape&) const = default;
};

// How well some rows fit under one quoting.
struct Fit {
  size_t reach = SIZE_MAX;  // where they first cannot be right
  bool exact = true;        // each has as many cells as the header
  size_t columns = 0;

  bool is_valid() const { return reach == SIZE_MAX; }
  auto rank() const { return std::pair(reach, exact); }
};

// The text begins with a row, and ends with a line end.
Fit get_fit(const CsvShape& shape, Quoting quoting, Bytes text, bool at_end);

// The whole lines of the text that lie within the look-ahead from an offset.
struct Sample {
  Bytes text;
  bool is_full;  // no more would come
  bool at_end;

  Sample(Bytes all, size_t from, uint8_t terminator, bool all_is_at_end);
  Sample first_line(uint8_t terminator) const;
};

struct QuotingChoice {
  enum class Outcome : uint8_t {
    chosen,
    ambiguous,  // the favourite and `other` both fit
    too_late,   // `other` fits, and earlier rows were read otherwise
  };

  QuotingState state;
  size_t settled = 0;  // the bytes that the choice covers
  Outcome outcome = Outcome::chosen;
  Quoting other = Quoting::none;
};

// Nothing if the sample is too short to tell.
std::optional<QuotingChoice> choose_quoting(const CsvShape& shape, QuotingState before,
                                            const Sample& sample);

// Why a row is refused, for an outcome other than `chosen`.
std::string describe(QuotingChoice::Outcome outcome, Quoting get_best_candidate, Quoting other);

}  // namespace keysieve
