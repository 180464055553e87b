#include "host/seen/run_writer.h"

#include "host/backend/cpu/filter_blocks.h"
#include "host/runtime/pipeline.h"

namespace keysieve {
namespace {

constexpr uint64_t kSliceBuckets = 1024;
constexpr uint64_t kSurveyedKeys = 1 << 16;

// Some neighbouring buckets of the new run.
template <class Key>
class Slice {
 public:
  // Returns the number of keys.
  size_t collect(const MergeSources& sources, const RunLayout& layout, uint64_t first_bucket) {
    first_bucket_ = first_bucket;
    buckets_ = std::min(kSliceBuckets, layout.buckets - first_bucket);
    keys_.clear();
    dated_.clear();
    merger_.merge(sources, layout.find_minimum(first_bucket),
                  layout.find_minimum(first_bucket + buckets_) - 1,
                  [&](std::span<const Key> keys) { add(keys, layout); });
    return keys_.size();
  }

  void write(const OpenRun& run, uint64_t keys_before, InstructionSet set) {
    const RunLayout& layout = run.layout;
    const Bytes stored = layout.name.has_dates() ? dated_.bytes() : to_bytes(std::span(keys_));
    const std::span entries(entries_.reserve(buckets_), buckets_);
    std::array<uint32_t, kSliceBuckets> counts{};
    for (const Fingerprint& key : keys_) ++counts[layout.get_bucket(key) - first_bucket_];
    for (size_t i = 0, start = 0; i < buckets_; start += counts[i++]) {
      if (counts[i] >> IndexEntry::kCountBits != 0)
        throw Error("the seen-set's hash key spreads these keys unevenly");
      IndexEntry& entry = entries[i];
      entry = {{},
               (keys_before + start) << IndexEntry::kCountBits | counts[i],
               checksum(stored.subspan(start * layout.key_bytes, counts[i] * layout.key_bytes)),
               0};
      add_to_block(set, std::span(keys_).subspan(start, counts[i]), entry.filter);
      entry.check = entry.right_check(layout.name.id, first_bucket_ + i);
    }
    run.file->write_at(to_bytes(entries), first_bucket_ * sizeof(IndexEntry));
    run.file->write_at(stored, layout.key_offset(keys_before));
  }

 private:
  void add(std::span<const Fingerprint> keys, const RunLayout& /*layout*/) {
    keys_.insert(keys_.end(), keys.begin(), keys.end());
  }

  void add(std::span<const DatedKey> keys, const RunLayout& layout) {
    for (const DatedKey& key : keys) keys_.push_back({key.first, key.second});
    if (!layout.name.has_dates()) return;
    uint8_t* out = dated_.ensure_capacity(keys.size() * layout.key_bytes);
    for (const DatedKey& key : keys) {
      const auto seconds = static_cast<uint32_t>(std::min<Date>(key.date / 1000, UINT32_MAX));
      std::memcpy(out, &key, sizeof(Fingerprint));
      std::memcpy(out + sizeof(Fingerprint), &seconds, sizeof seconds);
      out += layout.key_bytes;
    }
    dated_.set_end(out);
  }

  uint64_t first_bucket_ = 0;
  size_t buckets_ = 0;
  KeyMerger<Key> merger_;
  std::pmr::vector<Fingerprint> keys_{buffer_memory()};
  ByteBuffer dated_;
  Scratch<IndexEntry> entries_;
};

template <class Key>
void write_slices(const RunWriter& writer, const MergeSources& sources, const OpenRun& to) {
  const uint64_t slice_count = (to.layout.buckets - 1) / kSliceBuckets + 1;
  std::vector<Slice<Key>> slices(std::min<uint64_t>(writer.threads, slice_count));
  Pipeline pipeline(writer.stop);  // the job's own may be in the middle of a pass
  OrderedSection placing;
  uint64_t keys_placed = 0;
  pipeline.run_each(
      writer.threads, slice_count, [&](unsigned thread, const SequenceToken& sequence_token) {
        Slice<Key>& slice = slices[thread];
        const size_t keys =
            slice.collect(sources, to.layout, sequence_token.index() * kSliceBuckets);
        uint64_t before = 0;
        sequence_token.run_in_order(
            placing, [&] { before = std::exchange(keys_placed, keys_placed + keys); });
        slice.write(to, before, writer.set);
      });
  if (keys_placed != to.layout.name.keys)
    fail_as_damaged(to.file->name(), "would come from a run with keys in the wrong buckets");
}

bool leaves_keys_out(const MergeSources& sources) {
  return sources.may_overlap || (sources.cutoff && sources.bounds().earliest <= *sources.cutoff);
}

}  // namespace

RunName RunWriter::survey(const MergeSources& sources) const {
  RunName run = sources.bounds();
  if (leaves_keys_out(sources)) {
    const uint64_t ranges = run.keys / kSurveyedKeys + 1;
    run = MergeSources().bounds();
    std::vector<KeyMerger<DatedKey>> mergers(threads);
    std::mutex mutex;
    Pipeline(stop).run_each(
        threads, ranges, [&](unsigned thread, const SequenceToken& sequence_token) {
          const auto [min_value, max_value] =
              get_share(0, UINT64_MAX, sequence_token.index(), ranges);
          mergers[thread].merge(sources, min_value, max_value, [&](std::span<const DatedKey> keys) {
            if (keys.empty()) return;
            const auto [earliest, latest] = std::ranges::minmax_element(keys, {}, &DatedKey::date);
            const std::lock_guard lock(mutex);
            run = {0, run.keys + keys.size(), std::min(run.earliest, earliest->date),
                   std::max(run.latest, latest->date)};
          });
        });
  }
  // Keys of one second take its last date, and others only their seconds.
  run.earliest =
      run.earliest / 1000 == run.latest / 1000 ? run.latest : round_down(run.earliest, 1000);
  return run;
}

void RunWriter::write(const MergeSources& sources, const OpenRun& to) const {
  leaves_keys_out(sources) || to.layout.name.has_dates()
      ? write_slices<DatedKey>(*this, sources, to)
      : write_slices<Fingerprint>(*this, sources, to);
}

}  // namespace keysieve
