#include "host/formats/csv/dialect.h"

namespace keysieve {
namespace {

// The places of one byte in a text, in rising order.
class Occurrences {
 public:
  Occurrences(Bytes text, char byte, bool requested)
      : text_(to_text(text)), byte_(byte), next_(requested ? find(0) : text.size()) {}

  size_t first_from(size_t at) { return next_ >= at ? next_ : next_ = find(at); }

 private:
  size_t find(size_t at) const { return std::min(text_.find(byte_, at), text_.size()); }

  std::string_view text_;
  char byte_;
  size_t next_;
};

bool starts_cell(InRow state) { return state == InRow::at_start || state == InRow::at_cell_start; }

class Scanner {
 public:
  Scanner(const Dialect& dialect, Bytes text, InRow state, Watch watch)
      : dialect_(dialect), text_(text), spill_policy_(watch), state_(state) {}

  RowScan run() {
    const auto needed = static_cast<Quoting>(static_cast<Traits>(dialect_.quoting) |
                                             spill_policy_.text | spill_policy_.layout);
    Occurrences quotes(text_, '"', has(needed, kQuotes));
    Occurrences backslashes(text_, '\\', has(needed, kEscapes));
    for (; at_ < text_.size(); ++at_) {
      if (state_ >= InRow::escaped_in_plain_cell) {
        state_ = state_ == InRow::escaped_in_quotes ? InRow::in_quotes : InRow::in_plain_cell;
        continue;
      }
      pass_ordinary_bytes(std::min(quotes.first_from(at_), backslashes.first_from(at_)));
      if (at_ == text_.size()) break;
      if (!(text_[at_] == '"' ? pass_quote() : pass_backslash())) return {end_, at_};
    }
    return {end_};
  }

  InRow state() const { return state_; }

 private:
  void pass_ordinary_bytes(size_t until) {
    const size_t from = std::exchange(at_, until);
    if (state_ == InRow::in_quotes || from == until) return;
    if (const void* last = memrchr(&text_[from], dialect_.terminator, until - from))
      end_ = static_cast<size_t>(static_cast<const uint8_t*>(last) - text_.data()) + 1;
    for (size_t at = until; at > from; --at) {
      const uint8_t byte = text_[at - 1];
      if (byte == dialect_.delimiter || byte == dialect_.terminator) {
        state_ = end_ == until ? InRow::at_start : InRow::at_cell_start;
        return;
      }
      if (!Dialect::is_padding(byte)) state_ = InRow::in_plain_cell;
      if (!Dialect::is_padding(byte)) return;
    }
    state_ = starts_cell(state_) ? InRow::at_cell_start : InRow::in_plain_cell;
  }

  // These two return false at a stop.
  bool pass_quote() {
    if (state_ == InRow::in_quotes) {
      state_ = InRow::after_quotes;
    } else if (state_ == InRow::after_quotes) {
      if (((spill_policy_.text | spill_policy_.layout) & kEscapesWithin) != 0) return false;
      state_ = InRow::in_quotes;
    } else if (starts_cell(state_)) {
      if ((spill_policy_.text & kQuotes) != 0) return false;
      if ((spill_policy_.layout & kQuotes) != 0 && !closes_with_its_cell()) return false;
      state_ = has(dialect_.quoting, kQuotes) ? InRow::in_quotes : InRow::in_plain_cell;
    }
    return true;
  }

  bool pass_backslash() {
    const bool within = state_ == InRow::in_quotes;
    const Traits trait = within ? kEscapesWithin : kEscapesOutside;
    const Bytes rest = text_.subspan(at_);
    if ((spill_policy_.text & trait) != 0 && !(starts_cell(state_) && dialect_.is_null_at(rest)))
      return false;
    bool takes_next = has(dialect_.quoting, trait);
    // Only the quotings without quotes know these.
    if (takes_next && (spill_policy_.text & kQuotes) != 0 &&
        (rest.size() == 1 || Dialect::is_escape_letter(rest[1])))
      return false;
    if ((spill_policy_.layout & trait) != 0) {
      if (rest.size() == 1 || (within ? rest[1] == '"' : dialect_.ends_cell(rest[1]))) return false;
      takes_next |= rest[1] == '\\';
    }
    if (takes_next) {
      state_ = within ? InRow::escaped_in_quotes : InRow::escaped_in_plain_cell;
    } else if (!within) {
      state_ = InRow::in_plain_cell;
    }
    return true;
  }

  bool closes_with_its_cell() const {
    size_t at = at_ + 1;
    while (at < text_.size() && text_[at] != '"' && !dialect_.ends_cell(text_[at])) ++at;
    return at + 1 < text_.size() && text_[at] == '"' && dialect_.ends_cell(text_[at + 1]);
  }

  const Dialect dialect_;
  const Bytes text_;
  const Watch spill_policy_;
  InRow state_;
  size_t at_ = 0;
  size_t end_ = 0;
};

}  // namespace

RowScan Dialect::scan(Bytes text, InRow& state, Watch watch) const {
  Scanner scanner(*this, text, state, watch);
  const RowScan found = scanner.run();
  state = scanner.state();
  return found;
}

bool Dialect::reads_like(Quoting other, Bytes text) const {
  InRow state = InRow::at_start;
  return scan(text, state, {Quotings{other}.differences_from(quoting)}).stop == RowScan::kNowhere;
}

}  // namespace keysieve
