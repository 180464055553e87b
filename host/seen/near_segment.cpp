#include "host/seen/near_segment.h"

namespace keysieve {
namespace {

constexpr size_t kBandKeyBytes = Bands::kKeyBits / 8;
constexpr size_t kBandEntryBytes = kBandKeyBytes + sizeof(uint32_t);
constexpr size_t kBlockRecords = 4;
constexpr size_t kBlockEntries = 102;
constexpr size_t kBlockDirectoryKeys = 170;
constexpr size_t kBlockIdBytes = 1020;
constexpr size_t kRecordHeaderBytes = sizeof(Date) + sizeof(uint64_t);
constexpr size_t kSequentialReadBytes = 64 * kKiB;

uint64_t load_band_key(const uint8_t* bytes) {
  return load_eight_bytes(bytes) & ((uint64_t{1} << Bands::kKeyBits) - 1);
}

}  // namespace

SegmentLayout::SegmentLayout(const RunName& name, const Bands& bands)
    : records{0, name.keys, kRecordHeaderBytes + bands.signature_bytes(), kBlockRecords, name.id},
      entries{records.end_offset(), name.keys * bands.key_count(), kBandEntryBytes, kBlockEntries,
              name.id},
      directory{entries.end_offset(), entries.block_count(), kBandKeyBytes, kBlockDirectoryKeys,
                name.id},
      ids{directory.end_offset(), name.id_bytes, 1, kBlockIdBytes, name.id} {}

void NearSegment::RecordReader::read_id(uint64_t record, ByteBuffer& id) {
  id.clear();
  const uint64_t begin = get_id_offset(record);
  for (uint64_t offset = begin, end = get_id_offset(record + 1); offset < end; ++offset)
    id.push_back(*ids_.get(offset));
}

uint64_t NearSegment::count_expired(Date cutoff) const {
  if (name_.earliest > cutoff) return 0;
  RecordReader records(*this, 0);
  uint64_t count = 0;
  for (uint64_t end = name_.keys; count < end;) {
    const uint64_t middle = (count + end) / 2;
    if (records.get_date(middle) <= cutoff) {
      count = middle + 1;
    } else {
      end = middle;
    }
  }
  return count;
}

void NearSegment::check() const {
  for (const CheckedArray& array :
       {layout_.records, layout_.entries, layout_.directory, layout_.ids}) {
    CheckedArrayReader reader(*file_, array, kSequentialReadBytes);
    for (uint64_t index = 0; index < array.size; index += array.block_elements) reader.get(index);
  }
}

// A read costs about as much as copying eight blocks.
NearSegment::EntryCursor::EntryCursor(const NearSegment& segment, uint64_t lookup_count)
    : segment_(&segment),
      entries_(
          *segment.file_, segment.layout_.entries,
          lookup_count >= segment.layout_.entries.block_count() / 8 ? kSequentialReadBytes : 0),
      directory_(*segment.file_, segment.layout_.directory, kSequentialReadBytes) {}

const BandEntry* NearSegment::EntryCursor::peek() {
  if (index_ >= segment_->layout_.entries.size) return nullptr;
  const uint8_t* bytes = entries_.get(index_);
  uint32_t record = 0;
  std::memcpy(&record, bytes + kBandKeyBytes, sizeof record);
  if (record >= segment_->name_.keys)
    fail_as_damaged(segment_->file_->name(), "has impossible values");
  entry_ = {load_band_key(bytes), record};
  return &entry_;
}

void NearSegment::EntryCursor::seek(uint64_t key) {
  const SegmentLayout& layout = segment_->layout_;
  uint64_t block = index_ / kBlockEntries;
  while (block < layout.directory.size && load_band_key(directory_.get(block)) < key) ++block;
  index_ = std::max(index_, block * kBlockEntries);
  for (uint64_t end = std::min((block + 1) * kBlockEntries, layout.entries.size); index_ < end;) {
    const uint64_t middle = (index_ + end) / 2;
    if (load_band_key(entries_.get(middle)) < key) {
      index_ = middle + 1;
    } else {
      end = middle;
    }
  }
}

SegmentWriter::SegmentWriter(const RunName& name, const File& file, const Bands& bands)
    : layout_(name, bands),
      records_(file, layout_.records),
      entries_(file, layout_.entries),
      directory_(file, layout_.directory),
      ids_(file, layout_.ids) {}

void SegmentWriter::append_record(Date date, const uint8_t* signature, Bytes id) {
  id_bytes_ += id.size();
  std::array<uint64_t, (kRecordHeaderBytes + kMaxSignatureBytes) / sizeof(uint64_t)> record{
      date, id_bytes_};
  std::memcpy(&record[2], signature, layout_.records.element_bytes - kRecordHeaderBytes);
  records_.append(record.data());
  for (const uint8_t& byte : id) ids_.append(&byte);
}

void SegmentWriter::append_entry(const BandEntry& entry) {
  const __uint128_t packed = __uint128_t{entry.record} << Bands::kKeyBits | entry.key;
  entries_.append(&packed);
  ++entry_count_;
  if (entry_count_ % kBlockEntries == 0 || entry_count_ == layout_.entries.size)
    directory_.append(&entry.key);
}

}  // namespace keysieve
