// Hands the input's bytes to threads, a block at a time and in order.
#pragma once

#include "host/formats/text/file_queue.h"
#include "host/formats/text/syntax.h"

namespace keysieve {

struct InputBlock {
  MutableBytes bytes;
  uint64_t offset;    // in the file's decoded bytes
  uint64_t consumed;  // of the whole input, as stored
  bool begins_file;
  bool ends_file;
};

class BlockReader {
 public:
  BlockReader(const Sources& sources, const ScanOptions& scan_options, const ReadLimits& limits,
              Pipeline& pipeline)
      : sources_(sources),
        scan_options_(scan_options),
        limits_(limits),
        pipeline_(pipeline),
        files_(sources, limits) {}

  // Sets the batch's sequence token and source_file. Each file gives at least one block.
  std::optional<InputBlock> next(TextBatch& batch, size_t max_bytes);
  // These are for between passes.
  bool at_end() const { return current_ == sources_.files.size(); }
  void pause() { files_.drop_later_files(); }

 private:
  void begin(DecodedFile& file);
  static size_t fill(BufferedStream& stream, MutableBytes into, bool& ended);

  const Sources& sources_;
  const ScanOptions& scan_options_;
  const ReadLimits& limits_;
  Pipeline& pipeline_;

  // It guards the rest.
  FileQueue files_;
  size_t current_ = 0;
  std::shared_ptr<const SourceFileInfo> source_file_;  // once the current file has begun
  uint64_t offset_ = 0;
  std::shared_ptr<const Syntax> syntax_;  // the latest, which like files share
  uint64_t consumed_before_ = 0;
  bool failed_ = false;
};

}  // namespace keysieve
