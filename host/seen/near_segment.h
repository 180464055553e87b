// A segment of an index of near-duplicates: an immutable file with kept records' signatures and
// ids, in the order in which they were kept, and their band keys in sorted order. See
// docs/formats.md.
#pragma once

#include "host/seen/checked_array.h"
#include "host/seen/manifest.h"
#include "host/similarity/signature.h"

namespace keysieve {

inline constexpr uint64_t kMaxSegmentRecords = UINT32_MAX;

struct BandEntry {
  uint64_t key;
  uint64_t record;  // within the segment

  bool operator<(const BandEntry& other) const {
    return (__uint128_t{key} << 64 | record) < (__uint128_t{other.key} << 64 | other.record);
  }
};

struct SegmentLayout {
  SegmentLayout(const RunName& name, const Bands& bands);

  uint64_t bytes() const { return ids.end_offset(); }

  CheckedArray records;    // a date, the end of an id, and a signature
  CheckedArray entries;    // a band key and a record's number
  CheckedArray directory;  // the last key of each block of entries
  CheckedArray ids;        // bytes
};

class NearSegment {
 public:
  NearSegment(const RunName& name, const File& file, const Bands& bands)
      : name_(name), file_(&file), layout_(name, bands) {}

  const RunName& name() const { return name_; }
  // Dates never fall, so the records that have expired come first.
  uint64_t count_expired(Date cutoff) const;
  // Reads every byte, and throws if one is wrong.
  void check() const;

  class RecordReader {
   public:
    // Each read takes up to `window_bytes`.
    RecordReader(const NearSegment& segment, size_t window_bytes)
        : records_(*segment.file_, segment.layout_.records, window_bytes),
          ids_(*segment.file_, segment.layout_.ids, window_bytes) {}

    Date get_date(uint64_t record) { return load_eight_bytes(records_.get(record)); }
    // Valid until the next call.
    const uint8_t* get_signature(uint64_t record) {
      return records_.get(record) + 2 * sizeof(uint64_t);
    }
    // The size of the ids of the records before this one.
    uint64_t get_id_offset(uint64_t record) {
      return record == 0 ? 0 : load_eight_bytes(records_.get(record - 1) + sizeof(Date));
    }
    void read_id(uint64_t record, ByteBuffer& id);

   private:
    CheckedArrayReader records_;
    CheckedArrayReader ids_;
  };

  class EntryCursor {
   public:
    // `lookup_count` is how many keys will be sought, and decides how much each read takes.
    EntryCursor(const NearSegment& segment, uint64_t lookup_count);

    // Null at the end.
    const BandEntry* peek();
    void pop() { ++index_; }
    // Skips the entries with smaller keys. Keys must rise from call to call.
    void seek(uint64_t key);

   private:
    const NearSegment* segment_;
    CheckedArrayReader entries_;
    CheckedArrayReader directory_;
    uint64_t index_ = 0;
    BandEntry entry_{};
  };

 private:
  RunName name_;
  const File* file_;
  SegmentLayout layout_;
};

class SegmentWriter {
 public:
  SegmentWriter(const RunName& name, const File& file, const Bands& bands);

  void append_record(Date date, const uint8_t* signature, Bytes id);
  // Each entry, in sorted order.
  void append_entry(const BandEntry& entry);

 private:
  SegmentLayout layout_;
  CheckedArrayWriter records_;
  CheckedArrayWriter entries_;
  CheckedArrayWriter directory_;
  CheckedArrayWriter ids_;
  uint64_t entry_count_ = 0;
  uint64_t id_bytes_ = 0;
};

}  // namespace keysieve
