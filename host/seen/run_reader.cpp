#include "host/seen/run_reader.h"

namespace keysieve {

Bytes RunReader::read(const OpenRun& run, uint64_t first, uint64_t end) {
  const File& file = *run.file;
  const RunLayout& layout = run.layout;
  // One entry more shows that no key lies between these buckets and the next.
  const size_t count = std::min(end + 1, layout.buckets) - first;
  const std::span entries(entries_.reserve(count), count);
  read_from_run(file, to_mutable_bytes(entries), first * sizeof(IndexEntry));
  const uint64_t start = first == 0 ? 0 : entries[0].first();
  uint64_t next = start;
  bool has_gap = false;
  for (size_t i = 0; i < count; ++i) {
    layout.check_entry(entries[i], first + i, file);
    has_gap |= entries[i].first() != next;
    if (first + i < end) next += entries[i].count();
  }
  if (has_gap || (end == layout.buckets && next != layout.name.keys))
    fail_as_damaged(file.name(), "has a gap in its index");

  const size_t size = layout.key_bytes;
  const MutableBytes keys(keys_.reserve((next - start) * size), (next - start) * size);
  read_from_run(file, keys, layout.key_offset(start));
  for (const IndexEntry& entry : entries.first(end - first))
    RunLayout::check_keys(entry, keys.subspan((entry.first() - start) * size, entry.count() * size),
                          file);
  return keys;
}

void check_run(const OpenRun& run) {
  constexpr uint64_t kBucketsRead = 1024;
  RunReader reader;
  for (uint64_t first = 0; first < run.layout.buckets; first += kBucketsRead)
    reader.read(run, first, std::min(first + kBucketsRead, run.layout.buckets));
}

}  // namespace keysieve
