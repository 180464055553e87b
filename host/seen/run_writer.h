// Writes a run on several threads, each of which takes a slice of its buckets.
#pragma once

#include <stop_token>

#include "host/seen/key_merger.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

inline constexpr size_t kRunWriterBytesPerThread = 3 * kMiB;

struct RunWriter {
  InstructionSet set = InstructionSet::baseline;
  unsigned threads = 1;
  std::stop_token stop;

  // The keys and the dates of the run that the sources make. It may take a pass over them.
  RunName survey(const MergeSources& sources) const;
  // `to` has that name, with an id.
  void write(const MergeSources& sources, const OpenRun& to) const;
};

}  // namespace keysieve
