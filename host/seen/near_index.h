// The kept records of earlier near-duplicate runs, in a seen-set's directory.
//
// A run imports, for each of its band keys, the first records that have it. Those are all that the
// key's bucket would hold in one long run, so the rule gives the same result.
#pragma once

#include "host/records/id_store.h"
#include "host/seen/near_segment.h"
#include "host/seen/seen_directory.h"
#include "host/similarity/near_duplicates.h"

namespace keysieve {

class NearIndex final : public SeenDirectory, public NearHistory {
 public:
  // Throws Error if the directory has keys of another kind, or of other settings.
  NearIndex(std::string directory, const KeySettings& settings, const Near& near, Access access,
            std::optional<Lifetime> lifetime, const Resources& resources);

  // Null if they have none.
  void set_probe_ids(const IdStore* ids) { probe_ids_ = ids; }
  void import_candidates(Engine& engine, NearStore& store) override;
  RecordLocation locate_record(uint64_t index, ByteBuffer& id) override;
  // A writer stores the kept probe items in a new segment.
  void record_results(Engine& engine, const NearStore& store, NearStatistics& statistics) override;
  uint64_t added_count() const { return added_count_; }

  // In place of a run: drops the records that have expired.
  void remove_expired();
  void prepare() override;

 private:
  // The records that a lookup has found, as their numbers in the whole index.
  void find_candidates(Engine& engine, const NearStore& store);
  void write_new_segment(Engine& engine, const NearStore& store);
  // Replaces the segments from `first` up to `end` by one, without the first `dropped_count`
  // records.
  void merge_segments(size_t first, size_t end, uint64_t dropped_count);
  NearSegment create_segment(uint64_t record_count, Date earliest, Date latest, uint64_t id_bytes);
  std::optional<Change> commit_runs(Manifest& next) override;

  Bands bands_;
  std::stop_token stop_;
  Date now_;
  Date cutoff_;
  std::vector<NearSegment> segments_;          // oldest first
  std::deque<NewFile> new_files_;              // of the segments that this writer has made
  std::optional<SpillFile> imported_numbers_;  // ascending; it lasts for one run
  const IdStore* probe_ids_ = nullptr;
  uint64_t added_count_ = 0;
};

}  // namespace keysieve
