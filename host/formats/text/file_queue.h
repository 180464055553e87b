// The input files of a pass, which one thread at a time reads in order. It is a lock whose waiters
// decompress later files.
#pragma once

#include <condition_variable>
#include <map>

#include "host/engine/read_limits.h"
#include "host/io/decoded_file.h"
#include "host/records/sources.h"
#include "host/runtime/pipeline.h"

namespace keysieve {

class FileQueue {
 public:
  FileQueue(const Sources& sources, const ReadLimits& limits)
      : sources_(sources), limits_(limits) {}

  void lock();
  void unlock();

  // The rest is for the holder of the lock. Moves on to this file, and closes earlier ones. A wait
  // for a pipe ends if the sequence token is abandoned.
  DecodedFile& open(size_t index, const SequenceToken& sequence_token);
  // Frees the memory of later files, for a pass that pauses.
  void drop_later_files();

 private:
  struct OpenFile {
    std::unique_ptr<DecodedFile> file;
    size_t bytes_ahead = 0;
    bool busy = false;
    bool enough_ahead = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  std::unique_ptr<DecodedFile> open_file(size_t index);
  void close_before(size_t end, Lock& lock);
  bool decode_ahead(Lock& lock);

  const Sources& sources_;
  const ReadLimits& limits_;
  BlockPool pool_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable decoded_;
  bool held_ = false;
  std::map<size_t, OpenFile> later_;
  size_t bytes_ahead_ = 0;
  std::atomic<size_t> current_{0};

  // These belong to the holder.
  OpenFile open_;
  std::unique_ptr<DecodedFile> finished_;  // closed once the lock is free
  SequenceToken sequence_token_;
};

}  // namespace keysieve
