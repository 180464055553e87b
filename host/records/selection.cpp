#include "host/records/selection.h"

namespace keysieve {
namespace {

// A record whose number is zero is not written.
void write_numbers(const Selection& selection, Batch& batch, std::span<const uint64_t> values,
                   SelectionOutput& output) {
  const size_t records = batch.record_count;
  struct Numbered {
    Scratch<uint64_t> numbers;
    Scratch<uint8_t> selection_mask;
  };
  auto& own = batch.scratch<Numbered>();
  const std::span numbers(own.numbers.reserve(records), records);
  const SelectionMask selection_mask(own.selection_mask.reserve(records), records);
  const bool groups = selection.groups;
  const uint64_t first_number = batch.first_record + 1;
  // A record without a key is its own group, with a count of 1.
  for (size_t i = 0; i < records && values.size() < records; ++i)
    numbers[i] = selection.min_count > 1 ? 0 : groups ? first_number + i : 1;
  static_assert(kNoPosition + 1 == 0);
  for (size_t key = 0; key < values.size(); ++key)
    numbers[batch.get_record_index(key)] = values[key] + (groups ? 1 : 0);
  for (size_t i = 0; i < records; ++i)
    selection_mask[i] = (groups ? numbers[i] == first_number + i : numbers[i] != 0) ? kYes : kNo;

  if (!groups && !selection.counts) return output.write(batch, selection_mask);
  output.write_dropped(batch, selection_mask);
  output.kept().write_numbered(batch, numbers);
}

}  // namespace

std::string Selection::added_column_name() const {
  if (counts) return "count";
  if (groups) return "group";
  return mark ? "duplicate" : "";
}

RecordWriter::Style Selection::style(bool closed_pipe_fails,
                                     const OutputPermissions& permissions) const {
  return {.added_column_name = added_column_name(),
          .added_kind = mark ? ValueKind::flag : ValueKind::number,
          .closed_pipe_fails = closed_pipe_fails,
          .permissions = permissions};
}

void Selection::write(Batch& batch, Results results, SelectionOutput& output) const {
  const PhaseScope writing(Phase::writing);
  if (needs_numbers()) return write_numbers(*this, batch, results.values, output);
  const SelectionMask selection_mask =
      batch.expand_mask_to_records(results.selection_mask, missing_key_flag);
  if (!mark) return output.write(batch, selection_mask, selected_flag);
  output.write_dropped(batch, selection_mask);
  for (uint8_t& selection_flag : selection_mask) selection_flag ^= 1;
  output.kept().write_marked(batch, selection_mask);
}

}  // namespace keysieve
