#include "host/formats/csv/quoting_choice.h"

#include <fmt/format.h>

namespace keysieve {
namespace {

using Preference = std::array<Quoting, 5>;

// Escapes are undone only if the layout shows them, or the user has said so.
const Preference& get_preference(const CsvShape& shape) {
  using enum Quoting;
  static constexpr Preference kUnasked{doubled, none, escaped_quotes, escaped_or_quoted, escaped};
  static constexpr Preference kInCsv{escaped_or_quoted, escaped_quotes, escaped, doubled, none};
  static constexpr Preference kInTsv{escaped_or_quoted, escaped, escaped_quotes, doubled, none};
  if (shape.option != Quote::backslash) return kUnasked;
  return shape.is_csv ? kInCsv : kInTsv;
}

// Without a header, a row may be longer than the first.
RowReader get_reader(const CsvShape& shape, Quoting quoting, Bytes text, size_t columns) {
  return {shape.dialect(quoting), shape.set, text,
          shape.has_header && columns != 0 ? columns : SIZE_MAX};
}

// One quoting, and its reading of the row in question.
struct DialectCandidate {
  Quoting quoting;
  ParseError parse_error;
  bool misfit;
  bool open;  // the row goes on past the sample
  size_t end;
  size_t width;
  Fit fit;

  DialectCandidate(const CsvShape& shape, Quoting own, const Sample& sample) : quoting(own) {
    RowReader rows = get_reader(shape, own, sample.text, shape.columns);
    const Row& row = rows.next(0);
    parse_error = row.parse_error;
    open = row.unfinished && !sample.at_end;
    misfit = row.is_wrong() || (row.unfinished && sample.at_end);
    end = rows.position();
    width = row.width;
  }
};

class CsvSniffer {
 public:
  CsvSniffer(const CsvShape& shape, QuotingState before, const Sample& sample)
      : shape_(shape), before_(before), sample_(sample) {}

  std::optional<QuotingChoice> run() {
    const DialectCandidate usual(shape_, shape_.get_best_candidate(before_.live), sample_);
    enter(usual);
    if (all_.empty()) return closest_miss(usual);
    const bool same_end = all_are(
        [&](const DialectCandidate& one) { return !one.open && one.end == all_.front().end; });
    const bool row_is_enough = same_end && (nothing_at_stake() || (shape_.is_pipe && same_width()));
    for (DialectCandidate& one : all_) {
      one.fit = get_fit(shape_, one.quoting, row_is_enough ? get_row(one) : sample_.text,
                        row_is_enough || sample_.at_end);
    }
    rule_out_broken_rows();
    const DialectCandidate& winner = best();
    const bool alone = all_are([&](const DialectCandidate& one) {
      return agree(winner, one) || one.fit.reach < winner.fit.reach;
    });
    // A reading that is sound so far can only fail later than those that have.
    const bool certain = alone && !winner.open && winner.fit.is_valid();
    if (!row_is_enough && !certain && !sample_.is_full) return std::nullopt;
    return outcome_for(winner);
  }

 private:
  template <class Holds>
  bool all_are(Holds holds) const {
    return std::all_of(all_.begin(), all_.end(), holds);
  }
  Bytes get_row(const DialectCandidate& one) const { return sample_.text.first(one.end); }
  bool agree(const DialectCandidate& a, const DialectCandidate& b) const {
    return shape_.dialect(a.quoting).reads_like(b.quoting, get_row(a));
  }
  bool opens_quotes(const DialectCandidate& one) const {
    return has(one.quoting, kQuotes) &&
           !shape_.dialect(one.quoting).reads_like(without_quotes(one.quoting), get_row(one));
  }
  static Quoting without_quotes(Quoting quoting) {
    return static_cast<Quoting>(static_cast<Traits>(quoting) & ~kQuotes);
  }

