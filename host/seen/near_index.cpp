#include "host/seen/near_index.h"

#include <fmt/format.h>

#include "host/io/external_sorter.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"
#include "host/similarity/band_buckets.h"

namespace keysieve {
namespace {

constexpr size_t kSegmentReadBytes = 64 * kKiB;

struct IndexBuffers {
  std::vector<uint64_t> keys;
  std::vector<BandEntry> entries;
};

// A segment's entries, renumbered for a merge.
struct MergedEntries {
  const BandEntry* peek() {
    const BandEntry* next = cursor.peek();
    for (; next != nullptr && first_record + next->record < dropped_count; next = cursor.peek())
      cursor.pop();
    if (next == nullptr) return nullptr;
    entry = {next->key, first_record + next->record - dropped_count};
    return &entry;
  }
  void pop() { cursor.pop(); }

  NearSegment::EntryCursor cursor;
  uint64_t first_record;
  uint64_t dropped_count;
  BandEntry entry{};
};

}  // namespace

NearIndex::NearIndex(std::string directory, const KeySettings& settings, const Near& near,
                     Access access, std::optional<Lifetime> lifetime, const Resources& resources)
    : SeenDirectory(std::move(directory), settings, access, resources, random_hash_key()),

      bands_(near.similarity),
      stop_(resources.stop),
      now_(current_date()),
      cutoff_(compute_cutoff(lifetime, now_)) {
  if (manifest_.runs.empty()) {
    manifest_.near = StoredNear::of(near);  // an empty set takes any settings
    return;
  }
  if (!manifest_.near)
    throw Error(quote(directory_) +
                " is an exact seen-set, which cannot match near-duplicates; name another directory "
                "for --near");
  if (manifest_.near->near != near) {
    throw Error(
        fmt::format("the index in {} was made with {}, and this job has {}; give the same options",
                    quote(directory_), describe(manifest_.near->near), describe(near)));
  }
  if (manifest_.near->unicode_version != StoredNear::of(near).unicode_version &&
      resources.on_notice) {
    resources.on_notice(
        fmt::format("warning: {} was made with another version of Unicode, so texts with newly "
                    "assigned characters may not match",
                    quote(directory_)));
  }
  for (size_t i = 0; i < manifest_.runs.size(); ++i)
    segments_.emplace_back(manifest_.runs[i], run_files_[i], bands_);
  now_ = std::max(now_, manifest_.runs.back().latest);  // even if the clock has been set back
}

void NearIndex::find_candidates(Engine& engine, const NearStore& store) {
  const size_t key_count = bands_.key_count();
  const size_t sorter_bytes = engine.get_memory_share(4);
  ExternalSorter<uint64_t> keys(engine.spill_space(), sorter_bytes, engine.plan().threads);
  store.scan_keys(store.probe_items(), [&](Batch& batch, const NearStore::KeyedItems& items) {
    std::vector<uint64_t>& own = batch.scratch<IndexBuffers>().keys;
    own.clear();
    for (size_t i = 0; i < items.states.size(); ++i) {
      if (items.states[i].kind == ItemState::kept)
        own.append_range(std::span(items.keys + i * key_count, key_count));
    }
    keys.add(own);
  });

  struct Lookup {
    NearSegment::EntryCursor cursor;
    uint64_t first_number;
    uint64_t expired_count;
  };
  engine.run_serially([&] {
    std::vector<Lookup> lookups;
    for (uint64_t number = 0; const NearSegment& segment : segments_) {
      if (segment.name().latest > cutoff_)
        lookups.push_back({{segment, store.probe_items().size() * key_count},
                           number,
                           segment.count_expired(cutoff_)});
      number += segment.name().keys;
    }
    ExternalSorter<uint64_t> numbers(engine.spill_space(), sorter_bytes, 1);
    SorterFeed feed(numbers);
    keys.for_each([&, previous = kNoPosition](uint64_t key) mutable {
      if (std::exchange(previous, key) == key) return;
      size_t found_count = 0;
      for (Lookup& lookup : lookups) {
        if (found_count == kBucketItems) break;
        lookup.cursor.seek(key);
        for (const BandEntry* entry = nullptr;
             found_count < kBucketItems && (entry = lookup.cursor.peek()) != nullptr &&
             entry->key == key;
             lookup.cursor.pop()) {
          if (entry->record < lookup.expired_count) continue;
          feed.add(lookup.first_number + entry->record);
          ++found_count;
        }
      }
    });
    feed.flush();
    numbers.for_each([&, previous = kNoPosition](uint64_t number) mutable {
      if (std::exchange(previous, number) != number) imported_numbers_->append_value(number);
    });
  });
}

void NearIndex::import_candidates(Engine& engine, NearStore& store) {
  if (segments_.empty()) return;
  imported_numbers_.emplace(engine.spill_space());
  find_candidates(engine, store);
  const uint64_t count = imported_numbers_->size() / sizeof(uint64_t);
  const size_t window_bytes = count >= manifest_.keys / 32 ? kSegmentReadBytes : 0;
  engine.run_serially([&] {
    SpillReader numbers(*imported_numbers_);
    auto segment = segments_.begin();
    NearSegment::RecordReader records(*segment, window_bytes);
    for (uint64_t item = store.size(), first_number = 0; !numbers.at_end(); ++item) {
      const auto number = numbers.next_value<uint64_t>();
      while (number - first_number >= segment->name().keys) {
        first_number += segment++->name().keys;
        records = {*segment, window_bytes};
      }
      store.write(item, {&kKeptItem, 1},
                  {records.get_signature(number - first_number), bands_.signature_bytes()});
    }
  });
  store.add_known_items(count);
}

RecordLocation NearIndex::locate_record(uint64_t index, ByteBuffer& id) {
  uint64_t number = 0;
  imported_numbers_->read(index * sizeof number, to_mutable_bytes(std::span(&number, 1)));
  auto segment = segments_.begin();
  uint64_t record = number;
  for (; record >= segment->name().keys; ++segment) record -= segment->name().keys;
  id.clear();
  if (segment->name().id_bytes > 0) NearSegment::RecordReader(*segment, 0).read_id(record, id);
  return {directory_, number + 1};
}

void NearIndex::record_results(Engine& engine, const NearStore& store, NearStatistics& statistics) {
  for (NearStatistics::Group& group : statistics.largest_groups) {
    if (group.is_known)
      imported_numbers_->read(group.index * sizeof(uint64_t),
                              to_mutable_bytes(std::span(&group.index, 1)));
  }
  imported_numbers_.reset();
  if (is_writer()) write_new_segment(engine, store);
}

NearSegment NearIndex::create_segment(uint64_t record_count, Date earliest, Date latest,
                                      uint64_t id_bytes) {
  const RunName name{random_word(), record_count, earliest, latest, id_bytes};
  NewFile& file =
      new_files_.emplace_back(directory_ + "/" + name.file_name(), OutputPermissions::owner());
  file.set_durability(Durability::durable);
  return {name, file.file(), bands_};
}

void NearIndex::write_new_segment(Engine& engine, const NearStore& store) {
  const size_t key_count = bands_.key_count();
  const size_t signature_bytes = bands_.signature_bytes();
  ExternalSorter<BandEntry> entries(engine.spill_space(), engine.get_memory_share(2),
                                    engine.plan().threads);
  OrderedSection numbering;
  std::atomic<uint64_t> id_bytes{0};
  const ItemRange probe_items = store.probe_items();
  store.scan_keys(store.probe_items(), [&](Batch& batch, const NearStore::KeyedItems& items) {
    const auto is_kept = [](const ItemState& state) { return state.kind == ItemState::kept; };
    const auto kept_count = static_cast<uint64_t>(std::ranges::count_if(items.states, is_kept));
    uint64_t record = 0;
    batch.sequence_token.run_in_order(
        numbering, [&] { record = std::exchange(added_count_, added_count_ + kept_count); });
    std::vector<BandEntry>& own = batch.scratch<IndexBuffers>().entries;
    own.clear();
    for (size_t i = 0; i < items.states.size(); ++i) {
      if (!is_kept(items.states[i])) continue;
      for (size_t key = 0; key < key_count; ++key)
        own.push_back({items.keys[i * key_count + key], record});
      ++record;
      if (probe_ids_ != nullptr)
        id_bytes += probe_ids_->get_size(items.first + i - probe_items.first);
    }
    entries.add(own);
  });
  if (added_count_ == 0) return;
  if (added_count_ > kMaxSegmentRecords)
    throw Error(fmt::format(
        "one run can add at most {} records to an index; divide the input among several runs",
        with_commas(kMaxSegmentRecords)));

  segments_.push_back(create_segment(added_count_, now_, now_, id_bytes));
  SegmentWriter writer(segments_.back().name(), new_files_.back().file(), bands_);
  engine.run_serially([&] {
    constexpr size_t kBatchItems = 256;
    std::vector<ItemState> states;
    std::vector<uint8_t> signatures(kBatchItems * signature_bytes);
    ByteBuffer id;
    for (uint64_t first = probe_items.first; first < probe_items.end; first += kBatchItems) {
      states.resize(std::min<uint64_t>(kBatchItems, probe_items.end - first));
      store.read_states(first, states);
      store.read_signatures(first, states.size(), signatures.data());
      for (size_t i = 0; i < states.size(); ++i) {
        if (states[i].kind != ItemState::kept) continue;
        if (probe_ids_ != nullptr) probe_ids_->read(first + i - probe_items.first, id);
        writer.append_record(now_, &signatures[i * signature_bytes], id.bytes());
      }
    }
    entries.for_each([&](const BandEntry& entry) { writer.append_entry(entry); });
  });
}

void NearIndex::merge_segments(size_t first, size_t end, uint64_t dropped_count) {
  const StopScope stop_scope(stop_);
  const std::span sources = std::span(segments_).subspan(first, end - first);
  std::vector<MergedEntries> cursors;
  uint64_t id_bytes = 0;
  uint64_t record_count = 0;
  for (const NearSegment& source : sources) {
    id_bytes += source.name().id_bytes;
    cursors.push_back({{source, UINT64_MAX}, record_count, dropped_count});
    record_count += source.name().keys;
  }
  NearSegment::RecordReader oldest(sources[0], 0);
  const Date earliest = oldest.get_date(dropped_count);
  const NearSegment merged =
      create_segment(record_count - dropped_count, earliest, sources.back().name().latest,
                     id_bytes - oldest.get_id_offset(dropped_count));
  ByteBuffer id;
  SegmentWriter writer(merged.name(), new_files_.back().file(), bands_);
  for (uint64_t first_record = dropped_count; const NearSegment& source : sources) {
    NearSegment::RecordReader records(source, kSegmentReadBytes);
    for (uint64_t i = std::exchange(first_record, 0); i < source.name().keys; ++i) {
      records.read_id(i, id);
      const Date date = records.get_date(i);
      writer.append_record(date, records.get_signature(i), id.bytes());
    }
  }
  merge_sorted(std::span(cursors), [&](const BandEntry& entry) { writer.append_entry(entry); });
  segments_[first] = merged;
  segments_.erase(segments_.begin() + static_cast<ptrdiff_t>(first) + 1,
                  segments_.begin() + static_cast<ptrdiff_t>(end));
}

void NearIndex::remove_expired() {
  std::erase_if(segments_,
                [&](const NearSegment& segment) { return segment.name().latest <= cutoff_; });
  if (segments_.empty()) return;
  if (const uint64_t expired_count = segments_[0].count_expired(cutoff_))
    merge_segments(0, 1, expired_count);
}

// Old segments are merged from the newest back, while the next has under twice their records. So
// there are few, and a record is rewritten a logarithmic number of times. The new segment counts
// towards the total but stays apart, so that an undo has only to drop it.
void NearIndex::prepare() {
  if (added_count_ > 0) {
    const size_t end = segments_.size() - 1;
    size_t first = end;
    for (uint64_t count = added_count_; first > 0; count += segments_[--first].name().keys) {
      const uint64_t next_count = segments_[first - 1].name().keys;
      if (next_count >= 2 * count || count - added_count_ + next_count > kMaxSegmentRecords) break;
    }
    if (end - first > 1) merge_segments(first, end, 0);
  }
  for (NewFile& file : new_files_) file.prepare(Durability::durable);
}

std::optional<NearIndex::Change> NearIndex::commit_runs(Manifest& next) {
  for (NewFile& file : new_files_)
    file.commit(Durability::sync_on_replace);  // prepare() has synced it
  next.runs.clear();
  uint64_t record_count = 0;
  for (const NearSegment& segment : segments_) {
    next.runs.push_back(segment.name());
    record_count += segment.name().keys;
  }
  if (next.runs == manifest_.runs) return std::nullopt;

  return Change{record_count, added_count_ > 0};
}

}  // namespace keysieve
