#include "host/formats/csv/csv_styles.h"

#include <fmt/format.h>

#include "keysieve/error.h"

namespace keysieve {

void CsvStyles::add(const std::string& name, const CsvStyle& style) {
  delimiters_differ_ |= delimiter_ && delimiter_ != style.delimiter;
  delimiter_ = style.delimiter;
  used_ = used_ & style.quoting.live;
  fitting_ = fitting_ & (style.quoting.live | style.quoting.tied_candidates);
  if (!used_.empty() || fitting_.empty() || input_.quote != Quote::by_content) return;
  throw Error(
      fmt::format("{} and the files before it each suggest another quoting, though one fits them "
                  "all; use --quote {}",
                  name, name_of(fitting_.simplest())));
}

void CsvStyles::add_to_summary(Summary& summary) const {
  if (!delimiter_) return;
  summary.delimiter = delimiters_differ_ ? "mixed" : std::string(1, *delimiter_);
  const bool usual_csv = input_.format == Format::csv && used_.contains(Quoting::doubled);
  if (input_.quote == Quote::backslash) {
    summary.quote = name_of(Quoting::escaped);
  } else {
    summary.quote =
        used_.empty() ? "mixed" : name_of(usual_csv ? Quoting::doubled : used_.simplest());
  }
}

}  // namespace keysieve