  void enter(const DialectCandidate& usual) {
    for (const Quoting quoting : get_preference(shape_)) {
      if (!(before_.live | before_.tied_candidates).contains(quoting)) continue;
      const DialectCandidate one =
          quoting == usual.quoting ? usual : DialectCandidate(shape_, quoting, sample_);
      if (!one.misfit) all_.push_back(one);
    }
    // A CSV has quotes, or a file that is cut short within one would pass. So has any table whose
    // first row shows them.
    const DialectCandidate in_first_line(shape_, usual.quoting,
                                         sample_.first_line(shape_.terminator));
    const bool expects_quotes =
        shape_.is_csv || (shape_.columns == 0 && !in_first_line.open && !in_first_line.misfit);
    const auto is_quoted = [&](const DialectCandidate& one) { return opens_quotes(one); };
    if (expects_quotes && opens_quotes(in_first_line) &&
        (in_first_line.parse_error != ParseError::text_after_quote ||
         std::ranges::any_of(all_, is_quoted))) {
      std::erase_if(all_, [](const DialectCandidate& one) { return !has(one.quoting, kQuotes); });
    }
  }

  // The row will be refused, unless --quote has been given and the flaw is slight.
  std::optional<QuotingChoice> closest_miss(const DialectCandidate& usual) const {
    for (const Quoting quoting : get_preference(shape_)) {
      if (shape_.option != Quote::backslash || !before_.live.contains(quoting)) continue;
      const DialectCandidate one(shape_, quoting, sample_);
      if (one.open && !sample_.is_full) return std::nullopt;
      if (one.parse_error < ParseError::text_after_quote)
        return QuotingChoice{{{quoting}, {}}, one.end};
    }
    return QuotingChoice{{{usual.quoting}, {}}, usual.end};
  }

  bool same_width() const {
    return shape_.columns != 0 ||
           all_are([&](const DialectCandidate& one) { return one.width == all_.front().width; });
  }

  // Only a rival reads the row otherwise, and it finds as many cells.
  bool nothing_at_stake() const {
    const auto is_live = [&](const DialectCandidate& one) {
      return before_.live.contains(one.quoting);
    };
    const auto live = std::find_if(all_.begin(), all_.end(), is_live);
    return live != all_.end() && all_are([&](const DialectCandidate& one) {
             return is_live(one) ? agree(*live, one) : one.width == live->width;
           });
  }

  // Short rows are legal, but not as the chunks of one that fits.
  void rule_out_broken_rows() {
    for (const DialectCandidate& whole : all_) {
      if (whole.open || whole.width != whole.fit.columns) continue;
      for (DialectCandidate& one : all_) {
        if (one.end >= whole.end) continue;
        const Chunks chunks = get_chunks(one.quoting, get_row(whole));
        if (chunks.has_ragged_end) {
          one.fit.reach = std::min(one.fit.reach, whole.end);
        } else if (chunks.is_ragged) {
          one.fit.exact = whole.fit.exact;  // a short row between whole ones is no chunk
        }
      }
    }
  }

  struct Chunks {
    bool is_ragged = false;
    bool has_ragged_end = false;  // the first or the last
  };

  Chunks get_chunks(Quoting quoting, Bytes text) const {
    Chunks chunks;
    size_t columns = shape_.columns;
    for (RowReader rows(shape_.dialect(quoting), shape_.set, text); !rows.at_end();) {
      const bool is_first = rows.position() == 0;
      const Row& row = rows.next(0);
      if (columns == 0) columns = row.width;
      if (row.unfinished || row.width == columns) continue;
      chunks.is_ragged = true;
      chunks.has_ragged_end |= is_first || rows.at_end() || row.width == 0 || row.width > columns;
    }
    return chunks;
  }

  const DialectCandidate& best() const {
    const DialectCandidate* best = &all_.front();
    for (const DialectCandidate& one : all_) {
      if (one.fit.rank() != best->fit.rank()) {
        if (one.fit.rank() > best->fit.rank()) best = &one;
      } else if (before_.live.contains(one.quoting) && gives_way(*best, one)) {
        best = &one;
      }
    }
    return *best;
  }

  // Writers of TSV quote only the cells that need it, unless they quote the first row too. So other
  // quotes are text.
  bool gives_way(const DialectCandidate& best, const DialectCandidate& equal) const {
    if (!before_.live.contains(best.quoting)) return true;
    return !has(equal.quoting, kQuotes) && !best.open && opens_quotes(best) && !needs_quotes(best);
  }

  bool needs_quotes(const DialectCandidate& one) const {
    RowReader rows(shape_.dialect(one.quoting), shape_.set, get_row(one));
    // Excel quotes a comma whatever the delimiter, and others an empty string.
    const std::array<char, 5> special{'"', ',', '\r', '\n', static_cast<char>(shape_.delimiter)};
    for (const Bytes cell : rows.next(kMaxColumns).cells) {
      const std::string_view text = to_text(cell);
      if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) continue;
      const std::string_view inside = text.substr(1, text.size() - 2);
      if (inside.empty() || inside.find_first_of(special.data(), 0, special.size()) < inside.size())
        return true;
    }
    return false;
  }

