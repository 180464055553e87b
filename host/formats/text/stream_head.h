// One output stream has one byte-order mark, header, line end and quoting, so its inputs must
// agree.
#pragma once

#include "host/formats/text/syntax.h"

namespace keysieve {

class StreamHead {
 public:
  // `path` is the output's, if its name may not fit the delimiter.
  explicit StreamHead(const Input& input, std::string path = {})
      : input_(input), path_(std::move(path)) {}

  // For each batch, in order. Throws if its records cannot follow the earlier ones.
  void validate_batch(const TextBatch& batch);
  // True for the first file that has a header. Throws if a later one has another.
  bool is_first_header(const SourceFileInfo& source_file, const std::string& layout);
  // That of the first file that is not empty. It goes before the stream's first byte.
  std::string_view mark() const { return first_ && first_->has_bom ? "\xef\xbb\xbf" : ""; }

 private:
  const Input& input_;
  std::string path_;
  std::shared_ptr<const SourceFileInfo> first_;
  std::optional<char> delimiter_;
  Quotings quotings_ = Quotings::of(Quote::by_content);
  std::string header_name_;
  std::string layout_;
};

}  // namespace keysieve
