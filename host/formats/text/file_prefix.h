// Looks at the first lines of a text file before they are consumed.
#pragma once

#include "host/io/byte_stream.h"

namespace keysieve {

inline constexpr size_t kLongestHeader = kMiB;
inline constexpr std::string_view kMixedLineEnds =
    "the first line ends in CR alone, and this one has an LF; give all lines one kind of end";

class FilePrefix {
 public:
  struct Identity {
    std::string path;
    std::string name;  // for messages
    bool is_pipe = false;
    // Whether an LF comes within the longest record, for a file that can be searched.
    std::function<bool()> has_lf;
  };

  FilePrefix(BufferedStream& stream, Identity file, uint8_t terminator)
      : stream_(stream), file_(std::move(file)), terminator_(terminator) {}

  const std::string& path() const { return file_.path; }
  bool is_pipe() const { return file_.is_pipe; }
  uint8_t terminator() const { return terminator_; }
  // Makes CR the line end if the file has one, and no LF. A stream is judged by its first MiB.
  void detect_cr_terminator();
  // The same if a CR alone ends the first line, since the cells of such tables may hold LFs.
  void detect_csv_cr_terminator();

  // What has been read and not consumed. It is padded.
  std::string_view text() const { return to_text(stream_.buffered()); }
  // False at the end of the file.
  bool read_more();
  // The text up to the first line end at or after `from`, or somewhat more than a header may have.
  // Empty at the end of the file.
  std::string_view peek_line(size_t from = 0);
  void consume(std::string_view start);

  uint64_t lines_consumed() const { return lines_; }
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  BufferedStream& stream_;
  Identity file_;
  uint8_t terminator_;
  uint64_t lines_ = 0;
};

}  // namespace keysieve
