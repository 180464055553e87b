// Writes batches' bytes in input order, to one file or to one for each input.
#pragma once

#include "host/engine/batch.h"
#include "host/io/file_names.h"
#include "host/io/new_file.h"
#include "host/records/output_guard.h"
#include "host/records/value_kind.h"

namespace keysieve {

class ByteWriter {
 public:
  enum class Content {
    records,
    keys,     // in the input's format
    digests,  // alone
  };
  struct Style {
    std::string added_column_name;
    ValueKind added_kind = ValueKind::number;
    Content content = Content::records;
    // Whether the job has more to do that a closed pipe would leave undone.
    bool closed_pipe_fails = false;
    OutputPermissions permissions;  // of what the job reads besides the sources
  };

  // For a single file that is written after the pass.
  ByteWriter(const Sources& sources, Style style, const std::string& path);
  virtual ~ByteWriter();

  static bool compresses(const Output& output, const Sources& sources);

  // Not during a pass.
  void append(Bytes bytes) { append_outside_pass(bytes, false); }

  // In place of a pass, for a directory: takes the outputs that another has written for some
  // inputs.
  void adopt(size_t first_file, const std::string& directory, std::span<const uint64_t> records);

  void set_durability(Durability durability) {
    if (file_) file_->set_durability(durability);
  }
  void prepare(Durability durability = Durability::sync_on_replace);
  // After prepare(). Throws if the path has other bytes, which may be the only copy of `what`.
  void validate_replaceable(std::string_view what) const;
  void commit(Durability durability = Durability::sync_on_replace);
  // Whether what is written goes out at once.
  bool is_irreversible() const { return file_ && file_->is_irreversible(); }
  bool replaces_input() const { return replaced_ && *replaced_; }
  // Of each input file.
  const std::vector<uint64_t>& records() const { return records_; }
  const std::string& added_column_name() const { return style_.added_column_name; }

 protected:
  // Where a batch stands among the inputs.
  struct SourcePosition {
    size_t file;
    bool ends_file;
    Compression compression;  // of that file's own output
  };

  ByteWriter(const Sources& sources, Style style);
  void open(const Output& output);

  virtual SourcePosition get_source_position(Batch& /*batch*/) const { return {}; }
  // For each batch, in order: what must be written before its records.
  virtual std::string make_header(Batch& /*batch*/, bool /*begins_file*/, bool /*writes_records*/) {
    return "";
  }
  // What ends the current output.
  virtual std::string tail() { return ""; }

  // The bytes are the caller's own.
  void write(Batch& batch, Bytes bytes, size_t records);

  const Sources& sources() const { return sources_; }
  const Style& style() const { return style_; }
  bool is_terminal() const { return file_ && file_->file().is_terminal(); }
  bool has_directory() const { return directory_.has_value(); }

 private:
  struct Target;

  void open_file(const std::string& path);
  void open_directory(const std::string& path);
  std::optional<uint64_t> assign_offset(Target& target, Bytes bytes) const;
  void write_bytes(Target& target, Bytes bytes) const;
  void append_outside_pass(Bytes bytes, bool is_last);

  const Sources& sources_;
  Style style_;
  std::optional<ReplacedInput> replaced_;
  std::optional<NewFile> file_;
  std::optional<NewDirectory> directory_;
  std::shared_ptr<Target> target_;
  std::optional<size_t> source_index_;
  OrderedSection offset_section_;
  OrderedSection
      frame_fill_section_;  // past it, earlier batches have filled their parts of a frame
  std::vector<uint64_t> records_;
  bool prepared_ = false;
};

}  // namespace keysieve
