// What an input's tables have in common: their delimiter and their quoting.
#pragma once

#include <optional>

#include "host/formats/csv/quoting.h"

namespace keysieve {

struct CsvStyle {
  char delimiter;
  QuotingState quoting;

  // As a FilePart holds it.
  std::pair<char, uint16_t> stored() const { return {delimiter, std::bit_cast<uint16_t>(quoting)}; }
  static CsvStyle of(std::pair<char, uint16_t> stored) {
    return {stored.first, std::bit_cast<QuotingState>(stored.second)};
  }
};

class CsvStyles {
 public:
  explicit CsvStyles(const Input& input) : input_(input) {}

  // At the end of each file. Throws if one quoting fits all the files, and some were read with
  // another, for then equal cells would give different keys.
  void add(const std::string& name, const CsvStyle& style);
  void add_to_summary(Summary& summary) const;

 private:
  const Input& input_;
  std::optional<char> delimiter_;
  bool delimiters_differ_ = false;
  Quotings used_ = Quotings::of(Quote::by_content);
  Quotings fitting_ = used_;
};

}  // namespace keysieve
