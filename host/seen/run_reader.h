// Reads a run's buckets in bulk, and checks all that it reads.
#pragma once

#include "host/seen/run_format.h"

namespace keysieve {

struct OpenRun {
  const File* file;
  RunLayout layout;
};

class RunReader {
 public:
  // The keys of the buckets from `first` up to `end`, as they are stored, until the next call.
  Bytes read(const OpenRun& run, uint64_t first, uint64_t end);

 private:
  Scratch<IndexEntry> entries_;
  Scratch<uint8_t> keys_;
};

void check_run(const OpenRun& run);

}  // namespace keysieve
