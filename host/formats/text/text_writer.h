// Writes records of text with their own bytes.
#pragma once

#include "host/formats/text/stream_head.h"
#include "host/records/record_writer.h"

namespace keysieve {

class TextWriter final : public RecordWriter {
 public:
  TextWriter(const Output& output, const Sources& sources, Style own_style);

  void write_selected(Batch& batch, SelectionMask selection_mask, uint8_t chosen) override;
  void write_marked(Batch& batch, SelectionMask digits) override;
  void write_numbered(Batch& batch, std::span<const uint64_t> numbers) override;
  void write_digests(Batch& batch, Digests digests) override;

  // For a single file that is written after the pass.
  StreamHead& head() { return *head_; }

 private:
  SourcePosition get_source_position(Batch& batch) const override;
  std::string make_header(Batch& batch, bool begins_file, bool writes_records) override;

  bool adds_partition_columns_;
  std::optional<StreamHead> head_;
  bool has_begun_ = false;
};

}  // namespace keysieve
