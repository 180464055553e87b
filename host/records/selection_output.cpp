#include "host/records/selection_output.h"

#include <fmt/format.h>

namespace keysieve {
namespace {

RecordWriter::Style failing_on_closed_pipe(RecordWriter::Style style, bool fails) {
  style.closed_pipe_fails |= fails;
  return style;
}

}  // namespace

std::string get_path(const Output& output) {
  return output.folder.empty() ? output.file : output.folder;
}

void validate_separate_output(std::string_view option, const std::string& path,
                              std::string_view other_name, const std::string& other_path) {
  if (same_output_file(path, other_path) ||
      (is_standard_output(other_path) ? is_standard_output(path)
                                      : is_same_location(path, other_path))) {
    throw UsageError(fmt::format("{} names {}, or a path inside it; give it a file of its own",
                                 option, other_name));
  }
}

void SelectionOutput::check(const Output& output, const std::string& dropped) {
  if (!dropped.empty())
    validate_separate_output("--dropped", dropped, "the output", get_path(output));
}

bool SelectionOutput::compresses(const Output& output, const std::string& dropped,
                                 const Sources& sources) {
  return RecordWriter::compresses(output, sources) ||
         RecordWriter::compresses({dropped, ""}, sources);
}

SelectionOutput::SelectionOutput(const Output& output, const std::string& dropped,
                                 RecordInput& input, const RecordWriter::Style& style,
                                 Durability durability)
    : durability_(durability),
      kept_(input.open_writer(output, failing_on_closed_pipe(style, !dropped.empty()))) {
  if (durability == Durability::durable) kept_->set_durability(durability);
  if (dropped.empty()) return;
  dropped_ = input.open_writer({dropped, ""},
                               {.closed_pipe_fails = true, .permissions = style.permissions});
  dropped_->set_durability(Durability::durable);
}

void SelectionOutput::write(Batch& batch, SelectionMask selection_mask, SelectionFlag kept) {
  write_dropped(batch, selection_mask, kept);
  kept_->write_selected(batch, selection_mask, kept);
}

void SelectionOutput::write_dropped(Batch& batch, SelectionMask selection_mask,
                                    SelectionFlag kept) {
  if (dropped_) dropped_->write_selected(batch, selection_mask, kept == kYes ? kNo : kYes);
}

void SelectionOutput::prepare() {
  kept_->prepare(durability_);
  if (dropped_) dropped_->prepare(Durability::durable);
  if (dropped_ && kept_->replaces_input())
    dropped_->validate_replaceable("the records that an earlier run took out of the input");
}

// The output may replace an input, so the dropped records are saved first.
void SelectionOutput::commit() {
  if (dropped_) dropped_->commit(Durability::durable);
  kept_->commit(durability_);
}

}  // namespace keysieve
