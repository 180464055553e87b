#include "host/formats/csv/row_scanner.h"

namespace keysieve {

size_t last_row_end(const CsvShape& shape, Bytes text, ScanState& state, bool at_end) {
  std::optional<size_t> row_start;
  if (state.in_row == InRow::at_start) row_start = 0;
  size_t at = 0;
  const auto scan = [&](size_t until, bool watches) {
    const auto [live, tied_candidates] = state.quoting;
    const Quoting quoting = live.simplest();
    const Watch watch{live.differences_from(quoting), tied_candidates.differences_from(quoting)};
    const RowScan found = shape.dialect(quoting).scan(text.subspan(at, until - at), state.in_row,
                                                      watches ? watch : Watch{});
    if (found.end > 0) row_start = at + found.end;
    at = found.stop == RowScan::kNowhere ? until : at + found.stop;
  };
  while (!state.waits) {
    scan(text.size(), true);
    if (at == text.size()) break;
    std::optional<QuotingChoice> choice;
    if (row_start) {
      const Sample sample(text.subspan(*row_start), at - *row_start, shape.terminator, at_end);
      choice = choose_quoting(shape, state.quoting, sample);
    }
    state.waits = !choice || choice->outcome != QuotingChoice::Outcome::chosen;
    if (!choice) break;
    state.quoting = choice->state;
    state.outcome = choice->outcome;
    state.other = choice->other;
    state.in_row = InRow::at_start;
    at = *row_start;
    scan(at + choice->settled, false);
  }
  return row_start.value_or(0);
}

}  // namespace keysieve
