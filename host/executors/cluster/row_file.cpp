#include "host/executors/cluster/row_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "host/io/paths.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

using Checksum = uint32_t;

[[noreturn]] void fail_as_damaged(const File& file) {
  throw Error(fmt::format("the temporary file {} is damaged; run the job again", file.name()));
}

}  // namespace

// Never zero, as an extent that did not reach the disk would be.
uint64_t RowFileWriter::Extent::check_for(size_t row) const {
  const std::array<uint64_t, 3> words{offset, bytes, row};
  return ~uint64_t{checksum(to_bytes(std::span<const uint64_t>(words)))};
}

RowFileWriter::RowFileWriter(std::string path, size_t rows)
    : path_(std::move(path)),
      row_group_builder_(fmt::format("{}.{:016x}", path_, random_word())),
      file_(File::open(row_group_builder_, O_CREAT | O_EXCL | O_WRONLY, 0600)),
      extents_(rows),
      size_(rows * sizeof(Extent)) {
  chunk_.ensure_capacity(kRowChunkBytes + sizeof(Checksum));
}

RowFileWriter::~RowFileWriter() { unlink(row_group_builder_.c_str()); }

void RowFileWriter::append(size_t row, Bytes bytes) {
  if (std::exchange(row_, row) != row) {
    end_chunk();
    extents_[row].offset = size_;
  }
  extents_[row].bytes += bytes.size();
  while (!bytes.empty()) {
    const size_t taken = std::min(bytes.size(), kRowChunkBytes - chunk_.size());
    chunk_.append(bytes.first(taken));
    bytes = bytes.subspan(taken);
    if (chunk_.size() == kRowChunkBytes) end_chunk();
  }
}

void RowFileWriter::end_chunk() {
  if (chunk_.size() == 0) return;
  const Checksum sum = checksum(chunk_.bytes(), 1);
  chunk_.append(to_bytes(std::span(&sum, 1)));
  file_.write_at(chunk_.bytes(), size_);
  size_ += chunk_.size();
  chunk_.clear();
}

void RowFileWriter::publish() {
  end_chunk();
  for (size_t row = 0; Extent& extent : extents_) extent.check = extent.check_for(row++);
  file_.write_at(to_bytes(std::span(extents_)), 0);
  file_.close();
  if (link(row_group_builder_.c_str(), path_.c_str()) != 0 && errno != EEXIST)
    throw SystemError(errno, "write", quote(path_));
}

MutableBytes StoredRow::chunk(uint64_t index, Scratch<uint8_t>& buffer) const {
  const size_t size = chunk_bytes(index);
  const MutableBytes stored(buffer.reserve(size + sizeof(Checksum)), size + sizeof(Checksum));
  const uint64_t offset = offset_ + index * (kRowChunkBytes + sizeof(Checksum));
  if (file_->read_at(stored, offset) != stored.size()) fail_as_damaged(*file_);
  const Checksum sum = checksum(stored.first(size), 1);
  if (std::memcmp(&sum, &stored[size], sizeof sum) != 0) fail_as_damaged(*file_);
  return stored.first(size);
}

void StoredRow::for_each_chunk(const std::function<void(uint64_t, MutableBytes)>& visit) const {
  Scratch<uint8_t> buffer;
  for (uint64_t index = 0; index < chunks(); ++index)
    visit(index * kRowChunkBytes, chunk(index, buffer));
}

std::string StoredRow::text() const {
  std::string all;
  for_each_chunk([&](uint64_t, Bytes bytes) { all += to_text(bytes); });
  return all;
}

void RowCursor::read(MutableBytes into) {
  while (!into.empty()) {
    if (left_.empty()) {
      left_ = row_.chunk(next_chunk_, buffer_);
      ++next_chunk_;
    }
    const size_t taken = std::min(into.size(), left_.size());
    std::ranges::copy(left_.first(taken), into.begin());
    left_ = left_.subspan(taken);
    into = into.subspan(taken);
  }
}

RowFile::RowFile(const std::string& path) {
  std::optional<File> file = File::try_open(path, O_RDONLY, 0, {ENOENT});
  // NFS remembers that a name was absent, until it looks at the directory again.
  if (!file) File::open(get_parent(path), O_RDONLY | O_DIRECTORY);
  file_ = std::make_shared<const File>(file ? std::move(*file) : File::open(path, O_RDONLY));
}

StoredRow RowFile::operator[](size_t row) const {
  RowFileWriter::Extent extent;
  file_->read_at(to_mutable_bytes(std::span(&extent, 1)), row * sizeof extent);
  if (extent.check != extent.check_for(row)) fail_as_damaged(*file_);
  return {file_, extent.offset, extent.bytes};
}

}  // namespace keysieve