  QuotingChoice outcome_for(const DialectCandidate& winner) const {
    QuotingChoice choice{{}, winner.end};
    const bool trusts_quotes = opens_quotes(winner);
    for (const DialectCandidate& one : all_) {
      const bool ties = one.fit.rank() == winner.fit.rank() && !one.open && !winner.open;
      if (agree(winner, one)) {
        (before_.live.contains(one.quoting) ? choice.state.live : choice.state.tied_candidates)
            .add(one.quoting);
      } else if (ties && one.end != winner.end && winner.fit.is_valid()) {
        if (name_of(one.quoting) == name_of(winner.quoting)) continue;
        return {{{winner.quoting}, {}}, 0, QuotingChoice::Outcome::ambiguous, one.quoting};
      } else if (ties && (!trusts_quotes || has(one.quoting, kQuotes))) {
        choice.state.tied_candidates.add(one.quoting);
      }
    }
    if (!choice.state.live.empty()) return choice;
    return {before_, 0, QuotingChoice::Outcome::too_late, winner.quoting};
  }

  const CsvShape& shape_;
  QuotingState before_;
  const Sample& sample_;
  std::vector<DialectCandidate> all_;  // in order of preference
};

}  // namespace

Quotings CsvShape::quotings() const {
  if (delimiter != '\\' || option != Quote::by_content) return Quotings::of(option);
  return {Quoting::doubled, Quoting::none};
}

Quoting CsvShape::get_best_candidate(Quotings among) const {
  const Preference& preference = get_preference(*this);
  return *std::find_if(preference.begin(), preference.end() - 1,
                       [&](Quoting quoting) { return among.contains(quoting); });
}

Fit get_fit(const CsvShape& shape, Quoting quoting, Bytes text, bool at_end) {
  Fit fit{.columns = shape.columns};
  if (fit.columns == 0) fit.columns = get_reader(shape, quoting, text, 0).next(0).width;
  for (RowReader rows = get_reader(shape, quoting, text, fit.columns); !rows.at_end();) {
    const bool is_first = rows.position() == 0;
    const Row& row = rows.next(0);
    if (row.is_wrong() || (row.unfinished && at_end))
      return {std::min(row.wrong_at, text.size()), false, fit.columns};
    fit.exact &= row.unfinished ? !is_first : row.width == 0 || row.width == fit.columns;
  }
  return fit;
}

Sample::Sample(Bytes all, size_t from, uint8_t terminator, bool all_is_at_end) {
  const std::string_view whole = to_text(all);
  const auto end_mark = static_cast<char>(terminator);
  const size_t limit = std::min(whole.find(end_mark, from), all.size()) + kLookAhead;
  const size_t end = whole.rfind(end_mark, limit - 1) + 1;
  text = all.first(end > from ? end : 0);
  is_full = all_is_at_end || all.size() > limit;
  at_end = all_is_at_end && all.size() <= limit;
}

Sample Sample::first_line(uint8_t terminator) const {
  return {text.first(to_text(text).find(static_cast<char>(terminator)) + 1), 0, terminator, false};
}

std::optional<QuotingChoice> choose_quoting(const CsvShape& shape, QuotingState before,
                                            const Sample& sample) {
  if (sample.text.empty()) return std::nullopt;
  return CsvSniffer(shape, before, sample).run();
}

std::string describe(QuotingChoice::Outcome outcome, Quoting get_best_candidate, Quoting other) {
  if (outcome == QuotingChoice::Outcome::ambiguous) {
    return fmt::format(
        "this line may be a whole row, or the start of one with a line break in a cell; choose "
        "with --quote {} or --quote {}",
        name_of(get_best_candidate), name_of(other));
  }
  if (name_of(get_best_candidate) == name_of(other))
    return "earlier rows escape with a backslash in other places than this one; export it again "
           "with doubled quotes";
  return fmt::format(
      "this row fits the header under another quoting than earlier rows were read with; use "
      "--quote {}, or --quote {} if the row is meant as it stands",
      name_of(other), name_of(get_best_candidate));
}

}  // namespace keysieve
