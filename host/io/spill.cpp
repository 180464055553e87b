#include "host/io/spill.h"

#include <fcntl.h>

#include "host/io/temporary_path.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr const char* kAdvice = "free space there, or name another directory with --temp-dir";

}  // namespace

SpillSpace::SpillSpace(std::string directory, size_t buffer_bytes)
    : directory_(std::move(directory)), buffer_bytes_(buffer_bytes) {
  if (!directory_.empty()) create_file();  // a mistake shows now, not hours into the job
}

std::string SpillSpace::directory() const {
  return directory_.empty() ? default_temp_dir() : directory_;
}

File SpillSpace::create_file() const {
  const std::string where = directory();
  const std::string name = "a temporary file in " + quote(where);
  try {
    std::optional<File> file =
        File::try_open(where, O_TMPFILE | O_EXCL | O_RDWR, 0600, {EOPNOTSUPP, EISDIR}, name);
    if (!file) file = TemporaryPath(where + "/spill").make_file(0600, name);
    file->advise_on_failure(kAdvice);
    return std::move(*file);
  } catch (const SystemError& error) {
    throw SystemError(error.code(), "make", name, "name another directory with --temp-dir");
  }
}

void SpillSpace::read(const File& file, uint64_t offset, MutableBytes into) const {
  if (file.read_at(into, offset) != into.size())
    throw SystemError(EIO, "read", "a temporary file in " + quote(directory()));
}

bool SpillSpace::has_space(uint64_t bytes) const { return free_disk_bytes(directory()) >= bytes; }

void SpillFile::append(Bytes bytes) {
  // Writes of whole buffers fill whole pages of the page cache, which is the fastest kind.
  const size_t whole = space_.buffer_bytes();
  while (buffer_.size() + bytes.size() > whole) {
    size_t taken = whole - buffer_.size();
    if (buffer_.size() == 0) {
      taken = round_down(bytes.size(), whole);
      write(bytes.first(taken));
    } else {
      buffer_.append(bytes.first(taken));
      write(buffer_.bytes());
      buffer_.clear();
    }
    bytes = bytes.subspan(taken);
  }
  if (bytes.empty()) return;
  buffer_.ensure_capacity(whole - buffer_.size());
  buffer_.append(bytes);
}

void SpillFile::write(Bytes bytes) {
  if (!file_) file_ = space_.create_file();
  file_.write_at(bytes, on_disk_);
  on_disk_ += bytes.size();
  space_.note_written(bytes.size());
}

void SpillFile::read(uint64_t offset, MutableBytes into) const {
  const size_t from_disk = std::min<uint64_t>(into.size(), on_disk_ - std::min(on_disk_, offset));
  // Past the end, the read fails.
  space_.read(file_, offset, offset + into.size() > size() ? into : into.first(from_disk));
  if (from_disk == into.size()) return;
  std::copy_n(buffer_.data() + (offset + from_disk - on_disk_), into.size() - from_disk,
              into.data() + from_disk);
}

void SpillReader::read(MutableBytes into) {
  while (!into.empty()) {
    if (next_ == end_) refill();
    const size_t count = std::min(into.size(), static_cast<size_t>(end_ - next_));
    std::copy_n(next_, count, into.data());
    next_ += count;
    into = into.subspan(count);
  }
}

void SpillReader::refill() {
  const size_t count =
      std::clamp<uint64_t>(file_->size() - offset_, 1, file_->space().buffer_bytes());
  uint8_t* bytes = buffer_.reserve(count);
  file_->read(offset_, {bytes, count});
  offset_ += count;
  next_ = bytes;
  end_ = bytes + count;
}

}  // namespace keysieve
