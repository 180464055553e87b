#include "host/formats/text/stream_head.h"

#include <fmt/format.h>

#include "host/records/output_name.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

[[noreturn]] void validate_shared_output(const std::string& difference,
                                         std::string_view advice = "") {
  throw Error(
      fmt::format("{}, so they cannot share an output; {}--output-dir gives each input its own "
                  "(but not for --dropped)",
                  difference, advice));
}

}  // namespace

void StreamHead::validate_batch(const TextBatch& batch) {
  const SourceFileInfo& source_file = *batch.source_file;
  const std::optional<CsvStyle> style = source_file.syntax->style(batch.location);
  if (batch.record_count == 0 && !style) return;
  if (!first_) first_ = batch.source_file;
  if (source_file.syntax->terminator() != first_->syntax->terminator()) {
    validate_shared_output(fmt::format("of {} and {}, one has lines that end in CR alone",
                                       first_->name, source_file.name),
                           "convert it with tr '\\r' '\\n', or ");
  }
  if (!style) return;
  if (!delimiter_ && !path_.empty()) {
    check_output_name(path_, style->delimiter == '\t' ? Format::tsv : Format::csv,
                      "a table whose delimiter is " + quote({&style->delimiter, 1}));
  }
  if (std::exchange(delimiter_, style->delimiter).value_or(style->delimiter) != style->delimiter &&
      source_file.syntax->formatter->layout().empty()) {
    validate_shared_output(source_file.name + " has another delimiter than the files before it");
  }
  quotings_ = quotings_ & style->quoting.live;
  if (quotings_.empty() && input_.quote == Quote::by_content) {
    validate_shared_output(source_file.name + " seems to be quoted unlike the files before it",
                           "if one quoting fits all, name it with --quote, or else ");
  }
}

bool StreamHead::is_first_header(const SourceFileInfo& source_file, const std::string& layout) {
  if (layout.empty() || layout == layout_) return false;
  if (!layout_.empty()) {
    validate_shared_output(fmt::format("{} has the header {}, unlike {} with {}", source_file.name,
                                       quote(layout, 200), header_name_, quote(layout_, 200)));
  }
  header_name_ = source_file.name;
  layout_ = layout;
  return true;
}

}  // namespace keysieve
