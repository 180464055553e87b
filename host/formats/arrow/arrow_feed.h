// Cuts an Arrow stream into batches, and loads their keys.
#pragma once

#include "host/engine/engine.h"
#include "host/formats/arrow/arrow_owner.h"
#include "host/formats/arrow/key_gatherer.h"
#include "keysieve/keys.h"

namespace keysieve {

class ArrowFeed {
 public:
  // `scan_options` has the settings. With `takes_natural_type`, a column of integers may change
  // them.
  ArrowFeed(Engine& engine, const Rows& rows, ScanOptions scan_options,
            bool takes_natural_type = false);

  // Visits batches, on all threads, until `pause` holds or `max_records` more have been taken.
  // Each has its first_record.
  void run(const std::function<void(Batch&)>& visit, const KeyGatherer::OnKeys& on_keys = {},
           const std::function<bool()>& pause = {}, uint64_t max_records = UINT64_MAX);
  bool at_end() const { return at_end_; }
  uint64_t records() const { return records_; }

  // Whether this thread is within a stream that feeds the engine.
  static bool is_called_by_stream_of(const Engine& engine);
  [[noreturn]] static void fail_at(const RecordError& fault, const Batch& batch);

 private:
  struct Chunk {
    Owned<ArrowArray> array;
    std::vector<Column> columns;
  };

  void check(int code) const;
  bool find_rows();

  Engine& engine_;
  const Rows& rows_;
  ScanOptions scan_options_;
  Owned<ArrowSchema> schema_;
  KeyLayout layout_;

  AnnotatedMutex mutex_;
  std::shared_ptr<const Chunk> chunk_;
  size_t taken_ = 0;  // of its rows
  uint64_t records_ = 0;
  bool at_end_ = false;
};

}  // namespace keysieve
