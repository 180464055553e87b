#include "host/formats/text/record_cutter.h"

#include <fmt/format.h>

#include "host/runtime/text.h"

namespace keysieve {
namespace {

// The scan of a block after its first line end, on the guess that a record ends there and that
// nothing new is known of the file's quoting. It is made before the ordered section, and is seldom
// wrong but within a quoted cell of several lines.
class GuessedScan {
 public:
  GuessedScan(const Syntax& syntax, const InputBlock& block, QuotingState known)
      : syntax_(syntax), block_(block.bytes) {
    if (!syntax.terminator()) return;
    if (!block.begins_file) {
      from_ = to_text(block_).find(static_cast<char>(*syntax.terminator())) + 1;
      if (from_ == 0) return;
      before_.quoting = known;
    }
    after_ = before_;
    end_ = syntax.ends->last_end(block_.subspan(from_), *after_, false);
  }

  size_t last_end(ScanState& state) const {
    const size_t first = from_ == 0 ? 0 : syntax_.ends->last_end(block_.first(from_), state, false);
    size_t later = end_;
    if (after_ && state == before_) {
      state = *after_;
    } else {
      later = syntax_.ends->last_end(block_.subspan(from_), state, false);
    }
    return later == 0 ? first : from_ + later;
  }

 private:
  const Syntax& syntax_;
  Bytes block_;
  size_t from_ = 0;
  size_t end_ = 0;
  ScanState before_;
  std::optional<ScanState> after_;
};

}  // namespace

void LongRecordBudget::release(TextBatch& batch) {
  const size_t bytes = batch.long_record.size();
  if (bytes == 0) return;
  if (bytes > kept_) {
    batch.long_record.release();
    batch.release_scratch();
    // The engine then frees the backend's copy too.
    if (!batch.release_reservation) batch.release_reservation = [] {};
  }
  batch.long_record.clear();
  held_ -= bytes;
  batch.sequence_token.pipeline().wake_all();
}

std::optional<RecordError> RecordCutter::cut(const InputBlock& block, TextBatch& batch) {
  const Syntax& syntax = *batch.source_file->syntax;
  const GuessedScan guess(syntax, block, known_.load());
  std::optional<RecordError> record_error;
  batch.location = {.offset = block.offset, .ends_file = block.ends_file};
  batch.bytes = block.bytes.first(0);
  batch.max_lines = block.bytes.size() + 1;
  batch.sequence_token.run_in_order(ordered_section_, [&] {
    if (has_error_) return;
    if (block.begins_file) state_ = {};
    MutableBytes bytes = block.bytes;
    size_t end = guess.last_end(state_);
    const uint8_t added_bytes =
        block.ends_file ? count_missing_bytes(*batch.source_file, bytes) : 0;
    if (added_bytes > 0) {
      bytes = {bytes.data(), bytes.size() + added_bytes};
      bytes.last(added_bytes).front() = '\r';
      bytes.back() = *syntax.terminator();
      if (syntax.ends->last_end(bytes.last(added_bytes), state_, false) > 0) end = bytes.size();
    }
    try {
      // Without a new line end, a scan that waits would only stop again.
      if (state_.waits && (block.ends_file || std::ranges::contains(bytes, syntax.terminator()))) {
        scan_again(bytes, end, batch);
      } else {
        if (end > 0) join(bytes.first(end), batch);
        carry(bytes.subspan(end), batch);
      }
      batch.location.added_bytes = carried_.size() == 0 ? added_bytes : 0;
      check_carried(syntax, block.ends_file);
    } catch (const RecordError& found) {
      record_error.emplace(batch.bytes.size() + found.offset(), found);
      has_error_ = true;
    }
    batch.location.scan = state_;
    known_ = state_.quoting;
  });
  return record_error;
}

uint8_t RecordCutter::count_missing_bytes(const SourceFileInfo& source_file,
                                          Bytes last_block) const {
  const Syntax& syntax = *source_file.syntax;
  const Bytes last = last_block.empty() ? carried_.bytes() : last_block;
  if (!syntax.terminator() || last.empty() || last.back() == syntax.terminator()) return 0;
  // In a table, a final backslash could escape the CR and so add it to the cell.
  const bool would_escape = syntax.table && last.back() == '\\';
  return source_file.uses_crlf && last.back() != '\r' && !would_escape ? 2 : 1;
}

// Gives a scan that waits its row from the start, and all that has come after it.
void RecordCutter::scan_again(MutableBytes bytes, size_t end, TextBatch& batch) {
  const size_t carried = carried_.size();
  const size_t row_start = end == 0 ? 0 : carried + end;
  const auto last_end = [&](Bytes text) {
    state_ = state_.restarted();
    return row_start + batch.source_file->syntax->ends->last_end(text.subspan(row_start), state_,
                                                                 batch.location.ends_file);
  };
  batch.max_lines += kLookAhead + 1;
  if (carried <= compute_headroom(limits_.block_bytes)) {
    const Bytes text = with_carried(bytes, batch);
    batch.bytes = text.first(last_end(text));
    carried_.append(text.subspan(batch.bytes.size()));
    return;
  }
  carry(bytes, batch);
  const size_t whole = last_end(carried_.bytes());
  if (whole == 0) return;
  batch.location.offset -= carried;
  move_carried_to_batch(whole, batch);
}

void RecordCutter::join(MutableBytes ending, TextBatch& batch) {
  if (carried_.size() <= compute_headroom(limits_.block_bytes)) {
    batch.bytes = with_carried(ending, batch);
    return;
  }
  batch.location.offset -= carried_.size();
  carried_.append(ending);
  move_carried_to_batch(carried_.size(), batch);
}

Bytes RecordCutter::with_carried(MutableBytes bytes, TextBatch& batch) {
  const size_t carried = carried_.size();
  batch.location.offset -= carried;
  std::copy_n(carried_.data(), carried, bytes.data() - carried);
  carried_.clear();
  return {bytes.data() - carried, carried + bytes.size()};
}

void RecordCutter::move_carried_to_batch(size_t whole, TextBatch& batch) {
  // The record itself is measured, so that where blocks end doesn't decide whether it is taken.
  if (whole > limits_.longest_record) {
    ScanState state{.quoting = {{state_.quoting.live.simplest()}, {}}};
    const Bytes allowed = carried_.bytes().first(limits_.longest_record + 1);
    if (batch.source_file->syntax->ends->last_end(allowed, state, false) == 0) fail_as_too_long();
  }
  batch.long_record.swap(carried_);
  if (whole < batch.long_record.size()) carried_.append(batch.long_record.bytes().subspan(whole));
  batch.long_record.truncate(whole);
  batch.bytes = batch.long_record.bytes();
  long_records_.reserve_bytes(whole);
}

void RecordCutter::carry(Bytes more, const TextBatch& batch) {
  const size_t size = carried_.size() + more.size();
  if (size > compute_headroom(limits_.block_bytes)) {
    long_records_.wait_for_capacity(batch.sequence_token, size);
    // Address space is free, and taking it at once saves copying the record as it grows.
    carried_.ensure_capacity(std::max(limits_.longest_record, size) + 2 * limits_.block_bytes +
                             kLongestLineEnd - carried_.size());
  }
  carried_.append(more);
}

void RecordCutter::check_carried(const Syntax& syntax, bool at_end) const {
  if (carried_.size() == 0) return;
  syntax.ends->check_unfinished(carried_.bytes(), state_, at_end);
  if (carried_.size() > limits_.longest_record + (state_.waits ? kLookAhead : 0))
    fail_as_too_long();
}

void RecordCutter::fail_as_too_long() const {
  if (limits_.longest_record < kLongestRecord) {
    throw RecordError(
        0,
        fmt::format("the record is longer than {}, the most that this --memory allows",
                    byte_size(limits_.longest_record)),
        Error::Cause::memory_cap);
  }
  throw RecordError(0,
                    "the record is longer than 1 GiB, the most that keysieve takes; check that the "
                    "input has line ends");
}

}  // namespace keysieve
